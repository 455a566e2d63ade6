//! Internal to Apace: what the `apace` command needs besides the public items. Any release may change it.

use apace_session::{Connection, Cursor, Statement, Trim, from_wide};
use apace_storage::Cell;
use apace_value::{CodePage, FieldType as T, Result, Timestamp};

use crate::{Database, Date, Decimal, Error, Rows, Time, Value};

pub const LIST_TABLES: &str = "SELECT TABLE_NAME FROM (EXECUTE PROCEDURE sp_GetTables(NULL, NULL, NULL, 'TABLE')) t";

/// The Julian days that mean something, up to 31 December 9999.
pub const DAYS: std::ops::RangeInclusive<i32> = 1..=5_373_484;

pub fn connection(database: &Database) -> &Connection {
    &database.connection
}

pub fn watch_opens(database: &mut Database, on_open: fn(&apace_table::Table)) {
    database.on_open = on_open;
}

pub fn prepare(database: &Database, sql: &str) -> Result<Statement> {
    database.prepare(sql, &[]).map_err(cause)
}

pub fn rows(cursor: Cursor) -> Rows {
    Rows::new(Some(cursor))
}

pub fn cause(error: Error) -> apace_value::Error {
    error.0
}

/// As a Windows program passes it: in Windows-1252 if that has its characters, and else in UTF-8.
pub fn to_ansi(text: &str) -> Vec<u8> {
    from_wide(&text.encode_utf16().collect::<Vec<_>>()).unwrap_or_else(|_| text.into())
}

/// `page` is that of the cursor's narrow text.
pub fn column_names(cursor: &Cursor, page: CodePage) -> Vec<String> {
    cursor.layout().fields.iter().map(|field| page.decode(&field.name).into_owned()).collect()
}

/// `None` at the end.
pub fn current_row(cursor: &mut Cursor, page: CodePage) -> Result<Option<Vec<Value>>> {
    let cursor = cursor.rows()?;
    let lacks_memos = cursor.table().is_some_and(|table| table.file().check_memo_file().is_err());
    let (is_at_end, fields) = (cursor.is_at_eof(), 0..cursor.layout().fields.len());
    let read = |field: usize| match cursor.cell(field)? {
        _ if lacks_memos && cursor.layout().fields[field].kind.is_in_memo_file() => Ok(Value::Null),
        Cell::Blank if matches!(cursor.layout().fields[field].kind, T::Memo | T::NMemo) => Ok("".into()),
        Cell::Bytes(_) | Cell::Memo(_) => read_bytes(cursor, field, page),
        cell => Ok(scalar(cell)),
    };
    (!is_at_end).then(|| fields.map(read).collect()).transpose()
}

/// Any cell but text and bytes.
pub fn scalar(cell: Cell) -> Value {
    match cell {
        Cell::Logical(value) => Value::Logical(value),
        Cell::Number(value) => Value::Decimal(Decimal(value)),
        Cell::Integer(value) => value.into(),
        Cell::Double(value) => Value::Double(value),
        Cell::Date(date) if DAYS.contains(&date.0) => Value::Date(Date(date)),
        Cell::Time(time) => Value::Time(Time(time)),
        Cell::Timestamp(at) if DAYS.contains(&at.date().0) => Value::Timestamp(Date(at.date()), Time(at.time())),
        _ => Value::Null,
    }
}

/// The other way. Text is UTF-8.
pub fn cell(value: &Value) -> Cell<'_> {
    match value {
        Value::Null => Cell::Null,
        Value::Logical(value) => Cell::Logical(*value),
        Value::Decimal(number) => Cell::Number(number.0),
        Value::Double(value) => Cell::Double(*value),
        Value::Date(date) => Cell::Date(date.0),
        Value::Time(time) => Cell::Time(time.0),
        Value::Timestamp(date, time) => Cell::Timestamp(Timestamp::new(date.0, time.0)),
        Value::Text(text) => Cell::Bytes(text.as_bytes()),
        Value::Bytes(bytes) => Cell::Bytes(bytes),
    }
}

pub fn without_padding(text: &str, kind: T) -> &str {
    if matches!(kind, T::Char | T::CiChar | T::NChar) { text.trim_end_matches([' ', '\0']) } else { text }
}

fn read_bytes(cursor: &mut apace_table::Cursor, field: usize, page: CodePage) -> Result<Value> {
    let kind = match cursor.layout().fields[field].kind {
        T::Memo => cursor.memo_data_type(field)?,
        kind => kind,
    };
    let text = match kind {
        _ if kind.is_binary() => return Ok(cursor.get_binary(field, 0)?.to_vec().into()),
        _ if kind.is_unicode() => String::from_utf8_lossy(cursor.get_utf8(field, Trim::None)?.unwrap_or_default()),
        _ => page.decode(cursor.get_string(field, Trim::None)?),
    };
    Ok(without_padding(&text, kind).into())
}
