//! The encodings that only an ADI's keys have. In all of them zeros are NULL, and every value sorts after that.

use apace_expr::{Class, Value, xbase};
use apace_storage::{Cell, Layout, parse_number};
use apace_value::{Date, DateFormat, Error, FieldType, MILLISECONDS_A_DAY, Result, ace, parse_time};

use super::SeekKey;
use super::key::{Encoding, Segment, scaled};
use crate::Compiled;

/// The first half-byte of a packed number. A negative one has each digit d as 9 - d.
const POSITIVE: u8 = 8;
const NEGATIVE: u8 = 4;
const UNUSED: u8 = 0xf;

impl Segment {
    /// `sample` is a record, for the text whose width depends on the data.
    pub fn in_adi(part: &Compiled, layout: &Layout, sample: &[u8]) -> Result<Self> {
        let expr = part.expr();
        if expr.any(&|part| matches!(part.ty.kind, FieldType::NChar | FieldType::NVarchar | FieldType::NMemo)) {
            return Err(Error::new(ace::AE_NOT_IMPLEMENTED, "A key of a Unicode field, which needs an ICU collation."));
        }
        let (class, descended) = (expr.ty.class(), xbase::descended(expr));
        let width = if matches!(class, Class::Text | Class::Binary) { part.key_width(sample, 1)? } else { 0 };
        let field = descended.unwrap_or(expr).as_column().and_then(|slot| layout.fields.get(slot));
        let (encoding, length) = match (class, field.map(|field| (field.kind, field))) {
            (Class::Text, _) if xbase::ignores_case(expr) => (Encoding::FoldedText, width),
            (Class::Text, _) => (Encoding::Text, width),
            (Class::Binary, Some((FieldType::Varbinary, _))) => (Encoding::MarkedBinary, 1 + width),
            (Class::Binary, _) => (Encoding::Binary, width),
            (Class::Logical, _) => (Encoding::Logical, 1),
            (Class::Time, _) => (Encoding::Time, 4),
            (Class::Timestamp, _) => (Encoding::Timestamp { descends: descended.is_some() }, 8),
            (Class::Exact, Some((FieldType::Money, _))) => (Encoding::Money, 8),
            (Class::Exact, Some((FieldType::RowVersion | FieldType::LongLong, _))) => (Encoding::Long, 8),
            (Class::Exact, Some((FieldType::Numeric, field))) => {
                // The field's width has room for a sign, and for any point.
                let digits = field.length.saturating_sub(1 + u32::from(field.decimals > 0)).min(38) as u8;
                (Encoding::Packed { digits, decimals: field.decimals as u8 }, usize::from(digits) / 2 + 1)
            }
            _ => (Encoding::Double, 8),
        };
        Ok(Self { encoding, length, class })
    }

    /// The value that a program means, where an ADI's rule is not that of the other formats.
    pub fn value_in_adi<'a>(&self, given: SeekKey<'a>, dates: &DateFormat) -> Result<Option<Value<'a>>> {
        let refuse = |code, what| Err(Error::new(code, format!("The order's keys are {what}")));
        let value = match (given, self.encoding) {
            (SeekKey::Double(number), _) if self.class == Class::Text => number.to_le_bytes().to_vec().into(),
            (SeekKey::Double(number), Encoding::Time) => Value::Time(number as i32),
            (SeekKey::Double(number), Encoding::Long) => Value::Double(number.trunc()),
            (SeekKey::Double(_), Encoding::Timestamp { .. }) => return refuse(ace::AE_INVALID_DATA_TYPE, "timestamps"),
            (SeekKey::Double(number), Encoding::Packed { .. }) => Value::Double(number),
            (SeekKey::Text(text), Encoding::Packed { .. } | Encoding::Money) => match parse_number(text) {
                Cell::Number(number) => Value::Number(number),
                Cell::Double(number) => Value::Double(number),
                _ if text.trim_ascii().is_empty() && self.encoding != Encoding::Money => Value::integer(0),
                _ => return refuse(ace::AE_INVALID_DATA_TYPE, "numbers"),
            },
            (SeekKey::Text(text), Encoding::Logical)
                if !text.first().is_some_and(|first| b"TtYy1FfNn0".contains(first)) =>
            {
                return refuse(ace::AE_INVALID_EXPRESSION, "true or false");
            }
            (SeekKey::Text(text), Encoding::Time) => Value::Time(parse_time(text).unwrap_or(0)),
            (SeekKey::Text(text), Encoding::Timestamp { .. }) => {
                dates.parse_timestamp(text).map_or(apace_expr::Type::TIMESTAMP.value_of(0), Value::Timestamp)
            }
            (SeekKey::Text(text), _) if self.class == Class::Date => {
                Value::Date(dates.parse(text).unwrap_or(Date::BLANK))
            }
            _ => return Ok(None),
        };
        match self.encoding {
            Encoding::Packed { digits, decimals } if !fits(scaled(&value, decimals), digits) => {
                refuse(ace::AE_VALUE_OVERFLOW, "shorter numbers")
            }
            _ => Ok(Some(value)),
        }
    }
}

fn fits(units: i128, digits: u8) -> bool {
    units.unsigned_abs() < 10u128.pow(digits.into())
}

/// A number with too many digits, which can only be a bound, sorts beyond all that fit.
pub(super) fn append_packed(units: i128, digits: u8, key: &mut Vec<u8>) {
    let sign = match (units < 0, fits(units, digits)) {
        (true, fits) => NEGATIVE - u8::from(!fits),
        (false, fits) => POSITIVE + u8::from(!fits),
    };
    let mut halves = [UNUSED; 40];
    let mut rest = units.unsigned_abs();
    halves[0] = sign;
    for half in halves[1..=digits.into()].iter_mut().rev() {
        let digit = (rest % 10) as u8;
        (*half, rest) = (if units < 0 { 9 - digit } else { digit }, rest / 10);
    }
    key.extend(halves.chunks_exact(2).take(usize::from(digits) / 2 + 1).map(|pair| pair[0] << 4 | pair[1]));
}

pub(super) fn append_time(milliseconds: i32, key: &mut Vec<u8>) {
    key.extend(milliseconds.wrapping_add(1).to_be_bytes());
}

/// `DESCEND` counts the time back from a whole day, so its midnight is the end of the day before.
pub(super) fn append_timestamp(value: &Value, descends: bool, key: &mut Vec<u8>) {
    let (day, time) = match value {
        Value::Timestamp(at) if descends && at.time() == 0 => (at.date().0 - 1, MILLISECONDS_A_DAY as i32),
        Value::Timestamp(at) => (at.date().0, at.time()),
        date => (date.double() as i32, 0),
    };
    key.extend(day.to_be_bytes());
    append_time(time, key);
}
