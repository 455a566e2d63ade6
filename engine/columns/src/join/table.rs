//! The build side of a join: its rows as one batch, and the rows of each key.

use std::ops::ControlFlow;
use std::sync::Arc;

use apace_expr::{Expr, Slot, Type, Value};
use apace_value::Result;

use super::Join;
use super::index::Index;
use crate::budget::{Reservation, over_budget};
use crate::key_table::{ABSENT, Share};
use crate::keys::KeyLayout;
use crate::vector::batch_rows_for;
use crate::{Batch, Bitmap, Blanks, Column, KeyRule, Source, for_each_in_order, limits};

/// One table takes at most this share of the budget, since a query may have several.
const SHARE_OF_BUDGET: usize = 3;
/// What the index and the lists of rows take for a row, besides its key.
const INDEX_BYTES_A_ROW: usize = 48;

pub struct JoinTable {
    pub(super) join: Join,
    pub(super) most_matches: usize,
    share: Share,
    /// Never empty, so that row 0 can stand in for a row that is missing.
    rows: Batch,
    index: Index,
    /// For each key number its first row, and [`ABSENT`] at the end for the keys that have no number.
    first: Vec<u32>,
    /// For each row, the next with its key.
    next: Vec<u32>,
    _memory: Reservation,
}

pub struct FirstMatches {
    /// For each probe row its first build row, or 0.
    pub rows: Vec<u32>,
    pub found: Bitmap,
    pub several: Bitmap,
}

fn layout(join: &Join) -> KeyLayout {
    KeyLayout::new(join.keys.iter().map(|key| (key.ty, KeyRule::ascending(Blanks::AsZero))), 0)
}

/// The keys, and the selected rows that have no NULL among them.
fn keys_of<'a>(batch: &Batch, exprs: impl Iterator<Item = &'a Expr>) -> Result<(Vec<Arc<Column>>, Option<Bitmap>)> {
    let keys: Vec<_> = exprs.map(|expr| batch.evaluate(expr)).collect::<Result<_>>()?;
    let usable =
        Bitmap::union(keys.iter().map(|key| key.nulls.as_ref())).map(|nulls| nulls.inverted().and(&batch.selection));
    Ok((keys, usable.or_else(|| batch.selection.clone())))
}

impl JoinTable {
    pub fn new(build: &Arc<dyn Source>, join: Join) -> Result<Self> {
        Self::of_share(build, join, Share::ALL)
    }

    pub(super) fn of_share(build: &Arc<dyn Source>, join: Join, share: Share) -> Result<Self> {
        let (layout, mut memory) = (layout(&join), Reservation::default());
        let mut slots: Vec<Slot> = join.build_slots.iter().map(|&(slot, _)| slot).collect();
        join.residual.iter().for_each(|residual| residual.list_slots(&mut slots));
        let (mut batches, mut key_batches, mut count) = (Vec::new(), Vec::new(), 0);
        for_each_in_order(build, |batch| {
            let (keys, mut selection) = keys_of(&batch, join.keys.iter().map(|key| &key.build))?;
            if share != Share::ALL {
                selection = Some(share.rows_of(&layout, &keys, selection.as_ref())?);
            }
            let keys =
                Batch { rows: batch.rows, selection: selection.clone(), columns: keys.into_iter().map(Some).collect() }
                    .compact();
            let batch = Batch { selection, ..batch.only(&slots) }.compact();
            // Joining the batches holds each twice.
            let needed = memory.bytes()
                + 2 * (batch.memory() + keys.memory())
                + batch.rows * (INDEX_BYTES_A_ROW + 16 * layout.words);
            if needed > limits::budget() / SHARE_OF_BUDGET {
                return Err(over_budget("Joining"));
            }
            count += batch.rows;
            batches.push(batch);
            key_batches.push(keys);
            memory.resize(needed, "Joining").map(ControlFlow::Continue)
        })?;
        let (rows, (index, numbers)) = if count == 0 {
            (null_row(&join.build_slots), (Index::Everything, Vec::new()))
        } else {
            let keys: Vec<_> = Batch::concat(key_batches).columns.into_iter().flatten().collect();
            (Batch::concat(batches), Index::new(layout, &keys, count)?)
        };
        let (mut first, mut next) = (vec![ABSENT; index.len() + 1], vec![ABSENT; count]);
        for (row, &number) in numbers.iter().enumerate().rev() {
            next[row] = std::mem::replace(&mut first[number as usize], row as u32);
        }
        let mut most_matches = count.min(1);
        if next.iter().any(|&row| row != ABSENT) {
            let mut counts = vec![0u32; index.len()];
            numbers.iter().for_each(|&number| counts[number as usize] += 1);
            most_matches = counts.into_iter().max().unwrap_or(0) as usize;
        }
        Ok(Self { join, most_matches, share, rows, index, first, next, _memory: memory })
    }

    /// Selects the probe rows that this table answers for.
    pub(super) fn own_share(&self, mut batch: Batch) -> Result<Batch> {
        if self.share != Share::ALL {
            let (keys, _) = keys_of(&batch, self.join.keys.iter().map(|key| &key.probe))?;
            batch.selection = Some(self.share.rows_of(&layout(&self.join), &keys, batch.selection.as_ref())?);
        }
        Ok(batch)
    }

    /// For each probe row the first build row of its key, and the selected rows that have one.
    fn heads(&self, batch: &Batch) -> Result<(Vec<u32>, Bitmap)> {
        let (keys, usable) = keys_of(batch, self.join.keys.iter().map(|key| &key.probe))?;
        let mut heads = self.index.find(&keys, batch.rows, usable.as_ref())?;
        let last = self.first.len() - 1;
        heads.iter_mut().for_each(|head| *head = self.first[(*head as usize).min(last)]);
        let absent = Bitmap::from_kernel(batch.rows, |out| {
            apace_simd::Isa::best().in_range_i32(bytemuck::cast_slice(&heads), ABSENT as i32, ABSENT as i32, out)
        });
        Ok((heads, absent.inverted().and(&usable)))
    }

    pub fn first_matches(&self, batch: &Batch) -> Result<FirstMatches> {
        let clear = || Bitmap::filled(batch.rows, false);
        if self.join.residual.is_none() {
            let (mut rows, found) = self.heads(batch)?;
            rows.iter_mut().for_each(|row| *row = if *row == ABSENT { 0 } else { *row });
            let several = match self.most_matches {
                0 | 1 => clear(),
                _ => Bitmap::of_active(batch.rows, Some(&found), |row| self.next[rows[row] as usize] != ABSENT),
            };
            return Ok(FirstMatches { rows, found, several });
        }
        let mut matches = FirstMatches { rows: vec![0; batch.rows], found: clear(), several: clear() };
        self.for_each_pair(batch, &mut |probe_rows, build_rows| {
            for (row, &build_row) in probe_rows.iter().map(|&row| row as usize).zip(build_rows) {
                if matches.found.get(row) {
                    matches.several.set(row)
                } else {
                    matches.rows[row] = build_row
                }
                matches.found.set(row);
            }
            Ok(())
        })?;
        Ok(matches)
    }

    /// Hands over the matching pairs, a batch's worth at a time, as probe rows and build rows.
    pub(super) fn for_each_pair(&self, batch: &Batch, take: &mut PairTaker) -> Result<()> {
        let (heads, found) = self.heads(batch)?;
        let most = batch_rows_for(batch.memory() / batch.rows + self.rows.memory() / self.rows.rows);
        let (mut probe_rows, mut build_rows) = (Vec::new(), Vec::new());
        for row in found.ones() {
            let mut build_row = heads[row];
            while build_row != ABSENT {
                probe_rows.push(row as u32);
                build_rows.push(build_row);
                build_row = self.next[build_row as usize];
                if probe_rows.len() == most {
                    self.pass_on(batch, &mut probe_rows, &mut build_rows, take)?;
                }
            }
        }
        self.pass_on(batch, &mut probe_rows, &mut build_rows, take)
    }

    fn pass_on(
        &self,
        batch: &Batch,
        probe_rows: &mut Vec<u32>,
        build_rows: &mut Vec<u32>,
        take: &mut PairTaker,
    ) -> Result<()> {
        crate::check_watch()?;
        if let Some(residual) = self.join.residual.as_ref().filter(|_| !probe_rows.is_empty()) {
            let mut slots = Vec::new();
            residual.list_slots(&mut slots);
            let mut pairs = batch.only(&slots).gather(probe_rows);
            pairs.adopt(self.rows.only(&slots).gather(build_rows));
            let passed = pairs.rows_where(residual)?.positions();
            for rows in [&mut *probe_rows, &mut *build_rows] {
                *rows = passed.iter().map(|&nth| rows[nth as usize]).collect();
            }
        }
        if !probe_rows.is_empty() {
            take(probe_rows, build_rows)?;
        }
        probe_rows.clear();
        build_rows.clear();
        Ok(())
    }

    /// Adds the build side's columns, from those rows. They are NULL where a row is `missing`.
    pub fn attach(&self, batch: &mut Batch, rows: &[u32], missing: Option<&Bitmap>) {
        for &(slot, _) in &self.join.build_slots {
            let mut column = self.rows.column(slot).gather(rows);
            column.blanks = column.blanks.map(|blanks| blanks.without(missing));
            let nulls = Bitmap::union([column.nulls.as_ref(), missing]);
            batch.set(slot, Arc::new(column.with_nulls(nulls)));
        }
    }
}

type PairTaker<'a> = dyn FnMut(&[u32], &[u32]) -> Result<()> + 'a;

fn null_row(slots: &[(Slot, Type)]) -> Batch {
    let mut row = Batch::new(1);
    slots.iter().for_each(|&(slot, ty)| row.set(slot, Arc::new(Column::from_values(ty, [Value::Null]))));
    row
}
