//! A hint to the processor's cache.

/// Starts loading that item. The index may be out of range.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    fetch(items.as_ptr().wrapping_add(index).cast());
}

#[inline(always)]
#[cfg_attr(not(any(target_arch = "x86", target_arch = "x86_64")), expect(unused_variables))]
fn fetch(address: *const u8) {
    #[cfg(target_arch = "x86")]
    use std::arch::x86::{_MM_HINT_T0, _mm_prefetch};
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

    // SAFETY: every target of ours on x86 has SSE, and a prefetch never faults.
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}

/// For a loop over a column: the processor's own read-ahead stops at each page's end.
#[inline(always)]
pub(crate) fn read_on_from<T>(items: &T) {
    const LINE: usize = 64;
    const DISTANCE: usize = 16 * LINE;
    let start = std::ptr::from_ref(items).cast::<u8>();
    (0..size_of::<T>()).step_by(LINE).for_each(|at| fetch(start.wrapping_add(at + DISTANCE)));
}
