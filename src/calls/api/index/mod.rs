//! Making, opening and closing indexes, and finding their handles.

mod keys;
mod metadata;

use apace_session::{IndexOptions, IndexRequest, OpenOrder, OrderId};
use apace_value::ace::*;
use apace_value::{Error, Result};
pub use keys::*;
pub use metadata::*;

use crate::boundary::{Buffer, Out};
use crate::handles::{FromHandle, Handle, Index, Order, Table};

#[expect(clippy::too_many_arguments)]
pub fn create_index(
    source: Handle,
    file: Option<&[u8]>,
    tag: Option<&[u8]>,
    expression: &[u8],
    condition: Option<&[u8]>,
    while_true: Option<&[u8]>,
    options: u32,
    index: Out<usize>,
) -> Result<()> {
    create_index90(source, file, tag, expression, condition, while_true, options, 0, None, index)
}

#[expect(clippy::too_many_arguments)]
pub fn create_index61(
    source: Handle,
    file: Option<&[u8]>,
    tag: Option<&[u8]>,
    expression: &[u8],
    condition: Option<&[u8]>,
    while_true: Option<&[u8]>,
    options: u32,
    page_size: u32,
    index: Out<usize>,
) -> Result<()> {
    create_index90(source, file, tag, expression, condition, while_true, options, page_size, None, index)
}

/// Only an ADI has a choice of page size.
#[expect(clippy::too_many_arguments)]
pub fn create_index90(
    source: Handle,
    file: Option<&[u8]>,
    tag: Option<&[u8]>,
    expression: &[u8],
    condition: Option<&[u8]>,
    while_true: Option<&[u8]>,
    options: u32,
    page_size: u32,
    collation: Option<&[u8]>,
    index: Out<usize>,
) -> Result<()> {
    let [file, tag, condition, while_true, collation] =
        [file, tag, condition, while_true, collation].map(Option::unwrap_or_default);
    index.set_handle(|| {
        let mut order = Order::from_handle(source)?;
        let options = index_options(options, page_size)?;
        let created =
            order.create_index(&IndexRequest { file, tag, expression, condition, while_true, collation, options });
        drop(order);
        let table = source.table();
        table.close_stale_indexes()?;
        table.index(created?)
    })
}

/// A binary index is built as an ordinary one, which gives the same answers.
fn index_options(bits: u32, page_size: u32) -> Result<IndexOptions> {
    const KNOWN: u32 = ADS_COMPOUND | ADS_UNIQUE | ADS_DESCENDING | ADS_CUSTOM | ADS_CANDIDATE | ADS_BINARY_INDEX;
    if bits & !(KNOWN | ADS_UCHAR_KEY_XLONG) != 0 {
        return Err(Error::new(AE_INVALID_OPTION, format!("Index options {bits:#x}.")));
    }
    Ok(IndexOptions {
        collation: None,
        is_compound: bits & ADS_COMPOUND != 0,
        is_unique: bits & ADS_UNIQUE != 0,
        is_descending: bits & ADS_DESCENDING != 0,
        is_custom: bits & ADS_CUSTOM != 0,
        is_candidate: bits & ADS_CANDIDATE != 0,
        page_size,
    })
}

/// A file that is open already is an error, but gives its handles all the same.
pub fn open_index(table: Handle, name: &[u8], indexes: Buffer<usize, u16>) -> Result<()> {
    let (orders, was_open) = Table::from_handle(table)?.open_index(name)?;
    give_handles(table, orders, indexes)?;
    if was_open { Err(Error::new(AE_INDEX_ALREADY_OPEN, String::from_utf8_lossy(name))) } else { Ok(()) }
}

fn give_handles(table: Handle, orders: Vec<OrderId>, indexes: Buffer<usize, u16>) -> Result<()> {
    indexes.set(&orders.into_iter().map(|id| table.index(id).map(usize::from)).collect::<Result<Vec<_>>>()?)
}

pub fn close_index(index: Handle) -> Result<()> {
    Index::from_handle(index)?.rows()?.close_index()?;
    index.table().close_stale_indexes()
}

pub fn close_all_indexes(table: Handle) -> Result<()> {
    Table::from_handle(table)?.transactions().refuse("close all indexes")?;
    Table::from_handle(table)?.rows()?.close_indexes()?;
    table.close_stale_indexes()
}

pub fn delete_index(index: Handle) -> Result<()> {
    Index::from_handle(index)?.transactions().refuse("delete an order")?;
    Index::from_handle(index)?.rows()?.delete_order()?;
    index.table().close_stale_indexes()
}

pub fn reindex(order: Order) -> Result<()> {
    reindex61(order, ADS_DEFAULT)
}

pub fn reindex61(mut order: Order, page_size: u32) -> Result<()> {
    order.transactions().refuse("reindex")?;
    order.whole_table()?.reindex(page_size)
}

pub fn get_num_indexes(mut table: Table, count: Out<u16>) -> Result<()> {
    count.set(table.with_all_orders()?.orders().count() as u16)
}

pub fn get_num_fts_indexes(mut table: Table, count: Out<u16>) -> Result<()> {
    count.set(table.rows()?.count_full_text_orders() as u16)
}

fn check_no_full_text(mut table: Table) -> Result<()> {
    match table.rows()?.count_full_text_orders() {
        0 => Ok(()),
        _ => Err(Error::new(AE_NOT_IMPLEMENTED, "The table has a full-text index, which Apace cannot use.")),
    }
}

pub fn get_fts_indexes(table: Table, indexes: Buffer<usize, u16>) -> Result<()> {
    check_no_full_text(table).and_then(|()| indexes.set(&[]))
}

pub fn reindex_fts(table: Table, _page_size: u32) -> Result<()> {
    check_no_full_text(table)
}

pub fn get_all_indexes(table: Handle, indexes: Buffer<usize, u16>) -> Result<()> {
    let orders = Table::from_handle(table)?.with_all_orders()?.orders().map(|open| open.id).collect();
    give_handles(table, orders, indexes)
}

/// `is_wanted` also gets each order's number, from 1.
fn find(table: Handle, is_wanted: impl Fn(&OpenOrder, u16) -> bool) -> Result<Option<Handle>> {
    let found = Table::from_handle(table)?
        .with_all_orders()?
        .orders()
        .zip(1..)
        .find(|&(open, number)| is_wanted(open, number))
        .map(|(open, _)| open.id);
    found.map(|id| table.index(id)).transpose()
}

/// Without a name, an SQL cursor gives the order of its ORDER BY, or 0.
pub fn get_index_handle(table: Handle, name: Option<&[u8]>, index: Out<usize>) -> Result<()> {
    if name.is_none() && Table::from_handle(table)?.is_from_sql() {
        index.set(0usize)?;
        let order = Table::from_handle(table)?.statement_order()?;
        return order.map_or(Ok(()), |id| index.set(table.index(id)?));
    }
    let name = name.unwrap_or_default();
    let missing = || Error::new(AE_INVALID_INDEX_ORDER_NAME, String::from_utf8_lossy(name));
    index.set_handle(|| find(table, |open, _| open.order.name().eq_ignore_ascii_case(name))?.ok_or_else(missing))
}

pub fn get_index_handle_by_order(table: Handle, wanted: u16, index: Out<usize>) -> Result<()> {
    let missing = || Error::new(AE_INVALID_INDEX_ORDER, format!("There is no order {wanted}."));
    index.set_handle(|| find(table, |_, number| number == wanted)?.ok_or_else(missing))
}

pub fn get_index_handle_by_expr(table: Handle, expression: &[u8], direction: u32, index: Out<usize>) -> Result<()> {
    index.set_handle(|| {
        let found =
            Table::from_handle(table)?.with_all_orders()?.order_with_key(expression, direction != ADS_ASCENDING)?;
        table.index(found.ok_or_else(|| Error::new(AE_INDEX_EXPR_NOT_FOUND, String::from_utf8_lossy(expression)))?)
    })
}

pub fn get_index_order_by_handle(mut index: Index, number: Out<u16>) -> Result<()> {
    let id = index.selected()?.id;
    number.set(index.rows()?.orders().take_while(|open| open.id != id).count() as u16 + 1)
}
