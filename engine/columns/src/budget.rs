//! One memory budget for the process. Work takes memory from the cache, never the other way round.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use apace_value::{Error, Result, ace};

use crate::{cache, limits};

static USED: AtomicUsize = AtomicUsize::new(0);

/// A share of the budget, given back on drop.
#[derive(Debug, Default)]
pub struct Reservation(usize);

impl Reservation {
    /// Evicts cached columns that were last used before the tick, as far as that is needed.
    pub(crate) fn take(bytes: usize, evict_before: u64) -> Option<Self> {
        // An eighth stays free for the parts in flight, and for what the allocator wastes.
        let limit = limits::budget() / 8 * 7;
        loop {
            let fits = |used: usize| used.checked_add(bytes).filter(|&total| total <= limit);
            match USED.fetch_update(Relaxed, Relaxed, fits) {
                Ok(_) => return Some(Self(bytes)),
                Err(used) if bytes <= limit && cache::evict(used.saturating_add(bytes) - limit, evict_before) => {}
                Err(_) => return None,
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.0
    }

    /// Grows or shrinks to that size. False, and unchanged, if the budget has no room.
    pub fn try_resize(&mut self, bytes: usize) -> bool {
        match bytes.checked_sub(self.0) {
            Some(0) => {}
            Some(more) => match Self::take(more, u64::MAX) {
                Some(taken) => std::mem::forget(taken),
                None => return false,
            },
            None => drop(Self(self.0 - bytes)),
        }
        self.0 = bytes;
        true
    }

    pub fn resize(&mut self, bytes: usize, purpose: &str) -> Result<()> {
        if self.try_resize(bytes) { Ok(()) } else { Err(over_budget(purpose)) }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        USED.fetch_sub(self.0, Relaxed);
    }
}

pub(crate) fn over_budget(purpose: &str) -> Error {
    let megabytes = limits::budget() >> 20;
    let detail = format!("{purpose} needs more than the memory budget of {megabytes} MB, which APACE_MEMORY_MB sets");
    Error::new(ace::AE_SQL_OUT_OF_MEMORY, detail)
}
