//! Moving, and bookmarks.

use apace_value::Result;

use crate::boundary::{Buffer, Out, Unsized};
use crate::handles::{Handle, Order, Table};

/// A record number, then the length of an index key, which is 0 in natural order.
const BOOKMARK_LENGTH: usize = 8;

type Bookmark = Unsized<BOOKMARK_LENGTH>;

#[inline]
pub fn at_bof(table: Table, answer: Out<u16>) -> Result<()> {
    answer.set(table.is_at_bof())
}

#[inline]
pub fn at_eof(table: Table, answer: Out<u16>) -> Result<()> {
    answer.set(table.is_at_eof())
}

#[inline]
pub fn skip(mut order: Order, records: i32) -> Result<()> {
    order.rows()?.skip(records)
}

pub fn goto_top(mut order: Order) -> Result<()> {
    order.rows()?.go_top()
}

pub fn goto_bottom(mut order: Order) -> Result<()> {
    order.rows()?.go_bottom()
}

pub fn goto_record(mut table: Table, number: u32) -> Result<()> {
    table.rows()?.go_to_record(number)
}

pub fn goto_bof(mut table: Table) -> Result<()> {
    table.rows()?.go_bof()
}

pub fn goto_eof(mut table: Table) -> Result<()> {
    table.rows()?.go_eof()
}

/// A hint about network traffic, which a local connection has none of.
pub fn cache_records(_: Table, _records: u16) -> Result<()> {
    Ok(())
}

pub fn get_bookmark(table: Table, bookmark: Out<usize>) -> Result<()> {
    bookmark.set(table.record_number() as usize)
}

pub fn goto_bookmark(mut table: Table, bookmark: Handle) -> Result<()> {
    table.go_to_bookmark(bookmark.0 as u64)
}

pub fn get_bookmark_length(_: Order, length: Out<u32>) -> Result<()> {
    length.set(BOOKMARK_LENGTH as u32)
}

pub fn get_bookmark60(order: Order, bookmark: Buffer<u8, u32>) -> Result<()> {
    bookmark.set(&u64::from(order.record_number()).to_le_bytes())
}

pub fn goto_bookmark60(mut order: Order, bookmark: Bookmark) -> Result<()> {
    order.go_to_bookmark(u64::from_le_bytes(bookmark.0))
}

pub fn compare_bookmarks(first: Bookmark, second: Bookmark, ordering: Out<i32>) -> Result<()> {
    ordering.set(u64::from_le_bytes(first.0).cmp(&u64::from_le_bytes(second.0)) as i32)
}
