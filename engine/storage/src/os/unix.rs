#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::OpenFile;
use super::system::needs_flock;
use crate::{FileId, FileStatus, Sharing, Stamp};

/// The file, and whether it may be written.
pub(crate) fn open(path: &Path, sharing: Sharing) -> io::Result<(OpenFile, bool)> {
    // Opening a named pipe would wait for its other end.
    let open =
        |write| OpenFile::new(|| OpenOptions::new().read(true).write(write).custom_flags(libc::O_NONBLOCK).open(path));
    let (mut file, is_writable) = match open(true) {
        Ok(file) => (file, true),
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(error),
        Err(_) => (open(false)?, false),
    };
    file.is_exclusive = sharing == Sharing::Exclusive;
    if file.is_exclusive && !lock_whole_file(&file, is_writable)? {
        return Err(io::Error::other("it is in use"));
    }
    Ok((file, is_writable))
}

/// The vendor's engine sees only `fcntl` locks, and Harbour only `flock`.
fn lock_whole_file(file: &File, is_writable: bool) -> io::Result<bool> {
    // SAFETY: the descriptor is open during the call.
    let flock = || is_granted(unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) });
    // An empty range means the whole file.
    Ok(try_lock(file, &(0..0), is_writable)? && (!needs_flock(file) || flock()?))
}

pub(super) fn unlock_whole_file(file: &File) {
    // If either fails, its lock ends when the file closes.
    _ = unlock(file, &(0..0));
    _ = file.unlock();
}

/// A write lock needs write access. A read lock keeps writers out as well.
pub(crate) fn try_lock(file: &File, bytes: &Range<u64>, is_writable: bool) -> io::Result<bool> {
    set_lock(file, bytes, if is_writable { libc::F_WRLCK } else { libc::F_RDLCK } as _)
}

pub(crate) fn try_lock_shared(file: &File, bytes: &Range<u64>) -> io::Result<bool> {
    set_lock(file, bytes, libc::F_RDLCK as _)
}

pub(crate) fn unlock(file: &File, bytes: &Range<u64>) -> io::Result<()> {
    set_lock(file, bytes, libc::F_UNLCK as _).map(drop)
}

fn set_lock(file: &File, bytes: &Range<u64>, l_type: libc::c_short) -> io::Result<bool> {
    let (l_start, l_len) = (bytes.start as _, (bytes.end - bytes.start) as _);
    // SAFETY: `flock` is plain data. The descriptor is open during the call.
    is_granted(unsafe {
        let lock = libc::flock { l_type, l_start, l_len, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock)
    })
}

fn is_granted(result: libc::c_int) -> io::Result<bool> {
    match (result != 0).then(io::Error::last_os_error) {
        None => Ok(true),
        Some(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::PermissionDenied) => Ok(false),
        Some(error) => Err(error),
    }
}

pub(crate) fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

pub(crate) fn status(file: &File) -> io::Result<FileStatus> {
    status_from(&file.metadata()?)
}

/// Of the file that the path names now.
pub(crate) fn status_at(path: &Path) -> Option<FileStatus> {
    status_from(&path.metadata().ok()?).ok()
}

pub(crate) fn surely_lacks(path: &Path) -> bool {
    path.try_exists().is_ok_and(|exists| !exists)
}

fn status_from(metadata: &Metadata) -> io::Result<FileStatus> {
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let nanoseconds = |seconds: i64, fraction: i64| i128::from(seconds) * 1_000_000_000 + i128::from(fraction);
    let stamp = Stamp {
        size: metadata.len(),
        modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
        changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
    };
    Ok(FileStatus {
        id: FileId { device: metadata.dev(), inode: metadata.ino() },
        size: stamp.size,
        stamp: Some(stamp),
    })
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    let with_slashes: Vec<u8> = bytes.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
    OsStr::from_bytes(&with_slashes).into()
}

pub(crate) fn path_to_bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().to_vec()
}

/// Year, month, day, hour, minute and second.
pub(crate) fn local_clock() -> [i32; 6] {
    // SAFETY: `tm` is plain data, which the call fills in.
    let now = unsafe {
        let mut now: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut now);
        now
    };
    [now.tm_year + 1900, now.tm_mon + 1, now.tm_mday, now.tm_hour, now.tm_min, now.tm_sec]
}

/// Threads that start in `work` never take one of the program's signals.
pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the sets are plain data, which the calls fill in.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}
