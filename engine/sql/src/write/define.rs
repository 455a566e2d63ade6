//! CREATE TABLE and ALTER TABLE.

use apace_table::{FieldEdits, TableType, WritableCatalog};
use apace_value::{Error, Result, ace};

use super::{columns, indexes};
use crate::bind::Context;
use crate::syntax::{Design, Name, Part};

pub fn create(name: Name, design: Design, tables: &dyn WritableCatalog) -> Result<()> {
    let table_type = tables.type_of_new(name.text)?;
    let edits = edits(design, table_type)?;
    let fields = columns::renamed_apart(edits.add.into_iter().map(|(field, _)| field).collect());
    tables.create_table(name.text, fields, edits.memo_size.try_into().unwrap_or(u16::MAX))?;
    add_primary_key(name, design, tables).inspect_err(|_| _ = tables.drop_table(name.text))
}

pub fn alter(name: Name, design: Design, context: &Context) -> Result<()> {
    let tables = context.catalog.writable()?;
    let mut cursor = tables.open_exclusively(name.text)?;
    let edits = edits(design, cursor.own_table()?.options().table_type)?;
    for part in design {
        if let Part::DropPrimaryKey(key) = *part {
            indexes::remove(&mut cursor, key)?;
        }
    }
    if edits.is_empty() {
        drop(cursor);
    } else {
        cursor.edit_fields(edits, &context.options.date_format)?;
    }
    add_primary_key(name, design, tables)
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
            Part::PrimaryKey(..) | Part::DropPrimaryKey(_) => {}
        }
    }
    Ok(edits)
}

fn add_primary_key(table: Name, design: Design, tables: &dyn WritableCatalog) -> Result<()> {
    design.iter().try_for_each(|part| match *part {
        Part::PrimaryKey(name, columns) => {
            indexes::create_key(&mut tables.open_exclusively(table.text)?, name, columns)
        }
        _ => Ok(()),
    })
}
