//! Encoding one field of a table's record.

use apace_value::{Date, Decimal, Error, FieldType, Result, Timestamp, ace};

use crate::cell::MONEY_SCALE;
use crate::{Cell, CellFormat as F, Field, Layout, RecordBit, adt, write_number};

const WIDE_BLANK: [u8; 2] = *b" \0";

impl Layout {
    /// A new record: not deleted, with every field blank and none NULL; or, in the ADT format, with all NULL.
    pub fn blank_record(&self) -> Vec<u8> {
        let mut record = vec![0; self.record_length];
        if self.fields.first().is_some_and(Field::has_reserved_null) {
            self.fields.iter().for_each(|field| _ = field.put(&mut record, &Cell::Null));
        } else {
            self.set_deleted(&mut record, false);
            self.fields.iter().for_each(|field| field.clear(&mut record));
        }
        record
    }

    pub fn set_deleted(&self, record: &mut [u8], is_deleted: bool) {
        record[0] = match (self.is_adt, is_deleted) {
            (true, true) => adt::WRITTEN | adt::DELETED,
            (true, false) => adt::WRITTEN,
            (false, true) => b'*',
            (false, false) => b' ',
        };
    }
}

impl RecordBit {
    pub fn set(self, record: &mut [u8], is_set: bool) {
        record[self.offset] = record[self.offset] & !self.mask | if is_set { self.mask } else { 0 };
    }
}

impl Field {
    /// How many bytes of text or binary the record has room for.
    pub fn capacity(&self) -> usize {
        if matches!(self.format, F::WideVarying | F::AdtVarying) { self.width - 2 } else { self.width }
    }

    /// Numbers are rounded to the field's decimals, but cut for an integer field. Text is cut to the field's capacity.
    /// NULL is a blank where the field has no NULL. After an error the record is as it was.
    pub fn store(&self, record: &mut [u8], cell: &Cell) -> Result<()> {
        if self.has_reserved_null() {
            return self.store_in_adt(record, cell);
        }
        let overflow = || self.refusal(ace::AE_VALUE_OVERFLOW, cell);
        let bytes = self.bytes_mut(record);
        match (self.format, *cell) {
            (F::WideVarying, Cell::Blank) => self.store_bytes(record, b""),
            (_, Cell::Null | Cell::Blank | Cell::Invalid | Cell::Date(Date::BLANK)) => self.clear(record),
            (F::Text | F::FoxVarying(_) | F::WideVarying, Cell::Bytes(value)) => self.store_bytes(record, value),
            (F::Number, Cell::Number(_) | Cell::Integer(_) | Cell::Double(_)) => self.store_digits(record, cell)?,
            (F::Int32, Cell::Number(_) | Cell::Integer(_) | Cell::Double(_)) => {
                let whole = whole(cell).and_then(|whole| i32::try_from(whole).ok());
                bytes.copy_from_slice(&whole.ok_or_else(overflow)?.to_le_bytes());
            }
            (F::Money, Cell::Number(_) | Cell::Integer(_) | Cell::Double(_)) => {
                let units = units_of_money(cell).and_then(|units| i64::try_from(units).ok());
                bytes.copy_from_slice(&units.ok_or_else(overflow)?.to_le_bytes());
            }
            (F::Double, Cell::Double(value)) => bytes.copy_from_slice(&value.to_le_bytes()),
            (F::Double, Cell::Number(value)) => bytes.copy_from_slice(&value.to_f64().to_le_bytes()),
            (F::Double, Cell::Integer(value)) => bytes.copy_from_slice(&(value as f64).to_le_bytes()),
            (F::Logical, Cell::Logical(value)) => bytes[0] = if value { b'T' } else { b'F' },
            (F::Date8 | F::Date3, Cell::Timestamp(value)) => return self.store(record, &Cell::Date(value.date())),
            (F::Date8 | F::Date3, Cell::Date(date)) => match date.ymd() {
                (0..=9999, ..) if self.format == F::Date8 => bytes.copy_from_slice(&date.digits()),
                (year @ 0..=9999, month, day) => {
                    bytes.copy_from_slice(&((year as u32) << 9 | month << 5 | day).to_be_bytes()[1..]);
                }
                _ => return Err(self.refusal(ace::AE_INVALID_DATE, cell)),
            },
            (F::FoxTimestamp, Cell::Date(date)) => {
                return self.store(record, &Cell::Timestamp(Timestamp::new(date, 0)));
            }
            (F::FoxTimestamp, Cell::Timestamp(value)) => {
                bytes[..4].copy_from_slice(&value.date().0.to_le_bytes());
                bytes[4..].copy_from_slice(&value.time().to_le_bytes());
            }
            (F::MemoBlock, Cell::Memo(memo)) => bytes.copy_from_slice(&memo.number.to_le_bytes()),
            (F::MemoDigits, Cell::Memo(memo)) => {
                let start = write_number(Decimal::new(memo.number.into(), 0), bytes).ok_or_else(overflow)?;
                bytes[..start].fill(b' ');
            }
            _ => return Err(self.refusal(ace::AE_INVALID_FIELD_TYPE, cell)),
        }
        self.set_null(record, *cell == Cell::Null);
        Ok(())
    }

    #[inline]
    pub(crate) fn store_digits(&self, record: &mut [u8], cell: &Cell) -> Result<()> {
        let (scale, mut text) = (self.decimals as u8, [b' '; u8::MAX as usize]);
        let text = &mut text[..self.width];
        // An ADT keeps the first place for the sign.
        let unused = |units: i128| usize::from(self.format == F::AdtNumber && units >= 0);
        let written =
            rounded(cell, scale).and_then(|units| write_number(Decimal::new(units, scale), &mut text[unused(units)..]));
        written.ok_or_else(|| self.refusal(ace::AE_VALUE_OVERFLOW, cell))?;
        self.bytes_mut(record).copy_from_slice(text);
        Ok(())
    }

    /// Changes the NULL bit alone, if there is one.
    pub fn set_null(&self, record: &mut [u8], is_null: bool) {
        self.null_bit.inspect(|bit| bit.set(record, is_null));
    }

    #[inline]
    pub fn bytes_mut<'r>(&self, record: &'r mut [u8]) -> &'r mut [u8] {
        &mut record[self.offset..self.offset + self.width]
    }

    fn clear(&self, record: &mut [u8]) {
        match self.format {
            F::Text | F::FoxVarying(_) => self.store_bytes(record, b""),
            F::WideVarying => {
                self.store_bytes(record, b"");
                self.bytes_mut(record)[self.capacity()..].fill(0xff);
            }
            F::Number | F::Date8 | F::Logical | F::MemoDigits => self.bytes_mut(record).fill(b' '),
            _ => self.bytes_mut(record).fill(0),
        }
    }

    pub(crate) fn store_bytes(&self, record: &mut [u8], value: &[u8]) {
        let length = value.len().min(self.capacity());
        let (text, count) = self.bytes_mut(record).split_at_mut(self.capacity());
        text[..length].copy_from_slice(&value[..length]);
        if matches!(self.kind, FieldType::NChar | FieldType::NVarchar) {
            text[length..].iter_mut().zip(WIDE_BLANK.iter().cycle()).for_each(|(byte, blank)| *byte = *blank);
        } else {
            text[length..].fill(b' ');
        }
        match self.format {
            F::WideVarying => count.copy_from_slice(&(length as u16 / 2).to_le_bytes()),
            F::FoxVarying(Some(is_short)) => {
                if length < self.width {
                    text[self.width - 1] = length as u8;
                }
                is_short.set(record, length < self.width);
            }
            _ => {}
        }
    }

    #[cold]
    pub(crate) fn refusal(&self, code: u32, cell: &Cell) -> Error {
        let value = match cell {
            Cell::Number(number) => number.to_string(),
            Cell::Integer(number) => number.to_string(),
            Cell::Double(number) => format!("{number:?}"),
            _ => format!("{cell:?}"),
        };
        let (name, kind, length, decimals) = (self.name.escape_ascii(), self.kind, self.length, self.decimals);
        Error::new(code, format!("{value} does not fit column {name}, which is {kind:?}({length}, {decimals})"))
    }
}

/// The number without its fraction.
pub(crate) fn whole(cell: &Cell) -> Option<i128> {
    match *cell {
        Cell::Number(value) => value.cut_to(0),
        Cell::Double(value) => rounded(&Cell::Double(value.trunc()), 0),
        _ => rounded(cell, 0),
    }
}

pub(crate) fn units_of_money(cell: &Cell) -> Option<i128> {
    match *cell {
        Cell::Double(value) => rounded(&Cell::Double((value * 1e4).round()), 0),
        _ => rounded(cell, MONEY_SCALE),
    }
}

/// The number's units at a scale. A double is rounded from its binary value, so 2.675 gives 2.67.
fn rounded(cell: &Cell, scale: u8) -> Option<i128> {
    match *cell {
        Cell::Integer(value) => Decimal::new(value.into(), 0).round_to(scale),
        Cell::Number(value) => value.round_to(scale),
        Cell::Double(value) => {
            let scaled = value * 10f64.powi(scale.into());
            // The product is off by far less than this distance from a half.
            if scale <= 22 && scaled.abs() < 1e12 && (scaled.fract().abs() - 0.5).abs() > 1e-3 {
                return Some((scaled.round() as i64).into());
            }
            apace_value::FixedPoint(value, scale.into()).to_string().replace('.', "").parse().ok()
        }
        _ => None,
    }
}
