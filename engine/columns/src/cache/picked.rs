//! Some records of a table as a source, read straight from the file: the rows that an index found.

use std::sync::Arc;

use apace_expr::Type;
use apace_value::Result;

use super::TableScan;
use super::read::read_records;
use crate::Source;
use crate::vector::{Batch, Column, Data};

struct Picked {
    scan: Arc<TableScan>,
    /// Ascending, from 0.
    rows: Vec<u32>,
}

impl TableScan {
    /// In record order. Numbers that the table lacks are left out.
    pub fn only_records(self: Arc<Self>, mut numbers: Vec<u32>) -> Arc<dyn Source> {
        numbers.sort_unstable();
        numbers.dedup();
        let rows = numbers
            .into_iter()
            .filter_map(|number| number.checked_sub(1))
            .filter(|&row| row < self.rows() && !self.is_hidden(row))
            .collect();
        Arc::new(Picked { scan: self, rows })
    }
}

impl Source for Picked {
    fn parts(&self) -> usize {
        self.rows.len().div_ceil(self.scan.rows_a_part())
    }

    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let rows = self.rows.chunks(self.scan.rows_a_part()).nth(part).unwrap_or_default();
        let columns = read_records(&self.scan.file, rows, &self.scan.fields)?.into_iter().map(Arc::new).collect();
        let numbers = || Column::new(Type::LONG, Data::from_i64(rows.iter().map(|&row| i64::from(row) + 1).collect()));
        self.scan.batch(rows.len(), columns, numbers).map_or(Ok(()), emit)
    }
}
