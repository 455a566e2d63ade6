//! A field's type as people read it, and as exported files keep it.

use apace_storage::{Field, FieldDefinition};
use apace_value::FieldType as T;

/// The key, in an Arrow column's metadata, of [`declaration`]. It names the form's version.
pub const DECLARATION_KEY: &str = "apace.field.v1";

/// 1 January 1970, from which Arrow counts, as a Julian day.
pub const UNIX_EPOCH_DAY: i32 = 2_440_588;

const NAMES: [(T, &str); 26] = [
    (T::Logical, "LOGICAL"),
    (T::Numeric, "NUMERIC"),
    (T::Date, "DATE"),
    (T::Char, "CHAR"),
    (T::Memo, "MEMO"),
    (T::Binary, "BLOB"),
    (T::Image, "IMAGE"),
    (T::CompactDate, "SHORTDATE"),
    (T::Double, "DOUBLE"),
    (T::Integer, "INTEGER"),
    (T::Short, "SHORT"),
    (T::Time, "TIME"),
    (T::Timestamp, "TIMESTAMP"),
    (T::AutoInc, "AUTOINC"),
    (T::Raw, "RAW"),
    (T::CurDouble, "CURDOUBLE"),
    (T::Money, "MONEY"),
    (T::LongLong, "LONGINT"),
    (T::CiChar, "CICHAR"),
    (T::RowVersion, "ROWVERSION"),
    (T::ModTime, "MODTIME"),
    (T::Varchar, "VARCHAR"),
    (T::Varbinary, "VARBINARY"),
    (T::NChar, "NCHAR"),
    (T::NVarchar, "NVARCHAR"),
    (T::NMemo, "NMEMO"),
];

pub fn type_name(kind: T) -> &'static str {
    NAMES.iter().find(|known| known.0 == kind).map_or("", |known| known.1)
}

/// Such as `NUMERIC(8,2)`, with the width that the field has.
pub fn shown_type(field: &Field) -> String {
    let name = type_name(field.kind);
    match field.kind {
        T::Numeric => format!("{name}({},{})", field.length, field.decimals),
        kind if (kind.is_text() || kind.is_binary()) && !kind.is_in_memo_file() => format!("{name}({})", field.length),
        _ => name.into(),
    }
}

/// `TYPE,LENGTH,DECIMALS`, and `,NULL` for a Visual FoxPro field that takes it.
pub fn declaration(field: &Field) -> String {
    let null = if field.null_bit.is_some() { ",NULL" } else { "" };
    format!("{},{},{}{null}", type_name(field.kind), field.length, field.decimals)
}

/// It has no name.
pub fn declared(declaration: &str) -> Option<FieldDefinition> {
    let [name, length, decimals, rest @ ..] = &declaration.split(',').collect::<Vec<_>>()[..] else { return None };
    let kind = NAMES.iter().find(|known| known.1 == *name)?.0;
    let field =
        FieldDefinition::new(b"", kind, length.parse::<u16>().ok()?.into(), decimals.parse::<u8>().ok()?.into());
    Some(FieldDefinition { is_nullable: rest.contains(&"NULL"), ..field })
}
