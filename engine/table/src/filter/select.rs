//! The rows for which a condition holds: from index ranges where they serve, and otherwise from a scan.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use apace_columns::{Batch, Bitmap, Source, TableScan, for_each_in_order};
use apace_expr::Expr;
use apace_value::Result;

use super::RowBits;
use crate::{Compiled, Cursor, Purpose, Table};

/// Reading one row by itself costs about as much as scanning this many.
const ROWS_SCANNED_FOR_A_READ: u32 = 64;

impl Cursor {
    pub(super) fn rows_where(&mut self, condition: &Compiled) -> Result<RowBits> {
        match condition.expr().as_constant() {
            Some(value) if value.is_true() => Ok(RowBits::all(self.order.source_rows)),
            Some(_) => Ok(RowBits::default()),
            None => match self.rows_from_orders(condition.expr())? {
                Some(found) if found.is_exact => Ok(found.rows),
                Some(found) => self.narrowed(found.rows, condition),
                None => self.narrowed(RowBits::all(self.order.source_rows), condition),
            },
        }
    }

    pub(super) fn is_worth_a_scan(&self, rows: &RowBits) -> bool {
        rows.count() > self.order.source_rows / ROWS_SCANNED_FOR_A_READ
    }

    /// Those of the rows for which the condition holds.
    pub(super) fn narrowed(&mut self, rows: RowBits, condition: &Compiled) -> Result<RowBits> {
        if let Some(table) = self.table().filter(|_| self.is_worth_a_scan(&rows)) {
            // The vendor's engine gives a key's codes here.
            return scan(table, condition, &rows).map_err(|error| Purpose::Key.recode(error));
        }
        let (mut passed, mut record) = (RowBits::default(), vec![0; self.layout.record_length]);
        for row in rows.rows() {
            self.read_row(row, &mut record)?;
            passed.set(row, condition.holds(&record, row + 1)?);
        }
        Ok(passed)
    }
}

/// A table's rows, of which only some are to be evaluated.
struct Candidates {
    scan: TableScan,
    rows: RowBits,
    condition: Expr,
    passed: Mutex<RowBits>,
}

impl Source for Candidates {
    fn parts(&self) -> usize {
        self.scan.parts()
    }

    /// Emits nothing: it notes the rows that pass.
    fn run(&self, part: usize, _: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let words = self.scan.rows_a_part() / 64;
        let own = self.rows.0.chunks(words).nth(part).unwrap_or_default();
        if own.iter().all(|&word| word == 0) {
            return Ok(());
        }
        self.scan.run(part, &mut |mut batch| {
            batch.selection = Some(Bitmap::from_words(batch.rows, own));
            let found = batch.rows_where(&self.condition)?;
            let mut passed = self.passed.lock().unwrap_or_else(PoisonError::into_inner);
            passed.0.iter_mut().skip(part * words).zip(found.words()).for_each(|(word, found)| *word = *found);
            Ok(())
        })
    }
}

fn scan(table: &Table, condition: &Compiled, rows: &RowBits) -> Result<RowBits> {
    let candidates = Arc::new(Candidates {
        scan: condition.scan(table, &[])?,
        rows: rows.clone(),
        condition: condition.expr().clone(),
        passed: Mutex::new(RowBits(vec![0; rows.0.len()])),
    });
    for_each_in_order(&(candidates.clone() as Arc<dyn Source>), |_| Ok(ControlFlow::Continue(())))?;
    Ok(std::mem::take(&mut *candidates.passed.lock().unwrap_or_else(PoisonError::into_inner)))
}
