//! Numbers distinct keys in the order in which they first appear.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use ahash::RandomState;
use apace_value::Result;
use hashbrown::HashTable;

use crate::keys::KeyLayout;
use crate::{Bitmap, Column};

/// The number of a key that a table lacks.
pub(crate) const ABSENT: u32 = u32::MAX;

/// Fixed, so that every thread and pass gives a key the same hash.
const HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);

pub(crate) struct KeyTable {
    words: usize,
    keys: Vec<u64>,
    index: HashTable<u32>,
}

#[inline(always)]
fn hash(key: &[u64]) -> u64 {
    let mut hasher = HASHER.build_hasher();
    key.iter().for_each(|&word| hasher.write_u64(word));
    hasher.finish()
}

impl KeyTable {
    pub fn new(words: usize) -> Self {
        Self { words, keys: Vec::new(), index: HashTable::new() }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// All keys, back to back, in the order of their numbers.
    pub fn keys(&self) -> &[u64] {
        &self.keys
    }

    /// The memory that this may take while that many keys are added: growing holds the old table and the new.
    pub fn memory_after(&self, more: usize) -> usize {
        let count = self.len() + more;
        let index = if count > self.index.capacity() { 18 * count } else { self.index.allocation_size() };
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
        for (key, out) in keys.chunks_exact(words).zip(&mut numbers) {
            let is_same =
                |number: &u32| self.keys[*number as usize * words..][..words].iter().zip(key).all(|(a, b)| a == b);
            *out = self.index.find(hash(key), is_same).copied().unwrap_or(ABSENT);
        }
        numbers
    }

    #[inline(always)]
    fn number_by(&mut self, keys: &[u64], words: usize) -> Vec<u32> {
        let mut numbers = vec![0; keys.len() / words];
        for (key, out) in keys.chunks_exact(words).zip(&mut numbers) {
            let stored = |number: &u32| &self.keys[*number as usize * words..][..words];
            let is_same = |number: &u32| stored(number).iter().zip(key).all(|(a, b)| a == b);
            let key_hash = hash(key);
            *out = match self.index.find(key_hash, is_same) {
                Some(&number) => number,
                None => {
                    let number = self.index.len() as u32;
                    self.index.insert_unique(key_hash, number, |number| hash(stored(number)));
                    self.keys.extend_from_slice(key);
                    number
                }
            };
        }
        numbers
    }
}

/// A part of all keys, for work that must go in several passes: those whose hash has `value` in `bits` of its bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Share {
    bits: u32,
    value: u64,
}

impl Share {
    pub const ALL: Self = Self { bits: 0, value: 0 };
    /// The hash table uses the lowest and the highest bits.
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
