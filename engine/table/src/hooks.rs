//! What a data dictionary adds to its tables: rights, rules and triggers. The session implements it.
//!
//! Hooks run on the caller's thread. No latch is held across one, only the row's lock.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_storage::Field;
use apace_value::Result;

use crate::{Cursor, RowWrite};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Insert,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Change(Event),
    /// Giving a field of a new or an old row a value.
    Set(Event, &'a Field),
    Pack,
    Zap,
    /// Computing with any of the fields.
    ReadAll,
    /// Making an order, perhaps in place of one with this name.
    AddOrder(&'a [u8]),
    RemoveOrder(&'a [u8]),
}

/// A field may be a cursor's own copy: its offset says which it is.
pub trait Hooks: Send + Sync + std::fmt::Debug {
    /// The table's name in its dictionary.
    fn name(&self) -> &[u8];

    /// The user's `ADS_PERMISSION_` bits on the table, or on one field.
    fn rights(&self, field: Option<&Field>) -> u32;

    /// Whether the user may not read the field.
    fn hides(&self, field: &Field) -> bool;

    /// Those besides the structural one, which are open whenever the table is.
    fn index_files(&self) -> Result<Arc<[PathBuf]>>;

    fn primary_key(&self) -> Result<Option<Vec<u8>>>;

    /// Whether the field is NOT NULL, and the text of its default.
    fn requirement(&self, field: &Field) -> Result<(bool, Option<Vec<u8>>)>;

    fn permit(&self, action: Action) -> Result<()>;

    fn fill_defaults(&self, record: &mut [u8]) -> Result<()>;

    /// A setter has just put a value in the record, and takes it back if this fails.
    fn check_field(&self, field: &Field, record: &[u8]) -> Result<()>;

    /// Whether [`Self::check_field`] may refuse a value other than NULL.
    fn limits(&self, field: &Field) -> bool;

    /// Does what comes before the row's write, calls [`RowWrite::perform`], and does what comes after. If it succeeds
    /// without that call, the change is dropped: the hook acted instead.
    fn write(&self, write: &mut RowWrite) -> Result<()>;

    /// The cursor has deleted an order, or made one in that file.
    fn note_orders(&self, cursor: &mut Cursor, made: Option<&Path>) -> Result<()>;
}
