//! The `ads_*` calls, through which the Python drivers run SQL. They give 1 for success, and leave the last error.

mod rows;

use std::ffi::c_void;

use apace_remote::protocol::Value;
use apace_session::{ConnectOptions, Connection, Input, statement_from_wide};
use apace_value::ace::*;
use apace_value::{Error, FieldType, Result};
pub use rows::*;

use crate::boundary::dbcapi::{AnyText, BoundValue, Filled, Link, Opaque};
use crate::boundary::{Out, Room, Text};
use crate::export;
use crate::far::{self, Remote};
use crate::handles::{ConnectionHandle, FromHandle, Handle, Object, OpenStatement, Statement};
use crate::last_error;

const API_VERSION: u32 = 1;
const DONE: i32 = 1;

pub fn init(_application: Option<&[u8]>, _wanted: u32, available: Option<Out<u32>>) -> Result<i32> {
    available.map_or(Ok(()), |available| available.set(API_VERSION)).map(|()| DONE)
}

/// `ads_init` takes nothing that would need giving back.
pub fn fini() -> Result<()> {
    Ok(())
}

pub fn client_version(text: Room) -> Result<i32> {
    text.set_cut(apace_value::COMPATIBLE_VERSION.as_bytes());
    Ok(DONE)
}

pub fn new_connection() -> Result<*mut u8> {
    Ok(Link::make())
}

pub fn free_connection(link: Link) -> Result<()> {
    link.free();
    Ok(())
}

pub fn connect(link: Link, text: &[u8]) -> Result<i32> {
    let handle = match far::connect_by_string(text)? {
        Some(handle) => handle,
        None => Handle::ROOT.adopt(Object::Connection(Connection::open(ConnectOptions::parse(text)?)?))?,
    };
    if !link.set_handle(handle) {
        handle.close();
        return Err(Error::new(AE_INVALID_CONNECTION_HANDLE, "It is not from ads_new_connection."));
    }
    Ok(DONE)
}

pub fn disconnect(link: Link) -> Result<i32> {
    if link.handle().0 != 0 {
        super::connection::disconnect(Some(ConnectionHandle::from_handle(link.handle())?))?;
    }
    Ok(link.set_handle(Handle::default()).into())
}

pub fn commit(link: Link) -> Result<i32> {
    super::transaction::commit_transaction(Some(ConnectionHandle::from_handle(link.handle())?)).map(|()| 1)
}

pub fn rollback(link: Link) -> Result<i32> {
    super::transaction::rollback_transaction(Some(ConnectionHandle::from_handle(link.handle())?)).map(|()| 1)
}

pub fn cancel(link: Link) -> Result<()> {
    ConnectionHandle::from_handle(link.handle())?.session.cancel();
    Remote::of(link.handle()).map_or(Ok(()), |remote| remote.cancel())
}

pub fn error(_: Link, text: Room) -> Result<i32> {
    let (code, message) = last_error::get().unwrap_or_default();
    text.set_cut(message.as_bytes());
    Ok(code as i32)
}

pub fn sqlstate(_: Link, text: Room) -> Result<i32> {
    let (_, message) = last_error::get().unwrap_or_default();
    text.set_cut(message.split_once("State = ").and_then(|(_, rest)| rest.get(..5)).unwrap_or("00000").as_bytes());
    Ok(DONE)
}

/// Any call that succeeds does that.
pub fn clear_error(_: Link) -> Result<()> {
    Ok(())
}

fn prepared(link: &Link, text: &[u8]) -> Result<Handle> {
    let connection = ConnectionHandle::from_handle(link.handle())?;
    if let Some(remote) = Remote::of(connection.handle) {
        let handle = remote.new_handle(export::AdsCreateSQLStatement, &[])?;
        let prepared = Remote::of(handle).map(|statement| statement.call(export::AdsPrepareSQL, &[text.into()]));
        return prepared.transpose().map(|_| handle).inspect_err(|_| _ = free_stmt(Opaque(handle)));
    }
    let mut statement = connection.session.statement();
    statement.prepare(text)?;
    connection.handle.adopt(Object::Statement(Box::new(OpenStatement::new(statement))))
}

pub fn prepare(link: Link, text: AnyText, is_utf16: i32) -> Result<*mut c_void> {
    if is_utf16 == 0 { prepared(&link, text.bytes()) } else { prepared(&link, &statement_from_wide(&text.units())?) }
        .map(Opaque::pointer)
}

pub fn execute_direct(link: Link, text: &[u8]) -> Result<*mut c_void> {
    let handle = prepared(&link, text)?;
    execute(Opaque(handle)).inspect_err(|_| _ = free_stmt(Opaque(handle))).map(|_| Opaque::pointer(handle))
}

pub fn execute_immediate(link: Link, text: &[u8]) -> Result<i32> {
    free_stmt(Opaque(Handle(execute_direct(link, text)?.addr()))).map(|()| DONE)
}

fn remote_statement(handle: Handle) -> Result<Option<Remote>> {
    Statement::from_handle(handle)?;
    Ok(Remote::of(handle))
}

pub fn execute(Opaque(handle): Opaque) -> Result<i32> {
    match remote_statement(handle)? {
        Some(remote) => remote.new_handle(export::AdsExecuteSQL, &[]),
        None => super::sql::run(handle, &mut Statement::from_handle(handle)?),
    }?;
    Statement::from_handle(handle)?.fetched = Fetched::default();
    Ok(DONE)
}

/// Closes the result, so that the statement can run again.
pub fn reset(Opaque(handle): Opaque) -> Result<i32> {
    let cursor = Statement::from_handle(handle)?.open_cursor();
    cursor.and_then(Remote::of).map_or(Ok(()), |remote| remote.close(export::AdsCloseTable))?;
    handle.close_children();
    Ok(DONE)
}

pub fn free_stmt(Opaque(handle): Opaque) -> Result<()> {
    super::sql::close_sql_statement(handle)
}

pub fn affected_rows(Opaque(handle): Opaque) -> Result<i32> {
    if let Some(remote) = remote_statement(handle)? {
        return remote
            .number(export::AdsGetRecordCount, &[Value::Number(ADS_IGNOREFILTERS.into())])
            .map(|rows| rows as i32);
    }
    Ok(Statement::from_handle(handle)?.statement.changed_rows().map_or(-1, |rows| rows as i32))
}

pub fn num_params(Opaque(handle): Opaque) -> Result<i32> {
    if let Some(remote) = remote_statement(handle)? {
        return remote.number(export::AdsGetNumParams, &[]).map(|count| count as i32);
    }
    Ok(Statement::from_handle(handle)?.statement.parameter_count() as i32)
}

/// Only the direction is known.
pub fn describe_bind_param(statement: Opaque, index: u32, direction: Filled<u32>) -> Result<i32> {
    if i64::from(index) >= num_params(statement)?.into() {
        return Err(Error::new(AE_INVALID_SQL_PARAM_NUMBER, index.to_string()));
    }
    direction.set(DD_INPUT);
    Ok(DONE)
}

pub fn bind_param(Opaque(handle): Opaque, index: u32, value: BoundValue) -> Result<i32> {
    let unsigned = |bytes: &[u8]| bytes.iter().rev().fold(0u64, |number, &byte| number << 8 | u64::from(byte));
    let (units, digits): (Vec<u16>, String);
    let input = match (value.kind, value.bytes) {
        (_, None) => Input::Null,
        (A_BINARY, Some(bytes)) => {
            Input::Binary { kind: FieldType::Binary, total: bytes.len() as u32, offset: 0, bytes }
        }
        (A_STRING | A_DECIMAL | A_DATE | A_TIME | A_TIMESTAMP, Some(text)) => Input::String(text),
        (A_NCHAR, Some(bytes)) => {
            // The drivers count a terminator, of which they write only the first byte.
            let (whole, terminator) = bytes.split_at(bytes.len().saturating_sub(2));
            let has_mark = bytes.starts_with(b"\xff\xfe") && !whole.is_empty();
            let text = if has_mark && terminator[0] == 0 || terminator == [0, 0] { whole } else { bytes };
            units = text.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
            Input::StringWide(&units)
        }
        (A_DOUBLE, Some(bytes)) => Input::Double(f64::from_bits(unsigned(bytes))),
        (A_VAL64 | A_VAL32 | A_VAL16 | A_VAL8, Some(bytes)) => {
            let unused = 64 - 8 * bytes.len() as u32;
            Input::Integer((unsigned(bytes) << unused) as i64 >> unused)
        }
        (A_UVAL64 | A_UVAL32 | A_UVAL16 | A_UVAL8, Some(bytes)) => {
            digits = unsigned(bytes).to_string();
            unsigned(bytes).try_into().map_or(Input::String(digits.as_bytes()), Input::Integer)
        }
        (kind, _) => return Err(Error::new(AE_INVALID_DATA_TYPE, format!("{kind} is no type of a parameter."))),
    };
    let Some(remote) = remote_statement(handle)? else {
        return Statement::from_handle(handle)?
            .statement
            .set_parameter((index as usize).saturating_add(1), input)
            .map(|()| DONE);
    };
    let (setter, rest) = match input {
        Input::Binary { total, bytes, .. } => (
            export::AdsSetBinary,
            [ADS_BINARY, total, 0]
                .map(|number| Value::Number(number.into()))
                .into_iter()
                .chain([bytes.into()])
                .collect(),
        ),
        Input::String(text) => (export::AdsSetString, vec![text.into()]),
        Input::StringWide(text) => (
            export::AdsSetStringW,
            vec![Value::Bytes(text.iter().flat_map(|unit| unit.to_le_bytes()).collect::<Vec<_>>().into())],
        ),
        Input::Double(number) => (export::AdsSetDouble, vec![Value::Number(number.to_bits() as i64)]),
        Input::Integer(number) => (export::AdsSetLongLong, vec![Value::Number(number)]),
        _ => (export::AdsSetNull, Vec::new()),
    };
    remote.call(setter, &[vec![Value::Number(i64::from(index) + 1)], rest].concat()).map(|_| DONE)
}

/// As in the vendor's library, the bytes are the whole value, not a further piece of it.
pub fn send_param_data(statement: Opaque, index: u32, Text(bytes): Text) -> Result<i32> {
    bind_param(statement, index, BoundValue { kind: A_BINARY, bytes: Some(bytes) })
}
