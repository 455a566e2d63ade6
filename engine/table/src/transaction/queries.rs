//! Keeps a query from seeing half of a commit: it holds a shared lock on each table that it reads.

use std::time::Duration;

use apace_storage::{PATIENCE, RangeLock, wait_for};
use apace_value::{Error, Result, ace};

use crate::{Table, recovery};

/// A query waits this long behind a commit that is waiting for a longer query.
const GATE_PATIENCE: Duration = Duration::from_secs(1);

apace_storage::per_thread! {
    /// For each running query, innermost last.
    static LOCKS: Vec<Vec<RangeLock>> = Vec::new();
}

/// No commit changes a table from its [`Table::hold_still`] to the end of `query`.
pub fn without_commits<T>(query: impl FnOnce() -> T) -> T {
    struct Release;
    impl Drop for Release {
        fn drop(&mut self) {
            LOCKS.with_borrow_mut(Vec::pop);
        }
    }
    LOCKS.with_borrow_mut(|locks| locks.push(Vec::new()));
    let _release = Release;
    query()
}

/// The innermost query has read its rows, and may now have to wait for the locks of a transaction.
pub fn let_commits_pass() {
    LOCKS.with_borrow_mut(|locks| locks.last_mut().map(std::mem::take));
}

/// A commit must not wait for its own thread.
pub(super) fn let_own_commit_pass() {
    LOCKS.with_borrow_mut(|locks| locks.iter_mut().for_each(Vec::clear));
}

impl Table {
    pub fn hold_still(&self) -> Result<()> {
        let file = self.file();
        let (is_in_query, is_first) =
            LOCKS.with_borrow_mut(|locks| (!locks.is_empty(), locks.iter().all(Vec::is_empty)));
        if !is_in_query || file.is_held_exclusively() {
            return Ok(());
        }
        // A commit may be waiting for a lock that this thread has already.
        if let Some(journal) = file.known_journal().filter(|_| is_first) {
            wait_for(GATE_PATIENCE, || Ok(journal.is_gate_open()?.then_some(())))?;
        }
        let lock = wait_for(PATIENCE, || match file.try_lock_for_query() {
            Ok(None) if !file.is_held_elsewhere()? => Ok(None),
            // Where there are no locks, there are no commits.
            lock => Ok(Some(lock.unwrap_or(None))),
        })?;
        let stuck = || format!("A commit has kept {} locked for two minutes", file.path().display());
        let lock = lock.ok_or_else(|| Error::new(ace::AE_OS_LOCK_REFUSED, stuck()))?;
        LOCKS.with_borrow_mut(|locks| locks.last_mut().into_iter().zip(lock).for_each(|(own, lock)| own.push(lock)));
        recovery::look_before_writing(file)
    }
}
