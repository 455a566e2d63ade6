#![allow(unsafe_code)]

use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::path::{Path, PathBuf};

use apace_value::CodePage;

use crate::{FileId, FileStatus, Sharing};

const SHARE_READ_AND_WRITE: u32 = 3;
const LOCK_VIOLATION: i32 = 33;

#[repr(C)]
#[derive(Default)]
struct Overlapped {
    internal: [usize; 2],
    offset: [u32; 2],
    event: usize,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetACP() -> u32;
    safe fn GetLocalTime(time: &mut [u16; 8]);
    fn LockFile(file: RawHandle, start_low: u32, start_high: u32, length_low: u32, length_high: u32) -> i32;
    fn LockFileEx(
        file: RawHandle,
        flags: u32,
        unused: u32,
        length_low: u32,
        length_high: u32,
        at: *mut Overlapped,
    ) -> i32;
    fn UnlockFile(file: RawHandle, start_low: u32, start_high: u32, length_low: u32, length_high: u32) -> i32;
    safe fn VirtualQuery(address: usize, region: &mut [usize; 8], size: usize) -> usize;
}

pub(crate) type OpenFile = File;

/// Windows 7 has no call for it, but a stack is one allocation. Its base is the second word of a region's description.
pub(super) fn lowest_stack_address() -> Option<usize> {
    let mut region = [0; 8];
    (VirtualQuery((&raw const region).addr(), &mut region, size_of::<[usize; 8]>()) != 0).then_some(region[1])
}

/// Windows sends no signal to a thread.
pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// The file, and whether it may be written.
pub(crate) fn open(path: &Path, sharing: Sharing) -> io::Result<(File, bool)> {
    let share_mode = if sharing == Sharing::Shared { SHARE_READ_AND_WRITE } else { 0 };
    let open = |write| OpenOptions::new().read(true).write(write).share_mode(share_mode).open(path);
    open(true).map(|file| (file, true)).or_else(|_| Ok((open(false)?, false)))
}

pub(crate) fn try_lock(file: &File, bytes: &Range<u64>, _is_writable: bool) -> io::Result<bool> {
    match call_on_range(LockFile, file, bytes) {
        Err(error) if error.raw_os_error() == Some(LOCK_VIOLATION) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub(crate) fn try_lock_shared(file: &File, bytes: &Range<u64>) -> io::Result<bool> {
    const FAIL_IMMEDIATELY: u32 = 1;
    let [offset, [low, high]] = [bytes.start, bytes.end - bytes.start].map(|wide| [wide as u32, (wide >> 32) as u32]);
    let mut at = Overlapped { offset, ..Overlapped::default() };
    // SAFETY: the handle is open during the call, which has finished with `at` when it returns.
    let is_locked = unsafe { LockFileEx(file.as_raw_handle(), FAIL_IMMEDIATELY, 0, low, high, &mut at) } != 0;
    match (!is_locked).then(io::Error::last_os_error) {
        Some(error) if error.raw_os_error() != Some(LOCK_VIOLATION) => Err(error),
        _ => Ok(is_locked),
    }
}

pub(crate) fn unlock(file: &File, bytes: &Range<u64>) -> io::Result<()> {
    call_on_range(UnlockFile, file, bytes)
}

fn call_on_range(
    call: unsafe extern "system" fn(RawHandle, u32, u32, u32, u32) -> i32,
    file: &File,
    bytes: &Range<u64>,
) -> io::Result<()> {
    let (start, length) = (bytes.start, bytes.end - bytes.start);
    // SAFETY: the handle is open during the call.
    match unsafe {
        call(file.as_raw_handle(), start as u32, (start >> 32) as u32, length as u32, (length >> 32) as u32)
    } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub(crate) fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<usize> {
    file.seek_write(bytes, offset)
}

/// Windows may put off updating a file's times while another handle writes to it.
pub(crate) fn has_reliable_stamps(_: &File) -> bool {
    false
}

pub(crate) fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub(crate) fn status(file: &File) -> io::Result<FileStatus> {
    let information = winapi_util::file::information(file)?;
    let id = FileId { device: information.volume_serial_number(), inode: information.file_index() };
    Ok(FileStatus { id, size: information.file_size(), stamp: None })
}

/// Programs pass file names in the system's ANSI code page.
pub fn ansi_code_page() -> CodePage {
    CodePage::from_number(GetACP() as u16).unwrap_or(CodePage::WINDOWS_1252)
}

/// No stamp is trusted here, so there is nothing to compare.
pub(crate) fn status_at(_path: &Path) -> Option<FileStatus> {
    None
}

/// A look would be an open too.
pub(crate) fn surely_lacks(_path: &Path) -> bool {
    false
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    ansi_code_page().decode(bytes).replace('/', "\\").into()
}

pub(crate) fn path_to_bytes(path: &Path) -> Vec<u8> {
    ansi_code_page().encode(&path.to_string_lossy()).into_owned()
}

/// Year, month, day, hour, minute and second.
pub(crate) fn local_clock() -> [i32; 6] {
    let mut now = [0; 8];
    GetLocalTime(&mut now);
    [0, 1, 3, 4, 5, 6].map(|part| now[part].into())
}
