//! A query's rows as batches of columns, for a reader that takes them once and keeps none.

use std::sync::Arc;

use apace_columns::Source;
use apace_expr::{Slot, Type};
use apace_table::{Catalog, without_commits};
use apace_value::{Charset, Error, Result, ace};
use bumpalo::Bump;

use crate::bind::{self, Context};
use crate::plan::Answer;
use crate::result::unique_names;
use crate::syntax::{Action, Statement, Step};
use crate::{Options, execute, parse, routines, script};

pub struct Stream {
    /// The names are distinct. They and the text are as `charset` stores them.
    pub columns: Vec<(Vec<u8>, Slot, Type)>,
    pub charset: Charset,
    pub batches: Arc<dyn Source>,
}

/// No commit changes the query's tables until `read` returns. With `as_stored`, fields are read as a live cursor shows them.
pub fn stream<T>(
    text: &[u8],
    as_stored: bool,
    catalog: &dyn Catalog,
    options: &Options,
    read: impl FnOnce(Stream) -> T,
) -> Result<T> {
    let run = || {
        let arena = Bump::new();
        let script = parse::parse(text, &arena, 0)?;
        let refusal = || Error::new(ace::AE_SQL_UNEXPECTED_TOKEN, "Only a single SELECT can be exported");
        let ([Step { action: Action::Run(Statement::Query(query)), .. }], false) = (script.body, script.shows_plan)
        else {
            return Err(refusal());
        };
        let mut variables = script::declare(&script)?;
        variables.parameters = Some(Vec::new());
        let context = Context { catalog, options, variables: &variables };
        let Answer::Static { plan, outputs, charset } = bind::static_query(query, as_stored, &context)? else {
            return Err(refusal());
        };
        let batches = execute::source(plan.prepared(outputs.iter().map(|output| output.slot).collect()), true)?;
        let names = unique_names(outputs.iter().map(|output| &output.name[..]));
        let columns = names.into_iter().zip(&outputs).map(|(name, output)| (name, output.slot, output.ty)).collect();
        Ok(read(Stream { columns, charset, batches }))
    };
    routines::stack::measured(|| without_commits(run))
}
