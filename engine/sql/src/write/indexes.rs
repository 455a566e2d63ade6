//! CREATE INDEX, DROP INDEX and primary keys.

use std::path::PathBuf;

use apace_storage::{Field, find_path, path_from_bytes, path_to_bytes};
use apace_table::{Cursor, IndexOptions, NewIndex, Table, TableType};
use apace_value::{Error, FieldType as T, Result, ace};

use crate::bind::write::field_named;
use crate::syntax::{Index, Name};

const LONGEST_TAG_NAME: usize = 10;

pub fn create(cursor: &mut Cursor, index: &Index) -> Result<()> {
    let (table, name) = (cursor.own_table()?.clone(), index.name);
    let is_ntx = table.options().table_type == TableType::Ntx;
    if !is_plain(name.text) || name.text.len() > LONGEST_TAG_NAME {
        let detail = format!("Index {name} needs a name of 1 to {LONGEST_TAG_NAME} letters, digits and underscores");
        return Err(Error::new(ace::AE_SQL_BAD_INDEX_NAME, detail).at(name.at));
    }
    let expression = key_expression(&table, index.columns)?;
    let file = index.file.or(is_ntx.then_some(name)).map_or_else(PathBuf::new, |file| path_from_bytes(file.text));
    if index.file.is_some() || is_ntx {
        let beside = table.file().path().with_file_name(&file);
        let path =
            if file.extension().is_some() { beside } else { beside.with_extension(if is_ntx { "ntx" } else { "cdx" }) };
        // Opening it refuses a file that is no index, which the new one would replace.
        find_path(&path).map(|path| cursor.open_index(&path)).transpose()?;
    }
    if cursor.orders().any(|open| name.is(open.order.name())) {
        return Err(Error::new(ace::AE_INDEX_EXISTS, format!("The table has an index {name}")).at(name.at));
    }
    let Index { is_unique, is_descending, is_candidate, .. } = *index;
    let options = IndexOptions { is_compound: !is_ntx, is_unique, is_descending, is_candidate, is_custom: false };
    let new =
        NewIndex { file: &file, tag: name.text, expression: &expression, condition: b"", while_true: b"", options };
    cursor.create_index(&new).map(drop)
}

pub fn create_key(cursor: &mut Cursor, name: Option<Name>, columns: &[Name]) -> Result<()> {
    let usual = key_name(cursor.own_table()?);
    let name = name.unwrap_or(Name { text: &usual, at: 0 });
    create(cursor, &Index { name, columns, is_unique: false, is_descending: false, is_candidate: true, file: None })
}

/// `None` is the primary key that was given no name.
pub fn remove(cursor: &mut Cursor, name: Option<Name>) -> Result<()> {
    let usual = key_name(cursor.own_table()?);
    let name = name.unwrap_or(Name { text: &usual, at: 0 });
    let order = cursor.orders().find(|open| name.is(open.order.name())).map(|open| open.id);
    let missing = || Error::new(ace::AE_INVALID_INDEX_ORDER_NAME, format!("The table has no index {name}"));
    cursor.select_order(order.ok_or_else(missing)?)?;
    cursor.delete_order()
}

fn key_name(table: &Table) -> Vec<u8> {
    let stem = path_to_bytes(table.file().path().file_stem().unwrap_or_default().as_ref());
    b"PK_".iter().copied().chain(stem.into_iter().filter(|byte| is_plain(&[*byte]))).take(LONGEST_TAG_NAME).collect()
}

fn is_plain(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii())
}

/// Built from the table's own field names, never from the statement's text.
fn key_expression(table: &Table, columns: &[Name]) -> Result<Vec<u8>> {
    let part = |&column: &Name| {
        let Field { name, kind, .. } = &table.layout().fields[field_named(table, column)?];
        let name = table.charset().to_client(name);
        let around: Option<[&[u8]; 2]> = match kind {
            _ if kind.is_in_memo_file() || !is_plain(&name) => None,
            _ if columns.len() == 1 || table.options().table_type == TableType::Vfp => Some([b"", b""]),
            T::Char | T::NChar => Some([b"", b""]),
            T::Date | T::CompactDate => Some([b"DtoS(", b")"]),
            T::Logical => Some([b"IIF(", b",\"T\",\"F\")"]),
            _ => None,
        };
        let unfit = || Error::new(ace::AE_SQL_BAD_INDEX_EXPRESSION, format!("Column {column} cannot be in this index"));
        around.map(|[before, after]| [before, &name, after].concat()).ok_or_else(|| unfit().at(column.at))
    };
    let joint = if table.options().table_type == TableType::Vfp { b';' } else { b'+' };
    Ok(columns.iter().map(part).collect::<Result<Vec<_>>>()?.join(&joint))
}
