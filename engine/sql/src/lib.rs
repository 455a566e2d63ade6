//! Internal to Apace: parses, binds, plans and executes SQL.
//!
//! Text becomes a syntax tree in an arena, and the binder makes that a plan of typed expressions. The plan owns its
//! data, because pool threads share it.

mod bind;
mod blanks;
mod execute;
mod functions;
mod optimize;
mod parse;
mod plan;
mod prune;
mod result;
mod subquery;
mod syntax;

use apace_table::{Catalog, Cursor};
use apace_value::{DateFormat, Result};
use bumpalo::Bump;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub show_deleted: bool,
    /// How text is read as a date, besides ISO 8601.
    pub date_format: DateFormat,
}

pub fn execute(text: &[u8], catalog: &dyn Catalog, options: &Options) -> Result<Cursor> {
    let arena = Bump::new();
    let query = parse::parse(text, &arena)?;
    execute::answer(bind::bind(&query, catalog, options)?)
}
