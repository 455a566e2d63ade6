//! Runs the statements that change tables. Each computes its rows before it writes the first, so it never sees its own.

mod columns;
mod define;
mod indexes;
mod merge;
mod staged;
mod target;
pub mod views;

use apace_table::{Cursor, Event, Placement, Table, Unit};
use apace_value::Result;

pub use self::columns::holding;
use self::staged::Staged;
use self::target::Target;
use crate::bind::{self, Context};
use crate::routines::frames;
use crate::statement::Outcome;
use crate::syntax::{Insert, Name, Query, Write};

pub fn run(statement: &Write, context: &Context) -> Result<Outcome> {
    let tables = context.catalog.writable()?;
    match *statement {
        Write::Insert(..) | Write::Update { .. } | Write::Merge(_) => {
            let mut changed = None;
            context.catalog.run_unit(Unit::Change, &mut || {
                changed = Some(match views::target(statement, context)? {
                    Some((name, view)) => views::run(statement, name, &view, context),
                    None => change_rows(statement, context),
                }?);
                Ok(())
            })?;
            return Ok(Outcome { cursor: None, changed });
        }
        Write::Define(definition) => tables.define(definition)?,
        Write::DropRoutine(name) => tables.drop_routine(name)?,
        Write::SelectInto(table, ref query) => {
            return Ok(Outcome { cursor: Some(select_into(table, query, context)?), changed: None });
        }
        Write::CreateTable(table, design) => define::create(table, design, tables)?,
        Write::AlterTable(table, design) => define::alter(table, design, tables)?,
        Write::DropTable(table) => tables.drop_table(table.text)?,
        Write::RemoveTable(table, deletes_files) => tables.remove_member(table.text, deletes_files)?,
        Write::Grant(ref grant) => tables.grant(grant)?,
        Write::CreateDatabase(ref new) => tables.create_database(new)?,
        Write::CreateIndex(table, ref index) => {
            let file = index.file.map(|file| tables.index_path(file.text)).transpose()?;
            indexes::create(&mut tables.open_to_alter(table.text)?, index, file)?
        }
        Write::DropIndex { table, index } => indexes::remove(&mut tables.open_to_alter(table.text)?, Some(index))?,
    }
    Ok(Outcome::default())
}

fn change_rows(statement: &Write, context: &Context) -> Result<u32> {
    match *statement {
        Write::Insert(name, ref rows) => match frames::local(name) {
            Some(local) => insert(&local.table(context.catalog)?, rows, context),
            None => insert(&context.catalog.open_target(name.text, Event::Insert)?, rows, context),
        },
        Write::Update { table, ref change, from, filter } => {
            let (plan, update) = bind::write::update(table, change, from, filter, context)?;
            let mut target = Target::new(&update.table, context)?;
            target.update(&plan, &update, &Staged::for_update(plan.clone(), &update)?)?;
            Ok(target.changed)
        }
        Write::Merge(ref merge) => merge::run(merge, context),
        _ => Ok(0),
    }
}

fn insert(table: &Table, insert: &Insert, context: &Context) -> Result<u32> {
    let insertions = bind::write::insert(table, insert, context)?;
    let staged = insertions.iter().map(|(plan, values)| Staged::for_insert(plan.clone(), values));
    let staged = staged.collect::<Result<Vec<_>>>()?;
    let mut target = Target::new(table, context)?;
    insertions.iter().zip(&staged).try_for_each(|((_, values), rows)| target.insert(values, rows))?;
    Ok(target.changed)
}

/// After a failure there is no new table.
fn select_into(name: Name, query: &Query, context: &Context) -> Result<Cursor> {
    let bind::write::Copy { plan, columns, values } = bind::write::copy(query, context)?;
    let (rows, tables) = (Staged::for_insert(Some(plan), &values)?, context.catalog.writable()?);
    let table_type = tables.type_of_new(name.text, Placement::Free)?;
    let field = |(value, (name, is_field)): (_, &(Vec<u8>, bool))| {
        columns::holding(name, rows.type_of(value), *is_field, table_type)
    };
    let fields = values.fields.iter().zip(&columns).map(field);
    let filled = Target::new(&tables.create_table(name.text, columns::renamed_apart(fields.collect()), 0)?, context);
    filled.and_then(|mut target| target.insert(&values, &rows)).inspect_err(|_| _ = tables.drop_table(name.text))?;
    Cursor::for_table(context.catalog.open_table(name.text)?, true)
}
