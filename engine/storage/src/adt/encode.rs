//! Encoding one field in the ADT record format, which static results have too.

use apace_value::{Date, Decimal, FieldType, Result, ace};

use crate::cell::{ADT_NULL_DOUBLE, MONEY_SCALE};
use crate::dbf::{units_of_money, whole};
use crate::{Cell, CellFormat as F, Field, write_number};

impl Field {
    /// Whether one value of the type stands for NULL, as in an ADT or a result.
    #[inline]
    pub fn has_reserved_null(&self) -> bool {
        self.is_nullable && self.null_bit.is_none()
    }

    /// [`Field::store`] for an ADT, which converts numbers as a DBF does.
    pub(crate) fn store_in_adt(&self, record: &mut [u8], cell: &Cell) -> Result<()> {
        let exact = |units: Option<i128>, scale| match units {
            Some(units) => Ok(Cell::Number(Decimal::new(units, scale))),
            None => Err(self.refusal(ace::AE_VALUE_OVERFLOW, cell)),
        };
        let is_number = matches!(cell, Cell::Number(_) | Cell::Integer(_) | Cell::Double(_));
        let cell = match (self.format, *cell) {
            (_, Cell::Date(Date::BLANK)) => Cell::Null,
            (F::AdtNumber, _) if is_number => return self.store_digits(record, cell),
            (F::AdtMoney, _) if is_number => exact(units_of_money(cell), MONEY_SCALE)?,
            (F::AdtInt16 | F::AdtInt32 | F::AdtInt64, _) if is_number => exact(whole(cell), 0)?,
            (F::AdtDate, Cell::Timestamp(value)) => Cell::Date(value.date()),
            (F::AdtTime, Cell::Timestamp(value)) => Cell::Time(value.time()),
            (F::AdtVarying, Cell::Bytes(value)) if self.kind == FieldType::Varchar => {
                // What is left of a longer value becomes blanks.
                let (text, count) = self.bytes_mut(record).split_at_mut(self.width - 2);
                let (start, rest) = text.split_at_mut(value.len().min(self.width - 2));
                start.copy_from_slice(&value[..start.len()]);
                rest.iter_mut().filter(|byte| **byte != 0).for_each(|byte| *byte = b' ');
                count.copy_from_slice(&(start.len() as u16).to_le_bytes());
                return Ok(());
            }
            (F::WideVarying, Cell::Bytes(value)) => {
                self.store_bytes(record, value);
                return Ok(());
            }
            _ => *cell,
        };
        self.put(record, &cell)
    }

    /// As the vendor's setters store a whole number in an ADT's integer field: its low bytes, whatever they then mean.
    /// False for a field of another kind.
    #[inline]
    pub fn store_wrapped(&self, record: &mut [u8], value: i64) -> bool {
        let is_integer = matches!(self.format, F::AdtInt16 | F::AdtInt32);
        if is_integer {
            self.bytes_mut(record).copy_from_slice(&value.to_le_bytes()[..self.width]);
        }
        is_integer
    }

    /// Writes every byte of the field.
    pub(crate) fn put(&self, record: &mut [u8], cell: &Cell) -> Result<()> {
        let bytes = self.bytes_mut(record);
        let overflow = || self.refusal(ace::AE_VALUE_OVERFLOW, cell);
        let units = |scale: u8| match *cell {
            Cell::Integer(value) => Decimal::new(value.into(), 0).round_to(scale),
            Cell::Number(value) if value.scale == scale => Some(value.units),
            Cell::Number(value) => value.round_to(scale),
            Cell::Double(value) => {
                Some((value * 10f64.powi(scale.into())).round() as i128).filter(|_| value.abs() < 1e38)
            }
            _ => None,
        };
        match (self.format, *cell) {
            (_, Cell::Null | Cell::Blank | Cell::Invalid) => put_null(self.format, bytes),
            (F::AdtText | F::AdtRaw, Cell::Bytes(value)) => {
                let length = put_padded(bytes, value, if self.format == F::AdtText { b' ' } else { 0 });
                if self.kind == FieldType::NChar {
                    bytes[length..].iter_mut().skip(1).step_by(2).for_each(|high_byte| *high_byte = 0);
                }
            }
            (F::AdtVarying | F::WideVarying, Cell::Bytes(value)) => {
                let (text, count) = bytes.split_at_mut(self.width - 2);
                let length = put_padded(text, value, 0) >> u8::from(self.format == F::WideVarying);
                count.copy_from_slice(&(length as u16).to_le_bytes());
            }
            (F::AdtNumber, Cell::Number(_) | Cell::Integer(_) | Cell::Double(_)) => {
                let scale = self.decimals as u8;
                let start = units(scale).and_then(|units| write_number(Decimal::new(units, scale), bytes));
                bytes[..start.ok_or_else(overflow)?].fill(b' ');
            }
            (F::AdtInt16 | F::AdtInt32 | F::AdtInt64 | F::AdtMoney, Cell::Number(_) | Cell::Integer(_)) => {
                // The lowest value of each width is NULL.
                let limit = 1u128 << (8 * self.width - 1);
                let value = units(if self.format == F::AdtMoney { MONEY_SCALE } else { 0 });
                let value = value.filter(|value| value.unsigned_abs() < limit).ok_or_else(overflow)?;
                bytes.copy_from_slice(&value.to_le_bytes()[..self.width]);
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
            (F::OldVarchar, Cell::Memo(memo)) => super::old_varchar::put_address(bytes, memo),
            _ => return Err(self.refusal(ace::AE_INVALID_FIELD_TYPE, cell)),
        }
        Ok(())
    }
}

fn put_null(format: F, bytes: &mut [u8]) {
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
