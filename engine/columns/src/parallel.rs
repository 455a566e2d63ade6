//! Runs numbered parts on the caller's thread and, if they take long enough, on a private pool as well.
//!
//! The caller never waits for a pool thread to start, only for parts that one has claimed. So a query finishes
//! where no thread can run: inside `DllMain`, at process exit, or when none could be created.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use apace_value::{Error, Result, ace};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::watch::{self, POLL_INTERVAL, Verdict};
use crate::{check_watch, limits};

/// Waking a thread takes some tens of microseconds, so less work than this stays with the caller.
const WORTH_SHARING: Duration = Duration::from_micros(80);
/// A helper's last part usually ends sooner than a sleeping caller could be woken.
const SPIN: Duration = Duration::from_micros(200);

/// What a lock guards here is whole between any two statements, so a panic elsewhere does not spoil it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type Step<S> = dyn Fn(&mut S, usize) -> Result<()> + Send + Sync;

struct Job<S> {
    next: AtomicUsize,
    end: usize,
    verdict: Option<Verdict>,
    helping: AtomicUsize,
    shared: Mutex<Shared<S>>,
    helper_left: Condvar,
}

struct Shared<S> {
    /// Taken at the end, so that a helper who starts late keeps no table open.
    step: Option<Arc<Step<S>>>,
    states: Vec<S>,
    /// That of the earliest part, so that the thread count does not change it.
    failure: Option<(usize, Error)>,
}

/// Folds the parts into one state for each thread that took any, and always at least one.
pub(crate) fn fold<S: Default + Send + 'static>(
    parts: Range<usize>,
    step: impl Fn(&mut S, usize) -> Result<()> + Send + Sync + 'static,
) -> Result<Vec<S>> {
    let mut own = S::default();
    let started = Instant::now();
    for (done, part) in parts.clone().enumerate() {
        let left = parts.end - part;
        let is_long = done > 0 && left > 1 && started.elapsed().mul_f64(left as f64 / done as f64) >= WORTH_SHARING;
        if is_long && limits::threads() > 1 && watch::may_share() {
            return share(own, part..parts.end, Arc::new(step));
        }
        watch::note_progress(part, parts.end);
        check_watch()?;
        step(&mut own, part)?;
    }
    Ok(vec![own])
}

fn share<S: Default + Send + 'static>(mut own: S, parts: Range<usize>, step: Arc<Step<S>>) -> Result<Vec<S>> {
    let job = Arc::new(Job {
        next: AtomicUsize::new(parts.start),
        end: parts.end,
        verdict: watch::verdict(),
        helping: AtomicUsize::new(0),
        shared: Mutex::new(Shared { step: Some(step.clone()), states: Vec::new(), failure: None }),
        helper_left: Condvar::new(),
    });
    if let Some(pool) = pool() {
        for _ in 1..limits::threads().min(parts.len()) {
            let (job, translation) = (job.clone(), apace_value::Charset::oem_translation());
            pool.spawn(move || {
                apace_value::Charset::translate_on_this_thread(translation);
                job.help()
            });
        }
    }
    job.work(&mut own, &*step);
    lock(&job.shared).step = None;
    let waiting = Instant::now();
    while job.helping.load(Acquire) > 0 && waiting.elapsed() < SPIN {
        std::hint::spin_loop();
    }
    while job.helping.load(Acquire) > 0 {
        drop(job.helper_left.wait_timeout_while(lock(&job.shared), POLL_INTERVAL, |_| job.helping.load(Acquire) > 0));
        // The helpers see the verdict, and fail with it.
        check_watch().ok();
    }
    let mut shared = lock(&job.shared);
    let mut states = std::mem::take(&mut shared.states);
    states.insert(0, own);
    shared.failure.take().map_or(Ok(states), |(_, error)| Err(error))
}

impl<S: Default> Job<S> {
    fn help(&self) {
        let step = {
            let shared = lock(&self.shared);
            let Some(step) = shared.step.clone() else { return };
            self.helping.fetch_add(1, Relaxed);
            step
        };
        let mut state = S::default();
        let took_part = watch::under(self.verdict.clone(), None, || self.work(&mut state, &*step));
        drop(step);
        let mut shared = lock(&self.shared);
        shared.states.extend(took_part.then_some(state));
        self.helping.fetch_sub(1, Release);
        drop(shared);
        self.helper_left.notify_one();
    }

    /// Whether it took any part.
    fn work(&self, state: &mut S, step: &Step<S>) -> bool {
        let mut took_part = false;
        loop {
            let part = self.next.fetch_add(1, Relaxed);
            if part >= self.end {
                return took_part;
            }
            took_part = true;
            watch::note_progress(part, self.end);
            let outcome = catch_unwind(AssertUnwindSafe(|| check_watch().and_then(|()| step(state, part))))
                .unwrap_or_else(|_| Err(Error::new(ace::AE_SQL_INTERNAL, "A scan failed on a fault in Apace")));
            if let Err(error) = outcome {
                self.next.store(self.end, Relaxed);
                let failure = &mut lock(&self.shared).failure;
                if failure.as_ref().is_none_or(|(earlier, _)| part < *earlier) {
                    *failure = Some((part, error));
                }
            }
        }
    }
}

/// A forked child has none of its parent's threads, so it leaves that pool alone and starts its own.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    // The lock stays taken for ever in a child that was forked at the wrong moment.
    let mut current = POOL.try_lock().ok()?;
    let process = std::process::id();
    if current.is_none_or(|(owner, _)| owner != process) {
        let builder = ThreadPoolBuilder::new().num_threads(limits::threads() - 1).spawn_handler(|worker| {
            let thread = std::thread::Builder::new().name(format!("apace-{}", worker.index())).spawn(|| worker.run());
            thread.map(|thread| apace_storage::move_to_another_processor(&thread))
        });
        let pool = apace_storage::with_signals_blocked(|| builder.build()).ok()?;
        *current = Some((process, Box::leak(Box::new(pool))));
    }
    current.map(|(_, pool)| pool)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slowly(part: usize) -> usize {
        std::thread::sleep(WORTH_SHARING);
        part
    }

    #[test]
    fn runs_every_part_once() {
        let states = fold(3..200, |seen: &mut Vec<usize>, part| {
            seen.push(slowly(part));
            Ok(())
        });
        let mut seen = states.unwrap().concat();
        seen.sort_unstable();
        assert_eq!(seen, (3..200).collect::<Vec<_>>());
    }

    #[test]
    fn reports_the_earliest_failure() {
        let outcome =
            fold(0..200, |(): &mut (), part| if slowly(part) < 50 { Ok(()) } else { Err(Error::new(part as u32, "")) });
        assert_eq!(outcome.unwrap_err().code(), 50);
    }
}
