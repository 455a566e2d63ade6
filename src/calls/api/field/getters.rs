//! Copies the values of the current record to the caller. The engine does the converting.

use apace_session::{Cursor, FieldText, Trim};
use apace_value::Result;
use apace_value::ace::{ADS_GET_FORMAT_WEB, ADS_GET_UTF8, ADS_TRIM};

use super::index;
use super::metadata::in_units;
use crate::boundary::{Buffer, Field, Out, floats};
use crate::handles::{Glance, Table};

/// The field's index, and how to trim its text.
#[inline(always)]
fn text_request(cursor: &Cursor, field: Field, option: u16) -> Result<(usize, Trim)> {
    let field = index(cursor, field)?;
    Ok((field, cursor.trim_for(field, Trim::from_option(option & ADS_TRIM as u16).unwrap_or_default())))
}

/// The field's text, if an option changes it for this type.
#[cold]
fn special_text(cursor: &mut Cursor, field: usize, trim: Trim, option: u16) -> Result<Option<Vec<u8>>> {
    let (rows, format) = (cursor.rows()?, u32::from(option) & ADS_GET_FORMAT_WEB);
    if format != 0
        && let Some(text) = rows.get_iso_date(field, if format == ADS_GET_FORMAT_WEB { 'T' } else { ' ' })?
    {
        return Ok(Some(text.to_vec()));
    }
    Ok(if u32::from(option) & ADS_GET_UTF8 != 0 { rows.get_utf8(field, trim)?.map(<[u8]>::to_vec) } else { None })
}

/// Saves looking a name up twice.
#[inline(always)]
fn numbered(table: &Glance, field: Field) -> Result<Field<'static>> {
    Ok(Field::Number(index(table.without_record(), field)? + 1))
}

/// The value of a char field, if no option but trimming has a say in it.
#[inline(always)]
fn plain_text<'a>(table: &'a Glance, field: Field, option: u16) -> Result<Option<&'a [u8]>> {
    let cursor = table.without_record();
    let (field, trim) = text_request(cursor, field, option)?;
    Ok(cursor.plain_text(field).filter(|_| u32::from(option) <= ADS_TRIM).map(|text| trim.apply(text)))
}

#[inline(always)]
pub fn get_field(table: Glance, field: Field, value: Buffer<u8, u32>, option: u16) -> Result<()> {
    let field = numbered(&table, field)?;
    match plain_text(&table, field, option)? {
        Some(text) => value.set_text(text),
        None => table.or_fully(move |table| any_field(table, field, value, option)),
    }
}

fn any_field(mut table: Table, field: Field, value: Buffer<u8, u32>, option: u16) -> Result<()> {
    let (field, trim) = text_request(&table, field, option)?;
    if u32::from(option) > ADS_TRIM
        && let Some(text) = special_text(&mut table, field, trim, option)?
    {
        return value.set_text(&text);
    }
    match table.get_field(field, trim)? {
        FieldText::Text(text) => value.set_text(text),
        FieldText::Binary(bytes) => value.set(bytes),
    }
}

pub fn get_field_w(mut table: Table, field: Field, value: Buffer<u16, u32>, option: u16) -> Result<()> {
    let (field, trim) = text_request(&table, field, option)?;
    if let Some(text) = special_text(&mut table, field, trim, option & ADS_GET_FORMAT_WEB as u16)? {
        return value.set_text(&text.into_iter().map(u16::from).collect::<Vec<_>>());
    }
    value.set_text(table.get_field_wide(field, trim)?)
}

#[inline(always)]
pub fn get_string(table: Glance, field: Field, value: Buffer<u8, u32>, option: u16) -> Result<()> {
    let field = numbered(&table, field)?;
    match plain_text(&table, field, option)? {
        Some(text) => value.set_text(text),
        None => table.or_fully(move |table| any_string(table, field, value, option)),
    }
}

fn any_string(mut table: Table, field: Field, value: Buffer<u8, u32>, option: u16) -> Result<()> {
    let (field, trim) = text_request(&table, field, option)?;
    if u32::from(option) & ADS_GET_UTF8 != 0
        && let Some(text) = table.rows()?.get_utf8(field, trim)?
    {
        return value.set_text(text);
    }
    value.set_text(table.rows()?.get_string(field, trim)?)
}

pub fn get_string_w(mut table: Table, field: Field, value: Buffer<u16, u32>, option: u16) -> Result<()> {
    let (field, trim) = text_request(&table, field, option)?;
    value.set_text(table.rows()?.get_string_wide(field, trim)?)
}

pub fn get_field_raw(table: Table, field: Field, value: Buffer<u8, u32>) -> Result<()> {
    value.set(table.get_raw(index(&table, field)?))
}

pub fn get_date(mut table: Table, field: Field, value: Buffer<u8, u16>) -> Result<()> {
    let field = index(&table, field)?;
    value.set_text(table.get_date(field)?)
}

pub fn get_time(mut table: Table, field: Field, value: Buffer<u8, u16>) -> Result<()> {
    let field = index(&table, field)?;
    value.set_text(table.rows()?.get_time(field)?)
}

#[inline(always)]
pub fn get_double(mut table: Glance, field: Field, value: Out<f64>) -> Result<()> {
    let (cursor, field) = (table.without_record(), index(table.without_record(), field)?);
    let quick = match cursor.is_record_due() {
        true => cursor.converted_double(field).or_else(|| table.convert_ahead(field)),
        false => match cursor.short_number(field) {
            Some((units, 1)) => Some(units.into()),
            Some((units, power)) if floats::rounds_quietly() => Some(f64::from(units) / f64::from(power)),
            _ => None,
        },
    };
    match quick {
        Some(number) => value.set(number),
        None => table.or_fully(move |table| value.set(table.get_double(field)?)),
    }
}

#[inline(always)]
pub fn get_long(table: Glance, field: Field, value: Out<i32>) -> Result<()> {
    let field = index(table.without_record(), field)?;
    match table.without_record().short_number(field) {
        Some((units, 1)) => value.set(units),
        Some((units, power)) => value.set(units / power),
        None => table.or_fully(move |table| value.set(table.get_long(field)?)),
    }
}

pub fn get_long_long(table: Table, field: Field, value: Out<i64>) -> Result<()> {
    value.set(table.get_long_long(index(&table, field)?)?)
}

pub fn get_short(table: Table, field: Field, value: Out<i16>) -> Result<()> {
    value.set(table.get_short(index(&table, field)?)?)
}

pub fn get_money(table: Table, field: Field, value: Out<i64>) -> Result<()> {
    value.set(table.get_money(index(&table, field)?)?)
}

pub fn get_logical(table: Table, field: Field, value: Out<u16>) -> Result<()> {
    value.set(table.get_logical(index(&table, field)?)?)
}

pub fn get_julian(table: Table, field: Field, value: Out<i32>) -> Result<()> {
    value.set(table.get_julian(index(&table, field)?)?.0)
}

pub fn get_milliseconds(table: Table, field: Field, value: Out<i32>) -> Result<()> {
    value.set(table.get_milliseconds(index(&table, field)?)?)
}

pub fn is_empty(table: Table, field: Field, answer: Out<u16>) -> Result<()> {
    answer.set(table.is_empty(index(&table, field)?)?)
}

pub fn is_null(table: Table, field: Field, answer: Out<u16>) -> Result<()> {
    answer.set(table.is_null(index(&table, field)?)?)
}

/// Gives as much as fits. Only a buffer of no size is too small.
pub fn get_binary(mut table: Table, field: Field, offset: u32, value: Buffer<u8, u32>) -> Result<()> {
    let field = index(&table, field)?;
    let rest = table.rows()?.get_binary(field, offset)?;
    value.set(if value.capacity() == 0 { rest } else { &rest[..rest.len().min(value.capacity())] })
}

pub fn get_binary_length(mut table: Table, field: Field, length: Out<u32>) -> Result<()> {
    let field = index(&table, field)?;
    length.set(table.rows()?.binary_length(field)?)
}

pub fn get_memo_length(mut table: Table, field: Field, length: Out<u32>) -> Result<()> {
    let field = index(&table, field)?;
    length.set(table.rows()?.memo_length(field)?)
}

pub fn get_memo_data_type(mut table: Table, field: Field, kind: Out<u16>) -> Result<()> {
    let field = index(&table, field)?;
    kind.set(table.rows()?.memo_data_type(field)? as u16)
}

pub fn get_data_length(mut table: Table, field: Field, option: u32, length: Out<u32>) -> Result<()> {
    let field = index(&table, field)?;
    length.set(in_units(table.rows()?.data_length(field)?, table.field(field).kind, option)?)
}
