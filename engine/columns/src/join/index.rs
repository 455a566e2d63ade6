//! Finds the number of a build key: by its place in an array where the keys are close whole numbers, or by hash.

use std::sync::Arc;

use apace_value::Result;

use crate::key_table::{ABSENT, KeyTable};
use crate::keys::KeyLayout;
use crate::vector::{BATCH_ROWS, Bitmap, Column, Data};

/// An array may have this many places for each row, and still be no larger than a hash table.
const PLACES_A_ROW: u64 = 6;

pub(super) enum Index {
    /// Without keys, every row has key 0.
    Everything,
    Direct {
        min: i64,
        places: usize,
    },
    Hashed(KeyLayout, KeyTable),
}

impl Index {
    /// The index, and the number of each row's key. No key is NULL.
    pub fn new(layout: KeyLayout, keys: &[Arc<Column>], rows: usize) -> Result<(Self, Vec<u32>)> {
        let index = match keys {
            [] => Self::Everything,
            [only]
                if let Some(bounds) = only.bounds()
                    && bounds.max.abs_diff(bounds.min) < (PLACES_A_ROW * rows as u64 + 1024).min(ABSENT.into()) =>
            {
                Self::Direct { min: bounds.min, places: (bounds.max - bounds.min) as usize + 1 }
            }
            _ => {
                let (mut table, mut numbers) = (KeyTable::new(layout.words), Vec::with_capacity(rows));
                for first in (0..rows as u32).step_by(BATCH_ROWS) {
                    let some: Vec<u32> = (first..(rows as u32).min(first + BATCH_ROWS as u32)).collect();
                    numbers.extend(table.number(&layout.encode_rows(keys, &some)?));
                }
                return Ok((Self::Hashed(layout, table), numbers));
            }
        };
        let numbers = index.find(keys, rows, None)?;
        Ok((index, numbers))
    }

    /// Numbers are below this.
    pub fn len(&self) -> usize {
        match self {
            Self::Everything => 1,
            Self::Direct { places, .. } => *places,
            Self::Hashed(_, table) => table.len(),
        }
    }

    /// A number that is not below [`Self::len`] means no key. That of a row which is not `wanted` means nothing.
    pub fn find(&self, keys: &[Arc<Column>], rows: usize, wanted: Option<&Bitmap>) -> Result<Vec<u32>> {
        Ok(match self {
            Self::Everything => vec![0; rows],
            &Self::Direct { min, .. } => match (&keys[0].data, i32::try_from(min)) {
                (Data::I32(lanes, _), Ok(_)) => {
                    lanes.iter().map(|&lane| u32::try_from(i64::from(lane) - min).unwrap_or(ABSENT)).collect()
                }
                _ => (0..rows)
                    .map(|row| {
                        keys[0]
                            .units(row)
                            .checked_sub(min.into())
                            .and_then(|place| place.try_into().ok())
                            .unwrap_or(ABSENT)
                    })
                    .collect(),
            },
            Self::Hashed(layout, table) => match (keys, wanted) {
                ([only], _) if let Data::Coded { codes, dictionary, .. } = &only.data => {
                    let entries = Arc::new(Column::new(only.ty, Data::Text((**dictionary).clone())));
                    let numbers = self.find(&[entries], dictionary.count, None)?;
                    codes.iter().map(|&code| numbers[usize::from(code)]).collect()
                }
                (_, Some(wanted)) => {
                    let (some, mut numbers) = (wanted.positions(), vec![ABSENT; rows]);
                    some.iter()
                        .zip(table.find(&layout.encode_rows(keys, &some)?))
                        .for_each(|(&row, number)| numbers[row as usize] = number);
                    numbers
                }
                (_, None) => table.find(&layout.encode_all(keys)?),
            },
        })
    }
}
