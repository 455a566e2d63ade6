//! The `sp_` procedures of a dictionary.

use apace_dictionary::{Body, Kind, Procedure};
use apace_expr::{Type, Value};
use apace_table::{Listing, SystemProcedure};
use apace_value::ace::*;
use apace_value::{Error, Result};

use self::Work::{Acts, Lists};
use super::{AddedTable, Address, Database, NewLink, NewRelation, Subject, Validation, listings};
use crate::TableOptions;

/// A call's arguments. NULL is empty, 0 or false.
pub(super) struct Given<'a>(&'a [Value<'a>]);

impl<'a> Given<'a> {
    pub fn text(&self, nth: usize) -> &'a [u8] {
        self.0.get(nth).map_or(&[], |value| value.bytes().trim_ascii_end())
    }

    /// With its trailing blanks.
    fn exact(&self, nth: usize) -> &'a [u8] {
        self.0[nth].bytes()
    }

    fn number(&self, nth: usize) -> u32 {
        self.0[nth].double() as i64 as u32
    }

    pub fn flag(&self, nth: usize) -> bool {
        self.0[nth].is_true()
    }
}

#[derive(Clone, Copy)]
enum Work {
    Acts(fn(&Database, &Given) -> Result<()>),
    Lists(fn(&Database, &Given) -> Result<Listing>),
}

const T: Type = Type::MEMO;
const N: Type = Type::INTEGER;
const L: Type = Type::LOGICAL;

#[rustfmt::skip]
const PROCEDURES: &[(&str, &[Type], Work)] = &[
    ("sp_AddTableToDatabase", &[T, T, N, N, T, T], Acts(add_table)),
    ("sp_AddIndexFileToDatabase", &[T; 3], Acts(|db, given| db.add_index_file(given.text(0), given.text(1), given.text(2)))),
    ("sp_RemoveIndexFile", &[T, T, L], Acts(|db, given| db.remove_index_file(given.text(0), given.text(1), given.flag(2)))),
    ("sp_AddProcedureToDatabase", &[T, T, T, N, T, T, T], Acts(add_procedure)),
    ("sp_CreateReferentialIntegrity", &[T, T, T, T, N, N, T, T, T], Acts(create_relation)),
    ("sp_DropReferentialIntegrity", &[T], Acts(|db, given| db.remove_object(Kind::Relation, given.text(0)))),
    ("sp_RenameDDObject", &[T, T, N, N], Acts(|db, given| db.rename_object(given.number(2), given.text(0), given.text(1), given.number(3)))),
    ("sp_MoveDDObjectFile", &[N, T, T, T, T, N], Acts(|db, given| db.move_files(given.number(0), given.text(1), given.text(2), given.text(3), given.text(4)))),
    ("sp_CreateUser", &[T; 3], Acts(|db, given| db.create_user(given.text(0), given.text(1), given.text(2), b""))),
    ("sp_DropUser", &[T], Acts(|db, given| db.remove_object(Kind::User, given.text(0)))),
    ("sp_CreateGroup", &[T; 2], Acts(|db, given| db.create_group(given.text(0), given.text(1)))),
    ("sp_DropGroup", &[T], Acts(|db, given| db.remove_object(Kind::Group, given.text(0)))),
    ("sp_AddUserToGroup", &[T; 2], Acts(|db, given| db.set_member(given.text(0), given.text(1), true))),
    ("sp_RemoveUserFromGroup", &[T; 2], Acts(|db, given| db.set_member(given.text(0), given.text(1), false))),
    ("sp_ChangeCurrentUserPassword", &[T; 2], Acts(|db, given| db.change_own_password(given.text(0), given.text(1)))),
    ("sp_ModifyPermission", &[N, T, T, T, Type::DOUBLE, L], Acts(modify_permission)),
    ("sp_CreateLink", &[T, T, L, L, L, T, T], Acts(|db, given| link(db, given, 3, false))),
    ("sp_ModifyLink", &[T, T, L, L, T, T], Acts(|db, given| link(db, given, 2, true))),
    ("sp_DropLink", &[T, L], Acts(|db, given| db.drop_link(given.text(0), given.flag(1)))),
    ("sp_DisableTriggers", &[T, T, L, N], Acts(|db, given| db.switch_triggers(given.text(0), given.text(1), given.flag(2), false))),
    ("sp_EnableTriggers", &[T, T, L, N], Acts(|db, given| db.switch_triggers(given.text(0), given.text(1), given.flag(2), true))),
    ("sp_ModifyDatabase", &[T; 2], Acts(|db, given| modify(db, given, Kind::Database, 0))),
    ("sp_ModifyTableProperty", &[T; 5], Acts(|db, given| modify(db, given, Kind::Table, 1))),
    ("sp_ModifyFieldProperty", &[T; 6], Acts(|db, given| modify(db, given, Kind::Field, 2))),
    ("sp_ModifyIndexProperty", &[T; 4], Acts(|db, given| modify(db, given, Kind::Key, 2))),
    ("sp_ModifyViewProperty", &[T; 3], Acts(|db, given| modify(db, given, Kind::View, 1))),
    ("sp_ModifyProcedureProperty", &[T; 3], Acts(|db, given| modify(db, given, Kind::Procedure, 1))),
    ("sp_ModifyTriggerProperty", &[T; 3], Acts(|db, given| modify(db, given, Kind::Trigger, 1))),
    ("sp_ModifyUserProperty", &[T; 3], Acts(|db, given| modify(db, given, Kind::User, 1))),
    ("sp_ModifyGroupProperty", &[T; 3], Acts(|db, given| modify(db, given, Kind::Group, 1))),
    ("sp_GetTables", &[T; 4], Lists(listings::tables)),
    ("sp_GetProcedures", &[T; 3], Lists(listings::procedures)),
    ("sp_GetProcedureColumns", &[T; 4], Lists(super::procedure_columns::list)),
    ("sp_GetPrimaryKeys", &[T; 3], Lists(listings::primary_keys)),
    ("sp_GetIndexInfo", &[T, T, T, L, L], Lists(listings::indexes)),
    ("sp_GetImportedKeys", &[T; 3], Lists(|db, given| listings::related_keys(db, given, false))),
    ("sp_GetExportedKeys", &[T; 3], Lists(|db, given| listings::related_keys(db, given, true))),
];

fn find(name: &[u8]) -> Option<&'static (&'static str, &'static [Type], Work)> {
    PROCEDURES.iter().find(|known| known.0.as_bytes().eq_ignore_ascii_case(name))
}

pub(crate) fn system_procedure(name: &[u8]) -> Option<SystemProcedure> {
    find(name).map(|&(_, inputs, work)| SystemProcedure { inputs, gives_rows: matches!(work, Lists(_)) })
}

impl Database {
    /// The arguments are those that [`system_procedure`] asks for.
    pub(crate) fn call(&self, name: &[u8], arguments: &[Value]) -> Result<Option<Listing>> {
        match find(name).ok_or_else(|| Error::new(AE_SQL_UNKNOWN_PROCEDURE, apace_dictionary::shown(name)))?.2 {
            Acts(act) => act(self, &Given(arguments)).map(|()| None),
            Lists(list) => list(self, &Given(arguments)).map(Some),
        }
    }
}

fn add_table(database: &Database, given: &Given) -> Result<()> {
    let mut options = TableOptions::default();
    options.set_table_type(given.number(2) as u16)?;
    options.set_text_of_table(given.number(3) as u16, b"")?;
    let [name, path, index_files, comment] = [0, 1, 4, 5].map(|nth| given.text(nth));
    database.add_table(&AddedTable { name, path, options, index_files, comment })
}

fn add_procedure(database: &Database, given: &Given) -> Result<()> {
    let body = Body::of_procedure(given.number(3), given.exact(1), given.text(2));
    let procedure = Procedure { inputs: given.text(4).to_vec(), outputs: given.text(5).to_vec(), body };
    database.add_procedure(given.text(0), given.text(6), procedure)
}

fn create_relation(database: &Database, given: &Given) -> Result<()> {
    let [name, parent, child, child_key, fail_table, orphan_message, cascade_message] =
        [0, 1, 2, 3, 6, 7, 8].map(|nth| given.text(nth));
    let (on_update, on_delete, parent_key) = (given.number(4), given.number(5), b"");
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

fn modify_permission(database: &Database, given: &Given) -> Result<()> {
    let subject = Subject { object_type: given.number(0), name: given.text(1), parent: given.text(2) };
    database.change_rights(subject, given.text(3), given.number(4), !given.flag(5))
}

/// `at` is where the arguments go on with whether the path is static.
fn link(database: &Database, given: &Given, at: usize, replaces: bool) -> Result<()> {
    let flags = [
        (replaces || given.flag(2), ADS_LINK_GLOBAL),
        (given.flag(at), ADS_LINK_PATH_IS_STATIC),
        (given.flag(at + 1), ADS_LINK_AUTH_ACTIVE_USER),
    ];
    let options = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).sum();
    let [alias, path, user, password] = [0, 1, at + 2, at + 3].map(|nth| given.text(nth));
    database.create_link(&NewLink { alias, path, user, password, options }, replaces)
}

/// The object's `names` come first, then the property, its value, and perhaps how to validate.
fn modify(database: &Database, given: &Given, kind: Kind, names: usize) -> Result<()> {
    let address = Address { kind, parent: given.text(0), name: given.text(names.saturating_sub(1)) };
    let (property, word) = (given.text(names), given.text(names + 2));
    let options = ["NO_VALIDATE", "NO_SAVE", "WRITE_FAIL", "APPEND_FAIL", "RETURN_ERROR"];
    // An unknown option is an error only for a property that needs one.
    let option = options.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(word)).unwrap_or(options.len());
    let validation = Validation { option: option as u32, fail_table: given.text(names + 3) };
    database.set_property_named(address, property, given.exact(names + 1), validation)
}
