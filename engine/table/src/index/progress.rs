//! Tells the program how far a long call has come, and lets it cancel.

use std::cell::Cell;
use std::rc::Rc;

use apace_value::{Error, Result, ace};

/// Takes a percentage. True cancels.
pub type ProgressCallback = Rc<dyn Fn(u16) -> bool>;

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

apace_storage::per_thread! {
    static CALLBACK: Option<ProgressCallback> = None;
}

/// For this thread's calls.
pub fn set_progress_callback(callback: Option<ProgressCallback>) {
    CALLBACK.set(callback);
}

pub fn has_progress_callback() -> bool {
    CALLBACK.with_borrow(Option::is_some)
}

pub fn is_in_callback() -> bool {
    IS_IN_CALLBACK.get()
}

/// Calls this thread's callback, if it has one. True cancels.
pub fn report_progress(percent: u16) -> bool {
    let Some(callback) = CALLBACK.with_borrow(Option::clone).filter(|_| !is_in_callback()) else { return false };
    IS_IN_CALLBACK.set(true);
    let cancels = callback(percent);
    IS_IN_CALLBACK.set(false);
    cancels
}

/// Calls back whenever the percentage changes.
pub(super) struct Progress {
    percent: Option<u16>,
    may_cancel: bool,
    is_silent: bool,
}

impl Progress {
    pub fn new(may_cancel: bool) -> Self {
        Self { percent: None, may_cancel, is_silent: false }
    }

    /// For work that the program has not asked for.
    pub fn silent() -> Self {
        Self { is_silent: true, ..Self::new(false) }
    }

    pub fn report(&mut self, done: u32, total: u32) -> Result<()> {
        let percent = (u64::from(done) * 100).checked_div(total.into()).unwrap_or(100).min(100) as u16;
        if !self.is_silent
            && self.percent.replace(percent) != Some(percent)
            && report_progress(percent)
            && self.may_cancel
        {
            return Err(Error::new(ace::AE_INDEX_BUILD_CANCELLED, "The program's callback cancelled the build"));
        }
        Ok(())
    }
}
