//! The properties of a dictionary's objects.

use apace_session::dictionary::{Address, Database, Kind, Validation};
use apace_value::ace::{ADS_DD_COMMENT, ADS_DD_TRIG_PRIORITY, AE_INVALID_PROPERTY_ID};
use apace_value::{Error, Result};

use super::{Text, text};
use crate::boundary::{Buffer, Nullable};

type Output = Buffer<u8, u16>;

fn get(database: Database, address: Address, id: u16, value: Output) -> Result<()> {
    value.set(&database.property(address, id.into(), value.capacity())?)
}

fn set(database: Database, address: Address, id: u16, Nullable(value): Nullable) -> Result<()> {
    database.set_property(address, id.into(), value, Validation::default())
}

pub fn dd_get_database_property(database: Database, id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::Database, b""), id, value)
}

pub fn dd_set_database_property(database: Database, id: u16, value: Nullable) -> Result<()> {
    set(database, Address::of(Kind::Database, b""), id, value)
}

pub fn dd_set_table_property(
    database: Database,
    name: &[u8],
    id: u16,
    value: Nullable,
    option: u16,
    fail_table: Text,
) -> Result<()> {
    let validation = Validation { option: option.into(), fail_table: text(fail_table) };
    database.set_property(Address::of(Kind::Table, name), id.into(), value.0, validation)
}

pub fn dd_set_field_property(
    database: Database,
    parent: &[u8],
    name: &[u8],
    id: u16,
    value: Nullable,
    option: u16,
    fail_table: Text,
) -> Result<()> {
    let validation = Validation { option: option.into(), fail_table: text(fail_table) };
    database.set_property(Address { kind: Kind::Field, parent, name }, id.into(), value.0, validation)
}

pub fn dd_get_table_property(database: Database, name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::Table, name), id, value)
}

pub fn dd_get_field_property(database: Database, parent: &[u8], name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address { kind: Kind::Field, parent, name }, id, value)
}

pub fn dd_get_index_property(database: Database, parent: &[u8], name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address { kind: Kind::Key, parent, name }, id, value)
}

pub fn dd_set_index_property(database: Database, parent: &[u8], name: &[u8], id: u16, value: Nullable) -> Result<()> {
    set(database, Address { kind: Kind::Key, parent, name }, id, value)
}

pub fn dd_get_index_file_property(
    database: Database,
    parent: &[u8],
    name: &[u8],
    id: u16,
    value: Output,
) -> Result<()> {
    get(database, Address { kind: Kind::IndexFile, parent, name }, id, value)
}

pub fn dd_get_ref_integrity_property(database: Database, name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::Relation, name), id, value)
}

pub fn dd_get_view_property(database: Database, name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::View, name), id, value)
}

pub fn dd_set_view_property(database: Database, name: &[u8], id: u16, value: Nullable) -> Result<()> {
    set(database, Address::of(Kind::View, name), id, value)
}

pub fn dd_get_procedure_property(database: Database, name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::Procedure, name), id, value)
}

pub fn dd_set_procedure_property(database: Database, name: &[u8], id: u16, value: Nullable) -> Result<()> {
    set(database, Address::of(Kind::Procedure, name), id, value)
}

pub fn dd_get_trigger_property(database: Database, name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::Trigger, name), id, value)
}

pub fn dd_set_trigger_property(database: Database, name: &[u8], id: u16, value: Nullable) -> Result<()> {
    if matches!(id.into(), ADS_DD_COMMENT | ADS_DD_TRIG_PRIORITY) {
        return Err(Error::new(
            AE_INVALID_PROPERTY_ID,
            "A trigger keeps the comment and priority that it was made with.",
        ));
    }
    set(database, Address::of(Kind::Trigger, name), id, value)
}

pub fn dd_get_user_property(database: Database, name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::User, name), id, value)
}

pub fn dd_set_user_property(database: Database, name: &[u8], id: u16, value: Nullable) -> Result<()> {
    set(database, Address::of(Kind::User, name), id, value)
}

pub fn dd_get_user_group_property(database: Database, name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::Group, name), id, value)
}

pub fn dd_set_user_group_property(database: Database, name: &[u8], id: u16, value: Nullable) -> Result<()> {
    set(database, Address::of(Kind::Group, name), id, value)
}

pub fn dd_get_link_property(database: Database, name: &[u8], id: u16, value: Output) -> Result<()> {
    get(database, Address::of(Kind::Link, name), id, value)
}
