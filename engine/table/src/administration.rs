//! What SQL asks of a data dictionary, and what the system tables and procedures answer.

use apace_expr::{Type, Value};

/// Text is the client's.
pub struct Listing {
    pub columns: Vec<(Vec<u8>, Type)>,
    pub rows: Vec<Vec<Value<'static>>>,
}

impl Listing {
    pub fn new(columns: &[(&str, Type)], rows: Vec<Vec<Value<'static>>>) -> Self {
        Self { columns: columns.iter().map(|&(name, ty)| (name.into(), ty)).collect(), rows }
    }
}

#[derive(Clone, Copy)]
pub struct SystemProcedure {
    pub inputs: &'static [Type],
    pub gives_rows: bool,
}

/// Where CREATE TABLE puts its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In the connection's dictionary, if it has one and the user may add to it.
    Usual,
    Free,
    InDatabase,
    /// A temporary table in Visual FoxPro's format, the only one that keeps NOT NULL without a dictionary.
    Strict,
}

/// A column's default or constraint, or with no value the dropping of it.
#[derive(Clone, Copy, Debug)]
pub struct ColumnRule<'a> {
    pub column: &'a [u8],
    /// One of the `ADS_DD_FIELD_` properties. For `CAN_NULL`, any value forbids NULL.
    pub property: u32,
    pub value: Option<&'a [u8]>,
}

/// GRANT or REVOKE.
#[derive(Clone, Copy, Debug)]
pub struct Grant<'a> {
    pub is_revoke: bool,
    /// WITH GRANT, or GRANT OPTION FOR.
    pub concerns_option: bool,
    pub privileges: &'a [Privilege<'a>],
    pub object: Option<&'a [u8]>,
    pub grantee: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub struct Privilege<'a> {
    /// `ADS_PERMISSION_` bits.
    pub bits: u32,
    pub column: Option<&'a [u8]>,
    /// For CREATE, the kind of object.
    pub creates: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct NewDatabase<'a> {
    pub path: &'a [u8],
    pub password: &'a [u8],
    pub description: &'a [u8],
    pub is_encrypted: bool,
}
