//! A file system over real files that fails, dies or loses power at one chosen call.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::{fs, io};

use apace_storage::{Disk, FileStatus, FileSystem, RawFile, Sharing, with_file_system};

const SECTOR: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// One call of any kind fails. A write gets halfway first.
    Error,
    /// From then on no file grows by more than a byte, and none is made.
    FullDisk,
    /// The process stops. A write stops at the end of its first sector.
    Kill,
    /// As a kill, and the disk keeps only some of what was not synced.
    PowerLoss,
}

#[derive(Default)]
struct State {
    /// With the calls that are still to succeed.
    fault: Option<(Fault, i64)>,
    /// What the disk has of each file that was changed, and whether it has the name.
    synced: BTreeMap<PathBuf, Vec<u8>>,
    listed: BTreeMap<PathBuf, bool>,
}

#[derive(Default)]
pub struct Simulated(Mutex<State>);

struct SimulatedFile {
    file: Box<dyn RawFile>,
    path: PathBuf,
    system: &'static Simulated,
}

#[derive(Clone, Copy, PartialEq)]
enum Call {
    Look,
    Change,
    Growth,
}

fn failure<T>() -> io::Result<T> {
    Err(io::ErrorKind::StorageFull.into())
}

/// The engine takes file systems that last.
#[derive(Clone, Copy)]
pub struct Machine(&'static Simulated, &'static dyn FileSystem);

impl Machine {
    pub fn new() -> Self {
        let system: &'static Simulated = Box::leak(Box::default());
        Self(system, Box::leak(Box::new(Mounted(system))))
    }

    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        with_file_system(self.1, work)
    }

    /// Also says whether the fault struck. Afterwards the machine works again.
    pub fn run_until<T>(self, fault: Fault, sound_calls: u32, work: impl FnOnce() -> T) -> (T, bool) {
        self.0.state().fault = Some((fault, sound_calls.into()));
        let outcome = self.run(work);
        (outcome, self.0.state().fault.take().is_some_and(|(_, left)| left < 0))
    }

    /// Each sector and each name that was not synced is kept or lost. A file grows only together with its bytes.
    pub fn lose_power(self, seed: u64) {
        let (State { synced, listed, .. }, mut random) =
            (std::mem::take(&mut *self.0.state()), fastrand::Rng::with_seed(seed));
        let chance = [0, 50, 90][seed as usize % 3];
        let mut is_kept = || random.u32(..100) < chance;
        for (path, mut bytes) in synced {
            let now = fs::read(&path).ok();
            let exists = if is_kept() { now.is_some() } else { listed[&path] };
            let now = now.unwrap_or_else(|| bytes.clone());
            for (old, new) in bytes.chunks_mut(SECTOR).zip(now.chunks(SECTOR)).filter(|_| is_kept()) {
                old.iter_mut().zip(new).for_each(|(old, new)| *old = *new);
            }
            if is_kept() {
                let shared = bytes.len().min(now.len());
                let tail = if now.len() > shared { shared / SECTOR * SECTOR } else { shared };
                bytes.splice(tail.., now[tail..].iter().copied());
            }
            if exists { fs::write(&path, bytes).unwrap() } else { _ = fs::remove_file(&path) }
        }
    }
}

impl Simulated {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// The fault that strikes this call, and whether it is the first that it strikes.
    fn strike(&self, call: Call) -> Option<(Fault, bool)> {
        let mut state = self.state();
        let (fault, left) = state.fault.as_mut()?;
        let is_counted = match fault {
            Fault::Error => true,
            Fault::FullDisk => call == Call::Growth,
            Fault::Kill | Fault::PowerLoss => call != Call::Look || *left < 0,
        };
        *left -= i64::from(is_counted);
        (is_counted && (*left == -1 || *left < 0 && *fault != Fault::Error)).then_some((*fault, *left == -1))
    }

    fn pass(&self, call: Call) -> io::Result<()> {
        self.strike(call).map_or(Ok(()), |_| failure())
    }

    fn before_change(&self, path: &Path) {
        let mut state = self.state();
        state.listed.entry(path.into()).or_insert_with(|| path.exists());
        state.synced.entry(path.into()).or_insert_with(|| fs::read(path).unwrap_or_default());
    }
}

struct Mounted(&'static Simulated);

impl Mounted {
    fn change_name(&self, path: &Path, call: Call, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.0.pass(call)?;
        self.0.before_change(path);
        change()
    }
}

impl FileSystem for Mounted {
    fn open(&self, path: &Path, sharing: Sharing) -> io::Result<Box<dyn RawFile>> {
        self.0.pass(Call::Look)?;
        Ok(Box::new(SimulatedFile { file: Disk.open(path, sharing)?, path: path.into(), system: self.0 }))
    }

    fn make(&self, path: &Path) -> io::Result<()> {
        self.change_name(path, Call::Growth, || Disk.make(path))
    }

    fn make_hidden(&self, path: &Path, model: &Path) -> io::Result<()> {
        self.change_name(path, Call::Growth, || Disk.make_hidden(path, model))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.change_name(path, Call::Change, || Disk.remove(path))
    }

    fn sync_name(&self, _: &Path) -> io::Result<()> {
        self.0.pass(Call::Change)?;
        let State { listed, .. } = &mut *self.0.state();
        listed.iter_mut().for_each(|(path, is_listed)| *is_listed = path.exists());
        Ok(())
    }
}

impl RawFile for SimulatedFile {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.system.before_change(&self.path);
        let room = self.file.status()?.size.saturating_sub(offset) as usize + 1;
        let written = match self.system.strike(if bytes.len() > room { Call::Growth } else { Call::Change }) {
            None => return self.file.write_at(offset, bytes),
            Some((Fault::Error, _)) => bytes.len() / 2,
            Some((Fault::FullDisk, _)) => room,
            Some((_, is_first)) => {
                Some(SECTOR - offset as usize % SECTOR).filter(|&part| is_first && part < bytes.len()).unwrap_or(0)
            }
        };
        self.file.write_at(offset, &bytes[..written]).and(failure())
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.system.before_change(&self.path);
        self.system.pass(Call::Change).and_then(|()| self.file.set_size(size))
    }

    fn sync(&self) -> io::Result<()> {
        self.system.pass(Call::Change)?;
        self.system.before_change(&self.path);
        self.system.state().synced.insert(self.path.clone(), fs::read(&self.path)?);
        Ok(())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.system.pass(Call::Look).and_then(|()| self.file.read_at(offset, buffer))
    }

    fn status(&self) -> io::Result<FileStatus> {
        self.system.pass(Call::Look).and_then(|()| self.file.status())
    }

    fn is_writable(&self) -> bool {
        self.file.is_writable()
    }

    fn try_lock(&self, bytes: &Range<u64>) -> io::Result<bool> {
        self.system.pass(Call::Look).and_then(|()| self.file.try_lock(bytes))
    }

    fn try_lock_shared(&self, bytes: &Range<u64>) -> io::Result<bool> {
        self.system.pass(Call::Look).and_then(|()| self.file.try_lock_shared(bytes))
    }

    /// A process's locks end with it.
    fn unlock(&self, bytes: &Range<u64>) -> io::Result<()> {
        self.file.unlock(bytes)
    }
}
