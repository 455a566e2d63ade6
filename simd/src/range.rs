//! Marks the values between two bounds, both included. Every comparison with a constant is such a range.

use wide::{f64x4, i32x8, i64x4};

use crate::isa::dispatch;
use crate::{Isa, words_for};

/// Fills a bitmap from a kernel that gives the bits of `LANES` values.
#[inline(always)]
pub(crate) fn fill_bitmap<T: Copy + Default, const LANES: usize>(
    values: &[T],
    out: &mut [u64],
    bits: impl Fn(&[T; LANES]) -> u32,
) {
    assert_eq!(out.len(), words_for(values.len()));
    let word = |values: &[T; 64]| {
        let mut word = 0;
        for (step, lanes) in values.as_chunks::<LANES>().0.iter().enumerate() {
            word |= u64::from(bits(lanes)) << (step * LANES);
        }
        word
    };
    let (whole, rest) = values.as_chunks::<64>();
    for (values, out) in whole.iter().zip(&mut *out) {
        crate::prefetch::read_on_from(values);
        *out = word(values);
    }
    if !rest.is_empty() {
        let mut padded = [T::default(); 64];
        padded[..rest.len()].copy_from_slice(rest);
        out[whole.len()] = word(&padded) & !(u64::MAX << rest.len());
    }
}

impl Isa {
    pub fn in_range_i32(self, values: &[i32], low: i32, high: i32, out: &mut [u64]) {
        if low > high {
            return out.fill(0);
        }
        // Shifting the range to start at the least value leaves one comparison.
        let shift = i32::MIN.wrapping_sub(low);
        let limit = high.wrapping_add(shift);
        dispatch!(
            self,
            avx2::shifted_at_most_i32(values, shift, limit, out),
            fill_bitmap(values, out, |&lanes| !(i32x8::from(lanes) + i32x8::splat(shift))
                .simd_gt(i32x8::splat(limit))
                .to_bitmask()
                & 0xff)
        );
    }

    pub fn in_range_i64(self, values: &[i64], low: i64, high: i64, out: &mut [u64]) {
        if low > high {
            return out.fill(0);
        }
        let shift = i64::MIN.wrapping_sub(low);
        let limit = high.wrapping_add(shift);
        dispatch!(
            self,
            avx2::shifted_at_most_i64(values, shift, limit, out),
            fill_bitmap(values, out, |&lanes| !(i64x4::from(lanes) + i64x4::splat(shift))
                .simd_gt(i64x4::splat(limit))
                .to_bitmask()
                & 0xf)
        );
    }

    pub fn in_range_f64(self, values: &[f64], low: f64, high: f64, out: &mut [u64]) {
        dispatch!(
            self,
            avx2::in_range_f64(values, low, high, out),
            fill_bitmap(values, out, |&lanes| {
                let lanes = f64x4::from(lanes);
                (lanes.simd_ge(f64x4::splat(low)) & lanes.simd_le(f64x4::splat(high))).to_bitmask()
            })
        );
    }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod avx2 {
    use bytemuck::cast;

    use super::fill_bitmap;
    use crate::isa::arch::*;

    #[target_feature(enable = "avx2")]
    pub fn shifted_at_most_i32(values: &[i32], shift: i32, limit: i32, out: &mut [u64]) {
        let (shift, limit) = (_mm256_set1_epi32(shift), _mm256_set1_epi32(limit));
        fill_bitmap(values, out, |lanes: &[i32; 32]| {
            let lanes: [__m256i; 4] = cast(*lanes);
            let above = |nth: usize| _mm256_cmpgt_epi32(_mm256_add_epi32(lanes[nth], shift), limit);
            let bytes =
                _mm256_packs_epi16(_mm256_packs_epi32(above(0), above(1)), _mm256_packs_epi32(above(2), above(3)));
            !_mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))) as u32
        });
    }

    #[target_feature(enable = "avx2")]
    pub fn shifted_at_most_i64(values: &[i64], shift: i64, limit: i64, out: &mut [u64]) {
        let (shift, limit) = (_mm256_set1_epi64x(shift), _mm256_set1_epi64x(limit));
        fill_bitmap(values, out, |&lanes: &[i64; 4]| {
            let above = _mm256_cmpgt_epi64(_mm256_add_epi64(cast(lanes), shift), limit);
            _mm256_movemask_pd(_mm256_castsi256_pd(above)) as u32 ^ 0xf
        });
    }

    #[target_feature(enable = "avx2")]
    pub fn in_range_f64(values: &[f64], low: f64, high: f64, out: &mut [u64]) {
        let (low, high) = (_mm256_set1_pd(low), _mm256_set1_pd(high));
        fill_bitmap(values, out, |&lanes: &[f64; 4]| {
            let lanes = cast(lanes);
            _mm256_movemask_pd(_mm256_and_pd(
                _mm256_cmp_pd::<_CMP_GE_OQ>(lanes, low),
                _mm256_cmp_pd::<_CMP_LE_OQ>(lanes, high),
            )) as u32
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{bitmap, every_isa, seeded};

    macro_rules! equals_the_scalar_version {
        ($kernel:ident, $value:expr) => {
            proptest! {
                #![proptest_config(seeded())]
                #[test]
                fn $kernel(values in vec($value, 0..200), low in $value, high in $value) {
                    for isa in every_isa() {
                        let mut out = vec![7; words_for(values.len())];
                        isa.$kernel(&values, low, high, &mut out);
                        prop_assert_eq!(out, bitmap(values.iter().map(|value| (low..=high).contains(value))));
                    }
                }
            }
        };
    }

    equals_the_scalar_version!(in_range_i32, prop_oneof![any::<i32>(), -3..3, Just(i32::MIN), Just(i32::MAX)]);
    equals_the_scalar_version!(in_range_i64, prop_oneof![any::<i64>(), -3..3i64, Just(i64::MIN), Just(i64::MAX)]);
    equals_the_scalar_version!(in_range_f64, prop_oneof![proptest::num::f64::ANY, (-3..3).prop_map(f64::from)]);
}
