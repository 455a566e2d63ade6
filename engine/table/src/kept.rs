//! A statement's tables stay open for its next run, as in the vendor's engine, while their stamps show no change.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use apace_storage::forks::ProcessWide;
use apace_storage::index::IndexFile;
use apace_storage::{Idle, Sharing, TableFile, Witness, find_path, stop_holding};
use apace_value::Result;

#[derive(Default)]
pub struct KeptTables(Vec<Entry>);

struct Entry {
    /// As the statement spelt it.
    asked: PathBuf,
    table: Idle<KeptTable>,
    is_used: bool,
}

/// One use of a kept table. At its end, the table goes if it may not rest.
#[derive(Debug)]
pub(crate) struct Visit(Weak<KeptTable>);

struct KeptTable {
    file: Arc<TableFile>,
    witnesses: Vec<Witness>,
    structural_index: ProcessWide<Option<Arc<KeptIndex>>>,
}

struct KeptIndex {
    file: Arc<IndexFile>,
    witness: Witness,
}

apace_storage::per_thread! {
    /// The running statement's.
    static TABLES: Option<KeptTables> = None;
}

impl KeptTables {
    /// These serve the opens in `run`, and then give place to the tables that it has used.
    pub fn during<T>(&mut self, run: impl FnOnce() -> T) -> T {
        struct Restore(Option<KeptTables>);
        impl Drop for Restore {
            fn drop(&mut self) {
                TABLES.set(self.0.take());
            }
        }
        let _outer = Restore(TABLES.replace(Some(std::mem::take(self))));
        let outcome = run();
        *self = TABLES.take().unwrap_or_default();
        self.0.retain_mut(|entry| std::mem::take(&mut entry.is_used));
        outcome
    }

    fn take(&mut self, path: &Path) -> Option<Idle<KeptTable>> {
        self.0.retain(|entry| entry.table.value().strong_count() > 0);
        self.0.iter().position(|entry| entry.asked == path).map(|nth| self.0.swap_remove(nth).table)
    }
}

/// Outside [`KeptTables::during`], a plain open.
pub(crate) fn open(path: &Path, sharing: Sharing) -> Result<(Arc<TableFile>, Option<Arc<Visit>>)> {
    let kept = TABLES.with_borrow_mut(|tables| tables.as_mut().map(|tables| tables.take(path)));
    let Some(kept) = kept.filter(|_| sharing == Sharing::Shared) else {
        return Ok((TableFile::open(path, sharing)?, None));
    };
    let current = kept.and_then(|idle| Some((idle.value().upgrade()?.current_file(path)?, Some(idle))));
    let (file, idle) = current.map_or_else(|| open_to_keep(path), Ok)?;
    let visit = idle.as_ref().map(|idle| Arc::new(Visit(idle.value().clone())));
    let entry = idle.map(|table| Entry { asked: path.to_owned(), table, is_used: true });
    TABLES.with_borrow_mut(|tables| tables.as_mut().map(|tables| tables.0.extend(entry)));
    Ok((file, visit))
}

fn open_to_keep(path: &Path) -> Result<(Arc<TableFile>, Option<Idle<KeptTable>>)> {
    let before = SystemTime::now();
    let file = TableFile::open(path, Sharing::Shared)?;
    let keep = |witnesses| KeptTable { file: file.clone(), witnesses, structural_index: ProcessWide::default() };
    let idle = file.witnesses(before).map(keep).map(Idle::new);
    Ok((file, idle))
}

impl KeptTable {
    /// The file, if a new open would give the same.
    fn current_file(&self, asked: &Path) -> Option<Arc<TableFile>> {
        let path = self.file.path();
        let is_named = asked == path || find_path(asked).is_some_and(|found| found == path);
        (is_named && self.has_only_stamped_state() && self.witnesses.iter().all(Witness::holds))
            .then(|| self.file.clone())
    }

    /// A journal is to go with the table's last user, and no witness speaks for a `.cpg` file.
    fn has_only_stamped_state(&self) -> bool {
        !self.file.has_met_journal() && !self.file.has_sought_code_page()
    }

    fn index(&self) -> Option<Arc<KeptIndex>> {
        self.structural_index.lock().clone()
    }

    fn set_index(&self, index: Option<KeptIndex>) {
        let _closed_outside_the_lock = std::mem::replace(&mut *self.structural_index.lock(), index.map(Arc::new));
    }
}

impl Visit {
    /// What `open` gave before, if that is unchanged, and else what it gives now.
    pub fn structural_index(
        &self,
        open: impl FnOnce() -> Result<Option<Arc<IndexFile>>>,
    ) -> Result<Option<Arc<IndexFile>>> {
        let Some(table) = self.0.upgrade() else { return open() };
        let is_current = |index: &Arc<KeptIndex>| index.witness.holds() && table.file.may_have_index() == Ok(true);
        if let Some(index) = table.index().filter(is_current) {
            return Ok(Some(index.file.clone()));
        }
        table.set_index(None);
        let before = SystemTime::now();
        let index = open()?;
        table.set_index(index.clone().and_then(|file| Some(KeptIndex { witness: file.witness(before)?, file })));
        Ok(index)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let Some(table) = self.0.upgrade() else { return };
        if !table.has_only_stamped_state() {
            stop_holding(&self.0);
        } else if table.index().is_some_and(|index| !index.file.is_light()) {
            table.set_index(None);
        }
    }
}
