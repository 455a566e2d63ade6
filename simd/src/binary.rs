//! Binary cells, of which one bit pattern stands for NULL.

use crate::Cells;

impl Cells<'_> {
    /// Writes `convert` of each cell's first `N` bytes. A cell that equals `null` gives the default, and its bit in `nulls`.
    #[inline]
    pub fn decode_binary<const N: usize, T: Default>(
        &self,
        null: [u8; N],
        convert: impl Fn([u8; N]) -> T,
        out: &mut [T],
        nulls: &mut [u64],
    ) {
        assert!(N <= self.width && nulls.len() >= crate::words_for(self.rows));
        for (nth, (lanes, word)) in out[..self.rows].chunks_mut(64).zip(nulls).enumerate() {
            let mut bits = 0;
            for (bit, lane) in lanes.iter_mut().enumerate() {
                // SAFETY: `new` checked that every row's cell is inside `bytes`, and it has at least N bytes.
                let cell = unsafe { self.bytes.as_ptr().add((nth * 64 + bit) * self.stride).cast::<[u8; N]>().read() };
                let (is_null, value) = (cell == null, convert(cell));
                *lane = std::hint::select_unpredictable(is_null, T::default(), value);
                bits |= u64::from(is_null) << bit;
            }
            *word = bits;
        }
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
        fn gives_values_and_nulls(values in vec(prop_oneof![Just(i32::MIN), any::<i32>()], 0..200), gap in 0..9usize) {
            let bytes = records(&values.iter().map(|value| value.to_le_bytes().to_vec()).collect::<Vec<_>>(), gap);
            let (mut lanes, mut nulls) = (vec![7; values.len()], [0; 4]);
            let cells = Cells::new(&bytes, 4 + gap, 4, values.len());
            cells.decode_binary(i32::MIN.to_le_bytes(), i32::from_le_bytes, &mut lanes, &mut nulls);
            for (row, &value) in values.iter().enumerate() {
                let is_null = value == i32::MIN;
                prop_assert_eq!((lanes[row], nulls[row / 64] >> (row % 64) & 1 == 1), (if is_null { 0 } else { value }, is_null));
            }
        }
    }
}
