//! Parameters. Their values travel beside the text, never in it.

use apace_expr::{Class, Expr, Type, Value};
use apace_value::{Date, DateFormat, Error, FieldType, Result, Timestamp, ace};

use crate::bind::literal;
use crate::parse::{literals, markers};
use crate::syntax::Temporal;

/// The width of a text parameter in the types of results.
const TEXT_WIDTH: u32 = 1024;

/// As many as the vendor's engine keeps of a double that becomes an exact number.
const TRUSTED_DIGITS: usize = 14;

/// A value as a setter gave it. Text is the client's.
#[derive(Clone, Debug, PartialEq)]
pub enum Parameter {
    Value(Value<'static>),
    Binary(Vec<u8>),
    /// UTF-16 that the client's code page cannot spell.
    Unicode(Vec<u8>),
}

/// Turns each `:name` into `?` and blanks. Gives every parameter's name, which is empty for a `?`.
pub fn find_parameters(text: &mut [u8]) -> Vec<Vec<u8>> {
    let found = markers(text);
    let blank_out = |marker: std::ops::Range<usize>| {
        let name = text[marker.start + 1..marker.end].to_vec();
        text[marker.clone()].fill(b' ');
        text[marker.start] = b'?';
        name
    };
    found.into_iter().map(blank_out).collect()
}

/// Spells each literal that `fits` refuses as a call with its UTF-16 in hexadecimal, which any code page can hold.
pub fn with_unicode_literals(text: &str, fits: impl Fn(&str) -> bool) -> String {
    let (mut spelled, mut done) = (String::new(), 0);
    for (place, value) in literals(text.as_bytes()) {
        let value = String::from_utf8_lossy(&value);
        if !fits(&value) {
            let hex: String = value.encode_utf16().map(|unit| format!("{:04X}", unit.swap_bytes())).collect();
            spelled += &format!("{} UNICODE_LITERAL(X'{hex}')", &text[done..place.start]);
            done = place.end;
        }
    }
    spelled + &text[done..]
}

impl Parameter {
    /// With the type of a literal of its value.
    pub(crate) fn constant(&self) -> Result<Expr> {
        let (value, ty) = match self {
            Self::Unicode(bytes) if bytes.len() > literal::LONGEST_VARCHAR as usize => {
                (bytes.clone().into(), Type::plain(FieldType::NMemo))
            }
            Self::Unicode(bytes) => (bytes.clone().into(), Type::sized(FieldType::NVarchar, bytes.len() as u32)),
            Self::Binary(bytes) if bytes.len() > literal::LONGEST_VARCHAR as usize => {
                (bytes.clone().into(), Type::plain(FieldType::Binary))
            }
            Self::Binary(bytes) => (bytes.clone().into(), Type::sized(FieldType::Varbinary, bytes.len() as u32)),
            Self::Value(Value::Bytes(text)) if text.len() > TEXT_WIDTH as usize => {
                return Ok(literal::text(text.to_vec()));
            }
            Self::Value(Value::Number(number)) => return signed_number(&number.to_string()),
            Self::Value(Value::Double(value)) if !value.is_finite() => {
                return Err(Error::new(ace::AE_SQL_OUT_OF_RANGE, format!("The parameter is {value}")));
            }
            Self::Value(value) => (
                value.clone(),
                match value {
                    Value::Null | Value::Number(_) => Type::sized(FieldType::Integer, 1),
                    Value::Logical(_) => Type::LOGICAL,
                    Value::Double(_) => Type::DOUBLE,
                    Value::Date(_) => Type::DATE,
                    Value::Time(_) => Type::TIME,
                    Value::Timestamp(_) => Type::TIMESTAMP,
                    Value::Bytes(_) => Type::sized(FieldType::Varchar, TEXT_WIDTH),
                },
            ),
        };
        Ok(Expr::constant(value, ty))
    }
}

/// The double without the noise that arithmetic leaves in its last digits: 4.35 * 100 is 435, not 434.99999999999994.
fn meant_digits(double: f64, least_decimals: u8) -> String {
    let whole_digits = double.abs().max(1.0).log10() as usize + 1;
    let decimals = TRUSTED_DIGITS.saturating_sub(whole_digits).max(least_decimals.into());
    format!("{double:.decimals$}").parse().unwrap_or(double).to_string()
}

fn signed_number(text: &str) -> Result<Expr> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_number =
        digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') && digits.parse::<f64>().is_ok();
    let number = is_number.then(|| literal::number(digits.as_bytes()).ok()).flatten();
    let number = number.ok_or_else(|| {
        Error::new(ace::AE_SQL_BAD_NUMBER, format!("The parameter '{}' is no number", text.escape_debug()))
    })?;
    Ok(if text.starts_with('-') { crate::bind::negated(number) } else { number })
}

/// A parameter's constant as a value of the class that its place asks for. It is never cut.
pub(crate) fn adapted(constant: Expr, to: Type, dates: &DateFormat) -> Result<Expr> {
    let Some(value) = constant.as_constant() else { return Ok(constant) };
    let typed = |value| Ok(Expr::constant(value, to));
    let refusal =
        |code| Error::new(code, format!("A parameter of type {:?} cannot be a {:?} here", constant.ty.kind, to.kind));
    let text = || String::from_utf8_lossy(value.bytes()).trim().to_owned();
    let parsed = |kind| literal::temporal(kind, value.bytes(), dates).and_then(|parsed| parsed.as_constant().cloned());
    let number = match (value, to.class()) {
        (Value::Null, _) => return typed(Value::Null),
        (Value::Bytes(_), _) if to.kind.is_unicode() => return Ok(constant),
        _ if constant.ty.kind.is_unicode() => {
            return Err(Error::new(ace::AE_INVALID_VALUE, "The parameter has a character that Windows-1252 lacks"));
        }
        (Value::Bytes(bytes), Class::Text | Class::Binary) if constant.ty.class() != to.class() => {
            let kind = if to.class() == Class::Text { FieldType::Varchar } else { FieldType::Varbinary };
            let ty = if constant.ty.kind.is_in_memo_file() { to } else { Type::sized(kind, bytes.len() as u32) };
            return Ok(Expr::constant(value.clone(), ty));
        }
        (Value::Number(_), Class::Exact) => constant.clone(),
        _ if constant.ty.class() == to.class() => return Ok(constant),
        (Value::Number(number), Class::Double) => return typed(Value::Double(number.to_f64())),
        (Value::Double(double), Class::Exact) => signed_number(&meant_digits(*double, to.scale))?,
        (Value::Bytes(_), Class::Exact | Class::Double) => {
            signed_number(&if text().is_empty() { "0".into() } else { text() })?
        }
        (Value::Logical(truth), Class::Exact | Class::Double) => signed_number(if *truth { "1" } else { "0" })?,
        (_, Class::Exact | Class::Double) => return Err(refusal(ace::AE_SQL_BAD_NUMBER)),
        (Value::Number(_) | Value::Double(_), Class::Logical) => return typed(Value::Logical(!value.is_empty())),
        (Value::Bytes(_), Class::Logical) if ["0", "1"].contains(&&*text()) => {
            return typed(Value::Logical(text() == "1"));
        }
        (_, Class::Logical) => return Err(refusal(ace::AE_SQL_BAD_ASSIGNMENT)),
        (_, Class::Text) => return Parameter::Value(as_text(value).into_bytes().into()).constant(),
        (Value::Bytes(_), Class::Date | Class::Timestamp) if text().is_empty() => return typed(to.value_of(0)),
        (Value::Bytes(_), Class::Date | Class::Time | Class::Timestamp) => {
            let value = [Temporal::Timestamp, Temporal::Date, Temporal::Time].into_iter().find_map(parsed);
            return adapted(
                Parameter::Value(value.ok_or_else(|| refusal(ace::AE_SQL_CANNOT_CONVERT))?).constant()?,
                to,
                dates,
            );
        }
        (Value::Timestamp(instant), Class::Date) => return typed(Value::Date(instant.date())),
        (Value::Timestamp(instant), Class::Time) => return typed(Value::Time(instant.time())),
        (Value::Date(date), Class::Timestamp) => return typed(Value::Timestamp(Timestamp::new(*date, 0))),
        _ => return Err(refusal(ace::AE_SQL_CONVERSION_FAILED)),
    };
    // Where it fits, it takes the very type, so that a result's shape does not change with its value.
    let fits = number.ty.class() == Class::Exact
        && number.ty.scale <= to.scale
        && number.ty.whole_digits() <= to.whole_digits();
    Ok(if fits && to.kind == FieldType::Numeric || to.class() == Class::Double {
        crate::bind::converted(number, to)
    } else {
        number
    })
}

fn as_text(value: &Value) -> String {
    let day = |date: Date| {
        let (year, month, day) = date.ymd();
        format!("{year:04}-{month:02}-{day:02}")
    };
    let clock = |time: i32| format!("{:02}:{:02}:{:02}", time / 3_600_000, time / 60_000 % 60, time / 1000 % 60);
    match *value {
        Value::Double(double) => double.to_string(),
        Value::Date(date) => day(date),
        Value::Time(time) => clock(time),
        Value::Timestamp(instant) => format!("{} {}", day(instant.date()), clock(instant.time())),
        _ => value.decimal().to_string(),
    }
}
