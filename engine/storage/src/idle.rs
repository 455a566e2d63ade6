//! Files that stay open between their uses, and the proof that a new open would find the same.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use crate::forks::ProcessWide;
use crate::{FileStatus, SharedFile, TableFile, os};

/// In the whole process.
const MOST_HELD: usize = 16;

/// The latest last. Values are dropped under the lock, so that their files are closed by the time another thread has it.
static HELD: ProcessWide<Vec<Arc<dyn Any + Send + Sync>>> = ProcessWide::new(Vec::new());

/// A value with open files, which goes early if they are in anyone's way.
pub struct Idle<T>(Weak<T>);

impl<T: Any + Send + Sync> Idle<T> {
    pub fn new(value: T) -> Self {
        let (value, mut held) = (Arc::new(value), HELD.lock());
        if held.len() == MOST_HELD {
            held.remove(0);
        }
        held.push(value.clone());
        Self(Arc::downgrade(&value))
    }

    pub fn value(&self) -> &Weak<T> {
        &self.0
    }
}

impl<T> Drop for Idle<T> {
    fn drop(&mut self) {
        stop_holding(&self.0);
    }
}

/// Ends an [`Idle`] early.
pub fn stop_holding<T>(value: &Weak<T>) {
    HELD.lock().retain(|held| !std::ptr::addr_eq(Arc::as_ptr(held), value.as_ptr()));
}

pub fn close_idle_files() {
    HELD.lock().clear();
}

/// A path, and the file that it named.
#[derive(Debug)]
pub struct Witness(PathBuf, FileStatus);

impl Witness {
    /// `None` unless the file's stamp vouches for all that was read from it since that moment.
    pub(crate) fn of(file: &SharedFile, path: &Path, since: SystemTime) -> Option<Self> {
        // On a network share, asking would be a round trip.
        let status = file.has_stamps.then(|| file.status())?.ok()?;
        status.stamp?.was_settled_at(since).then(|| Self(path.to_owned(), status))
    }

    /// Whether the path still names that file, unchanged.
    pub fn holds(&self) -> bool {
        os::status_at(&self.0) == Some(self.1)
    }
}

impl TableFile {
    /// For the table and its memo file, which were opened after that moment.
    pub fn witnesses(&self, since: SystemTime) -> Option<Vec<Witness>> {
        let mut all = vec![Witness::of(&self.file, self.path(), since)?];
        if let Some(memos) = &self.memo_file {
            let memos = memos.as_ref().ok()?;
            all.push(Witness::of(&memos.file, &memos.path, since)?);
        }
        Some(all)
    }
}
