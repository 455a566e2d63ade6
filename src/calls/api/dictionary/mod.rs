//! Data dictionaries: making them, and their tables, rules and links.

mod properties;
mod routines;
mod users;

use apace_session::dictionary::{self, AddedTable, Database, Deployment, Kind, NewLink, NewRelation};
use apace_session::{ConnectOptions, Connection, TableOptions};
use apace_value::ace::*;
use apace_value::{Error, Result};

pub use self::properties::*;
pub use self::routines::*;
pub use self::users::*;
use crate::boundary::{Buffer, Out};
use crate::handles::{ConnectionHandle, FromHandle, Handle, Object};

/// Null is empty.
type Text<'a> = Option<&'a [u8]>;

fn text(given: Text<'_>) -> &[u8] {
    given.unwrap_or_default()
}

impl FromHandle for Database {
    fn from_handle(handle: Handle) -> Result<Self> {
        ConnectionHandle::from_handle(handle)?.session.database()
    }
}

fn create(options: ConnectOptions) -> Result<Handle> {
    Handle::ROOT.adopt(Object::Connection(Connection::create_dictionary(options)?))
}

pub fn dd_create(path: &[u8], encrypts: u16, description: Text, connection: Out<usize>) -> Result<()> {
    let (path, description) = (path.to_vec(), text(description).to_vec());
    connection.set_handle(|| {
        create(ConnectOptions { path, description, encrypts_dictionary: encrypts != 0, ..Default::default() })
    })
}

pub fn dd_create101(options: &[u8], options_table: Option<Out<usize>>, connection: Out<usize>) -> Result<()> {
    connection.set_handle(|| {
        super::connection::with_options_table(create(ConnectOptions::parse(options)?)?, options, options_table)
    })
}

#[expect(clippy::too_many_arguments)]
pub fn dd_deploy_database(
    folder: &[u8],
    _reserved: Text,
    dictionary: &[u8],
    password: Text,
    _server_types: u16,
    validation: u16,
    backs_up: u16,
    _options: u32,
) -> Result<()> {
    Deployment { folder, dictionary, password: text(password), validation: validation.into(), backs_up: backs_up != 0 }
        .run()
}

/// Logs in as the administrator.
pub fn dd_open(path: &[u8], password: Text, connection: Out<usize>) -> Result<()> {
    super::connection::connect60(path, 0, Some(b"ADSSYS"), password, 0, connection)
}

pub fn dd_close(connection: ConnectionHandle) -> Result<()> {
    super::connection::disconnect(Some(connection))
}

pub fn dd_add_table(
    database: Database,
    name: Text,
    path: &[u8],
    table_type: u16,
    char_type: u16,
    indexes: Text,
    comment: Text,
) -> Result<()> {
    dd_add_table90(database, name, path, table_type, char_type, indexes, comment, None)
}

#[expect(clippy::too_many_arguments)]
pub fn dd_add_table90(
    database: Database,
    name: Text,
    path: &[u8],
    table_type: u16,
    char_type: u16,
    indexes: Text,
    comment: Text,
    collation: Text,
) -> Result<()> {
    let mut options = TableOptions::default();
    options.set_table_type(table_type)?;
    options.set_text_of_table(char_type, text(collation))?;
    database.add_table(&AddedTable {
        name: text(name),
        path,
        options,
        index_files: text(indexes),
        comment: text(comment),
    })
}

pub fn dd_remove_table(database: Database, name: &[u8], deletes_files: u16) -> Result<()> {
    database.remove_table(name, deletes_files != 0)
}

/// A password is for encrypted tables, which do not open.
pub fn dd_free_table(path: &[u8], _password: Text) -> Result<()> {
    dictionary::free_table(path)
}

pub fn dd_add_index_file(database: Database, table: &[u8], path: &[u8], comment: Text) -> Result<()> {
    database.add_index_file(table, path, text(comment))
}

pub fn dd_remove_index_file(database: Database, table: &[u8], name: &[u8], deletes_file: u16) -> Result<()> {
    database.remove_index_file(table, name, deletes_file != 0)
}

pub fn dd_delete_index(database: Database, table: &[u8], name: &[u8]) -> Result<()> {
    database.delete_index(table, name)
}

pub fn dd_rename_object(
    database: Database,
    name: &[u8],
    new_name: &[u8],
    object_type: u16,
    options: u32,
) -> Result<()> {
    database.rename_object(object_type.into(), name, new_name, options)
}

pub fn dd_move_object_file(
    database: Database,
    object_type: u16,
    name: &[u8],
    folder: &[u8],
    indexes: Text,
    parent: Text,
    _reserved: u32,
) -> Result<()> {
    database.move_files(object_type.into(), name, folder, text(indexes), text(parent))
}

#[expect(clippy::too_many_arguments)]
pub fn dd_create_ref_integrity(
    database: Database,
    name: &[u8],
    fail_table: Text,
    parent: &[u8],
    parent_key: Text,
    child: &[u8],
    child_key: &[u8],
    on_update: u16,
    on_delete: u16,
) -> Result<()> {
    dd_create_ref_integrity62(
        database, name, fail_table, parent, parent_key, child, child_key, on_update, on_delete, None, None,
    )
}

#[expect(clippy::too_many_arguments)]
pub fn dd_create_ref_integrity62(
    database: Database,
    name: &[u8],
    fail_table: Text,
    parent: &[u8],
    parent_key: Text,
    child: &[u8],
    child_key: &[u8],
    on_update: u16,
    on_delete: u16,
    orphan_message: Text,
    cascade_message: Text,
) -> Result<()> {
    let [fail_table, parent_key, orphan_message, cascade_message] =
        [fail_table, parent_key, orphan_message, cascade_message].map(text);
    let (on_update, on_delete) = (on_update.into(), on_delete.into());
    database.create_relation(&NewRelation {
        name,
        fail_table,
        parent,
        parent_key,
        child,
        child_key,
        on_update,
        on_delete,
        orphan_message,
        cascade_message,
    })
}

pub fn dd_remove_ref_integrity(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::Relation, name)
}

pub fn enable_ri(database: Database) -> Result<()> {
    database.set_enforces_integrity(true);
    Ok(())
}

pub fn disable_ri(database: Database) -> Result<()> {
    database.set_enforces_integrity(false);
    Ok(())
}

pub fn dd_create_link(
    database: Database,
    alias: &[u8],
    path: &[u8],
    user: Text,
    password: Text,
    options: u32,
) -> Result<()> {
    database.create_link(&NewLink { alias, path, user: text(user), password: text(password), options }, false)
}

pub fn dd_modify_link(
    database: Database,
    alias: &[u8],
    path: &[u8],
    user: Text,
    password: Text,
    options: u32,
) -> Result<()> {
    database.create_link(&NewLink { alias, path, user: text(user), password: text(password), options }, true)
}

pub fn dd_drop_link(database: Database, name: &[u8], is_global: u16) -> Result<()> {
    database.drop_link(name, is_global != 0)
}

pub fn get_num_active_links(database: Database, count: Out<u16>) -> Result<()> {
    count.set(database.active_links().len() as u16)
}

pub fn get_active_link_info(database: Database, number: u16, info: Buffer<u8, u16>) -> Result<()> {
    let link = usize::from(number).checked_sub(1).and_then(|nth| database.active_links().into_iter().nth(nth));
    info.set_text(
        &link.ok_or_else(|| Error::new(AE_INVALID_LINK_NUMBER, format!("There is no active link {number}.")))?,
    )
}

pub fn dd_find_first_object(
    connection: ConnectionHandle,
    object_type: u16,
    parent: Text,
    name: Buffer<u8, u16>,
    search: Out<usize>,
) -> Result<()> {
    search.set_handle(|| {
        let mut names = connection.session.database()?.find_objects(object_type.into(), text(parent))?;
        names.reverse();
        give_next(&mut names, &name)?;
        connection.handle.adopt(Object::Search(names))
    })
}

pub fn dd_find_next_object(_: Database, search: Handle, name: Buffer<u8, u16>) -> Result<()> {
    with_names(search, |names| give_next(names, &name))
}

pub fn dd_find_close(_: Database, search: Handle) -> Result<()> {
    with_names(search, |_| Ok(())).map(|()| search.close())
}

fn with_names(search: Handle, action: impl FnOnce(&mut Vec<Vec<u8>>) -> Result<()>) -> Result<()> {
    let done =
        search.with(|entry| if let Object::Search(names) = &mut entry.object { Some(action(names)) } else { None });
    done.ok()
        .flatten()
        .unwrap_or_else(|| Err(Error::new(AE_INVALID_FIND_HANDLE, "Expected a handle from AdsDDFindFirstObject.")))
}

/// The length counts the terminator. A name that does not fit stays the next one.
fn give_next(names: &mut Vec<Vec<u8>>, name: &Buffer<u8, u16>) -> Result<()> {
    name.set(&[&names.last().ok_or_else(|| Error::new(AE_NO_OBJECT_FOUND, ""))?[..], b"\0"].concat())?;
    names.pop();
    Ok(())
}
