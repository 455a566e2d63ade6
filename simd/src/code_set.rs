//! Marks the bytes that belong to a set: dictionary codes that passed a test, or the letters that mean true.

use wide::u8x16;

use crate::Isa;
use crate::isa::dispatch;
use crate::range::fill_bitmap;

/// Laid out for a byte shuffle: the low half of a code picks a byte, and the high half one of its bits.
#[derive(Clone, Copy, Default)]
pub struct CodeSet([[u8; 16]; 2]);

impl CodeSet {
    fn contains(&self, code: u8) -> bool {
        self.0[usize::from(code >> 7)][usize::from(code & 15)] >> (code >> 4 & 7) & 1 == 1
    }

    fn sole_member(&self) -> Option<u8> {
        let members: u32 = self.0.iter().map(|half| u128::from_le_bytes(*half).count_ones()).sum();
        (members == 1).then(|| (0..=u8::MAX).find(|&code| self.contains(code)))?
    }
}

impl FromIterator<u8> for CodeSet {
    fn from_iter<I: IntoIterator<Item = u8>>(codes: I) -> Self {
        let mut set = Self::default();
        for code in codes {
            set.0[usize::from(code >> 7)][usize::from(code & 15)] |= 1 << (code >> 4 & 7);
        }
        set
    }
}

impl Isa {
    pub fn in_set(self, codes: &[u8], set: &CodeSet, out: &mut [u64]) {
        dispatch!(self, avx2::in_set(codes, set, out), portable(codes, set, out));
    }
}

fn portable(codes: &[u8], set: &CodeSet, out: &mut [u64]) {
    if let Some(member) = set.sole_member() {
        return fill_bitmap(codes, out, |&lanes| u8x16::from(lanes).simd_eq(u8x16::splat(member)).to_bitmask());
    }
    // SSE2 has no byte shuffle.
    let flags: [u8; 256] = std::array::from_fn(|code| if set.contains(code as u8) { 0xff } else { 0 });
    fill_bitmap(codes, out, |lanes: &[u8; 16]| u8x16::from(lanes.map(|code| flags[usize::from(code)])).to_bitmask());
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod avx2 {
    use bytemuck::cast;

    use super::{CodeSet, fill_bitmap};
    use crate::isa::arch::*;

    #[target_feature(enable = "avx2")]
    pub fn in_set(codes: &[u8], set: &CodeSet, out: &mut [u64]) {
        let [low, high]: [__m256i; 2] = set.0.map(|half| cast([half; 2]));
        let powers = _mm256_set1_epi64x(i64::from_le_bytes([1, 2, 4, 8, 16, 32, 64, 128]));
        fill_bitmap(codes, out, |&lanes: &[u8; 32]| {
            let lanes = cast(lanes);
            // A shuffle gives 0 where the top bit is set, so each half answers only for its own codes.
            let flipped = _mm256_xor_si256(lanes, _mm256_set1_epi8(i8::MIN));
            let bytes = _mm256_or_si256(_mm256_shuffle_epi8(low, lanes), _mm256_shuffle_epi8(high, flipped));
            let bit = _mm256_shuffle_epi8(powers, _mm256_and_si256(_mm256_srli_epi16::<4>(lanes), _mm256_set1_epi8(7)));
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_and_si256(bytes, bit), bit)) as u32
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use crate::testing::{bitmap, every_isa, seeded};
    use crate::words_for;

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn equals_the_scalar_version(codes in vec(any::<u8>(), 0..400), members in prop_oneof![vec(any::<u8>(), 0..3), vec(any::<u8>(), 0..200)]) {
            for isa in every_isa() {
                let mut out = vec![7; words_for(codes.len())];
                isa.in_set(&codes, &members.iter().copied().collect(), &mut out);
                prop_assert_eq!(out, bitmap(codes.iter().map(|code| members.contains(code))));
            }
        }
    }
}
