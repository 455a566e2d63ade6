//! One row of a dictionary.

use std::borrow::Cow;

use apace_value::ace;

use crate::slots::Slots;

pub type Id = i32;

/// The object that owns all the others.
pub const DATABASE: Id = 1;

/// Numbered as in the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u32)]
pub enum Kind {
    /// Its row is never written again.
    Unknown = ace::ADS_DD_UNKNOWN_OBJECT,
    Table = ace::ADS_DD_TABLE_OBJECT,
    Relation = ace::ADS_DD_RELATION_OBJECT,
    IndexFile = ace::ADS_DD_INDEX_FILE_OBJECT,
    Field = ace::ADS_DD_FIELD_OBJECT,
    /// One order of an index file.
    Key = ace::ADS_DD_INDEX_OBJECT,
    View = ace::ADS_DD_VIEW_OBJECT,
    User = ace::ADS_DD_USER_OBJECT,
    Group = ace::ADS_DD_USER_GROUP_OBJECT,
    Procedure = ace::ADS_DD_PROCEDURE_OBJECT,
    Database = ace::ADS_DD_DATABASE_OBJECT,
    Link = ace::ADS_DD_LINK_OBJECT,
    Trigger = ace::ADS_DD_TRIGGER_OBJECT,
    Function = ace::ADS_DD_FUNCTION_OBJECT,
    Package = ace::ADS_DD_PACKAGE_OBJECT,
    /// The vendor's enciphered rights.
    Permission = ace::ADS_DD_PERMISSION_OBJECT,
}

/// Each as the file spells it, and as a message does.
const NAMES: [(Kind, &str, &str); 15] = [
    (Kind::Table, "Table", "table"),
    (Kind::Relation, "Relation", "integrity rule"),
    (Kind::IndexFile, "Index", "index file"),
    (Kind::Field, "Field", "field"),
    (Kind::Key, "Key", "index"),
    (Kind::View, "View", "view"),
    (Kind::User, "User", "user"),
    (Kind::Group, "Group", "group"),
    (Kind::Procedure, "StoredProc", "procedure"),
    (Kind::Database, "Database", "database"),
    (Kind::Link, "LinkedDD", "link"),
    (Kind::Trigger, "Trigger", "trigger"),
    (Kind::Function, "Function", "function"),
    (Kind::Package, "Package", "package"),
    (Kind::Permission, "Permission", "permission"),
];

impl Kind {
    pub fn from_number(number: u32) -> Option<Self> {
        NAMES.iter().map(|entry| entry.0).find(|&kind| kind as u32 == number)
    }

    pub(crate) fn from_stored(name: &[u8]) -> Self {
        NAMES.iter().find(|entry| entry.1.as_bytes() == name).map_or(Self::Unknown, |entry| entry.0)
    }

    pub(crate) fn stored(self) -> &'static str {
        NAMES.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.1)
    }

    pub fn noun(self) -> &'static str {
        NAMES.iter().find(|entry| entry.0 == self).map_or("object", |entry| entry.2)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub id: Id,
    pub parent: Id,
    pub kind: Kind,
    pub name: Vec<u8>,
    pub slots: Slots,
    /// Their meaning depends on the kind.
    pub info1: Option<i32>,
    pub info2: Option<i32>,
    /// Empty for none.
    pub comment: Vec<u8>,
}

impl Object {
    pub fn is_named(&self, name: &[u8]) -> bool {
        self.name.eq_ignore_ascii_case(name.trim_ascii_end())
    }

    /// Empty if the slot is absent.
    pub fn text(&self, slot: usize) -> &[u8] {
        self.slots.text(slot).unwrap_or_default()
    }

    /// 0 if the slot is absent.
    pub fn number(&self, slot: usize) -> u32 {
        self.slots.number(slot).unwrap_or(0)
    }
}

impl std::fmt::Display for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.noun(), shown(&self.name))
    }
}

/// A name or a stored text, for a message.
pub fn shown(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(text)
}
