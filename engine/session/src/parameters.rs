//! What the setters give a statement.

use apace_expr::Value;
use apace_sql::Parameter;
use apace_table::Input;
use apace_value::ace::{AE_INVALID_HANDLE, AE_INVALID_VALUE};
use apace_value::{CodePage, Date, DateFormat, Decimal, Error, Result, parse_time};

/// Text that is no date is kept as text: as in the vendor's engine, that fails when the statement runs.
/// `earlier` is the parameter's value so far, which a later piece of a binary value continues.
pub(crate) fn from_input(input: Input, earlier: Option<Parameter>, dates: &DateFormat) -> Result<Parameter> {
    let or_text = |parsed: Result<Value<'static>>, text: &[u8]| parsed.unwrap_or_else(|_| text.to_vec().into());
    Ok(Parameter::Value(match input {
        Input::Field(_) | Input::FieldWide(_) | Input::Raw(_) => {
            return Err(Error::new(AE_INVALID_HANDLE, "A parameter needs a setter that says its type."));
        }
        Input::String(text) => text.to_vec().into(),
        Input::StringWide(units) => match from_wide(units) {
            Err(_) if String::from_utf16(units).is_ok() => {
                return Ok(Parameter::Unicode(units.iter().flat_map(|unit| unit.to_le_bytes()).collect()));
            }
            narrow => narrow?.into(),
        },
        Input::Double(value) => Value::Double(value),
        Input::Integer(value) => Value::integer(value),
        Input::Money(units) => Value::Number(Decimal::new(units.into(), 4)),
        Input::Logical(value) => Value::Logical(value),
        Input::Julian(day) => Value::Date(Date(day)),
        Input::Date(text) => or_text(dates.parse(text).map(Value::Date), text),
        Input::Milliseconds(time) => Value::Time(time),
        Input::Time(text) => or_text(parse_time(text).map(Value::Time), text),
        Input::Timestamp(text) => or_text(dates.parse_timestamp(text).map(Value::Timestamp), text),
        Input::TimestampRaw(instant) => Value::Timestamp(instant),
        Input::Binary { offset, bytes, .. } => {
            let mut whole = if let Some(Parameter::Binary(whole)) = earlier { whole } else { Vec::new() };
            if offset as usize > whole.len() {
                return Err(Error::new(
                    AE_INVALID_VALUE,
                    format!("A piece at {offset} follows only {} bytes.", whole.len()),
                ));
            }
            whole.truncate(offset as usize);
            whole.extend_from_slice(bytes);
            return Ok(Parameter::Binary(whole));
        }
        Input::Empty | Input::Null => Value::Null,
    }))
}

/// UTF-16 as the client's ANSI text. A character that has no place there is refused, never replaced.
pub fn from_wide(units: &[u16]) -> Result<Vec<u8>> {
    let text = String::from_utf16(units).map_err(|_| Error::new(AE_INVALID_VALUE, "The text is not valid UTF-16."))?;
    let (page, text) = (CodePage::WINDOWS_1252, text.strip_prefix('\u{feff}').unwrap_or(&text));
    let bytes = page.encode(text).into_owned();
    let lost =
        text.chars().zip(page.decode(&bytes).chars()).find(|(given, kept)| given != kept).map(|(given, _)| given);
    lost.map_or(Ok(bytes), |lost| Err(Error::new(AE_INVALID_VALUE, format!("Windows-1252 has no character {lost:?}."))))
}

/// As [`from_wide`], but a text literal may hold any character.
pub fn statement_from_wide(units: &[u16]) -> Result<Vec<u8>> {
    let narrowed = |text: &str| from_wide(&text.encode_utf16().collect::<Vec<_>>());
    from_wide(units).or_else(|error| {
        let text = String::from_utf16(units).map_err(|_| error)?;
        narrowed(&apace_sql::with_unicode_literals(&text, |literal| narrowed(literal).is_ok()))
    })
}
