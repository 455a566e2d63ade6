//! The current record as a whole, and counts of records.

use apace_value::ace::*;
use apace_value::{Error, Result};

use crate::boundary::{Buffer, Out, Room};
use crate::export;
use crate::far::{self, Remote};
use crate::handles::{FromHandle, Handle, Order, Statement, Table};

pub fn get_record_count(handle: Handle, option: u16, count: Out<u32>) -> Result<()> {
    if let Ok(open) = Statement::from_handle(handle) {
        return count.set(open.statement.changed_rows().unwrap_or(u32::MAX));
    }
    let mut order = Order::from_handle(handle)?;
    order.heed_statement_scope();
    if order.is_in_index_order() {
        return count.set(order.rows()?.key_count(super::index::counted(option)?)?);
    }
    let rows = order.rows()?;
    match u32::from(option) & !ADS_REFRESHCOUNT {
        ADS_RESPECTFILTERS => count.set(rows.visible_record_count()?),
        ADS_IGNOREFILTERS | ADS_RESPECTSCOPES => {
            if u32::from(option) & ADS_REFRESHCOUNT != 0 {
                rows.refresh_count()?;
            }
            count.set(rows.unfiltered_count())
        }
        _ => Err(bad_filter_option(option)),
    }
}

pub fn get_record_num(mut table: Table, option: u16, number: Out<u32>) -> Result<()> {
    match option.into() {
        ADS_IGNOREFILTERS => number.set(table.record_number()),
        ADS_RESPECTFILTERS => number.set(table.logical_record_number()?),
        _ => Err(bad_filter_option(option)),
    }
}

fn bad_filter_option(option: u16) -> Error {
    Error::new(AE_INVALID_FILTER_OPTION, format!("The value was {option}."))
}

pub fn get_record_length(table: Table, length: Out<u32>) -> Result<()> {
    length.set(table.layout().record_length as u32)
}

pub fn get_record(table: Table, record: Buffer<u8, u32>) -> Result<()> {
    record.set(&table.visible_record()?)
}

pub fn is_record_deleted(table: Table, answer: Out<u16>) -> Result<()> {
    answer.set(table.is_deleted()?)
}

pub fn is_record_visible(mut order: Order, answer: Out<u16>) -> Result<()> {
    answer.set(order.rows()?.is_visible()?)
}

pub fn refresh_record(mut table: Table) -> Result<()> {
    table.rows()?.refresh_record()
}

pub fn append_record(table: Table) -> Result<()> {
    table.moving(|cursor| cursor.rows()?.append_record())
}

pub fn write_record(mut table: Table) -> Result<()> {
    table.rows()?.write_record()
}

/// Tries every table, and reports the first failure.
pub fn write_all_records() -> Result<()> {
    write_records_of(Handle::ROOT)
}

pub(super) fn write_records_of(owner: Handle) -> Result<()> {
    let write = |table: Handle| match Remote::of(table) {
        Some(remote) if far::has_pending_change(table) => remote.call(export::AdsWriteRecord, &[]).map(drop),
        Some(_) => Ok(()),
        None => Table::from_handle(table).map_or(Ok(()), write_record),
    };
    owner.cursors().into_iter().map(write).fold(Ok(()), Result::and)
}

/// For a statement, whose own handle is in use.
pub(super) fn write_idle_records_of(owner: Handle) -> Result<()> {
    owner.descendants().into_iter().map(Handle::write_unless_in_use).fold(Ok(()), Result::and)
}

pub fn cancel_update(mut table: Table) -> Result<()> {
    table.rows()?.cancel_update()
}

pub fn delete_record(mut table: Table) -> Result<()> {
    table.rows()?.set_deleted(true)
}

pub fn recall_record(mut table: Table) -> Result<()> {
    table.rows()?.set_deleted(false)
}

pub fn recall_all_records(mut table: Table) -> Result<()> {
    table.transactions().refuse("recall all records")?;
    table.whole_table()?.recall_all()
}

pub fn set_record(mut order: Order, record: &[u8]) -> Result<()> {
    order.rows()?.set_record(record)
}

pub fn get_last_autoinc(handle: Handle, value: Out<u32>) -> Result<()> {
    let last = match Statement::from_handle(handle) {
        Ok(open) => open.statement.last_autoincrement(),
        Err(_) => Order::from_handle(handle)?.last_autoincrement(),
    };
    value.set(last as u32)
}

pub fn get_record_crc(mut table: Table, crc: Out<u32>, options: u32) -> Result<()> {
    if options & !ADS_CRC_LOCALLY != 0 {
        return Err(Error::new(AE_INVALID_OPTION, format!("CRC options {options}.")));
    }
    crc.set(table.rows()?.record_crc()?)
}

pub fn get_null_record(table: Table, record: Room) -> Result<()> {
    record.set(&table.blank_record()?)
}

pub fn clear_record_buffer(table: Table, record: Room) -> Result<()> {
    get_null_record(table, record)
}
