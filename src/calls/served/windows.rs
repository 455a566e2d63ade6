//! The rows that a client is given: a cursor's current one, and those that it would come to.

use std::time::{Duration, Instant};

use apace_remote::protocol::{self, Ahead, Bytes, Reply, Wishes};
use apace_session::{Cursor, Window};
use apace_value::ace::AE_LOCK_FAILED;
use apace_value::{Error, FieldType, Result};

use super::Session;
use crate::export::Route;
use crate::handles::{FromHandle, Handle, Order, Table, ledger};

/// A longer one is sent when a getter wants it.
pub const LONGEST_MEMO_AHEAD: usize = 32 << 10;
const LARGEST_WINDOW: usize = 1 << 20;
/// Of all of a connection's windows. Beyond it, nothing is read ahead.
const MOST_KEPT: usize = 8 << 20;
/// Under a filter, each row may take a long search.
const LOOKING_TIME: Duration = Duration::from_millis(500);

pub(super) struct Kept {
    pub window: Window,
    /// The row that the client is on.
    pub nth: usize,
    /// The handle that leads through the window.
    pub order: Option<Handle>,
    /// Whether that row had changed by the time that the client told of its step.
    is_outdated: bool,
    had_pending_change: bool,
    was_settable: bool,
}

fn text_memo_fields(table: Handle) -> Vec<u32> {
    let Ok(table) = Table::from_handle(table) else { return Vec::new() };
    let fields = (0..).zip(&table.layout().fields);
    fields.filter(|(_, field)| matches!(field.kind, FieldType::Memo | FieldType::NMemo)).map(|(nth, _)| nth).collect()
}

/// Gives their size. One that cannot be read is left for the getter to report.
fn add_memos(cursor: &mut Cursor, nth: usize, fields: &[u32], memos: &mut Vec<protocol::Memo>) -> usize {
    let mut size = 0;
    for &field in fields {
        if (field as usize) < cursor.layout().fields.len()
            && let Ok(memo) = cursor.plain_rows().marked_memo(field as usize)
            && memo.bytes.len() <= LONGEST_MEMO_AHEAD
        {
            size += memo.bytes.len() + size_of::<protocol::Memo>();
            let mark = memo.marked_as.map_or(0, |mark| mark as u16);
            memos.push(protocol::Memo { nth: nth as u32, field, mark, bytes: Bytes::from(&memo.bytes[..]) });
        }
    }
    size
}

impl Session {
    pub(super) fn step_to(&mut self, table: Handle, nth: usize) {
        if let Some(kept) = self.windows.get_mut(&table.0).filter(|kept| nth < kept.window.spots().len())
            && let Ok(mut table) = Table::from_handle(table)
        {
            kept.nth = nth;
            table.plain_rows().stand_at(&kept.window, nth);
            kept.is_outdated = table.plain_rows().is_row_outdated();
        }
    }

    /// A local skip would have shown another record, so the program's change may be meant for none that is there.
    /// Its memo addresses are no longer good either.
    pub(super) fn renew_outdated_row(&mut self, table: Handle, route: Route) -> Result<()> {
        if !self.windows.get(&table.0).is_some_and(|kept| kept.is_outdated) {
            return Ok(());
        }
        self.forget_window(table);
        Table::from_handle(table)?.rows()?.refresh_record()?;
        match route {
            Route::Memo => Ok(()),
            _ => Err(Error::new(
                AE_LOCK_FAILED,
                "Another user has changed the record since it was read ahead. Try again.",
            )),
        }
    }

    pub(super) fn forget_window(&mut self, table: Handle) {
        self.kept_bytes -= self.windows.remove(&table.0).map_or(0, |kept| kept.window.size());
    }

    /// True for what is no cursor.
    pub(super) fn is_as_told(&self, table: Handle) -> bool {
        let Ok(mut cursor) = Table::from_handle(table) else { return true };
        // This is what drops a change that was rolled back.
        _ = cursor.rows();
        self.windows.get(&table.0).is_some_and(|kept| {
            cursor.stands_at(&kept.window, kept.nth)
                && cursor.has_pending_change() == kept.had_pending_change
                && (!kept.was_settable || !cursor.plain_rows().settable().fields.is_empty())
        })
    }

    /// `own` is the cursor that the wishes are for. Those that follow a changed one count as changed.
    pub(super) fn tell_rows(
        &mut self,
        own: Handle,
        is_new: bool,
        mut changed: Vec<Handle>,
        wishes: &Wishes,
        reply: &mut Reply,
    ) {
        if is_new || changed.contains(&own) || !self.is_as_told(own) {
            let is_result = || Table::from_handle(own).is_ok_and(|cursor| cursor.is_from_sql());
            let ahead = wishes.ahead.filter(|ahead| ahead.order != 0 || is_new && is_result());
            let ahead =
                ahead.map(|ahead| Ahead { order: if ahead.order == 0 { own.0 as u32 } else { ahead.order }, ..ahead });
            let memo_fields = if is_new { text_memo_fields(own) } else { wishes.memo_fields.clone() };
            reply.windows.extend(self.new_window(own, ahead, &memo_fields));
        }
        let mut seen = Vec::new();
        while let Some(table) = changed.pop() {
            if !seen.contains(&table) {
                seen.push(table);
                changed.extend(table.related_tables());
                reply
                    .windows
                    .extend((table != own).then(|| self.new_window(table, None, &text_memo_fields(table))).flatten());
            }
        }
    }

    /// `None` for what is no cursor.
    pub(super) fn new_window(
        &mut self,
        table: Handle,
        ahead: Option<Ahead>,
        memo_fields: &[u32],
    ) -> Option<protocol::Window> {
        Table::from_handle(table).ok()?;
        self.forget_window(table);
        let ahead = ahead
            .filter(|ahead| ledger::own_or_invalid(ahead.order).table() == table && table.related_tables().is_empty());
        let order = ahead.map(|ahead| Handle(ahead.order as usize));
        let mut cursor =
            order.and_then(|order| Order::from_handle(order).ok()).or_else(|| Order::from_handle(table).ok())?;
        cursor.heed_statement_scope();
        let (mut window, mut memos) = (Window::default(), Vec::new());
        cursor.add_to(&mut window);
        let room = LARGEST_WINDOW.min(MOST_KEPT.saturating_sub(self.kept_bytes));
        let room = room.saturating_sub(add_memos(&mut cursor, 0, memo_fields, &mut memos));
        if let Some(ahead) = ahead.filter(|_| cursor.may_be_probed()) {
            // The client meets a fault when it makes that skip itself.
            _ = look_ahead(&mut cursor, ahead, room, &mut window, |cursor, nth| {
                add_memos(cursor, nth, memo_fields, &mut memos)
            });
            cursor.plain_rows().stand_at(&window, 0);
        }
        let settable = cursor.plain_rows().settable();
        let (had_pending_change, was_settable) = (cursor.has_pending_change(), !settable.fields.is_empty());
        let mut spots = Vec::with_capacity(window.spots().len());
        spots.extend(window.spots().iter().map(|spot| spot.to_bytes()));
        let told = protocol::Window {
            table: table.0 as u32,
            ahead: ahead.map(|ahead| Ahead { rows: spots.len() as u32 - 1, ..ahead }),
            spots: spots.into_flattened().into_flattened().into(),
            records: cursor.visible_records(&window).unwrap_or_default().into(),
            memos,
            has_pending_change: had_pending_change,
            unwritten_memos: cursor
                .unwritten_memos()
                .into_iter()
                .map(|(field, is_empty)| (field as u32, is_empty))
                .collect(),
            settable: settable.fields,
            is_every_row_settable: settable.on_every_row,
            may_refuse_null: settable.may_refuse_null,
        };
        self.kept_bytes += window.size();
        self.windows
            .insert(table.0, Kept { window, nth: 0, order, is_outdated: false, had_pending_change, was_settable });
        Some(told)
    }
}

/// `visit` sees each row, and says how many more bytes that takes.
fn look_ahead(
    cursor: &mut Cursor,
    ahead: Ahead,
    mut room: usize,
    window: &mut Window,
    mut visit: impl FnMut(&mut Cursor, usize) -> usize,
) -> Result<()> {
    let started = Instant::now();
    for nth in 1..=ahead.rows as usize {
        let is_late = (nth < 64 || nth.is_multiple_of(64)) && started.elapsed() > LOOKING_TIME;
        if is_late || window.size() >= room || !cursor.spot().is_on_row() {
            break;
        }
        cursor.rows()?.skip(if ahead.is_forward { 1 } else { -1 })?;
        cursor.add_to(window);
        room = room.saturating_sub(visit(cursor, nth));
    }
    Ok(())
}
