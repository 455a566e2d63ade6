//! Some rows of a query: a column for each slot that is still needed.

use std::sync::Arc;

use apace_expr::Slot;

use super::{Bitmap, Column, Pick};

#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub rows: usize,
    /// The rows that count; `None` for all.
    pub selection: Option<Bitmap>,
    pub(crate) columns: Vec<Option<Arc<Column>>>,
}

impl Batch {
    pub fn new(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    #[inline]
    pub fn column(&self, slot: Slot) -> &Arc<Column> {
        self.columns[slot].as_ref().expect("the plan provides every slot that it reads")
    }

    pub fn set(&mut self, slot: Slot, column: Arc<Column>) {
        if self.columns.len() <= slot {
            self.columns.resize(slot + 1, None);
        }
        self.columns[slot] = Some(column);
    }

    /// The same rows, with those of the slots that it has.
    pub fn only(&self, slots: &[Slot]) -> Self {
        let columns = self
            .columns
            .iter()
            .enumerate()
            .map(|(slot, column)| column.as_ref().filter(|_| slots.contains(&slot)).cloned());
        Self { rows: self.rows, selection: self.selection.clone(), columns: columns.collect() }
    }

    /// Takes the columns of a batch of the same rows.
    pub(crate) fn adopt(&mut self, other: Self) {
        other
            .columns
            .into_iter()
            .enumerate()
            .filter_map(|(slot, column)| Some((slot, column?)))
            .for_each(|(slot, column)| self.set(slot, column));
    }

    pub fn selected_count(&self) -> usize {
        self.selection.as_ref().map_or(self.rows, Bitmap::count)
    }

    pub fn selected_rows(&self) -> Vec<u32> {
        self.selection.as_ref().map_or_else(|| (0..self.rows as u32).collect(), Bitmap::positions)
    }

    pub fn gather(&self, rows: &[u32]) -> Self {
        let gather = |column: &Option<Arc<Column>>| column.as_ref().map(|column| Arc::new(column.gather(rows)));
        Self { rows: rows.len(), selection: None, columns: self.columns.iter().map(gather).collect() }
    }

    /// Drops the rows that are not selected.
    pub fn compact(mut self) -> Self {
        match self.selection.take() {
            Some(selection) if selection.count() < self.rows => self.gather(&selection.positions()),
            _ => self,
        }
    }

    /// The batches have the same slots, and are at least one.
    pub(crate) fn interleave(batches: &[Self], picks: &[Pick]) -> Self {
        let mut joined = Self::new(picks.len());
        for slot in (0..batches[0].columns.len()).filter(|&slot| batches[0].columns[slot].is_some()) {
            let columns: Vec<&Column> = batches.iter().map(|batch| &**batch.column(slot)).collect();
            joined.set(slot, Arc::new(Column::interleave(&columns, picks)));
        }
        joined
    }

    pub fn memory(&self) -> usize {
        let columns: usize = self.columns.iter().flatten().map(|column| column.memory()).sum();
        size_of::<Self>() + size_of_val(&self.columns[..]) + columns
    }
}
