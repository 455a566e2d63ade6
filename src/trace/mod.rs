//! `APACE_TRACE`: writes each call, with its answer, as a step of a `.cases` script. See docs/migration.md.

mod file;
mod inputs;
mod outputs;
mod paths;
mod secrets;
mod signature;
mod text;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

use self::inputs::Step;
pub use self::signature::*;
use crate::boundary::floats;

/// Until the first call has looked at the environment, and from then on if tracing is on.
static MAY_BE_ON: AtomicBool = AtomicBool::new(true);

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this call is to go through [`around`]. One that a program's callback makes is not.
#[inline(always)]
pub fn is_wanted() -> bool {
    MAY_BE_ON.load(Ordering::Relaxed) && is_wanted_now()
}

#[cold]
#[inline(never)]
fn is_wanted_now() -> bool {
    let is_on = !IS_INSIDE.get() && file::wanted_path().is_some();
    if !is_on && !IS_INSIDE.get() {
        stop();
    }
    is_on
}

fn stop() {
    MAY_BE_ON.store(false, Ordering::Relaxed);
}

/// # Safety
/// `words` are the arguments of the export that `call` describes, and valid as the ABI says.
#[inline(always)]
pub unsafe fn around<R: Word>(call: &'static Call, words: &[i64], run: impl FnOnce() -> R) -> R {
    let step = unsafe { begin(call, words) };
    let result = run();
    unsafe { end(step, result.word()) };
    result
}

/// The tracer's own faults must not reach the program.
fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    floats::guarded(|| catch_unwind(AssertUnwindSafe(work)).ok())
}

#[inline(never)]
unsafe fn begin<'a>(call: &'static Call, words: &'a [i64]) -> Option<Step<'a>> {
    IS_INSIDE.set(true);
    contained(|| unsafe { Step::before(call, words) })
}

/// Steps stand in the order in which their calls ended.
#[inline(never)]
unsafe fn end(step: Option<Step>, result: i64) {
    contained(|| {
        file::append(|memory| match step {
            Some(step) => unsafe { step.line(result, memory) },
            None => "# not replayed: a call that the tracer could not read".into(),
        })
    });
    IS_INSIDE.set(false);
}
