//! The traits that all file access goes through, and their implementation on the operating system's files.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::os;

/// A file system's clock may tick this coarsely, so a second write within it may leave the same stamp.
const SETTLING_TIME: Duration = Duration::from_secs(2);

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
        // Every write sets the change time, and no program can set it back or forward.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.changed <= now.saturating_sub(SETTLING_TIME).as_nanos() as i128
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
    fn open(&self, path: &Path, sharing: Sharing) -> io::Result<Box<dyn RawFile>>;
}

pub trait RawFile: Send + Sync {
    /// May read less than was asked for. Reads nothing at the end of the file.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize>;

    fn status(&self) -> io::Result<FileStatus>;
}

/// The operating system's files.
pub struct Disk;

struct DiskFile {
    file: File,
    has_reliable_stamps: bool,
}

impl FileSystem for Disk {
    fn open(&self, path: &Path, sharing: Sharing) -> io::Result<Box<dyn RawFile>> {
        let file = os::open(path, sharing)?;
        Ok(Box::new(DiskFile { has_reliable_stamps: os::has_reliable_stamps(&file), file }))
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
}
