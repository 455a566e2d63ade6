//! Settings of the process, a connection or a table.

use apace_session::Settings;
use apace_value::ace::*;
use apace_value::{Error, Result};

use crate::boundary::{Buffer, Out};
use crate::export;
use crate::far::Remote;
use crate::handles::{ConnectionHandle, FromHandle, Handle, Object};

pub fn show_deleted(show: u16) -> Result<()> {
    Settings::change(|settings| settings.show_deleted = show != 0);
    Ok(())
}

pub fn get_deleted(show: Out<u16>) -> Result<()> {
    show.set(Settings::current().show_deleted)
}

pub fn set_date_format(pattern: &[u8]) -> Result<()> {
    Settings::change(|settings| settings.set_date_pattern(pattern))
}

pub fn get_date_format(pattern: Buffer<u8, u16>) -> Result<()> {
    pattern.set_text(Settings::current().date_format.pattern())
}

pub fn set_date_format60(handle: Handle, pattern: &[u8]) -> Result<()> {
    match connection_or_process(handle)? {
        Some(connection) => {
            connection.session.change_settings(|own| own.set_date_pattern(pattern))?;
            Remote::of(handle)
                .map_or(Ok(()), |remote| remote.call(export::AdsSetDateFormat60, &[pattern.into()]).map(drop))
        }
        None => set_date_format(pattern),
    }
}

pub fn get_date_format60(handle: Handle, pattern: Buffer<u8, u16>) -> Result<()> {
    match connection_or_process(handle)? {
        Some(connection) => pattern.set_text(connection.session.settings()?.date_format.pattern()),
        None => get_date_format(pattern),
    }
}

fn connection_or_process(handle: Handle) -> Result<Option<ConnectionHandle>> {
    Option::from_handle(handle).map_err(|error| Error::new(AE_INVALID_HANDLE, error.detail()))
}

pub fn set_epoch(epoch: u16) -> Result<()> {
    Settings::change(|settings| settings.date_format.set_epoch(epoch))
}

pub fn get_epoch(epoch: Out<u16>) -> Result<()> {
    epoch.set(Settings::current().date_format.epoch())
}

pub fn set_decimals(decimals: u16) -> Result<()> {
    Settings::change(|settings| settings.set_decimals(decimals))
}

pub fn get_decimals(decimals: Out<u16>) -> Result<()> {
    decimals.set(Settings::current().decimals())
}

pub fn set_exact(exact: u16) -> Result<()> {
    Settings::change(|settings| settings.exact = exact != 0);
    Ok(())
}

pub fn get_exact(exact: Out<u16>) -> Result<()> {
    exact.set(Settings::current().exact)
}

pub fn set_exact22(handle: Handle, exact: u16) -> Result<()> {
    let exact = Some(exact != 0);
    handle.with(|entry| {
        match &mut entry.object {
            Object::Connection(connection) => connection.change_settings(|own| own.exact = exact),
            Object::Cursor(cursor) => cursor.set_own_exact(exact),
            Object::Statement(_) | Object::Index(_) | Object::Search(_) => return Err(statement_has_no_setting()),
        }
        Ok(())
    })?
}

pub fn get_exact22(handle: Handle, exact: Out<u16>) -> Result<()> {
    exact.set(handle.with(|entry| match &entry.object {
        Object::Connection(connection) => Ok(connection.settings()?.exact),
        Object::Cursor(cursor) => cursor.is_exact(),
        Object::Statement(_) | Object::Index(_) | Object::Search(_) => Err(statement_has_no_setting()),
    })??)
}

fn statement_has_no_setting() -> Error {
    Error::new(AE_INVALID_HANDLE, "Expected a connection or a table, not a statement.")
}

pub fn set_collation(connection: ConnectionHandle, name: &[u8]) -> Result<()> {
    connection.session.set_collation(name)
}

pub fn get_collation(connection: ConnectionHandle, name: Buffer<u8, u16>) -> Result<()> {
    name.set_text(connection.session.collation().unwrap_or_default().full_name())
}

/// Obsolete: the vendor's engine takes any name and keeps none.
pub fn set_collation_lang(_: &[u8]) -> Result<()> {
    Ok(())
}

pub fn get_collation_lang(name: Buffer<u8, u16>) -> Result<()> {
    name.set_text(b"unknown")
}

pub fn set_default(path: Option<&[u8]>) -> Result<()> {
    Settings::change(|settings| settings.set_default_path(path.unwrap_or_default()));
    Ok(())
}

pub fn clear_default() -> Result<()> {
    set_default(None)
}

pub fn get_default(path: Buffer<u8, u16>) -> Result<()> {
    path.set_text(&Settings::current().default_path)
}

pub fn set_search_path(path: Option<&[u8]>) -> Result<()> {
    Settings::change(|settings| settings.search_path = path.unwrap_or_default().to_vec());
    Ok(())
}

pub fn get_search_path(path: Buffer<u8, u16>) -> Result<()> {
    path.set_text(&Settings::current().search_path)
}

pub fn set_rights_checking(option: u32) -> Result<()> {
    if !matches!(option, ADS_RESPECT_RIGHTS_CHECKING | ADS_IGNORE_RIGHTS_CHECKING) {
        return Err(Error::new(AE_INVALID_OPTION, format!("Rights checking {option}.")));
    }
    Settings::change(|settings| settings.respects_rights = option == ADS_RESPECT_RIGHTS_CHECKING);
    Ok(())
}

/// A limit on closed tables that may be kept open. None are, which meets any limit.
pub fn cache_open_tables(_limit: u16) -> Result<()> {
    Ok(())
}

pub fn null_terminate_strings(_: u16) -> Result<()> {
    Err(Error::new(AE_OBSOLETE_FUNCTION, "Text is always terminated."))
}
