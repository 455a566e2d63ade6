//! The model of one handle of the table.

use std::collections::{BTreeMap, BTreeSet};

use super::table::{Key, Row};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Place {
    Bof,
    On(usize),
    Eof,
    /// On no record, with flags that the model leaves open.
    #[default]
    Nowhere,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Append,
    Update,
}

#[derive(Default)]
pub struct User {
    pub place: Place,
    /// The current record as this handle has it.
    pub row: Row,
    pub pending: Option<Change>,
    /// A change of the current record.
    pub has_cancelled: bool,
    pub filter: Option<fn(&Row) -> bool>,
    pub aof: Option<fn(&Row) -> bool>,
    /// Through either handle.
    pub has_written_under_aof: bool,
    /// Top and bottom, by tag.
    pub scopes: BTreeMap<&'static str, [Option<Key>; 2]>,
    /// The orders that the other handle has changed, in which the vendor's skip may use a page as it was.
    pub stale_tags: BTreeSet<&'static str>,
    pub locked_records: BTreeSet<usize>,
    pub has_table_lock: bool,
}

impl User {
    pub fn record(&self) -> Option<usize> {
        if let Place::On(number) = self.place { Some(number) } else { None }
    }

    pub fn has_record_lock(&self, number: usize) -> bool {
        self.locked_records.contains(&number) || self.pending.is_some() && self.record() == Some(number)
    }

    pub fn has_any_lock(&self) -> bool {
        self.has_table_lock || self.pending.is_some() || !self.locked_records.is_empty()
    }
}
