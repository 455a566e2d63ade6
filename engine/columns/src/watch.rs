//! Lets the caller stop long work. Its poll runs on its own thread only; pool threads see the verdict.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use apace_value::{Error, Result};

/// The least time between two polls.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Gets the percentage of the current step that is done. An error stops the work.
pub type Poll = Box<dyn FnMut(u16) -> Result<()>>;
pub(crate) type Verdict = Arc<OnceLock<Error>>;

struct Watch {
    verdict: Verdict,
    poll: Option<Poll>,
    polled: Instant,
    may_share: bool,
}

thread_local! {
    static PERCENT: Cell<u16> = const { Cell::new(0) };
}

apace_storage::per_thread! {
    static WATCH: Option<Watch> = None;
}

pub fn watched<T>(poll: Poll, work: impl FnOnce() -> T) -> T {
    under(Some(Verdict::default()), Some(poll), work)
}

pub(crate) fn under<T>(verdict: Option<Verdict>, poll: Option<Poll>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Watch>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0.take());
        }
    }
    let _restore =
        Restore(WATCH.replace(verdict.map(|verdict| Watch { verdict, poll, polled: Instant::now(), may_share: true })));
    work()
}

pub fn is_watched() -> bool {
    WATCH.with_borrow(Option::is_some)
}

/// The pool takes no part in the rest of the watched work.
pub fn stay_on_this_thread() {
    WATCH.with_borrow_mut(|watch| watch.iter_mut().for_each(|watch| watch.may_share = false));
}

pub(crate) fn may_share() -> bool {
    WATCH.with_borrow(|watch| watch.as_ref().is_none_or(|watch| watch.may_share))
}

pub(crate) fn verdict() -> Option<Verdict> {
    WATCH.with_borrow(|watch| watch.as_ref().map(|watch| watch.verdict.clone()))
}

pub(crate) fn note_progress(done: usize, all: usize) {
    PERCENT.set((100 * done as u64 / all.max(1) as u64) as u16);
}

/// Every long loop calls this. Once it has failed, it keeps failing.
pub fn check_watch() -> Result<()> {
    // The poll may call back into the library, so nothing stays borrowed while it runs.
    let Some(mut watch) = WATCH.take() else { return Ok(()) };
    if let Some(poll) =
        watch.poll.as_mut().filter(|_| watch.verdict.get().is_none() && watch.polled.elapsed() >= POLL_INTERVAL)
    {
        if let Err(error) = poll(PERCENT.get()) {
            watch.verdict.get_or_init(|| error);
        }
        watch.polled = Instant::now();
    }
    let outcome = watch.verdict.get().cloned().map_or(Ok(()), Err);
    WATCH.set(Some(watch));
    outcome
}
