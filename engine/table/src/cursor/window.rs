//! For a server: the rows that a cursor would come to, which its client then steps through by itself.

use apace_storage::index;
use apace_value::Result;

use super::Position;
use crate::{Action, Cursor, OrderId};

/// Where a cursor is, and what it knows of its table's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    /// With the row for its place.
    position: Position,
    is_found: bool,
    is_row_gone: bool,
    source_rows: u32,
    free_rows: u32,
}

impl Spot {
    pub const SIZE: usize = 16;
    /// In the order of their numbers on the wire. A row comes after them.
    const ROWLESS: [Position; 5] =
        [Position::BeforeFirst, Position::BeforeNone, Position::AfterLast, Position::Nowhere, Position::Emptied];

    #[inline]
    pub fn to_bytes(self) -> [[u8; 4]; 4] {
        let (kind, row) = match self.position {
            Position::On { row, .. } => (Self::ROWLESS.len(), row),
            other => (Self::ROWLESS.iter().take_while(|&&rowless| rowless != other).count(), 0),
        };
        let first = [kind as u8, self.is_found.into(), self.is_row_gone.into(), 0];
        [first, row.to_le_bytes(), self.source_rows.to_le_bytes(), self.free_rows.to_le_bytes()]
    }

    #[inline]
    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let [row, source_rows, free_rows] = [1, 2, 3].map(|nth| u32::from_le_bytes(bytes.as_chunks().0[nth]));
        let row = row.min(u32::MAX - 1);
        let position = Self::ROWLESS.get(usize::from(bytes[0])).copied().unwrap_or(Position::On { place: row, row });
        Self { position, is_found: bytes[1] != 0, is_row_gone: bytes[2] != 0, source_rows, free_rows }
    }

    #[inline]
    pub fn is_on_row(self) -> bool {
        matches!(self.position, Position::On { .. }) && !self.is_row_gone
    }

    #[inline]
    pub fn has_counts_of(self, other: Self) -> bool {
        (self.source_rows, self.free_rows) == (other.source_rows, other.free_rows)
    }
}

/// A cursor's states after one skip and the next.
#[derive(Default)]
pub struct Window {
    order: Option<OrderId>,
    spots: Vec<Spot>,
    entries: Vec<index::Position>,
    records: Vec<u8>,
}

impl Window {
    pub fn spots(&self) -> &[Spot] {
        &self.spots
    }

    /// Roughly, in memory.
    pub fn size(&self) -> usize {
        self.records.len()
            + self.spots.len() * size_of::<Spot>()
            + self.entries.len() * 4 * size_of::<index::Position>()
    }

    fn record(&self, nth: usize) -> &[u8] {
        let length = self.records.len() / self.spots.len();
        &self.records[nth * length..][..length]
    }
}

/// The fields whose setters can be run on a copy of the row, and later on the cursor with the same outcome.
#[derive(Default)]
pub struct Settable {
    /// Empty for none.
    pub fields: Vec<bool>,
    /// Otherwise only on the current one, which is locked.
    pub on_every_row: bool,
    pub may_refuse_null: bool,
}

impl Cursor {
    #[inline]
    pub fn spot(&self) -> Spot {
        let position = match self.position {
            Position::On { row, .. } => Position::On { place: row, row },
            other => other,
        };
        let Self { is_found, is_row_gone, free_rows, .. } = *self;
        Spot { position, is_found, is_row_gone, source_rows: self.order.source_rows, free_rows }
    }

    #[inline]
    pub(super) fn take_spot(&mut self, Spot { position, is_found, is_row_gone, source_rows, free_rows }: Spot) {
        (self.position, self.is_found, self.is_row_gone, self.memo.0) = (position, is_found, is_row_gone, None);
        (self.order.source_rows, self.free_rows) = (source_rows, free_rows);
    }

    /// Adds the present state. The selected order must stay the same for a window.
    #[inline]
    pub fn add_to(&self, window: &mut Window) {
        if self.is_in_index_order() {
            let open = self.selected().ok();
            window.order = open.map(|open| open.id);
            window.entries.extend(open.map(|open| open.entry().clone()));
        }
        window.spots.push(self.spot());
        window.records.extend_from_slice(&self.record);
    }

    pub fn stands_at(&self, window: &Window, nth: usize) -> bool {
        window.spots.get(nth) == Some(&self.spot()) && window.record(nth) == self.record
    }

    /// Does nothing while a change is pending.
    pub fn stand_at(&mut self, window: &Window, nth: usize) {
        let Some(&spot) = window.spots.get(nth).filter(|_| !self.has_pending_change()) else { return };
        self.take_spot(spot);
        if let Position::On { place, row } = &mut self.position {
            *place = self.order.place_of(*row);
        }
        self.record.copy_from_slice(window.record(nth));
        if let Some((open, entry)) = window.order.and_then(|id| self.orders.with_id(id)).zip(window.entries.get(nth)) {
            open.set_entry(entry.clone());
        }
    }

    /// Whether the file has another record in the current row than the cursor has.
    pub fn is_row_outdated(&mut self) -> bool {
        let (Position::On { row, .. }, Some(_), false) = (self.position, self.table(), self.has_pending_change())
        else {
            return false;
        };
        let mut stored = vec![0; self.record.len()];
        self.read_row(row, &mut stored).is_ok() && stored != self.record
    }

    /// Whether moves and counts that the program has not asked for would leave no trace.
    pub fn may_be_probed(&self) -> bool {
        !self.has_pending_change() && !self.has_writes_to_follow()
    }

    /// With the fields blank that the user may not read.
    pub fn visible_records(&self, window: &Window) -> Result<Vec<u8>> {
        let mut records = window.records.clone();
        if let (Some(hooks), Some(table)) = (self.hooks(), self.table()) {
            for field in table.layout().fields.iter().filter(|field| hooks.hides(field)) {
                let mut records = records.chunks_mut(self.record.len());
                records.try_for_each(|record| field.store(record, &apace_storage::Cell::Blank))?;
            }
        }
        Ok(records)
    }

    /// The memo fields that the pending change has set, and whether each is empty.
    pub fn unwritten_memos(&self) -> Vec<(usize, bool)> {
        let fields = self.layout.fields.iter().enumerate().filter(|_| self.has_pending_change());
        fields.filter_map(|(nth, field)| Some((nth, self.edit.pending_memo(field)?.bytes.is_empty()))).collect()
    }

    pub fn settable(&mut self) -> Settable {
        let on_every_row =
            self.table().is_some_and(|table| table.file().is_held_exclusively()) || self.is_table_locked();
        let is_locked =
            on_every_row || self.has_pending_change() || self.record().is_ok() && self.is_record_locked(0) == Ok(true);
        if !is_locked || self.writable_file().is_err() {
            return Settable::default();
        }
        let is_free = |field: &apace_storage::Field| {
            self.hooks()
                .is_none_or(|hooks| hooks.permit(Action::Set(self.setting(), field)).is_ok() && !hooks.limits(field))
        };
        let fields =
            self.layout.fields.iter().map(|field| field.width > 0 && !field.kind.is_automatic() && is_free(field));
        Settable { fields: fields.collect(), on_every_row, may_refuse_null: self.hooks().is_some() }
    }
}
