//! Sorts a source: in memory, by merging runs from temporary files, or by keeping only its first rows.

mod buffer;
mod merge;
mod top;

use std::ops::ControlFlow;
use std::sync::Arc;

use apace_expr::{Slot, Type};
use apace_value::Result;

use self::buffer::Buffer;
pub(crate) use self::buffer::sorted_rows;
use crate::budget::Reservation;
use crate::keys::KeyLayout;
use crate::vector::batch_rows_for;
use crate::{Batch, KeyRule, Source, Spool, for_each_in_order, limits};

/// Up to this many first rows are found without sorting the rest.
const MOST_TOP_ROWS: u64 = 16_384;
/// A run takes this share of the budget, since its vectors may hold twice what they use.
const SHARE_OF_BUDGET: usize = 4;
/// A merge holds a batch of each run, so those are smaller by this factor.
const RUN_BATCH_DIVISOR: usize = 16;

#[derive(Clone, Debug)]
pub struct Order {
    pub keys: Vec<(Slot, Type, KeyRule)>,
    /// Rows with equal keys come last first, as from an index that is read backwards.
    pub reverses_ties: bool,
}

impl Order {
    fn layout(&self, spare: usize) -> KeyLayout {
        KeyLayout::new(self.keys.iter().map(|&(_, ty, rule)| (ty, rule)), spare)
    }

    /// One row's key, from a value for each part. Keys compare as their rows sort.
    pub fn key_of(&self, values: Vec<apace_expr::Value>) -> Result<Vec<u64>> {
        let parts = self.keys.iter().zip(values);
        let columns: Vec<_> = parts.map(|(&(_, ty, _), value)| crate::Column::from_values(ty, [value])).collect();
        let mut key = Vec::new();
        self.layout(0).encode(columns.iter(), 1, &mut key).map(|()| key)
    }

    fn encode(&self, layout: &KeyLayout, batch: &Batch, keys: &mut Vec<u64>) -> Result<()> {
        layout.encode(self.keys.iter().map(|&(slot, ..)| &**batch.column(slot)), batch.rows, keys)
    }
}

/// Gives at least the first `wanted` rows, with all their slots.
pub fn sort(source: &Arc<dyn Source>, order: &Order, wanted: u64) -> Result<Spool> {
    if wanted <= MOST_TOP_ROWS {
        match top::first_rows(source, order, wanted as usize) {
            Err(error) if error.code() == apace_value::ace::AE_SQL_OUT_OF_MEMORY => {}
            outcome => return outcome,
        }
    }
    let (mut buffer, mut memory, mut runs, mut seen) = (Buffer::new(order), Reservation::default(), Vec::new(), 0);
    let spill = |buffer: &mut Buffer| {
        let mut run = Spool::on_disk();
        let rows = batch_rows_for(buffer.row_bytes()) / RUN_BATCH_DIVISOR;
        buffer.drain_sorted(wanted, rows, &mut run).map(|()| run)
    };
    for_each_in_order(source, |batch| {
        let batch = batch.compact();
        let rows = batch.rows as u64;
        buffer.push(batch, seen..)?;
        seen += rows;
        if buffer.memory() > limits::budget() / SHARE_OF_BUDGET || !memory.try_resize(2 * buffer.memory()) {
            runs.push(spill(&mut buffer)?);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    if runs.is_empty() {
        let mut sorted = Spool::default();
        return buffer.drain_sorted(wanted, batch_rows_for(buffer.row_bytes()), &mut sorted).map(|()| sorted);
    }
    runs.push(spill(&mut buffer)?);
    drop((buffer, memory));
    merge::merge(runs, order, wanted)
}
