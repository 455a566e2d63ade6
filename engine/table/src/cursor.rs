//! One cursor for tables, live SQL results and static ones: its position, and the row that it is on.

mod mirror;
mod moves;
mod quick;
mod travel;
mod window;

use std::cell::Cell;
use std::sync::Arc;

use apace_simd::Moment;
use apace_storage::{Field, Layout, Memo, MemoRef};
use apace_value::{Charset, Error, Result, ace};
pub use mirror::{Mirror, NOT_MIRRORED, Shape};
pub(crate) use travel::Ahead;
pub use window::{Settable, Spot, Window};

use crate::Table;
use crate::filter::Filters;
use crate::index::{Counted, Orders};
use crate::order::Direction::Forward;
use crate::order::{Order, RowSet};
use crate::read_ahead::ReadAhead;
use crate::write::Editor;

/// The rows of a static result.
pub trait ResultRows: Send {
    fn count(&self) -> u32;
    fn read_row(&mut self, row_from_0: u32, record: &mut [u8]) -> Result<()>;
    fn read_memo(&mut self, row_from_0: u32, memo: MemoRef) -> Result<Vec<u8>>;
    /// Whether the row is in memory, beside the one that was last read.
    fn has_at_hand(&self, row_from_0: u32) -> bool;
    /// The units of a number, for a row at hand and the next ones: at most that many, while they are few and not NULL.
    fn short_units(&self, row_from_0: u32, field: usize, most: usize) -> &[i32];
    /// Of a row at hand: a text, unless it is NULL.
    fn text(&self, row_from_0: u32, field: usize) -> Option<&[u8]>;
}

enum Source {
    Table(Table, ReadAhead),
    Result(Box<dyn ResultRows>),
    Mirror(Box<Mirror>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    BeforeFirst,
    /// BOF in an order that has nothing to show. The record number is as at EOF.
    BeforeNone,
    On {
        place: u32,
        row: u32,
    },
    AfterLast,
    /// Both BOF and EOF: there are no rows, or the caller went to one that does not exist.
    Nowhere,
    /// As `Nowhere`, but with record number 0: straight after a zap.
    Emptied,
}

pub struct Cursor {
    source: Source,
    pub(crate) order: Order,
    pub(crate) position: Position,
    pub(crate) orders: Orders,
    /// The last move was a search that succeeded.
    pub(crate) is_found: bool,
    shows_deleted: bool,
    /// The cursor deleted its row of an ADT, and has not moved since.
    pub(crate) is_row_gone: bool,
    /// An ADT's deleted rows, as of the last time that the file was asked.
    pub(crate) free_rows: u32,
    /// The columns that the caller sees. Their offsets are into `record`.
    pub(crate) layout: Arc<Layout>,
    pub(crate) charset: Charset,
    pub(crate) record: Vec<u8>,
    /// A quick step has reached a static result's row, and `record` does not hold it yet.
    is_record_due: bool,
    /// For each field of a static result that has been read as a double.
    doubles: Vec<quick::Doubles>,
    /// Why a static result's row is gone.
    unbuilt_for: Option<Error>,
    /// For the intents of dead writers.
    pub(crate) looked_at: Cell<Moment>,
    /// The memo last read on this row: callers ask for its length first, and read binary values in pieces.
    pub(crate) memo: (Option<MemoRef>, Memo),
    /// Reused for converted text, so that getters do not allocate.
    pub(crate) text: Vec<u8>,
    pub(crate) wide_text: Vec<u16>,
    pub(crate) edit: Editor,
    pub(crate) filters: Filters,
}

impl Cursor {
    /// All of a table in natural order, on its first visible row.
    pub fn for_table(table: Table, shows_deleted: bool) -> Result<Self> {
        Self::over_table(Arc::clone(table.layout()), table, RowSet::All, shows_deleted)
    }

    /// Some columns, by name and field index, of some rows of a table. Record numbers are the table's.
    pub fn live(table: Table, columns: Vec<(Vec<u8>, usize)>, rows: RowSet) -> Result<Self> {
        let all = table.layout();
        let fields = columns.into_iter().map(|(name, field)| Field { name, ..all.fields[field] }).collect();
        Self::over_table(Arc::new(Layout { fields, ..**all }), table, rows, true)
    }

    /// On no row, for work on the table as a whole.
    pub(crate) fn unplaced(table: Table) -> Result<Self> {
        let (layout, charset, order) =
            (table.layout().clone(), *table.charset(), Order::new(RowSet::All, table.file().snapshot()?.rows));
        Ok(Self::new(order, Source::Table(table, ReadAhead::new()), layout, charset, true))
    }

    pub fn result(layout: Arc<Layout>, charset: Charset, rows: Box<dyn ResultRows>) -> Result<Self> {
        Self::start(Order::new(RowSet::All, rows.count()), Source::Result(rows), layout, charset, true)
    }

    fn over_table(layout: Arc<Layout>, table: Table, rows: RowSet, shows_deleted: bool) -> Result<Self> {
        let (order, charset) = (Order::new(rows, table.file().snapshot()?.rows), *table.charset());
        let free_rows = table.file().free_rows()?;
        let mut cursor = Self::start(order, Source::Table(table, ReadAhead::new()), layout, charset, shows_deleted)?;
        cursor.free_rows = free_rows;
        Ok(cursor)
    }

    fn start(order: Order, source: Source, layout: Arc<Layout>, charset: Charset, shows_deleted: bool) -> Result<Self> {
        let mut cursor = Self::new(order, source, layout, charset, shows_deleted);
        cursor.take_up_hooks()?;
        cursor.travel(-1, Forward, 1, Position::Nowhere)?;
        Ok(cursor)
    }

    fn new(order: Order, source: Source, layout: Arc<Layout>, charset: Charset, shows_deleted: bool) -> Self {
        Self {
            source,
            order,
            position: Position::Nowhere,
            orders: Orders::default(),
            is_found: false,
            shows_deleted: shows_deleted && !layout.is_adt,
            is_row_gone: false,
            free_rows: 0,
            record: vec![0; layout.record_length],
            is_record_due: false,
            doubles: Vec::new(),
            unbuilt_for: None,
            looked_at: Moment::LONG_AGO.into(),
            layout,
            charset,
            memo: Default::default(),
            text: Vec::new(),
            wide_text: Vec::new(),
            edit: Editor::default(),
            filters: Filters::default(),
        }
    }

    /// `None` for a static result.
    pub fn table(&self) -> Option<&Table> {
        match &self.source {
            Source::Table(table, _) => Some(table),
            Source::Result(_) | Source::Mirror(_) => None,
        }
    }

    pub(crate) fn read_from(&mut self, table: Table) {
        self.source = Source::Table(table, ReadAhead::new());
        self.doubles.clear();
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    pub fn charset(&self) -> &Charset {
        &self.charset
    }

    /// Applies from the next move on. An ADT never shows them.
    #[inline]
    pub fn set_show_deleted(&mut self, shows_deleted: bool) {
        self.shows_deleted = shows_deleted && !self.layout.is_adt;
    }

    pub(crate) fn shows_deleted(&self) -> bool {
        self.shows_deleted
    }

    pub fn is_found(&self) -> bool {
        self.is_found
    }

    #[inline]
    pub fn is_in_index_order(&self) -> bool {
        self.orders.is_selecting()
    }

    #[inline]
    pub fn is_at_bof(&self) -> bool {
        !matches!(self.position, Position::On { .. } | Position::AfterLast)
    }

    #[inline]
    pub fn is_at_eof(&self) -> bool {
        matches!(self.position, Position::AfterLast | Position::Nowhere | Position::Emptied)
    }

    /// From 1. Before the first row it is 0, and at EOF one more than the source has rows.
    pub fn record_number(&self) -> u32 {
        match self.position {
            Position::BeforeFirst | Position::Emptied => 0,
            Position::On { row, .. } => row + 1,
            Position::AfterLast | Position::Nowhere | Position::BeforeNone => self.order.source_rows.saturating_add(1),
        }
    }

    /// The row's number among the visible rows, from 1. 0 if there is no current row.
    pub fn visible_record_number(&mut self) -> Result<u32> {
        match self.position {
            Position::On { place, .. } => Ok(self.count_visible_before(place)? + 1),
            _ => Ok(0),
        }
    }

    /// Deleted rows included, as of the last time that the file was asked.
    pub fn record_count(&self) -> u32 {
        self.order.count_before(self.order.end())
    }

    /// `AdsGetRecordCount` without filters, which leaves out an ADT's deleted rows.
    pub fn unfiltered_count(&self) -> u32 {
        self.record_count().saturating_sub(if self.order.is_all() { self.free_rows } else { 0 })
    }

    pub fn visible_record_count(&mut self) -> Result<u32> {
        if self.layout.is_adt && !self.order.is_all() {
            self.write_record()?;
        }
        self.follow_writes()?;
        if self.is_in_index_order() {
            return self.key_count(Counted::Visible);
        }
        self.refresh_count()?;
        if self.layout.is_adt && !self.filters.hide_rows() {
            return Ok(self.unfiltered_count());
        }
        self.count_visible_before(self.order.end())
    }

    /// Notices rows that others have appended.
    pub fn refresh_count(&mut self) -> Result<()> {
        if let Source::Table(table, _) = &self.source {
            (self.order.source_rows, self.free_rows) = (table.file().snapshot()?.rows, table.file().free_rows()?);
        }
        Ok(())
    }

    /// The current row as it is stored.
    #[inline]
    pub fn record(&self) -> Result<&[u8]> {
        self.current().map(|_| &self.record[..])
    }

    pub fn is_deleted(&self) -> Result<bool> {
        Ok(self.layout.is_deleted(self.record()?))
    }

    /// Whether a skip could land on the current row.
    pub fn is_visible(&self) -> Result<bool> {
        let (place, _) = self.current()?;
        Ok(self.order.contains(place)
            && self.is_in_scope()?
            && (self.shows_deleted || !self.is_deleted()?)
            && self.passes_filters()?)
    }

    /// Reads the current row again.
    pub fn refresh_record(&mut self) -> Result<()> {
        let (place, row) = self.current()?;
        if self.has_pending_change() {
            return Err(Error::new(ace::AE_PENDING_UPDATE, "Write or cancel it first"));
        }
        self.read_afresh(place, row)
    }

    /// Makes a row that was just appended the current one. `record` holds it already.
    pub(crate) fn stand_on_new_row(&mut self, row: u32) {
        self.memo.0 = None;
        self.is_row_gone = false;
        self.order.source_rows = if self.layout.is_adt { self.order.source_rows.max(row + 1) } else { row + 1 };
        self.position = Position::On { place: self.order.place_of(row), row };
    }

    /// After the row set has changed. The current row stays current, even if the set lacks it.
    pub(crate) fn find_place_again(&mut self) -> Result<()> {
        if let Position::On { place, row } = &mut self.position {
            *place = self.order.place_of(*row);
        }
        self.refresh_count()
    }

    pub(crate) fn leave_rows(&mut self) {
        self.position = Position::Nowhere;
    }

    pub(crate) fn leave_emptied_table(&mut self) {
        self.position = Position::Emptied;
    }

    /// One of the current row's.
    pub(crate) fn read_memo(&mut self, memo: MemoRef) -> Result<Memo> {
        match (&mut self.source, self.position) {
            (Source::Table(table, _), _) => table.file().read_marked_memo(memo),
            (Source::Result(rows), Position::On { row, .. }) => {
                Ok(Memo { bytes: rows.read_memo(row, memo)?, marked_as: None })
            }
            (Source::Result(_), _) => Ok(Memo::default()),
            (Source::Mirror(_), _) => Err(mirror::not_mirrored()),
        }
    }

    /// As it is now, without moving to it.
    pub(crate) fn read_row(&mut self, row: u32, record: &mut [u8]) -> Result<()> {
        match &mut self.source {
            Source::Table(table, _) => table.file().read_records(row, record),
            Source::Result(rows) => rows.read_row(row, record),
            Source::Mirror(_) => Err(mirror::not_mirrored()),
        }
    }

    /// The place and the row.
    #[inline]
    fn current(&self) -> Result<(u32, u32)> {
        match self.position {
            Position::On { place, row } if !self.is_row_gone => Ok((place, row)),
            _ => Err(self.no_current_row()),
        }
    }

    #[cold]
    fn no_current_row(&self) -> Error {
        match (&self.source, self.position, &self.unbuilt_for) {
            (Source::Result(_), Position::On { .. }, Some(cause)) => cause.clone(),
            _ => Error::new(ace::AE_NO_CURRENT_RECORD, "The cursor is at BOF or EOF, or its record is deleted"),
        }
    }

    #[inline(always)]
    fn current_row(&self) -> Option<u32> {
        if let Position::On { row, .. } = self.position { Some(row).filter(|_| !self.is_row_gone) } else { None }
    }

    fn hides_rows(&self) -> bool {
        !self.shows_deleted && self.table().is_some() || self.filters.hide_rows()
    }

    #[inline]
    pub(crate) fn shows_every_row(&self) -> bool {
        !self.hides_rows() && self.order.is_all()
    }

    #[inline]
    pub(crate) fn source_rows(&self) -> u32 {
        self.order.source_rows
    }

    pub(crate) fn forget_batch(&mut self) {
        if let Source::Table(_, batch) = &mut self.source {
            batch.forget();
        }
    }
}
