//! Checking, repairing and copying a table, a folder or a dictionary. It needs access to the files, and no login.

mod backup;
mod destination;
mod inventory;
mod mirror;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use apace_storage::has_extension;
pub use apace_table::upkeep::{Consent, Finding, Findings, Problem, Repaired, Subject, Watcher};
use apace_value::Result;
use rayon::prelude::*;

pub use self::backup::{Backup, back_up};
use self::inventory::Inventory;
pub use self::inventory::unclaimed_index_files;
use crate::TextMode;
use crate::dictionary::index_files;
use crate::paths::absolute;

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

/// The tables that the path stands for, with their index files. A dictionary is one of them, and so are its tables
/// whose files are lost.
pub fn tables_at(path: &Path) -> Result<Vec<Subject>> {
    Inventory::of(path, &Hints::default()).map(|inventory| [inventory.tables, inventory.lost_tables].concat())
}

/// Fails only if the path leads to no table.
pub fn verify(path: &Path, hints: &Hints, watcher: &dyn Watcher) -> Result<Report> {
    let Inventory { tables, mut findings, .. } = Inventory::of(path, hints)?;
    findings.0.extend(tables.par_iter().flat_map_iter(|table| table.verify(watcher).0).collect::<Vec<_>>());
    Ok(Report { tables: tables.len(), findings })
}

/// Fails only if the path leads to no table.
pub fn repair(path: &Path, hints: &Hints, consent: Consent, watcher: &dyn Watcher) -> Result<Repaired> {
    let (mut all, mut seen) = (Repaired::default(), HashSet::new());
    let repair = |table: &Subject| {
        let build = |dictionary: &PathBuf| index_files::build_missing(&absolute(dictionary)?, &absolute(&table.path)?);
        table.repair(consent, &|| table.dictionary.iter().try_for_each(build), watcher)
    };
    // A dictionary may tell its tables only once it is mended itself.
    for takes_all in [false, true] {
        let Inventory { mut tables, findings, .. } = Inventory::of(path, hints)?;
        tables.retain(|table| (takes_all || has_extension(&table.path, &["add"])) && seen.insert(table.path.clone()));
        all.left.0.extend(findings.0.into_iter().filter(|_| takes_all));
        // One at a time, as the recovery of a commit may need the journal of another table.
        for Repaired { mended, lost, left, originals } in tables.iter().map(repair) {
            all.mended.0.extend(mended.0);
            all.lost.0.extend(lost.0);
            all.left.0.extend(left.0);
            all.originals.extend(originals);
        }
    }
    Ok(all)
}
