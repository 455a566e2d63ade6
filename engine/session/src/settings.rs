//! The settings of the whole process, and those that a connection overrides.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, PoisonError, RwLock};

use apace_value::ace::{ADS_AIS_SERVER, ADS_LOCAL_SERVER, ADS_REMOTE_SERVER, AE_INVALID_DECIMALS};
use apace_value::{DateFormat, Error, Result};

const MAX_DECIMALS: u16 = 30;

static SETTINGS: LazyLock<RwLock<Settings>> = LazyLock::new(RwLock::default);

/// Counts changes to any settings. A cursor keeps its own copy, and takes no lock while this stands still.
static REVISION: AtomicU64 = AtomicU64::new(1);

#[inline]
pub fn revision() -> u64 {
    REVISION.load(Ordering::Acquire)
}

/// Call after the change is made, or while holding its lock. Returns the new revision.
pub(crate) fn note_change() -> u64 {
    REVISION.fetch_add(1, Ordering::AcqRel) + 1
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub show_deleted: bool,
    pub exact: bool,
    /// Whether programs may store values in autoincrement fields. Only a connection sets it.
    pub takes_autoincrements: bool,
    /// Whether a unique order takes a second record with one key. Only a connection sets it.
    pub takes_duplicates: bool,
    /// `None` until the program sets them.
    pub server_types: Option<u16>,
    /// Whether an open with `ADS_CHECKRIGHTS` looks for the file along the search path.
    pub respects_rights: bool,
    /// Empty, or ends with a slash.
    pub default_path: Vec<u8>,
    /// Folders, separated by `;`.
    pub search_path: Vec<u8>,
    pub date_format: DateFormat,
    /// The revision that last set the pattern.
    pattern_revision: u64,
    decimals: u16,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            show_deleted: true,
            exact: false,
            takes_autoincrements: false,
            takes_duplicates: false,
            server_types: None,
            respects_rights: false,
            default_path: Vec::new(),
            search_path: Vec::new(),
            date_format: DateFormat::default(),
            pattern_revision: 0,
            decimals: 2,
        }
    }
}

impl Settings {
    pub fn current() -> Self {
        if let Some(callers) = crate::Caller::with(|caller| caller.settings.clone()) {
            return callers;
        }
        let _delay = apace_storage::forks::delay();
        SETTINGS.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn change<T>(change: impl FnOnce(&mut Self) -> T) -> T {
        let _delay = apace_storage::forks::delay();
        let mut settings = SETTINGS.write().unwrap_or_else(PoisonError::into_inner);
        note_change();
        change(&mut settings)
    }

    /// For a server's thread, whose caller has changed them.
    pub fn adopt_for_caller(mut self, has_new_pattern: bool) {
        crate::Caller::with(|caller| {
            let revision = note_change();
            self.pattern_revision = if has_new_pattern { revision } else { caller.settings.pattern_revision };
            caller.settings = self;
        });
    }

    /// Changes with each [`Self::set_date_pattern`].
    pub fn pattern_revision(&self) -> u64 {
        self.pattern_revision
    }

    /// Unlike the other settings, this also replaces what any connection has set for itself.
    pub fn set_date_pattern(&mut self, pattern: &[u8]) -> Result<()> {
        self.date_format.set_pattern(pattern)?;
        self.pattern_revision = note_change();
        Ok(())
    }

    pub fn wanted_servers(&self) -> u16 {
        let all = (ADS_LOCAL_SERVER | ADS_REMOTE_SERVER | ADS_AIS_SERVER) as u16;
        self.server_types.or_else(crate::configuration::server_types).unwrap_or(all)
    }

    pub fn decimals(&self) -> u16 {
        self.decimals
    }

    pub fn set_decimals(&mut self, decimals: u16) -> Result<()> {
        if decimals > MAX_DECIMALS {
            return Err(Error::new(AE_INVALID_DECIMALS, format!("{decimals} is above {MAX_DECIMALS}.")));
        }
        self.decimals = decimals;
        Ok(())
    }

    pub fn set_default_path(&mut self, path: &[u8]) {
        self.default_path = path.to_vec();
        if path.last().is_some_and(|last| !b"/\\:".contains(last)) {
            self.default_path.push(if path.contains(&b'/') { b'/' } else { b'\\' });
        }
    }

    pub(crate) fn overridden_by(mut self, overrides: &Overrides) -> Result<Self> {
        self.show_deleted = overrides.show_deleted.unwrap_or(self.show_deleted);
        self.exact = overrides.exact.unwrap_or(self.exact);
        self.takes_autoincrements = overrides.takes_autoincrements;
        self.takes_duplicates = overrides.takes_duplicates;
        self.set_decimals(overrides.decimals.unwrap_or(self.decimals))?;
        if let Some(epoch) = overrides.epoch {
            self.date_format.set_epoch(epoch)?;
        }
        if overrides.pattern_revision > self.pattern_revision {
            self.date_format.set_pattern(&overrides.date_pattern)?;
        }
        Ok(self)
    }
}

/// What one connection sets for itself. `None` follows the process.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub show_deleted: Option<bool>,
    pub exact: Option<bool>,
    pub decimals: Option<u16>,
    pub epoch: Option<u16>,
    pub takes_autoincrements: bool,
    pub takes_duplicates: bool,
    date_pattern: Vec<u8>,
    pattern_revision: u64,
}

impl Overrides {
    pub fn set_date_pattern(&mut self, pattern: &[u8]) -> Result<()> {
        DateFormat::default().set_pattern(pattern)?;
        self.date_pattern = pattern.to_vec();
        self.pattern_revision = note_change();
        Ok(())
    }
}
