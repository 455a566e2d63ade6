//! Calls of stored procedures.

use std::rc::Rc;

use apace_columns::{check_watch, field_type};
use apace_expr::{Class, Type, Value};
use apace_storage::{FieldDefinition, Layout, ResultColumn};
use apace_table::{Listing, StoredProcedure};
use apace_value::{Error, Result, ace};

use super::failure;
use super::frames::{Frame, Local};
use crate::bind::{self, Context};
use crate::parse::Body;
use crate::script::{self, Stored, assigned, current_row};
use crate::statement::Outcome;
use crate::syntax::{self, Call};

pub fn run(procedure: &StoredProcedure, call: &Call, context: &Context) -> Result<Outcome> {
    let mut input = empty(&procedure.inputs)?;
    if call.arguments.len() != input.columns.len() {
        let detail = format!("Procedure {} takes {} arguments", call.name, input.columns.len());
        return Err(Error::new(ace::AE_SQL_INSERT_COUNT_MISMATCH, detail).at(call.name.at));
    }
    let given = call.arguments.iter().zip(&input.columns);
    let given: Vec<_> = given.map(|(written, &(_, ty))| argument(written, ty, context)).collect::<Result<_>>()?;
    let named = input.columns.iter().zip(&given);
    let arguments = named.map(|((name, ty), value)| ([b"_", &name[..]].concat(), Some(*ty), value.clone())).collect();
    input.rows.push(given);

    let mut locals = vec![Rc::new(Local::for_errors())];
    if !procedure.inputs.is_empty() {
        locals.push(Local::new(b"__input", input.into()).into());
    }
    if !procedure.outputs.is_empty() {
        let output = Local::new(b"__output", empty(&procedure.outputs)?.into());
        locals.push(output.with_fields(procedure.outputs.clone()).into());
    }
    let script = Stored { text: &procedure.script, body: Body::Procedure, arguments, returns: None };
    let outcome = procedure.definer.with(|catalog| {
        Frame { locals, ..Frame::default() }.around(catalog, || {
            let (Outcome { cursor, changed }, _) = script::run_stored(script, catalog, context.options)?;
            let cursor = match cursor.filter(|_| procedure.has_varying_output) {
                cursor if procedure.outputs.is_empty() => cursor,
                _ => script::run(b"SELECT {static} * FROM __output", &[], catalog, context.options)?.cursor,
            };
            Ok(Outcome { cursor, changed })
        })
    });
    outcome.map_err(|cause| failure(ace::AE_STORED_PROCEDURE_FAILED, format_args!("Procedure {}", call.name), cause))
}

/// For a call in a FROM clause. `None` if its columns are not known beforehand.
pub fn listing(procedure: &StoredProcedure, call: &Call, context: &Context) -> Result<Option<Listing>> {
    if procedure.outputs.is_empty() {
        return Ok(None);
    }
    let (mut listing, is_only_verified) = (empty(&procedure.outputs)?, context.variables.parameters.is_none());
    if !is_only_verified && let Some(mut cursor) = run(procedure, call, context)?.cursor {
        while !cursor.is_at_eof() {
            listing.rows.append(&mut current_row(&mut cursor, true)?.rows);
            check_watch().and_then(|()| cursor.skip(1))?;
        }
    }
    Ok(Some(listing))
}

fn empty(fields: &[FieldDefinition]) -> Result<Listing> {
    let mut columns = Vec::new();
    for &FieldDefinition { ref name, kind, length, decimals, .. } in fields {
        let layout = Layout::for_results(&[ResultColumn { name: name.clone(), kind, length, decimals }])?;
        columns.push((name.clone(), field_type(&layout.fields[0])));
    }
    Ok(Listing { columns, rows: Vec::new() })
}

fn argument(written: &syntax::Expr, ty: Type, context: &Context) -> Result<Value<'static>> {
    let value = bind::value(written, ty, context)?;
    if ty.class() == Class::Text && ty.width > 0 && value.bytes().trim_ascii_end().len() > ty.width as usize {
        let detail = format!("The argument has more than {} characters", ty.width);
        return Err(Error::new(ace::AE_SQL_ARGUMENT_TRUNCATED, detail).at(written.at));
    }
    assigned(value, ty).map_err(|error| {
        let code = match error.code() {
            ace::AE_SQL_TRUNCATED => ace::AE_STORED_PROCEDURE_FAILED,
            ace::AE_SQL_ARITHMETIC_OVERFLOW => ace::AE_SQL_OUT_OF_RANGE,
            code => code,
        };
        Error::new(code, error.detail()).at(written.at)
    })
}
