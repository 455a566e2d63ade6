//! Hands the caller's values to the engine, which does the converting.

use std::path::Path;

use apace_remote::protocol::Value;
use apace_session::{Input, paths, read_value};
use apace_value::ace::*;
use apace_value::{Date, Error, FieldType, Result, Timestamp};

use super::index;
use crate::boundary::{Field, Text, Wide};
use crate::export;
use crate::far::Remote;
use crate::handles::{FromHandle, Handle, Order, Statement, Table};

#[inline]
fn set(handle: Handle, field: Field, input: Input) -> Result<()> {
    let mut order = match Order::from_handle(handle) {
        Ok(order) => order,
        Err(error) => return set_parameter(Statement::from_handle(handle).or(Err(error))?, field, input),
    };
    let field = index(&order, field)?;
    order.set(field, input)
}

fn set_parameter(mut open: Statement, parameter: Field, input: Input) -> Result<()> {
    match parameter {
        Field::Number(number) => open.statement.set_parameter(number, input),
        Field::Name(name) => open.statement.set_named_parameter(name, input),
    }
}

pub fn set_field(handle: Handle, field: Field, Text(text): Text) -> Result<()> {
    set(handle, field, Input::Field(text))
}

pub fn set_field_w(handle: Handle, field: Field, text: Wide) -> Result<()> {
    set(handle, field, Input::FieldWide(&text.0))
}

pub fn set_string(handle: Handle, field: Field, Text(text): Text) -> Result<()> {
    set(handle, field, Input::String(text))
}

pub fn set_string_w(handle: Handle, field: Field, text: Wide) -> Result<()> {
    set(handle, field, Input::StringWide(&text.0))
}

pub fn set_field_raw(handle: Handle, field: Field, bytes: &[u8]) -> Result<()> {
    set(handle, field, Input::Raw(bytes))
}

pub fn set_double(handle: Handle, field: Field, value: f64) -> Result<()> {
    set(handle, field, Input::Double(value))
}

pub fn set_long(handle: Handle, field: Field, value: i32) -> Result<()> {
    set(handle, field, Input::Integer(value.into()))
}

pub fn set_long_long(handle: Handle, field: Field, value: i64) -> Result<()> {
    set(handle, field, Input::Integer(value))
}

pub fn set_short(handle: Handle, field: Field, value: i16) -> Result<()> {
    set(handle, field, Input::Integer(value.into()))
}

pub fn set_money(handle: Handle, field: Field, value: i64) -> Result<()> {
    set(handle, field, Input::Money(value))
}

pub fn set_logical(handle: Handle, field: Field, value: u16) -> Result<()> {
    set(handle, field, Input::Logical(value != 0))
}

pub fn set_julian(handle: Handle, field: Field, day: i32) -> Result<()> {
    set(handle, field, Input::Julian(day))
}

pub fn set_date(handle: Handle, field: Field, text: &[u8]) -> Result<()> {
    set(handle, field, Input::Date(text))
}

pub fn set_milliseconds(handle: Handle, field: Field, time: i32) -> Result<()> {
    set(handle, field, Input::Milliseconds(time))
}

pub fn set_time(handle: Handle, field: Field, text: &[u8]) -> Result<()> {
    set(handle, field, Input::Time(text))
}

pub fn set_time_stamp(handle: Handle, field: Field, text: &[u8]) -> Result<()> {
    set(handle, field, Input::Timestamp(text))
}

/// A Julian day and milliseconds, 32 bits each.
pub fn set_time_stamp_raw(handle: Handle, field: Field, bytes: &[u8]) -> Result<()> {
    let (&[day, time], []) = bytes.as_chunks() else {
        return Err(Error::new(AE_INVALID_VALUE, format!("A timestamp has 8 bytes, not {}.", bytes.len())));
    };
    set(handle, field, Input::TimestampRaw(Timestamp::new(Date(i32::from_le_bytes(day)), i32::from_le_bytes(time))))
}

pub fn set_empty(handle: Handle, field: Field) -> Result<()> {
    set(handle, field, Input::Empty)
}

pub fn set_null(handle: Handle, field: Field) -> Result<()> {
    set(handle, field, Input::Null)
}

pub fn set_binary(handle: Handle, field: Field, kind: u16, total: u32, offset: u32, Text(bytes): Text) -> Result<()> {
    set(handle, field, Input::Binary { kind: binary_kind(kind)?, total, offset, bytes })
}

pub fn file_to_binary(table: Handle, field: Field, kind: u16, name: &[u8]) -> Result<()> {
    set_from_file(table, field, kind, &paths::from_client(name))
}

/// The file is the client's.
fn set_from_file(table: Handle, field: Field, kind: u16, path: &Path) -> Result<()> {
    const PIECE: usize = 512 << 10;
    let (number, kind) = (index(&*Table::from_handle(table)?, field)? + 1, binary_kind(kind)?);
    let (bytes, total) = read_value(path)?;
    let Some(remote) = Remote::of(table) else {
        return set(table, Field::Number(number), Input::Binary { kind, total, offset: 0, bytes: &bytes });
    };
    (0..bytes.len().max(1)).step_by(PIECE).try_for_each(|offset| {
        let numbers = [number as i64, kind as i64, total.into(), offset as i64].map(Value::Number);
        let piece = Value::from(&bytes[offset..bytes.len().min(offset + PIECE)]);
        remote.call(export::AdsSetBinary, &[&numbers[..], &[piece]].concat()).map(drop)
    })
}

pub fn binary_to_file(mut table: Table, field: Field, name: &[u8]) -> Result<()> {
    let field = index(&table, field)?;
    table.binary_to_file(field, &paths::from_client(name))
}

pub fn file_to_binary_w(table: Handle, field: Field, kind: u16, name: Wide) -> Result<()> {
    set_from_file(table, field, kind, String::from_utf16_lossy(&name.0).as_ref())
}

pub fn binary_to_file_w(mut table: Table, field: Field, name: Wide) -> Result<()> {
    let field = index(&table, field)?;
    table.binary_to_file(field, String::from_utf16_lossy(&name.0).as_ref())
}

fn binary_kind(number: u16) -> Result<FieldType> {
    match number.into() {
        ADS_BINARY => Ok(FieldType::Binary),
        ADS_IMAGE => Ok(FieldType::Image),
        _ => Err(Error::new(AE_INVALID_DATA_TYPE, format!("{number} is neither ADS_BINARY nor ADS_IMAGE."))),
    }
}
