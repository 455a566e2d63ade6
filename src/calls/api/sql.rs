//! Statements, their options, and running them.

mod markers;

use apace_session::{TableOptions, statement_from_wide};
use apace_value::ace::*;
use apace_value::{Error, Result};

pub use self::markers::*;
use crate::boundary::{Buffer, Out, Wide};
use crate::export;
use crate::far::Remote;
use crate::handles::{ConnectionHandle, FromHandle, Handle, Object, OpenStatement, Statement, Table};
use crate::last_error;

pub fn create_sql_statement(connection: ConnectionHandle, handle: Out<usize>) -> Result<()> {
    let (open, owner) = (OpenStatement::new(connection.session.statement()), connection.handle);
    connection
        .session
        .transactions()
        .write_pending
        .get_or_init(|| Box::new(move || super::record::write_idle_records_of(owner)));
    handle.set_handle(|| connection.handle.adopt(Object::Statement(Box::new(open))))
}

pub fn close_sql_statement(handle: Handle) -> Result<()> {
    Statement::from_handle(handle)?;
    if let Some(remote) = Remote::of(handle) {
        return remote.close(export::AdsCloseSQLStatement);
    }
    handle.close();
    Ok(())
}

pub fn prepare_sql(mut statement: Statement, text: &[u8]) -> Result<()> {
    idle(&mut statement)?.prepare(text)
}

pub fn prepare_sql_w(statement: Statement, text: Wide) -> Result<()> {
    prepare_sql(statement, &statement_from_wide(&text.0)?)
}

pub fn verify_sql(mut open: Statement, text: &[u8]) -> Result<()> {
    let statement = idle(&mut open)?;
    statement.prepare(text)?;
    statement.verify().map_err(|error| last_error::from_statement(error, text))
}

pub fn verify_sql_w(statement: Statement, text: Wide) -> Result<()> {
    verify_sql(statement, &statement_from_wide(&text.0)?)
}

pub fn get_num_params(open: Statement, count: Out<u16>) -> Result<()> {
    count.set(u16::try_from(open.statement.parameter_count()).unwrap_or(u16::MAX))
}

pub fn clear_sql_params(mut open: Statement) -> Result<()> {
    open.statement.clear_parameters();
    Ok(())
}

pub fn set_sql_timeout(handle: Handle, seconds: u32) -> Result<()> {
    handle.with(|entry| {
        match &mut entry.object {
            Object::Statement(open) => open.statement.timeout = Some(seconds),
            Object::Connection(connection) => connection.set_sql_timeout(seconds),
            _ => return Err(Error::new(AE_INVALID_HANDLE, "Only a connection or a statement has a timeout.")),
        }
        Ok(())
    })?
}

pub fn execute_sql_direct_w(handle: Handle, text: Wide, cursor: Option<Out<usize>>) -> Result<()> {
    execute_sql_direct(handle, &statement_from_wide(&text.0)?, cursor)
}

pub fn execute_sql(handle: Handle, cursor: Option<Out<usize>>) -> Result<()> {
    execute(handle, &mut Statement::from_handle(handle)?, cursor)
}

pub fn execute_sql_direct(handle: Handle, text: &[u8], cursor: Option<Out<usize>>) -> Result<()> {
    let mut statement = Statement::from_handle(handle)?;
    idle(&mut statement)?.prepare(text)?;
    execute(handle, &mut statement, cursor)
}

fn execute(handle: Handle, open: &mut Statement, cursor: Option<Out<usize>>) -> Result<()> {
    idle(open)?;
    match cursor {
        Some(cursor) => cursor.set_handle(|| run(handle, open)),
        None if run(handle, open)? == Handle::default() => Ok(()),
        None => {
            open.last_cursor.close();
            Err(Error::new(AE_INVALID_CURSORHANDLE, "The statement gives rows, so it needs one."))
        }
    }
}

/// The cursor, or 0 if the statement gives no rows.
pub(super) fn run(handle: Handle, open: &mut Statement) -> Result<Handle> {
    let statement = idle(open)?;
    let result = statement.execute().map_err(|error| last_error::from_statement(error, statement.text()));
    let Some(rows) = result? else { return Ok(Handle::default()) };
    open.last_cursor = handle.adopt(Object::Cursor(Box::new(rows)))?;
    Ok(open.last_cursor)
}

/// A statement cannot be changed or run while its cursor is open.
fn idle(open: &mut OpenStatement) -> Result<&mut apace_session::Statement> {
    match open.open_cursor() {
        Some(_) => Err(Error::new(AE_CURSOR_NOT_CLOSED, "Close it with AdsCloseTable.")),
        None => Ok(&mut open.statement),
    }
}

pub fn get_sql_statement(open: Statement, text: Buffer<u8, u16>) -> Result<()> {
    text.set_text(open.statement.text())
}

pub fn get_sql_statement_handle(cursor: Handle, statement: Out<usize>) -> Result<()> {
    let is_from_sql = Table::from_handle(cursor).is_ok_and(|table| table.is_from_sql());
    let owner = cursor.owner().filter(|_| is_from_sql);
    statement.set(owner.ok_or_else(|| Error::new(AE_INVALID_SQLCURSOR_HANDLE, ""))?)
}

pub fn sql_peek_statement(cursor: Handle, is_live: Out<u8>) -> Result<()> {
    let cursor = Table::from_handle(cursor).map_err(|_| Error::new(AE_INVALID_HANDLE, "It is no cursor."))?;
    is_live.set(!cursor.is_static())
}

pub fn stmt_get_cursor_handle(open: Statement, cursor: Out<usize>) -> Result<()> {
    cursor.set(open.open_cursor().unwrap_or_default())
}

fn tables(open: &mut OpenStatement) -> Result<&mut TableOptions> {
    Ok(&mut idle(open)?.tables)
}

pub fn stmt_set_table_type(mut statement: Statement, table_type: u16) -> Result<()> {
    tables(&mut statement)?.set_table_type(table_type)
}

pub fn stmt_set_table_char_type(mut statement: Statement, char_type: u16) -> Result<()> {
    idle(&mut statement)?.set_char_type(char_type)
}

pub fn stmt_set_table_collation(mut statement: Statement, collation: Option<&[u8]>) -> Result<()> {
    idle(&mut statement)?.set_collation(collation.unwrap_or_default())
}

pub fn stmt_set_table_lock_type(mut statement: Statement, lock_type: u16) -> Result<()> {
    tables(&mut statement)?.set_lock_type(lock_type)
}

pub fn stmt_constrain_updates(mut statement: Statement, option: u16) -> Result<()> {
    idle(&mut statement)?.constrains_updates = match option.into() {
        ADS_CONSTRAIN => true,
        ADS_NO_CONSTRAIN => false,
        _ => return Err(Error::new(AE_INVALID_CONSTRAIN_TYPE, option.to_string())),
    };
    Ok(())
}

pub fn stmt_set_table_rights(mut statement: Statement, rights: u16) -> Result<()> {
    tables(&mut statement)?.set_rights(rights)
}

pub fn stmt_set_table_read_only(mut statement: Statement, option: u16) -> Result<()> {
    tables(&mut statement)?.read_only = match option.into() {
        ADS_CURSOR_READONLY => true,
        ADS_CURSOR_READWRITE => false,
        _ => return Err(Error::new(AE_INVALID_READONLY_OPTION, option.to_string())),
    };
    Ok(())
}

/// A hint about network traffic, which a local connection has none of.
pub fn stmt_read_all_columns(mut statement: Statement, option: u16) -> Result<()> {
    idle(&mut statement)?;
    match option.into() {
        ADS_READ_ALL_COLUMNS | ADS_READ_SELECT_COLUMNS => Ok(()),
        _ => Err(Error::new(AE_INVALID_OPTION, option.to_string())),
    }
}

/// A limit on the tables of closed cursors that may be kept open. None are, which meets any limit.
pub fn cache_open_cursors(_limit: u16) -> Result<()> {
    Ok(())
}

/// Each name with a semicolon after it.
pub fn get_key_column(mut cursor: Table, names: Buffer<u8, u16>) -> Result<()> {
    let is_from_sql = cursor.is_from_sql();
    let columns = if cursor.is_static() { Vec::new() } else { cursor.rows()?.key_columns(is_from_sql)? };
    if columns.is_empty() {
        return Err(Error::new(AE_NOT_FOUND, "No column identifies a row."));
    }
    names.set_text(&columns.iter().flat_map(|name| [&name[..], b";"]).collect::<Vec<_>>().concat())
}

/// A password matters only to an encrypted table, which is refused when a statement opens it.
pub fn stmt_set_table_password(_: Statement, _table: &[u8], _password: Option<&[u8]>) -> Result<()> {
    Ok(())
}

/// None is kept.
pub fn stmt_clear_table_passwords(_: Statement) -> Result<()> {
    Ok(())
}

/// It is never enabled.
pub fn stmt_disable_encryption(_: Statement) -> Result<()> {
    Ok(())
}
