//! The fields of new tables, from column definitions or from the types of a query's columns.

use apace_expr::Type;
use apace_storage::{Counter, FieldDefinition};
use apace_table::TableType;
use apace_value::{Error, FieldType as T, Result, ace};

use crate::result::unique_names;
use crate::syntax::ColumnDesign;

const LONGEST_NAME: usize = 10;
const LONGEST_ADT_NAME: usize = 128;
const CURRENCY_DECIMALS: u16 = 2;
const WIDEST_NUMERIC: u32 = 32;
const WIDEST_VARYING: u32 = 254;
const DOUBLE_DECIMALS: u16 = 15;

pub fn defined(column: &ColumnDesign, table_type: TableType) -> Result<FieldDefinition> {
    let (name, written, is_adt) = (column.name, column.ty, table_type == TableType::Adt);
    let is_visual = is_adt || table_type == TableType::Vfp;
    let fault = |code, why: &str| Err(Error::new(code, format!("Column {name} {why}")).at(name.at));
    let (kind, counts) = match &written.name.text.to_ascii_uppercase()[..] {
        b"CHAR" | b"CHARACTER" => (T::Char, 1..=1),
        b"VARCHAR" | b"VARCHARFOX" => (T::Varchar, 1..=1),
        b"NCHAR" => (T::NChar, 1..=1),
        b"NVARCHAR" => (T::NVarchar, 1..=1),
        b"NUMERIC" | b"DECIMAL" => (T::Numeric, 2..=2),
        b"DOUBLE" => (T::Double, 0..=1),
        b"INTEGER" | b"INT" => (T::Integer, 0..=0),
        b"LOGICAL" => (T::Logical, 0..=0),
        b"DATE" => (T::Date, 0..=0),
        b"SHORTDATE" => (if is_visual { T::Date } else { T::CompactDate }, 0..=0),
        b"MEMO" => (T::Memo, 0..=0),
        b"NMEMO" => (T::NMemo, 0..=0),
        b"BLOB" => (T::Binary, 0..=0),
        b"AUTOINC" if is_adt => (T::AutoInc, 0..=1),
        b"AUTOINC" if is_visual => (T::AutoInc, 0..=0),
        b"MONEY" if is_visual => (T::Money, 0..=0),
        b"TIMESTAMP" if is_visual => (T::Timestamp, 0..=0),
        b"VARBINARY" | b"VARBINARYFOX" if is_visual => (T::Varbinary, 1..=1),
        b"SHORT" | b"SHORTINT" if is_adt => (T::Short, 0..=0),
        b"CURDOUBLE" if is_adt => (T::CurDouble, 0..=1),
        b"CICHAR" | b"CICHARACTER" if is_adt => (T::CiChar, 1..=1),
        b"RAW" if is_adt => (T::Raw, 1..=1),
        b"TIME" if is_adt => (T::Time, 0..=0),
        b"ROWVERSION" if is_adt => (T::RowVersion, 0..=0),
        b"MODTIME" if is_adt => (T::ModTime, 0..=0),
        _ => return fault(ace::AE_SQL_UNKNOWN_TYPE, &format!("has type {}, which this table lacks", written.name)),
    };
    let longest_name = if is_adt { LONGEST_ADT_NAME } else { LONGEST_NAME };
    if !counts.contains(&written.arguments.len()) {
        return fault(ace::AE_SQL_TYPE_ARGUMENT_COUNT, &format!("needs {} numbers after its type", counts.end()));
    } else if name.text.len() > longest_name {
        return fault(ace::AE_SQL_BAD_COLUMN_NAME, &format!("has a name of more than {longest_name} characters"));
    } else if table_type != TableType::Vfp && (column.is_nullable.is_some() || column.is_binary) {
        return fault(ace::AE_SQL_BAD_CREATE_OPTIONS, "has an option that only Visual FoxPro tables take");
    }
    let (length, decimals) = match *written.arguments {
        [decimals] if matches!(kind, T::Double | T::CurDouble) => (0, decimals),
        [length] => (length, 0),
        [length, decimals] => (length, decimals),
        _ if kind == T::CurDouble => (0, CURRENCY_DECIMALS.into()),
        _ => (0, if kind == T::Double { DOUBLE_DECIMALS.into() } else { 0 }),
    };
    let (Ok(length), Ok(decimals)) = (u32::try_from(length), u8::try_from(decimals)) else {
        return fault(ace::AE_INVALID_FIELDDEF, "is too large");
    };
    let kind = if kind == T::Varchar && !is_visual { T::Char } else { kind };
    let first = if kind == T::AutoInc && !written.arguments.is_empty() { length as i32 } else { 1 };
    Ok(FieldDefinition {
        counter: Counter { next: first, step: 1 },
        is_nullable: column.is_nullable.unwrap_or_default(),
        is_binary: column.is_binary,
        ..FieldDefinition::new(name.text, kind, length, decimals.into())
    })
}

/// Turns an ADT's field into the nearest that Visual FoxPro has.
pub fn make_visual(field: &mut FieldDefinition, forbids_null: bool) {
    field.is_nullable = !forbids_null && field.kind != T::AutoInc;
    field.kind = match field.kind {
        T::Short => T::Integer,
        T::CurDouble => T::Double,
        T::Varchar if field.length > WIDEST_VARYING => T::Char,
        kind => kind,
    };
}

/// A field for values of the type. `is_field` if they come straight from another field.
pub fn holding(name: &[u8], ty: Type, is_field: bool, table_type: TableType) -> FieldDefinition {
    let (is_visual, is_adt) = (table_type == TableType::Vfp, table_type == TableType::Adt);
    let (kind, length, decimals) = match ty.kind {
        T::Numeric if is_adt => (T::Numeric, ty.width + 1 + u32::from(ty.scale > 0), ty.scale.into()),
        T::RowVersion if is_adt => (ty.kind, 0, 0),
        T::Short | T::CiChar | T::Varchar if is_adt => (ty.kind, ty.width.max(1), 0),
        T::CurDouble if is_adt => (T::CurDouble, 0, CURRENCY_DECIMALS),
        T::Numeric if ty.scale == 0 => (T::Numeric, ty.width, 0),
        // A computed fraction gets a place for its sign too.
        T::Numeric => (T::Numeric, ty.width + 2 - u32::from(is_field), ty.scale.into()),
        T::LongLong | T::RowVersion => (T::Numeric, 20, 0),
        T::Short | T::AutoInc => (T::Integer, 0, 0),
        T::Double => (T::Double, 0, DOUBLE_DECIMALS),
        T::CurDouble => (T::Double, 0, CURRENCY_DECIMALS),
        T::NChar | T::NVarchar => (ty.kind, (ty.width / 2).max(1), 0),
        T::Varchar if is_visual && ty.width <= WIDEST_VARYING => (T::Varchar, ty.width.max(1), 0),
        T::Char | T::CiChar | T::Varchar => (T::Char, ty.width.max(1), 0),
        kind => (kind, ty.width, 0),
    };
    let length = if kind == T::Numeric { length.min(WIDEST_NUMERIC) } else { length };
    FieldDefinition { is_nullable: is_visual, ..FieldDefinition::new(name, kind, length, decimals) }
}

pub fn renamed_apart(mut fields: Vec<FieldDefinition>) -> Vec<FieldDefinition> {
    let names = unique_names(fields.iter().map(|field| &field.name[..]));
    fields.iter_mut().zip(names).for_each(|(field, name)| field.name = name);
    fields
}
