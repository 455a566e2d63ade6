//! From an open table to its journal, which comes and goes with the table's writers.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use apace_value::{Error, Result, ace};

use super::head::Head;
use super::{Held, Journal, WRITER, journal_path};
use crate::{RangeLock, TableFile};

/// Queries share this byte of the table, and a commit takes it alone. No other engine locks this far out.
const QUERIES: u64 = 1 << 62;
/// Only a lock on the whole file covers it.
const UNUSED: u64 = QUERIES + 1;

#[derive(Default)]
pub(crate) struct Link {
    /// An exclusive table's, between its changes. It goes before the journal does.
    kept: Mutex<Option<(RangeLock, Option<Head>)>>,
    journal: OnceLock<Arc<Journal>>,
    path: OnceLock<PathBuf>,
    /// The folder takes no new file.
    is_forbidden: AtomicBool,
    has_failure: AtomicBool,
    failure: Mutex<Option<(Error, bool, Instant)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    pub(super) fn keep(&self, held: RangeLock, head: Option<Head>) {
        *lock(&self.kept) = Some((held, head));
    }
}

impl TableFile {
    #[inline]
    pub fn known_journal(&self) -> Option<&Arc<Journal>> {
        self.link.journal.get()
    }

    /// Whether this open has a journal, or has failed to make one.
    pub fn has_met_journal(&self) -> bool {
        self.known_journal().is_some() || self.link.is_forbidden.load(Relaxed)
    }

    /// Once found, it stays until the table closes.
    pub fn find_journal(&self) -> Result<Option<&Arc<Journal>>> {
        self.open_journal(false)
    }

    /// `None` if the folder does not let this user make it.
    #[inline]
    pub fn make_journal(&self) -> Result<Option<&Arc<Journal>>> {
        match self.known_journal() {
            known @ Some(_) => Ok(known),
            None => self.open_journal(!self.link.is_forbidden.load(Relaxed)),
        }
    }

    fn open_journal(&self, may_make: bool) -> Result<Option<&Arc<Journal>>> {
        if self.known_journal().is_none() {
            let path = self.link.path.get_or_init(|| journal_path(self.path()));
            match Journal::open(path, may_make.then_some(self.path()))? {
                Some(journal) => _ = self.link.journal.set(journal),
                None => _ = self.link.is_forbidden.fetch_or(may_make, Relaxed),
            }
        }
        Ok(self.known_journal())
    }

    /// Waits for the change that is under way. `None` if there is no known journal, if this thread holds it already, or if
    /// another process has the table exclusively, as Linux allows.
    pub fn hold_journal(&self) -> Result<Option<Held>> {
        let Some(journal) = self.known_journal().filter(|journal| !journal.is_held_by_this_thread()) else {
            return Ok(None);
        };
        if self.is_held_exclusively() {
            let kept = lock(&self.link.kept).take();
            let (held, head) = kept.map_or_else(|| journal.file.lock(WRITER).map(|held| (held, None)), Ok)?;
            return journal.held(held, head, Some(self.opened.clone())).map(Some);
        }
        let give_up = || Error::new(ace::AE_TABLE_NOT_SHARED, "");
        match journal.hold(|| if self.is_held_elsewhere()? { Err(give_up()) } else { Ok(()) }) {
            Err(error) if error.code() == ace::AE_TABLE_NOT_SHARED => Ok(None),
            held => held.map(Some),
        }
    }

    /// For a new table: what the journal says is of an earlier one of that name.
    pub(crate) fn forget_orphans(&self) -> Result<()> {
        self.find_journal()?;
        self.hold_journal()?.map_or(Ok(()), |mut held| {
            held.appends()?.into_iter().for_each(|(slot, ..)| held.clear_slot(slot));
            held.finish()
        })
    }

    pub fn is_held_elsewhere(&self) -> Result<bool> {
        Ok(self.file.try_lock_shared(UNUSED)?.is_none())
    }

    /// Keeps commits out. `None` while one is being written, or another process has the table exclusively.
    pub fn try_lock_for_query(&self) -> Result<Option<RangeLock>> {
        self.file.try_lock_shared(QUERIES)
    }

    /// `None` while a query is reading the table.
    pub fn try_lock_for_commit(&self) -> Result<Option<RangeLock>> {
        self.file.try_lock(QUERIES..QUERIES + 1)
    }

    /// Why the last recovery failed, whether it had put the rows right by then, and when that was.
    #[inline]
    pub fn failed_recovery(&self) -> Option<(Error, bool, Instant)> {
        self.link.has_failure.load(Relaxed).then(|| lock(&self.link.failure).clone()).flatten()
    }

    pub fn set_failed_recovery(&self, failure: Option<(Error, bool)>) {
        self.link.has_failure.store(failure.is_some(), Relaxed);
        *lock(&self.link.failure) = failure.map(|(error, are_rows_sound)| (error, are_rows_sound, Instant::now()));
    }
}
