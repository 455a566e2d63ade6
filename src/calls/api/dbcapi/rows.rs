//! Reading a result through the `ads_*` calls.

use apace_remote::protocol::Value;
use apace_session::{Cursor, FieldText, NOT_MIRRORED, Trim};
use apace_value::ace::*;
use apace_value::{Error, FieldType, Result};

use super::DONE;
use crate::boundary::Room;
use crate::boundary::dbcapi::{ColumnInfo, DataInfo, DataValue, Filled, Opaque};
use crate::export;
use crate::far::{self, Remote};
use crate::handles::{FromHandle, Statement, Table};

/// What the caller has pointers into. A column's stay valid until that column is read again.
#[derive(Default)]
pub struct Fetched {
    has_started: bool,
    columns: Vec<Held>,
}

#[derive(Default)]
struct Held {
    name: Vec<u8>,
    bytes: Vec<u8>,
    length: u32,
    is_null: i32,
}

/// The type of a value, and of its column.
fn kinds(kind: FieldType) -> (u32, u32) {
    use FieldType as T;
    match kind {
        T::Logical => (A_UVAL8, DT_BIT),
        // The vendor's library gives money as a whole number, without its decimals.
        T::Numeric | T::Money => (A_DECIMAL, DT_DECIMAL),
        T::Date | T::CompactDate => (A_DATE, DT_DATE),
        T::Time => (A_TIME, DT_TIME),
        T::Timestamp | T::ModTime => (A_TIMESTAMP, DT_TIMESTAMP),
        T::Char | T::CiChar => (A_STRING, DT_STRING),
        T::Varchar => (A_STRING, DT_VARCHAR),
        T::Memo => (A_STRING, DT_LONGVARCHAR),
        T::NChar => (A_NCHAR, DT_NFIXCHAR),
        T::NVarchar => (A_NCHAR, DT_NVARCHAR),
        T::NMemo => (A_NCHAR, DT_LONGNVARCHAR),
        T::Raw | T::Varbinary | T::Binary | T::Image => (A_BINARY, DT_BINARY),
        T::Double | T::CurDouble => (A_DOUBLE, DT_DOUBLE),
        T::Short => (A_VAL16, DT_SMALLINT),
        T::Integer => (A_VAL32, DT_INT),
        T::AutoInc => (A_UVAL32, DT_INT),
        T::LongLong => (A_VAL64, DT_BIGINT),
        T::RowVersion => (A_UVAL64, DT_BIGINT),
    }
}

/// A statement is locked before its cursor, as when it runs.
fn with_result<T>(
    Opaque(handle): Opaque,
    none: T,
    read: impl FnOnce(&mut Cursor, &mut Fetched) -> Result<T>,
) -> Result<T> {
    let mut open = Statement::from_handle(handle)?;
    let Some(cursor) = open.open_cursor() else { return Ok(none) };
    read(&mut *Table::from_handle(cursor)?, &mut open.fetched)
}

/// The statement's cursor, if it has one on a server. Its calls are made with no handle locked.
fn remote_result(Opaque(handle): &Opaque) -> Result<Option<(crate::handles::Handle, Remote)>> {
    let cursor = Statement::from_handle(*handle)?.open_cursor();
    Ok(cursor.and_then(|cursor| Some((cursor, Remote::of(cursor)?))))
}

fn with_column(
    statement: Opaque,
    index: u32,
    mut read: impl FnMut(&mut Cursor, usize, &mut Held) -> Result<()>,
) -> Result<i32> {
    let found = loop {
        let found = with_result(Opaque(statement.0), false, |cursor, fetched| {
            fetched.columns.resize_with(cursor.layout().fields.len(), Held::default);
            fetched
                .columns
                .get_mut(index as usize)
                .map_or(Ok(false), |held| read(cursor, index as usize, held).map(|()| true))
        });
        match found {
            Err(error) if error.code() == NOT_MIRRORED => {
                remote_result(&statement)?.map_or(Ok(()), |(cursor, _)| far::fetch_missed_memo(cursor))?
            }
            found => break found?,
        }
    };
    if found { Ok(DONE) } else { Err(Error::new(AE_INVALID_COLUMN_NUMBER, index.to_string())) }
}

pub fn num_cols(statement: Opaque) -> Result<i32> {
    with_result(statement, 0, |cursor, _| Ok(cursor.layout().fields.len() as i32))
}

pub fn num_rows(statement: Opaque) -> Result<i32> {
    if let Some((_, remote)) = remote_result(&statement)? {
        return remote
            .number(export::AdsGetRecordCount, &[Value::Number(ADS_RESPECTFILTERS.into())])
            .map(|rows| rows as i32);
    }
    with_result(statement, 0, |cursor, _| Ok(cursor.rows()?.visible_record_count()? as i32))
}

pub fn fetch_next(statement: Opaque) -> Result<i32> {
    let remote = remote_result(&statement)?;
    if let Some((_, remote)) =
        remote.as_ref().filter(|_| Statement::from_handle(statement.0).is_ok_and(|open| open.fetched.has_started))
    {
        remote.skip(1)?;
    }
    with_result(statement, 0, |cursor, fetched| {
        let rows = std::mem::replace(&mut fetched.has_started, true).into();
        if remote.is_none() {
            cursor.rows()?.skip(rows)?;
        }
        Ok((!cursor.is_at_eof()).into())
    })
}

/// From 1, or from the end if negative.
pub fn fetch_absolute(statement: Opaque, row: i32) -> Result<i32> {
    let remote = remote_result(&statement)?;
    if let Some((_, remote)) = &remote {
        remote.call(if row < 0 { export::AdsGotoBottom } else { export::AdsGotoTop }, &[])?;
        remote.skip(row - row.signum())?;
    }
    with_result(statement, 0, |cursor, fetched| {
        let rows = cursor.rows()?;
        if remote.is_none() {
            if row < 0 { rows.go_bottom() } else { rows.go_top() }?;
            rows.skip(row - row.signum())?;
        }
        fetched.has_started = row != 0;
        Ok((!rows.is_at_eof() && !rows.is_at_bof()).into())
    })
}

pub fn get_column_info(statement: Opaque, index: u32, info: Filled<ColumnInfo>) -> Result<i32> {
    with_column(statement, index, |cursor, index, held| {
        let field = cursor.field(index);
        let (kind, native_kind) = kinds(field.kind);
        if held.name.is_empty() {
            held.name = [&field.name[..], b"\0"].concat();
        }
        let max_size = if kind == A_NCHAR { 2 * field.length } else { field.length };
        let is_nullable = (field.is_nullable && field.kind != FieldType::RowVersion).into();
        let (precision, scale) = (max_size as u16, field.decimals);
        info.set(ColumnInfo { name: held.name.as_ptr(), kind, native_kind, precision, scale, max_size, is_nullable });
        Ok(())
    })
}

fn bytes_of(cursor: &mut Cursor, index: usize) -> Result<Vec<u8>> {
    let field_kind = cursor.field(index).kind;
    Ok(match kinds(field_kind).0 {
        A_UVAL8 => vec![cursor.get_logical(index)?.into()],
        A_DOUBLE => cursor.get_double(index)?.to_ne_bytes().into(),
        A_VAL16 => cursor.get_short(index)?.to_ne_bytes().into(),
        A_VAL32 | A_UVAL32 => cursor.get_long(index)?.to_ne_bytes().into(),
        A_VAL64 | A_UVAL64 => cursor.get_long_long(index)?.to_ne_bytes().into(),
        A_NCHAR => cursor.get_field_wide(index, Trim::None)?.iter().flat_map(|unit| unit.to_ne_bytes()).collect(),
        A_BINARY if field_kind.is_in_memo_file() => cursor.rows()?.memo_bytes(index)?.to_vec(),
        _ => match cursor.get_field(index, Trim::None)? {
            FieldText::Text(bytes) | FieldText::Binary(bytes) => bytes.to_vec(),
        },
    })
}

pub fn get_column(statement: Opaque, index: u32, value: Filled<DataValue>) -> Result<i32> {
    with_column(statement, index, |cursor, index, held| {
        held.is_null = cursor.is_null(index)?.into();
        held.bytes = if held.is_null == 0 { bytes_of(cursor, index)? } else { Vec::new() };
        held.length = held.bytes.len() as u32;
        held.bytes.extend([0, 0]);
        let kind = kinds(cursor.field(index).kind).0;
        value.set(DataValue {
            buffer: held.bytes.as_ptr(),
            buffer_size: held.length,
            length: &held.length,
            kind,
            is_null: &held.is_null,
        });
        Ok(())
    })
}

pub fn get_data_info(statement: Opaque, index: u32, info: Filled<DataInfo>) -> Result<i32> {
    with_column(statement, index, |cursor, index, _| {
        let (kind, length) = (cursor.field(index).kind, cursor.field(index).length);
        let size = if kind.is_in_memo_file() { cursor.rows()?.memo_bytes(index)?.len() as u32 } else { length };
        info.set(DataInfo { kind: kinds(kind).0, is_null: cursor.is_null(index)?.into(), size });
        Ok(())
    })
}

/// Part of a memo or a blob. Gives the number of bytes.
pub fn get_data(statement: Opaque, index: u32, offset: u32, buffer: Room) -> Result<i32> {
    let mut copied = 0;
    with_column(statement, index, |cursor, index, _| {
        let rest = cursor.rows()?.memo_bytes(index)?.get(offset as usize..).unwrap_or_default();
        copied = buffer.set_start(rest);
        Ok(())
    })?;
    Ok(copied as i32)
}

/// A statement has at most one result.
pub fn get_next_result(Opaque(handle): Opaque) -> Result<i32> {
    Statement::from_handle(handle).map(|_| 0)
}
