//! A forked child has one thread, so a lock that another thread held stays taken there for ever.
//! A fork therefore waits until no thread holds a lock of the whole process.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::thread::yield_now;

const FORKING: usize = 1 << (usize::BITS - 1);
/// The number of threads that delay forks, and [`FORKING`].
static STATE: AtomicUsize = AtomicUsize::new(0);
static IS_ALONE: AtomicBool = AtomicBool::new(false);

thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });

/// No thread forks while one of these lives.
#[must_use]
pub struct Delay(PhantomData<*const ()>);

pub fn delay() -> Delay {
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        when_not_forking(|threads| threads + 1);
    }
    Delay(PhantomData)
}

impl Drop for Delay {
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            STATE.fetch_sub(1, SeqCst);
        }
    }
}

fn when_not_forking(change: impl Fn(usize) -> usize) {
    while STATE.fetch_update(SeqCst, SeqCst, |state| (state & FORKING == 0).then(|| change(state))).is_err() {
        yield_now();
    }
}

/// Whether any thread holds a lock of the whole process.
fn is_delayed() -> bool {
    STATE.load(SeqCst) & !FORKING != 0
}

/// The other threads were ended wherever they stood, and will never let go of a lock. Asking for such a one unwinds.
pub fn go_on_alone() {
    IS_ALONE.store(true, SeqCst);
}

/// Before the fork.
pub fn begin() {
    when_not_forking(|threads| threads | FORKING);
    while is_delayed() {
        yield_now();
    }
}

/// After the fork, in both processes.
pub fn end() {
    STATE.fetch_and(!FORKING, SeqCst);
}

/// In the child: it keeps its parent's files open, but has none of their locks.
#[cfg(unix)]
pub fn part_from_parent() {
    crate::os::reopen_files();
    crate::shared_file::forget_locks();
}

/// A mutex for what all connections share. Hold it briefly: a fork waits for it.
#[derive(Default)]
pub struct ProcessWide<T>(Mutex<T>);

pub struct Locked<'a, T> {
    guard: MutexGuard<'a, T>,
    /// Dropped last.
    _delay: Delay,
}

impl<T> ProcessWide<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// A panic was reported to the call that met it, and spoils nothing for later calls.
    pub fn lock(&self) -> Locked<'_, T> {
        let _delay = delay();
        let guard = match self.0.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(_) if IS_ALONE.load(SeqCst) => std::panic::resume_unwind(Box::new("its lock's holder has ended")),
            Err(_) => self.0.lock().unwrap_or_else(PoisonError::into_inner),
        };
        Locked { guard, _delay }
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
