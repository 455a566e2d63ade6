//! The current record as a whole, and counts of records.

use apace_value::ace::*;
use apace_value::{Error, Result};

use crate::boundary::{Buffer, Out};
use crate::handles::{FromHandle, Handle, Order, Statement, Table};

pub fn get_record_count(handle: Handle, option: u16, count: Out<u32>) -> Result<()> {
    if let Ok(open) = Statement::from_handle(handle) {
        return count.set(open.statement.changed_rows().unwrap_or(u32::MAX));
    }
    let mut order = Order::from_handle(handle)?;
    let rows = order.rows()?;
    match u32::from(option) & !ADS_REFRESHCOUNT {
        ADS_RESPECTFILTERS => count.set(rows.visible_record_count()?),
        ADS_IGNOREFILTERS | ADS_RESPECTSCOPES => {
            if u32::from(option) & ADS_REFRESHCOUNT != 0 {
                rows.refresh_count()?;
            }
            count.set(rows.record_count())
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
    record.set(table.record()?)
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
