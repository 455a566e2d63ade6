//! Getting a table's files for oneself.

use std::io::Write;
use std::path::Path;

use apace_value::{Error, Result, ace};

use crate::draft::PIECE;
use crate::{Files, SharedFile, Sharing, TableFile, journal_path};

/// Covers the byte that each user of a journal locks.
const JOURNAL_LOCKS: std::ops::Range<u64> = 0..1 << 31;

impl TableFile {
    /// On Linux an exclusive open succeeds beside users who hold no lock. Call this before the journal is opened.
    pub fn check_alone(&self) -> Result<()> {
        let journal = SharedFile::open(&Files, &journal_path(self.path()), Sharing::Shared);
        let has_writer =
            journal.map_or(Ok(false), |(file, _)| file.try_lock(JOURNAL_LOCKS).map(|lock| lock.is_none()))?;
        let user = other_process_with(self.path()).map(|id| format!("Process {id}"));
        match user.or(has_writer.then(|| "Another program".into())) {
            Some(user) => {
                Err(Error::new(ace::AE_TABLE_NOT_SHARED, format!("{user} has {} open", self.path().display())))
            }
            None => Ok(()),
        }
    }
}

/// Among the processes whose descriptors this user may see.
fn other_process_with(path: &Path) -> Option<u32> {
    let path = path.canonicalize().ok().filter(|_| cfg!(target_os = "linux"))?;
    Path::new("/proc").read_dir().ok()?.flatten().find_map(|process| {
        let id = process.file_name().to_str()?.parse().ok().filter(|&id| id != std::process::id())?;
        let mut descriptors = process.path().join("fd").read_dir().ok()?.flatten();
        descriptors.any(|descriptor| descriptor.path().read_link().is_ok_and(|target| target == path)).then_some(id)
    })
}

/// Makes a new file with the bytes and the permissions of one that this process may hold exclusively.
pub fn duplicate(from: &Path, to: &Path) -> Result<()> {
    let failed = |error| Error::new(ace::AE_WRITE_FAILED, format!("Cannot write {}: {error}", to.display()));
    let (source, mut piece, mut offset) = (SharedFile::join(from, Sharing::Shared)?, vec![0; PIECE], 0);
    let mut copy = std::fs::File::create_new(to).map_err(failed)?;
    // Some file systems have no permissions to set.
    _ = crate::copy_access(from, &copy);
    while let count @ 1.. = source.read_up_to(offset, &mut piece)? {
        copy.write_all(&piece[..count]).map_err(failed)?;
        offset += count as u64;
    }
    copy.sync_all().map_err(failed)
}
