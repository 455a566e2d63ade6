//! Data dictionaries: making them, and their tables, rules, users and links.

mod properties;

use apace_session::dictionary::{
    self, AddedTable, Body, Database, Kind, NewLink, NewRelation, Procedure, Subject, Trigger,
};
use apace_session::{ConnectOptions, Connection, TableOptions, from_wide};
use apace_value::ace::*;
use apace_value::{Error, Result};

pub use self::properties::*;
use crate::boundary::{Buffer, InOut, Out, Wide};
use crate::handles::{ConnectionHandle, FromHandle, Handle, Object, Table};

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
    connection.set_handle(|| create(super::connection::parse_options(options, options_table)?))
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
    options.set_char_type(char_type)?;
    options.set_collation(text(collation))?;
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

pub fn dd_add_view(database: Database, name: &[u8], comment: Text, sql: &[u8]) -> Result<()> {
    database.add_view(name, text(comment), sql)
}

pub fn dd_add_view100(database: Database, name: &[u8], comment: Text, Wide(sql): Wide) -> Result<()> {
    dd_add_view(database, name, comment, &from_wide(&sql)?)
}

pub fn dd_remove_view(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::View, name)
}

#[expect(clippy::too_many_arguments)]
pub fn dd_add_procedure(
    database: Database,
    name: &[u8],
    container: &[u8],
    function: Text,
    invocation: u32,
    inputs: Text,
    outputs: Text,
    comment: Text,
) -> Result<()> {
    let body = Body::of_procedure(invocation, container, text(function));
    database.add_procedure(
        name,
        text(comment),
        Procedure { inputs: text(inputs).to_vec(), outputs: text(outputs).to_vec(), body },
    )
}

#[expect(clippy::too_many_arguments)]
pub fn dd_add_procedure100(
    database: Database,
    name: &[u8],
    Wide(container): Wide,
    function: Text,
    invocation: u32,
    inputs: Text,
    outputs: Text,
    comment: Text,
) -> Result<()> {
    dd_add_procedure(database, name, &from_wide(&container)?, function, invocation, inputs, outputs, comment)
}

pub fn dd_remove_procedure(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::Procedure, name)
}

#[expect(clippy::too_many_arguments)]
pub fn dd_create_trigger(
    database: Database,
    name: &[u8],
    table: &[u8],
    timing: u32,
    event: u32,
    container_type: u32,
    container: &[u8],
    function: Text,
    priority: u32,
    comment: Text,
    options: u32,
) -> Result<()> {
    let body = Body::of_trigger(container_type, container, text(function));
    database.add_trigger(name, table, text(comment), &Trigger { event, timing, priority, options, body })
}

#[expect(clippy::too_many_arguments)]
pub fn dd_create_trigger100(
    database: Database,
    name: &[u8],
    table: &[u8],
    timing: u32,
    event: u32,
    container_type: u32,
    Wide(container): Wide,
    function: Text,
    priority: u32,
    comment: Text,
    options: u32,
) -> Result<()> {
    dd_create_trigger(
        database,
        name,
        table,
        timing,
        event,
        container_type,
        &from_wide(&container)?,
        function,
        priority,
        comment,
        options,
    )
}

pub fn dd_remove_trigger(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::Trigger, name)
}

pub fn dd_create_user(database: Database, group: Text, name: &[u8], password: Text, comment: Text) -> Result<()> {
    database.create_user(name, text(password), text(comment), text(group))
}

pub fn dd_delete_user(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::User, name)
}

pub fn dd_create_user_group(database: Database, name: &[u8], comment: Text) -> Result<()> {
    database.create_group(name, text(comment))
}

pub fn dd_delete_user_group(database: Database, name: &[u8]) -> Result<()> {
    database.remove_object(Kind::Group, name)
}

pub fn dd_add_user_to_group(database: Database, group: &[u8], user: &[u8]) -> Result<()> {
    database.set_member(user, group, true)
}

pub fn dd_remove_user_from_group(database: Database, group: &[u8], user: &[u8]) -> Result<()> {
    database.set_member(user, group, false)
}

fn subject<'a>(object_type: u16, name: Text<'a>, parent: Text<'a>) -> Subject<'a> {
    Subject { object_type: object_type.into(), name: text(name), parent: text(parent) }
}

pub fn dd_grant_permission(
    database: Database,
    object_type: u16,
    name: Text,
    parent: Text,
    grantee: &[u8],
    bits: u32,
) -> Result<()> {
    database.change_rights(subject(object_type, name, parent), grantee, bits, false)
}

pub fn dd_revoke_permission(
    database: Database,
    object_type: u16,
    name: Text,
    parent: Text,
    grantee: &[u8],
    bits: u32,
) -> Result<()> {
    database.change_rights(subject(object_type, name, parent), grantee, bits, true)
}

pub fn dd_get_permissions(
    database: Database,
    grantee: &[u8],
    object_type: u16,
    name: Text,
    parent: Text,
    inherited: u16,
    InOut(question, bits): InOut<u32>,
) -> Result<()> {
    bits.set(database.permissions(subject(object_type, name, parent), grantee, inherited != 0, question)?)
}

/// All bits are set for a column without limits.
pub fn get_column_permissions(table: Table, number: u16, bits: Out<u8>) -> Result<()> {
    let field = table.field(table.field_numbered(number.into())?);
    let Some(held) = table.hooks().filter(|_| table.has_column_limits()).map(|hooks| hooks.rights(Some(field))) else {
        return bits.set(u8::MAX);
    };
    let rights = [
        (ADS_PERMISSION_READ, ADS_DD_COLUMN_PERMISSION_READ),
        (ADS_PERMISSION_UPDATE, ADS_DD_COLUMN_PERMISSION_UPDATE),
        (ADS_PERMISSION_INSERT, ADS_DD_COLUMN_PERMISSION_INSERT),
    ];
    bits.set(rights.into_iter().filter(|right| held & right.0 != 0).map(|right| right.1 as u8).sum::<u8>())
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
