//! Byte-range locks. A process has one descriptor for a file, so its own conflicts are settled in memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use apace_value::{Error, Result, ace};

use crate::SharedFile;
use crate::forks::{Locked, ProcessWide};

/// As long as the vendor's engine waits for a header, memo or index lock.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// Such locks are held for microseconds, so the first tries do not sleep.
const QUICK_TRIES: u32 = 16;
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

pub(crate) struct Hold {
    end: u64,
    /// 0 for a lock that is not shared.
    sharers: u32,
}

/// By their starts, the ranges that this process holds.
#[derive(Default)]
pub(crate) struct HeldRanges(ProcessWide<BTreeMap<u64, Hold>>);

impl HeldRanges {
    pub(crate) fn get(&self) -> Locked<'_, BTreeMap<u64, Hold>> {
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
        if held.range(..bytes.end).next_back().is_some_and(|(_, hold)| hold.end > bytes.start)
            || !self.raw.try_lock(&bytes).map_err(|error| self.cannot_lock(&error.to_string()))?
        {
            return Ok(None);
        }
        held.insert(bytes.start, Hold { end: bytes.end, sharers: 0 });
        Ok(Some(RangeLock(Some((self.clone(), bytes)))))
    }

    /// `None` if anybody has the byte alone.
    pub(crate) fn try_lock_shared(self: &Arc<Self>, at: u64) -> Result<Option<RangeLock>> {
        if self.exclusive_epoch.is_some() {
            return Ok(Some(RangeLock(None)));
        }
        let (mut held, bytes) = (self.held.get(), at..at + 1);
        match held.range_mut(..=at).next_back().map(|(_, hold)| hold).filter(|hold| hold.end > at) {
            Some(Hold { sharers: 0, .. }) => return Ok(None),
            Some(hold) => hold.sharers += 1,
            None if self.raw.try_lock_shared(&bytes).map_err(|error| self.cannot_lock(&error.to_string()))? => {
                held.insert(at, Hold { end: bytes.end, sharers: 1 });
            }
            None => return Ok(None),
        }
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
        let mut tries = 0;
        let attempt = || {
            tries += 1;
            let lock = self.try_lock(bytes.clone())?;
            if lock.is_none() && tries >= QUICK_TRIES { check().map(|()| None) } else { Ok(lock) }
        };
        wait_for(PATIENCE, attempt)?.ok_or_else(|| self.cannot_lock("another user has held its lock for two minutes"))
    }

    fn cannot_lock(&self, cause: &str) -> Error {
        Error::new(ace::AE_OS_LOCK_REFUSED, format!("Cannot lock {}: {cause}", self.path().display()))
    }
}

impl Drop for RangeLock {
    fn drop(&mut self) {
        let Some((file, bytes)) = &self.0 else { return };
        let mut held = file.held.get();
        if let Some(hold @ Hold { sharers: 2.., .. }) = held.get_mut(&bytes.start) {
            hold.sharers -= 1;
            return;
        }
        held.remove(&bytes.start);
        // If this fails, the lock ends when the file closes.
        _ = file.raw.unlock(bytes);
    }
}

/// Tries until there is a result, or the patience has run out.
pub fn wait_for<T>(patience: Duration, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let (mut since, mut tries) = (None, 0);
    loop {
        if let found @ Some(_) = attempt()? {
            return Ok(found);
        }
        tries += 1;
        if tries < QUICK_TRIES {
            std::thread::yield_now();
            continue;
        }
        let waited = since.get_or_insert_with(Instant::now).elapsed();
        if waited > patience {
            return Ok(None);
        }
        std::thread::sleep((waited / 8).min(LONGEST_PAUSE));
    }
}
