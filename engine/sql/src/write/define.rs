//! CREATE TABLE and ALTER TABLE.

use apace_table::{ColumnRule, FieldEdits, Placement, TableType, WritableCatalog};
use apace_value::{Error, Result, ace};

use super::{columns, indexes};
use crate::syntax::{ColumnDesign, Design, Name, Part};

pub fn create(name: Name, design: Design, tables: &dyn WritableCatalog) -> Result<()> {
    let place = |part: &Part| if let Part::Place(placement) = *part { Some(placement) } else { None };
    let mut placement = design.iter().find_map(place).unwrap_or(Placement::Usual);
    let table_type = tables.type_of_new(name.text, placement)?;
    let mut edits = edits(name, design, table_type)?;
    if is_lenient(name, table_type) && design.iter().any(forbids_null) {
        placement = Placement::Strict;
        let columns = design.iter().filter(|part| matches!(part, Part::Column(..)));
        for ((field, _), column) in edits.add.iter_mut().zip(columns) {
            columns::make_visual(field, forbids_null(column));
        }
    }
    let fields = columns::renamed_apart(edits.add.into_iter().map(|(field, _)| field).collect());
    let memo_size = edits.memo_size.try_into().unwrap_or(u16::MAX);
    let made = tables.create_placed(name.text, placement, (fields, memo_size), &rules(design))?;
    let is_free = design.iter().any(|part| matches!(part, Part::TransactionFree));
    let marked = if is_free {
        tables.open_to_alter(&made).and_then(|mut table| table.set_transaction_free(true))
    } else {
        Ok(())
    };
    marked
        .and_then(|()| add_primary_key(Name { text: &made, ..name }, design, tables))
        .inspect_err(|_| _ = tables.drop_table(&made))
}

pub fn alter(name: Name, design: Design, tables: &dyn WritableCatalog) -> Result<()> {
    let mut cursor = tables.open_to_alter(name.text).map_err(|error| match error.code() {
        ace::AE_SQL_NOT_ALLOWED_ON_VIEW => Error::new(ace::AE_INVALID_OBJECT_NAME, error.detail()),
        _ => error,
    })?;
    let table_type = cursor.own_table()?.options().table_type;
    if is_lenient(name, table_type) && design.iter().any(forbids_null) {
        let detail = "A temporary table takes NOT NULL only if it was created with such a column";
        return Err(Error::new(ace::AE_SQL_BAD_CREATE_OPTIONS, detail).at(name.at));
    }
    let edits = edits(name, design, table_type)?;
    for part in design {
        if let Part::DropPrimaryKey(key) = *part {
            // A statement that is refused for its columns must leave the key.
            cursor.layout_after(&edits)?;
            indexes::remove(&mut cursor, key)?;
        }
    }
    tables.alter_table(cursor, edits, &rules(design))?;
    add_primary_key(name, design, tables)
}

fn rules(design: Design<'_>) -> Vec<ColumnRule<'_>> {
    design.iter().filter_map(|part| if let Part::Rule(rule) = *part { Some(rule) } else { None }).collect()
}

/// Unlike the vendor's, a temporary ADT may be defined with the column options of Visual FoxPro.
fn is_lenient(table: Name, table_type: TableType) -> bool {
    table_type == TableType::Adt && table.text.starts_with(b"#")
}

fn forbids_null(part: &Part) -> bool {
    matches!(part, Part::Column(_, ColumnDesign { is_nullable: Some(false), .. }))
}

fn edits(table: Name, design: Design, table_type: TableType) -> Result<FieldEdits> {
    let mut edits = FieldEdits::default();
    for part in design {
        match *part {
            Part::Column(old, ref column) => {
                let place = column.position.map(|place| place.try_into().unwrap_or(i64::MAX));
                let plain = ColumnDesign { is_nullable: None, is_binary: false, ..*column };
                let column = if is_lenient(table, table_type) { &plain } else { column };
                let field = (columns::defined(column, table_type)?, place);
                match old {
                    Some(old) => edits.change.push((old.text.to_vec(), field)),
                    None => edits.add.push(field),
                }
            }
            Part::DropColumn(name) => edits.delete.push(name.text.to_vec()),
            Part::MemoSize(size) => edits.memo_size = size.try_into().unwrap_or(u32::MAX),
            Part::PrimaryKey(..) if matches!(table_type, TableType::Cdx | TableType::Ntx) => {
                return Err(Error::new(ace::AE_NOT_IMPLEMENTED, "A CDX or NTX table has no primary key."));
            }
            Part::PrimaryKey(..) | Part::DropPrimaryKey(_) | Part::Rule(_) | Part::Place(_) | Part::TransactionFree => {
            }
        }
    }
    Ok(edits)
}

fn add_primary_key(table: Name, design: Design, tables: &dyn WritableCatalog) -> Result<()> {
    design.iter().try_for_each(|part| match *part {
        Part::PrimaryKey(name, columns) => {
            let key = indexes::create_key(&mut tables.open_to_alter(table.text)?, name, columns)?;
            tables.note_primary_key(table.text, &key)
        }
        _ => Ok(()),
    })
}
