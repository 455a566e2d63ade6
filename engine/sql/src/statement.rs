//! Runs the statements that work on tables.

use apace_table::{Cursor, Event};
use apace_value::Result;

use crate::bind::{self, Context};
use crate::syntax::{Statement, Write};
use crate::{execute, procedures, write};

/// What a statement or a script leaves.
#[derive(Default)]
pub struct Outcome {
    /// Of the last statement, if that gave rows.
    pub cursor: Option<Cursor>,
    /// The rows that were inserted, updated or deleted. `None` if no statement was of a kind that counts them.
    pub changed: Option<u32>,
}

pub fn run(statement: &Statement, context: &Context) -> Result<Outcome> {
    match statement {
        Statement::Write(statement) => write::run(statement, context),
        Statement::Call(call) => procedures::run(call, context),
        Statement::Query(query) => {
            Ok(Outcome { cursor: Some(execute::answer(bind::query(query, context)?)?), changed: None })
        }
    }
}

/// Binds the statement, and runs nothing. Of MERGE, changes through views, definitions and procedure calls only the syntax is checked.
pub fn verify(statement: &Statement, context: &Context) -> Result<()> {
    match statement {
        Statement::Query(query) => bind::query(query, context).map(drop),
        Statement::Write(write) if write::views::target(write, context)?.is_some() => Ok(()),
        Statement::Write(Write::Insert(name, insert)) => {
            bind::write::insert(&context.catalog.open_target(name.text, Event::Insert)?, insert, context).map(drop)
        }
        &Statement::Write(Write::Update { table, ref change, from, filter }) => {
            bind::write::update(table, change, from, filter, context).map(drop)
        }
        Statement::Write(Write::SelectInto(_, query)) => bind::write::copy(query, context).map(drop),
        Statement::Write(_) | Statement::Call(_) => Ok(()),
    }
}
