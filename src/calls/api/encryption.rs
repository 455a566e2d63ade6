//! An encrypted table is refused at the open, so no open table or record is encrypted.

use apace_value::ace::{AE_ENCRYPTION_NOT_ENABLED, AE_INVALID_PASSWORD, AE_NOT_IMPLEMENTED};
use apace_value::{Error, Result};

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

pub fn verify_password(table: Table, answer: Out<u16>) -> Result<()> {
    is_encryption_enabled(table, answer)
}

pub fn enable_encryption(_: Table, password: &[u8]) -> Result<()> {
    Err(match password {
        [] => Error::new(AE_INVALID_PASSWORD, "It is empty."),
        _ => Error::new(AE_NOT_IMPLEMENTED, "Apace does not encrypt tables."),
    })
}

/// These calls all need the password that `AdsEnableEncryption` would have set.
pub fn disable_encryption(_: Table) -> Result<()> {
    Err(Error::new(AE_ENCRYPTION_NOT_ENABLED, ""))
}

pub use {
    disable_encryption as decrypt_record, disable_encryption as decrypt_table, disable_encryption as encrypt_record,
    disable_encryption as encrypt_table,
};
