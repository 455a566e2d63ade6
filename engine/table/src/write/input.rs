//! What a program gives a setter, and how that becomes a field's value.

use std::borrow::Cow;

use apace_storage::{Cell, CellFormat, Field, Memo, parse_number};
use apace_value::{
    Charset, CodePage, Date, DateFormat, Decimal, Error, FieldType as T, MILLISECONDS_A_DAY, Result, Timestamp, ace,
    parse_time,
};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::getters::{has_date, has_time, is_number};

/// Room for any double written without an exponent.
const LONGEST_NUMBER: usize = 400;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Each is named for its setter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input<'a> {
    /// Text for a field of any type.
    Field(&'a [u8]),
    FieldWide(&'a [u16]),
    String(&'a [u8]),
    StringWide(&'a [u16]),
    /// The field's bytes in the record.
    Raw(&'a [u8]),
    Double(f64),
    Integer(i64),
    /// Ten-thousandths.
    Money(i64),
    Logical(bool),
    Julian(i32),
    Date(&'a [u8]),
    Milliseconds(i32),
    Time(&'a [u8]),
    Timestamp(&'a [u8]),
    TimestampRaw(Timestamp),
    /// A piece of a binary value or an image.
    Binary {
        kind: T,
        total: u32,
        offset: u32,
        bytes: &'a [u8],
    },
    Empty,
    Null,
}

impl Input<'_> {
    pub(super) fn check_type(&self, field: &Field) -> Result<()> {
        let kind = field.kind;
        let is_bytes = kind.is_in_memo_file() || kind.is_text() || matches!(kind, T::Varbinary | T::Raw);
        let is_accepted = match self {
            Self::Field(_) | Self::Empty | Self::Null => true,
            Self::Timestamp(_) if field.has_reserved_null() => true,
            Self::Raw(_) => !kind.is_in_memo_file(),
            Self::FieldWide(_) => !matches!(kind, T::Binary | T::Image | T::Varbinary | T::Raw),
            Self::String(_) => is_bytes || kind == T::Logical,
            Self::StringWide(_) => kind.is_text() || kind == T::Logical,
            Self::Double(_) | Self::Integer(_) | Self::Money(_) => is_number(kind),
            Self::Logical(_) => kind == T::Logical,
            Self::Julian(_) | Self::Date(_) | Self::Timestamp(_) => {
                matches!(kind, T::Date | T::CompactDate | T::Timestamp | T::ModTime)
            }
            Self::Milliseconds(_) | Self::Time(_) => has_time(kind),
            Self::TimestampRaw(_) => matches!(kind, T::Timestamp | T::ModTime),
            Self::Binary { kind: given, .. } if kind == T::Varbinary => *given == T::Binary,
            Self::Binary { kind: given, .. } if field.format == CellFormat::AdtMemo => {
                kind == *given && !kind.is_text()
            }
            // Only the tables with ten-digit memo fields mark what kind a value is.
            Self::Binary { kind: given, .. } if field.format == CellFormat::MemoDigits => {
                kind == T::Memo || kind == *given
            }
            Self::Binary { .. } => matches!(kind, T::Binary | T::Image),
        };
        if is_accepted { Ok(()) } else { Err(wrong_type(field)) }
    }
}

pub(super) fn wrong_type(field: &Field) -> Error {
    let (name, kind) = (field.name.escape_ascii(), field.kind);
    Error::new(ace::AE_INVALID_FIELD_TYPE, format!("Field {name} has type {kind:?}, which takes no such value"))
}

fn no_value(field: &Field, text: &[u8]) -> Error {
    let (text, name, kind) = (text.escape_ascii(), field.name.escape_ascii(), field.kind);
    Error::new(ace::AE_INVALID_DATA_TYPE, format!("\"{text}\" is no value for field {name}, of type {kind:?}"))
}

/// The conventions of a program's text.
pub(crate) struct Encoder<'a> {
    pub charset: Charset,
    pub code_page: CodePage,
    pub dates: &'a DateFormat,
}

impl Encoder<'_> {
    /// Puts the input in the record, or gives the value of a field that lives in the memo file.
    /// Text that is too long is stored cut, and reported as an error.
    pub fn store(&self, field: &Field, record: &mut [u8], input: Input) -> Result<Option<Memo>> {
        let cell = match input {
            Input::String(text) if matches!(field.kind, T::Binary | T::Image | T::Raw) => {
                let bytes = BASE64
                    .decode(text)
                    .map_err(|error| Error::new(ace::AE_INVALID_VALUE, format!("The text is not Base64: {error}")))?;
                return store_bytes(field, record, bytes.into());
            }
            Input::String(text) if field.kind == T::Logical => {
                return self.store_text(field, record, text).and(check_fit(field, text.len(), 1).map(|()| None));
            }
            Input::Timestamp(text) if !has_date(field.kind) => return self.store_text(field, record, text),
            Input::Raw(text) if matches!(field.format, CellFormat::AdtNumber | CellFormat::AdtRaw) => {
                return self.store_text(field, record, text);
            }
            Input::Integer(value) if field.store_wrapped(record, value) => return Ok(None),
            Input::Field(text) | Input::String(text) => return self.store_text(field, record, text),
            Input::FieldWide(units) | Input::StringWide(units) if field.kind.is_unicode() => {
                return store_bytes(field, record, units.iter().flat_map(|unit| unit.to_le_bytes()).collect());
            }
            Input::FieldWide(units) | Input::StringWide(units) => {
                return self.store_text(field, record, &self.code_page.encode(&String::from_utf16_lossy(units)));
            }
            Input::Binary { bytes, .. } => return store_bytes(field, record, bytes.into()),
            Input::Raw(bytes) => return store_raw(field, record, bytes).map(|()| None),
            Input::Double(value) => Cell::Double(value),
            Input::Integer(value) => Cell::Integer(value),
            Input::Money(units) => Cell::Number(Decimal::new(units.into(), 4)),
            Input::Logical(value) => Cell::Logical(value),
            Input::Date(text) => return self.store(field, record, Input::Julian(self.dates.parse(text)?.0)),
            Input::Time(text) => return self.store(field, record, Input::Milliseconds(parse_time(text)?)),
            Input::Julian(day) if has_time(field.kind) => {
                Cell::Timestamp(Timestamp::new(Date(day), instant(field, record).time()))
            }
            Input::Julian(day) => Cell::Date(Date(day)),
            Input::Milliseconds(time) if (0..MILLISECONDS_A_DAY).contains(&time.into()) => {
                Cell::Timestamp(Timestamp::new(instant(field, record).date(), time))
            }
            Input::Milliseconds(time) => {
                return Err(Error::new(ace::AE_INVALID_VALUE, format!("{time} milliseconds are no time of day")));
            }
            Input::Timestamp(text) => Cell::Timestamp(self.dates.parse_timestamp(text)?),
            Input::TimestampRaw(value) => Cell::Timestamp(value),
            Input::Empty => Cell::Blank,
            Input::Null => Cell::Null,
        };
        field.store(record, &cell)?;
        Ok(field.kind.is_in_memo_file().then(Memo::default))
    }

    fn store_text(&self, field: &Field, record: &mut [u8], text: &[u8]) -> Result<Option<Memo>> {
        let cell = match field.kind {
            kind if kind.is_unicode() => {
                let text = self.code_page.decode(text);
                return store_bytes(field, record, text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            }
            kind if kind.is_text() && !field.is_binary => {
                let stored = self.charset.to_stored(text);
                if let Charset::Utf8(page) = self.charset
                    && *self.charset.to_client(&stored) != *text
                {
                    let (name, page) = (field.name.escape_ascii(), page.number());
                    let cause = format!("Field {name} is in code page {page}, which lacks a character of the text");
                    return Err(Error::new(ace::AE_INVALID_VALUE, cause));
                }
                return store_bytes(field, record, stored);
            }
            T::Char | T::Varchar | T::Memo | T::Binary | T::Image | T::Varbinary | T::Raw => {
                return store_bytes(field, record, text.into());
            }
            T::Logical => match text.first() {
                Some(b'T' | b't' | b'Y' | b'y' | b'1') => Cell::Logical(true),
                Some(b'F' | b'f' | b'N' | b'n' | b'0' | b' ') => Cell::Logical(false),
                _ => return Err(no_value(field, text)),
            },
            T::Date | T::CompactDate => Cell::Date(self.dates.parse(text)?),
            T::Time => Cell::Time(parse_time(text)?),
            T::Timestamp | T::ModTime => Cell::Timestamp(self.dates.parse_timestamp(text)?),
            T::Money if text.is_empty() || field.has_reserved_null() && text.trim_ascii().is_empty() => {
                return Err(no_value(field, text));
            }
            T::Numeric | T::Money => plain_number(text).ok_or_else(|| no_value(field, text))?,
            T::Double | T::CurDouble => leading_number(text, b"+-.eE"),
            _ => leading_number(text, b"+-"),
        };
        field.store(record, &cell).map(|()| None)
    }
}

/// As stored, so that a time can be set before its date.
fn instant(field: &Field, record: &[u8]) -> Timestamp {
    match field.bytes(record).as_chunks().0 {
        &[day, time] if day != [b' '; 4] => Timestamp::new(Date(i32::from_le_bytes(day)), i32::from_le_bytes(time)),
        _ => Timestamp(0),
    }
}

/// An optional sign, then digits with an optional point. Without digits it is 0.
fn plain_number(text: &[u8]) -> Option<Cell<'static>> {
    let (is_negative, digits) = match text.trim_ascii() {
        [sign @ (b'-' | b'+'), digits @ ..] => (*sign == b'-', digits.trim_ascii_start()),
        digits => (false, digits),
    };
    match digits.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.')).then(|| parse_number(digits))? {
        Cell::Number(value) if is_negative => Some(Cell::Number(Decimal::new(-value.units, value.scale))),
        Cell::Double(value) if is_negative => Some(Cell::Double(-value)),
        Cell::Blank => Some(Cell::Integer(0)),
        Cell::Invalid => None,
        number => Some(number),
    }
}

/// The longest start of the text that is a number of digits and these signs, or else 0.
fn leading_number(text: &[u8], signs: &[u8]) -> Cell<'static> {
    let text = text.trim_ascii_start();
    let most =
        text.iter().take(LONGEST_NUMBER).take_while(|byte| byte.is_ascii_digit() || signs.contains(byte)).count();
    let mut numbers = (1..=most).rev().filter_map(|length| str::from_utf8(&text[..length]).ok()?.parse().ok());
    Cell::Double(numbers.next().unwrap_or(0.0))
}

/// As [`Encoder::store`], for bytes that are as the table stores them.
pub(super) fn store_bytes(field: &Field, record: &mut [u8], bytes: Cow<[u8]>) -> Result<Option<Memo>> {
    if field.kind.is_in_memo_file() {
        field.store(record, &Cell::Blank)?;
        let marked_as = Some(field.kind).filter(|kind| *kind != T::Memo);
        return Ok(Some(Memo { bytes: bytes.into_owned(), marked_as }));
    }
    field.store(record, &Cell::Bytes(&bytes))?;
    check_fit(field, bytes.len(), field.capacity()).map(|()| None)
}

fn store_raw(field: &Field, record: &mut [u8], bytes: &[u8]) -> Result<()> {
    if field.kind.is_text() || field.kind == T::Varbinary {
        return store_bytes(field, record, bytes.into()).map(drop);
    }
    field.set_null(record, false);
    let length = bytes.len().min(field.width);
    field.bytes_mut(record)[..length].copy_from_slice(&bytes[..length]);
    check_fit(field, bytes.len(), field.width)
}

fn check_fit(field: &Field, length: usize, room: usize) -> Result<()> {
    if length <= room {
        return Ok(());
    }
    Err(Error::new(
        ace::AE_DATA_TRUNCATED,
        format!("Field {} holds {room} of {length} bytes", field.name.escape_ascii()),
    ))
}
