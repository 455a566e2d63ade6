//! The choice of instruction set.

use std::sync::OnceLock;

/// An instruction set that this processor has. The kernels are its methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    /// Set only after detection, which is what makes the AVX2 calls sound.
    avx2: bool,
}

impl Isa {
    pub const PORTABLE: Self = Self { avx2: false };

    #[inline]
    pub fn best() -> Self {
        static BEST: OnceLock<Isa> = OnceLock::new();
        *BEST.get_or_init(|| Self { avx2: detect_avx2() })
    }

    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    pub(crate) fn has_avx2(self) -> bool {
        self.avx2
    }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
fn detect_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") && is_x86_feature_detected!("bmi1")
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
fn detect_avx2() -> bool {
    false
}

#[cfg(target_arch = "x86")]
pub(crate) use std::arch::x86 as arch;
#[cfg(target_arch = "x86_64")]
pub(crate) use std::arch::x86_64 as arch;

/// Evaluates the first call where the processor has AVX2, and the second elsewhere.
macro_rules! dispatch {
    ($isa:expr, $avx2:expr, $portable:expr) => {{
        let isa = $isa;
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        // SAFETY: the features that the AVX2 kernels enable were detected.
        let result = if isa.has_avx2() { unsafe { $avx2 } } else { $portable };
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let (_, result) = (isa, $portable);
        result
    }};
}
pub(crate) use dispatch;

impl Isa {
    /// Runs a plain loop, compiled once more for AVX2 so that the compiler may use the wider registers.
    /// The closure must be marked `#[inline(always)]` for that.
    #[inline(always)]
    pub fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
        dispatch!(self, with_avx2(body), body())
    }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[target_feature(enable = "avx2,popcnt,bmi1")]
fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
    body()
}
