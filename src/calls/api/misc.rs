//! The version, handles of any kind, and helpers that need no table.

use apace_session::{Settings, files, paths};
use apace_value::ace::{
    ADS_CONNECTION, ADS_CURSOR, ADS_DATABASE_CONNECTION, ADS_INDEX_ORDER, ADS_STATEMENT, ADS_TABLE, AE_INVALID_DATE,
};
use apace_value::{Date, DateFormat, Error, Result, parse_time};

use crate::boundary::{Buffer, Out};
use crate::handles::{ConnectionHandle, Handle, Object};

/// Programs choose their features by the version, so this is that of the interface, not Apace's own.
pub fn get_version(major: Out<u32>, minor: Out<u32>, letter: Out<u8>, description: Buffer<u8, u16>) -> Result<()> {
    major.set(11u32)?;
    minor.set(10u32)?;
    letter.set(b' ')?;
    description.set_text(if cfg!(windows) {
        b"Advantage 32-bit Client Engine for Windows"
    } else {
        b"Advantage Client Engine for Linux"
    })
}

pub fn get_handle_type(handle: Handle, kind: Out<u16>) -> Result<()> {
    kind.set(handle.with(|entry| match &entry.object {
        Object::Connection(connection) if connection.database().is_ok() => ADS_DATABASE_CONNECTION,
        Object::Connection(_) => ADS_CONNECTION,
        Object::Statement(_) => ADS_STATEMENT,
        Object::Cursor(cursor) if cursor.is_from_sql() => ADS_CURSOR,
        Object::Cursor(_) => ADS_TABLE,
        Object::Index(_) => ADS_INDEX_ORDER,
        Object::Search(_) => 0,
    })? as u16)
}

pub fn get_handle_long(handle: Handle, value: Out<u32>) -> Result<()> {
    value.set(handle.with(|entry| entry.user_value)?)
}

pub fn set_handle_long(handle: Handle, value: u32) -> Result<()> {
    handle.with(|entry| entry.user_value = value)
}

pub fn check_existence(_: Option<ConnectionHandle>, name: &[u8], exists: Out<u16>) -> Result<()> {
    exists.set(paths::exists(name)?)
}

pub fn delete_file(_: Option<ConnectionHandle>, name: &[u8]) -> Result<()> {
    files::delete_named(name)
}

/// From `CCYYMMDD`.
pub fn convert_string_to_julian(text: &[u8], day: Out<f64>) -> Result<()> {
    let mut format = DateFormat::default();
    format.set_pattern(b"CCYYMMDD")?;
    day.set(format.parse(text).map_err(|error| Error::new(AE_INVALID_DATE, error.detail()))?.0)
}

pub fn convert_julian_to_string(day: f64, text: Buffer<u8, u16>) -> Result<()> {
    text.set_text(&Date(day as i32).digits())
}

/// From the date format.
pub fn convert_date_to_julian(connection: Option<ConnectionHandle>, text: &[u8], day: Out<f64>) -> Result<()> {
    let settings = connection.map_or(Ok(Settings::current()), |connection| connection.session.settings())?;
    day.set(settings.date_format.parse(text)?.0)
}

pub fn convert_string_to_milliseconds(text: &[u8], time: Out<u32>) -> Result<()> {
    time.set(parse_time(text)? as u32)
}

pub fn convert_milliseconds_to_string(time: u32, text: Buffer<u8, u16>) -> Result<()> {
    let (hour, minute, second) = (time / 3_600_000, time / 60_000 % 60, time / 1000 % 60);
    text.set_text(format!("{hour:02}:{minute:02}:{second:02}.{:03}", time % 1000).as_bytes())
}
