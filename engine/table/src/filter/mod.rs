//! Filters, optimized filters (AOFs), and locating and evaluating by an expression.

mod aof;
mod changes;
mod plan;
mod ranges;
mod row_bits;
mod select;

use std::cell::OnceCell;
use std::sync::Arc;

pub use aof::{AofOptions, Customization, Membership};
use apace_expr::{Type, Value};
use apace_storage::Layout;
use apace_value::{Error, Result, ace};
pub(crate) use changes::Listener;
pub(crate) use changes::announce;
pub use plan::Level;
pub(crate) use row_bits::RowBits;

use self::aof::Aof;
use crate::compiled::Columns;
use crate::order::Direction;
use crate::{Compiled, Cursor, ExpressionSettings, Purpose};

/// The vendor's header has no name for it.
const NOT_A_CONDITION: u32 = 3109;

#[derive(Default)]
pub(crate) struct Filters {
    /// Tested on each row as it is read. It is compiled anew when the exact setting changes.
    filter: Option<(Compiled, ExpressionSettings)>,
    /// Its rows are the mask of the cursor's order.
    aof: Option<Box<Aof>>,
    /// The last locate, and whether it went forward.
    locate: Option<(Compiled, bool)>,
    nameable_fields: OnceCell<Arc<Layout>>,
}

impl Filters {
    #[inline]
    pub fn hide_rows(&self) -> bool {
        self.filter.is_some() || self.aof.is_some()
    }

    /// Whether a row that the mask has may still be hidden by what it holds.
    #[inline]
    fn test_rows(&self) -> bool {
        self.filter.is_some() || self.aof.as_ref().is_some_and(|aof| aof.remainder.is_some())
    }

    /// For a row that the mask has. One that fails what is left of the AOF leaves the mask.
    #[inline]
    pub fn admit(&self, record: &[u8], row: u32, mask: Option<&mut RowBits>) -> Result<bool> {
        if let Some(remainder) = self.aof.as_ref().and_then(|aof| aof.remainder.as_ref())
            && !remainder.holds(record, row + 1)?
        {
            mask.into_iter().for_each(|mask| mask.set(row, false));
            return Ok(false);
        }
        self.filter.as_ref().map_or(Ok(true), |(filter, _)| filter.holds(record, row + 1))
    }

    /// A move in natural order has gone from one row to another, or past the end.
    #[inline]
    pub fn note_step(&mut self, from: i64, direction: Direction, to: Option<u32>) {
        if self.aof.is_some() {
            self.pass_over(match direction {
                Direction::Forward => (from + 1) as u32..to.unwrap_or(u32::MAX),
                Direction::Backward => to.unwrap_or(0)..from.max(0) as u32,
            });
        }
    }

    /// A move has gone over these rows.
    #[inline]
    pub fn pass_over(&mut self, rows: std::ops::Range<u32>) {
        if let Some(foresight) = self.aof.as_mut().and_then(|aof| aof.foresight.as_mut()) {
            foresight.failed.clear(rows);
        }
    }
}

fn no_filter(kind: &str) -> Error {
    Error::new(ace::AE_NO_FILTER, format!("The table has no {kind}"))
}

impl Cursor {
    /// A live cursor's columns, and then those of its table that have other names.
    fn nameable_fields(&self) -> &Arc<Layout> {
        let Some(table) = self.table().filter(|table| table.layout().fields != self.layout.fields) else {
            return &self.layout;
        };
        if self.has_column_limits() {
            return &self.layout;
        }
        self.filters.nameable_fields.get_or_init(|| {
            let others = table.layout().fields.iter().filter(|field| self.layout.field_named(&field.name).is_none());
            Arc::new(Layout { fields: self.layout.fields.iter().chain(others).cloned().collect(), ..*self.layout })
        })
    }

    fn columns<'a>(&'a self, settings: &'a ExpressionSettings) -> Columns<'a> {
        Columns { layout: self.nameable_fields(), charset: self.charset, table: self.table(), settings }
    }

    /// For the current row, if the mask has it.
    pub(crate) fn passes_filters(&self) -> Result<bool> {
        self.filters.admit(self.record()?, self.record_number() - 1, None)
    }

    #[inline]
    pub(crate) fn result_row_passes_filters(&mut self, row: u32) -> Result<bool> {
        if !self.filters.test_rows() {
            return Ok(true);
        }
        let mut record = vec![0; self.layout.record_length];
        self.read_row(row, &mut record)?;
        self.filters.admit(&record, row, self.order.mask.as_mut())
    }

    /// The visible rows before one, if the mask alone says which they are.
    pub(crate) fn count_in_mask(&self, end: u32) -> Option<u32> {
        let is_all_that_hides = self.order.is_all() && self.shows_deleted() && !self.filters.test_rows();
        let mut mask = self.order.mask.as_ref().filter(|_| is_all_that_hides)?.clone();
        mask.clear(end..u32::MAX);
        Some(mask.count())
    }

    /// Over the columns that this cursor shows, and its table's others.
    pub fn compile(&self, text: &[u8], purpose: Purpose, settings: &ExpressionSettings) -> Result<Compiled> {
        self.columns(settings).compile(text, purpose)
    }

    /// For the current row, with any unwritten change.
    pub fn evaluate(&self, expression: &Compiled) -> Result<Value<'static>> {
        expression.evaluate(self.record()?, self.record_number())
    }

    /// Applies from the next move on. A filter that does not compile clears the old one, unless it is empty.
    pub fn set_filter(&mut self, text: &[u8], settings: ExpressionSettings) -> Result<()> {
        let compiled = self.compile(text, Purpose::Filter, &settings);
        if !text.is_empty() {
            self.filters.filter = None;
        }
        let compiled = compiled?;
        if compiled.ty() != Type::LOGICAL {
            return Err(Error::new(NOT_A_CONDITION, "A filter must be a logical expression"));
        }
        self.filters.filter = Some((compiled, settings));
        self.forget_batch();
        Ok(())
    }

    pub fn filter_text(&self) -> Result<&[u8]> {
        self.filters.filter.as_ref().map(|(filter, _)| filter.text()).ok_or_else(|| no_filter("filter"))
    }

    pub fn clear_filter(&mut self) -> Result<()> {
        self.filters.filter.take().map(drop).ok_or_else(|| no_filter("filter"))
    }

    /// A filter follows this setting. An AOF keeps the one that it was set under.
    pub fn set_exact(&mut self, exact: bool) -> Result<()> {
        match &self.filters.filter {
            Some((filter, settings)) if settings.exact != exact => {
                let (text, settings) = (filter.text().to_vec(), ExpressionSettings { exact, ..settings.clone() });
                self.set_filter(&text, settings)
            }
            _ => Ok(()),
        }
    }

    /// Goes to the first visible row that meets the condition, from the top or from the bottom.
    pub fn locate(&mut self, condition: Compiled, is_forward: bool) -> Result<bool> {
        if is_forward { self.go_top() } else { self.go_bottom() }?;
        self.search(condition, is_forward, 0)
    }

    pub fn continue_locate(&mut self) -> Result<bool> {
        let last = self.filters.locate.take();
        let (condition, is_forward) = last.ok_or_else(|| Error::new(ace::AE_INVALID_CONTINUE, "Locate first"))?;
        self.search(condition, is_forward, 1)
    }

    fn search(&mut self, condition: Compiled, is_forward: bool, mut rows: i32) -> Result<bool> {
        let mut next_match = || loop {
            self.skip(if is_forward { rows } else { -rows })?;
            let Ok(record) = self.record() else { return Ok(false) };
            if condition.holds(record, self.record_number())? {
                return Ok(true);
            }
            rows = 1;
        };
        let found = next_match();
        self.is_found = found == Ok(true);
        self.filters.locate = Some((condition, is_forward));
        found
    }
}
