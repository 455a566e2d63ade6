//! Tells this process's AOFs and live cursors which rows its cursors have written.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use apace_storage::{FileId, forks};

static LISTENERS: RwLock<Vec<(FileId, Arc<Inbox>)>> = RwLock::new(Vec::new());
/// Spares writers the lock while nobody listens.
static LISTENER_COUNT: AtomicUsize = AtomicUsize::new(0);

/// The words of a bitmap that are not 0, so that one row costs the same in a table of any size.
#[derive(Default)]
struct WrittenRows(BTreeMap<u32, u64>);

impl WrittenRows {
    fn add(&mut self, row: u32) {
        *self.0.entry(row / 64).or_default() |= 1 << (row % 64);
    }

    fn rows(self) -> impl Iterator<Item = u32> {
        self.0
            .into_iter()
            .flat_map(|(nth, word)| (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| nth * 64 + bit))
    }
}

#[derive(Default)]
struct Inbox {
    has_rows: AtomicBool,
    rows: forks::ProcessWide<WrittenRows>,
}

impl Inbox {
    fn add(&self, row: u32) {
        self.rows.lock().add(row);
        self.has_rows.store(true, Ordering::Release);
    }
}

/// Hears of the rows written to a file, until it is dropped.
pub(crate) struct Listener(Arc<Inbox>);

impl Listener {
    pub fn new(file: FileId) -> Self {
        let inbox = Arc::new(Inbox::default());
        let _delay = forks::delay();
        LISTENERS.write().unwrap_or_else(PoisonError::into_inner).push((file, inbox.clone()));
        LISTENER_COUNT.fetch_add(1, Ordering::SeqCst);
        Self(inbox)
    }

    #[inline]
    pub fn has_rows(&self) -> bool {
        self.0.has_rows.load(Ordering::Acquire)
    }

    /// Those written since the last call.
    #[inline]
    pub fn take_rows(&self) -> Option<impl Iterator<Item = u32> + use<>> {
        let has_rows = self.has_rows() && self.0.has_rows.swap(false, Ordering::AcqRel);
        has_rows.then(|| std::mem::take(&mut *self.0.rows.lock()).rows())
    }

    fn is(&self, inbox: &Arc<Inbox>) -> bool {
        Arc::ptr_eq(&self.0, inbox)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _delay = forks::delay();
        LISTENERS.write().unwrap_or_else(PoisonError::into_inner).retain(|(_, inbox)| !self.is(inbox));
        LISTENER_COUNT.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Call once the row is in the file. The writer's own listener is passed over.
pub(crate) fn announce(file: FileId, row: u32, own: Option<&Listener>) {
    if LISTENER_COUNT.load(Ordering::SeqCst) > 0 {
        let _delay = forks::delay();
        let listeners = LISTENERS.read().unwrap_or_else(PoisonError::into_inner);
        let others = listeners.iter().filter(|(heard, inbox)| *heard == file && !own.is_some_and(|own| own.is(inbox)));
        others.for_each(|(_, inbox)| inbox.add(row));
    }
}
