//! Takes a subquery's conditions on outer values out of it, to join by them instead.

use apace_columns::{Aggregate, Blanks, Grouping, Join, KeyRule};
use apace_expr::{Comparison, Expr, Node, Op, Slot, Type, Value};

use crate::optimize::join_key;
use crate::plan::Plan;
use crate::syntax::Limit;

pub struct Lookup {
    pub plan: Plan,
    /// The outer values are the probe side.
    pub join: Join,
    /// For a scalar subquery: a slot for whether a row was found, and the value.
    pub value: Option<(Slot, Expr)>,
    /// For aggregates whose rows depend on more than equal values: they are computed after the join, grouped by a
    /// slot that numbers the outer rows.
    pub totals: Option<Grouping>,
}

struct Puller<'a> {
    parameters: &'a [Slot],
    new_slot: &'a mut dyn FnMut() -> Slot,
    /// The conditions taken out so far.
    terms: Vec<Expr>,
}

/// `None` where that is not possible, or gives no equality to join by.
pub fn decorrelate(
    mut plan: Plan,
    mut value: Option<Expr>,
    parameters: &[Slot],
    new_slot: &mut dyn FnMut() -> Slot,
) -> Option<Lookup> {
    if parameters.is_empty() {
        return None;
    }
    let found = Expr::column(new_slot(), Type::LOGICAL);
    let if_found = |then: Expr, otherwise| Expr {
        ty: then.ty,
        node: Node::Case(vec![found.clone(), then.clone(), Expr::constant(otherwise, then.ty)]),
    };
    loop {
        plan = match plan {
            Plan::Project(input, outputs) => {
                let computed = |expr: &Expr| {
                    outputs.iter().find(|(slot, _)| expr.as_column() == Some(*slot)).map(|(_, expr)| expr.clone())
                };
                value.iter_mut().for_each(|value| value.replace(&computed));
                *input
            }
            Plan::Sort(input, _) => *input,
            Plan::Limit(input, Limit::Rows { skip: 0, take: 1.. }) if value.is_none() => *input,
            _ => break,
        };
    }
    let mut puller = Puller { parameters, new_slot, terms: Vec::new() };
    let mut totals = None;
    let plan = match (plan, &mut value) {
        // Where no group is found, the subquery still has its one row, in which only the counts are not NULL.
        (Plan::Group(input, grouping), Some(value)) if grouping.keys.is_empty() => {
            let is_count = |slot| {
                grouping.measures.iter().any(|(own, measure)| {
                    *own == slot && matches!(measure.aggregate, Aggregate::Count | Aggregate::CountDistinct)
                })
            };
            value.replace(&|expr| {
                expr.as_column().filter(|&slot| is_count(slot)).map(|_| if_found(expr.clone(), Value::integer(0)))
            });
            match puller.through_group((*input).clone(), grouping.clone()) {
                Some(grouped) => grouped,
                None => {
                    let row = (puller.new_slot)();
                    let keys = vec![(row, Expr::column(row, Type::INTEGER), KeyRule::ascending(Blanks::AsZero))];
                    totals = Some(Grouping { keys, ..grouping });
                    puller.terms.clear();
                    puller.pull(*input)?
                }
            }
        }
        (plan, value) => {
            *value = value.take().map(|value| if_found(value, Value::Null));
            puller.pull(plan)?
        }
    };
    let (mut join, mut residual, mut needed) = (Join::default(), Vec::new(), Vec::new());
    match &totals {
        Some(Grouping { keys, measures, .. }) => {
            measures
                .iter()
                .flat_map(|(_, measure)| &measure.argument)
                .for_each(|argument| argument.list_slots(&mut needed));
            join.probe_slots =
                parameters.iter().copied().filter(|slot| needed.contains(slot)).chain([keys[0].0]).collect();
        }
        None => value.iter().for_each(|value| value.list_slots(&mut needed)),
    }
    join.build_slots = plan.slots().into_iter().filter(|(slot, _)| needed.contains(slot)).collect();
    for term in puller.terms {
        term.list_slots(&mut needed);
        match join_key(&term, &|slot| parameters.contains(&slot), &|slot| !parameters.contains(&slot)) {
            Some(key) => join.keys.push(key),
            None => residual.push(term),
        }
    }
    join.residual = Expr::all(residual);
    (!join.keys.is_empty()).then(|| Lookup {
        plan: plan.prepared(needed),
        join,
        value: found.as_column().zip(value),
        totals,
    })
}

impl Puller<'_> {
    fn is_outer(&self, expr: &Expr) -> bool {
        expr.any(&|part| part.as_column().is_some_and(|slot| self.parameters.contains(&slot)))
    }

    /// The plan without its conditions on outer values. It still gives the slots that those read.
    fn pull(&mut self, mut plan: Plan) -> Option<Plan> {
        let mut is_correlated = false;
        plan.for_each_expr(&mut |expr| is_correlated |= self.is_outer(expr));
        let first_own = self.terms.len();
        match plan {
            _ if !is_correlated => Some(plan),
            Plan::Filter(input, condition) => {
                let (input, mut terms) = (self.pull(*input)?, Vec::new());
                condition.into_terms(&mut terms);
                let (outer, inner): (Vec<_>, _) = terms.into_iter().partition(|term| self.is_outer(term));
                self.terms.extend(outer);
                Some(input.filter(Expr::all(inner)))
            }
            Plan::Product(inputs) => {
                Some(Plan::Product(inputs.into_iter().map(|input| self.pull(input)).collect::<Option<_>>()?))
            }
            Plan::Project(input, mut outputs) if !outputs.iter().any(|(_, expr)| self.is_outer(expr)) => {
                let (input, mut read) = (self.pull(*input)?, Vec::new());
                self.terms[first_own..].iter().for_each(|term| term.list_slots(&mut read));
                read.retain(|slot| outputs.iter().all(|output| output.0 != *slot));
                outputs.extend(
                    input
                        .slots()
                        .into_iter()
                        .filter(|(slot, _)| read.contains(slot))
                        .map(|(slot, ty)| (slot, Expr::column(slot, ty))),
                );
                Some(Plan::Project(input.into(), outputs))
            }
            Plan::Group(input, grouping) if !grouping.keys.is_empty() => self.through_group(*input, grouping),
            _ => None,
        }
    }

    /// An inner value that must equal an outer one becomes one more key.
    fn through_group(&mut self, input: Plan, mut grouping: Grouping) -> Option<Plan> {
        let arguments = grouping.measures.iter().filter_map(|(_, measure)| measure.argument.as_ref());
        if grouping.keys.iter().map(|(_, key, _)| key).chain(arguments).any(|expr| self.is_outer(expr)) {
            return None;
        }
        let first_own = self.terms.len();
        let input = self.pull(input)?;
        for term in &mut self.terms[first_own..] {
            let key =
                join_key(term, &|slot| self.parameters.contains(&slot), &|slot| !self.parameters.contains(&slot))?;
            let slot = (self.new_slot)();
            *term = Expr::call(
                Op::Compare(Comparison::Equal),
                vec![key.probe, Expr::column(slot, key.build.ty)],
                Type::LOGICAL,
            );
            grouping.keys.push((slot, key.build, KeyRule::ascending(Blanks::AsZero)));
        }
        Some(Plan::Group(input.into(), grouping))
    }
}
