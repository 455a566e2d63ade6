//! Opening and closing tables, and what they say about themselves.

use apace_session::{Cursor, OpenRequest, TableOptions, TextMode};
use apace_value::ace::*;
use apace_value::{Error, Result};

mod changes;
mod search;

pub use self::changes::*;
pub use self::search::*;
use super::connection::given_or_implied;
use crate::boundary::{Buffer, Out, invalid_pointer};
use crate::export;
use crate::far::Remote;
use crate::handles::{ConnectionHandle, FromHandle, Handle, Object, Table};

#[expect(clippy::too_many_arguments)]
pub fn open_table(
    connection: Option<ConnectionHandle>,
    name: &[u8],
    alias: Option<&[u8]>,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    mode: u32,
    table: Out<usize>,
) -> Result<()> {
    open_table90(connection, name, alias, table_type, char_type, lock_type, rights, mode, None, table)
}

#[expect(clippy::too_many_arguments)]
pub fn open_table90(
    connection: Option<ConnectionHandle>,
    name: &[u8],
    alias: Option<&[u8]>,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    mode: u32,
    collation: Option<&[u8]>,
    table: Out<usize>,
) -> Result<()> {
    table.set_handle(|| {
        let name = &*marked_if_temporary(not_empty(name)?, mode);
        let (table_type, is_member) = type_or_member(table_type, connection.as_ref());
        let [char_type, lock_type, rights] = [char_type, lock_type, rights].map(|given| given.max(is_member.into()));
        let mut options = table_options(table_type, char_type, lock_type, rights, collation)?;
        options.set_mode(mode)?;
        let connection = given_or_implied(connection)?;
        let request = OpenRequest { name, alias: alias.unwrap_or_default(), options };
        let session = &connection.session;
        if mode & ADS_TEMP_TABLE != 0 {
            session.check_temporary(name)?;
        }
        let opened = if is_member { session.open_member(&request) } else { session.open_table(&request) };
        // Opening a view runs a statement.
        adopt(connection.handle, opened.map_err(|error| crate::last_error::from_statement(error, b""))?)
    })
}

/// The option stands for the `#` that starts a temporary table's name.
fn marked_if_temporary(name: &[u8], mode: u32) -> Vec<u8> {
    [if mode & ADS_TEMP_TABLE == 0 { &b""[..] } else { b"#" }, name].concat()
}

/// On a dictionary connection, `ADS_DEFAULT` asks for a table of the dictionary, which knows its type.
fn type_or_member(table_type: u16, connection: Option<&ConnectionHandle>) -> (u16, bool) {
    let is_member = table_type == 0 && connection.is_some_and(|given| given.session.database().is_ok());
    (if is_member { ADS_ADT as u16 } else { table_type }, is_member)
}

fn table_options(
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    collation: Option<&[u8]>,
) -> Result<TableOptions> {
    let mut options = TableOptions::default();
    options.set_table_type(table_type)?;
    options.set_text_of_table(char_type, collation.unwrap_or_default())?;
    options.set_lock_type(lock_type)?;
    options.set_rights(rights)?;
    Ok(options)
}

pub fn open_table101(connection: ConnectionHandle, name: &[u8], table: Out<usize>) -> Result<()> {
    table.set_handle(|| adopt(connection.handle, connection.session.open_own_table(not_empty(name)?)?))
}

fn not_empty(name: &[u8]) -> Result<&[u8]> {
    if name.is_empty() { Err(invalid_pointer(2)) } else { Ok(name) }
}

fn adopt(connection: Handle, cursor: Cursor) -> Result<Handle> {
    connection.adopt(Object::Cursor(Box::new(cursor)))
}

pub fn clone_table(table: Handle, clone: Out<usize>) -> Result<()> {
    clone.set_handle(|| {
        let copy = Table::from_handle(table)?.duplicate()?;
        adopt(table.connection()?, copy)
    })
}

pub fn close_table(table: Handle) -> Result<()> {
    let mut open = Table::from_handle(table)?;
    if open.mirror().is_some() {
        drop(open);
        return Remote::of(table).map_or(Ok(()), |remote| remote.close(export::AdsCloseTable));
    }
    let written = open.rows()?.write_record();
    drop(open);
    table.close();
    written
}

pub fn close_all_tables() -> Result<()> {
    let written = super::record::write_all_records();
    let close = |cursor: Handle| {
        let connection = cursor.connection().and_then(ConnectionHandle::from_handle);
        match Remote::of(cursor) {
            _ if connection.is_ok_and(|own| super::transaction::is_in_transaction(&own) == Ok(true)) => {
                Err(Error::new(AE_ILLEGAL_COMMAND_DURING_TRANS, "A transaction cannot close all tables."))
            }
            Some(remote) => remote.close(export::AdsCloseTable),
            None => {
                cursor.close();
                Ok(())
            }
        }
    };
    Handle::ROOT.cursors().into_iter().map(close).fold(written, Result::and)
}

/// Only SQL leaves files open without a handle: journals, and the tables of a statement's last run.
pub fn close_cached_tables(connection: ConnectionHandle) -> Result<()> {
    connection.session.transactions().release_journals();
    apace_session::close_idle_files();
    Ok(())
}

pub fn get_all_tables(tables: Buffer<usize, u16>) -> Result<()> {
    tables.set(&Handle::ROOT.cursors().into_iter().map(usize::from).collect::<Vec<_>>())
}

pub fn get_num_open_tables(count: Out<u16>) -> Result<()> {
    count.set(u16::try_from(Handle::ROOT.cursors().len()).unwrap_or(u16::MAX))
}

pub fn get_table_handle(name: &[u8], table: Out<usize>) -> Result<()> {
    get_table_handle25(None, name, table)
}

pub fn get_table_handle25(connection: Option<ConnectionHandle>, name: &[u8], table: Out<usize>) -> Result<()> {
    table.set_handle(|| {
        let owner = connection.map_or(Handle::ROOT, |connection| connection.handle);
        for remote in
            if owner == Handle::ROOT { owner.children() } else { vec![owner] }.into_iter().flat_map(Remote::of)
        {
            match remote.new_handle(export::AdsGetTableHandle25, &[name.into()]) {
                Err(error) if error.code() == AE_NOT_FOUND => {}
                found => return found,
            }
        }
        for handle in owner.cursors() {
            if let Ok(open) = Table::from_handle(handle)
                && open.mirror().is_none()
                && open.is_named(name)?
            {
                return Ok(handle);
            }
        }
        Err(Error::new(AE_NOT_FOUND, format!("No table {} is open.", String::from_utf8_lossy(name))))
    })
}

pub fn get_table_connection(table: Handle, connection: Out<usize>) -> Result<()> {
    Table::from_handle(table)?;
    connection.set(table.connection()?)
}

pub fn get_table_alias(table: Table, alias: Buffer<u8, u16>) -> Result<()> {
    alias.set_text(&table.alias()?)
}

pub fn get_table_filename(table: Table, part: u16, name: Buffer<u8, u16>) -> Result<()> {
    name.set_text(&table.file_name(part)?)
}

pub fn get_table_type(table: Table, table_type: Out<u16>) -> Result<()> {
    table_type.set(table.options().table_type as u16)
}

pub fn get_table_char_type(table: Table, char_type: Out<u16>) -> Result<()> {
    char_type.set(if table.options().text == TextMode::Oem { ADS_OEM } else { ADS_ANSI } as u16)
}

pub fn get_table_collation(table: Table, collation: Buffer<u8, u16>) -> Result<()> {
    table.options().table_type.check_takes_collation()?;
    let own = table.table().map(|table| table.collation()).or(table.options().collation);
    collation.set_text(own.unwrap_or_default().full_name())
}

pub fn get_table_lock_type(table: Table, lock_type: Out<u16>) -> Result<()> {
    let is_proprietary = table.options().proprietary_locking;
    lock_type.set(if is_proprietary { ADS_PROPRIETARY_LOCKING } else { ADS_COMPATIBLE_LOCKING } as u16)
}

pub fn get_table_rights(table: Table, rights: Out<u16>) -> Result<()> {
    rights.set(if table.options().checks_rights { ADS_CHECKRIGHTS } else { ADS_IGNORERIGHTS } as u16)
}

pub fn get_table_open_options(table: Table, mode: Out<u32>) -> Result<()> {
    mode.set(table.open_mode())
}

pub fn get_last_table_update(mut table: Table, date: Buffer<u8, u16>) -> Result<()> {
    date.set_text(&table.last_update()?)
}

pub fn get_memo_block_size(table: Table, size: Out<u16>) -> Result<()> {
    let source = table.table().ok_or_else(|| Error::new(AE_NO_MEMO_FILE, "A static cursor has none."))?;
    size.set(u16::try_from(source.file().memo_block_size()?).unwrap_or(u16::MAX))
}

/// The vendor's library exports it, and gives this answer.
pub fn get_table_memo_size(_: Table, _size: Option<Out<u16>>) -> Result<()> {
    Err(Error::new(AE_NOT_IMPLEMENTED, "AdsGetMemoBlockSize has replaced AdsGetTableMemoSize."))
}
