//! The values and types of literals.

use apace_expr::{Expr, Type, Value};
use apace_value::{Date, DateFormat, Decimal, Error, FieldType, Result, Timestamp, ace};

use crate::syntax::Temporal;

/// The longest text that is a varchar. A longer one is a memo.
pub const LONGEST_VARCHAR: u32 = 65_000;

/// Its precision is its count of written digits.
pub fn number(text: &[u8]) -> Result<Expr> {
    let text = String::from_utf8_lossy(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let digits = (whole.len() + fraction.len()) as u32;
    match format!("{whole}{fraction}").parse::<i128>() {
        Ok(units) if digits <= Type::MOST_DIGITS => {
            let is_integer = fraction.is_empty() && units <= i32::MAX.into();
            let kind = if is_integer { FieldType::Integer } else { FieldType::Numeric };
            let scale = fraction.len() as u8;
            Ok(Expr::constant(Value::Number(Decimal::new(units, scale)), Type { kind, width: digits, scale }))
        }
        _ => match text.parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(Expr::constant(Value::Double(value), Type::DOUBLE)),
            _ => Err(Error::new(ace::AE_INVALID_VALUE, format!("{text} is too large for a double"))),
        },
    }
}

pub fn text(stored: Vec<u8>) -> Expr {
    let width = stored.len() as u32;
    Expr::constant(
        stored.into(),
        if width > LONGEST_VARCHAR { Type::MEMO } else { Type::sized(FieldType::Varchar, width) },
    )
}

/// `None` if the text is no value of that kind.
pub fn temporal(kind: Temporal, text: &[u8], format: &DateFormat) -> Option<Expr> {
    let text = std::str::from_utf8(text).ok()?.trim();
    Some(match kind {
        Temporal::Date => Expr::constant(Value::Date(date(text, format)?), Type::DATE),
        Temporal::Time => Expr::constant(Value::Time(time(text)?), Type::TIME),
        Temporal::Timestamp => {
            let (day, clock) = text.split_once([' ', 'T'])?;
            Expr::constant(
                Value::Timestamp(Timestamp::new(date(day, format)?, time(clock.trim_start())?)),
                Type::TIMESTAMP,
            )
        }
    })
}

fn digits(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// ISO 8601, or the client's format.
fn date(text: &str, format: &DateFormat) -> Option<Date> {
    if let [year, month, day] = text.split('-').collect::<Vec<_>>()[..]
        && (year.len(), month.len(), day.len()) == (4, 2, 2)
    {
        return Date::from_ymd(digits(year)? as i32, digits(month)?, digits(day)?);
    }
    // The client's own parser takes any separator and ignores what follows; SQL's does not.
    let separators = |text: &[u8]| {
        text.iter().filter(|byte| !byte.is_ascii_digit() && !b"CYMD".contains(byte)).copied().collect::<Vec<u8>>()
    };
    let is_whole = separators(text.as_bytes()) == separators(format.pattern())
        && text.split(|c: char| !c.is_ascii_digit()).all(|part| !part.is_empty());
    format.parse(text.as_bytes()).ok().filter(|&date| is_whole && date != Date::BLANK)
}

/// `HH:MM[:SS[.fff]] [AM|PM]`, as milliseconds.
fn time(text: &str) -> Option<i32> {
    let text = text.to_ascii_uppercase();
    let (clock, half) = [("AM", 0), ("PM", 12)]
        .into_iter()
        .find_map(|(mark, hours)| Some((text.strip_suffix(mark)?.trim_end(), Some(hours))))
        .unwrap_or((&text, None));
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let (hour, minute, second) = match clock.split(':').map(digits).collect::<Option<Vec<_>>>()?[..] {
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match half {
        Some(half) => (hour <= 12).then_some(hour % 12 + half)?,
        None => hour,
    };
    let milliseconds = digits(format!("{fraction:0<3}").get(..3)?)?;
    (hour < 24 && minute < 60 && second < 60)
        .then(|| (((hour * 60 + minute) * 60 + second) * 1000 + milliseconds) as i32)
}
