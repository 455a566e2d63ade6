//! The procedures that describe a table's keys from its index files, in the shapes of ODBC's catalog functions.

use apace_expr::{Type, Value};
use apace_table::{Cursor, IndexOrder, Listing, Table};
use apace_value::{FieldType, Result};

use super::listings::{chars, described, stem, word};
use super::{table_name, text};
use crate::bind::Context;

const WHOLE_NAME: [(&str, Type); 3] =
    [("TABLE_CAT", chars(200)), ("TABLE_SCHEM", chars(200)), ("TABLE_NAME", chars(255))];
const PRIMARY_KEYS: [(&str, Type); 3] =
    [("COLUMN_NAME", chars(200)), ("KEY_SEQ", Type::SHORT), ("PK_NAME", chars(200))];
const INDEXES: [(&str, Type); 10] = [
    ("NON_UNIQUE", Type::LOGICAL),
    ("INDEX_QUALIFIER", Type::sized(FieldType::Char, 200)),
    ("INDEX_NAME", chars(200)),
    ("TYPE", Type::SHORT),
    ("ORDINAL_POSITION", Type::SHORT),
    ("COLUMN_NAME", chars(200)),
    ("ASC_OR_DESC", Type::sized(FieldType::Char, 2)),
    ("CARDINALITY", Type::INTEGER),
    ("PAGES", Type::INTEGER),
    ("FILTER_CONDITION", Type::MEMO),
];
const ROW_IDENTIFIER: [(&str, Type); 8] = [
    ("SCOPE", Type::SHORT),
    ("COLUMN_NAME", chars(200)),
    ("DATA_TYPE", Type::SHORT),
    ("TYPE_NAME", chars(20)),
    ("COLUMN_SIZE", Type::INTEGER),
    ("BUFFER_LENGTH", Type::INTEGER),
    ("DECIMAL_DIGITS", Type::SHORT),
    ("PSEUDO_COLUMN", Type::SHORT),
];
const OTHER_INDEX: i64 = 3;
const FOR_THE_SESSION: i64 = 2;
const PSEUDO_COLUMN: i64 = 2;
const ROWID_LENGTH: i64 = 18;

/// The table that the third argument names, and the orders that hold all its rows.
fn table_and_orders(given: &[Value], context: &Context) -> Result<(Table, Vec<IndexOrder>)> {
    let table = context.catalog.open_table(table_name(&given[2..])?)?;
    let is_hidden = |&nth: &usize| {
        table.hooks().zip(table.layout().fields.get(nth)).is_some_and(|(hooks, field)| hooks.hides(field))
    };
    let mut orders = table.known_orders()?;
    orders.retain(|order| {
        order.complete_key().is_some() && order.key_fields().is_ok_and(|fields| !fields.iter().any(is_hidden))
    });
    Ok((table, orders))
}

fn key_parts(table: &Table, order: &IndexOrder) -> Vec<Value<'static>> {
    let parts = order.definition().expression.split(|&byte| byte == b';');
    parts.map(|part| table.charset().to_client(part.trim_ascii()).into_owned().into()).collect()
}

/// Each row starts with the table's whole name.
fn of_table(
    given: &[Value],
    context: &Context,
    columns: &[(&str, Type)],
    rows: Vec<Vec<Value<'static>>>,
) -> Result<Listing> {
    let name = [context.catalog.table_files()?.0.into(), word(""), stem(text(&given[2])).to_vec().into()];
    let rows = rows.into_iter().map(|row| name.iter().cloned().chain(row).collect());
    Ok(Listing::new(&[&WHOLE_NAME, columns].concat(), rows.collect()))
}

/// A free table's first unique order counts as its primary key.
pub fn primary_keys(given: &[Value], context: &Context) -> Result<Listing> {
    let ((table, orders), mut rows) = (table_and_orders(given, context)?, Vec::new());
    if let Some(key) = orders.iter().find(|order| order.is_candidate()) {
        let row = |(part, place)| vec![part, Value::integer(place), key.name().to_vec().into()];
        rows.extend(key_parts(&table, key).into_iter().zip(1..).map(row));
    }
    of_table(given, context, &PRIMARY_KEYS, rows)
}

/// As in the vendor's engine, asking for the unique orders gives only the first.
pub fn indexes(given: &[Value], context: &Context) -> Result<Listing> {
    let (table, mut orders) = table_and_orders(given, context)?;
    if given[3].is_true() {
        orders = orders.into_iter().find(IndexOrder::is_candidate).into_iter().collect();
    }
    let count = Value::integer(Cursor::for_table(table.clone(), true)?.unfiltered_count().into());
    let (null, blank) = (|| Value::Null, || word(""));
    let mut rows =
        vec![vec![null(), blank(), blank(), Value::integer(0), null(), blank(), blank(), count, null(), null()]];
    for order in &orders {
        for (part, place) in key_parts(&table, order).into_iter().zip(1..) {
            let (non_unique, name) = (Value::Logical(!order.is_candidate()), order.name().to_vec().into());
            let direction = word(if order.definition().is_descending { "D" } else { "A" });
            let [kind, place] = [OTHER_INDEX, place].map(Value::integer);
            rows.push(vec![non_unique, blank(), name, kind, place, part, direction, null(), null(), null()]);
        }
    }
    of_table(given, context, &INDEXES, rows)
}

/// The fields of the first unique order, or else ROWID.
pub fn row_identifier(given: &[Value], context: &Context) -> Result<Listing> {
    let (table, orders) = table_and_orders(given, context)?;
    let (number, layout) = (Value::integer, table.layout());
    let key = orders.iter().find(|order| order.is_candidate()).map(IndexOrder::key_fields).transpose()?;
    let mut rows = Vec::new();
    for field in key.into_iter().flatten().filter_map(|nth| layout.fields.get(nth)) {
        let mut row = vec![number(FOR_THE_SESSION), table.charset().to_client(&field.name).into_owned().into()];
        row.extend(described(field, 0, layout.blank_is_null, (false, None)).into_iter().take(5).chain([number(0)]));
        rows.push(row);
    }
    if rows.is_empty() {
        let mut row = vec![number(FOR_THE_SESSION), word("ROWID"), number(1), word("CHAR")];
        row.extend([ROWID_LENGTH, ROWID_LENGTH, 0, PSEUDO_COLUMN].map(number));
        rows.push(row);
    }
    Ok(Listing::new(&ROW_IDENTIFIER, rows))
}
