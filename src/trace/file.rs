//! Each process's own trace file.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, process, ptr};

use super::paths::Folders;
use super::secrets::Secrets;

const HEADER: &str =
    "# The calls of a program, recorded by APACE_TRACE. It holds the data that they passed.\ncase trace\n";

/// What earlier calls mean for the spelling of later ones.
#[derive(Default)]
pub struct Memory {
    pub folders: Folders,
    pub secrets: Secrets,
}

struct Trace {
    process: u32,
    /// Opened at the first call.
    state: Mutex<(Option<File>, Memory)>,
}

pub fn wanted_path() -> Option<&'static Path> {
    static PATH: OnceLock<Option<PathBuf>> = OnceLock::new();
    PATH.get_or_init(|| std::path::absolute(env::var_os("APACE_TRACE")?).ok()).as_deref()
}

/// A child of `fork` starts its own: its copy of the parent's lock may be held for ever.
fn own_trace() -> &'static Trace {
    static CURRENT: AtomicPtr<Trace> = AtomicPtr::new(ptr::null_mut());
    loop {
        let current = CURRENT.load(Ordering::Acquire);
        // SAFETY: it is null, or a box that is never freed.
        if let Some(trace) = unsafe { current.as_ref() }.filter(|trace| trace.process == process::id()) {
            return trace;
        }
        let new = Box::into_raw(Box::new(Trace { process: process::id(), state: Mutex::default() }));
        _ = CURRENT.compare_exchange(current, new, Ordering::AcqRel, Ordering::Acquire);
    }
}

/// `run.cases`, or else the first of `run-2.cases`, `run-3.cases` and so on that does not exist.
fn create(wanted: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let (mut path, mut number) = (wanted.to_owned(), 1u64);
    loop {
        match options.open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            opened => return opened.and_then(|mut file| file.write_all(HEADER.as_bytes()).map(|()| file)),
        }
        let mut name = OsString::from(wanted.file_stem().unwrap_or_default());
        name.push(format!("-{number}"));
        path = wanted.with_file_name(name).with_added_extension(wanted.extension().unwrap_or_default());
    }
}

/// Nothing is buffered, so a crash loses no line. If the file fails, the program goes on without a trace.
pub fn append(line: impl FnOnce(&mut Memory) -> String) {
    let Some(path) = wanted_path() else { return };
    let (file, memory) = &mut *own_trace().state.lock().unwrap_or_else(PoisonError::into_inner);
    if !super::MAY_BE_ON.load(Ordering::Relaxed) {
        return;
    }
    let opened = file.take().map_or_else(|| create(path), Ok);
    if let Err(error) = opened.and_then(|opened| file.insert(opened).write_all((line(memory) + "\n").as_bytes())) {
        super::stop();
        _ = writeln!(io::stderr(), "APACE_TRACE: cannot write {}: {error}", path.display());
    }
}
