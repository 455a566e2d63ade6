//! CAST and CONVERT.

use apace_expr::scalar::{dates, numbers};
use apace_expr::{Class, Comparison, Expr, Node, Op, Type, Value};
use apace_value::{DateFormat, Decimal, Error, FieldType, FixedPoint, POWERS_OF_TEN, Result, Timestamp, ace};

use super::Cursor::Static;
use super::scalar::map_all;
use super::{Call, Definition, Scalar, USUAL_WIDTH, Written, bad_argument};
use crate::bind::expr::{convert, is_null_literal};
use crate::bind::literal::{self, LONGEST_VARCHAR};
use crate::blanks::blank_date_as_null;
use crate::syntax::Temporal;

pub const FUNCTIONS: &[Definition] = &[("CAST CONVERT", "_ c i? i?", Static, |mut call| {
    let ty = target(&call)?;
    let source = call.arguments.swap_remove(0);
    let converted = cast(source.clone(), ty, &call.date_format)?;
    let is_whole = source.ty.kind == FieldType::Numeric && source.ty.scale == 0;
    if !is_whole || ty.class() != Class::Text {
        return Ok(converted);
    }
    // The vendor's engine drops a numeric's leading zeros, and so all of a 0.
    let zero = Expr::constant(Value::integer(0), Type::INTEGER);
    let is_zero = Expr::call(Op::Compare(Comparison::Equal), vec![source, zero], Type::LOGICAL);
    Ok(Expr { node: Node::Case(vec![is_zero, Expr::constant(fitted(Vec::new(), ty), ty), converted]), ty })
})];

fn target(call: &Call) -> Result<Type> {
    use FieldType as T;
    let (name, source) = (call.keyword(1), call.ty(0));
    let is_bare_null = call.written[0] == Written::Literal && is_null_literal(&call.arguments[0]);
    let sizes: Option<Vec<u32>> = (2..call.arguments.len()).map(|nth| call.literal_count(nth)).collect();
    let sized = |kind, usual: u32| match sizes.as_deref() {
        Some([]) => Ok(Type::sized(kind, if is_bare_null { USUAL_WIDTH } else { usual })),
        Some(&[width @ 1..=LONGEST_VARCHAR]) => Ok(Type::sized(kind, width)),
        _ => Err(bad_argument(format!("{name} takes one length, from 1 to {LONGEST_VARCHAR}"))),
    };
    let plain = match name.strip_prefix("SQL_").unwrap_or_default() {
        "CHAR" | "VARCHAR" if source.kind == T::CiChar => return sized(T::CiChar, text_width(source)),
        "CHAR" | "WCHAR" => return sized(T::Char, text_width(source)),
        "VARCHAR" | "WVARCHAR" => return sized(T::Varchar, text_width(source)),
        "BINARY" => return sized(T::Raw, binary_width(source)),
        "VARBINARY" => return sized(T::Varbinary, binary_width(source)),
        "NUMERIC" | "DECIMAL" => {
            return match (sizes.as_deref(), source.class()) {
                (Some([]), Class::Exact) => Ok(Type::numeric(source.width, source.scale)),
                (Some([]), Class::Logical) => Ok(Type::numeric(1, 0)),
                (Some([]), _) => Ok(Type::numeric(15, 3)),
                (Some(&[digits @ 1..=u32::MAX, scale]), _) if scale <= digits.min(Type::MOST_DIGITS) => {
                    Ok(Type::numeric(digits.min(Type::MOST_DIGITS), scale as u8))
                }
                _ => Err(bad_argument(format!("{name} takes a precision, and a scale that is not greater"))),
            };
        }
        "LONGVARCHAR" | "WLONGVARCHAR" => Type::MEMO,
        "LONGVARBINARY" => Type::plain(T::Binary),
        "BIT" => Type::LOGICAL,
        "SMALLINT" | "TINYINT" => Type::SHORT,
        "INTEGER" => Type::INTEGER,
        "BIGINT" => Type::LONG,
        "DOUBLE" | "FLOAT" | "REAL" => Type::DOUBLE,
        "MONEY" => Type::MONEY,
        "DATE" => Type::DATE,
        "TIME" => Type::TIME,
        "TIMESTAMP" => Type::TIMESTAMP,
        _ => return Err(bad_argument(format!("{name} is no type of CAST or CONVERT, such as SQL_INTEGER"))),
    };
    if call.arguments.len() == 2 { Ok(plain) } else { Err(bad_argument(format!("{name} takes no length"))) }
}

fn text_width(source: Type) -> u32 {
    match (source.kind, source.class()) {
        (kind, _) if kind.is_in_memo_file() => USUAL_WIDTH,
        (FieldType::Integer | FieldType::AutoInc, _) => 11,
        (_, Class::Exact) => source.width + 1 + u32::from(source.scale > 0),
        (_, Class::Logical) => 1,
        (_, Class::Double) => 22,
        (_, Class::Date) => 10,
        (_, Class::Time) => 8,
        (_, Class::Timestamp) => 23,
        (_, Class::Text | Class::Binary) => source.width,
    }
}

fn binary_width(source: Type) -> u32 {
    match (source.kind, source.class()) {
        (FieldType::Short, _) => 2,
        (FieldType::Integer | FieldType::AutoInc, _) => 4,
        (FieldType::Money | FieldType::LongLong | FieldType::RowVersion, _) | (_, Class::Double) => 8,
        _ => text_width(source),
    }
}

/// The expression as CAST makes it one of that type. Text that is too long is cut.
pub fn cast(expr: Expr, ty: Type, format: &DateFormat) -> Result<Expr> {
    use Class::{Binary, Date, Double, Exact, Logical, Text, Time, Timestamp};
    let (source, format) = (expr.ty, *format);
    match (source.class(), ty.class()) {
        _ if is_null_literal(&expr) => return Ok(Expr::constant(Value::Null, ty)),
        (Exact, Double) => return Ok(convert(expr, ty)),
        (Text, _) | (_, Text) | (Binary | Exact | Double | Logical, Binary) => {}
        (Exact | Double | Logical, Exact | Double | Logical) => {}
        (Binary, Exact) if ty.is_integer() => {}
        (Date | Timestamp, Date) | (Time | Timestamp, Time) | (Date | Time | Timestamp, Timestamp) => {}
        _ => return Err(failed(format!("{:?} cannot become {:?}", source.kind, ty.kind))),
    }
    let function = Scalar::new("CAST", move |values| cast_value(&values[0], source, ty, &format));
    let function = match (source.class(), ty.class()) {
        (Exact, Exact) => function.with_units(move |lanes| rescale(lanes, source, ty)),
        _ => function,
    };
    Ok(function.call(vec![blank_date_as_null(expr)], ty))
}

/// Text as the date, time or timestamp that it is used as. Anything else stays.
pub fn text_as(expr: Expr, ty: Type, format: &DateFormat) -> Result<Expr> {
    let is_temporal = matches!(ty.class(), Class::Date | Class::Time | Class::Timestamp);
    if is_temporal && expr.ty.class() == Class::Text { cast(expr, ty, format) } else { Ok(expr) }
}

fn failed(detail: String) -> Error {
    Error::new(ace::AE_SQL_CONVERSION_FAILED, detail)
}

/// The greatest magnitude, in units of the last decimal.
fn limit(ty: Type) -> i128 {
    match ty.kind {
        FieldType::Numeric => POWERS_OF_TEN.get(ty.width as usize).map_or(i128::MAX, |power| power - 1),
        FieldType::Logical => 1,
        _ => ty.limit(),
    }
}

fn rescale(lanes: &mut [i64], source: Type, ty: Type) -> bool {
    let Ok(power) = i64::try_from(POWERS_OF_TEN[usize::from(source.scale.abs_diff(ty.scale)).min(38)]) else {
        return false;
    };
    let most = limit(ty).min(i64::MAX.into()) as u64;
    let fits = |units: &i64| units.unsigned_abs() <= most;
    if ty.scale >= source.scale {
        return map_all(lanes, |units| units.checked_mul(power).filter(fits));
    }
    let may_cut = !ty.is_integer();
    map_all(lanes, |units| Some(units / power).filter(|cut| fits(cut) && (may_cut || cut * power == units)))
}

fn cast_value<'a>(value: &Value<'a>, source: Type, ty: Type, format: &DateFormat) -> Result<Value<'a>> {
    let unreadable =
        |text: &[u8]| failed(format!("'{}' is no {:?}", text[..text.len().min(40)].escape_ascii(), ty.kind));
    Ok(match (ty.class(), value) {
        (Class::Text, _) => fitted(text_of(value), ty),
        (Class::Binary, _) => fitted(bytes_of(value, source), ty),
        (Class::Exact, Value::Bytes(bytes)) if source.class() == Class::Binary => {
            let last =
                bytes.last().filter(|_| bytes.len() == binary_width(ty) as usize).ok_or_else(|| unreadable(bytes))?;
            let sign = -i128::from(last >> 7);
            ty.checked(Some(bytes.iter().rfold(sign, |units, &byte| units << 8 | i128::from(byte))))?
        }
        (Class::Exact | Class::Double | Class::Logical, Value::Bytes(text)) => {
            cast_value(&number_in(text).ok_or_else(|| unreadable(text))?, source, ty, format)?
        }
        (class, Value::Bytes(text)) => {
            let kind = match class {
                Class::Date => Temporal::Date,
                Class::Time => Temporal::Time,
                _ => Temporal::Timestamp,
            };
            let read = literal::temporal(kind, text, format);
            read.and_then(|read| read.as_constant().cloned()).ok_or_else(|| unreadable(text))?
        }
        (Class::Double, _) => Value::Double(value.double()),
        (Class::Exact | Class::Logical, _) => exact(value, ty)?,
        (Class::Date, Value::Timestamp(timestamp)) => Value::Date(timestamp.date()),
        (Class::Time, Value::Timestamp(timestamp)) => Value::Time(timestamp.time()),
        (Class::Timestamp, &Value::Date(date)) => Value::Timestamp(Timestamp::new(date, 0)),
        (Class::Timestamp, &Value::Time(time)) => {
            Value::Timestamp(Timestamp::new(apace_storage::local_time().date(), time))
        }
        _ => value.clone(),
    })
}

fn fitted(mut bytes: Vec<u8>, ty: Type) -> Value<'static> {
    match ty.kind {
        FieldType::Char | FieldType::CiChar => bytes.resize(ty.width as usize, b' '),
        FieldType::Raw => bytes.resize(ty.width as usize, 0),
        kind if kind.is_in_memo_file() => {}
        _ => bytes.truncate(ty.width as usize),
    }
    bytes.into()
}

/// Blanks alone are 0.
fn number_in(text: &[u8]) -> Option<Value<'static>> {
    match std::str::from_utf8(text).ok()?.trim() {
        "" => Some(Value::integer(0)),
        text => numbers::exact(text)
            .map(Value::Number)
            .or_else(|| text.parse().ok().filter(|double: &f64| double.is_finite()).map(Value::Double)),
    }
}

/// The double to 14 digits. Where those leave no decimal, the vendor's engine takes six.
fn digits_of(double: f64) -> String {
    let whole_digits = if double.abs() < 1.0 { 0 } else { double.abs().log10() as i32 + 1 };
    let decimals = if whole_digits < 14 { 14 - whole_digits as usize } else { 6 };
    FixedPoint(double, decimals).to_string().trim_end_matches('0').trim_end_matches('.').into()
}

fn exact(number: &Value, ty: Type) -> Result<Value<'static>> {
    let is_whole = ty.is_integer() || ty == Type::LOGICAL;
    let decimal = match *number {
        Value::Double(double) if is_whole => Some(Decimal::new(double as i128, 0)),
        // As it is written: the double nearest to 0.29 is below it.
        Value::Double(double) => numbers::exact(&digits_of(double)),
        _ => Some(number.decimal()),
    };
    let shown = || String::from_utf8_lossy(&text_of(number)).into_owned();
    let units = decimal.and_then(|decimal| decimal.cut_to(ty.scale));
    match units.filter(|units| units.unsigned_abs() <= limit(ty) as u128 && (*units >= 0 || ty != Type::LOGICAL)) {
        Some(units)
            if is_whole && decimal.is_some_and(|own| Decimal::new(units, 0).cut_to(own.scale) != Some(own.units)) =>
        {
            Err(failed(format!("{} has a fraction, so it is no {:?}", shown(), ty.kind)))
        }
        Some(units) => Ok(ty.value_of(units)),
        None if is_whole => {
            Err(Error::new(ace::AE_SQL_OUT_OF_RANGE, format!("{} does not fit {:?}", shown(), ty.kind)))
        }
        None => Err(failed(format!("{} has more than {} digits before the point", shown(), ty.whole_digits()))),
    }
}

fn bytes_of(value: &Value, source: Type) -> Vec<u8> {
    match *value {
        Value::Double(double) => double.to_le_bytes().into(),
        Value::Number(_) | Value::Logical(_) if source.kind != FieldType::Numeric => {
            value.units().to_le_bytes()[..binary_width(source) as usize].into()
        }
        _ => text_of(value),
    }
}

pub fn text_of(value: &Value) -> Vec<u8> {
    let day = |date| format!("{:04}-{:02}-{:02}", dates::year(date), dates::month(date), dates::day(date));
    let clock = |time| {
        let [hour, minute, second, _] = dates::clock_parts(time);
        format!("{hour:02}:{minute:02}:{second:02}")
    };
    let text = match *value {
        Value::Null | Value::Bytes(_) => return value.bytes().into(),
        Value::Logical(_) | Value::Number(Decimal { scale: 0, .. }) => value.units().to_string(),
        Value::Number(Decimal { units, scale }) => {
            let mut text = format!("{:01$}", units.unsigned_abs(), scale.into());
            text.insert(text.len() - usize::from(scale), '.');
            if units < 0 { format!("-{text}") } else { text }
        }
        Value::Double(double) if double != 0.0 && double.abs() < 1e-14 => {
            let text = format!("{double:.6E}");
            let (mantissa, exponent) = text.split_once("E-").unwrap_or_default();
            format!("{mantissa}E-{exponent:0>0$}", if cfg!(windows) { 3 } else { 2 })
        }
        Value::Double(double) => digits_of(double + 0.0),
        Value::Date(date) => day(date),
        Value::Time(time) => clock(time),
        Value::Timestamp(at) => format!("{} {}.{:03}", day(at.date()), clock(at.time()), at.time() % 1000),
    };
    text.into_bytes()
}
