//! The sum, minimum and maximum of the selected values, in one pass.

use wide::i32x8;

use crate::Isa;
use crate::isa::dispatch;
use crate::prefetch::read_on_from;

/// Of no values, `min` is greater than `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub sum: i128,
    pub min: i64,
    pub max: i64,
}

impl Summary {
    const EMPTY: Self = Self { sum: 0, min: i64::MAX, max: i64::MIN };

    fn of(values: impl Iterator<Item = i64>) -> Self {
        values.map(|value| Self { sum: value.into(), min: value, max: value }).fold(Self::EMPTY, Self::join)
    }

    fn join(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// The rows that one pass takes. A lane sums at most 2^15 halves of 16 bits, which cannot overflow.
const BLOCK_ROWS: usize = 8 << 15;

/// Eight `i32` lanes: all that the kernel needs of an instruction set.
trait Lanes: Copy {
    fn from_array(values: [i32; 8]) -> Self;
    fn to_array(self) -> [i32; 8];
    fn add(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn equals(self, other: Self) -> Self;
    fn high_half(self) -> Self;
    /// `self` where the mask is set, and `other` elsewhere.
    fn or_else(self, mask: Self, other: Self) -> Self;
}

#[inline(always)]
fn summarize_block<L: Lanes>(values: &[[i32; 8]], selected: Option<&[u8]>) -> Summary {
    let splat = |value: i32| L::from_array([value; 8]);
    // The wrapped sum and the sum of the high halves give the exact sum, without widening any lane.
    let (mut wrapped, mut high, mut min, mut max) = (splat(0), splat(0), splat(i32::MAX), splat(i32::MIN));
    if let Some(selected) = selected {
        let bits = L::from_array([1, 2, 4, 8, 16, 32, 64, 128]);
        for (lanes, &byte) in values.iter().zip(selected) {
            read_on_from(lanes);
            let (lanes, mask) = (L::from_array(*lanes), splat(byte.into()).and(bits).equals(bits));
            (wrapped, high) = (wrapped.add(lanes.and(mask)), high.add(lanes.and(mask).high_half()));
            (min, max) = (min.min(lanes.or_else(mask, splat(i32::MAX))), max.max(lanes.or_else(mask, splat(i32::MIN))));
        }
    } else {
        for lanes in values {
            read_on_from(lanes);
            let lanes = L::from_array(*lanes);
            (wrapped, high, min, max) =
                (wrapped.add(lanes), high.add(lanes.high_half()), min.min(lanes), max.max(lanes));
        }
    }
    let (wrapped, high, min, max) = (wrapped.to_array(), high.to_array(), min.to_array(), max.to_array());
    (0..8).filter(|&lane| min[lane] <= max[lane]).fold(Summary::EMPTY, |all, lane| {
        let low = wrapped[lane].wrapping_sub(high[lane] << 16) as u32;
        all.join(Summary {
            sum: (i128::from(high[lane]) << 16) + i128::from(low),
            min: min[lane].into(),
            max: max[lane].into(),
        })
    })
}

impl Isa {
    pub fn summarize_i32(self, values: &[i32], selected: Option<&[u64]>) -> Summary {
        let selected = selected.map(bytemuck::cast_slice::<u64, u8>);
        let (whole, rest) = values.as_chunks::<8>();
        let last_byte = selected.and_then(|bytes| bytes.get(whole.len()).copied()).unwrap_or(u8::MAX);
        let tail = Summary::of((0..rest.len()).filter(|bit| last_byte >> bit & 1 == 1).map(|bit| rest[bit].into()));
        whole.chunks(BLOCK_ROWS / 8).enumerate().fold(tail, |all, (nth, block)| {
            let selected = selected.map(|bytes| &bytes[nth * BLOCK_ROWS / 8..][..block.len()]);
            all.join(dispatch!(self, avx2::summarize(block, selected), summarize_block::<i32x8>(block, selected)))
        })
    }

    pub fn summarize_i64(self, values: &[i64], selected: Option<&[u64]>) -> Summary {
        values.chunks(BLOCK_ROWS).enumerate().fold(Summary::EMPTY, |all, (nth, block)| {
            let selected = selected.map(|words| &words[nth * BLOCK_ROWS / 64..]);
            all.join(self.vectorize(
                #[inline(always)]
                || summarize_long_block(block, selected),
            ))
        })
    }
}

/// SSE2 cannot compare 64-bit lanes, so this is a branchless loop that the compiler widens where it can.
#[inline(always)]
fn summarize_long_block(values: &[i64], selected: Option<&[u64]>) -> Summary {
    let (mut wrapped, mut high, mut min, mut max) = (0i64, 0i64, i64::MAX, i64::MIN);
    let mut take = |value: i64, mask: i64| {
        (wrapped, high) = (wrapped.wrapping_add(value & mask), high + ((value & mask) >> 32));
        (min, max) = (min.min(value & mask | i64::MAX & !mask), max.max(value & mask | i64::MIN & !mask));
    };
    match selected {
        None => values.iter().for_each(|&value| take(value, -1)),
        Some(words) => {
            for (values, &word) in values.chunks(64).zip(words).filter(|&(_, &word)| word != 0) {
                values.iter().enumerate().for_each(|(bit, &value)| take(value, -((word >> bit & 1) as i64)));
            }
        }
    }
    Summary { sum: (i128::from(high) << 32) + i128::from(wrapped.wrapping_sub(high << 32) as u64), min, max }
}

macro_rules! lanes {
    ($type:ty: $($name:ident($($argument:ident),*) = $body:expr;)*) => {
        impl Lanes for $type {
            #[inline(always)]
            fn from_array(values: [i32; 8]) -> Self {
                bytemuck::cast(values)
            }
            #[inline(always)]
            fn to_array(self) -> [i32; 8] {
                bytemuck::cast(self)
            }
            $(#[inline(always)]
            fn $name(self $(, $argument: Self)*) -> Self {
                ($body)(self $(, $argument)*)
            })*
        }
    };
}

lanes! { i32x8:
    add(other) = std::ops::Add::add;
    and(other) = std::ops::BitAnd::bitand;
    min(other) = i32x8::min;
    max(other) = i32x8::max;
    equals(other) = |a: i32x8, b: i32x8| a.simd_eq(b);
    high_half() = |a: i32x8| a >> 16;
    or_else(mask, other) = |a: i32x8, mask: i32x8, b: i32x8| a & mask | b & !mask;
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod avx2 {
    use super::{Lanes, Summary, summarize_block};
    use crate::isa::arch::*;

    // SAFETY: these lanes are used only under `summarize`.
    lanes! { __m256i:
        add(other) = |a, b| unsafe { _mm256_add_epi32(a, b) };
        and(other) = |a, b| unsafe { _mm256_and_si256(a, b) };
        min(other) = |a, b| unsafe { _mm256_min_epi32(a, b) };
        max(other) = |a, b| unsafe { _mm256_max_epi32(a, b) };
        equals(other) = |a, b| unsafe { _mm256_cmpeq_epi32(a, b) };
        high_half() = |a| unsafe { _mm256_srai_epi32::<16>(a) };
        or_else(mask, other) = |a, mask, b| unsafe { _mm256_blendv_epi8(b, a, mask) };
    }

    #[target_feature(enable = "avx2")]
    pub fn summarize(values: &[[i32; 8]], selected: Option<&[u8]>) -> Summary {
        summarize_block::<__m256i>(values, selected)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{bitmap, every_isa, seeded};

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn equals_the_scalar_version(rows in vec((any::<i64>(), any::<bool>()), 0..300), masked: bool) {
            let words = bitmap(rows.iter().map(|row| row.1));
            let selected = masked.then_some(&words[..]);
            let chosen = || rows.iter().filter(|row| row.1 || !masked).map(|row| row.0);
            let (long, short): (Vec<i64>, Vec<i32>) = rows.iter().map(|row| (row.0, row.0 as i32)).unzip();
            for isa in every_isa() {
                prop_assert_eq!(isa.summarize_i64(&long, selected), Summary::of(chosen()));
                prop_assert_eq!(isa.summarize_i32(&short, selected), Summary::of(chosen().map(|value| (value as i32).into())));
            }
        }
    }

    #[test]
    fn extreme_values_sum_exactly_across_blocks() {
        let rows = 2 * BLOCK_ROWS + 3;
        for (isa, value) in every_isa().into_iter().flat_map(|isa| [(isa, i32::MAX), (isa, i32::MIN), (isa, -1)]) {
            assert_eq!(isa.summarize_i32(&vec![value; rows], None).sum, i128::from(value) * rows as i128);
            let long = i64::from(value) << 32 | 0xffff_ffff;
            assert_eq!(isa.summarize_i64(&vec![long; rows], None).sum, i128::from(long) * rows as i128);
        }
    }
}
