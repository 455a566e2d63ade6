//! Which bytes of a table's file stand for which lock. They are the vendor's, so that both engines can share a table.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use apace_value::{Error, Result, ace};

use crate::{RangeLock, TableFile};

const CLIPPER_BASE: u64 = 1_000_000_000;
const FOX_TOP: u64 = 0x7fff_fffe;
const FOX_BASE: u64 = 0x4000_0000;
const ADT_BASE: u64 = 0xa690_0000;
const ADT_ROWS: u64 = 0x2000_0000;
/// The vendor's header has no name for it.
const APPEND_LOCK_REFUSED: u32 = 1024;

/// The vendor's Linux and Windows engines differ in this.
static ADT_LOCKS_ARE_LOW: AtomicBool = AtomicBool::new(!cfg!(windows));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockScheme {
    Clipper,
    FoxPro,
    /// The vendor's Windows engine uses it for a FoxPro table that has no structural index.
    FoxProUnindexed,
    VisualFoxPro,
    AdtLow,
    AdtHigh,
}

impl LockScheme {
    /// The one that this process uses for ADT tables.
    pub fn for_adt() -> Self {
        if ADT_LOCKS_ARE_LOW.load(Relaxed) { Self::AdtLow } else { Self::AdtHigh }
    }

    /// The setting `USE_LOW_LOCK_OFFSETS`. Call it before any table is open.
    pub fn use_low_offsets_for_adt(are_low: bool) {
        ADT_LOCKS_ARE_LOW.store(are_low, Relaxed);
    }

    pub(crate) fn header(self) -> Range<u64> {
        byte(match self {
            Self::Clipper => CLIPPER_BASE,
            Self::FoxProUnindexed => FOX_BASE,
            Self::FoxPro | Self::VisualFoxPro | Self::AdtLow => FOX_TOP,
            Self::AdtHigh => ADT_BASE,
        })
    }

    pub(crate) fn memo(self) -> Range<u64> {
        byte(match self {
            Self::Clipper => CLIPPER_BASE,
            Self::AdtHigh => ADT_BASE,
            _ => FOX_BASE,
        })
    }
}

fn byte(at: u64) -> Range<u64> {
    at..at + 1
}

impl TableFile {
    /// `None` if another user has the record or the table. Rows count from 0.
    pub fn try_lock_record(&self, scheme: LockScheme, row: u32) -> Result<Option<RangeLock>> {
        self.file.try_lock(self.record_byte(scheme, row))
    }

    /// `None` if anybody has a record or the table.
    pub fn try_lock_table(&self, scheme: LockScheme) -> Result<Option<RangeLock>> {
        self.file.try_lock(self.table_bytes(scheme))
    }

    /// The vendor's engine looks for an equal key under this lock of an ADT, and not under the index's.
    pub fn lock_unique_keys(&self, scheme: LockScheme) -> Result<RangeLock> {
        self.file.lock(byte(if scheme == LockScheme::AdtHigh { ADT_BASE - 1 } else { FOX_TOP + 1 }))
    }

    /// Waits for other appends, but not for a table lock, which in some schemes covers the header.
    pub(crate) fn lock_header(&self, scheme: LockScheme, has_table_lock: bool) -> Result<Option<RangeLock>> {
        let table = self.table_bytes(scheme);
        let is_covered = table.contains(&scheme.header().start);
        if is_covered && has_table_lock {
            return Ok(None);
        }
        let check = || match is_covered && self.file.try_lock(byte(table.start + 1))?.is_none() {
            true => Err(self.cannot_append()),
            false => Ok(()),
        };
        self.file.lock_unless(scheme.header(), check).map(Some)
    }

    pub(crate) fn cannot_append(&self) -> Error {
        Error::new(
            APPEND_LOCK_REFUSED,
            format!("Cannot append to {}: another user has locked it", self.path().display()),
        )
    }

    pub(crate) fn check_room_for(&self, row: u32) -> Result<()> {
        if u64::from(row) < CLIPPER_BASE {
            return Ok(());
        }
        Err(Error::new(
            ace::AE_FILE_TOO_BIG,
            format!("{} has a billion records, which is the limit", self.path().display()),
        ))
    }

    fn record_byte(&self, scheme: LockScheme, row: u32) -> Range<u64> {
        let number = u64::from(row) + 1;
        byte(match scheme {
            LockScheme::Clipper => CLIPPER_BASE + number,
            LockScheme::FoxProUnindexed => FOX_BASE + self.offset_of(row),
            LockScheme::FoxPro | LockScheme::VisualFoxPro | LockScheme::AdtLow => FOX_TOP.saturating_sub(number),
            LockScheme::AdtHigh => ADT_BASE + number,
        })
    }

    fn table_bytes(&self, scheme: LockScheme) -> Range<u64> {
        let lowest = FOX_TOP - FOX_TOP / (self.layout().record_length as u64 + 1);
        match scheme {
            LockScheme::Clipper => CLIPPER_BASE + 1..2 * CLIPPER_BASE + 1,
            LockScheme::FoxProUnindexed => FOX_BASE..2 * FOX_BASE - 1,
            LockScheme::FoxPro | LockScheme::AdtLow => lowest..FOX_TOP,
            LockScheme::AdtHigh => ADT_BASE + 1..ADT_BASE + 1 + ADT_ROWS,
            LockScheme::VisualFoxPro => lowest..FOX_TOP + 1,
        }
    }
}
