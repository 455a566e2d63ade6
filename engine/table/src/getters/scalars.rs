//! Numbers, logicals, days and milliseconds.

use apace_storage::{Cell, parse_number};
use apace_value::{Date, Decimal, Error, FieldType as T, Result, ace};

use crate::Cursor;

const MONEY_SCALE: u8 = 4;

enum Number {
    Exact(Decimal),
    Double(f64),
}

pub(crate) fn has_date(kind: T) -> bool {
    matches!(kind, T::Date | T::CompactDate | T::Timestamp | T::ModTime)
}

pub(crate) fn has_time(kind: T) -> bool {
    matches!(kind, T::Time | T::Timestamp | T::ModTime)
}

pub(crate) fn is_number(kind: T) -> bool {
    use T::*;
    matches!(kind, Numeric | Double | CurDouble | Money | Integer | Short | AutoInc | LongLong | RowVersion)
}

impl Cursor {
    /// `AdsGetDouble`. A blank or NULL is 0, here and in the other getters.
    #[inline]
    pub fn get_double(&self, field: usize) -> Result<f64> {
        match self.short_number(field) {
            Some((units, power)) => Ok(f64::from(units) / f64::from(power)),
            None => self.any_double(field),
        }
    }

    fn any_double(&self, field: usize) -> Result<f64> {
        Ok(match self.number(field)? {
            Number::Exact(value) => value.to_f64(),
            Number::Double(value) => value,
        })
    }

    /// `AdsGetLongLong`. Money is rounded, and any other fraction cut off.
    pub fn get_long_long(&self, field: usize) -> Result<i64> {
        Ok(match self.number(field)? {
            Number::Exact(value) => self.whole(field, value),
            Number::Double(value) if value.abs() < i64::MAX as f64 => value as i64,
            Number::Double(_) => i64::MIN,
        })
    }

    /// `AdsGetLong`. As in the vendor's engine, an exact number that is too large wraps around.
    #[inline]
    pub fn get_long(&self, field: usize) -> Result<i32> {
        self.short_number(field).map_or_else(|| self.any_long(field), |(units, power)| Ok(units / power))
    }

    fn any_long(&self, field: usize) -> Result<i32> {
        match self.number(field)? {
            Number::Exact(value) => Ok(self.whole(field, value) as i32),
            Number::Double(value) => {
                i32::try_from(value as i64).map_err(|_| self.too_large(ace::AE_DATA_TOO_LONG, field, "an integer"))
            }
        }
    }

    /// `AdsGetShort`.
    pub fn get_short(&self, field: usize) -> Result<i16> {
        Ok(self.get_long(field)? as i16)
    }

    /// `AdsGetMoney`: ten-thousandths.
    pub fn get_money(&self, field: usize) -> Result<i64> {
        let units = match self.number(field)? {
            Number::Exact(value) => value.round_to(MONEY_SCALE),
            Number::Double(value) => Some((value * 10_000.0).round() as i128),
        };
        let units = units.and_then(|units| units.try_into().ok());
        units.ok_or_else(|| self.too_large(ace::AE_VALUE_OVERFLOW, field, "money"))
    }

    /// `AdsGetLogical`.
    pub fn get_logical(&self, field: usize) -> Result<bool> {
        Ok(matches!(self.typed_cell(field, "a logical", |kind| kind == T::Logical)?, Cell::Logical(true)))
    }

    /// `AdsGetJulian`. Letters in a date give the blank date, and a day that does not exist an error.
    pub fn get_julian(&self, field: usize) -> Result<Date> {
        match self.typed_cell(field, "a date", has_date)? {
            Cell::Date(date) => Ok(date),
            Cell::Timestamp(timestamp) => Ok(timestamp.date()),
            Cell::Invalid if self.get_raw(field).iter().any(u8::is_ascii_digit) => {
                let (name, stored) =
                    (self.layout.fields[field].name.escape_ascii(), self.get_raw(field).escape_ascii());
                Err(Error::new(ace::AE_INVALID_DATE, format!("Field {name} holds \"{stored}\", which is no date")))
            }
            _ => Ok(Date::BLANK),
        }
    }

    /// `AdsGetMilliseconds`.
    pub fn get_milliseconds(&self, field: usize) -> Result<i32> {
        Ok(match self.typed_cell(field, "a time", has_time)? {
            Cell::Time(time) => time,
            Cell::Timestamp(timestamp) => timestamp.time(),
            _ => 0,
        })
    }

    #[inline]
    fn number(&self, field: usize) -> Result<Number> {
        let cell = match self.typed_cell(field, "a number", is_number)? {
            Cell::Invalid if self.layout.fields[field].kind == T::Numeric => leading_number(self.get_raw(field)),
            cell => cell,
        };
        Ok(match cell {
            Cell::Number(value) => Number::Exact(value),
            Cell::Integer(value) => Number::Exact(Decimal::new(value.into(), 0)),
            Cell::Double(value) => Number::Double(value),
            _ => Number::Exact(Decimal::new(0, 0)),
        })
    }

    #[inline]
    fn whole(&self, field: usize, value: Decimal) -> i64 {
        let whole = match value.scale {
            0 => Some(value.units),
            _ if self.layout.fields[field].kind == T::Money => value.round_to(0),
            _ => value.cut_to(0),
        };
        whole.unwrap_or_default().clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    #[cold]
    fn too_large(&self, code: u32, field: usize, wanted: &str) -> Error {
        let name = self.layout.fields[field].name.escape_ascii();
        Error::new(code, format!("The value of field {name} is too large for {wanted}"))
    }
}

/// `12abc` reads as 12.
#[cold]
fn leading_number(stored: &[u8]) -> Cell<'static> {
    let mut parts = stored.trim_ascii_start().split(|byte| !byte.is_ascii_digit() && !b"+-.".contains(byte));
    parse_number(parts.next().unwrap_or_default())
}
