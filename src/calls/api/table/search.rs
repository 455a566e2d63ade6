//! Listing the files that match a mask.

use apace_session::files;
use apace_value::ace::{ADS_DD_VIEW_OR_TABLE_OBJECT, AE_INVALID_HANDLE, AE_NO_FILE_FOUND};
use apace_value::{Error, Result};

use super::given_or_implied;
use crate::boundary::{Buffer, Out};
use crate::handles::{ConnectionHandle, Handle, Object};

/// With no mask, a dictionary's tables and views. The vendor counts their terminators in this call.
pub fn find_first_table(
    connection: Option<ConnectionHandle>,
    mask: Option<&[u8]>,
    name: Buffer<u8, u16>,
    search: Out<usize>,
) -> Result<()> {
    find_first(connection, mask, name, search, |name| [name, vec![0]].concat())
}

fn find_first(
    connection: Option<ConnectionHandle>,
    mask: Option<&[u8]>,
    name: Buffer<u8, u16>,
    search: Out<usize>,
    mark: fn(Vec<u8>) -> Vec<u8>,
) -> Result<()> {
    search.set_handle(|| {
        let database = connection.as_ref().and_then(|given| given.session.database().ok());
        let mut names = match (database, mask.unwrap_or_default()) {
            (Some(database), []) => {
                database.find_objects(ADS_DD_VIEW_OR_TABLE_OBJECT, b"")?.into_iter().map(mark).collect()
            }
            (_, mask) => files::find(mask)?,
        };
        names.reverse();
        give_next(&mut names, &name)?;
        given_or_implied(connection)?.handle.adopt(Object::Search(names))
    })
}

pub fn find_next_table(_: Option<ConnectionHandle>, search: Handle, name: Buffer<u8, u16>) -> Result<()> {
    with_names(search, |names| give_next(names, &name))
}

/// No table is reached through a link.
pub fn find_first_table62(
    connection: Option<ConnectionHandle>,
    mask: Option<&[u8]>,
    dictionary: Buffer<u8, u16>,
    name: Buffer<u8, u16>,
    search: Out<usize>,
) -> Result<()> {
    dictionary.set_text(b"")?;
    find_first(connection, mask, name, search, |name| name)
}

pub fn find_next_table62(
    connection: Option<ConnectionHandle>,
    search: Handle,
    dictionary: Buffer<u8, u16>,
    name: Buffer<u8, u16>,
) -> Result<()> {
    dictionary.set_text(b"")?;
    find_next_table(connection, search, name)
}

pub fn find_close(_: Option<ConnectionHandle>, search: Handle) -> Result<()> {
    with_names(search, |_| Ok(()))?;
    search.close();
    Ok(())
}

fn with_names(search: Handle, action: impl FnOnce(&mut Vec<Vec<u8>>) -> Result<()>) -> Result<()> {
    search.with(|entry| match &mut entry.object {
        Object::Search(names) => action(names),
        _ => Err(Error::new(AE_INVALID_HANDLE, "Expected a handle from AdsFindFirstTable.")),
    })?
}

/// A name that does not fit the buffer stays the next one.
fn give_next(names: &mut Vec<Vec<u8>>, name: &Buffer<u8, u16>) -> Result<()> {
    let next = names.last().ok_or_else(|| Error::new(AE_NO_FILE_FOUND, ""))?;
    if next.ends_with(b"\0") { name.set(next) } else { name.set_text(next) }?;
    names.pop();
    Ok(())
}
