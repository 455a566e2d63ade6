//! What a program gives a setter, and how that becomes a field's value.

use std::borrow::Cow;

use apace_storage::{Cell, Field, Memo, parse_number};
use apace_value::{
    Charset, CodePage, Date, DateFormat, Decimal, Error, FieldType as T, MILLISECONDS_A_DAY, Result, Timestamp, ace,
    parse_time,
};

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
        let is_bytes = kind.is_in_memo_file() || is_text(kind) || kind == T::Varbinary;
        let is_accepted = match self {
            Self::Field(_) | Self::Raw(_) | Self::Empty | Self::Null => true,
            Self::FieldWide(_) => !matches!(kind, T::Binary | T::Image | T::Varbinary),
            Self::String(_) => is_bytes || kind == T::Logical,
            Self::StringWide(_) => is_text(kind) || kind == T::Logical,
            Self::Double(_) | Self::Integer(_) | Self::Money(_) => {
                matches!(kind, T::Numeric | T::Double | T::Integer | T::AutoInc | T::Money)
            }
            Self::Logical(_) => kind == T::Logical,
            Self::Julian(_) | Self::Date(_) => matches!(kind, T::Date | T::CompactDate | T::Timestamp),
            Self::Milliseconds(_) | Self::Time(_) | Self::Timestamp(_) | Self::TimestampRaw(_) => kind == T::Timestamp,
            // Only the ten-digit memos mark a value as binary.
            Self::Binary { .. } => {
                matches!(kind, T::Binary | T::Image | T::Varbinary)
                    || kind == T::Memo && (field.width > 4 || field.is_binary)
            }
        };
        if is_accepted {
            return Ok(());
        }
        let cause = format!("Field {} has type {kind:?}, which this call cannot set", field.name.escape_ascii());
        Err(Error::new(ace::AE_INVALID_FIELD_TYPE, cause))
    }
}

pub(super) fn is_text(kind: T) -> bool {
    matches!(kind, T::Char | T::CiChar | T::Varchar | T::Memo) || is_unicode(kind)
}

pub(super) fn is_unicode(kind: T) -> bool {
    matches!(kind, T::NChar | T::NVarchar | T::NMemo)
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
        let instant = |record: &[u8]| {
            if let Cell::Timestamp(value) = field.cell(record) { value } else { time_alone(field, record) }
        };
        let cell = match input {
            Input::Field(text) | Input::String(text) => return self.store_text(field, record, text),
            Input::FieldWide(units) | Input::StringWide(units) if is_unicode(field.kind) => {
                return store_bytes(field, record, units.iter().flat_map(|unit| unit.to_le_bytes()).collect());
            }
            Input::FieldWide(units) | Input::StringWide(units) => {
                return self.store_text(field, record, &self.code_page.encode(&String::from_utf16_lossy(units)));
            }
            Input::Binary { bytes, .. } => return store_bytes(field, record, bytes.into()),
            Input::Raw(bytes) if field.kind.is_in_memo_file() => return store_bytes(field, record, bytes.into()),
            Input::Raw(bytes) => return store_raw(field, record, bytes).map(|()| None),
            Input::Double(value) => Cell::Double(value),
            Input::Integer(value) => Cell::Integer(value),
            Input::Money(units) => Cell::Number(Decimal::new(units.into(), 4)),
            Input::Logical(value) => Cell::Logical(value),
            Input::Date(text) => return self.store(field, record, Input::Julian(self.dates.parse(text)?.0)),
            Input::Time(text) => return self.store(field, record, Input::Milliseconds(parse_time(text)?)),
            Input::Julian(day) if field.kind == T::Timestamp => {
                Cell::Timestamp(Timestamp::new(Date(day), instant(record).time()))
            }
            Input::Julian(day) => Cell::Date(Date(day)),
            Input::Milliseconds(time) if (0..MILLISECONDS_A_DAY).contains(&time.into()) => {
                Cell::Timestamp(Timestamp::new(instant(record).date(), time))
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
            kind if is_unicode(kind) => {
                let text = self.code_page.decode(text);
                return store_bytes(field, record, text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            }
            kind if is_text(kind) && !field.is_binary => {
                return store_bytes(field, record, self.charset.to_stored(text));
            }
            T::Char | T::Varchar | T::Memo | T::Binary | T::Image | T::Varbinary => {
                return store_bytes(field, record, text.into());
            }
            T::Logical => Cell::Logical(matches!(text.first(), Some(b'T' | b't' | b'Y' | b'y' | b'1'))),
            T::Date | T::CompactDate => Cell::Date(self.dates.parse(text)?),
            T::Timestamp => Cell::Timestamp(self.dates.parse_timestamp(text)?),
            T::Numeric => match parse_number(text) {
                Cell::Blank => Cell::Integer(0),
                Cell::Invalid => {
                    let cause =
                        format!("\"{}\" is no number, for field {}", text.escape_ascii(), field.name.escape_ascii());
                    return Err(Error::new(ace::AE_INVALID_DATA_TYPE, cause));
                }
                number => number,
            },
            _ => leading_number(text),
        };
        field.store(record, &cell).map(|()| None)
    }
}

/// A timestamp whose time was set before its date reads as blank.
fn time_alone(field: &Field, record: &[u8]) -> Timestamp {
    let time = field.bytes(record).last_chunk().map_or(0, |&time| i32::from_le_bytes(time));
    Timestamp::new(Date::BLANK, if (0..MILLISECONDS_A_DAY).contains(&time.into()) { time } else { 0 })
}

/// The longest start of the text that is a number, or else 0.
fn leading_number(text: &[u8]) -> Cell<'static> {
    let text = text.trim_ascii_start();
    let most = text.iter().take(400).take_while(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte)).count();
    let mut numbers = (1..=most).rev().map(|length| parse_number(&text[..length]));
    numbers.find(|cell| matches!(cell, Cell::Number(_) | Cell::Double(_))).unwrap_or(Cell::Integer(0))
}

/// As [`Encoder::store`], for bytes that are as the table stores them.
pub(super) fn store_bytes(field: &Field, record: &mut [u8], bytes: Cow<[u8]>) -> Result<Option<Memo>> {
    if field.kind.is_in_memo_file() {
        field.store(record, &Cell::Blank)?;
        let marked_as = Some(field.kind).filter(|kind| matches!(kind, T::Binary | T::Image));
        return Ok(Some(Memo { bytes: bytes.into_owned(), marked_as }));
    }
    field.store(record, &Cell::Bytes(&bytes))?;
    check_fit(field, bytes.len(), field.capacity()).map(|()| None)
}

fn store_raw(field: &Field, record: &mut [u8], bytes: &[u8]) -> Result<()> {
    if matches!(field.kind, T::Varchar | T::Varbinary | T::NVarchar) {
        return store_bytes(field, record, bytes.into()).map(drop);
    }
    field.store(record, &Cell::Blank)?;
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
