//! The file system that the engine works on: the disk, unless a test has put its own in that place.

use std::cell::Cell;
use std::io;
use std::path::Path;

use crate::{Disk, FileSystem, RawFile, Sharing, fence};

thread_local! {
    static SYSTEM: Cell<&'static dyn FileSystem> = const { Cell::new(&Disk) };
}

pub struct Files;

/// For all that this thread opens, makes or removes during `work`.
pub fn with_file_system<T>(system: &'static dyn FileSystem, work: impl FnOnce() -> T) -> T {
    let before = SYSTEM.replace(system);
    let outcome = work();
    SYSTEM.set(before);
    outcome
}

impl FileSystem for Files {
    fn open(&self, path: &Path, sharing: Sharing) -> io::Result<Box<dyn RawFile>> {
        fence::check(path)?;
        SYSTEM.get().open(path, sharing)
    }

    fn surely_lacks(&self, path: &Path) -> bool {
        fence::may_look_at(path) && SYSTEM.get().surely_lacks(path)
    }

    fn make(&self, path: &Path) -> io::Result<()> {
        fence::check(path)?;
        SYSTEM.get().make(path)
    }

    fn make_hidden(&self, path: &Path, model: &Path) -> io::Result<()> {
        fence::check(path)?;
        SYSTEM.get().make_hidden(path, model)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fence::check(path)?;
        SYSTEM.get().remove(path)
    }

    fn sync_name(&self, path: &Path) -> io::Result<()> {
        SYSTEM.get().sync_name(path)
    }
}
