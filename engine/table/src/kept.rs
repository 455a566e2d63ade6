//! A statement's tables stay open for its next run, as in the vendor's engine, while their stamps show no change.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use apace_storage::forks::ProcessWide;
use apace_storage::index::IndexFile;
use apace_storage::{Idle, Sharing, TableFile, Witness, find_path};
use apace_value::Result;

#[derive(Default)]
pub struct KeptTables(Vec<Entry>);

struct Entry {
    table: Idle<KeptTable>,
    is_used: bool,
}

pub(crate) struct KeptTable {
    /// As the statement spelt it.
    asked: PathBuf,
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
        self.0.retain_mut(|entry| {
            std::mem::take(&mut entry.is_used) && entry.table.value().upgrade().is_some_and(|table| table.may_rest())
        });
        outcome
    }

    fn take(&mut self, path: &Path) -> Option<Idle<KeptTable>> {
        self.0.retain(|entry| entry.table.value().strong_count() > 0);
        let is_it = |entry: &Entry| entry.table.value().upgrade().is_some_and(|table| table.asked == path);
        self.0.iter().position(is_it).map(|nth| self.0.swap_remove(nth).table)
    }
}

/// Outside [`KeptTables::during`], a plain open.
pub(crate) fn open(path: &Path, sharing: Sharing) -> Result<(Arc<TableFile>, Weak<KeptTable>)> {
    let kept = TABLES.with_borrow_mut(|tables| tables.as_mut().map(|tables| tables.take(path)));
    let Some(kept) = kept.filter(|_| sharing == Sharing::Shared) else {
        return Ok((TableFile::open(path, sharing)?, Weak::new()));
    };
    let current = kept.and_then(|idle| Some((idle.value().upgrade()?.current_file()?, Some(idle))));
    let (file, idle) = current.map_or_else(|| open_to_keep(path), Ok)?;
    let kept = idle.as_ref().map(|idle| idle.value().clone()).unwrap_or_default();
    let entry = idle.map(|table| Entry { table, is_used: true });
    TABLES.with_borrow_mut(|tables| tables.as_mut().map(|tables| tables.0.extend(entry)));
    Ok((file, kept))
}

fn open_to_keep(path: &Path) -> Result<(Arc<TableFile>, Option<Idle<KeptTable>>)> {
    let before = SystemTime::now();
    let file = TableFile::open(path, Sharing::Shared)?;
    let keep = |witnesses| {
        let (asked, structural_index) = (path.to_owned(), ProcessWide::default());
        Idle::new(KeptTable { asked, file: file.clone(), witnesses, structural_index })
    };
    let idle = file.witnesses(before).map(keep);
    Ok((file, idle))
}

impl KeptTable {
    /// The file, if a new open would give the same.
    fn current_file(&self) -> Option<Arc<TableFile>> {
        let path = self.file.path();
        let is_named = self.asked == path || find_path(&self.asked).is_some_and(|found| found == path);
        (is_named && self.has_only_stamped_state() && self.witnesses.iter().all(Witness::holds))
            .then(|| self.file.clone())
    }

    /// A journal is to go with the table's last user, and no witness speaks for a `.cpg` file.
    fn has_only_stamped_state(&self) -> bool {
        self.file.known_journal().is_none() && !self.file.has_sought_code_page()
    }

    fn may_rest(&self) -> bool {
        if self.index().is_some_and(|index| !index.file.is_light()) {
            self.set_index(None);
        }
        self.has_only_stamped_state()
    }

    fn index(&self) -> Option<Arc<KeptIndex>> {
        self.structural_index.lock().clone()
    }

    fn set_index(&self, index: Option<KeptIndex>) {
        let _closed_outside_the_lock = std::mem::replace(&mut *self.structural_index.lock(), index.map(Arc::new));
    }

    /// What `open` gave before, if that is unchanged, and else what it gives now.
    pub(crate) fn structural_index(
        &self,
        open: impl FnOnce() -> Result<Option<Arc<IndexFile>>>,
    ) -> Result<Option<Arc<IndexFile>>> {
        if let Some(index) =
            self.index().filter(|index| index.witness.holds() && self.file.may_have_index() == Ok(true))
        {
            return Ok(Some(index.file.clone()));
        }
        self.set_index(None);
        let before = SystemTime::now();
        let index = open()?;
        self.set_index(
            index.as_ref().and_then(|index| Some(KeptIndex { file: index.clone(), witness: index.witness(before)? })),
        );
        Ok(index)
    }
}
