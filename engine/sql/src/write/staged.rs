//! The values of a statement's rows, computed before any is written.

use std::sync::Arc;

use apace_columns::{Batch, Source, Spool, check_watch, project};
use apace_expr::{Expr, Node, Slot, Type};
use apace_value::{Error, Result};

use crate::bind::write::{Assignment, Update, Values};
use crate::execute;
use crate::plan::Plan;

pub struct Staged {
    rows: Spool,
    /// Why the row after these has no values. The rows before it are still written.
    failure: Option<Error>,
}

impl Staged {
    pub fn for_insert(plan: Option<Plan>, values: &Values) -> Result<Self> {
        Self::new(plan.unwrap_or(Plan::OneRow(0)), outputs(&values.fields).collect())
    }

    pub fn for_update(plan: Plan, update: &Update) -> Result<Self> {
        let mark = update.mark.map(|slot| (slot, Expr::column(slot, Type::LOGICAL)));
        let number = (update.number, Expr::column(update.number, Type::LONG));
        Self::new(
            plan,
            outputs(&update.seen).chain(outputs(&update.values.fields)).chain([number]).chain(mark).collect(),
        )
    }

    fn new(plan: Plan, outputs: Vec<(Slot, Expr)>) -> Result<Self> {
        let mut needed = Vec::new();
        outputs.iter().for_each(|(_, value)| value.list_slots(&mut needed));
        let plan = plan.prepared(needed);
        let computed = |input: Arc<dyn Source>| {
            let mut rows = Spool::default();
            rows.extend(&project(input, outputs.clone(), true), 0, u64::MAX).map(|()| rows)
        };
        let mut failure = match computed(execute::source(plan.clone(), false)?) {
            Ok(rows) => return Ok(Self { rows, failure: None }),
            Err(error) => error,
        };
        // Functions that may have changed something must not run again.
        let has_effects = |part: &Expr| matches!(&part.node, Node::Call(op, _) if op.has_effects());
        if outputs.iter().any(|(_, value)| value.any(&has_effects)) {
            return Err(failure);
        }
        // Finds the first row that fails, by halving.
        let inputs = execute::spool(plan)?;
        let (mut rows, mut too_many, inputs) = (Spool::default(), inputs.rows(), Arc::new(inputs) as Arc<dyn Source>);
        while rows.rows() + 1 < too_many {
            check_watch()?;
            let (count, mut first) = (rows.rows().midpoint(too_many), Spool::default());
            first.extend(&inputs, 0, count)?;
            match computed(Arc::new(first)) {
                Ok(more) => rows = more,
                Err(error) => (too_many, failure) = (count, error),
            }
        }
        Ok(Self { rows, failure: Some(failure) })
    }

    /// The type that holds all of these values.
    pub fn type_of(&self, assignment: &Assignment) -> Type {
        self.rows.fitting_type(assignment.slot, assignment.value.ty)
    }

    pub fn for_each(&self, mut visit: impl FnMut(&Batch, usize) -> Result<()>) -> Result<()> {
        let mut next = 0;
        while next < self.rows.rows() {
            let (first, batch) = self.rows.batch_at(next)?;
            (0..batch.rows).try_for_each(|row| check_watch().and_then(|()| visit(&batch, row)))?;
            next = first + batch.rows as u64;
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}

fn outputs(assignments: &[Assignment]) -> impl Iterator<Item = (Slot, Expr)> {
    assignments.iter().map(|assignment| (assignment.slot, assignment.value.clone()))
}
