//! Byte-range locks. A process has one descriptor for a file, so its own conflicts are settled in memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use apace_value::{Error, Result, ace};

use crate::SharedFile;
use crate::forks::{Locked, ProcessWide};

/// As long as the vendor's engine waits for a header, memo or index lock.
const PATIENCE: Duration = Duration::from_secs(120);
/// Such locks are held for microseconds, so the first tries do not sleep.
const QUICK_TRIES: u32 = 16;
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

/// From the start of each range that this process holds to its end.
#[derive(Default)]
pub(crate) struct HeldRanges(ProcessWide<BTreeMap<u64, u64>>);

impl HeldRanges {
    pub(crate) fn get(&self) -> Locked<'_, BTreeMap<u64, u64>> {
        self.0.lock()
    }
}

/// Unlocks when dropped. On a file that is held exclusively it holds nothing, as nobody else can be there.
#[must_use]
pub struct RangeLock(Option<(Arc<SharedFile>, Range<u64>)>);

impl SharedFile {
    /// `None` if anybody holds any of the bytes, in this process or another.
    pub fn try_lock(self: &Arc<Self>, bytes: Range<u64>) -> Result<Option<RangeLock>> {
        if self.exclusive_epoch.is_some() {
            return Ok(Some(RangeLock(None)));
        }
        let mut held = self.held.get();
        if held.range(..bytes.end).next_back().is_some_and(|(_, &end)| end > bytes.start)
            || !self.raw.try_lock(&bytes).map_err(|error| self.cannot_lock(&error.to_string()))?
        {
            return Ok(None);
        }
        held.insert(bytes.start, bytes.end);
        Ok(Some(RangeLock(Some((self.clone(), bytes)))))
    }

    /// Waits for a lock that others hold only for the length of a call.
    pub fn lock(self: &Arc<Self>, bytes: Range<u64>) -> Result<RangeLock> {
        self.lock_unless(bytes, || Ok(()))
    }

    /// As [`Self::lock`], but stops waiting when `check` fails.
    pub(crate) fn lock_unless(
        self: &Arc<Self>,
        bytes: Range<u64>,
        check: impl Fn() -> Result<()>,
    ) -> Result<RangeLock> {
        let (mut since, mut tries) = (None, 0);
        loop {
            if let Some(lock) = self.try_lock(bytes.clone())? {
                return Ok(lock);
            }
            tries += 1;
            if tries < QUICK_TRIES {
                std::thread::yield_now();
                continue;
            }
            check()?;
            let waited = since.get_or_insert_with(Instant::now).elapsed();
            if waited > PATIENCE {
                return Err(self.cannot_lock("another user has held its lock for two minutes"));
            }
            std::thread::sleep((waited / 8).min(LONGEST_PAUSE));
        }
    }

    fn cannot_lock(&self, cause: &str) -> Error {
        Error::new(ace::AE_OS_LOCK_REFUSED, format!("Cannot lock {}: {cause}", self.path().display()))
    }
}

impl Drop for RangeLock {
    fn drop(&mut self) {
        let Some((file, bytes)) = &self.0 else { return };
        let mut held = file.held.get();
        held.remove(&bytes.start);
        // If this fails, the lock ends when the file closes.
        _ = file.raw.unlock(bytes);
    }
}
