//! Making tables, and changing them as a whole.

use apace_session::OpenRequest;
use apace_value::Result;

use super::{adopt, given_or_implied, not_empty, table_options};
use crate::boundary::Out;
use crate::handles::{ConnectionHandle, Table};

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
        let name = not_empty(name)?;
        let mut options = table_options(table_type, char_type, lock_type, rights, collation)?;
        options.set_mode(mode & apace_value::ace::ADS_TEMP_TABLE)?;
        let connection = given_or_implied(connection)?;
        let request = OpenRequest { name, alias: alias.unwrap_or_default(), options };
        adopt(connection.handle, connection.session.create_table(&request, fields, memo_size)?)
    })
}

pub fn pack_table(mut table: Table) -> Result<()> {
    table.rows()?.pack()
}

pub fn zap_table(mut table: Table) -> Result<()> {
    table.rows()?.zap()
}

pub fn flush_file_buffers(mut table: Table) -> Result<()> {
    table.rows()?.flush()
}
