//! Internal to Apace: parses, binds, plans and executes SQL.
//!
//! Text becomes a syntax tree in an arena, and the binder makes that a plan of typed expressions. The plan owns its
//! data, because pool threads share it.

mod access;
mod bind;
mod blanks;
mod execute;
mod explain;
mod functions;
mod optimize;
mod parameters;
mod parse;
mod plan;
mod procedures;
mod prune;
mod result;
mod routines;
mod script;
mod statement;
mod stream;
mod subquery;
mod syntax;
mod write;

use apace_table::Catalog;
use apace_value::{DateFormat, Result};

pub use crate::parameters::{Parameter, find_parameters, with_unicode_literals};
pub use crate::parse::{first_statement_length, has_no_token, has_open_quote};
pub use crate::routines::trigger::Firing;
pub use crate::script::current_row;
pub use crate::statement::Outcome;
pub use crate::stream::{Stream, stream};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub show_deleted: bool,
    /// How text is read as a date, besides ISO 8601.
    pub date_format: DateFormat,
    /// A named one holds for all text. The site's holds where the tables do not tell.
    pub collation: apace_value::Collation,
}

/// Runs a statement or a script.
pub fn execute(text: &[u8], catalog: &dyn Catalog, options: &Options) -> Result<Outcome> {
    execute_with(text, &[], catalog, options)
}

/// The parameters are those of [`find_parameters`], in order; `None` is one that was not set.
pub fn execute_with(
    text: &[u8],
    parameters: &[Option<Parameter>],
    catalog: &dyn Catalog,
    options: &Options,
) -> Result<Outcome> {
    routines::stack::measured(|| script::run(text, parameters, catalog, options))
}

/// Finds the faults of syntax, names and types that show without running anything.
pub fn verify(text: &[u8], catalog: &dyn Catalog, options: &Options) -> Result<()> {
    routines::stack::measured(|| script::verify(text, catalog, options))
}
