#![allow(unsafe_code)]

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use apace_value::CodePage;

use crate::{FileId, FileStatus, Sharing};

const SHARE_READ_AND_WRITE: u32 = 3;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetACP() -> u32;
}

pub(crate) fn open(path: &Path, sharing: Sharing) -> io::Result<File> {
    let share_mode = if sharing == Sharing::Shared { SHARE_READ_AND_WRITE } else { 0 };
    OpenOptions::new().read(true).share_mode(share_mode).open(path)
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
fn ansi_code_page() -> CodePage {
    CodePage::from_number(GetACP() as u16).unwrap_or(CodePage::WINDOWS_1252)
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    ansi_code_page().decode(bytes).replace('/', "\\").into()
}

pub(crate) fn path_to_bytes(path: &Path) -> Vec<u8> {
    ansi_code_page().encode(&path.to_string_lossy()).into_owned()
}
