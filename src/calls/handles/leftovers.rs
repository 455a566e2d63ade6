//! The handles that are open when the process exits or forks. Nothing here waits for a handle that is in use.

use std::panic::catch_unwind;

use apace_value::Result;

#[cfg(unix)]
use super::SLOTS;
use super::{Entry, Handle, Object};

pub fn write_idle_tables() {
    for handle in Handle::ROOT.descendants() {
        crate::far::write_if_idle(handle);
        // One table that fails must not cost the others their records.
        _ = catch_unwind(|| handle.write_unless_in_use());
    }
}

/// In a forked child. It loses the connections to servers, those of other threads, which may be halfway through a call, and the tables
/// with a change that the parent is going to write. Its other tables forget the parent's locks.
#[cfg(unix)]
pub fn leave_parents_work() {
    for connection in Handle::ROOT.children() {
        let is_own =
            SLOTS.try_lock(connection.0).is_some_and(|entry| entry.iter().all(|one| one.maker == this_thread()));
        let handles = connection.descendants();
        if crate::far::leave_to_parent(connection)
            || !is_own
            || handles.iter().any(|handle| SLOTS.try_lock(handle.0).is_none())
        {
            connection.abandon();
            continue;
        }
        for handle in handles {
            if let Some(Some(Entry { object: Object::Cursor(cursor), .. })) = SLOTS.try_lock(handle.0).as_deref_mut() {
                let has_locks = cursor.is_table_locked() || !cursor.locked_records().is_empty();
                if cursor.has_pending_change()
                    || has_locks && cursor.rows().and_then(|rows| rows.unlock_table()).is_err()
                {
                    handle.abandon();
                }
            }
        }
    }
}

/// Differs between living threads, and stays the same across a fork.
#[cfg(unix)]
pub(super) fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl Handle {
    /// A cursor's pending change. Any other handle has none.
    pub(crate) fn write_unless_in_use(self) -> Result<()> {
        let write = |entry: &mut Entry| match &mut entry.object {
            Object::Cursor(cursor) if cursor.has_pending_change() => cursor.rows()?.write_record(),
            _ => Ok(()),
        };
        self.try_with(write).unwrap_or(Ok(()))
    }

    pub(crate) fn descendants(self) -> Vec<Self> {
        self.children().into_iter().flat_map(|child| [vec![child], child.descendants()]).flatten().collect()
    }

    #[cfg(unix)]
    fn abandon(self) {
        self.descendants().into_iter().chain([self]).for_each(|handle| SLOTS.abandon(handle.0));
    }
}
