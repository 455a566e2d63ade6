//! Counts and lists the set bits of a bitmap.

use wide::u32x8;

use crate::Isa;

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
            }
        }
    }
}
