//! How many keys an order has, and where among them the cursor is.

use apace_storage::index::Freshness;
use apace_value::{Error, Result, ace};

use super::OpenOrder;
use crate::Cursor;
use crate::cursor::{Ahead, Position};
use crate::read_ahead::ReadAhead;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    All,
    /// While there is a scope, this leaves out hidden deleted rows too.
    InScope,
    Visible,
}

impl OpenOrder {
    /// Folds the record numbers from the top on, up to and with `last`.
    fn fold<T: Default>(&self, is_scoped: bool, last: Option<u32>, add: impl Fn(&mut T, u32)) -> Result<T> {
        let (is_scoped, as_stored) = (is_scoped && self.has_scope(), self.as_stored(true));
        self.order.read(Freshness::Latest, |tree| {
            let mut position = self.entry_from(tree, if is_scoped { self.near_end(true) } else { &[] }, false, true)?;
            let mut folded = T::default();
            while let Some((key, record)) = position.entry()
                && (!is_scoped || self.against_scope(key, true).is_eq())
            {
                add(&mut folded, record);
                if Some(record) == last {
                    break;
                }
                tree.step(&mut position, as_stored)?;
            }
            Ok(folded)
        })
    }

    /// From 0 to 1, from a fraction of the keys as they are stored, or the other way.
    fn turned(&self, fraction: f64) -> f64 {
        if self.as_stored(true) { fraction } else { 1.0 - fraction }
    }

    /// The fractions of the order at which its scope starts and ends.
    fn scope_fractions(&self) -> Result<(f64, f64)> {
        self.order.read(Freshness::Latest, |tree| {
            let mut end = |is_top: bool| -> Result<f64> {
                if self.near_end(is_top).is_empty() {
                    return Ok(f64::from(!is_top));
                }
                Ok(self.turned(self.entry_from(tree, self.near_end(is_top), false, is_top)?.fraction()))
            };
            Ok((end(true)?, end(false)?))
        })
    }
}

impl Cursor {
    pub fn key_count(&mut self, counted: Counted) -> Result<u32> {
        self.write_record()?;
        self.look_for_orphans()?;
        // The vendor's engine counts these by walking, which leaves BOF with the record number of EOF.
        let is_walked = counted == Counted::Visible && (self.selected()?.has_scope() || !self.shows_every_key());
        if is_walked && self.position == Position::BeforeFirst {
            self.position = Position::BeforeNone;
        }
        self.with_current_orders(|cursor| cursor.count_keys(counted, None))
    }

    /// From 1. It is 0 at BOF and on a record that is not counted, and one more than the count at EOF.
    pub fn key_number(&mut self, counted: Counted) -> Result<u32> {
        self.write_record()?;
        match (self.is_at_bof(), self.is_at_eof()) {
            (true, _) => return Ok(0),
            (_, true) => return Ok(self.count_keys(counted, None)? + 1),
            _ => self.find_own_entry()?,
        }
        let is_counted = match counted {
            Counted::All => true,
            Counted::InScope => self.is_in_scope()?,
            Counted::Visible => self.is_visible()?,
        };
        if is_counted { self.count_keys(counted, Some(self.record_number())) } else { Ok(0) }
    }

    /// The record numbers of the selected order from the top, whatever the filters.
    pub(crate) fn records_in_order(&self, is_scoped: bool) -> Result<Vec<u32>> {
        self.selected()?.fold(is_scoped, None, Vec::push)
    }

    fn count_keys(&mut self, counted: Counted, last: Option<u32>) -> Result<u32> {
        let open = self.selected()?;
        let tests_rows = match counted {
            Counted::All => false,
            Counted::InScope => {
                open.has_scope() && (!self.shows_deleted() && !self.layout.is_adt || self.filters.hide_rows())
            }
            Counted::Visible => !self.shows_every_key(),
        };
        if !tests_rows {
            return open.fold(counted != Counted::All, last, |count, _| *count += 1);
        }
        let mut numbers = open.fold(true, last, Vec::push)?;
        if counted == Counted::InScope && self.filters.hide_rows() {
            self.trim_to_visible(&mut numbers, last.is_none())?;
            if self.shows_deleted() || self.layout.is_adt {
                return Ok(numbers.len() as u32);
            }
        }
        numbers.sort_unstable();
        if counted == Counted::InScope {
            return self.count_undeleted(&numbers);
        }
        let mut count = 0;
        self.forget_batch();
        for (nth, &number) in numbers.iter().enumerate() {
            let row = self.row_of_key(number)?;
            count += u32::from(self.load_row(row, Ahead::Records(&numbers[nth + 1..]))?);
        }
        self.forget_batch();
        Ok(count)
    }

    /// Under a filter, the vendor's engine counts a scope from its first visible record to its last.
    fn trim_to_visible(&mut self, numbers: &mut Vec<u32>, trims_end: bool) -> Result<()> {
        for trims in [trims_end, true] {
            while trims && let Some(&number) = numbers.last() {
                let row = self.row_of_key(number)?;
                if self.load_row(row, Ahead::Records(&[]))? {
                    break;
                }
                numbers.pop();
            }
            numbers.reverse();
        }
        Ok(())
    }

    fn count_undeleted(&self, numbers: &[u32]) -> Result<u32> {
        let (file, mut batch, mut count) = (self.own_table()?.file(), ReadAhead::new(), 0);
        for (nth, number) in numbers.iter().enumerate().filter(|(_, number)| **number > 0) {
            batch.load(file, number - 1, numbers[nth + 1..].iter().map(|number| number - 1))?;
            count += u32::from(!self.layout.is_deleted(batch.record(number - 1, self.record.len())));
        }
        Ok(count)
    }

    /// Whether the current record's key lies in the selected order's scope, if there is either.
    pub(crate) fn is_in_scope(&self) -> Result<bool> {
        match self.selected() {
            Ok(open) if open.has_scope() => Ok(open.against_scope(&self.current_key()?, true).is_eq()),
            _ => Ok(true),
        }
    }

    /// An estimate from 0 to 1, within the scope.
    pub fn key_fraction(&mut self) -> Result<f64> {
        self.write_record()?;
        self.find_own_entry()?;
        if !self.is_in_scope()? {
            return Err(Error::new(ace::AE_NOT_FOUND, "The record is outside the scope"));
        }
        let open = self.selected()?;
        let (top, bottom) = open.scope_fractions()?;
        let own = open.turned(open.position.fraction());
        Ok(if bottom > top { ((own - top) / (bottom - top)).clamp(0.0, 1.0) } else { 0.5 })
    }

    pub fn go_to_key_fraction(&mut self, fraction: f64) -> Result<()> {
        if !(0.0..=1.0).contains(&fraction) {
            return Err(Error::new(ace::AE_INVALID_OPTION, format!("{fraction} is not from 0 to 1")));
        }
        if fraction == 0.0 {
            return self.go_top();
        }
        self.begin_jump()?;
        let open = self.selected_mut()?;
        let (top, bottom) = open.scope_fractions()?;
        let stored = open.turned(top + fraction * (bottom - top));
        open.position = open.order.read(Freshness::Latest, |tree| tree.at_fraction(stored))?;
        self.land(true, 1, &[], Position::AfterLast)?;
        if fraction == 1.0 || self.is_at_eof() { self.go_bottom() } else { Ok(()) }
    }

    /// Brings the order's position to the current record.
    fn find_own_entry(&mut self) -> Result<()> {
        let (open, number) = (self.selected()?, self.record_number());
        let key = open.order.key_of(self.record()?, number).ok();
        let found = open.order.read(Freshness::Latest, |tree| open.locate(tree, key.as_deref(), number))?;
        if found.record() != Some(number) {
            return Err(Error::new(ace::AE_NOT_FOUND, format!("Record {number} has no key in this order")));
        }
        self.selected_mut()?.position = found;
        Ok(())
    }
}
