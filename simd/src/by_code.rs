//! Counts and sums per one-byte code: grouping without a hash table.
//!
//! Neighbouring rows go to separate tables, so that a run of one code does not wait on its own last store.

const TABLES: usize = 4;

pub fn count_by_code(codes: &[u8]) -> [u32; 256] {
    let mut tables = [[0u32; 256]; TABLES];
    let (whole, rest) = codes.as_chunks::<8>();
    for &eight in whole {
        let eight = u64::from_le_bytes(eight);
        for nth in 0..8 {
            tables[nth % TABLES][usize::from((eight >> (8 * nth)) as u8)] += 1;
        }
    }
    rest.iter().for_each(|&code| tables[0][usize::from(code)] += 1);
    std::array::from_fn(|code| tables.iter().map(|table| table[code]).sum())
}

/// The caller makes sure that no sum can overflow.
pub fn sum_by_code<T: Copy + Into<i64>>(codes: &[u8], values: &[T]) -> [i64; 256] {
    assert_eq!(codes.len(), values.len());
    let mut tables = [[0i64; 256]; TABLES];
    let ((codes, last_codes), (values, last_values)) = (codes.as_chunks::<8>(), values.as_chunks::<8>());
    for (&eight, values) in codes.iter().zip(values) {
        let eight = u64::from_le_bytes(eight);
        for nth in 0..8 {
            tables[nth % TABLES][usize::from((eight >> (8 * nth)) as u8)] += values[nth].into();
        }
    }
    last_codes.iter().zip(last_values).for_each(|(&code, &value)| tables[0][usize::from(code)] += value.into());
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
            prop_assert_eq!(sum_by_code(&codes, &values), sums);
        }
    }
}
