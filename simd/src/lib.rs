//! Internal to Apace: SIMD kernels over slices.
