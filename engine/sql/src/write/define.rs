//! CREATE TABLE and ALTER TABLE.

use apace_table::{ColumnRule, FieldEdits, Placement, TableType, WritableCatalog};
use apace_value::{Error, Result, ace};

use super::{columns, indexes};
use crate::syntax::{Design, Name, Part};

pub fn create(name: Name, design: Design, tables: &dyn WritableCatalog) -> Result<()> {
    let place = |part: &Part| if let Part::Place(placement) = *part { Some(placement) } else { None };
    let placement = design.iter().find_map(place).unwrap_or(Placement::Usual);
    let edits = edits(design, tables.type_of_new(name.text, placement)?)?;
    let fields = columns::renamed_apart(edits.add.into_iter().map(|(field, _)| field).collect());
    let memo_size = edits.memo_size.try_into().unwrap_or(u16::MAX);
    let made = tables.create_placed(name.text, placement, (fields, memo_size), &rules(design))?;
    add_primary_key(Name { text: &made, ..name }, design, tables).inspect_err(|_| _ = tables.drop_table(&made))
}

pub fn alter(name: Name, design: Design, tables: &dyn WritableCatalog) -> Result<()> {
    let mut cursor = tables.open_to_alter(name.text)?;
    let edits = edits(design, cursor.own_table()?.options().table_type)?;
    for part in design {
        if let Part::DropPrimaryKey(key) = *part {
            indexes::remove(&mut cursor, key)?;
        }
    }
    tables.alter_table(cursor, edits, &rules(design))?;
    add_primary_key(name, design, tables)
}

fn rules(design: Design<'_>) -> Vec<ColumnRule<'_>> {
    design.iter().filter_map(|part| if let Part::Rule(rule) = *part { Some(rule) } else { None }).collect()
}

fn edits(design: Design, table_type: TableType) -> Result<FieldEdits> {
    let mut edits = FieldEdits::default();
    for part in design {
        match *part {
            Part::Column(old, ref column) => {
                let place = column.position.map(|place| place.try_into().unwrap_or(i64::MAX));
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
            Part::PrimaryKey(..) | Part::DropPrimaryKey(_) | Part::Rule(_) | Part::Place(_) => {}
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
