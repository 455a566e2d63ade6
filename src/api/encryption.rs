//! An encrypted table is refused at the open, so no open table or record is encrypted.

use apace_value::Result;

use crate::boundary::Out;
use crate::handles::Table;

pub fn is_table_encrypted(_: Table, answer: Out<u16>) -> Result<()> {
    answer.set(false)
}

pub fn is_record_encrypted(table: Table, answer: Out<u16>) -> Result<()> {
    table.record()?;
    answer.set(false)
}

pub fn is_encryption_enabled(_: Table, answer: Out<u16>) -> Result<()> {
    answer.set(false)
}
