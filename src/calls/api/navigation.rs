//! Moving, and bookmarks.

use apace_value::Result;

use crate::boundary::{Bookmark, Buffer, Out};
use crate::far::Remote;
use crate::handles::{FromHandle, Glance, Handle, Order, Table, Unlocked};

#[inline(always)]
pub fn at_bof(table: Glance, answer: Out<u16>) -> Result<()> {
    answer.set(table.without_record().is_at_bof())
}

#[inline(always)]
pub fn at_eof(table: Glance, answer: Out<u16>) -> Result<()> {
    answer.set(table.without_record().is_at_eof())
}

#[inline(always)]
pub fn skip(order: Unlocked<Order>, records: i32) -> Result<()> {
    if records == 1 && order.step_quickly() {
        return Ok(());
    }
    order.or_fully(move |order| order.moving(|cursor| cursor.rows()?.skip(records)))
}

pub fn goto_top(order: Order) -> Result<()> {
    order.moving(|cursor| cursor.rows()?.go_top())
}

pub fn goto_bottom(order: Order) -> Result<()> {
    order.moving(|cursor| cursor.rows()?.go_bottom())
}

pub fn goto_record(table: Table, number: u32) -> Result<()> {
    table.moving(|cursor| cursor.rows()?.go_to_live_record(number))
}

pub fn goto_bof(table: Table) -> Result<()> {
    table.moving(|cursor| cursor.rows()?.go_bof())
}

pub fn goto_eof(table: Table) -> Result<()> {
    table.moving(|cursor| cursor.rows()?.go_eof())
}

/// A local connection has no use for it.
pub fn cache_records(table: Handle, records: u16) -> Result<()> {
    Table::from_handle(table)?;
    Remote::of(table).inspect(|remote| remote.read_ahead_at_least(records));
    Ok(())
}

pub fn get_bookmark(table: Table, bookmark: Out<usize>) -> Result<()> {
    bookmark.set(table.record_number() as usize)
}

pub fn goto_bookmark(table: Table, bookmark: Handle) -> Result<()> {
    table.moving(|cursor| cursor.go_to_bookmark(bookmark.0 as u64))
}

pub fn get_bookmark_length(order: Order, length: Out<u32>) -> Result<()> {
    length.set(Bookmark::length_with(order.selected().map_or(0, |open| open.order.definition().key_length)) as u32)
}

pub fn get_bookmark60(order: Order, bookmark: Buffer<u8, u32>) -> Result<()> {
    let key = if order.is_in_index_order() { order.current_key()? } else { Vec::new() };
    let is_descending = order.selected().is_ok_and(|open| open.is_descending());
    bookmark.set(&Bookmark { record: order.record_number(), is_descending, key: &key }.to_bytes())
}

pub fn goto_bookmark60(order: Order, bookmark: Bookmark) -> Result<()> {
    order.moving(|cursor| cursor.go_to_bookmark(bookmark.record.into()))
}

pub fn compare_bookmarks(first: Bookmark, second: Bookmark, ordering: Out<i32>) -> Result<()> {
    let ascending = (first.key, first.record).cmp(&(second.key, second.record));
    ordering.set(if first.is_descending { ascending.reverse() } else { ascending } as i32)
}

pub fn set_relation(parent: Handle, child: Handle, expression: &[u8]) -> Result<()> {
    parent.relate(child, expression, false)
}

pub fn set_scoped_relation(parent: Handle, child: Handle, expression: &[u8]) -> Result<()> {
    parent.relate(child, expression, true)
}

pub fn clear_relation(mut parent: Table) -> Result<()> {
    parent.clear_relations();
    Ok(())
}

pub fn locate(mut table: Table, condition: &[u8], is_forward: u16, found: Out<u16>) -> Result<()> {
    found.set(table.locate(condition, is_forward != 0)?)
}

pub fn r#continue(mut table: Table, found: Out<u16>) -> Result<()> {
    found.set(table.rows()?.continue_locate()?)
}
