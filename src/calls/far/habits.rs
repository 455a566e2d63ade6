//! What a program is likely to want next of one cursor, judging by what it has done.

use apace_remote::protocol::{Ahead, Call, MOST_MEMO_FIELDS, Value};
use apace_session::Layout;
use apace_value::FieldType;

use crate::export::{self, Export};
use crate::served::LONGEST_MEMO_AHEAD;

/// More than a page of most grids.
pub(super) const FIRST_ROWS: u32 = 40;
const GROWTH: u32 = 4;
/// A field's memos stop coming with the rows once they have gone unread for so many requests that moved.
const MEMO_PATIENCE: u8 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Walk {
    pub order: u32,
    pub is_forward: bool,
}

/// A kind of move: its ordinal, its handle, and whether it is a skip back.
type Jump = (u16, u32, bool);

pub struct Habits {
    /// From `AdsCacheRecords`.
    pub(super) least_rows: Option<u32>,
    /// The skips that followed each kind of jump when it was last made.
    sequels: Vec<(Jump, Option<Walk>)>,
    /// While nothing has followed it.
    last_jump: Option<Jump>,
    has_written: bool,
    /// With how long each has gone unread.
    memo_fields: Vec<(usize, u8)>,
}

impl Habits {
    pub(super) fn new(layout: &Layout) -> Self {
        let texts = layout
            .fields
            .iter()
            .enumerate()
            .filter(|(_, field)| matches!(field.kind, FieldType::Memo | FieldType::NMemo));
        let memo_fields = texts.map(|(field, _)| (field, 0)).take(MOST_MEMO_FIELDS).collect();
        Self { least_rows: None, sequels: Vec::new(), last_jump: None, has_written: false, memo_fields }
    }

    fn learn(&mut self, sequel: Option<Walk>) {
        if let Some(jump) = self.last_jump.take() {
            self.sequels.retain(|known| known.0 != jump);
            self.sequels.push((jump, sequel));
        }
    }

    pub(super) fn note_skip(&mut self, walk: Walk) {
        self.learn(Some(walk));
    }

    pub(super) fn note_write(&mut self) {
        self.learn(None);
        self.has_written = true;
    }

    /// For a move that goes to the server. `used_up` is the number of rows read ahead, if the program has been through all.
    pub(super) fn ahead_for(
        &mut self,
        export: Export,
        call: &Call,
        has_written: bool,
        used_up: Option<u32>,
    ) -> Option<Ahead> {
        let (order, rows) = match call.values[..] {
            [Value::Handle(order), Value::Number(rows)] if export == export::AdsSkip => (order, rows),
            [Value::Handle(order), ..] => (order, 0),
            _ => return None,
        };
        let walk = if rows.abs() == 1 {
            let walk = Walk { order, is_forward: rows > 0 };
            self.learn(Some(walk));
            Some(walk)
        } else {
            self.learn(None);
            let jump = *self.last_jump.insert((export.ordinal, order, rows < 0));
            let is_from_end = export == export::AdsGotoTop || export == export::AdsGotoBottom;
            let usual = is_from_end.then_some(Walk { order, is_forward: export == export::AdsGotoTop });
            self.sequels.iter().find(|known| known.0 == jump).map_or(usual, |known| known.1)
        };
        // A program that writes as it goes would drop each batch.
        let is_editing = std::mem::take(&mut self.has_written) || has_written;
        let Walk { order, is_forward } = walk.filter(|_| !is_editing && self.least_rows.is_none_or(|rows| rows > 1))?;
        let grown = used_up.filter(|_| rows.abs() == 1).map_or(0, |used| used.saturating_mul(GROWTH));
        Some(Ahead { order, is_forward, rows: grown.max(FIRST_ROWS).max(self.least_rows.unwrap_or(0)) })
    }

    pub(super) fn memo_fields(&self) -> Vec<u32> {
        self.memo_fields.iter().map(|&(field, _)| field as u32).collect()
    }

    pub(super) fn note_wanted_memos(&mut self, wanted: &mut [bool]) {
        self.memo_fields.retain_mut(|(field, unread_for)| {
            *unread_for = if std::mem::take(&mut wanted[*field]) { 0 } else { *unread_for + 1 };
            *unread_for <= MEMO_PATIENCE
        });
    }

    /// Says whether the field's memos come with the rows from now on, and did not before.
    pub(super) fn note_fetched_memo(&mut self, field: usize, length: usize) -> bool {
        let is_new = length <= LONGEST_MEMO_AHEAD
            && self.memo_fields.len() < MOST_MEMO_FIELDS
            && self.memo_fields.iter().all(|known| known.0 != field);
        self.memo_fields.extend(is_new.then_some((field, 0)));
        is_new
    }
}
