//! The procedures that list a dictionary's tables, procedures and keys, in the shapes of ODBC's catalog functions.

use apace_dictionary::slot::key;
use apace_dictionary::{Id, Kind, Model, Object, Rule};
use apace_expr::{Pattern, Type, Value};
use apace_table::{Cursor, Listing};
use apace_value::{FieldType, Result, ace};

use super::Database;
use super::procedures::Given;
use super::system_tables::{chars, text};
use crate::paths;

const NOT_DEFERRABLE: i64 = 7;
const OTHER_INDEX: i64 = 3;
const RETURNS_ROWS: i64 = 2;

/// The catalog, the schema and the name.
pub(super) fn whole_name(model: &Model, object: &Object) -> Vec<Value<'static>> {
    vec![paths::to_client(model.path()).into(), Vec::new().into(), text(&object.name)]
}

pub(super) fn is_like(object: &Object, pattern: &[u8]) -> bool {
    is_name_like(&object.name, pattern)
}

/// An empty pattern takes every name.
pub(super) fn is_name_like(name: &[u8], pattern: &[u8]) -> bool {
    pattern.is_empty() || Pattern::new(&pattern.to_ascii_uppercase(), Some(b'\\')).matches(&name.to_ascii_uppercase())
}

pub(super) fn tables(database: &Database, given: &Given) -> Result<Listing> {
    let columns = [
        ("TABLE_CAT", chars(200)),
        ("TABLE_SCHEM", chars(200)),
        ("TABLE_NAME", chars(255)),
        ("TABLE_TYPE", chars(17)),
        ("REMARKS", Type::MEMO),
    ];
    let (model, wanted, mut rows) = (database.model()?, given.text(3).to_ascii_uppercase(), Vec::new());
    for (kind, word) in [(Kind::Table, "TABLE"), (Kind::View, "VIEW")] {
        let is_wanted =
            |part: &[u8]| [word, &format!("'{word}'"), "%", ""].iter().any(|form| form.as_bytes() == part.trim_ascii());
        let listed =
            database.visible(&model, kind).filter(|_| wanted.split(|byte| b",;".contains(byte)).any(is_wanted));
        let row = |object: &Object| {
            vec![
                paths::to_client(model.path()).into(),
                Value::Null,
                text(&object.name),
                text(word.as_bytes()),
                text(&object.comment),
            ]
        };
        rows.extend(listed.filter(|object| is_like(object, given.text(2))).map(row));
    }
    Ok(Listing::new(&columns, rows))
}

pub(super) fn procedures(database: &Database, given: &Given) -> Result<Listing> {
    let columns = [
        ("PROCEDURE_CAT", chars(200)),
        ("PROCEDURE_SCHEM", chars(200)),
        ("PROCEDURE_NAME", chars(255)),
        ("RFFU1", Type::INTEGER),
        ("RFFU2", Type::INTEGER),
        ("RFFU3", Type::INTEGER),
        ("REMARKS", Type::MEMO),
        ("PROCEDURE_TYPE", Type::SHORT),
    ];
    let model = database.model()?;
    let row = |object: &Object| {
        [
            whole_name(&model, object),
            vec![Value::integer(0); 3],
            vec![text(&object.comment), Value::integer(RETURNS_ROWS)],
        ]
        .concat()
    };
    Ok(Listing::new(
        &columns,
        database.visible(&model, Kind::Procedure).filter(|object| is_like(object, given.text(2))).map(row).collect(),
    ))
}

fn columns_of(model: &Model, key: Id) -> Result<impl Iterator<Item = Value<'static>>> {
    Ok(model.get(key)?.text(key::EXPRESSION).split(|&byte| byte == b';').map(|name| text(name.trim_ascii())))
}

pub(super) fn primary_keys(database: &Database, given: &Given) -> Result<Listing> {
    let columns = [
        ("TABLE_CAT", chars(200)),
        ("TABLE_SCHEM", chars(200)),
        ("TABLE_NAME", chars(255)),
        ("COLUMN_NAME", chars(200)),
        ("KEY_SEQ", Type::SHORT),
        ("PK_NAME", chars(200)),
    ];
    let (model, mut rows) = (database.model()?, Vec::new());
    let table = model.find(Kind::Table, given.text(2))?;
    if let Some(key) = table.primary_key().filter(|_| database.sees(&model, table)) {
        for (column, place) in columns_of(&model, key)?.zip(1..) {
            rows.push(
                [whole_name(&model, table), vec![column, Value::integer(place), text(&model.get(key)?.name)]].concat(),
            );
        }
    }
    Ok(Listing::new(&columns, rows))
}

pub(super) fn related_keys(database: &Database, given: &Given, as_parent: bool) -> Result<Listing> {
    let columns = [
        ("PKTABLE_CAT", chars(200)),
        ("PKTABLE_SCHEM", chars(200)),
        ("PKTABLE_NAME", chars(255)),
        ("PKCOLUMN_NAME", chars(255)),
        ("FKTABLE_CAT", chars(200)),
        ("FKTABLE_SCHEM", chars(200)),
        ("FKTABLE_NAME", chars(255)),
        ("FKCOLUMN_NAME", chars(255)),
        ("KEY_SEQ", Type::SHORT),
        ("UPDATE_RULE", Type::SHORT),
        ("DELETE_RULE", Type::SHORT),
        ("FK_NAME", chars(200)),
        ("PK_NAME", chars(200)),
        ("DEFERRABILITY", Type::SHORT),
    ];
    let (model, mut rows) = (database.model()?, Vec::new());
    let table = model.find(Kind::Table, given.text(2))?.id;
    let odbc = |rule| match rule {
        Rule::Cascade => 0,
        Rule::SetNull => 2,
        Rule::Restrict => 3,
        Rule::SetDefault => 4,
    };
    let relations = database.visible(&model, Kind::Relation).map(apace_dictionary::Relation::of);
    for rule in relations.filter(|rule| table == if as_parent { rule.parent } else { rule.child }) {
        for ((primary, foreign), place) in
            columns_of(&model, rule.parent_key)?.zip(columns_of(&model, rule.child_key)?).zip(0..)
        {
            let mut row = [
                whole_name(&model, model.get(rule.parent)?),
                vec![primary],
                whole_name(&model, model.get(rule.child)?),
                vec![foreign],
            ]
            .concat();
            row.extend([place, odbc(rule.on_update), odbc(rule.on_delete)].map(Value::integer));
            row.extend([
                text(&model.get(rule.child_key)?.name),
                text(&model.get(rule.parent_key)?.name),
                Value::integer(NOT_DEFERRABLE),
            ]);
            rows.push(row);
        }
    }
    Ok(Listing::new(&columns, rows))
}

/// A row for the table, then one for each column of each index.
pub(super) fn indexes(database: &Database, given: &Given) -> Result<Listing> {
    let columns = [
        ("TABLE_CAT", chars(200)),
        ("TABLE_SCHEM", chars(200)),
        ("TABLE_NAME", chars(255)),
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
    let model = database.model()?;
    let (table, blank) = (model.find(Kind::Table, given.text(2))?, Value::from(Vec::new()));
    let count =
        Cursor::for_table(database.open_table(&table.name, Default::default(), None)?, true)?.unfiltered_count();
    let row = |rest: [Value<'static>; 10]| [whole_name(&model, table), rest.into()].concat();
    let [zero, count] = [0, count.into()].map(Value::integer);
    let (null, blank) = (|| Value::Null, || blank.clone());
    let mut rows = vec![row([null(), blank(), blank(), zero, null(), blank(), blank(), count, null(), null()])];
    for key in model.children(table.id, Kind::Key) {
        let has = |option| key.number(key::OPTIONS) & option != 0;
        let is_unique = has(ace::ADS_UNIQUE | ace::ADS_CANDIDATE);
        for (column, place) in columns_of(&model, key.id)?.zip(1..).filter(|_| is_unique || !given.flag(3)) {
            let (direction, condition) =
                (text(if has(ace::ADS_DESCENDING) { b"D" } else { b"A" }), text(key.text(key::CONDITION)));
            let [sort, place] = [OTHER_INDEX, place].map(Value::integer);
            rows.push(row([
                Value::Logical(!is_unique),
                blank(),
                text(&key.name),
                sort,
                place,
                column,
                direction,
                null(),
                null(),
                condition,
            ]));
        }
    }
    Ok(Listing::new(&columns, rows))
}
