//! The disk, with a test's own code in the way of its reads and writes.

use std::io;
use std::ops::Range;
use std::path::Path;

use crate::{Disk, FileStatus, FileSystem, RawFile, Sharing};

pub trait Interceptor: Clone + Send + Sync + 'static {
    fn read_at(&self, file: &dyn RawFile, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        file.read_at(offset, buffer)
    }

    fn write_at(&self, file: &dyn RawFile, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        file.write_at(offset, bytes)
    }

    fn is_writable(&self, file: &dyn RawFile) -> bool {
        file.is_writable()
    }
}

struct Intercepted<I>(Box<dyn RawFile>, I);

impl<I: Interceptor> FileSystem for I {
    fn open(&self, path: &Path, sharing: Sharing) -> io::Result<Box<dyn RawFile>> {
        Ok(Box::new(Intercepted(Disk.open(path, sharing)?, self.clone())))
    }
}

impl<I: Interceptor> RawFile for Intercepted<I> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read_at(&*self.0, offset, buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.1.write_at(&*self.0, offset, bytes)
    }

    fn status(&self) -> io::Result<FileStatus> {
        self.0.status()
    }

    fn is_writable(&self) -> bool {
        self.1.is_writable(&*self.0)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.0.set_size(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync()
    }

    fn try_lock(&self, bytes: &Range<u64>) -> io::Result<bool> {
        self.0.try_lock(bytes)
    }

    fn try_lock_shared(&self, bytes: &Range<u64>) -> io::Result<bool> {
        self.0.try_lock_shared(bytes)
    }

    fn unlock(&self, bytes: &Range<u64>) -> io::Result<()> {
        self.0.unlock(bytes)
    }
}
