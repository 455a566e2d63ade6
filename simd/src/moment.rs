//! A clock that is cheap enough to read for every row.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// It counts the processor's time stamps as nanoseconds, so it runs fast: by up to five times.
#[derive(Clone, Copy, Debug)]
pub struct Moment(u64);

impl Moment {
    /// Older than any limit.
    pub const LONG_AGO: Self = Self(1 << 63);

    #[inline(always)]
    pub fn now() -> Self {
        // Older processors may stop the counter while they sleep.
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if crate::Isa::best().has_avx2() {
            // SAFETY: every such processor has the instruction.
            return Self(unsafe { crate::isa::arch::_rdtsc() });
        }
        Self::by_system()
    }

    fn by_system() -> Self {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Self(START.elapsed().as_nanos() as u64)
    }

    /// True as well if the clock has gone back, as it may on another core.
    #[inline(always)]
    pub fn may_be_older_than(self, limit: Duration) -> bool {
        Self::now().0.wrapping_sub(self.0) > limit.as_nanos() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_ages() {
        let (moment, limit, hour) = (Moment::now(), Duration::from_micros(500), Duration::from_secs(3600));
        std::thread::sleep(2 * limit);
        assert!(moment.may_be_older_than(limit) && !moment.may_be_older_than(hour));
        assert!(Moment::LONG_AGO.may_be_older_than(hour));
    }
}
