#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Here `flock` always collides with a byte-range lock, so the one keeps out the other's users too.
pub(super) fn needs_flock(_: &File) -> bool {
    false
}

pub(crate) fn has_reliable_stamps(_: &File) -> bool {
    false
}

/// Empty if the file has no name.
pub(super) fn path_of(descriptor: RawFd) -> PathBuf {
    let mut path = [0u8; libc::PATH_MAX as usize];
    // SAFETY: the buffer has the size that the call asks for.
    unsafe { libc::fcntl(descriptor, libc::F_GETPATH, path.as_mut_ptr()) };
    OsStr::from_bytes(path.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

pub(super) fn lowest_stack_address() -> Option<usize> {
    // SAFETY: the thread is this one.
    unsafe {
        let thread = libc::pthread_self();
        libc::pthread_get_stackaddr_np(thread).addr().checked_sub(libc::pthread_get_stacksize_np(thread))
    }
}
