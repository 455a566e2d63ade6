//! Decodes right-aligned decimal text into scaled integers.
//!
//! The usual form is blanks, perhaps a minus, digits, and the point at its fixed place. With the point taken
//! out, that is a test on neighbouring bytes: whatever follows a byte that is not a blank must be a digit.

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod avx2;
mod portable;

use crate::isa::dispatch;
use crate::{Cells, Isa, Unread};

#[derive(Clone, Copy, Debug)]
pub struct NumberShape {
    /// Digits after the point. With none there is no point.
    decimals: usize,
    /// How many of the last places must hold digits.
    least_digits: usize,
}

impl NumberShape {
    /// The widest cell that [`Isa::decode_short_numbers`] takes.
    pub const SHORT_WIDTH: usize = 8;
    /// The last bytes of a wider cell that are decoded. One with more than blanks before them is odd.
    const LONG_WIDTH: usize = 16;

    /// `None` if no cell of that width can be in the usual form.
    pub fn new(width: usize, decimals: usize) -> Option<Self> {
        (decimals < width.min(Self::LONG_WIDTH)).then_some(Self { decimals, least_digits: decimals.max(1) })
    }

    pub(crate) fn all_digits(width: usize) -> Self {
        Self { decimals: 0, least_digits: width }
    }
}

impl Isa {
    pub fn decode_short_numbers(self, cells: Cells, shape: NumberShape, out: &mut [i32], unread: &mut Unread) {
        assert!(cells.width <= NumberShape::SHORT_WIDTH && shape.decimals < cells.width && out.len() == cells.rows);
        let done = dispatch!(self, avx2::decode_short(cells, shape, out, unread), 0);
        portable::decode(cells, shape, done, unread, |row, value| out[row] = value as i32);
    }

    pub fn decode_long_numbers(self, cells: Cells, shape: NumberShape, out: &mut [i64], unread: &mut Unread) {
        assert!(shape.decimals < cells.width && out.len() == cells.rows);
        let done = dispatch!(self, avx2::decode_long(cells, shape, out, unread), 0);
        portable::decode(cells, shape, done, unread, |row, value| out[row] = value);
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{bitmap, every_isa, records, seeded};
    use crate::words_for;

    fn scalar(cell: &[u8], decimals: usize) -> Option<i64> {
        let text = std::str::from_utf8(cell).ok()?.trim_start_matches(' ');
        let digits = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = if decimals > 0 { digits.split_once('.')? } else { (digits, "") };
        let usual = text.len() <= 16 && fraction.len() == decimals;
        let usual = usual && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        let value: i64 = format!("{whole}{fraction}").parse().ok().filter(|_| usual)?;
        Some(if text.starts_with('-') { -value } else { value })
    }

    fn cell(width: usize, decimals: usize) -> impl Strategy<Value = Vec<u8>> {
        let damage =
            proptest::option::weighted(0.3, (0..width, proptest::sample::select(b" -+.,*e0/:\0\xb5".to_vec())));
        (vec(b'0'..=b'9', width), 0..=width, any::<bool>(), damage).prop_map(
            move |(mut cell, blanks, minus, damage)| {
                cell[..blanks].fill(b' ');
                if blanks < width && minus {
                    cell[blanks] = b'-';
                }
                if blanks < width && decimals > 0 {
                    cell[width - decimals - 1] = b'.';
                }
                if let Some((at, byte)) = damage {
                    cell[at] = byte;
                }
                cell
            },
        )
    }

    fn column() -> impl Strategy<Value = (usize, usize, Vec<Vec<u8>>)> {
        prop_oneof![1..=8usize, 1..=40usize]
            .prop_flat_map(|width| (Just(width), prop_oneof![Just(0), 0..width.min(16)]))
            .prop_flat_map(|(width, decimals)| (Just(width), Just(decimals), vec(cell(width, decimals), 0..100)))
    }

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn equals_the_scalar_version((width, decimals, cells) in column(), gap in 0..9usize) {
            let bytes = records(&cells, gap);
            let source = Cells::new(&bytes, width + gap, width, cells.len());
            let shape = NumberShape::new(width, decimals).unwrap();
            let is_blank = |cell: &Vec<u8>| cell.iter().all(|&byte| byte == b' ');
            let expected = (
                cells.iter().map(|cell| scalar(cell, decimals).unwrap_or(0)).collect::<Vec<_>>(),
                bitmap(cells.iter().map(is_blank)),
                bitmap(cells.iter().map(|cell| !is_blank(cell) && scalar(cell, decimals).is_none())),
            );
            for isa in every_isa() {
                let zeros = || vec![0; words_for(cells.len())];
                let (mut long, mut blank, mut odd) = (vec![9; cells.len()], zeros(), zeros());
                isa.decode_long_numbers(source, shape, &mut long, &mut Unread { blank: &mut blank, odd: &mut odd });
                prop_assert_eq!(&(long, blank, odd), &expected);
                if width <= NumberShape::SHORT_WIDTH {
                    let (mut short, mut blank, mut odd) = (vec![9; cells.len()], zeros(), zeros());
                    isa.decode_short_numbers(source, shape, &mut short, &mut Unread { blank: &mut blank, odd: &mut odd });
                    prop_assert_eq!(&(short.into_iter().map(i64::from).collect(), blank, odd), &expected);
                }
            }
        }
    }
}
