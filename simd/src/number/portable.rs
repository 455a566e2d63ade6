//! One cell a step: `wide` classifies its bytes, and integer multiplications join its digits.

use wide::u8x16;

use super::NumberShape;
use crate::{Cells, Unread};

const BLANKS: u128 = u128::from_ne_bytes([b' '; 16]);

#[inline(always)]
pub fn decode(cells: Cells, shape: NumberShape, from: usize, unread: &mut Unread, mut put: impl FnMut(usize, i64)) {
    let used = cells.width.min(NumberShape::LONG_WIDTH);
    let lead = cells.width - used;
    let padding = 8 * (NumberShape::LONG_WIDTH - used) as u32;
    let blanks_before = BLANKS & !(u128::MAX << padding);
    for row in from..cells.rows {
        let cell = cells.get(row);
        let loaded = cells.bytes[row * cells.stride + lead..].first_chunk().copied().unwrap_or_else(|| {
            let mut copy = [0; 16];
            copy[..used].copy_from_slice(&cell[lead..]);
            copy
        });
        let value = parse(u128::from_le_bytes(loaded) << padding | blanks_before, shape)
            .filter(|_| cell[..lead].iter().all(|&byte| byte == b' '));
        if value.is_none() {
            unread.mark(row, cell);
        }
        put(row, value.unwrap_or(0));
    }
}

#[inline(always)]
fn parse(mut text: u128, shape: NumberShape) -> Option<i64> {
    if shape.decimals > 0 {
        let point = 8 * (15 - shape.decimals as u32);
        if (text >> point) as u8 != b'.' {
            return None;
        }
        let whole = text & !(u128::MAX << point);
        text = text & (u128::MAX << point << 8) | whole << 8 | u128::from(b' ');
    }
    let bytes = u8x16::from(text.to_le_bytes());
    let values = bytes - u8x16::splat(b'0');
    let is_digit = values.min(u8x16::splat(9)).simd_eq(values);
    let digits = is_digit.to_bitmask();
    let marks = !bytes.simd_eq(u8x16::splat(b' ')).to_bitmask() & 0xffff;
    let minus = bytes.simd_eq(u8x16::splat(b'-')).to_bitmask();
    let must_be_digits = marks << 1 | marks & !minus | 0xffff << (16 - shape.least_digits);
    if must_be_digits & !digits & 0xffff != 0 {
        return None;
    }
    let [high, low]: [u64; 2] = bytemuck::cast(values & is_digit);
    let value = (join_digits(high) * 100_000_000 + join_digits(low)) as i64;
    Some(if minus == 0 { value } else { -value })
}

/// Eight digit values, the first in the lowest byte, as one number.
#[inline(always)]
fn join_digits(digits: u64) -> u64 {
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff
}
