//! Groups a source's rows and aggregates each group.

mod concatenation;
mod dense;
mod groups;

mod tally;

use std::ops::ControlFlow;
use std::sync::Arc;

use apace_expr::{Class, Expr, Slot, Type};
use apace_value::{Collation, FieldType, Result, ace};

pub use self::concatenation::Concatenation;
use self::groups::{Groups, Plan};
use crate::budget::over_budget;
use crate::key_table::Share;
use crate::{Batch, KeyRule, Order, Source, Spool, for_each_in_order, parallel, sort};

/// Groups that do not fit the budget are made a share at a time, each in a pass of its own, up to this many.
const MOST_PASSES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    CountDistinct,
    Sum,
    Average,
    Min,
    Max,
    Concatenate(Concatenation),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    pub aggregate: Aggregate,
    /// `None` counts rows.
    pub argument: Option<Expr>,
    pub ty: Type,
}

/// Each key and measure has the slot in which it comes out.
#[derive(Clone, Debug, Default)]
pub struct Grouping {
    pub keys: Vec<(Slot, Expr, KeyRule)>,
    pub measures: Vec<(Slot, Measure)>,
    /// For the measures. Each key has its own.
    pub collation: Collation,
}

impl Grouping {
    /// Tells apart the values that a COUNT(DISTINCT) counts. Only a collation of two levels takes two spellings for one.
    fn distinct_rule(&self, ty: Type) -> KeyRule {
        let is_folded = self.collation.has_two_levels() || ty.kind == FieldType::CiChar;
        let collation = if is_folded { self.collation } else { Collation::BYTES };
        KeyRule { collation, ..KeyRule::ascending(crate::Blanks::AsZero) }
    }
}

/// One row for each group, in the order of the keys. Without keys there is one group, even of no rows.
pub fn group(source: &Arc<dyn Source>, grouping: &Grouping) -> Result<Spool> {
    let plan = Arc::new(Plan::new(grouping));
    let mut out = Spool::default();
    let (mut shares, mut passes) = (vec![Share::ALL], 0);
    while let Some(share) = shares.pop() {
        passes += 1;
        match gather_groups(source, &plan, share) {
            Ok(groups) => groups.finish(&mut out)?,
            Err(error) if error.code() != ace::AE_SQL_OUT_OF_MEMORY => return Err(error),
            Err(_) if grouping.measures.iter().any(|(_, measure)| measure.aggregate == Aggregate::CountDistinct) => {
                return count_distinct_apart(source, grouping);
            }
            Err(_) if grouping.keys.is_empty() => return Err(over_budget("Grouping")),
            Err(_) if passes >= MOST_PASSES => return Err(over_budget("Grouping")),
            Err(_) => shares.extend(share.split().ok_or_else(|| over_budget("Grouping"))?),
        }
    }
    if passes == 1 {
        return Ok(out);
    }
    let keys = grouping.keys.iter().map(|(slot, key, rule)| (*slot, key.ty, *rule)).collect();
    sort(&(Arc::new(out) as Arc<dyn Source>), &Order { keys, reverses_ties: false }, u64::MAX)
}

/// One group's values cannot be shared out. But a count of distinct values is a count of finer groups, which can.
fn count_distinct_apart(source: &Arc<dyn Source>, grouping: &Grouping) -> Result<Spool> {
    let (distinct, others): (Vec<_>, _) =
        grouping.measures.iter().cloned().partition(|(_, measure)| measure.aggregate == Aggregate::CountDistinct);
    let mut rows = group(source, &Grouping { keys: grouping.keys.clone(), measures: others, ..*grouping })?;
    let again = grouping.keys.iter().map(|(slot, key, rule)| (*slot, Expr::column(*slot, key.ty), *rule));
    for (slot, value, ty) in
        distinct.into_iter().filter_map(|(slot, measure)| Some((slot, measure.argument?, measure.ty)))
    {
        let count = Measure { aggregate: Aggregate::Count, argument: Some(Expr::column(slot, value.ty)), ty };
        let rule = grouping.distinct_rule(value.ty);
        let keys = [&grouping.keys[..], &[(slot, value, rule)]].concat();
        let values = Arc::new(group(source, &Grouping { keys, measures: Vec::new(), ..*grouping })?);
        let counts = group(
            &(values as _),
            &Grouping { keys: again.clone().collect(), measures: vec![(slot, count)], ..*grouping },
        )?;
        rows = beside(&rows, &counts, slot)?;
    }
    Ok(rows)
}

/// The rows, with one column of as many other rows.
fn beside(rows: &Spool, others: &Spool, slot: Slot) -> Result<Spool> {
    let mut both = Spool::default();
    while both.rows() < rows.rows() {
        let [own, other] = [rows.batch_at(both.rows())?, others.batch_at(both.rows())?];
        let end = (own.0 + own.1.rows as u64).min(other.0 + other.1.rows as u64);
        let rest = |(first, batch): (u64, Batch)| {
            batch.gather(&((both.rows() - first) as u32..(end - first) as u32).collect::<Vec<_>>())
        };
        let mut batch = rest(own);
        batch.adopt(rest(other).only(&[slot]));
        both.push(batch)?;
    }
    Ok(both)
}

fn gather_groups(source: &Arc<dyn Source>, plan: &Arc<Plan>, share: Share) -> Result<Groups> {
    // A sum of doubles depends on the order of its terms.
    let sums_doubles =
        plan.arguments.iter().any(|argument| argument.wants_sum && argument.expr.ty.class() == Class::Double);
    if sums_doubles || !plan.concatenations.is_empty() {
        let mut groups = Groups::new(plan, share);
        for_each_in_order(source, |batch| groups.add(&batch).map(ControlFlow::Continue))?;
        return Ok(groups);
    }
    let (input, shared_plan) = (source.clone(), plan.clone());
    let states = parallel::fold(0..source.parts(), move |groups: &mut Option<Groups>, part| {
        let groups = groups.get_or_insert_with(|| Groups::new(&shared_plan, share));
        input.run(part, &mut |batch| groups.add(&batch))
    })?;
    let mut states = states.into_iter().flatten();
    let first = states.next().unwrap_or_else(|| Groups::new(plan, share));
    states.try_fold(first, |mut all, other| all.absorb(other).map(|()| all))
}
