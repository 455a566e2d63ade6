//! Changes rows through a view.

use std::rc::Rc;

use apace_table::{Event, Listing, StoredView, Table};
use apace_value::{Error, Result, ace};
use bumpalo::Bump;

use super::{change_rows, insert};
use crate::bind::{self, Context};
use crate::plan::Answer;
use crate::result::unique_names;
use crate::routines::frames::{self, Frame, Local};
use crate::syntax::{Change, Insert, Name, NewRows, Query, Setting, Write};

/// The vendor's header has no name for it.
const TRIGGER_ON_LIVE_VIEW: u32 = 7133;

/// The view whose rows the statement changes, if it is one.
pub fn target<'a>(statement: &Write<'a>, context: &Context) -> Result<Option<(Name<'a>, StoredView)>> {
    let (name, event) = match *statement {
        Write::Insert(name, _) => (name, Event::Insert),
        Write::Update { table, change, .. } => (table, change.event()),
        Write::Merge(merge) => (merge.table, Event::Update),
        _ => return Ok(None),
    };
    if frames::local(name).is_some() {
        return Ok(None);
    }
    Ok(context.catalog.view(name.text, Some(event))?.map(|view| (name, view)))
}

pub fn run(statement: &Write, name: Name, view: &StoredView, context: &Context) -> Result<u32> {
    let arena = Bump::new();
    let query = crate::parse::view(&view.sql, &arena)?;
    let answer = view.definer.with(|catalog| bind::query(&query, &Context { catalog, ..*context }));
    let refuse = |code, why: &str| Err(Error::new(code, format!("View {name} {why}")).at(name.at));
    match (answer.map_err(|error| Error::new(error.code(), error.detail()))?, &view.triggers) {
        _ if matches!(statement, Write::Merge(_)) => refuse(ace::AE_TABLE_READONLY, "takes no MERGE"),
        (Answer::Live { table, columns, .. }, None) => on_table(statement, &table, &columns, context),
        (Answer::Live { .. }, Some(_)) => refuse(TRIGGER_ON_LIVE_VIEW, "is live, and cannot fire its triggers"),
        (Answer::Static { .. }, None) => refuse(ace::AE_TABLE_READONLY, "is static, and has no triggers"),
        (Answer::Static { outputs, .. }, Some(triggers)) => {
            let names = unique_names(outputs.iter().map(|output| &output.name[..]));
            let columns = names.into_iter().zip(outputs.iter().map(|output| output.ty)).collect();
            let copy = Rc::new(Local::new(name.text, Listing { columns, rows: Vec::new() }.into()));
            Frame { locals: vec![copy.clone()], ..Frame::default() }.around(context.catalog, || {
                let table = copy.table(context.catalog)?;
                if !matches!(statement, Write::Insert(..)) {
                    view.definer.with(|catalog| fill(&table, &query, &Context { catalog, ..*context }))?;
                }
                copy.hooks.get_or_init(|| triggers.clone());
                change_rows(statement, context)
            })
        }
    }
}

fn fill(copy: &Table, query: &Query, context: &Context) -> Result<u32> {
    insert(copy, &Insert { is_deleted: false, columns: &[], rows: NewRows::Query(query) }, context)
}

/// Runs the statement with the table's names for the columns that it sets.
fn on_table(statement: &Write, table: &Table, columns: &[(Vec<u8>, usize)], context: &Context) -> Result<u32> {
    let shown = unique_names(columns.iter().map(|(name, _)| &name[..]));
    let own = columns.iter().map(|&(_, field)| table.charset().to_client(&table.layout().fields[field].name));
    let own: Vec<_> = own.collect();
    let renamed = |name: Name| match shown.iter().position(|shown| name.is(shown)) {
        Some(nth) => Ok(Name { text: &own[nth], at: name.at }),
        None => Err(Error::new(ace::AE_SQL_COLUMN_NOT_FOUND, format!("Column not found: {name}")).at(name.at)),
    };
    match *statement {
        Write::Insert(view, rows) => {
            let columns: Vec<_> = match rows.columns {
                [] => own.iter().map(|text| Name { text, at: view.at }).collect(),
                given => given.iter().map(|&name| renamed(name)).collect::<Result<_>>()?,
            };
            insert(table, &Insert { columns: &columns, ..rows }, context)
        }
        Write::Update { table, change, from, filter } => {
            let settings = change.settings.iter().map(|&old| Ok(Setting { column: renamed(old.column)?, ..old }));
            let settings = &settings.collect::<Result<Vec<_>>>()?;
            change_rows(&Write::Update { table, change: Change { settings, ..change }, from, filter }, context)
        }
        _ => change_rows(statement, context),
    }
}
