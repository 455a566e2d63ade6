//! Calls of system procedures, and those that work on any table.

mod collations;
mod keys;
mod listings;

use std::sync::Arc;

use apace_columns::{Batch, Column, Spool};
use apace_expr::{Slot, Type, Value};
use apace_table::{IndexOptions, Listing, NewIndex};
use apace_value::{Charset, Error, Result, ace};

use crate::bind::{self, Context};
use crate::plan::Output;
use crate::result::cursor_over;
use crate::routines::procedure;
use crate::statement::Outcome;
use crate::syntax::Call;

#[derive(Clone, Copy)]
enum Body {
    Acts(fn(&[Value], &Context) -> Result<()>),
    Lists(fn(&[Value], &Context) -> Result<Listing>),
    OfCatalog { gives_rows: bool },
}

const TEXT: Type = Type::MEMO;
const NUMBER: Type = Type::INTEGER;
const PROCEDURES: [(&str, &[Type], Body); 19] = [
    ("sp_PackTable", &[TEXT], Body::Acts(|given, context| exclusively(given, context)?.pack(0))),
    ("sp_ZapTable", &[TEXT], Body::Acts(|given, context| exclusively(given, context)?.zap())),
    (
        "sp_Reindex",
        &[TEXT, NUMBER],
        Body::Acts(|given, context| exclusively(given, context)?.reindex(page_size(&given[1]))),
    ),
    ("sp_CreateIndex", &[TEXT, TEXT, TEXT, TEXT, TEXT, NUMBER, NUMBER], Body::Acts(create_index)),
    ("sp_CreateIndex90", &[TEXT, TEXT, TEXT, TEXT, TEXT, NUMBER, NUMBER, TEXT], Body::Acts(create_index)),
    ("sp_SetApplicationID", &[TEXT], Body::Acts(set_application_id)),
    ("sp_GetApplicationID", &[], Body::Lists(listings::application_id)),
    ("sp_mgGetInstallInfo", &[], Body::Lists(listings::installation)),
    ("sp_GetTables", &[TEXT; 4], Body::Lists(listings::tables)),
    ("sp_GetColumns", &[TEXT; 4], Body::Lists(listings::columns)),
    ("sp_GetPrimaryKeys", &[TEXT; 3], Body::Lists(keys::primary_keys)),
    ("sp_GetIndexInfo", &[TEXT, TEXT, TEXT, Type::LOGICAL, Type::LOGICAL], Body::Lists(keys::indexes)),
    ("sp_GetBestRowIdentifier", &[TEXT, TEXT, TEXT, NUMBER, Type::LOGICAL], Body::Lists(keys::row_identifier)),
    ("sp_GetCollations", &[TEXT], Body::Lists(collations::list)),
    ("sp_GetCollationTable", &[TEXT, TEXT, NUMBER], Body::Lists(collations::table)),
    ("sp_AllowMultipleCollations", &[TEXT, Type::LOGICAL], Body::Lists(collations::allow_multiple)),
    ("sp_GetSQLKeywords", &[], Body::Lists(listings::keywords)),
    ("sp_GetTableEncryptionType", &[TEXT], Body::Lists(listings::encryption_type)),
    ("sp_IgnoreTableTransactions", &[TEXT, Type::LOGICAL], Body::Acts(ignore_transactions)),
];

pub fn run(call: &Call, context: &Context) -> Result<Outcome> {
    if let Some(stored) = context.catalog.procedure(call.name.text)? {
        return procedure::run(&stored, call, context);
    }
    let (body, given) = bound(call, context)?;
    let Some(listing) = perform(call, body, &given, context)? else {
        return Ok(Outcome { cursor: None, changed: Some(0) });
    };
    let outputs = listing.columns.iter().cloned().enumerate().map(|(slot, (name, ty))| Output { name, slot, ty });
    let outputs: Vec<_> = outputs.collect();
    Ok(Outcome { cursor: Some(cursor_over(spool(&listing, 0)?, &outputs, Charset::Ansi)?), changed: None })
}

/// For a call in a FROM clause.
pub fn listing(call: &Call, context: &Context) -> Result<Listing> {
    let listing = match context.catalog.procedure(call.name.text)? {
        Some(stored) => procedure::listing(&stored, call, context)?,
        None => match bound(call, context)? {
            (body @ (Body::Lists(_) | Body::OfCatalog { gives_rows: true }), given) => {
                perform(call, body, &given, context)?
            }
            _ => None,
        },
    };
    listing.ok_or_else(|| {
        Error::new(ace::AE_SQL_NO_PROCEDURE_OUTPUT, format!("{} gives no rows", call.name)).at(call.name.at)
    })
}

fn perform(call: &Call, body: Body, given: &[Value], context: &Context) -> Result<Option<Listing>> {
    match body {
        Body::Acts(act) => act(given, context).map(|()| None),
        Body::Lists(list) => list(given, context).map(Some),
        Body::OfCatalog { .. } => context.catalog.call_system_procedure(call.name.text, given),
    }
}

/// The columns come in the slots from `first` on.
pub fn spool(listing: &Listing, first: Slot) -> Result<Spool> {
    let (mut batch, mut spool) = (Batch::new(listing.rows.len()), Spool::default());
    for (nth, &(_, ty)) in listing.columns.iter().enumerate() {
        batch.set(first + nth, Arc::new(Column::from_values(ty, listing.rows.iter().map(|row| row[nth].borrowed()))));
    }
    if listing.rows.is_empty() { Ok(spool) } else { spool.push(batch).map(|()| spool) }
}

fn bound(&Call { name, arguments }: &Call, context: &Context) -> Result<(Body, Vec<Value<'static>>)> {
    let fault = |code, why: &str| Err(Error::new(code, format!("Procedure {name} {why}")).at(name.at));
    let own = PROCEDURES.iter().find(|(known, ..)| name.is(known.as_bytes())).map(|&(_, types, body)| (types, body));
    let of_catalog = context.catalog.system_procedure(name.text);
    let Some((types, body)) =
        of_catalog.map(|found| (found.inputs, Body::OfCatalog { gives_rows: found.gives_rows })).or(own)
    else {
        return fault(ace::AE_SQL_UNKNOWN_PROCEDURE, "is unknown");
    };
    if arguments.len() != types.len() {
        let is_short = arguments.len() < types.len();
        let code = if is_short { ace::AE_SQL_PARAMETER_NOT_SET } else { ace::AE_SQL_INSERT_COUNT_MISMATCH };
        return fault(code, &format!("takes {} arguments", types.len()));
    }
    let given = arguments.iter().zip(types).map(|(argument, &ty)| bind::value(argument, ty, context));
    Ok((body, given.collect::<Result<_>>()?))
}

/// Empty for NULL.
fn text<'a>(value: &'a Value) -> &'a [u8] {
    value.bytes().trim_ascii_end()
}

fn table_name<'a>(given: &'a [Value]) -> Result<&'a [u8]> {
    Some(text(&given[0]))
        .filter(|name| !name.is_empty())
        .ok_or_else(|| Error::new(ace::AE_INVALID_PATH, "The table's name is empty"))
}

fn ignore_transactions(given: &[Value], context: &Context) -> Result<()> {
    let is_free = given.get(1).is_none_or(|flag| flag.is_null() || flag.is_true());
    exclusively(given, context)?.set_transaction_free(is_free)
}

fn exclusively(given: &[Value], context: &Context) -> Result<apace_table::Cursor> {
    context.catalog.writable()?.open_exclusively(table_name(given)?)
}

fn page_size(given: &Value) -> u32 {
    given.units().try_into().unwrap_or(u32::MAX)
}

fn set_application_id(given: &[Value], context: &Context) -> Result<()> {
    context.catalog.writable().map(|tables| tables.set_application_id(given[0].bytes()))
}

fn create_index(given: &[Value], context: &Context) -> Result<()> {
    let collation = apace_table::collations::for_order(given.get(7).map_or(&[], text))?;
    let mut cursor = context.catalog.writable()?.open_to_alter(table_name(given)?)?;
    let options = IndexOptions { collation, ..IndexOptions::from_bits(given[5].units() as u32, page_size(&given[6])) };
    let [tag, expression, condition] = [2, 3, 4].map(|nth| text(&given[nth]));
    let file = &context.catalog.writable()?.index_path(text(&given[1]))?;
    cursor.create_index(&NewIndex { file, tag, expression, condition, while_true: b"", options }).map(drop)
}
