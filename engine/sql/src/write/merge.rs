//! MERGE. A source row sees what the rows before it did, so the source is taken in runs of rows whose keys differ.

use std::collections::HashSet;
use std::sync::Arc;

use apace_columns::{Batch, Spool, check_watch};
use apace_expr::{Comparison, Expr, Node, Op, Slot, Type, Value, trim_blanks};
use apace_value::Result;

use super::staged::Staged;
use super::target::Target;
use crate::bind::write::Merge;
use crate::bind::{self, Context};
use crate::plan::Plan;
use crate::{execute, syntax};

/// Bounds the memory of a run's keys.
const LONGEST_RUN: usize = 1 << 18;

pub fn run(written: &syntax::Merge, context: &Context) -> Result<u32> {
    let merge = bind::write::merge(written, context)?;
    let (mut target, slots) = (Target::new(&merge.update.table, context)?, merge.source.slots());
    let own: Vec<Slot> = slots.iter().map(|(slot, _)| *slot).collect();
    let (keys, source) = (source_keys(&merge.on, &own), execute::spool(merge.source.clone().prepared(own))?);
    let mut apply =
        |run: Spool| apply(&merge, written.matched.is_some(), Plan::Given(Arc::new(run), slots.clone()), &mut target);
    let (mut run, mut taken, mut next) = (Spool::default(), HashSet::new(), 0);
    while next < source.rows() {
        let (batch, mut start) = (source.batch_at(next)?.1, 0);
        let columns = keys.iter().map(|key| batch.evaluate(key)).collect::<Result<Vec<_>>>()?;
        for row in 0..batch.rows {
            let key: Vec<_> = columns.iter().map(|column| key_part(&column.value(row))).collect();
            if taken.contains(&key) || taken.len() == LONGEST_RUN {
                extend(&mut run, &batch, start..row)?;
                apply(std::mem::take(&mut run))?;
                (start, taken) = (row, HashSet::new());
            }
            taken.insert(key);
        }
        extend(&mut run, &batch, start..batch.rows)?;
        next += batch.rows as u64;
    }
    apply(run).map(|()| target.changed)
}

fn extend(run: &mut Spool, batch: &Batch, rows: std::ops::Range<usize>) -> Result<()> {
    if rows.is_empty() { Ok(()) } else { run.push(batch.gather(&rows.map(|row| row as u32).collect::<Vec<_>>())) }
}

/// Values that may be equal give the same bytes.
fn key_part(value: &Value) -> Vec<u8> {
    match value {
        Value::Bytes(text) => trim_blanks(text).to_ascii_uppercase(),
        other => format!("{other:?}").into(),
    }
}

/// The source's sides of the condition's equalities with the target. Without any, each row is a run of its own.
fn source_keys(on: &Expr, source: &[Slot]) -> Vec<Expr> {
    let is_all = |expr: &Expr, of_source: bool| {
        let mut slots = Vec::new();
        expr.list_slots(&mut slots);
        !slots.is_empty() && slots.iter().all(|slot| source.contains(slot) == of_source)
    };
    let mut terms = Vec::new();
    on.clone().into_terms(&mut terms);
    let key = |term: &Expr| match &term.node {
        Node::Call(Op::Compare(Comparison::Equal), sides) if sides.iter().any(|side| is_all(side, false)) => {
            sides.iter().find(|side| is_all(side, true)).cloned()
        }
        _ => None,
    };
    terms.iter().filter_map(key).collect()
}

fn apply(merge: &Merge, updates: bool, source: Plan, target: &mut Target) -> Result<()> {
    check_watch()?;
    let sides = [source, merge.target.clone()];
    let is_unmatched = Expr::call(Op::IsNull, vec![Expr::column(merge.update.number, Type::LONG)], Type::LOGICAL);
    let unmatched = Plan::LeftJoin(sides.clone().into(), merge.on.clone()).filter(Some(is_unmatched));
    let new_rows = merge.inserts.iter().map(|(query, values)| {
        let rows = query.iter().fold(unmatched.clone(), |rows, query| Plan::Product(vec![rows, query.clone()]));
        Staged::for_insert(Some(rows), values)
    });
    let new_rows = new_rows.collect::<Result<Vec<_>>>()?;
    if updates {
        let matched = Plan::Product(sides.into()).filter(Some(merge.on.clone()));
        target.update(&matched, &merge.update, &Staged::for_update(matched.clone(), &merge.update)?)?;
    }
    merge.inserts.iter().zip(&new_rows).try_for_each(|((_, values), rows)| target.insert(values, rows))
}
