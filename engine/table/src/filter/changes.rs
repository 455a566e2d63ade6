//! Tells this process's AOFs which rows its cursors have written.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use apace_storage::FileId;

use super::RowBits;

static LISTENERS: RwLock<Vec<(FileId, Arc<Inbox>)>> = RwLock::new(Vec::new());
/// Spares writers the lock while there are no AOFs.
static LISTENER_COUNT: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Inbox {
    has_rows: AtomicBool,
    rows: Mutex<RowBits>,
}

impl Inbox {
    fn add(&self, row: u32) {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner).set(row, true);
        self.has_rows.store(true, Ordering::Release);
    }
}

/// Hears of the rows written to a file, until it is dropped.
pub(super) struct Listener(Arc<Inbox>);

impl Listener {
    pub fn new(file: FileId) -> Self {
        let inbox = Arc::new(Inbox::default());
        LISTENERS.write().unwrap_or_else(PoisonError::into_inner).push((file, inbox.clone()));
        LISTENER_COUNT.fetch_add(1, Ordering::SeqCst);
        Self(inbox)
    }

    /// Those written since the last call.
    #[inline]
    pub fn take_rows(&self) -> Option<RowBits> {
        let has_rows = self.0.has_rows.load(Ordering::Acquire) && self.0.has_rows.swap(false, Ordering::AcqRel);
        has_rows.then(|| std::mem::take(&mut *self.0.rows.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn is(&self, inbox: &Arc<Inbox>) -> bool {
        Arc::ptr_eq(&self.0, inbox)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        LISTENERS.write().unwrap_or_else(PoisonError::into_inner).retain(|(_, inbox)| !self.is(inbox));
        LISTENER_COUNT.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Call once the row is in the file. The writer's own listener is passed over.
pub(super) fn announce(file: FileId, row: u32, own: Option<&Listener>) {
    if LISTENER_COUNT.load(Ordering::SeqCst) > 0 {
        let listeners = LISTENERS.read().unwrap_or_else(PoisonError::into_inner);
        let others = listeners.iter().filter(|(heard, inbox)| *heard == file && !own.is_some_and(|own| own.is(inbox)));
        others.for_each(|(_, inbox)| inbox.add(row));
    }
}
