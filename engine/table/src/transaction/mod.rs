//! Transactions. Their rows stay in memory, under their locks, until the commit takes them through the write path.

mod changes;
mod commit;
mod keys;
mod queries;
mod writing;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use apace_columns::Reservation;
use apace_storage::FileId;
use apace_value::{Error, Result, ace};

pub(crate) use self::changes::Changes;
pub use self::commit::Durability;
pub use self::queries::{let_commits_pass, without_commits};
use crate::Table;

/// What a row costs beside its bytes.
const ROW_OVERHEAD: usize = 160;

/// One connection's transactions, one after another. Dropping it rolls back.
#[derive(Default)]
pub struct Transaction {
    is_active: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// All of the connection's opens of a file see the same changes.
    views: HashMap<FileId, Weak<Changes>>,
    /// The tables in which it has rows or locks.
    touched: Vec<Arc<Changes>>,
    undo: Vec<Undo>,
    memory: Reservation,
    durability: Durability,
}

/// What a row had before a write. `None` if the transaction had not written it.
struct Undo {
    changes: Arc<Changes>,
    row: u32,
    record: Option<Box<[u8]>>,
}

/// A moment in a transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark(usize);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Transaction {
    /// The table as this connection sees and writes it.
    pub fn join(self: &Arc<Self>, table: Table) -> Table {
        let views = &mut lock(&self.state).views;
        let changes = views.get(&table.file().id()).and_then(Weak::upgrade).unwrap_or_else(|| {
            let changes = Arc::new(Changes::new(Arc::downgrade(self), table.file().id()));
            views.retain(|_, view| view.strong_count() > 0);
            views.insert(table.file().id(), Arc::downgrade(&changes));
            changes
        });
        table.seen_with(Some(changes))
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        self.is_active.load(Relaxed)
    }

    /// Does nothing while one is active.
    pub fn begin(&self, durability: Durability) {
        if !self.is_active.swap(true, Relaxed) {
            lock(&self.state).durability = durability;
        }
    }

    pub(crate) fn durability(&self) -> Durability {
        lock(&self.state).durability
    }

    pub fn mark(&self) -> Mark {
        Mark(lock(&self.state).undo.len())
    }

    /// The locks stay.
    pub fn roll_back_to(&self, mark: Mark) {
        let undo = &mut lock(&self.state).undo;
        for Undo { changes, row, record } in undo.drain(mark.0.min(undo.len())..).rev() {
            changes.restore(row, record);
        }
    }

    /// After a failure the transaction is rolled back.
    pub fn commit(&self) -> Result<()> {
        let touched = self.end();
        let committed = commit::commit(&touched, self.durability());
        if committed.is_err() {
            _ = commit::roll_back(&touched);
        }
        touched.iter().for_each(|changes| changes.clear());
        committed
    }

    /// The transaction ends even if this fails. Its appended rows are then left to a recovery.
    pub fn roll_back(&self) -> Result<()> {
        let touched = self.end();
        let outcome = commit::roll_back(&touched);
        touched.iter().for_each(|changes| changes.clear());
        outcome
    }

    fn end(&self) -> Vec<Arc<Changes>> {
        let mut state = lock(&self.state);
        self.is_active.store(false, Relaxed);
        (state.undo, state.memory) = Default::default();
        std::mem::take(&mut state.touched)
    }

    fn touch(&self, changes: &Arc<Changes>) {
        let touched = &mut lock(&self.state).touched;
        if !touched.iter().any(|known| Arc::ptr_eq(known, changes)) {
            touched.push(changes.clone());
        }
    }

    /// For a write of a record of that length: its old and new bytes, and their copy in the commit's intent.
    fn reserve(&self, record_length: usize) -> Result<()> {
        let memory = &mut lock(&self.state).memory;
        if memory.try_resize(memory.bytes() + 4 * record_length + ROW_OVERHEAD) {
            return Ok(());
        }
        let cause = "The transaction has outgrown the memory budget. Commit more often, or raise APACE_MEMORY_MB";
        Err(Error::new(ace::AE_ALLOCATION_FAILED, cause))
    }

    fn remember(&self, undo: Undo) {
        lock(&self.state).undo.push(undo);
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        _ = self.roll_back();
    }
}
