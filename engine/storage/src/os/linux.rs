#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::{FileId, FileStatus, Sharing, Stamp};

/// ext2 to ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS, ZFS and bcachefs: every write to them passes through this kernel.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0xf2f5_2010, 0x2fc1_2fc1, 0xca45_1a4e];

pub(crate) fn open(path: &Path, sharing: Sharing) -> io::Result<File> {
    // Opening a named pipe would wait for its other end.
    let open = |write| OpenOptions::new().read(true).write(write).custom_flags(libc::O_NONBLOCK).open(path);
    if sharing == Sharing::Shared {
        return open(false);
    }
    // A write lock needs write access. A read lock keeps writers out as well.
    let (file, lock_type) = match open(true) {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
            (open(false)?, libc::F_RDLCK)
        }
        writable => (writable?, libc::F_WRLCK),
    };
    lock_whole_file(&file, lock_type)?;
    Ok(file)
}

/// The vendor's engine sees only `fcntl` locks, and Harbour only `flock`.
fn lock_whole_file(file: &File, lock_type: libc::c_int) -> io::Result<()> {
    // SAFETY: `flock` is plain data, for which zeros mean the whole file. The descriptor is open during the calls.
    let is_locked = unsafe {
        let lock = libc::flock { l_type: lock_type as libc::c_short, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) == 0
            // NFS and SMB turn `flock` into a byte-range lock, which would collide with the one just taken.
            && (is_on_network(file) || libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) == 0)
    };
    if is_locked {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::PermissionDenied => Err(io::Error::other("it is in use")),
        _ => Err(error),
    }
}

fn file_system(file: &File) -> Option<u32> {
    // SAFETY: `statfs` is plain data, which the call fills in.
    unsafe {
        let mut status: libc::statfs = std::mem::zeroed();
        (libc::fstatfs(file.as_raw_fd(), &mut status) == 0).then_some(status.f_type as u32)
    }
}

fn is_on_network(file: &File) -> bool {
    const NFS_CIFS_AND_SMB2: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    file_system(file).is_some_and(|kind| NFS_CIFS_AND_SMB2.contains(&kind))
}

pub(crate) fn has_reliable_stamps(file: &File) -> bool {
    file_system(file).is_some_and(|kind| LOCAL_FILE_SYSTEMS.contains(&kind))
}

pub(crate) fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub(crate) fn status(file: &File) -> io::Result<FileStatus> {
    let metadata = file.metadata()?;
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
