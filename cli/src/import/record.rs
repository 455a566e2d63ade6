//! Puts a value in a record, or says why it does not fit. Nothing is cut or rounded unasked.

use std::borrow::Cow;

use apace_api::Value;
use apace_api::internal::{cell, scalar};
use apace_storage::{Cell, CellFormat, Field, Memo};
use apace_value::{CodePage, FieldType as T, Timestamp};

use super::source::shown;
use crate::fields::shown_type;

pub struct Encoder {
    pub page: CodePage,
    pub rounds: bool,
}

fn from_hexadecimal(text: &str) -> Option<Vec<u8>> {
    let (pairs, []) = text.as_bytes().as_chunks::<2>() else { return None };
    pairs
        .iter()
        .map(|pair| Some((char::from(pair[0]).to_digit(16)? * 16 + char::from(pair[1]).to_digit(16)?) as u8))
        .collect()
}

fn is_same(given: Cell, stored: Cell) -> bool {
    let value =
        |cell| scalar(if let Cell::Date(date) = cell { Cell::Timestamp(Timestamp::new(date, 0)) } else { cell });
    match (value(given), value(stored)) {
        (Value::Decimal(given), Value::Decimal(stored)) => {
            let at = |number: apace_api::Decimal, scale| {
                apace_value::Decimal::new(number.units(), number.scale()).cut_to(scale)
            };
            let scale = given.scale().max(stored.scale());
            at(given, scale) == at(stored, scale)
        }
        // Programs write a double with its fewest digits, or with a fixed number of them.
        (Value::Decimal(exact), Value::Double(double)) => {
            let (digits, scale) = (exact.to_string(), usize::from(exact.scale()));
            let fewest = if scale == 0 { &digits } else { digits.trim_end_matches('0').trim_end_matches('.') };
            double.to_string() == fewest || format!("{double:.scale$}") == digits
        }
        (Value::Double(double), Value::Decimal(exact)) => exact.to_f64() == double,
        (given, stored) => given == stored,
    }
}

impl Encoder {
    /// Gives the value of a field that lives in the memo file.
    pub fn put(&self, field: &Field, record: &mut [u8], value: &Value) -> Result<Option<Memo>, String> {
        let refusal = |why: &str| format!("{} {why}", shown(&value.to_string()));
        let misfit = |advice: &str| refusal(&format!("does not fit {}{advice}", shown_type(field)));
        let bytes: Cow<[u8]> = match value {
            Value::Null => {
                return field.store(record, &Cell::Null).map(|()| None).map_err(|error| error.detail().into());
            }
            Value::Bytes(bytes) if field.kind.is_binary() => bytes.into(),
            Value::Text(text) if field.kind.is_binary() => {
                from_hexadecimal(text).ok_or_else(|| refusal("is not hexadecimal"))?.into()
            }
            Value::Text(text) if field.kind.is_text() => self.encode(field, text).map_err(|why| refusal(&why))?,
            Value::Text(_) | Value::Bytes(_) => return Err(refusal(&format!("is no value for {}", shown_type(field)))),
            _ if field.kind.is_text() => return self.put(field, record, &value.to_string().into()),
            _ => return self.put_scalar(field, record, cell(value)).map(|()| None).map_err(misfit),
        };
        if field.kind.is_in_memo_file() || field.format == CellFormat::OldVarchar {
            field.store(record, &Cell::Blank).map_err(|_| misfit(""))?;
            return Ok(Some(Memo {
                bytes: bytes.into_owned(),
                marked_as: Some(field.kind).filter(|&kind| kind.is_binary()),
            }));
        } else if bytes.len() > field.capacity() {
            return Err(misfit(""));
        }
        field.store(record, &Cell::Bytes(&bytes)).map(|()| None).map_err(|_| misfit(""))
    }

    fn encode<'a>(&self, field: &Field, text: &'a str) -> Result<Cow<'a, [u8]>, String> {
        let text = if matches!(field.kind, T::Char | T::CiChar | T::NChar) { text.trim_end_matches(' ') } else { text };
        if field.kind.is_unicode() {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        self.page
            .encode_exactly(text)
            .ok_or_else(|| format!("has a character that code page {} lacks. See --table-encoding", self.page.number()))
    }

    /// The error is advice.
    fn put_scalar(&self, field: &Field, record: &mut [u8], given: Cell) -> Result<(), &'static str> {
        let is_whole = matches!(field.kind, T::Integer | T::Short | T::AutoInc | T::LongLong | T::RowVersion);
        // An integer field would cut the decimals off.
        let wanted = match given {
            Cell::Number(number) if is_whole => {
                Cell::Integer(number.round_to(0).and_then(|whole| whole.try_into().ok()).ok_or("")?)
            }
            Cell::Double(number) if is_whole => Cell::Double(number.round()),
            Cell::Timestamp(_) | Cell::Date(_) if field.kind == T::Time => return Err(""),
            other => other,
        };
        field.store(record, &wanted).map_err(|_| "")?;
        match field.cell(record) {
            Cell::Null | Cell::Blank | Cell::Invalid => Err(""),
            stored if self.rounds || is_same(given, stored) => Ok(()),
            _ => Err(". --round rounds it"),
        }
    }
}
