//! Counts and lists the set bits of a bitmap, and applies it to codes.

use wide::u32x8;

use crate::Isa;
use crate::isa::dispatch;

/// From this many set bits a word, looking up each byte's positions beats finding them one by one.
const DENSE_BITS_A_WORD: usize = 10;

static POSITIONS_IN_BYTE: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut nth) = (byte as u8, 0);
        while rest != 0 {
            table[byte][nth] = rest.trailing_zeros() as u8;
            rest &= rest - 1;
            nth += 1;
        }
        byte += 1;
    }
    table
};

impl Isa {
    pub fn count_bits(self, bitmap: &[u64]) -> usize {
        self.vectorize(
            #[inline(always)]
            || bitmap.iter().map(|word| word.count_ones() as usize).sum(),
        )
    }

    /// Makes the code of each row whose bit is clear 255.
    pub fn mark_unselected(self, codes: &mut [u8], bitmap: &[u64]) {
        let (whole, rest) = codes.as_chunks_mut::<32>();
        let done = 32 * whole.len();
        dispatch!(self, avx2::mark_unselected(whole, bytemuck::cast_slice(bitmap)), {
            for (eight, &byte) in
                whole.as_flattened_mut().as_chunks_mut::<8>().0.iter_mut().zip(bytemuck::cast_slice::<u64, u8>(bitmap))
            {
                let spread = (u64::from(!byte).wrapping_mul(0x0101_0101_0101_0101) & 0x8040_2010_0804_0201)
                    + 0x7f7f_7f7f_7f7f_7f7f;
                *eight = (u64::from_le_bytes(*eight) | ((spread >> 7 & 0x0101_0101_0101_0101) * 0xff)).to_le_bytes();
            }
        });
        for (row, code) in (done..).zip(rest) {
            *code = if bitmap[row / 64] >> (row % 64) & 1 == 1 { *code } else { u8::MAX };
        }
    }

    /// The set rows, in order.
    pub fn positions(self, bitmap: &[u64]) -> Vec<u32> {
        let count = self.count_bits(bitmap);
        // Both loops write whole groups, and so past the last position.
        let mut out = vec![0; count + 8];
        self.vectorize(
            #[inline(always)]
            || {
                if count >= DENSE_BITS_A_WORD * bitmap.len() {
                    by_byte(bitmap, &mut out)
                } else {
                    by_bit(bitmap, &mut out)
                }
            },
        );
        out.truncate(count);
        out
    }
}

#[inline(always)]
fn by_byte(bitmap: &[u64], out: &mut [u32]) {
    let mut done = 0;
    for (nth, &byte) in bytemuck::cast_slice::<u64, u8>(bitmap).iter().enumerate() {
        let rows = u32x8::from(POSITIONS_IN_BYTE[usize::from(byte)].map(u32::from)) + u32x8::splat(8 * nth as u32);
        out[done..done + 8].copy_from_slice(&rows.to_array());
        done += byte.count_ones() as usize;
    }
}

#[inline(always)]
fn by_bit(bitmap: &[u64], out: &mut [u32]) {
    let mut done = 0;
    for (nth, mut word) in bitmap.iter().copied().enumerate() {
        let mut at = done;
        done += word.count_ones() as usize;
        // Four at a time, set or not, keeps the branch predictable.
        loop {
            for slot in &mut out[at..at + 4] {
                *slot = (64 * nth as u32).wrapping_add(word.trailing_zeros());
                word &= word.wrapping_sub(1);
            }
            at += 4;
            if word == 0 {
                break;
            }
        }
    }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod avx2 {
    use bytemuck::cast;

    use crate::isa::arch::*;

    #[target_feature(enable = "avx2")]
    pub fn mark_unselected(codes: &mut [[u8; 32]], bitmap: &[i32]) {
        let own_byte = cast([[0u8; 8], [1; 8], [2; 8], [3; 8]]);
        let own_bit = _mm256_set1_epi64x(i64::from_le_bytes([1, 2, 4, 8, 16, 32, 64, 128]));
        for (codes, &bits) in codes.iter_mut().zip(bitmap) {
            let bits = _mm256_and_si256(_mm256_shuffle_epi8(_mm256_set1_epi32(bits), own_byte), own_bit);
            *codes = cast(_mm256_or_si256(cast(*codes), _mm256_cmpeq_epi8(bits, _mm256_setzero_si256())));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use crate::testing::{bitmap, every_isa, seeded};

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn equals_the_scalar_version(bits in (0.0..1.0).prop_flat_map(|share: f64| vec(proptest::bool::weighted(share * share), 0..400))) {
            let expected: Vec<u32> = (0..bits.len() as u32).filter(|&row| bits[row as usize]).collect();
            for isa in every_isa() {
                let words = bitmap(bits.iter().copied());
                prop_assert_eq!(isa.count_bits(&words), expected.len());
                prop_assert_eq!(&isa.positions(&words), &expected);
                let mut codes = vec![7; bits.len()];
                isa.mark_unselected(&mut codes, &words);
                prop_assert_eq!(codes, bits.iter().map(|&bit| if bit { 7 } else { 255 }).collect::<Vec<u8>>());
            }
        }
    }
}
