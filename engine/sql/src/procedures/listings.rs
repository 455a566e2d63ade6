//! The procedures that describe the connection and its tables, in the shapes of ODBC's catalog functions.

use apace_columns::check_watch;
use apace_expr::{Pattern, Type, Value};
use apace_storage::Field;
use apace_table::Listing;
use apace_table::collations::LANGUAGE_NAMES;
use apace_value::{FieldType as T, Result};

use super::text;
use crate::bind::Context;

pub(super) const fn chars(width: u32) -> Type {
    Type::sized(T::CiChar, width)
}

const TABLES: [(&str, Type); 5] = [
    ("TABLE_CAT", chars(200)),
    ("TABLE_SCHEM", chars(200)),
    ("TABLE_NAME", chars(255)),
    ("TABLE_TYPE", chars(17)),
    ("REMARKS", Type::MEMO),
];
const COLUMNS: [(&str, Type); 20] = [
    ("TABLE_CAT", chars(200)),
    ("TABLE_SCHEM", chars(200)),
    ("TABLE_NAME", chars(255)),
    ("COLUMN_NAME", chars(200)),
    ("DATA_TYPE", Type::SHORT),
    ("TYPE_NAME", chars(20)),
    ("COLUMN_SIZE", Type::INTEGER),
    ("BUFFER_LENGTH", Type::INTEGER),
    ("DECIMAL_DIGITS", Type::SHORT),
    ("NUM_PREC_RADIX", Type::INTEGER),
    ("NULLABLE", Type::SHORT),
    ("REMARKS", Type::MEMO),
    ("COLUMN_DEF", Type::MEMO),
    ("SQL_DATA_TYPE", Type::INTEGER),
    ("SQL_DATETIME_SUB", Type::INTEGER),
    ("CHAR_OCTET_LENGTH", Type::INTEGER),
    ("ORDINAL_POSITION", Type::INTEGER),
    ("IS_NULLABLE", Type::sized(T::Char, 4)),
    ("NOCPTRANS", Type::SHORT),
    ("LOCAL_TYPE_NAME", chars(25)),
];
/// The vendor's reserved words, which tools quote.
const KEYWORDS: &str = "ADD ALL ALTER AND ANY AS ASC AT AVG BEGIN BETWEEN BY CASE CLOSE COLUMN COMMIT CONSTRAINT COUNT \
    CREATE CURSOR DECLARE DEFAULT DELETE DESC DISTINCT DROP ELSE END ESCAPE EXECUTE EXISTS FALSE \
    FETCH FOR FROM FUNCTION FULL GRANT GROUP HAVING IN INDEX INNER INSERT INTO IS JOIN KEY LEFT \
    LIKE MAX MERGE MIN NOT NULL OF ON OPEN OR ORDER OUTER OUTPUT PRIMARY PROCEDURE REVOKE RETURN \
    RETURNS RIGHT ROLLBACK SAVEPOINT SELECT SET SQL SUM TABLE THEN TO TRANSACTION TRIGGER TRUE \
    UNION UNIQUE UPDATE USER USING VALUES VARCHAR VIEW WHEN WHERE WORK";
const LONGEST_MEMO: i64 = 2_147_483_640;
const ODBC_DATETIME: i64 = 9;

pub fn application_id(_: &[Value], context: &Context) -> Result<Listing> {
    Ok(Listing::new(&[("ApplicationID", Type::MEMO)], vec![vec![context.catalog.application_id().into()]]))
}

pub fn keywords(_: &[Value], _: &Context) -> Result<Listing> {
    Ok(Listing::new(&[("Keyword", chars(100))], KEYWORDS.split(' ').map(|keyword| vec![word(keyword)]).collect()))
}

/// An encrypted table does not open.
pub fn encryption_type(given: &[Value], context: &Context) -> Result<Listing> {
    context.catalog.open_table(super::table_name(given)?)?;
    Ok(Listing::new(&[("EncryptionType", Type::sized(T::Char, 10))], vec![vec![word("NONE")]]))
}

/// There is no licence, and so no owner, serial number or limit on users.
pub fn installation(_: &[Value], _: &Context) -> Result<Listing> {
    let (blank, none) = (|| word(""), || Value::integer(0));
    let language =
        |nth: usize, usual| word(LANGUAGE_NAMES.get().and_then(|names| names[nth].as_deref()).unwrap_or(usual));
    let facts = [
        ("Owner", chars(36), blank()),
        ("SerialNumber", chars(16), blank()),
        ("UserOption", Type::INTEGER, Value::integer(i32::MAX.into())),
        ("Version", chars(16), word(apace_value::COMPATIBLE_VERSION)),
        ("InstallDate", chars(16), blank()),
        ("EvalExpireDate", chars(16), blank()),
        ("ANSI", chars(16), language(0, "ENGL(AMER)")),
        ("OEM", chars(16), language(1, "USA")),
        ("ReplicationEnabled", Type::LOGICAL, Value::Logical(false)),
        ("MaxStatefulUsers", Type::INTEGER, Value::integer(i32::MAX.into())),
        ("MaxStatelessUsers", Type::INTEGER, none()),
    ];
    let (columns, row): (Vec<_>, Vec<_>) = facts.into_iter().map(|(name, ty, value)| ((name, ty), value)).unzip();
    Ok(Listing::new(&columns, vec![row]))
}

pub fn tables(given: &[Value], context: &Context) -> Result<Listing> {
    let kinds = text(&given[3]).to_ascii_uppercase();
    let is_table = |kind: &[u8]| matches!(kind.trim_ascii(), b"" | b"%" | b"TABLE" | b"'TABLE'");
    let (folder, mut names) = context.catalog.table_files()?;
    names.retain(|name| kinds.split(|byte| b",;".contains(byte)).any(is_table) && is_table_like(name, &given[2]));
    let row = |name: Vec<u8>| vec![folder.clone().into(), Value::Null, name.into(), word("TABLE"), Value::Null];
    Ok(Listing::new(&TABLES, names.into_iter().map(row).collect()))
}

pub fn columns(given: &[Value], context: &Context) -> Result<Listing> {
    let ((folder, mut names), wanted) = (context.catalog.table_files()?, text(&given[2]));
    names.retain(|name| is_table_like(name, &given[2]));
    // A table's exact name is no pattern.
    if wanted.starts_with(b"#") {
        names = vec![wanted.to_vec()];
    } else if names.iter().any(|name| stem(name).eq_ignore_ascii_case(wanted)) {
        names.retain(|name| stem(name).eq_ignore_ascii_case(wanted));
    }
    let mut rows = Vec::new();
    for name in names {
        check_watch()?;
        let table = context.catalog.open_table(&name)?;
        for (nth, field) in table.layout().fields.iter().enumerate() {
            let column = table.charset().to_client(&field.name).into_owned();
            if is_like(&column, &given[3]) && table.hooks().is_none_or(|hooks| !hooks.hides(field)) {
                let rules = table.hooks().map_or(Ok((false, None)), |hooks| hooks.requirement(field))?;
                let mut row = vec![folder.clone().into(), word(""), stem(&name).to_vec().into(), column.into()];
                row.extend(described(field, nth, table.layout().blank_is_null, rules));
                rows.push(row);
            }
        }
    }
    Ok(Listing::new(&COLUMNS, rows))
}

pub(super) fn word(text: &str) -> Value<'static> {
    text.as_bytes().to_vec().into()
}

pub(super) fn stem(file: &[u8]) -> &[u8] {
    file.rsplitn(2, |&byte| byte == b'.').last().unwrap_or(file)
}

fn is_table_like(file: &[u8], pattern: &Value) -> bool {
    is_like(file, pattern) || is_like(stem(file), pattern)
}

/// An empty pattern takes every name.
pub(super) fn is_like(name: &[u8], pattern: &Value) -> bool {
    let pattern = text(pattern).to_ascii_uppercase();
    pattern.is_empty() || Pattern::new(&pattern, Some(b'\\')).matches(&name.to_ascii_uppercase())
}

/// From DATA_TYPE on.
pub(super) fn described(
    field: &Field,
    nth: usize,
    blank_is_null: bool,
    (is_required, default): (bool, Option<Vec<u8>>),
) -> [Value<'static>; 16] {
    let (length, digits) = (i64::from(field.length), i64::from(apace_columns::field_type(field).width));
    let (code, name, size, bytes) = match field.kind {
        T::Numeric if field.has_reserved_null() => (2, "NUMERIC", digits, digits + 2),
        T::Numeric => (2, "NUMERIC", digits, length + 2),
        T::RowVersion => (2, "ROWVERSION", 19, 21),
        T::LongLong => (-5, "LONGINT", 19, 8),
        T::Short => (5, "SHORT", 5, 2),
        T::CurDouble => (8, "CURDOUBLE", 15, 8),
        T::Time => (92, "TIME", 8, 6),
        T::ModTime => (93, "MODTIME", 23, 16),
        T::Raw => (-2, "RAW", length, length),
        T::CiChar => (1, "CICHAR", length, length),
        T::Money => (2, "MONEY", 22, 24),
        T::Integer => (4, "INTEGER", 10, 4),
        T::AutoInc => (4, "AUTOINC", 10, 4),
        T::Double => (8, "DOUBLE", 15, 8),
        T::Logical => (-7, "LOGICAL", 1, 1),
        T::Date | T::CompactDate => (91, "DATE", 10, 6),
        T::Timestamp => (93, "TIMESTAMP", 23, 16),
        T::Varchar => (12, "VARCHAR", length, length),
        T::Varbinary => (-3, "VARBINARY", length, length),
        T::NChar => (-8, "NCHAR", length, 2 * length),
        T::NVarchar => (-9, "NVARCHAR", length, 2 * length),
        T::Memo => (-1, "MEMO", LONGEST_MEMO, LONGEST_MEMO),
        T::NMemo => (-10, "NMEMO", LONGEST_MEMO / 2, LONGEST_MEMO),
        T::Binary | T::Image => (-4, "BLOB", i32::MAX.into(), i32::MAX.into()),
        _ => (1, "CHAR", length, length),
    };
    let own_name = match field.kind {
        T::Varchar => "VARCHARFOX",
        T::Varbinary => "VARBINARYFOX",
        T::Short => "SHORTINT",
        T::Binary => "BINARY",
        T::Image => "IMAGE",
        _ => name,
    };
    let (is_number, is_temporal) = (matches!(code, -5 | 2 | 4 | 5 | 8), code > 90);
    let is_nullable = field.is_nullable && !field.kind.is_automatic() || blank_is_null && !matches!(code, 4 | 8);
    let is_nullable = is_nullable && !is_required;
    let (number, only_if) =
        (Value::integer, |applies: bool, value| if applies { Value::integer(value) } else { Value::Null });
    [
        number(code),
        word(name),
        number(size),
        number(bytes),
        number(if field.kind == T::Money { 4 } else { field.decimals.into() }),
        only_if(is_number, 10),
        number(is_nullable.into()),
        Value::Null,
        default.map_or(word("NULL"), Value::from),
        number(if is_temporal { ODBC_DATETIME } else { code }),
        only_if(is_temporal, code - 90),
        only_if(!is_number && !is_temporal && field.kind != T::Logical, bytes),
        number(nth as i64 + 1),
        word(if is_nullable { "YES" } else { "NO" }),
        number((field.is_binary && matches!(field.kind, T::Char | T::Varchar | T::Memo)).into()),
        word(own_name),
    ]
}
