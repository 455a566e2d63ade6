//! `sp_GetProcedureColumns`, from which drivers learn a stored procedure's parameters.

use apace_dictionary::{Kind, Procedure};
use apace_expr::{Type, Value};
use apace_storage::FieldDefinition;
use apace_table::{Listing, parse_fields};
use apace_value::{FieldType as T, Result};

use super::Database;
use super::listings::{is_like, is_name_like, whole_name};
use super::procedures::Given;
use super::system_tables::{chars, text};

const INPUT: i64 = 1;
const RESULT_COLUMN: i64 = 3;
const COLUMNS: [(&str, Type); 13] = [
    ("PROCEDURE_CAT", chars(200)),
    ("PROCEDURE_SCHEM", chars(200)),
    ("PROCEDURE_NAME", chars(200)),
    ("COLUMN_NAME", chars(200)),
    ("COLUMN_TYPE", Type::SHORT),
    ("DATA_TYPE", Type::SHORT),
    ("TYPE_NAME", chars(20)),
    ("PRECISION", Type::INTEGER),
    ("LENGTH", Type::INTEGER),
    ("SCALE", Type::SHORT),
    ("RADIX", Type::INTEGER),
    ("NULLABLE", Type::SHORT),
    ("REMARKS", Type::MEMO),
];

/// The answer where there is no dictionary.
pub(crate) fn no_procedure_columns() -> Listing {
    Listing::new(&COLUMNS, Vec::new())
}

pub(super) fn list(database: &Database, given: &Given) -> Result<Listing> {
    let (model, mut rows) = (database.model()?, Vec::new());
    for object in database.visible(&model, Kind::Procedure).filter(|object| is_like(object, given.text(2))) {
        let Procedure { inputs, outputs, .. } = Procedure::of(object);
        for (fields, role) in [(inputs, INPUT), (outputs, RESULT_COLUMN)].into_iter().filter(|part| !part.0.is_empty())
        {
            let fields = parse_fields(&fields)?.into_iter().filter(|field| is_name_like(&field.name, given.text(3)));
            rows.extend(fields.map(|field| [whole_name(&model, object), described(&field, role)].concat()));
        }
    }
    Ok(Listing::new(&COLUMNS, rows))
}

/// From COLUMN_NAME on, with the type codes of ODBC 2, and the vendor's spellings and sizes.
fn described(field: &FieldDefinition, role: i64) -> Vec<Value<'static>> {
    let length = i64::from(field.length);
    let (code, name, size) = match field.kind {
        T::Integer | T::AutoInc => (4, "Integer", 4),
        T::Short => (5, "SHORTINT", 2),
        T::LongLong => (-5, "LONGINT", 8),
        T::Numeric => (2, "Numeric", length),
        T::Money => (2, "Money", 8),
        T::RowVersion => (2, "ROWVERSION", 8),
        T::Double => (8, "DOUBLE", 8),
        T::CurDouble => (8, "CURDOUBLE", 8),
        T::Logical => (-7, "LOGICAL", 1),
        T::Date | T::CompactDate => (9, "DATE", 4),
        T::Time => (10, "TIME", 4),
        T::Timestamp | T::ModTime => (11, "TIMESTAMP", 8),
        T::Raw => (-2, "RAW", length),
        T::Varbinary => (-3, "VARBINARYFOX", length),
        T::Binary | T::Image => (-4, "BINARY", i32::MAX.into()),
        T::Varchar => (12, "VARCHARFOX", length),
        T::CiChar => (1, "CICHAR", length),
        T::Memo => (-1, "Memo", 2_147_483_640),
        T::NChar => (-8, "NCHAR", length),
        T::NVarchar => (-9, "NVARCHAR", length),
        T::NMemo => (-10, "NMEMO", 1_073_741_820),
        _ => (1, "CHAR", length),
    };
    let only_if = |applies: bool, value| if applies { Value::integer(value) } else { Value::Null };
    vec![
        text(&field.name),
        Value::integer(role),
        Value::integer(code),
        text(name.as_bytes()),
        Value::integer(size),
        Value::integer(size),
        only_if(field.kind == T::Numeric, field.decimals.into()),
        only_if(matches!(code, -5 | 2 | 4 | 5 | 8), 10),
        Value::integer(1),
        Value::Null,
    ]
}
