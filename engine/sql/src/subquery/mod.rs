//! Runs a subquery for the rows of a batch.
//!
//! For a few rows, or where nothing better is known, it runs once for each distinct set of outer values. Otherwise
//! it runs once for all, without its conditions on those values, and is joined to the batch by them.

mod decorrelate;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use apace_columns::{Batch, BatchFunction, Column, Grouping, Join, JoinKey, JoinTable, Spool, call_on_batches, group};
use apace_expr::{Expr, Slot, Type, Value};
use apace_value::{Error, Result, ace};

use self::decorrelate::{Lookup, decorrelate};
use crate::execute;
use crate::plan::Plan;
use crate::syntax::Limit;

/// So many runs cost about as much as building a table of all the subquery's rows.
const RUNS_BEFORE_LOOKUP: usize = 8;
/// Bounds the memory of the answers that are kept for one statement.
const MOST_REMEMBERED_BYTES: usize = 4 << 20;

pub struct Subquery {
    name: String,
    parameters: Vec<(Slot, Type)>,
    pub plan: Plan,
    /// `None` for EXISTS.
    value: Option<Expr>,
    pub lookup: Option<Lookup>,
    /// `None` inside if building it failed: single runs meet only the faults that concern them.
    table: OnceLock<Option<Arc<JoinTable>>>,
    runs: AtomicUsize,
    remembered: Mutex<(HashMap<Vec<u8>, Value<'static>>, usize)>,
}

impl std::fmt::Debug for Subquery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

/// The `value` of the plan's only row, or without one whether it has a row.
pub fn call(
    plan: Plan,
    value: Option<Expr>,
    parameters: Vec<(Slot, Expr)>,
    new_slot: &mut dyn FnMut() -> Slot,
) -> Expr {
    let slots: Vec<Slot> = parameters.iter().map(|&(slot, _)| slot).collect();
    let lookup = decorrelate(plan.clone(), value.clone(), &slots, new_slot);
    let ty = value.as_ref().map_or(Type::LOGICAL, |value| value.ty);
    let plan = plan.limit(Some(Limit::Rows { skip: 0, take: if value.is_some() { 2 } else { 1 } }));
    let subquery = Subquery {
        name: format!("subquery {}", new_slot()),
        parameters: parameters.iter().map(|(slot, outer)| (*slot, outer.ty)).collect(),
        plan: plan.prepared(value.iter().filter_map(Expr::as_column).collect()),
        value,
        lookup,
        table: OnceLock::new(),
        runs: AtomicUsize::new(0),
        remembered: Mutex::default(),
    };
    call_on_batches(subquery, parameters.into_iter().map(|(_, outer)| outer).collect(), ty)
}

fn several_rows() -> Error {
    Error::new(ace::AE_SQL_SUBQUERY_ROWS, "A subquery that stands for one value has more than one row")
}

/// Numbers the batch's rows in the grouping's key, and gives a table of the aggregates of each one's matches.
fn totals_by_row(batch: &mut Batch, matches: &Arc<JoinTable>, grouping: &Grouping) -> Result<JoinTable> {
    let (slot, row, _) = grouping.keys[0].clone();
    batch.set(slot, Column::from_values(row.ty, (0..batch.rows as i64).map(Value::integer)).into());
    let mut outer = Spool::default();
    outer.push(batch.clone())?;
    let totals = group(&matches.clone().probed_by(Arc::new(outer)), grouping)?;
    let build_slots = grouping.measures.iter().map(|(slot, measure)| (*slot, measure.ty)).collect();
    let keys = vec![JoinKey { ty: row.ty, probe: row.clone(), build: row }];
    JoinTable::new(&(Arc::new(totals) as _), Join { keys, build_slots, ..Join::default() })
}

impl BatchFunction for Subquery {
    fn name(&self) -> &str {
        &self.name
    }

    fn apply(&self, operands: &Batch) -> Result<Arc<Column>> {
        let ty = self.value.as_ref().map_or(Type::LOGICAL, |value| value.ty);
        let rows = operands.selected_count();
        if rows == 0 || self.parameters.is_empty() {
            let value = if rows == 0 { Value::Null } else { self.answer(&[])? };
            return Ok(Arc::new(Column::repeated(ty, &value, operands.rows)));
        }
        if let Some(lookup) = &self.lookup
            && self.runs.fetch_add(rows.min(RUNS_BEFORE_LOOKUP + 1), Ordering::Relaxed) + rows > RUNS_BEFORE_LOOKUP
            && let Some(table) = self.table.get_or_init(|| {
                JoinTable::new(&execute::source(lookup.plan.clone(), false).ok()?, lookup.join.clone())
                    .ok()
                    .map(Arc::new)
            })
        {
            return self.look_up(lookup, table, operands);
        }
        let mut values = vec![Value::Null; operands.rows];
        for row in operands.selected_rows().into_iter().map(|row| row as usize) {
            let outer: Vec<Value> = (0..self.parameters.len()).map(|nth| operands.column(nth).value(row)).collect();
            values[row] = self.answer(&outer)?;
        }
        Ok(Arc::new(Column::from_values(ty, values)))
    }
}

impl Subquery {
    fn look_up(&self, lookup: &Lookup, table: &Arc<JoinTable>, operands: &Batch) -> Result<Arc<Column>> {
        let mut batch = operands.only(&[]);
        self.parameters.iter().enumerate().for_each(|(nth, &(slot, _))| batch.set(slot, operands.column(nth).clone()));
        let totals = lookup.totals.as_ref().map(|grouping| totals_by_row(&mut batch, table, grouping)).transpose()?;
        let table = totals.as_ref().unwrap_or(table);
        let matches = table.first_matches(&batch)?;
        let Some((found_slot, value)) = &lookup.value else { return Ok(Arc::new(Column::from_bits(matches.found))) };
        if !matches.several.is_clear() {
            return Err(several_rows());
        }
        table.attach(&mut batch, &matches.rows, Some(&matches.found.clone().inverted()));
        batch.set(*found_slot, Arc::new(Column::from_bits(matches.found)));
        Ok(batch.evaluate(value)?.without_blanks())
    }

    fn answer(&self, outer: &[Value]) -> Result<Value<'static>> {
        let mut key = Vec::new();
        for value in outer {
            key.push(value.is_null().into());
            key.extend(
                value
                    .units()
                    .to_ne_bytes()
                    .into_iter()
                    .chain(value.double().to_ne_bytes())
                    .chain(value.bytes().len().to_ne_bytes()),
            );
            key.extend(value.bytes());
        }
        let remembered = || self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = remembered().0.get(&key) {
            return Ok(known.clone());
        }
        let answer = self.run(outer)?;
        let (answers, bytes) = &mut *remembered();
        if *bytes < MOST_REMEMBERED_BYTES {
            *bytes += key.len() + answer.bytes().len() + size_of::<(Vec<u8>, Value)>();
            answers.insert(key, answer.clone());
        }
        Ok(answer)
    }

    fn run(&self, outer: &[Value]) -> Result<Value<'static>> {
        apace_columns::check_watch()?;
        let mut plan = self.plan.clone();
        let constant = |expr: &Expr| {
            let nth = self.parameters.iter().position(|&(slot, _)| expr.as_column() == Some(slot))?;
            Some(Expr::constant(outer[nth].borrowed().into_owned(), expr.ty))
        };
        plan.for_each_expr(&mut |expr| expr.replace(&constant));
        let rows = execute::spool(plan)?;
        match (&self.value, rows.rows()) {
            (None, count) => Ok(Value::Logical(count > 0)),
            (Some(_), 0) => Ok(Value::Null),
            (Some(value), 1) => Ok(rows.batch_at(0)?.1.evaluate(value)?.value(0).into_owned()),
            (Some(_), _) => Err(several_rows()),
        }
    }
}
