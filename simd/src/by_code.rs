//! Counts and sums per one-byte code: grouping without a hash table.
//!
//! Neighbouring rows go to separate tables, so that a run of one code does not wait on its own last store.

use crate::prefetch::read_on_from;

const TABLES: usize = 4;

/// Where a tally keeps its count, above its sum.
const COUNT_SHIFT: u32 = 44;

pub fn count_by_code(codes: &[u8]) -> [u32; 256] {
    let mut tables = [[0u32; 256]; TABLES];
    let (whole, rest) = codes.as_chunks::<64>();
    for line in whole {
        read_on_from(line);
        for &eight in line.as_chunks::<8>().0 {
            let eight = u64::from_le_bytes(eight);
            for nth in 0..8 {
                tables[nth % TABLES][usize::from((eight >> (8 * nth)) as u8)] += 1;
            }
        }
    }
    rest.iter().for_each(|&code| tables[0][usize::from(code)] += 1);
    std::array::from_fn(|code| tables.iter().map(|table| table[code]).sum())
}

/// The caller makes sure that no sum can overflow.
pub fn sum_by_code<T: Copy + Into<i64>>(codes: &[u8], values: &[T]) -> [i64; 256] {
    add_by_code(codes, values, 0)
}

/// Both in one pass. `None` if the rows, whose values have at most that magnitude, are too many for it.
pub fn count_and_sum_by_code(codes: &[u8], values: &[i32], magnitude: u64) -> Option<([u32; 256], [i64; 256])> {
    let rows = codes.len() as u64;
    (rows < 1 << (62 - COUNT_SHIFT) && rows.checked_mul(magnitude)? < 1 << (COUNT_SHIFT - 1)).then_some(())?;
    let tallies = add_by_code(codes, values, 1 << COUNT_SHIFT);
    let counts = tallies.map(|tally| ((tally + (1 << (COUNT_SHIFT - 1))) >> COUNT_SHIFT) as u32);
    Some((counts, std::array::from_fn(|code| tallies[code] - (i64::from(counts[code]) << COUNT_SHIFT))))
}

#[inline(always)]
fn add_by_code<T: Copy + Into<i64>>(codes: &[u8], values: &[T], each_row: i64) -> [i64; 256] {
    assert_eq!(codes.len(), values.len());
    let mut tables = [[0i64; 256]; TABLES];
    let ((codes, last_codes), (values, last_values)) = (codes.as_chunks::<16>(), values.as_chunks::<16>());
    for (codes, values) in codes.iter().zip(values) {
        read_on_from(codes);
        read_on_from(values);
        for nth in 0..16 {
            tables[nth % TABLES][usize::from(codes[nth])] += values[nth].into() + each_row;
        }
    }
    for (&code, &value) in last_codes.iter().zip(last_values) {
        tables[0][usize::from(code)] += value.into() + each_row;
    }
    std::array::from_fn(|code| tables.iter().map(|table| table[code]).sum())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn equals_the_scalar_version(rows in vec((prop_oneof![0..3u8, any::<u8>()], any::<i32>()), 0..200)) {
            let (mut counts, mut sums) = ([0; 256], [0; 256]);
            for &(code, value) in &rows {
                counts[usize::from(code)] += 1;
                sums[usize::from(code)] += i64::from(value);
            }
            let (codes, values): (Vec<u8>, Vec<i32>) = rows.into_iter().unzip();
            prop_assert_eq!(count_by_code(&codes), counts);
            prop_assert_eq!(count_and_sum_by_code(&codes, &values, 1 << 31), Some((counts, sums)));
            prop_assert_eq!(sum_by_code(&codes, &values), sums);
        }
    }

    #[test]
    fn a_sum_that_could_reach_the_count_is_refused() {
        assert_eq!(count_and_sum_by_code(&[0; 4096], &[i32::MIN; 4096], 1 << 31), None);
    }
}
