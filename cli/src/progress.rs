//! Long work: a progress bar, and Ctrl-C.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use apace_session::upkeep::Watcher;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::SIGINT;

use crate::failure::Failure;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const STATUS_AFTER_SIGINT: i32 = 130;

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// It shows only if standard error is a terminal.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(label: &str) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%").expect("the template is valid");
        let label = crate::output::printable(label).into_owned();
        Self(ProgressBar::new(0).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear))
    }

    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    /// Each byte that it gives is a unit.
    pub fn counting<R: io::Read>(&self, reader: R) -> impl io::Read + use<R> {
        self.0.wrap_read(reader)
    }
}

impl Watcher for Bar {
    fn plan(&self, units: u64) {
        self.0.inc_length(units);
    }

    fn advance(&self, units: u64) {
        self.0.inc(units);
    }
}

/// From now on Ctrl-C makes [`check_interrupt`] fail, so that work can clean up.
pub fn catch_interrupts() -> io::Result<()> {
    signal_hook::flag::register(SIGINT, IS_INTERRUPTED.clone()).map(drop)
}

/// As [`catch_interrupts`], but a second Ctrl-C ends the process.
pub fn catch_one_interrupt() -> io::Result<()> {
    signal_hook::flag::register_conditional_shutdown(SIGINT, STATUS_AFTER_SIGINT, IS_INTERRUPTED.clone())?;
    catch_interrupts()
}

pub fn check_interrupt() -> Result<(), Failure> {
    if IS_INTERRUPTED.load(Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
}

pub fn forget_interrupt() {
    IS_INTERRUPTED.store(false, Relaxed);
}

/// Calls `cancel` on another thread if Ctrl-C comes during `work`.
pub fn cancellable<T>(cancel: impl Fn() + Send, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let (working, is_done) = mpsc::channel::<()>();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || {
            while is_done.recv_timeout(POLL_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                if check_interrupt().is_err() {
                    cancel();
                }
            }
        });
        let _working = working;
        work()
    });
    outcome.or_else(|failure| check_interrupt().and(Err(failure)))
}
