//! A lock belongs to an open file, which a forked child would share with its parent. So the child opens each anew.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::fs::{File, OpenOptions};
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::os::fd::{AsRawFd, RawFd};

use super::system::path_of;
use crate::forks::{self, ProcessWide};

static DESCRIPTORS: ProcessWide<BTreeSet<RawFd>> = ProcessWide::new(BTreeSet::new());

pub(crate) struct OpenFile {
    file: ManuallyDrop<File>,
    pub(super) is_exclusive: bool,
}

impl OpenFile {
    pub(super) fn new(open: impl FnOnce() -> io::Result<File>) -> io::Result<Self> {
        let _delay = forks::delay();
        let file = open()?;
        DESCRIPTORS.lock().insert(file.as_raw_fd());
        Ok(Self { file: ManuallyDrop::new(file), is_exclusive: false })
    }
}

impl Deref for OpenFile {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // Closing would not do: a child that is just starting has a copy of the descriptor.
        if self.is_exclusive {
            super::unix::unlock_whole_file(&self.file);
        }
        let _delay = forks::delay();
        DESCRIPTORS.lock().remove(&self.file.as_raw_fd());
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.file) };
    }
}

/// A file that cannot be opened again is replaced by a folder, on which every read, write and lock fails.
pub(crate) fn reopen_files() {
    for &descriptor in DESCRIPTORS.lock().iter() {
        // SAFETY: a listed descriptor is open, and stays so under its number.
        unsafe {
            let is_writable = libc::fcntl(descriptor, libc::F_GETFL) & libc::O_ACCMODE == libc::O_RDWR;
            let again = OpenOptions::new().read(true).write(is_writable).open(path_of(descriptor));
            if let Ok(again) = again.or_else(|_| File::open("/")) {
                libc::dup2(again.as_raw_fd(), descriptor);
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
    }
}
