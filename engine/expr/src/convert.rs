//! Converts a value to another type of its kind: numbers among themselves, text among itself.

use apace_value::{Date, Error, FieldType, Result, ace};

use crate::{Class, Type, Value};

const FIRST_DAY: Date = Date(1_721_060);
const LAST_DAY: Date = Date(5_373_484);

pub(crate) fn convert<'a>(value: &Value<'a>, ty: Type) -> Result<Value<'a>> {
    match (ty.class(), value) {
        (Class::Double, _) => Ok(Value::Double(value.double())),
        (Class::Exact, Value::Double(value)) => {
            let scaled = value * 10f64.powi(ty.scale.into());
            ty.checked((scaled.abs() < 1e38).then_some(scaled as i128))
        }
        (Class::Exact, _) if ty.kind == FieldType::Money => ty.checked(value.decimal().round_to(ty.scale)),
        (Class::Exact, _) => ty.checked(value.decimal().cut_to(ty.scale)),
        // Arithmetic may pass through any day number, but what comes out must be a date.
        (Class::Date, &Value::Date(date)) if date != Date::BLANK && !(FIRST_DAY..=LAST_DAY).contains(&date) => {
            Err(Error::new(ace::AE_INVALID_DATE, "A computed date is outside the years 0 to 9999"))
        }
        (Class::Text, Value::Bytes(text)) if ty.kind == FieldType::Char && text.len() != ty.width as usize => {
            let mut padded = text.to_vec();
            padded.resize(ty.width as usize, b' ');
            Ok(padded.into())
        }
        _ => Ok(value.clone()),
    }
}
