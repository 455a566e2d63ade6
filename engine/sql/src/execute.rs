//! Runs a plan.

use std::ops::ControlFlow;
use std::sync::Arc;

use apace_columns::{
    Batch, Bitmap, Column, Order, Reservation, Source, Spool, chain, filter, for_each_in_order, group, join, project,
    sort,
};
use apace_expr::{Slot, Type, Value};
use apace_table::{Cursor, IndexOrder, RowRules, RowSet};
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
            let rules = rows.as_ref().map(|(plan, _)| row_rules(plan)).unwrap_or_default();
            let Some((plan, slot)) = rows.map(|(plan, slot)| (plan.prepared(vec![slot]), slot)) else {
                return Cursor::live(table, columns, RowSet::All);
            };
            let find_rows = move || match afresh(plan.clone()) {
                plan @ Plan::Sort(..) => ordered_rows(spool(plan)?, slot),
                plan => marked_rows(&source(plan, false)?, slot),
            };
            Cursor::following(table, columns, Box::new(find_rows), rules)
        }
    }
}

fn row_rules(plan: &Plan) -> RowRules {
    let mut rules = plan.inputs().first().map(row_rules).unwrap_or_default();
    match plan {
        Plan::Scan(scan) => (rules.inputs, rules.hides_deleted) = (scan.inputs.clone(), scan.hides_deleted),
        Plan::Filter(_, condition) => rules.conditions.push(condition.clone()),
        Plan::Sort(input, order) if let Plan::Project(_, outputs) = &**input => {
            let keys = order.keys.iter().filter_map(|key| outputs.iter().find(|output| output.0 == key.0));
            rules.order = Some((order.clone(), keys.map(|output| output.1.clone()).collect()));
        }
        _ => {}
    }
    rules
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
        Plan::Scan(scan) => scan.access()?.scan.clone(),
        Plan::Given(rows, _) => rows,
        Plan::Join(sides, how) => {
            let [probe, build] = *sides;
            join(source(probe, false)?, &source(build, false)?, how)?
        }
        Plan::LeftJoin(..) | Plan::Product(_) => unreachable!("joins are planned before they run"),
        Plan::Filter(input, condition) => match &*input {
            Plan::Scan(scan) if let Some(picked) = scan.pick(&condition)? => {
                filter(scan.access()?.scan.clone().only_records(picked.records), condition)
            }
            _ => filter(source(*input, false)?, condition),
        },
        Plan::Project(input, outputs) => project(source(*input, false)?, outputs, compacts),
        Plan::Chain(inputs) => chain(inputs.into_iter().map(|input| source(input, compacts)).collect::<Result<_>>()?),
        Plan::OneRow(_) | Plan::Group(..) | Plan::Sort(..) | Plan::Limit(..) | Plan::Numbered(..) => {
            Arc::new(spool(plan)?)
        }
    })
}

pub fn spool(plan: Plan) -> Result<Spool> {
    let mut rows = Spool::default();
    match plan {
        Plan::Group(input, grouping) => return group(&source(*input, false)?, &grouping),
        Plan::Sort(input, order) => return sort(&source(*input, true)?, &order, u64::MAX),
        Plan::Numbered(input, slot) => for_each_in_order(&source(*input, true)?, |batch| {
            let mut batch = batch.gather(&batch.selected_rows());
            let numbers = (1..=batch.rows as i64).map(|nth| Value::integer(rows.rows() as i64 + nth));
            batch.set(slot, Column::from_values(Type::INTEGER, numbers).into());
            rows.push(batch).map(ControlFlow::Continue)
        })?,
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
                Plan::Sort(input, order) => {
                    let wanted = skip.saturating_add(take);
                    let input = match first_by_index(&input, &order, wanted)? {
                        Some((_, rows)) => rows,
                        None => source(*input, false)?,
                    };
                    Arc::new(sort(&input, &order, wanted)?)
                }
                input => source(input, false)?,
            };
            rows.extend(&input, skip, take)?;
        }
        streamed => rows.extend(&source(streamed, true)?, 0, u64::MAX)?,
    }
    Ok(rows)
}

/// Rows of a sort's input among which are its first `wanted`, and the order that found them.
pub fn first_by_index<'a>(
    input: &'a Plan,
    order: &Order,
    wanted: u64,
) -> Result<Option<(&'a IndexOrder, Arc<dyn Source>)>> {
    let (Plan::Project(rows, outputs), &[(slot, _, rule)]) = (input, &order.keys[..]) else { return Ok(None) };
    let (scan, condition) = match &**rows {
        Plan::Scan(scan) => (scan, None),
        Plan::Filter(rows, condition)
            if let Plan::Scan(scan) = &**rows
                && scan.pick(condition)?.is_none() =>
        {
            (scan, Some(condition))
        }
        _ => return Ok(None),
    };
    // Some of the first keys may belong to rows that are deleted or do not pass.
    let mut count = usize::try_from(wanted.max(1)).unwrap_or(usize::MAX);
    while let Some(picked) = scan.pick_first(slot, rule, count)? {
        let rows = scan.access()?.scan.clone().only_records(picked.records);
        let rows = condition.into_iter().fold(rows, |rows, condition| filter(rows, condition.clone()));
        let mut passed = Spool::default();
        passed.extend(&project(rows, outputs.clone(), true), 0, u64::MAX)?;
        if passed.rows() >= wanted {
            return Ok(Some((picked.order, Arc::new(passed))));
        }
        count = count.saturating_mul(16);
    }
    Ok(None)
}

fn marked_rows(source: &Arc<dyn Source>, record_numbers: Slot) -> Result<RowSet> {
    let mut words = Vec::new();
    for_each_in_order(source, |batch| {
        let row = |nth: usize| batch.column(record_numbers).units(nth) as usize - 1;
        let (first, last) = (row(0), row(batch.rows - 1));
        let selection = batch.selection.clone().unwrap_or_else(|| Bitmap::filled(batch.rows, true));
        if first.is_multiple_of(64) && last - first + 1 == batch.rows {
            words.resize(first / 64, 0);
            words.extend(selection.words());
        } else {
            words.resize(last / 64 + 1, 0);
            selection
                .positions()
                .into_iter()
                .map(|nth| row(nth as usize))
                .for_each(|row| words[row / 64] |= 1 << (row % 64));
        }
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
