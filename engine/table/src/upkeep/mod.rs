//! Checking, repairing and copying one table with all its files.

mod freeze;
mod orders;
mod originals;
mod repair;
mod verify;

use std::path::{Path, PathBuf};

pub use apace_storage::survey::{Finding, Findings, Problem};

pub use self::freeze::while_still;
pub use self::originals::{ORIGINALS, Repaired, cannot_write};
pub use self::repair::Consent;
use crate::TextMode;

/// A table, and what its files do not say about it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subject {
    pub path: PathBuf,
    /// With `None`, each order is judged by the character set that suits it better.
    pub text: Option<TextMode>,
    /// Besides the structural one.
    pub index_files: Vec<PathBuf>,
    /// Files that have only their names to say that they are this table's.
    pub likely_index_files: Vec<PathBuf>,
    /// The orders that were built for some of the rows.
    pub partial_orders: Vec<Vec<u8>>,
    pub dictionary: Option<PathBuf>,
    /// In the dictionary.
    pub name: Vec<u8>,
    pub listed_files: Vec<ListedFile>,
}

/// An index file, as a dictionary describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedFile {
    pub path: PathBuf,
    pub orders: Vec<Vec<u8>>,
    /// Whether the description is enough to build it.
    pub can_be_built: bool,
}

/// Learns of work in rows or in bytes, first as it is planned and then as it is done.
pub trait Watcher: Sync {
    fn plan(&self, _units: u64) {}
    fn advance(&self, _units: u64) {}
}

impl Watcher for () {}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
