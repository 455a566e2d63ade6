//! The process's one descriptor for each open file.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use apace_value::{Error, Result, ace};

use crate::forks::{Locked, ProcessWide};
use crate::range_lock::HeldRanges;
use crate::{FileId, FileStatus, FileSystem, RawFile, Sharing};

// The vendor's header has no names for the server's codes.
pub(crate) const CANNOT_OPEN: u32 = 7008;
pub(crate) const CANNOT_READ: u32 = 7010;
const NO_SUCH_FILE: u32 = 7041;

/// An exclusive file comes with its path.
type OpenFiles = BTreeMap<(u64, u64), (Weak<SharedFile>, Option<PathBuf>)>;

static OPEN_FILES: ProcessWide<OpenFiles> = ProcessWide::new(BTreeMap::new());
static EXCLUSIVE_HOLDS: AtomicU64 = AtomicU64::new(0);

fn open_files() -> Locked<'static, OpenFiles> {
    OPEN_FILES.lock()
}

/// In a forked child, the parent's locks are another process's.
#[cfg(unix)]
pub(crate) fn forget_locks() {
    let files: Vec<_> = open_files().values().filter_map(|(file, _)| file.upgrade()).collect();
    for file in files {
        file.held.get().clear();
        *file.journal.lock() = Weak::new();
        if file.exclusive_epoch.is_some() {
            open_files().remove(&(file.id.device, file.id.inode));
        }
    }
}

/// Closes when its last user drops it.
pub struct SharedFile {
    pub(crate) raw: Box<dyn RawFile>,
    pub(crate) held: HeldRanges,
    /// If the file is a journal.
    pub(crate) journal: ProcessWide<Weak<crate::Journal>>,
    writes: AtomicU64,
    is_half_written: AtomicBool,
    pub id: FileId,
    pub(crate) has_stamps: bool,
    /// The path that first opened the file.
    path: PathBuf,
    pub exclusive_epoch: Option<u64>,
}

impl SharedFile {
    /// The file that the path names now, and its size.
    pub fn open(system: &dyn FileSystem, path: &Path, sharing: Sharing) -> Result<(Arc<Self>, u64)> {
        Self::open_with(system, path, sharing, crate::close_idle_files)
    }

    /// Closing idle files may itself open a journal, so a journal's open closes none.
    pub(crate) fn open_journal(path: &Path) -> Result<Arc<Self>> {
        Ok(Self::open_with(&crate::Files, path, Sharing::Shared, || {})?.0)
    }

    fn open_with(system: &dyn FileSystem, path: &Path, sharing: Sharing, make_way: fn()) -> Result<(Arc<Self>, u64)> {
        let refuse = |error: io::Error| {
            let is_missing = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
            let (code, cause) = if is_missing {
                (NO_SUCH_FILE, "there is no such file".into())
            } else {
                (CANNOT_OPEN, error.to_string())
            };
            Error::new(code, format!("Cannot open {}: {cause}", path.display()))
        };
        let raw = system.open(path, sharing).map_err(refuse)?;
        let FileStatus { id, size, stamp } = raw.status().map_err(refuse)?;

        // A descriptor that is only idle must not decide the name or the rights of a new open.
        let is_in_the_way = |known: Arc<Self>| {
            sharing == Sharing::Exclusive || known.path != path || known.raw.is_writable() != raw.is_writable()
        };
        let known = open_files().get(&(id.device, id.inode)).and_then(|(file, _)| file.upgrade());
        if known.is_some_and(is_in_the_way) {
            make_way();
        }
        let mut files = open_files();
        let known = files.get(&(id.device, id.inode)).and_then(|(file, _)| file.upgrade());
        if let Some(file) = known {
            // Dropping the file's last reference takes this lock.
            drop(files);
            return match (sharing, file.exclusive_epoch) {
                (Sharing::Shared, None) => Ok((file, size)),
                (_, None) => Err(refuse(io::Error::other("it is in use"))),
                (_, Some(_)) => Err(refuse(io::Error::other("it is open exclusively"))),
            };
        }
        let exclusive_epoch = (sharing == Sharing::Exclusive).then(|| EXCLUSIVE_HOLDS.fetch_add(1, Ordering::Relaxed));
        let file = Arc::new(Self {
            raw,
            held: HeldRanges::default(),
            journal: ProcessWide::default(),
            writes: AtomicU64::new(0),
            is_half_written: AtomicBool::new(false),
            id,
            has_stamps: stamp.is_some(),
            path: path.to_owned(),
            exclusive_epoch,
        });
        files.insert((id.device, id.inode), (Arc::downgrade(&file), exclusive_epoch.map(|_| path.to_owned())));
        Ok((file, size))
    }

    /// For a recovery: the file as this process has it open already, even exclusively, or else a new open.
    pub(crate) fn join(path: &Path, sharing: Sharing) -> Result<Arc<Self>> {
        let is_alike =
            |(_, own): &&(_, Option<PathBuf>)| own.as_ref().is_some_and(|own| own.file_name() == path.file_name());
        let alike: Vec<_> = open_files().values().filter(is_alike).cloned().collect();
        let is_same =
            |own: &PathBuf| own.canonicalize().is_ok_and(|own| path.canonicalize().is_ok_and(|path| own == path));
        let held = alike.iter().find(|(_, own)| own.as_ref().is_some_and(is_same)).and_then(|(file, _)| file.upgrade());
        let open = |sharing| Self::open(&crate::Files, path, sharing).map(|opened| opened.0);
        held.map_or_else(|| open(sharing).or_else(|_| open(Sharing::Shared)), Ok)
    }

    /// An empty file, held exclusively. It replaces one of that name in any letter case, unless that is in use.
    pub fn create(system: &dyn FileSystem, path: &Path) -> Result<Arc<Self>> {
        let file = Self::claim(system, path)?;
        file.set_size(0)?;
        Ok(file)
    }

    /// As [`Self::create`], but a file that exists keeps its bytes.
    pub(crate) fn claim(system: &dyn FileSystem, path: &Path) -> Result<Arc<Self>> {
        let path = crate::names::spelling_on_disk(path);
        let refuse = |cause| Error::new(ace::AE_CANNOT_CREATE_FILE, cause);
        system.make(&path).map_err(|error| refuse(format!("Cannot create {}: {error}", path.display())))?;
        let (file, _) = Self::open(system, &path, Sharing::Exclusive).map_err(|error| refuse(error.detail().into()))?;
        file.check_writable().map_err(|error| refuse(error.detail().into()))?;
        Ok(file)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn check_writable(&self) -> Result<()> {
        if self.raw.is_writable() {
            return Ok(());
        }
        Err(Error::new(ace::AE_TABLE_READONLY, format!("There is no permission to write {}", self.path.display())))
    }

    /// Changes with each write by this process, so bytes read since it last changed are as fresh as our own writes.
    #[inline]
    pub fn write_count(&self) -> u64 {
        self.writes.load(Ordering::Acquire)
    }

    /// After a failure, some of the bytes may have been written.
    pub fn write_all(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.change(|raw| {
            let mut done = 0;
            while done < bytes.len() {
                match raw.write_at(offset + done as u64, &bytes[done..]) {
                    Ok(0) => return Err(ErrorKind::WriteZero.into()),
                    Ok(count) => done += count,
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        })
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        self.change(|raw| raw.set_size(size))
    }

    pub fn sync(&self) -> Result<()> {
        self.change(|raw| raw.sync())
    }

    fn change(&self, change: impl FnOnce(&dyn RawFile) -> io::Result<()>) -> Result<()> {
        self.check_whole()?;
        let outcome = change(&*self.raw);
        self.writes.fetch_add(1, Ordering::Release);
        outcome
            .map_err(|error| Error::new(ace::AE_WRITE_FAILED, format!("Cannot write {}: {error}", self.path.display())))
    }

    /// Makes every later read and write fail.
    pub(crate) fn refuse_use(&self) {
        self.is_half_written.store(true, Ordering::Release);
    }

    fn check_whole(&self) -> Result<()> {
        match self.is_half_written.load(Ordering::Acquire) {
            true => Err(self.unreadable("a pack or restructure failed halfway. Close the table and open it again")),
            false => Ok(()),
        }
    }

    pub fn status(&self) -> Result<FileStatus> {
        self.raw.status().map_err(|error| self.unreadable(&error.to_string()))
    }

    /// Fills the buffer unless the file ends first, and says how much it read.
    pub fn read_up_to(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        self.check_whole()?;
        let mut filled = 0;
        while filled < buffer.len() {
            match self.raw.read_at(offset + filled as u64, &mut buffer[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(self.unreadable_at(offset + filled as u64, &error.to_string())),
            }
        }
        Ok(filled)
    }

    /// `what` names the bytes, for the error if the file ends before them.
    pub fn read_exactly(&self, offset: u64, buffer: &mut [u8], what: &str) -> Result<()> {
        let count = self.read_up_to(offset, buffer)?;
        if count < buffer.len() {
            return Err(
                self.unreadable_at(offset + count as u64, &format!("the file is cut short, and ends before {what}"))
            );
        }
        Ok(())
    }

    #[cold]
    pub fn unreadable_at(&self, offset: u64, cause: &str) -> Error {
        self.unreadable(&format!("{cause} (offset {offset})"))
    }

    pub fn unreadable(&self, cause: &str) -> Error {
        Error::new(CANNOT_READ, format!("Cannot read {}: {cause}", self.path.display()))
    }
}

impl Drop for SharedFile {
    fn drop(&mut self) {
        let mut files = open_files();
        let key = (self.id.device, self.id.inode);
        // Another thread may have opened the file afresh already.
        if files.get(&key).is_some_and(|(file, _)| file.strong_count() == 0) {
            files.remove(&key);
        }
    }
}
