//! The version, handles of any kind, and helpers that need no table.

use apace_session::paths;
use apace_value::Result;
use apace_value::ace::{ADS_CONNECTION, ADS_CURSOR, ADS_STATEMENT, ADS_TABLE};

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
        Object::Connection(_) => ADS_CONNECTION,
        Object::Statement(_) => ADS_STATEMENT,
        Object::Cursor(cursor) if cursor.is_from_sql() => ADS_CURSOR,
        Object::Cursor(_) => ADS_TABLE,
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
