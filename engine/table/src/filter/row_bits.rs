//! A set of rows that grows as needed.

use std::ops::Range;

/// Bit `i` stands for row `i`, from 0. Rows past the words are not members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RowBits(pub Vec<u64>);

impl RowBits {
    pub fn all(rows: u32) -> Self {
        let mut bits = Self(vec![u64::MAX; (rows as usize).div_ceil(64)]);
        bits.clear(rows..u32::MAX);
        bits
    }

    #[inline]
    pub fn has(&self, row: u32) -> bool {
        self.0.get(row as usize / 64).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    #[inline]
    pub fn set(&mut self, row: u32, is_member: bool) {
        if self.has(row) != is_member {
            let word = row as usize / 64;
            self.0.resize(self.0.len().max(word + 1), 0);
            self.0[word] ^= 1 << (row % 64);
        }
    }

    #[inline]
    pub fn clear(&mut self, rows: Range<u32>) {
        let from = |row: u32, nth: usize| u64::MAX.unbounded_shl(row.saturating_sub(nth as u32 * 64));
        for nth in rows.start as usize / 64..self.0.len().min((rows.end as usize).div_ceil(64)) {
            self.0[nth] &= !from(rows.start, nth) | from(rows.end, nth);
        }
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// In ascending order.
    pub fn rows(&self) -> impl Iterator<Item = u32> {
        self.0.iter().zip(0..).flat_map(|(&word, nth): (_, u32)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| nth * 64 + rest.trailing_zeros())
        })
    }

    pub fn combined(mut self, other: &Self, join: impl Fn(u64, u64) -> u64) -> Self {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        let others = other.0.iter().chain(std::iter::repeat(&0));
        self.0.iter_mut().zip(others).for_each(|(own, &other)| *own = join(*own, other));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clears_exactly_the_range() {
        let ends = [0, 1, 63, 64, 65, 128, 149, 150, 400];
        for (start, end) in ends.into_iter().flat_map(|start| ends.map(|end| (start, end))) {
            let mut bits = RowBits::all(150);
            bits.clear(start..end);
            assert!(bits.rows().eq((0..150).filter(|row| !(start..end).contains(row))), "{start}..{end}");
        }
    }
}
