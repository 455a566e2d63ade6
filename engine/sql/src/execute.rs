//! Runs a plan.

use std::ops::ControlFlow;
use std::sync::Arc;

use apace_columns::{
    Batch, Column, Reservation, Source, Spool, TableScan, chain, filter, for_each_in_order, group, join, project, sort,
};
use apace_expr::{Slot, Type, Value};
use apace_table::{Cursor, RowSet};
use apace_value::Result;

use crate::plan::{Answer, Plan};
use crate::result::cursor_over;
use crate::syntax::Limit;

pub fn answer(answer: Answer) -> Result<Cursor> {
    match answer {
        Answer::Static { plan, outputs, charset } => {
            let plan = plan.prepared(outputs.iter().map(|output| output.slot).collect());
            cursor_over(spool(plan)?, &outputs, charset)
        }
        Answer::Live { table, columns, rows } => {
            let Some((plan, slot)) = rows.map(|(plan, slot)| (plan.prepared(vec![slot]), slot)) else {
                return Cursor::live(table, columns, RowSet::All);
            };
            let find_rows = move || match afresh(plan.clone()) {
                plan @ Plan::Sort(..) => ordered_rows(spool(plan)?, slot),
                plan => marked_rows(&source(plan, false)?, slot),
            };
            let mut cursor = Cursor::live(table, columns, find_rows()?)?;
            cursor.set_row_query(Box::new(find_rows));
            Ok(cursor)
        }
    }
}

/// A live cursor's plan, to run on the table as it is now.
fn afresh(mut plan: Plan) -> Plan {
    let mut step = &mut plan;
    while let Plan::Filter(input, _) | Plan::Project(input, _) | Plan::Sort(input, _) = step {
        step = input;
    }
    if let Plan::Scan(scan) = step {
        scan.opened = Arc::default();
    }
    plan
}

/// With `compacts`, the batches will be kept, so their selected rows are best copied out while parts run in parallel.
pub fn source(plan: Plan, compacts: bool) -> Result<Arc<dyn Source>> {
    Ok(match plan {
        Plan::Scan(scan) => match scan.opened.get() {
            Some(opened) => opened.clone(),
            None => {
                let opened = TableScan::new(scan.table.file(), scan.table.layout(), scan.inputs, scan.hides_deleted)?;
                scan.opened.get_or_init(|| opened.into()).clone()
            }
        },
        Plan::Join(sides, how) => {
            let [probe, build] = *sides;
            join(source(probe, false)?, &source(build, false)?, how)?
        }
        Plan::LeftJoin(..) | Plan::Product(_) => unreachable!("joins are planned before they run"),
        Plan::Filter(input, condition) => filter(source(*input, false)?, condition),
        Plan::Project(input, outputs) => project(source(*input, false)?, outputs, compacts),
        Plan::Chain(inputs) => chain(inputs.into_iter().map(|input| source(input, compacts)).collect::<Result<_>>()?),
        Plan::OneRow(_) | Plan::Group(..) | Plan::Sort(..) | Plan::Limit(..) => Arc::new(spool(plan)?),
    })
}

pub fn spool(plan: Plan) -> Result<Spool> {
    let mut rows = Spool::default();
    match plan {
        Plan::Group(input, grouping) => return group(&source(*input, false)?, &grouping),
        Plan::Sort(input, order) => return sort(&source(*input, true)?, &order, u64::MAX),
        Plan::OneRow(slot) => {
            let mut row = Batch::new(1);
            row.set(slot, Column::from_values(Type::LOGICAL, [Value::Null]).into());
            rows.push(row)?;
        }
        Plan::Limit(input, Limit::Percent(percent)) => {
            let all = spool(*input)?;
            let take = (all.rows() * percent.min(100)).div_ceil(100);
            rows.extend(&(Arc::new(all) as _), 0, take)?;
        }
        Plan::Limit(input, Limit::Rows { skip, take }) => {
            let input = match *input {
                Plan::Sort(input, order) => Arc::new(sort(&source(*input, false)?, &order, skip.saturating_add(take))?),
                input => source(input, false)?,
            };
            rows.extend(&input, skip, take)?;
        }
        streamed => rows.extend(&source(streamed, true)?, 0, u64::MAX)?,
    }
    Ok(rows)
}

/// Each batch is a chunk of the table, which starts at a word of the bitmap.
fn marked_rows(source: &Arc<dyn Source>, record_numbers: Slot) -> Result<RowSet> {
    let mut words = Vec::new();
    for_each_in_order(source, |batch| {
        words.resize((batch.column(record_numbers).units(0) as usize - 1) / 64, 0);
        words.extend(batch.selection.unwrap_or_else(|| apace_columns::Bitmap::filled(batch.rows, true)).words());
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(RowSet::Bitmap(words))
}

fn ordered_rows(sorted: Spool, record_numbers: Slot) -> Result<RowSet> {
    let mut memory = Reservation::default();
    memory.resize((sorted.rows() as usize).saturating_mul(size_of::<u32>()), "The order of a live cursor")?;
    let mut rows = Vec::with_capacity(sorted.rows() as usize);
    for_each_in_order(&(Arc::new(sorted) as _), |batch| {
        let numbers = batch.column(record_numbers);
        rows.extend((0..batch.rows).map(|row| numbers.units(row) as u32 - 1));
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(RowSet::Ordered(rows))
}
