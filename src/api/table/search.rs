//! Listing the files that match a mask.

use apace_session::files;
use apace_value::ace::{AE_INVALID_HANDLE, AE_NO_FILE_FOUND};
use apace_value::{Error, Result};

use super::given_or_implied;
use crate::boundary::{Buffer, Out};
use crate::handles::{ConnectionHandle, Handle, Object};

pub fn find_first_table(
    connection: Option<ConnectionHandle>,
    mask: Option<&[u8]>,
    name: Buffer<u8, u16>,
    search: Out<usize>,
) -> Result<()> {
    search.set_handle(|| {
        let mut names = files::find(mask.unwrap_or_default())?;
        names.reverse();
        give_next(&mut names, &name)?;
        given_or_implied(connection)?.handle.adopt(Object::Search(names))
    })
}

pub fn find_next_table(_: Option<ConnectionHandle>, search: Handle, name: Buffer<u8, u16>) -> Result<()> {
    with_names(search, |names| give_next(names, &name))
}

/// Files are in no dictionary.
pub fn find_first_table62(
    connection: Option<ConnectionHandle>,
    mask: Option<&[u8]>,
    dictionary: Buffer<u8, u16>,
    name: Buffer<u8, u16>,
    search: Out<usize>,
) -> Result<()> {
    dictionary.set_text(b"")?;
    find_first_table(connection, mask, name, search)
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
    name.set_text(names.last().ok_or_else(|| Error::new(AE_NO_FILE_FOUND, ""))?)?;
    names.pop();
    Ok(())
}
