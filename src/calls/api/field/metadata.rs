//! What is true of a field in every record.

use apace_session::Cursor;
use apace_value::ace::*;
use apace_value::{Error, FieldType, Result};

use super::index;
use crate::boundary::{Buffer, Field, Out};
use crate::handles::Table;

fn describe<'c>(cursor: &'c Cursor, field: Field) -> Result<&'c apace_session::Field> {
    Ok(cursor.field(index(cursor, field)?))
}

pub fn get_num_fields(table: Table, count: Out<u16>) -> Result<()> {
    count.set(table.layout().fields.len() as u16)
}

pub fn get_field_name(table: Table, number: u16, name: Buffer<u8, u16>) -> Result<()> {
    // This call alone has the code for tables on an SQL cursor too.
    let field = describe(&table, Field::Number(number.into()));
    name.set_text(&field.map_err(|error| Error::new(AE_INVALID_FIELDNUMBER, error.detail()))?.name)
}

pub fn get_field_num(table: Table, field: Field, number: Out<u16>) -> Result<()> {
    number.set(index(&table, field)? as u16 + 1)
}

pub fn get_field_type(table: Table, field: Field, kind: Out<u16>) -> Result<()> {
    kind.set(describe(&table, field)?.type_number())
}

pub fn get_field_length(table: Table, field: Field, length: Out<u32>) -> Result<()> {
    length.set(describe(&table, field)?.length)
}

pub fn get_field_length100(table: Table, field: Field, option: u32, length: Out<u32>) -> Result<()> {
    let field = describe(&table, field)?;
    length.set(match option {
        ADS_BYTE_LENGTH_IN_BUFFER => field.width as u32,
        ADS_BYTE_LENGTH if field.kind.is_in_memo_file() => field.length,
        _ => in_units(field.length, field.kind, option)?,
    })
}

/// A length in characters, in the units that `option` asks for.
pub(super) fn in_units(characters: u32, kind: FieldType, option: u32) -> Result<u32> {
    let is_unicode = matches!(kind, FieldType::NChar | FieldType::NVarchar | FieldType::NMemo);
    match option {
        ADS_BYTE_LENGTH if is_unicode => Ok(characters * 2),
        ADS_BYTE_LENGTH | ADS_CODEUNIT_LENGTH => Ok(characters),
        _ => Err(Error::new(AE_INVALID_OPTION, format!("Length option {option}."))),
    }
}

pub fn get_field_decimals(table: Table, field: Field, decimals: Out<u16>) -> Result<()> {
    decimals.set(describe(&table, field)?.decimals)
}

pub fn get_field_offset(table: Table, field: Field, offset: Out<u32>) -> Result<()> {
    offset.set(describe(&table, field)?.offset as u32)
}

pub fn is_field_binary(table: Table, field: Field, answer: Out<u16>) -> Result<()> {
    answer.set(describe(&table, field)?.is_binary)
}

pub fn is_nullable(table: Table, field: Field, answer: Out<u16>) -> Result<()> {
    let field = describe(&table, field)?;
    answer.set(field.is_nullable && !(table.layout().is_adt && field.kind.is_automatic()))
}
