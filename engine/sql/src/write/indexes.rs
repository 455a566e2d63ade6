//! CREATE INDEX, DROP INDEX and primary keys.

use std::path::PathBuf;

use apace_storage::index::IndexFormat;
use apace_storage::{Field, path_from_bytes, path_to_bytes};
use apace_table::{Cursor, IndexOptions, NewIndex, Table, TableType};
use apace_value::{Error, FieldType as T, Result, ace};

use crate::bind::write::field_named;
use crate::syntax::{Index, Name};

/// `file` is where `IN FILE` leads.
pub fn create(cursor: &mut Cursor, index: &Index, file: Option<PathBuf>) -> Result<()> {
    let (table, name) = (cursor.own_table()?.clone(), index.name);
    let is_ntx = table.options().table_type == TableType::Ntx;
    let (is_adt, longest) = (table.layout().is_adt, longest_name(&table));
    if !(is_adt || is_plain(name.text)) || name.text.trim_ascii().is_empty() || name.text.len() > longest {
        let allowed = if is_adt { "characters" } else { "letters, digits and underscores" };
        let detail = format!("Index {name} needs a name of 1 to {longest} {allowed}");
        return Err(Error::new(ace::AE_SQL_BAD_INDEX_NAME, detail).at(name.at));
    }
    let is_descending = index.columns.iter().all(|&(_, is_descending)| is_descending);
    let expression = key_expression(&table, index.columns, is_descending)?;
    if index.file.is_some() && table.hooks().is_none() {
        return Err(Error::new(ace::AE_FREE_TABLE, "IN FILE needs a table of a data dictionary. Use sp_CreateIndex."));
    }
    let file = file.or_else(|| is_ntx.then(|| path_from_bytes(name.text))).unwrap_or_default();
    // A deleted row's key must not stand for a parent, or block its reuse.
    let condition: &[u8] = if (index.is_candidate || index.omits_deleted) && !is_adt { b"!Deleted()" } else { b"" };
    if cursor.orders().any(|open| name.is(open.order.name())) {
        return Err(Error::new(ace::AE_INDEX_EXISTS, format!("The table has an index {name}")).at(name.at));
    }
    let Index { is_unique, is_candidate, page_size, .. } = *index;
    let options =
        IndexOptions { is_compound: !is_ntx, is_unique, is_descending, is_candidate, page_size, ..Default::default() };
    let new = NewIndex { file: &file, tag: name.text, expression: &expression, condition, while_true: b"", options };
    cursor.create_index(&new).map(drop)
}

/// Gives its name.
pub fn create_key(cursor: &mut Cursor, name: Option<Name>, columns: &[Name]) -> Result<Vec<u8>> {
    let usual = key_name(cursor.own_table()?);
    let name = name.unwrap_or(Name { text: &usual, at: 0 });
    let columns: Vec<_> = columns.iter().map(|&column| (column, false)).collect();
    create(
        cursor,
        &Index {
            name,
            columns: &columns,
            is_unique: false,
            is_candidate: true,
            file: None,
            omits_deleted: false,
            page_size: 0,
        },
        None,
    )?;
    Ok(name.text.to_vec())
}

/// `None` is the primary key that was given no name. A free ADT keeps that one's index.
pub fn remove(cursor: &mut Cursor, name: Option<Name>) -> Result<()> {
    let listed = cursor.hooks().map_or(Ok(None), |hooks| hooks.primary_key())?;
    let usual = listed.unwrap_or(key_name(cursor.own_table()?));
    if name.is_none() && cursor.hooks().is_none() && cursor.own_table()?.layout().is_adt {
        return Ok(());
    }
    let name = name.unwrap_or(Name { text: &usual, at: 0 });
    let order = cursor.orders().find(|open| name.is(open.order.name())).map(|open| open.id);
    let missing = || Error::new(ace::AE_INVALID_INDEX_ORDER_NAME, format!("The table has no index {name}"));
    cursor.select_order(order.ok_or_else(missing)?)?;
    cursor.delete_order()
}

fn key_name(table: &Table) -> Vec<u8> {
    let stem = path_to_bytes(table.file().path().file_stem().unwrap_or_default().as_ref());
    let stem = stem.into_iter().filter(|byte| table.layout().is_adt || is_plain(&[*byte]));
    b"PK_".iter().copied().chain(stem).take(longest_name(table)).collect()
}

fn longest_name(table: &Table) -> usize {
    if table.layout().is_adt { IndexFormat::ADI } else { IndexFormat::Cdx }.longest_name()
}

fn is_plain(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii())
}

/// Built from the table's own field names, never from the statement's text.
fn key_expression(table: &Table, columns: &[(Name, bool)], is_descending: bool) -> Result<Vec<u8>> {
    let unfit = |column: Name| {
        Error::new(ace::AE_SQL_BAD_INDEX_EXPRESSION, format!("Column {column} cannot be in this index")).at(column.at)
    };
    let (mut names, mut texts) = (Vec::new(), Vec::new());
    for &(column, descends) in columns {
        let Field { name, kind, .. } = &table.layout().fields[field_named(table, column)?];
        let name = table.charset().to_client(name).into_owned();
        if kind.is_in_memo_file() || !(table.layout().is_adt || is_plain(&name)) {
            return Err(unfit(column));
        }
        let text = match kind {
            T::Char | T::NChar => Ok(name.clone()),
            T::Date | T::CompactDate => Ok([b"DtoS(", &name[..], b")"].concat()),
            T::Logical => Ok([b"IIF(", &name[..], b",'T','F')"].concat()),
            _ => Err(unfit(column)),
        };
        let directed =
            |part: Vec<u8>| if descends == is_descending { part } else { [b"Descend(", &part[..], b")"].concat() };
        texts.push(text.map(directed));
        names.push(directed(name));
    }
    match texts.into_iter().collect::<Result<Vec<_>>>() {
        _ if table.layout().is_adt => Ok(names.join(&b';')),
        Ok(texts) if columns.len() > 1 => Ok(texts.join(&b'+')),
        Err(error) if columns.len() > 1 && table.options().table_type != TableType::Vfp => Err(error),
        _ => Ok(names.join(&b';')),
    }
}
