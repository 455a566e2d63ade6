//! The scripts of procedures, functions and triggers.

use apace_expr::{Type, Value};
use apace_table::Catalog;
use apace_value::{Error, Result};
use bumpalo::Bump;

use super::variables::Entry;
use super::{Exception, Raised, Run, declare, undeclared};
use crate::Options;
use crate::parse::{self, Body};
use crate::statement::Outcome;
use crate::syntax::{Action, Block, Name, Script};

pub struct Stored<'a> {
    pub text: &'a [u8],
    pub body: Body,
    /// Each with its name and type. No type is STRING.
    pub arguments: Vec<(Vec<u8>, Option<Type>, Value<'static>)>,
    pub returns: Option<Type>,
}

apace_storage::per_thread! {
    /// What a stored script raised last. It travels up as an error, and a caller's CATCH still knows it by its class.
    static ESCAPED: Option<Box<Raised>> = None;
}

/// Also gives what a function returned.
pub fn run_stored(stored: Stored, catalog: &dyn Catalog, options: &Options) -> Result<(Outcome, Value<'static>)> {
    let arena = Bump::new();
    let script = parse::parse_as(stored.text, &arena, 0, stored.body)?;
    let mut variables = declare(&script)?;
    variables.parameters = Some(Vec::new());
    for (name, ty, value) in stored.arguments {
        variables.declare(Name { text: &name, at: 0 }, Entry::Scalar(ty, value))?;
    }
    let mut run = Run { returns: stored.returns, ..Run::new(catalog, options, &script, variables) };
    let mut body = || match run.block(script.body) {
        Ok(_) => Ok(()),
        Err(Exception::Engine(error)) => Err(error),
        Err(Exception::Raised(raised)) => {
            let error = raised.uncaught();
            ESCAPED.set(Some(raised));
            Err(error)
        }
    };
    catalog.run_unit(apace_table::Unit::Routine, &mut body)?;
    Ok((Outcome { cursor: run.cursor, changed: run.variables.changed }, run.returned))
}

/// One that leaves a trigger is just the failure of the write.
pub fn forget_raised() {
    ESCAPED.take();
}

/// The exception that became this error, if one did.
pub(super) fn raised_as(error: &Error) -> Option<Box<Raised>> {
    ESCAPED.with_borrow(|raised| raised.clone().filter(|raised| error.detail().ends_with(raised.uncaught().detail())))
}

/// A procedure's inputs cannot be assigned to.
pub fn check_assignments(script: &Script, block: Block) -> Result<()> {
    let check = |block| check_assignments(script, block);
    block.iter().try_for_each(|step| match step.action {
        Action::Assign(name, _) if !script.declarations.iter().any(|(known, _)| name.is(known.text)) => {
            Err(undeclared(name))
        }
        Action::If(branches) => branches.iter().try_for_each(|branch| check(branch.1)),
        Action::While(_, body) => check(body),
        Action::Try { body, catches, finally } => {
            catches.iter().map(|catch| catch.1).chain([body, finally]).try_for_each(check)
        }
        _ => Ok(()),
    })
}
