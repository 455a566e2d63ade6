//! Numbers distinct keys in the order in which they first appear.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use ahash::RandomState;
use apace_simd::prefetch;
use apace_value::Result;

use crate::keys::KeyLayout;
use crate::{Bitmap, Column};

/// The number of a key that a table lacks.
pub(crate) const ABSENT: u32 = u32::MAX;

/// Fixed, so that every thread and pass gives a key the same hash.
const HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);

/// So many keys are looked up together, so that their cache misses overlap.
const BLOCK: usize = 32;
const VACANT: u64 = u64::MAX;

/// Open addressing by hand, because no crate's table looks keys up a block at a time.
pub(crate) struct KeyTable {
    words: usize,
    keys: Vec<u64>,
    count: usize,
    /// The low half of a key's hash above its number. At most half of them are taken, and their count is a power of two.
    slots: Vec<u64>,
}

#[inline(always)]
fn hash(key: &[u64]) -> u64 {
    let mut hasher = HASHER.build_hasher();
    key.iter().for_each(|&word| hasher.write_u64(word));
    hasher.finish()
}

impl KeyTable {
    pub fn new(words: usize) -> Self {
        Self { words, keys: Vec::new(), count: 0, slots: vec![VACANT] }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// All keys, back to back, in the order of their numbers.
    pub fn keys(&self) -> &[u64] {
        &self.keys
    }

    /// The memory that this may take while that many keys are added: growing holds the old table and the new.
    pub fn memory_after(&self, more: usize) -> usize {
        let count = self.len() + more;
        let slots = slots_for(count + BLOCK);
        let index = if slots > self.slots.len() { 12 * slots } else { 8 * self.slots.len() };
        index
            + 8 * if count * self.words > self.keys.capacity() { 2 * count * self.words } else { self.keys.capacity() }
    }

    /// The number of each key.
    pub fn number(&mut self, keys: &[u64]) -> Vec<u32> {
        // With a known length, hashing and comparing a key are a few instructions.
        match self.words {
            1 => self.number_by(keys, 1),
            2 => self.number_by(keys, 2),
            3 => self.number_by(keys, 3),
            4 => self.number_by(keys, 4),
            words => self.number_by(keys, words),
        }
    }

    /// The number of each key, without adding any.
    pub fn find(&self, keys: &[u64]) -> Vec<u32> {
        match self.words {
            1 => self.find_by(keys, 1),
            2 => self.find_by(keys, 2),
            words => self.find_by(keys, words),
        }
    }

    #[inline(always)]
    fn find_by(&self, keys: &[u64], words: usize) -> Vec<u32> {
        let mut numbers = vec![ABSENT; keys.len() / words];
        for (keys, numbers) in keys.chunks(BLOCK * words).zip(numbers.chunks_mut(BLOCK)) {
            for ((key, hash), out) in keys.chunks_exact(words).zip(self.fetch(keys, words)).zip(numbers) {
                *out = self.search(key, hash, words).unwrap_or(ABSENT);
            }
        }
        numbers
    }

    #[inline(always)]
    fn number_by(&mut self, keys: &[u64], words: usize) -> Vec<u32> {
        let mut numbers = vec![0; keys.len() / words];
        for (keys, numbers) in keys.chunks(BLOCK * words).zip(numbers.chunks_mut(BLOCK)) {
            if 2 * (self.count + BLOCK) > self.slots.len() {
                self.grow();
            }
            for ((key, hash), out) in keys.chunks_exact(words).zip(self.fetch(keys, words)).zip(numbers) {
                *out = self.search(key, hash, words).unwrap_or_else(|vacant| {
                    self.slots[vacant] = u64::from(hash) << 32 | self.count as u64;
                    self.keys.extend_from_slice(key);
                    self.count += 1;
                    self.count as u32 - 1
                });
            }
        }
        numbers
    }

    /// Hashes a block of keys, and brings their slots and the keys that those name into the cache.
    #[inline(always)]
    fn fetch(&self, keys: &[u64], words: usize) -> [u32; BLOCK] {
        let (mut hashes, mask) = ([0; BLOCK], self.slots.len() - 1);
        for (key, out) in keys.chunks_exact(words).zip(&mut hashes) {
            *out = hash(key) as u32;
            prefetch(&self.slots, *out as usize & mask);
        }
        for hash in hashes {
            prefetch(&self.keys, (self.slots[hash as usize & mask] as u32 as usize).wrapping_mul(words));
        }
        hashes
    }

    /// The key's number, or else the slot for it.
    #[inline(always)]
    fn search(&self, key: &[u64], hash: u32, words: usize) -> std::result::Result<u32, usize> {
        let mask = self.slots.len() - 1;
        let mut place = hash as usize & mask;
        loop {
            let slot = self.slots[place];
            if slot == VACANT {
                return Err(place);
            }
            let stored = || &self.keys[slot as u32 as usize * words..][..words];
            if (slot >> 32) as u32 == hash && stored().iter().zip(key).all(|(a, b)| a == b) {
                return Ok(slot as u32);
            }
            place = (place + 1) & mask;
        }
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(&mut self.slots, vec![VACANT; slots_for(self.count + BLOCK)]);
        let mask = self.slots.len() - 1;
        for slot in old.into_iter().filter(|&slot| slot != VACANT) {
            let mut place = (slot >> 32) as usize & mask;
            while self.slots[place] != VACANT {
                place = (place + 1) & mask;
            }
            self.slots[place] = slot;
        }
    }
}

fn slots_for(keys: usize) -> usize {
    (2 * keys).next_power_of_two()
}

/// A part of all keys, for work that must go in several passes: those whose hash has `value` in `bits` of its bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Share {
    bits: u32,
    value: u64,
}

impl Share {
    pub const ALL: Self = Self { bits: 0, value: 0 };
    /// The hash table uses the lower ones.
    const BITS: std::ops::Range<u32> = 32..44;

    pub fn split(self) -> Option<[Self; 4]> {
        (Self::BITS.start + self.bits < Self::BITS.end)
            .then(|| [0, 1, 2, 3].map(|quarter| Self { bits: self.bits + 2, value: self.value | quarter << self.bits }))
    }

    /// The selected rows whose keys are in this share.
    pub fn rows_of(self, layout: &KeyLayout, keys: &[Arc<Column>], selection: Option<&Bitmap>) -> Result<Bitmap> {
        let words = layout.encode_all(keys)?;
        Ok(Bitmap::of_active(keys[0].rows(), selection, |row| {
            hash(&words[row * layout.words..][..layout.words]) >> Self::BITS.start & !(u64::MAX << self.bits)
                == self.value
        }))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn keys_are_numbered_as_they_first_appear() {
        for words in 1..=5 {
            let (mut table, mut model) = (KeyTable::new(words), HashMap::new());
            let key = |nth: u64| (0..words as u64).map(move |word| nth * nth % 1009 / (word + 1));
            for rows in [0..1, 1..700, 700..700, 700..3000] {
                let keys: Vec<u64> = rows.flat_map(key).collect();
                let known: Vec<u32> = keys.chunks(words).map(|key| *model.get(key).unwrap_or(&ABSENT)).collect();
                assert_eq!(table.find(&keys), known);
                let mut number = |key: &[u64]| {
                    let next = model.len() as u32;
                    *model.entry(key.to_vec()).or_insert(next)
                };
                assert_eq!(table.number(&keys), keys.chunks(words).map(&mut number).collect::<Vec<_>>());
            }
        }
    }
}
