//! Stored text runs inside other text, and all of it shares one stack. The deeper it starts, the less it may nest.

use std::cell::Cell;

use apace_value::{Error, Result, ace};

/// Leaves room in 1 MB for the program, and for what the innermost statement needs besides its nesting.
const BUDGET: usize = 700 << 10;
/// What stays free of a stack whose size is known.
const RESERVE: usize = 320 << 10;
/// Ends a runaway recursion early, however large the stack is.
const MOST_USED: usize = 8 << 20;
const FULLEST_PERCENT: usize = 90;

thread_local! {
    /// Where the outermost statement started, or 0.
    static BASE: Cell<usize> = const { Cell::new(0) };
}

#[inline(never)]
fn here() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// Counts from here, unless an outer statement is counting.
pub fn measured<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            BASE.set(self.0);
        }
    }
    let restore = Restore(BASE.get());
    if restore.0 == 0 {
        BASE.set(here());
    }
    work()
}

/// Of the budget. Fails when too little is left for a statement.
pub fn percent_used() -> Result<usize> {
    let mut used = if BASE.get() == 0 { 0 } else { BASE.get().abs_diff(here()) };
    if used > BUDGET / 4
        && let Some(end) = apace_storage::stack_end()
    {
        let left = here().saturating_sub(end).min(MOST_USED.saturating_sub(used));
        used = used.min((BUDGET + RESERVE).saturating_sub(left));
    }
    let percent = used / (BUDGET / 100);
    if percent > FULLEST_PERCENT {
        let detail = "Functions, procedures, triggers and views are nested too deeply for the stack";
        return Err(Error::new(ace::AE_SQL_RECURSION_TOO_DEEP, detail));
    }
    Ok(percent)
}
