//! Most numbers take eight characters or fewer. Those are read and written as one word, with no branch on
//! their length: programs fetch them by the million.

use crate::{CellFormat, Field};

const BLANKS: u64 = u64::from_ne_bytes([b' '; 8]);
const ZEROS: u64 = u64::from_ne_bytes([b'0'; 8]);

impl Field {
    /// Where the point is in the field's last eight bytes, in bits. Without decimals, before them.
    #[inline(always)]
    fn point(&self) -> Option<Option<u32>> {
        let is_number = matches!(self.format, CellFormat::Number | CellFormat::AdtNumber) && self.decimals < 7;
        is_number.then(|| (self.decimals > 0).then(|| 8 * (7 - u32::from(self.decimals))))
    }

    /// The value in units of the field's last decimal. `None` says nothing: [`Self::cell`] has the answer.
    #[inline(always)]
    pub fn short_number(&self, record: &[u8]) -> Option<i32> {
        let point = self.point()?;
        let (before, last) = record.get(..self.offset + self.width)?.split_last_chunk::<8>()?;
        let is_null = self.null_bit.is_some_and(|bit| bit.is_set(record));
        if is_null || before.iter().skip(self.offset).any(|&byte| byte != b' ') {
            return None;
        }
        let own_bytes = u64::MAX.checked_shl(8 * 8usize.saturating_sub(self.width) as u32)?;
        let mut text = u64::from_le_bytes(*last) & own_bytes | BLANKS & !own_bytes;
        if let Some(point) = point {
            if (text >> point) as u8 != b'.' {
                return None;
            }
            text = text & u64::MAX << point << 8 | (text & !(u64::MAX << point)) << 8 | u64::from(b' ');
        }
        let blanks = (text ^ BLANKS).trailing_zeros() & !7;
        let is_negative = text.checked_shr(blanks)? as u8 == b'-';
        let first_digit = blanks + 8 * u32::from(is_negative);
        let digits = (text ^ ZEROS) & u64::MAX.checked_shl(first_digit)?;
        let above_nine = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080;
        if above_nine != 0 || first_digit > 64 - 8 * u32::from(self.decimals) {
            return None;
        }
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        let units = (fours.wrapping_mul(10_000) + (fours >> 32)) as i32;
        Some(if is_negative { -units } else { units })
    }

    /// Writes a value in units of the field's last decimal. Returns false, and writes nothing, if it is not short.
    #[inline(always)]
    pub fn put_short_number(&self, record: &mut [u8], units: i32) -> bool {
        let Some(point) = self.point() else { return false };
        let magnitude = u64::from(units.unsigned_abs());
        if magnitude >= 100_000_000 || !(8..=16).contains(&self.width) {
            return false;
        }
        let fours = (magnitude / 10_000) | (magnitude % 10_000) << 32;
        let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
        let pairs = hundreds | (fours - 100 * hundreds) << 16;
        let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
        let digits = tens | (pairs - 10 * tens) << 8;
        // One digit stays before the point.
        let unused = (digits.trailing_zeros() & !7).min(point.unwrap_or(56));
        if unused < 8 * (u32::from(point.is_some()) + u32::from(units < 0)) {
            return false;
        }
        let mut text = (digits | ZEROS) ^ ((ZEROS ^ BLANKS) & !(u64::MAX << unused));
        text ^= (u64::from(units < 0) * u64::from(b'-' ^ b' ')) << unused >> 8;
        if let Some(point) = point {
            text = text & u64::MAX << point << 8 | u64::from(b'.') << point | (text >> 8) & !(u64::MAX << point);
        }
        let bytes = &mut record[self.offset..self.offset + self.width];
        bytes[..8].copy_from_slice(&BLANKS.to_le_bytes());
        bytes[self.width - 8..].copy_from_slice(&text.to_le_bytes());
        true
    }
}

#[cfg(test)]
mod tests {
    use apace_value::{Decimal, FieldType};

    use crate::{Cell, Layout, ResultColumn};

    fn layouts() -> impl Iterator<Item = Layout> {
        let column =
            |length, decimals| ResultColumn { name: b"N".to_vec(), kind: FieldType::Numeric, length, decimals };
        (3..=18).flat_map(move |length| {
            (0..8).map(move |decimals| Layout::for_results(&[column(length, decimals)]).unwrap())
        })
    }

    #[test]
    fn agrees_with_the_general_codec_also_on_damaged_cells() {
        let magnitudes =
            (0..9).flat_map(|power| [10i32.pow(power) - 1, 10i32.pow(power), 987_654_321 / 10i32.pow(power)]);
        let (mut written, mut read) = (0, 0);
        for (layout, units) in layouts().flat_map(|layout| {
            magnitudes.clone().flat_map(|units| [units, -units]).map(move |units| (layout.clone(), units))
        }) {
            let (field, mut general) = (&layout.fields[0], vec![b'7'; layout.record_length]);
            let (mut short, scale) = (general.clone(), field.decimals as u8);
            let fits = layout.put(0, &mut general, &Cell::Number(Decimal::new(units.into(), scale))).is_ok();
            if field.put_short_number(&mut short, units) {
                assert!(fits && short == general, "{units} in {field:?}");
                written += 1;
            }
            for (at, byte) in (0..general.len()).flat_map(|at| b" -.:/5\xb5".map(|byte| (at, byte))) {
                let mut damaged = general.clone();
                damaged[at] = byte;
                if let Some(units) = field.short_number(&damaged) {
                    assert_eq!(
                        field.cell(&damaged),
                        Cell::Number(Decimal::new(units.into(), scale)),
                        "{}",
                        damaged.escape_ascii()
                    );
                    read += 1;
                }
            }
        }
        assert!(written > 1000 && read > 1000);
    }
}
