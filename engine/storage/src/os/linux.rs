#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::path::PathBuf;

/// ext2 to ext4, XFS, Btrfs, tmpfs, overlayfs, F2FS, ZFS and bcachefs: every write to them passes through this kernel.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0xf2f5_2010, 0x2fc1_2fc1, 0xca45_1a4e];

fn file_system(file: &File) -> Option<u32> {
    // SAFETY: `statfs` is plain data, which the call fills in.
    unsafe {
        let mut status: libc::statfs = std::mem::zeroed();
        (libc::fstatfs(file.as_raw_fd(), &mut status) == 0).then_some(status.f_type as u32)
    }
}

/// NFS and SMB turn `flock` into a byte-range lock, which would collide with our own.
pub(super) fn needs_flock(file: &File) -> bool {
    const NFS_CIFS_AND_SMB2: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    !file_system(file).is_some_and(|kind| NFS_CIFS_AND_SMB2.contains(&kind))
}

pub(crate) fn has_reliable_stamps(file: &File) -> bool {
    file_system(file).is_some_and(|kind| LOCAL_FILE_SYSTEMS.contains(&kind))
}

pub(super) fn path_of(descriptor: RawFd) -> PathBuf {
    format!("/proc/self/fd/{descriptor}").into()
}

pub(super) fn lowest_stack_address() -> Option<usize> {
    let (mut attributes, mut lowest, mut size) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only after the first call has filled them.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0).then_some(())?;
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        (status == 0).then_some(lowest.addr())
    }
}
