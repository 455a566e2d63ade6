//! Users, groups and rights.

use apace_session::dictionary::{Database, Kind, Subject};
use apace_value::Result;
use apace_value::ace::*;

use super::{Text, text};
use crate::boundary::{InOut, Out};
use crate::handles::Table;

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

pub fn dd_set_object_access_rights(database: Database, name: &[u8], grantee: &[u8], letters: Text) -> Result<()> {
    database.set_rights_by_letters(name, grantee, text(letters))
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
