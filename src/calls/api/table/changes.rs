//! Making tables, and changing them as a whole.

use std::cmp::Ordering;

use apace_session::dictionary::Database;
use apace_session::{CopiedRows, FieldChanges, OpenRequest, TableOptions, files};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::{adopt, given_or_implied, not_empty, table_options, type_or_member};
use crate::boundary::Out;
use crate::handles::{ConnectionHandle, FromHandle, Handle, Order, Table};

#[expect(clippy::too_many_arguments)]
pub fn create_table(
    connection: Option<ConnectionHandle>,
    name: &[u8],
    alias: Option<&[u8]>,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    memo_size: u16,
    fields: &[u8],
    table: Out<usize>,
) -> Result<()> {
    create_table90(connection, name, alias, table_type, char_type, lock_type, rights, memo_size, fields, 0, None, table)
}

#[expect(clippy::too_many_arguments)]
pub fn create_table71(
    connection: Option<ConnectionHandle>,
    name: &[u8],
    alias: Option<&[u8]>,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    memo_size: u16,
    fields: &[u8],
    mode: u32,
    table: Out<usize>,
) -> Result<()> {
    create_table90(
        connection, name, alias, table_type, char_type, lock_type, rights, memo_size, fields, mode, None, table,
    )
}

#[expect(clippy::too_many_arguments)]
pub fn create_table90(
    connection: Option<ConnectionHandle>,
    name: &[u8],
    alias: Option<&[u8]>,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    memo_size: u16,
    fields: &[u8],
    mode: u32,
    collation: Option<&[u8]>,
    table: Out<usize>,
) -> Result<()> {
    table.set_handle(|| {
        let name = &*super::marked_if_temporary(not_empty(name)?, mode);
        let (table_type, _) = type_or_member(table_type, connection.as_ref());
        let options = table_options(table_type, char_type, lock_type, rights, collation)?;
        check_none(mode & (ADS_SHARED | ADS_READONLY))?;
        let connection = given_or_implied(connection)?;
        let request = OpenRequest { name, alias: alias.unwrap_or_default(), options };
        adopt(
            connection.handle,
            connection.session.create_table(&request, fields, memo_size, mode & ADS_FREE_TABLE != 0)?,
        )
    })
}

pub fn pack_table(table: Table) -> Result<()> {
    pack_table120(table, 0, 0)
}

pub fn pack_table120(mut table: Table, memo_size: u32, options: u32) -> Result<()> {
    check_none(options)?;
    table.transactions().refuse("pack")?;
    table.whole_table()?.pack(memo_size)
}

fn check_none(options: u32) -> Result<()> {
    if options == 0 { Ok(()) } else { Err(Error::new(AE_INVALID_OPTION, format!("Options {options:#x}."))) }
}

pub fn zap_table(mut table: Table) -> Result<()> {
    table.transactions().refuse("zap")?;
    table.whole_table()?.zap()
}

pub fn flush_file_buffers(mut table: Table) -> Result<()> {
    table.rows()?.flush()
}

pub fn delete_table(table: Handle) -> Result<()> {
    let mut open = Table::from_handle(table)?;
    let (paths, member) = (open.whole_table()?.paths(), open.hooks().map(|hooks| hooks.name().to_vec()));
    drop(open);
    if let Some(name) = member {
        let database = Database::from_handle(table.connection()?)?;
        database.check_removable(&name)?;
        table.close();
        return database.remove_table(&name, true);
    }
    table.close();
    paths.iter().try_for_each(|path| files::delete(path))
}

pub fn copy_table(source: Order, option: u16, name: &[u8]) -> Result<()> {
    copy_to_new(source, name, None, copied_rows(option)?)
}

pub fn convert_table(source: Order, option: u16, name: &[u8], table_type: u16) -> Result<()> {
    let mut options = TableOptions::default();
    options.set_table_type(table_type)?;
    copy_to_new(source, name, Some(options), copied_rows(option)?)
}

fn copy_to_new(mut source: Order, name: &[u8], options: Option<TableOptions>, rows: CopiedRows) -> Result<()> {
    source.transactions().refuse("copy a table")?;
    source.copy_to_new(not_empty(name)?, options.map(|options| options.table_type), rows)
}

pub fn copy_table_structure(mut table: Table, name: &[u8]) -> Result<()> {
    table.copy_to_new(not_empty(name)?, None, CopiedRows::None)
}

pub fn copy_table_contents(source: Handle, target: Handle, option: u16) -> Result<()> {
    let rows = copied_rows(option)?;
    // Two copies in opposite directions take the two handles in the same order.
    let (mut source, mut target) = match source.table().0.cmp(&target.0) {
        Ordering::Less => (Order::from_handle(source)?, Table::from_handle(target)?),
        Ordering::Equal => return Table::from_handle(target).and(Err(Error::new(AE_SAME_TABLE, ""))),
        Ordering::Greater => {
            let target = Table::from_handle(target)?;
            (Order::from_handle(source)?, target)
        }
    };
    source.copy_into(&mut target, rows)
}

fn copied_rows(option: u16) -> Result<CopiedRows> {
    match option.into() {
        ADS_RESPECTFILTERS => Ok(CopiedRows::Visible),
        ADS_IGNOREFILTERS => Ok(CopiedRows::All),
        ADS_RESPECTSCOPES => Ok(CopiedRows::InScope),
        _ => Err(Error::new(AE_INVALID_OPTION, format!("Filter option {option}."))),
    }
}

#[expect(clippy::too_many_arguments)]
pub fn restructure_table(
    connection: Option<ConnectionHandle>,
    name: &[u8],
    password: Option<&[u8]>,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    add: Option<&[u8]>,
    delete: Option<&[u8]>,
    change: Option<&[u8]>,
) -> Result<()> {
    restructure_table90(connection, name, password, table_type, char_type, lock_type, rights, add, delete, change, None)
}

#[expect(clippy::too_many_arguments)]
pub fn restructure_table90(
    connection: Option<ConnectionHandle>,
    name: &[u8],
    password: Option<&[u8]>,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    add: Option<&[u8]>,
    delete: Option<&[u8]>,
    change: Option<&[u8]>,
    collation: Option<&[u8]>,
) -> Result<()> {
    restructure_table120(
        connection, name, password, table_type, char_type, lock_type, rights, add, delete, change, collation, 0, 0,
    )
}

/// A password is for encrypted tables, which do not open.
#[expect(clippy::too_many_arguments)]
pub fn restructure_table120(
    connection: Option<ConnectionHandle>,
    name: &[u8],
    _password: Option<&[u8]>,
    table_type: u16,
    char_type: u16,
    lock_type: u16,
    rights: u16,
    add: Option<&[u8]>,
    delete: Option<&[u8]>,
    change: Option<&[u8]>,
    collation: Option<&[u8]>,
    memo_size: u32,
    reserved: u32,
) -> Result<()> {
    check_none(reserved)?;
    let (table_type, _) = type_or_member(table_type, connection.as_ref());
    let options = table_options(table_type, char_type, lock_type, rights, collation)?;
    let [add, delete, change] = [add, delete, change].map(Option::unwrap_or_default);
    given_or_implied(connection)?.session.restructure_table(
        not_empty(name)?,
        options,
        FieldChanges { add, delete, change, memo_size },
    )
}
