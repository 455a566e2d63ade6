//! A result of any size, summed up so that it can be verified without being stored.

use serde::{Deserialize, Serialize};

use crate::table::scramble;

/// A number in hundredths, or a short text as its bytes.
pub type Cell = i64;

/// Results up to this size are kept whole, for the checks that need their order.
pub const KEPT_ROWS: usize = 32;

/// For numbers that are not negative, as all in the table are.
pub fn number_cell(value: f64) -> Cell {
    (value * 100.0 + 0.5) as Cell
}

pub fn whole_cell(value: impl Into<i64>) -> Cell {
    value.into() * 100
}

pub fn text_cell(text: &[u8]) -> Cell {
    text.iter().fold(0, |cell: Cell, &byte| cell.rotate_left(8) ^ Cell::from(byte))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub rows: u64,
    /// Depends on every cell, but not on the order of the rows.
    pub digest: u64,
    pub first_rows: Vec<Vec<Cell>>,
}

impl Answer {
    pub fn push(&mut self, row: &[Cell]) {
        self.rows += 1;
        self.digest = self.digest.wrapping_add(row.iter().fold(1, |hash, &cell| scramble(hash ^ cell as u64)));
        if self.first_rows.len() < KEPT_ROWS {
            self.first_rows.push(row.into());
        }
    }

    pub fn has_same_rows(&self, other: &Self) -> bool {
        (self.rows, self.digest) == (other.rows, other.digest)
    }
}

impl<R: AsRef<[Cell]>> FromIterator<R> for Answer {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut answer = Self::default();
        rows.into_iter().for_each(|row| answer.push(row.as_ref()));
        answer
    }
}

/// One timed run.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub answer: Answer,
}
