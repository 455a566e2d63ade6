//! Turns fixed-width text into one-byte codes, while few values repeat.

use crate::Cells;

/// Sixteen slots an entry at the fullest, so that a lookup rarely takes a second step.
const SLOT_BITS: u32 = 12;
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Dictionary {
    width: usize,
    /// The entries, back to back.
    values: Vec<u8>,
    /// Per entry: the cell itself if it fits, or else its hash.
    tags: [u64; Self::CAPACITY + 1],
    /// An entry's code plus one; 0 where free.
    slots: [u8; 1 << SLOT_BITS],
}

impl Dictionary {
    pub const CAPACITY: usize = 255;

    pub fn new(width: usize) -> Box<Self> {
        Box::new(Self { width, values: Vec::new(), tags: [0; Self::CAPACITY + 1], slots: [0; 1 << SLOT_BITS] })
    }

    /// The entries in the order of their codes, back to back.
    pub fn values(&self) -> &[u8] {
        &self.values
    }

    /// Writes each cell's code. Returns false, with `codes` unfinished, if the dictionary overflows.
    pub fn encode(&mut self, cells: Cells, codes: &mut [u8]) -> bool {
        assert!(cells.width == self.width && codes.len() == cells.rows);
        let mut done = 0;
        if self.width <= 8 {
            done = cells.rows_with(8);
            let own_bytes = u64::MAX >> (64 - 8 * self.width);
            for (row, code) in codes[..done].iter_mut().enumerate() {
                // SAFETY: eight bytes can be read at each of these rows.
                let tag =
                    unsafe { cells.bytes.as_ptr().add(row * cells.stride).cast::<u64>().read_unaligned() } & own_bytes;
                let entry = self.slots[home_slot(tag)];
                if entry != 0 && self.tags[usize::from(entry)] == tag {
                    *code = entry - 1;
                } else if let Some(found) = self.find_or_add(tag, cells.get(row)) {
                    *code = found;
                } else {
                    return false;
                }
            }
        }
        codes.iter_mut().enumerate().skip(done).all(|(row, code)| {
            let cell = cells.get(row);
            self.find_or_add(tag_of(cell), cell).map(|found| *code = found).is_some()
        })
    }

    #[inline]
    fn find_or_add(&mut self, tag: u64, cell: &[u8]) -> Option<u8> {
        let mut slot = home_slot(tag);
        while let Some(code) = self.slots[slot].checked_sub(1) {
            let index = usize::from(code);
            if self.tags[index + 1] == tag && self.values[index * self.width..][..self.width] == *cell {
                return Some(code);
            }
            slot = (slot + 1) % self.slots.len();
        }
        let code = self.values.len() / self.width;
        *self.tags.get_mut(code + 1)? = tag;
        self.slots[slot] = code as u8 + 1;
        self.values.extend_from_slice(cell);
        Some(code as u8)
    }
}

#[inline(always)]
fn home_slot(tag: u64) -> usize {
    (tag.wrapping_mul(MULTIPLIER) >> (64 - SLOT_BITS)) as usize
}

#[inline(always)]
fn tag_of(cell: &[u8]) -> u64 {
    match cell.last_chunk() {
        Some(&last) if cell.len() > 8 => cell.as_chunks().0.iter().fold(u64::from_le_bytes(last), |hash, &word| {
            hash.wrapping_mul(MULTIPLIER).rotate_left(29) ^ u64::from_le_bytes(word)
        }),
        _ => cell.iter().rev().fold(0, |tag, &byte| tag << 8 | u64::from(byte)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{records, seeded};

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn codes_follow_first_appearance(width in 2..20usize, picks in (1..400u16).prop_flat_map(|n| vec(0..n, 0..500)), gap in 0..4usize) {
            let cells: Vec<_> = picks.iter().map(|pick| [&vec![0; width - 2][..], &pick.to_le_bytes()].concat()).collect();
            let mut distinct: Vec<Vec<u8>> = Vec::new();
            let expected: Vec<usize> = cells.iter().map(|cell| distinct.iter().position(|seen| seen == cell).unwrap_or_else(|| {
                distinct.push(cell.clone());
                distinct.len() - 1
            })).collect();
            let bytes = records(&cells, gap);
            let (mut dictionary, mut codes) = (Dictionary::new(width), vec![0; cells.len()]);
            let fits = dictionary.encode(Cells::new(&bytes, width + gap, width, cells.len()), &mut codes);
            prop_assert_eq!(fits, distinct.len() <= Dictionary::CAPACITY);
            if fits {
                prop_assert_eq!(codes.into_iter().map(usize::from).collect::<Vec<_>>(), expected);
                prop_assert_eq!(dictionary.values(), distinct.concat());
            }
        }
    }
}
