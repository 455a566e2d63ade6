//! The pages of index files that were closed lately. The next statement that opens one finds them here.

use crate::FileId;
use crate::forks::ProcessWide;

const MOST_FILES: usize = 8;

/// The latest last.
pub(super) struct Parked<T>(ProcessWide<Vec<(FileId, T)>>);

impl<T> Parked<T> {
    pub const fn new() -> Self {
        Self(ProcessWide::new(Vec::new()))
    }

    pub fn take(&self, file: FileId) -> Option<T> {
        let mut parked = self.0.lock();
        parked.iter().position(|(id, _)| *id == file).map(|nth| parked.remove(nth).1)
    }

    pub fn put(&self, file: FileId, pages: T) {
        let mut parked = self.0.lock();
        parked.retain(|(id, _)| *id != file);
        if parked.len() == MOST_FILES {
            parked.remove(0);
        }
        parked.push((file, pages));
    }
}
