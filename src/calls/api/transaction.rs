//! Transactions. A connection of 0 stands for all that a call applies to.

use apace_remote::protocol::Value;
use apace_session::Transactions;
use apace_value::ace::{AE_INVALID_OPTION, AE_INVALID_POINTER, AE_TRANS_OUT_OF_SEQUENCE};
use apace_value::{Error, Result};

use super::record::write_records_of;
use crate::boundary::Out;
use crate::export::{self, Export};
use crate::far::{self, Remote};
use crate::handles::{ConnectionHandle, FromHandle, Table};

fn meant(connection: Option<ConnectionHandle>) -> Vec<ConnectionHandle> {
    connection.map_or_else(ConnectionHandle::all, |connection| vec![connection])
}

pub(super) fn is_in_transaction(connection: &ConnectionHandle) -> Result<bool> {
    match Remote::of(connection.handle) {
        Some(remote) => remote.number(export::AdsGetTransactionCount, &[]).map(|count| count > 0),
        None => Ok(connection.session.transactions().count() > 0),
    }
}

/// Goes on after a failure, and reports the first. A server gets the export with the `rest` of its values.
fn each_in_transaction(
    connection: Option<ConnectionHandle>,
    (export, rest): (Export, &[Value]),
    act: impl Fn(&ConnectionHandle) -> Result<()>,
) -> Result<()> {
    let is_named = connection.is_some();
    let outcomes = meant(connection).into_iter().filter_map(|connection| match Remote::of(connection.handle) {
        Some(remote) if is_named || is_in_transaction(&connection) != Ok(false) => {
            Some(remote.call(export, rest).map(drop))
        }
        None if is_in_transaction(&connection) == Ok(true) => Some(act(&connection)),
        _ => None,
    });
    outcomes
        .reduce(Result::and)
        .unwrap_or_else(|| Err(Error::new(AE_TRANS_OUT_OF_SEQUENCE, "There is no transaction.")))
}

fn after_writing(connection: &ConnectionHandle, act: impl FnOnce(&Transactions) -> Result<()>) -> Result<()> {
    write_records_of(connection.handle).and_then(|()| act(connection.session.transactions()))
}

/// After a rollback, asking for a cursor's rows drops its pending change.
fn settle_cursors(connection: &ConnectionHandle) -> Result<()> {
    let has_ended = connection.session.transactions().count() == 0;
    let tables = connection.handle.cursors().into_iter().flat_map(Table::from_handle);
    tables
        .map(|mut table| {
            table.rows().map(|rows| {
                if has_ended {
                    rows.release_due_locks()
                }
            })
        })
        .fold(Ok(()), Result::and)
}

fn check_no_options(options: u32) -> Result<()> {
    if options == 0 { Ok(()) } else { Err(Error::new(AE_INVALID_OPTION, "The options must be 0.")) }
}

pub fn begin_transaction(connection: Option<ConnectionHandle>) -> Result<()> {
    let begin = |transactions: &Transactions| {
        transactions.begin_explicitly();
        Ok(())
    };
    meant(connection).iter().try_for_each(|connection| match Remote::of(connection.handle) {
        Some(remote) => remote.call(export::AdsBeginTransaction, &[]).map(drop),
        None => after_writing(connection, begin),
    })
}

pub fn commit_transaction(connection: Option<ConnectionHandle>) -> Result<()> {
    each_in_transaction(connection, (export::AdsCommitTransaction, &[]), |connection| {
        after_writing(connection, Transactions::commit).and(settle_cursors(connection))
    })
}

pub fn rollback_transaction(connection: Option<ConnectionHandle>) -> Result<()> {
    rollback_transaction80(connection, None, 0)
}

pub fn rollback_transaction80(
    connection: Option<ConnectionHandle>,
    savepoint: Option<&[u8]>,
    options: u32,
) -> Result<()> {
    check_no_options(options)?;
    let rest = [savepoint.map_or(Value::Null(0), Value::from), Value::Number(0)];
    each_in_transaction(connection, (export::AdsRollbackTransaction80, &rest), |connection| {
        let transactions = connection.session.transactions();
        savepoint
            .map_or_else(|| transactions.roll_back(), |name| transactions.roll_back_to(name))
            .and(settle_cursors(connection))
    })
}

pub fn create_savepoint(connection: Option<ConnectionHandle>, name: &[u8], options: u32) -> Result<()> {
    if name.is_empty() {
        return Err(Error::new(AE_INVALID_POINTER, "The savepoint has no name."));
    }
    check_no_options(options)?;
    each_in_transaction(connection, (export::AdsCreateSavepoint, &[name.into(), Value::Number(0)]), |connection| {
        after_writing(connection, |transactions| transactions.set_savepoint(name))
    })
}

pub fn in_transaction(connection: Option<ConnectionHandle>, answer: Out<u16>) -> Result<()> {
    answer.set(meant(connection).iter().map(is_in_transaction).collect::<Result<Vec<_>>>()?.contains(&true))
}

pub fn get_transaction_count(connection: ConnectionHandle, count: Out<u32>) -> Result<()> {
    count.set(connection.session.transactions().count())
}

/// Any other table is recovered when it is opened.
pub fn failed_transaction_recovery(server: Option<&[u8]>) -> Result<()> {
    if let Some(server) = server {
        // A server recovers its tables as it uses them.
        if far::connection_to(server, false)?.flatten().is_some() {
            return Ok(());
        }
        let detail = format!("{} names no server that is connected.", server.escape_ascii());
        return Err(Error::new(apace_value::ace::AE_NO_DRIVE_CONNECTION, detail));
    }
    let mut tables = crate::handles::Handle::ROOT.cursors().into_iter().flat_map(Table::from_handle);
    tables.try_for_each(|table| table.recover())
}

pub fn is_table_transaction_free(table: Table, answer: Out<u16>) -> Result<()> {
    answer.set(table.table().is_some_and(|table| table.file().is_transaction_free()))
}

pub fn set_table_transaction_free(mut table: Table, is_free: u16) -> Result<()> {
    table.rows()?.set_transaction_free(is_free != 0)
}
