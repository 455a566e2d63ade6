//! The first rows of an order. Once enough are known, the last of them bars most other rows by a vector comparison.

use std::sync::Arc;

use apace_expr::{Class, Comparison, Value};
use apace_value::{FieldType, Result};

use super::{Buffer, Order};
use crate::budget::Reservation;
use crate::evaluate::{texts_where, with_constant};
use crate::vector::batch_rows_for;
use crate::{Batch, Bitmap, Column, KeyRule, Source, Spool, parallel};

/// The rows taken before there is a bar: enough to set a low one, and few enough to sort quickly.
const FIRST_SAMPLE: usize = 512;

struct Leaders {
    buffer: Buffer,
    memory: Reservation,
    /// The first key of the last row wanted so far; NULL if that sorts with the NULLs.
    bar: Option<Value<'static>>,
}

pub(super) fn first_rows(source: &Arc<dyn Source>, order: &Order, wanted: usize) -> Result<Spool> {
    let mut sorted = Spool::default();
    if wanted == 0 {
        return Ok(sorted);
    }
    let (input, rule) = (source.clone(), order.clone());
    let states = parallel::fold(0..source.parts(), move |leaders: &mut Option<Leaders>, part| {
        let leaders = leaders.get_or_insert_with(|| Leaders {
            buffer: Buffer::new(&rule),
            memory: Reservation::default(),
            bar: None,
        });
        let mut place = (part as u64) << 32;
        input.run(part, &mut |batch| {
            place += batch.rows as u64;
            leaders.offer(&batch, place - batch.rows as u64, &rule, wanted)
        })
    })?;
    let mut all = Buffer::new(order);
    states.into_iter().flatten().for_each(|leaders| all.append(leaders.buffer));
    all.drain_sorted(wanted as u64, batch_rows_for(all.row_bytes()), &mut sorted)?;
    Ok(sorted)
}

fn unranked(column: &Column, rule: KeyRule) -> Option<Bitmap> {
    Bitmap::union([column.nulls.as_ref(), rule.blank_rows(column).as_ref()])
}

impl Leaders {
    fn offer(&mut self, batch: &Batch, first_place: u64, order: &Order, wanted: usize) -> Result<()> {
        let mut rows = self.candidates(batch, order);
        if self.bar.is_none() && rows.len() > FIRST_SAMPLE.max(wanted) {
            let sample = &rows[..FIRST_SAMPLE.max(wanted)];
            self.take(batch, sample, first_place, order, wanted)?;
            let last_taken = sample[sample.len() - 1];
            rows = self.candidates(batch, order);
            rows.retain(|&row| row > last_taken);
        }
        self.take(batch, &rows, first_place, order, wanted)
    }

    fn take(&mut self, batch: &Batch, rows: &[u32], first_place: u64, order: &Order, wanted: usize) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.buffer.push(batch.gather(rows), rows.iter().map(|&row| first_place + u64::from(row)))?;
        if self.buffer.rows() >= if self.bar.is_some() { 2 * wanted } else { wanted } {
            let (slot, _, rule) = order.keys[0];
            self.bar = self.buffer.prune(wanted).map(|kept| match unranked(kept.column(slot), rule) {
                Some(unranked) if unranked.get(wanted - 1) => Value::Null,
                _ => kept.column(slot).value(wanted - 1).into_owned(),
            });
        }
        self.memory.resize(self.buffer.memory(), "Sorting")
    }

    /// The selected rows whose first key is not beyond the bar.
    fn candidates(&self, batch: &Batch, order: &Order) -> Vec<u32> {
        let (slot, _, rule) = order.keys[0];
        let column = batch.column(slot);
        let how = if rule.descending { Comparison::AtLeast } else { Comparison::AtMost };
        let passed = match &self.bar {
            Some(Value::Null) if rule.nulls_first => Some(Bitmap::filled(batch.rows, false)),
            None | Some(Value::Null) => None,
            Some(bar) if column.ty.kind == FieldType::CiChar => {
                let holds = |text: &[u8]| how.holds(rule.collation.compare_ignoring_case(text, bar.bytes()));
                Some(texts_where(column, batch.selection.as_ref(), holds))
            }
            Some(bar) if column.ty.class() == Class::Text && !rule.collation.is_bytewise() => {
                Some(texts_where(column, batch.selection.as_ref(), |text| {
                    how.holds(rule.collation.compare(text, bar.bytes()))
                }))
            }
            Some(bar) => with_constant(column, how, bar, batch.selection.as_ref()),
        };
        let Some(passed) = passed else { return batch.selected_rows() };
        let unranked = unranked(column, rule);
        let passed =
            if rule.nulls_first { passed.or(&unranked) } else { passed.without(&unranked) }.and(&batch.selection);
        if passed.is_clear() { Vec::new() } else { passed.positions() }
    }
}
