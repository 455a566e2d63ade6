//! A dictionary's files: making them, noticing that they have changed, and changing them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use apace_storage::{Stamp, TableFile, find_path};
use apace_value::{Error, Result, ace};

use crate::security::Security;
use crate::slot::database;
use crate::{DATABASE, Kind, Model, login, rows};

const FIRST_LEVEL: (u32, &[u8]) = (2, b"6.2");
/// Where stamps cannot be trusted, a dictionary of up to this size is read again at each use.
const QUICK_TO_READ: u64 = 256 << 10;
/// A larger one is read again when its size or time differs, or after this long.
const LONGEST_TRUST: Duration = Duration::from_secs(1);

static CHANGES: AtomicU64 = AtomicU64::new(0);

/// Counts this process's changes to any dictionary.
#[inline]
pub fn change_count() -> u64 {
    CHANGES.load(Ordering::Acquire)
}

pub struct Dictionary {
    path: PathBuf,
    /// Stays open, as in the vendor's engine.
    file: Arc<TableFile>,
    known: Mutex<Option<Known>>,
}

#[derive(Clone)]
struct Known {
    model: Arc<Model>,
    state: State,
    is_settled: bool,
    read_at: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    changes: u64,
    stamp: Option<Stamp>,
    size_and_time: Option<(u64, SystemTime)>,
}

impl Dictionary {
    /// The path is absolute.
    pub fn open(path: &Path) -> Result<Self> {
        let missing = || Error::new(ace::AE_FILE_NOT_FOUND, format!("There is no data dictionary {}.", path.display()));
        let path = find_path(path).ok_or_else(missing)?;
        Ok(Self { file: rows::open(&path)?, path, known: Mutex::default() })
    }

    /// An empty password is none.
    pub fn create(path: &Path, comment: &[u8], password: &[u8]) -> Result<()> {
        if find_path(path).is_some() {
            return Err(Error::new(ace::AE_DICTIONARY_ALREADY_EXISTS, path.display().to_string()));
        }
        let empty = Model::new(path, Vec::new(), DATABASE);
        let mut model = empty.clone();
        let slots = &mut model.add(0, Kind::Database, b"Database", comment)?.slots;
        slots.set(database::SEAL, Some(login::SEAL));
        slots.set(database::PASSWORD, Some(login::NO_PASSWORD));
        slots.set(database::ANONYMOUS, Some(login::ANONYMOUS));
        slots.set_present(database::TRUSTS_USERS, true);
        slots.set_long(database::CIPHER, ace::ADS_ENCRYPTION_RC4);
        model.set_level(FIRST_LEVEL)?;
        model.set_password(DATABASE, password)?;
        let mut writer = rows::Writer::create(path)?;
        let written = model.store_security(&empty).and_then(|()| writer.write(&empty, &model));
        written.inspect_err(|_| writer.remove_files())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// As it is now. Fails if its security is not known.
    pub fn read(&self) -> Result<Arc<Model>> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let size_and_time =
            || self.path.metadata().ok().and_then(|status| Some((status.len(), status.modified().ok()?)));
        let state = State { changes: change_count(), stamp: self.file.stamp()?, size_and_time: size_and_time() };
        let is_large = state.size_and_time.is_some_and(|(size, _)| size > QUICK_TO_READ);
        let holds = |known: &Known| {
            known.state == state && (known.is_settled || is_large && known.read_at.elapsed() < LONGEST_TRUST)
        };
        if let Some(known) = known().clone().filter(holds) {
            return Ok(known.model);
        }
        let (is_settled, read_at) = (state.stamp.is_some_and(|stamp| stamp.is_settled()), Instant::now());
        let mut model = rows::read(&self.file, &self.path)?.0;
        model.load_security()?;
        let model = Arc::new(model);
        *known() = Some(Known { model: model.clone(), state, is_settled, read_at });
        Ok(model)
    }

    /// Stores what `change` did, unless it fails. Others wait meanwhile, so it must not start another change.
    pub fn change<T>(&self, change: impl FnOnce(&mut Model) -> Result<T>) -> Result<T> {
        self.change_after(Model::load_security, change)
    }

    /// The objects alone, for the owner of the files.
    pub fn read_unguarded(&self) -> Result<Model> {
        let mut model = rows::read(&self.file, &self.path)?.0;
        _ = model.load_security();
        Ok(model)
    }

    /// A change by the owner of the files, after which the dictionary takes logins. It keeps a security file that fits.
    pub fn adopt(&self, change: impl FnOnce(&mut Model) -> Result<()>) -> Result<()> {
        Security::check_replaceable(&self.path)?;
        let load_what_fits = |model: &mut Model| model.load_security().or(Ok(()));
        self.change_after(load_what_fits, |model| change(model).map(|()| model.claim_security()))
    }

    fn change_after<T>(
        &self,
        load_security: fn(&mut Model) -> Result<()>,
        change: impl FnOnce(&mut Model) -> Result<T>,
    ) -> Result<T> {
        let (mut writer, mut before) = rows::Writer::lock(&self.file, &self.path)?;
        load_security(&mut before)?;
        let mut model = before.clone();
        let outcome = change(&mut model)?;
        model.summarize(&before)?;
        rows::check_fit(&model, &before)?;
        let written = model.store_security(&before).and_then(|()| writer.write(&before, &model));
        CHANGES.fetch_add(1, Ordering::AcqRel);
        written.map(|()| outcome)
    }
}
