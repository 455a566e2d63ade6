//! One field of consecutive fixed-width records, and the kernels that only move its bytes.

use wide::u8x16;

#[derive(Clone, Copy)]
pub struct Cells<'a> {
    /// Starts at the first cell. Bytes after the last cell let more rows take the vector path.
    pub(crate) bytes: &'a [u8],
    pub(crate) stride: usize,
    pub(crate) width: usize,
    pub(crate) rows: usize,
}

/// Bitmaps of the cells for which a decoder wrote 0. They must start as zeros.
pub struct Unread<'a> {
    /// Nothing but blanks.
    pub blank: &'a mut [u64],
    /// Not in the usual form: the caller reads these one by one.
    pub odd: &'a mut [u64],
}

impl<'a> Cells<'a> {
    pub fn new(bytes: &'a [u8], stride: usize, width: usize, rows: usize) -> Self {
        assert!(0 < width && width <= stride && (rows == 0 || (rows - 1) * stride + width <= bytes.len()));
        Self { bytes, stride, width, rows }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &'a [u8] {
        &self.bytes[row * self.stride..][..self.width]
    }

    /// How many of the first rows have `span` readable bytes from the start of their cell.
    pub(crate) fn rows_with(&self, span: usize) -> usize {
        self.bytes.len().checked_sub(span).map_or(0, |spare| (spare / self.stride + 1).min(self.rows))
    }

    /// Appends the cells to `out`, back to back.
    pub fn pack(&self, out: &mut Vec<u8>) {
        const BLOCK: usize = size_of::<u8x16>();
        let span = self.width.next_multiple_of(BLOCK);
        let vector_rows = self.rows_with(span);
        out.reserve(self.rows * self.width + BLOCK);
        // SAFETY: `span` bytes can be read at each of these rows. A row's last block overshoots by less than
        // BLOCK, into reserved room that the next row overwrites.
        unsafe {
            let mut to = out.as_mut_ptr().add(out.len());
            for row in 0..vector_rows {
                let from = self.bytes.as_ptr().add(row * self.stride);
                for at in (0..span).step_by(BLOCK) {
                    to.add(at).cast::<u8x16>().write_unaligned(from.add(at).cast::<u8x16>().read_unaligned());
                }
                to = to.add(self.width);
            }
            out.set_len(out.len() + vector_rows * self.width);
        }
        for row in vector_rows..self.rows {
            out.extend_from_slice(self.get(row));
        }
    }

    /// Writes each cell's first byte.
    pub fn first_bytes(&self, out: &mut [u8]) {
        // SAFETY: `new` checked that every row's cell is inside `bytes`.
        let first = |row: usize| unsafe { *self.bytes.get_unchecked(row * self.stride) };
        // Eight loads before one store: a byte's store could alias the fields that the next load needs.
        let (eights, rest) = out[..self.rows].as_chunks_mut::<8>();
        for (nth, eight) in eights.iter_mut().enumerate() {
            *eight = std::array::from_fn(|row| first(8 * nth + row));
        }
        rest.iter_mut().zip(8 * eights.len()..).for_each(|(byte, row)| *byte = first(row));
    }
}

impl Unread<'_> {
    #[inline]
    pub(crate) fn mark(&mut self, row: usize, cell: &[u8]) {
        let bitmap = if cell.iter().all(|&byte| byte == b' ') { &mut *self.blank } else { &mut *self.odd };
        bitmap[row / 64] |= 1 << (row % 64);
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
        fn moves_the_cells((width, cells) in (1..40usize).prop_flat_map(|w| (Just(w), vec(vec(any::<u8>(), w), 0..50))), gap in 0..9usize) {
            let bytes = records(&cells, gap);
            let source = Cells::new(&bytes, width + gap, width, cells.len());
            let mut packed = vec![1];
            source.pack(&mut packed);
            prop_assert_eq!(&packed[1..], cells.concat());
            let mut firsts = vec![0; cells.len()];
            source.first_bytes(&mut firsts);
            prop_assert_eq!(firsts, cells.iter().map(|cell| cell[0]).collect::<Vec<_>>());
        }
    }
}
