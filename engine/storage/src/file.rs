//! The traits that all file access goes through, and their implementation on the operating system's files.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use crate::os;

/// A file system's clock may tick this coarsely, so a second write within it may leave the same stamp.
const SETTLING_TIME: Duration = Duration::from_secs(2);

static TRUSTS_STAMPS: AtomicBool = AtomicBool::new(true);

/// A program that writes through a memory mapping leaves no stamp.
pub fn set_trust_in_stamps(trusts: bool) {
    TRUSTS_STAMPS.store(trusts, Relaxed);
}

pub fn trusts_stamps() -> bool {
    TRUSTS_STAMPS.load(Relaxed)
}

/// Identifies a file whichever path names it. The system may reuse it once the file is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

/// What a write to the file changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub size: u64,
    /// Nanoseconds from 1970.
    pub modified: i128,
    pub changed: i128,
}

impl Stamp {
    /// Whether any write from now on must give another stamp.
    pub fn is_settled(&self) -> bool {
        self.was_settled_at(SystemTime::now())
    }

    pub(crate) fn was_settled_at(&self, moment: SystemTime) -> bool {
        // Every write sets the change time, and no program can set it back or forward.
        let moment = moment.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        trusts_stamps() && self.changed <= moment.saturating_sub(SETTLING_TIME).as_nanos() as i128
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStatus {
    pub id: FileId,
    pub size: u64,
    /// `None` where stamps cannot be trusted: on network and FUSE file systems, and on Windows.
    pub stamp: Option<Stamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharing {
    #[default]
    Shared,
    Exclusive,
}

pub trait FileSystem {
    /// For writing too, where that is permitted.
    fn open(&self, path: &Path, sharing: Sharing) -> io::Result<Box<dyn RawFile>>;

    /// A quick look that may save an open. False says nothing.
    fn surely_lacks(&self, _path: &Path) -> bool {
        false
    }

    /// Makes an empty file and its folders, unless there is a file already.
    fn make(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        match File::create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => made.map(drop),
        }
    }

    /// As [`Self::make`], for a file of Apace's own that all who may use `model` must be able to use.
    fn make_hidden(&self, path: &Path, model: &Path) -> io::Result<()> {
        match os::own_files::create_hidden(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => made.map(|file| _ = os::own_files::copy_access(model, &file)),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        std::fs::remove_file(path)
    }

    /// Returns once the disk has the file's entry in its folder.
    fn sync_name(&self, path: &Path) -> io::Result<()> {
        os::own_files::sync_folder(&Path::new(".").join(path.parent().unwrap_or(path)))
    }
}

pub(crate) fn is_forbidden(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, NotFound, PermissionDenied, ReadOnlyFilesystem};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | InvalidFilename | NotFound)
}

pub trait RawFile: Send + Sync {
    /// May read less than was asked for. Reads nothing at the end of the file.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    fn status(&self) -> io::Result<FileStatus>;

    fn is_writable(&self) -> bool;

    /// May write less than was given.
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<usize>;

    fn set_size(&self, size: u64) -> io::Result<()>;

    /// Returns once the disk has what was written.
    fn sync(&self) -> io::Result<()>;

    /// Does not wait. False if another process holds any of the bytes.
    fn try_lock(&self, bytes: &Range<u64>) -> io::Result<bool>;

    /// As [`Self::try_lock`], but other processes may lock the bytes in the same way.
    fn try_lock_shared(&self, bytes: &Range<u64>) -> io::Result<bool>;

    fn unlock(&self, bytes: &Range<u64>) -> io::Result<()>;
}

/// The operating system's files.
pub struct Disk;

struct DiskFile {
    file: os::OpenFile,
    is_writable: bool,
    has_reliable_stamps: bool,
}

impl FileSystem for Disk {
    fn open(&self, path: &Path, sharing: Sharing) -> io::Result<Box<dyn RawFile>> {
        let (file, is_writable) = os::open(path, sharing)?;
        Ok(Box::new(DiskFile { has_reliable_stamps: os::has_reliable_stamps(&file), file, is_writable }))
    }

    fn surely_lacks(&self, path: &Path) -> bool {
        os::surely_lacks(path)
    }
}

impl RawFile for DiskFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        os::read_at(&self.file, offset, buffer)
    }

    fn status(&self) -> io::Result<FileStatus> {
        let status = os::status(&self.file)?;
        Ok(FileStatus { stamp: status.stamp.filter(|_| self.has_reliable_stamps), ..status })
    }

    fn is_writable(&self) -> bool {
        self.is_writable
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        os::write_at(&self.file, offset, bytes)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        if self.is_writable { self.file.sync_data() } else { Ok(()) }
    }

    fn try_lock(&self, bytes: &Range<u64>) -> io::Result<bool> {
        os::try_lock(&self.file, bytes, self.is_writable)
    }

    fn try_lock_shared(&self, bytes: &Range<u64>) -> io::Result<bool> {
        os::try_lock_shared(&self.file, bytes)
    }

    fn unlock(&self, bytes: &Range<u64>) -> io::Result<()> {
        os::unlock(&self.file, bytes)
    }
}
