//! Checking, repairing and copying a table, a folder or a dictionary. It needs access to the files, and no login.

mod inventory;

use std::path::{Path, PathBuf};

pub use apace_table::upkeep::{Finding, Findings, Problem, Watcher};
use apace_value::Result;
use rayon::prelude::*;

use self::inventory::Inventory;
use crate::TextMode;

/// What the files do not say.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// Of the one table that is named.
    pub index_files: Vec<PathBuf>,
    /// For tables outside a dictionary.
    pub text: Option<TextMode>,
    /// The orders that were built for some of the rows.
    pub partial_orders: Vec<Vec<u8>>,
}

#[derive(Debug)]
pub struct Report {
    pub tables: usize,
    pub findings: Findings,
}

impl Report {
    /// Whether all was checked, and nothing is wrong.
    pub fn is_sound(&self) -> bool {
        self.findings.count(|problem| problem.is_fault() || problem == Problem::Unchecked) == 0
    }
}

/// Fails only if the path leads to no table.
pub fn verify(path: &Path, hints: &Hints, watcher: &dyn Watcher) -> Result<Report> {
    let Inventory { tables, mut findings, .. } = Inventory::of(path, hints)?;
    findings.0.extend(tables.par_iter().flat_map_iter(|table| table.verify(watcher).0).collect::<Vec<_>>());
    Ok(Report { tables: tables.len(), findings })
}
