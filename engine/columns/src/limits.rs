//! The settings that hold for the whole process.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const DEFAULT_BUDGET: usize = if usize::BITS == 32 { 128 << 20 } else { 2 << 30 };
/// The budget that pays for one thread, or for one part in flight. A part's own columns are not reserved
/// from the budget, so their number is held to a small share of it.
const BUDGET_A_PART: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes for cache, sorts, groups and results together.
    pub memory_budget: Option<usize>,
    /// The caller's thread included.
    pub threads: Option<usize>,
    /// Off where a program writes tables through a memory mapping, which leaves no stamp.
    pub trust_file_stamps: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_budget: None, threads: None, trust_file_stamps: true }
    }
}

static BUDGET: AtomicUsize = AtomicUsize::new(DEFAULT_BUDGET);
/// 0 for one a processor.
static THREADS: AtomicUsize = AtomicUsize::new(0);

pub fn configure(limits: Limits) {
    BUDGET.store(limits.memory_budget.unwrap_or(DEFAULT_BUDGET), Relaxed);
    THREADS.store(limits.threads.map_or(0, |threads| threads.max(1)), Relaxed);
    apace_storage::set_trust_in_stamps(limits.trust_file_stamps);
}

pub fn budget() -> usize {
    BUDGET.load(Relaxed)
}

pub(crate) fn parts_in_flight() -> usize {
    (budget() / BUDGET_A_PART).max(2)
}

pub fn threads() -> usize {
    static PROCESSORS: OnceLock<usize> = OnceLock::new();
    let wanted = match THREADS.load(Relaxed) {
        0 => *PROCESSORS.get_or_init(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get)),
        set => set,
    };
    wanted.min(parts_in_flight())
}
