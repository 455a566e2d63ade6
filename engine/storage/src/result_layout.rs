//! Records of a static SQL result, which are in the ADT record format.

use apace_value::{Error, FieldType, Result, ace};

use crate::adt::{RECORD_PREFIX, shape};
use crate::{Cell, CellFormat as F, Field, Layout};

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
        let mut fields = Vec::with_capacity(columns.len());
        let mut offset = RECORD_PREFIX;
        for column in columns {
            let (format, length, width) = shape(column.kind, column.length as usize);
            let is_counted = matches!(format, F::AdtVarying | F::WideVarying);
            if length > LONGEST_RECORD.saturating_sub(offset) || is_counted && length >= u16::MAX.into() {
                let name = column.name.escape_ascii();
                return Err(Error::new(ace::AE_DATA_TOO_LONG, format!("Column {name} is too wide: {length} bytes")));
            }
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
        Ok(Self { fields, record_length: offset, blank_is_null: false, is_adt: false })
    }

    /// Writes every byte of one field of a result's record.
    ///
    /// `Blank` and `Invalid` become NULL. Numbers are rounded to the field's decimals, and text is cut to its width.
    pub fn put(&self, field: usize, record: &mut [u8], cell: &Cell) -> Result<()> {
        self.fields[field].put(record, cell)
    }
}

#[cfg(test)]
mod tests {
    use apace_value::{Date, Decimal};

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
