//! One bit a row.

use apace_simd::{Isa, words_for};

/// The bits past the last row are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bitmap {
    words: Vec<u64>,
    rows: usize,
}

impl Bitmap {
    pub fn filled(rows: usize, bit: bool) -> Self {
        let clear = Self { words: vec![0; words_for(rows)], rows };
        if bit { clear.inverted() } else { clear }
    }

    /// Words that are missing count as clear.
    pub fn from_words(rows: usize, words: &[u64]) -> Self {
        let mut bitmap = Self::filled(rows, true);
        bitmap.words.iter_mut().enumerate().for_each(|(nth, own)| *own &= words.get(nth).unwrap_or(&0));
        bitmap
    }

    /// From a kernel that writes the words.
    pub(crate) fn from_kernel(rows: usize, kernel: impl FnOnce(&mut [u64])) -> Self {
        let mut bitmap = Self::filled(rows, false);
        kernel(&mut bitmap.words);
        bitmap
    }

    #[inline(always)]
    pub(crate) fn from_fn(rows: usize, mut bit: impl FnMut(usize) -> bool) -> Self {
        let word = |first: usize| {
            (first..rows.min(first + 64)).fold(0, |word, row| word | u64::from(bit(row)) << (row - first))
        };
        Self { words: (0..rows).step_by(64).map(word).collect(), rows }
    }

    /// Tests the active rows only; the others are clear.
    #[inline(always)]
    pub(crate) fn of_active(rows: usize, active: Option<&Self>, mut bit: impl FnMut(usize) -> bool) -> Self {
        let Some(active) = active else { return Self::from_fn(rows, bit) };
        let mut bitmap = Self::filled(rows, false);
        active.ones().for_each(|row| bitmap.words[row / 64] |= u64::from(bit(row)) << (row % 64));
        bitmap
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    pub(crate) fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> bool {
        self.words[row / 64] >> (row % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, row: usize) {
        self.words[row / 64] |= 1 << (row % 64);
    }

    #[inline]
    pub(crate) fn push(&mut self, bit: bool) {
        if self.rows.is_multiple_of(64) {
            self.words.push(0);
        }
        self.words[self.rows / 64] |= u64::from(bit) << (self.rows % 64);
        self.rows += 1;
    }

    pub fn count(&self) -> usize {
        Isa::best().count_bits(&self.words)
    }

    pub fn is_clear(&self) -> bool {
        self.words.chunks(64).all(|words| words.iter().fold(0, |any, word| any | word) == 0)
    }

    pub(crate) fn unless_clear(self) -> Option<Self> {
        (!self.is_clear()).then_some(self)
    }

    pub fn positions(&self) -> Vec<u32> {
        Isa::best().positions(&self.words)
    }

    #[inline]
    pub(crate) fn ones(&self) -> impl Iterator<Item = usize> {
        self.words.iter().enumerate().flat_map(|(nth, &word)| {
            std::iter::successors((word != 0).then_some(word), |rest| Some(rest & (rest - 1)).filter(|&rest| rest != 0))
                .map(move |rest| nth * 64 + rest.trailing_zeros() as usize)
        })
    }

    pub fn inverted(mut self) -> Self {
        self.words.iter_mut().for_each(|word| *word = !*word);
        let spare = self.words.len() * 64 - self.rows;
        if let Some(last) = self.words.last_mut() {
            *last &= u64::MAX >> spare;
        }
        self
    }

    /// In these three, `None` leaves the bitmap as it is.
    pub(crate) fn and<'a>(self, other: impl Into<Option<&'a Self>>) -> Self {
        self.combine(other.into(), |own, other| own & other)
    }

    pub(crate) fn or<'a>(self, other: impl Into<Option<&'a Self>>) -> Self {
        self.combine(other.into(), |own, other| own | other)
    }

    pub(crate) fn without<'a>(self, other: impl Into<Option<&'a Self>>) -> Self {
        self.combine(other.into(), |own, other| own & !other)
    }

    #[inline(always)]
    fn combine(mut self, other: Option<&Self>, join: impl Fn(u64, u64) -> u64) -> Self {
        if let Some(other) = other {
            self.words.iter_mut().zip(&other.words).for_each(|(own, &other)| *own = join(*own, other));
        }
        self
    }

    /// The union of the bitmaps that exist.
    pub(crate) fn union<'a>(bitmaps: impl IntoIterator<Item = Option<&'a Self>>) -> Option<Self> {
        let mut bitmaps = bitmaps.into_iter().flatten();
        let first = bitmaps.next()?.clone();
        Some(bitmaps.fold(first, Self::or))
    }
}
