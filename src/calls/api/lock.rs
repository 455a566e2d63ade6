//! Record and table locks.

use apace_value::Result;

use crate::boundary::{Buffer, Out};
use crate::handles::Table;

pub fn lock_record(mut table: Table, number: u32) -> Result<()> {
    table.rows()?.lock_record(number)
}

pub fn unlock_record(mut table: Table, number: u32) -> Result<()> {
    table.rows()?.unlock_record(number)
}

pub fn lock_table(mut table: Table) -> Result<()> {
    table.whole_table()?.lock_table()
}

pub fn unlock_table(mut table: Table) -> Result<()> {
    if table.is_table_locked() {
        table.transactions().refuse("unlock a table")?;
    }
    // A transaction that writes through holds no locks of its own.
    let waits =
        table.transactions().count() > 0 && !table.transactions().are_on() && !table.locked_records().is_empty();
    if waits { table.whole_table()?.unlock_records_later() } else { table.whole_table()?.unlock_table() }
}

pub fn is_record_locked(table: Table, number: u32, answer: Out<u16>) -> Result<()> {
    answer.set(table.is_record_locked(number)?)
}

pub fn is_table_locked(table: Table, answer: Out<u16>) -> Result<()> {
    answer.set(table.is_table_locked())
}

pub fn get_num_locks(table: Table, count: Out<u16>) -> Result<()> {
    count.set(u16::try_from(table.locked_records().len()).unwrap_or(u16::MAX))
}

pub fn get_all_locks(table: Table, numbers: Buffer<u32, u16>) -> Result<()> {
    numbers.set(&table.locked_records())
}
