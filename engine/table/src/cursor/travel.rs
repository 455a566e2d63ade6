//! Stepping through places, loading their rows, and testing whether a move may land on them.

use apace_value::Result;

use super::{Cursor, Position, Source};
use crate::order::Direction::{self, Forward};

/// The rows that a walk comes to next, which may be read with the one at hand.
#[derive(Clone, Copy)]
pub(crate) enum Ahead<'a> {
    InPlaces(Direction),
    /// Forward or not.
    InIndexOrder(bool),
    Records(&'a [u32]),
}

impl Cursor {
    /// Moves by visible rows, or to `beyond` if they run out.
    pub(super) fn travel(
        &mut self,
        mut from: i64,
        direction: Direction,
        mut steps: u32,
        beyond: Position,
    ) -> Result<()> {
        // Where no row is hidden, those on the way need not be read.
        let mut stride = if self.hides_rows() { 1 } else { steps };
        while let Some(place) = self.step(from, direction, stride)? {
            from = place.into();
            if self.load_visible(place, direction)? {
                steps -= stride;
                if steps == 0 {
                    return self.settle(place, self.order.row_at(place));
                }
            } else if stride > 1 {
                // The stride has ended on another transaction's row.
                (steps, stride) = (1, 1);
            }
        }
        self.position = beyond;
        Ok(())
    }

    #[inline]
    fn step(&mut self, from: i64, direction: Direction, steps: u32) -> Result<Option<u32>> {
        let place = self.order.step(from, direction, steps);
        self.filters.note_step(from, direction, place);
        if place.is_none() && direction == Forward && self.order.is_all() {
            self.refresh_count()?;
            return Ok(self.order.step(from, direction, steps));
        }
        Ok(place)
    }

    /// Brings a table's row into the batch, and says whether a move may land on it.
    #[inline]
    fn load_visible(&mut self, place: u32, direction: Direction) -> Result<bool> {
        self.load_place(place, Ahead::InPlaces(direction))
    }

    /// As [`Self::load_visible`], for a row that an index gave.
    #[inline]
    pub(crate) fn load_row(&mut self, row: u32, ahead: Ahead) -> Result<bool> {
        let place = self.order.place_of(row);
        self.filters.pass_over(row..row + 1);
        Ok(self.order.contains(place) && self.load_place(place, ahead)?)
    }

    #[inline]
    fn load_place(&mut self, place: u32, ahead: Ahead) -> Result<bool> {
        let Source::Table(table, batch) = &mut self.source else { return self.result_row_passes_filters(place) };
        let (file, row, order) = (table.file(), self.order.row_at(place), &self.order);
        let exists = |row: &u32| *row < order.source_rows;
        if !exists(&row) {
            return Ok(false);
        }
        let loaded = match ahead {
            Ahead::InPlaces(direction) => batch.load(file, row, order.rows_after(place, direction).take_while(exists)),
            Ahead::InIndexOrder(is_forward) => {
                batch.load(file, row, self.orders.rows_ahead(is_forward).take_while(exists))
            }
            Ahead::Records(numbers) => {
                batch.load(file, row, numbers.iter().map(|number| number - 1).take_while(exists))
            }
        };
        if let Err(error) = loaded {
            // Another program may have packed or emptied the table.
            let rows_before = std::mem::replace(&mut self.order.source_rows, file.snapshot()?.rows);
            return if self.order.source_rows < rows_before { self.load_place(place, ahead) } else { Err(error) };
        }
        let record = batch.record(row, self.record.len());
        Ok((!self.layout.is_deleted(record) || self.shows_deleted && !file.is_hidden(row, record)?)
            && self.filters.admit(record, row, self.order.mask.as_mut())?)
    }

    #[inline]
    pub(crate) fn settle_on_row(&mut self, row: u32) -> Result<()> {
        self.settle(self.order.place_of(row), row)
    }

    pub(super) fn read_afresh(&mut self, place: u32, row: u32) -> Result<()> {
        if let Source::Table(table, batch) = &mut self.source {
            batch.load_row(table.file(), row)?;
        }
        self.settle(place, row)
    }

    /// Makes a row the current one. A table's must be loaded.
    #[inline(always)]
    fn settle(&mut self, place: u32, row: u32) -> Result<()> {
        (self.memo.0, self.is_row_gone) = (None, false);
        self.position = Position::Nowhere;
        match &mut self.source {
            Source::Table(_, batch) => self.record.copy_from_slice(batch.record(row, self.layout.record_length)),
            Source::Result(rows) => rows.read_row(row, &mut self.record)?,
            Source::Mirror(_) => return Err(super::mirror::not_mirrored()),
        }
        self.position = Position::On { place, row };
        Ok(())
    }

    pub(super) fn count_visible_before(&mut self, end: u32) -> Result<u32> {
        self.update_aof();
        if !self.hides_rows() {
            return Ok(self.order.count_before(end));
        }
        if let Some(count) = self.count_in_mask(end) {
            return Ok(count);
        }
        self.forget_batch();
        let (mut from, mut count) = (-1, 0);
        while let Some(place) = self.order.step(from, Forward, 1).filter(|&place| place < end) {
            count += u32::from(self.load_visible(place, Forward)?);
            from = place.into();
        }
        self.forget_batch();
        Ok(count)
    }
}
