//! A hint to the processor's cache.

/// Starts loading that item. The index may be out of range.
#[inline(always)]
#[cfg_attr(not(any(target_arch = "x86", target_arch = "x86_64")), expect(unused_variables))]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86")]
    use std::arch::x86::{_MM_HINT_T0, _mm_prefetch};
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

    // SAFETY: every target of ours on x86 has SSE, and a prefetch never faults.
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast());
    }
}
