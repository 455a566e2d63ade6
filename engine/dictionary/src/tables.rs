//! What a dictionary says of its tables, and of the relations between them.

use std::path::PathBuf;

use apace_table::TableType;
use apace_value::{Error, Result, ace};

use crate::slot::{field, relation, table};
use crate::{DATABASE, Id, Kind, Model, Object, resolved_path};

/// In a table's `info1`. An ADT has its primary key's ID there, or 0.
const DBF_TYPES: [(i32, TableType); 3] = [(-1, TableType::Cdx), (-2, TableType::Ntx), (-3, TableType::Vfp)];

/// What happens to the child rows of a key that goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Rule {
    Cascade = ace::ADS_DD_RI_CASCADE,
    Restrict = ace::ADS_DD_RI_RESTRICT,
    SetNull = ace::ADS_DD_RI_SETNULL,
    SetDefault = ace::ADS_DD_RI_SETDEFAULT,
}

impl Rule {
    pub fn from_number(number: u32) -> Result<Self> {
        let rules = [Self::Cascade, Self::Restrict, Self::SetNull, Self::SetDefault];
        let unknown = || Error::new(ace::AE_INVALID_PROPERTY, format!("{number} is no integrity rule."));
        rules.into_iter().find(|&rule| rule as u32 == number).ok_or_else(unknown)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    pub name: Vec<u8>,
    pub parent: Id,
    pub parent_key: Id,
    pub child: Id,
    pub child_key: Id,
    pub on_update: Rule,
    pub on_delete: Rule,
    /// Either message may be empty.
    pub orphan_message: Vec<u8>,
    pub cascade_message: Vec<u8>,
}

impl Relation {
    pub fn of(object: &Object) -> Self {
        let id = |slot| object.number(slot) as Id;
        // A rule of a later release must not let a row through.
        let rule = |slot| Rule::from_number(object.number(slot)).unwrap_or(Rule::Restrict);
        Self {
            name: object.name.clone(),
            parent: id(relation::PARENT),
            parent_key: id(relation::PARENT_KEY),
            child: id(relation::CHILD),
            child_key: id(relation::CHILD_KEY),
            on_update: rule(relation::ON_UPDATE),
            on_delete: rule(relation::ON_DELETE),
            orphan_message: object.text(relation::ORPHAN_MESSAGE).to_vec(),
            cascade_message: object.text(relation::CASCADE_MESSAGE).to_vec(),
        }
    }
}

impl Object {
    pub fn table_type(&self) -> TableType {
        DBF_TYPES.iter().find(|entry| Some(entry.0) == self.info1).map_or(TableType::Adt, |entry| entry.1)
    }

    /// One of the `ADS_DD_TABLE_` bits.
    pub fn has_option(&self, option: u32) -> bool {
        self.info2.unwrap_or(0) as u32 & option != 0
    }

    pub fn set_option(&mut self, option: u32, is_set: bool) {
        self.info2 = Some((self.info2.unwrap_or(0) as u32 & !option | if is_set { option } else { 0 }) as i32);
    }

    pub fn primary_key(&self) -> Option<Id> {
        let visual = self.slots.number(table::VISUAL_PRIMARY_KEY).map(|id| id as Id);
        if self.table_type() == TableType::Adt { self.info1 } else { visual }.filter(|&id| id > 0)
    }

    pub fn set_primary_key(&mut self, key: Option<Id>) {
        match self.table_type() {
            TableType::Adt => self.info1 = Some(key.unwrap_or(0)),
            _ => self.slots.set(table::VISUAL_PRIMARY_KEY, key.map(Id::to_le_bytes).as_ref().map(|id| &id[..])),
        }
    }

    /// A field's type, length and decimals.
    pub fn shape(&self) -> [u16; 3] {
        let words = self.slots.get(field::SHAPE).unwrap_or_default().as_chunks().0;
        [0, 1, 2].map(|nth| words.get(nth).map_or(0, |&word| u16::from_le_bytes(word)))
    }
}

impl Model {
    /// Of a table or an index file.
    pub fn file_of(&self, object: &Object) -> PathBuf {
        resolved_path(self.folder(), object.text(table::PATH))
    }

    /// In the order of the columns.
    pub fn fields(&self, table: Id) -> Vec<&Object> {
        let mut fields: Vec<_> = self.children(table, Kind::Field).collect();
        fields.sort_by_key(|field| field.info1);
        fields
    }

    /// It has no fields yet.
    pub fn add_table(&mut self, name: &[u8], table_type: TableType, path: &[u8]) -> Result<&mut Object> {
        let object = self.add(DATABASE, Kind::Table, name, b"")?;
        object.info1 = Some(DBF_TYPES.iter().find(|entry| entry.1 == table_type).map_or(0, |entry| entry.0));
        object.info2 = Some(0);
        object.slots.set_text(table::PATH, path);
        object.slots.set_present(table::NO_AUTO_CREATE, true);
        Ok(object)
    }

    pub fn relations(&self) -> impl Iterator<Item = Relation> {
        self.children(DATABASE, Kind::Relation).map(Relation::of)
    }

    pub fn add_relation(&mut self, new: &Relation) -> Result<()> {
        let slots = &mut self.add(DATABASE, Kind::Relation, &new.name, b"")?.slots;
        slots.set_long(relation::PARENT, new.parent as u32);
        slots.set_long(relation::PARENT_KEY, new.parent_key as u32);
        slots.set_long(relation::CHILD, new.child as u32);
        slots.set_long(relation::CHILD_KEY, new.child_key as u32);
        slots.set(relation::ON_UPDATE, Some(&[new.on_update as u8]));
        slots.set(relation::ON_DELETE, Some(&[new.on_delete as u8]));
        slots.set_text(relation::ORPHAN_MESSAGE, &new.orphan_message);
        slots.set_text(relation::CASCADE_MESSAGE, &new.cascade_message);
        Ok(())
    }

    /// Fails if a relation needs that table or key.
    pub fn check_unrelated(&self, object: &Object) -> Result<()> {
        let needs = |rule: &Relation| [rule.parent, rule.parent_key, rule.child, rule.child_key].contains(&object.id);
        self.relations().find(needs).map_or(Ok(()), |rule| {
            let detail = format!("The integrity rule {} needs {object}.", crate::shown(&rule.name));
            Err(Error::new(ace::AE_RI_RULE_EXISTS, detail))
        })
    }
}
