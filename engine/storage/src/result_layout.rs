//! Records of a static SQL result, which are in the ADT record format.

use apace_value::{Decimal, Error, FieldType, Result, ace};

use crate::cell::{ADT_NULL_DOUBLE, MONEY_SCALE};
use crate::{Cell, CellFormat, Field, Layout, write_number};

/// An ADT record starts with a status byte and four more. In a result all are zero.
const RECORD_PREFIX: usize = 5;
/// A result's record is held in memory whole.
const LONGEST_RECORD: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultColumn {
    pub name: Vec<u8>,
    pub kind: FieldType,
    /// Counts only for the types whose length varies.
    pub length: u32,
    pub decimals: u16,
}

impl Layout {
    pub fn for_results(columns: &[ResultColumn]) -> Result<Self> {
        use {CellFormat as F, FieldType as T};
        let mut fields = Vec::with_capacity(columns.len());
        let mut offset = RECORD_PREFIX;
        for column in columns {
            let given = column.length as usize;
            let (format, fixed_width) = match column.kind {
                T::Char | T::CiChar | T::NChar => (F::AdtText, None),
                T::Raw => (F::AdtRaw, None),
                T::Numeric => (F::AdtNumber, None),
                T::Varchar | T::Varbinary => (F::AdtVarying, None),
                T::NVarchar => (F::WideVarying, None),
                T::Logical => (F::AdtLogical, Some(1)),
                T::Short => (F::AdtInt16, Some(2)),
                T::Date | T::CompactDate => (F::AdtDate, Some(4)),
                T::Time => (F::AdtTime, Some(4)),
                T::Integer | T::AutoInc => (F::AdtInt32, Some(4)),
                T::LongLong | T::RowVersion => (F::AdtInt64, Some(8)),
                T::Timestamp | T::ModTime => (F::AdtTimestamp, Some(8)),
                T::Double | T::CurDouble => (F::AdtDouble, Some(8)),
                T::Money => (F::AdtMoney, Some(8)),
                T::Memo | T::Binary | T::Image | T::NMemo => (F::AdtMemo, Some(9)),
            };
            let length = fixed_width.unwrap_or(given);
            let is_counted = matches!(format, F::AdtVarying | F::WideVarying);
            if length > LONGEST_RECORD.saturating_sub(offset) || is_counted && length >= u16::MAX.into() {
                let name = column.name.escape_ascii();
                return Err(Error::new(ace::AE_DATA_TOO_LONG, format!("Column {name} is too wide: {length} bytes")));
            }
            let unit = if matches!(column.kind, T::NChar | T::NVarchar) { 2 } else { 1 };
            let width = length * unit + if is_counted { 2 } else { 0 };
            fields.push(Field {
                name: column.name.clone(),
                kind: column.kind,
                length: length as u32,
                decimals: column.decimals,
                offset,
                width,
                format,
                null_bit: None,
                is_nullable: true,
                is_binary: false,
            });
            offset += width;
        }
        Ok(Self { fields, record_length: offset, blank_is_null: false })
    }

    /// Writes every byte of one field of a result's record.
    ///
    /// `Blank` and `Invalid` become NULL. Numbers are rounded to the field's decimals, and text is cut to its width.
    pub fn put(&self, field: usize, record: &mut [u8], cell: &Cell) -> Result<()> {
        use CellFormat as F;
        let field = &self.fields[field];
        let bytes = &mut record[field.offset..field.offset + field.width];
        let overflow = || field.refusal(ace::AE_VALUE_OVERFLOW, cell);
        let units = |scale: u8| match *cell {
            Cell::Integer(value) => Decimal::new(value.into(), 0).round_to(scale),
            Cell::Number(value) if value.scale == scale => Some(value.units),
            Cell::Number(value) => value.round_to(scale),
            Cell::Double(value) => {
                Some((value * 10f64.powi(scale.into())).round() as i128).filter(|_| value.abs() < 1e38)
            }
            _ => None,
        };
        match (field.format, *cell) {
            (_, Cell::Null | Cell::Blank | Cell::Invalid) => put_null(field.format, bytes),
            (F::AdtText | F::AdtRaw, Cell::Bytes(value)) => {
                let length = put_padded(bytes, value, if field.format == F::AdtText { b' ' } else { 0 });
                if field.kind == FieldType::NChar {
                    bytes[length..].iter_mut().skip(1).step_by(2).for_each(|high_byte| *high_byte = 0);
                }
            }
            (F::AdtVarying | F::WideVarying, Cell::Bytes(value)) => {
                let (text, count) = bytes.split_at_mut(field.width - 2);
                let length = put_padded(text, value, 0) >> u8::from(field.format == F::WideVarying);
                count.copy_from_slice(&(length as u16).to_le_bytes());
            }
            (F::AdtNumber, Cell::Number(_) | Cell::Integer(_) | Cell::Double(_)) => {
                let scale = field.decimals as u8;
                let start = units(scale).and_then(|units| write_number(Decimal::new(units, scale), bytes));
                bytes[..start.ok_or_else(overflow)?].fill(b' ');
            }
            (F::AdtInt16 | F::AdtInt32 | F::AdtInt64 | F::AdtMoney, Cell::Number(_) | Cell::Integer(_)) => {
                // The lowest value of each width is NULL.
                let limit = 1u128 << (8 * field.width - 1);
                let value = units(if field.format == F::AdtMoney { MONEY_SCALE } else { 0 });
                let value = value.filter(|value| value.unsigned_abs() < limit).ok_or_else(overflow)?;
                bytes.copy_from_slice(&value.to_le_bytes()[..field.width]);
            }
            (F::AdtDouble, Cell::Double(value)) => bytes.copy_from_slice(&value.to_le_bytes()),
            (F::AdtDouble, Cell::Number(value)) => bytes.copy_from_slice(&value.to_f64().to_le_bytes()),
            (F::AdtDouble, Cell::Integer(value)) => bytes.copy_from_slice(&(value as f64).to_le_bytes()),
            (F::AdtLogical, Cell::Logical(value)) => bytes[0] = if value { b'T' } else { b'F' },
            (F::AdtDate, Cell::Date(date)) => bytes.copy_from_slice(&date.0.to_le_bytes()),
            (F::AdtTime, Cell::Time(time)) => bytes.copy_from_slice(&time.to_le_bytes()),
            (F::AdtTimestamp, Cell::Date(date)) => put_pair(bytes, date.0 as u32, 0),
            (F::AdtTimestamp, Cell::Timestamp(value)) => put_pair(bytes, value.date().0 as u32, value.time() as u32),
            (F::AdtMemo, Cell::Memo(memo)) => put_pair(bytes, memo.number, memo.length),
            _ => return Err(field.refusal(ace::AE_INVALID_FIELD_TYPE, cell)),
        }
        Ok(())
    }
}

fn put_null(format: CellFormat, bytes: &mut [u8]) {
    use CellFormat as F;
    bytes.fill(0);
    let width = bytes.len();
    match format {
        F::AdtLogical => bytes.fill(b' '),
        F::AdtTime => bytes.fill(0xff),
        F::AdtInt16 | F::AdtInt32 | F::AdtInt64 | F::AdtMoney => bytes[width - 1] = 0x80,
        F::AdtDouble => bytes.copy_from_slice(&ADT_NULL_DOUBLE.to_le_bytes()),
        F::AdtVarying | F::WideVarying => bytes[width - 2..].fill(0xff),
        _ => {}
    }
}

/// Says how much of the value was written.
fn put_padded(bytes: &mut [u8], value: &[u8], padding: u8) -> usize {
    let length = value.len().min(bytes.len());
    bytes[..length].copy_from_slice(&value[..length]);
    bytes[length..].fill(padding);
    length
}

fn put_pair(bytes: &mut [u8], first: u32, second: u32) {
    put_padded(bytes, &(u64::from(second) << 32 | u64::from(first)).to_le_bytes(), 0);
}

#[cfg(test)]
mod tests {
    use apace_value::Date;

    use super::*;
    use crate::MemoRef;

    fn layout(kind: FieldType, length: u32) -> Layout {
        Layout::for_results(&[ResultColumn { name: b"F".to_vec(), kind, length, decimals: 2 }]).unwrap()
    }

    #[test]
    fn writes_the_vendors_bytes() {
        use FieldType as T;
        let samples = [
            (T::Char, 3, Cell::Bytes(b"ab "), &b"ab "[..], &[0u8; 3][..]),
            (T::Numeric, 7, Cell::Number(Decimal::new(-1250, 2)), b" -12.50", &[0; 7]),
            (T::Date, 4, Cell::Date(Date(2_453_039)), b"/n%\0", &[0; 4]),
            (T::Logical, 1, Cell::Logical(true), b"T", b" "),
            (T::Short, 2, Cell::Integer(-5), b"\xfb\xff", b"\0\x80"),
            (T::Time, 4, Cell::Time(46_923_000), b"\xf8\xfc\xcb\x02", &[0xff; 4]),
            (T::Double, 8, Cell::Double(-1.567), b"\xdfO\x8d\x97n\x12\xf9\xbf", b" \0\0\0\0\0\0\x80"),
            (T::Varchar, 4, Cell::Bytes(b"ab "), b"ab \0\x03\0", b"\0\0\0\0\xff\xff"),
            (T::Memo, 9, Cell::Memo(MemoRef::new(512, 3)), b"\0\x02\0\0\x03\0\0\0\0", &[0; 9]),
        ];
        for (kind, length, value, value_bytes, null_bytes) in samples {
            let layout = layout(kind, length);
            let mut record = vec![0xaa; layout.record_length];
            for (cell, bytes) in [(value, value_bytes), (Cell::Null, null_bytes)] {
                layout.put(0, &mut record, &cell).unwrap();
                assert_eq!(&record[RECORD_PREFIX..], bytes, "{kind:?}");
                assert_eq!(layout.cell(0, &record), cell);
            }
        }
    }

    #[test]
    fn refuses_what_does_not_fit() {
        let put = |kind, cell| layout(kind, 4).put(0, &mut [0; 20], &cell).unwrap_err().code();
        assert_eq!(put(FieldType::Numeric, Cell::Integer(10)), 5179);
        assert_eq!(put(FieldType::Short, Cell::Integer(-32768)), 5179);
        assert_eq!(put(FieldType::Date, Cell::Integer(1)), 5066);
    }
}
