//! Moves each condition as close to its tables as it can go, and chooses the order of joins.

use apace_columns::{Join, JoinKey};
use apace_expr::{Class, Comparison, Expr, Node, Op, Slot, Type};
use apace_value::FieldType;

use crate::plan::Plan;
use crate::syntax::Limit;

/// The share of rows that a condition is guessed to pass. Only the order of joins depends on these.
const EQUALITY_SHARE: f64 = 0.05;
const OTHER_SHARE: f64 = 0.4;
const GROUP_SHARE: f64 = 0.1;
/// Each equality is paired with each of these, so their number must be bounded.
const MOST_IMPLYING_TERMS: usize = 32;

impl Plan {
    /// Ready to run, giving at least those slots.
    pub fn prepared(self, needed: Vec<Slot>) -> Self {
        let mut plan = self.with_terms(Vec::new());
        plan.prune(needed);
        plan
    }

    /// The rows of the plan for which all terms are true. Slots that no plan gives are constants from outside.
    fn with_terms(self, mut terms: Vec<Expr>) -> Self {
        let plan = match self {
            Self::Filter(input, condition) => {
                let mut own = Vec::new();
                condition.into_terms(&mut own);
                own.extend(terms);
                return input.with_terms(own);
            }
            Self::Product(_) => return order_joins(self, terms),
            Self::Chain(inputs) => {
                return Self::Chain(inputs.into_iter().map(|input| input.with_terms(terms.clone())).collect());
            }
            Self::LeftJoin(sides, on) => {
                let ([left, right], mut on_terms) = (*sides, Vec::new());
                on.into_terms(&mut on_terms);
                let (left_slots, right_slots) = (slot_list(&left), slot_list(&right));
                let left = left.with_terms(terms.extract_if(.., |term| !reads_any(term, &right_slots)).collect());
                let right = right.with_terms(on_terms.extract_if(.., |term| !reads_any(term, &left_slots)).collect());
                join(left, right, on_terms, true)
            }
            Self::Project(input, outputs) => {
                let computed: Vec<Slot> =
                    outputs.iter().filter(|(_, expr)| expr.as_column().is_none()).map(|(slot, _)| *slot).collect();
                let mut inner: Vec<Expr> = terms.extract_if(.., |term| !reads_any(term, &computed)).collect();
                let source = |expr: &Expr| {
                    outputs.iter().find(|(slot, _)| expr.as_column() == Some(*slot)).map(|(_, source)| source.clone())
                };
                inner.iter_mut().for_each(|term| term.replace(&source));
                Self::Project(input.with_terms(inner).into(), outputs)
            }
            Self::Group(input, grouping) => Self::Group(input.with_terms(Vec::new()).into(), grouping),
            Self::Sort(input, order) => Self::Sort(input.with_terms(Vec::new()).into(), order),
            Self::Numbered(input, slot) => Self::Numbered(input.with_terms(Vec::new()).into(), slot),
            Self::Limit(input, limit) => Self::Limit(input.with_terms(Vec::new()).into(), limit),
            Self::Scan(_) | Self::OneRow(_) | Self::Given(..) | Self::Join(..) => self,
        };
        // A user's function sees only the rows that pass the other terms.
        terms.sort_by_key(|term| term.any(&|part| matches!(&part.node, Node::Call(op, _) if op.has_effects())));
        plan.filter(Expr::all(terms))
    }

    /// A guess at how many rows it gives, and at their share of those that it starts from.
    fn estimate(&self) -> (f64, f64) {
        let reduced = |(rows, share): (f64, f64), by: f64| (rows * by, share * by);
        match self {
            Self::Scan(scan) => (scan.table.file().snapshot().map_or(0.0, |snapshot| snapshot.rows.into()), 1.0),
            Self::Filter(input, condition) => reduced(input.estimate(), passing_share(condition)),
            Self::Group(input, grouping) if !grouping.keys.is_empty() => (input.estimate().0 * GROUP_SHARE, 1.0),
            Self::OneRow(_) | Self::Given(..) | Self::Group(..) => (1.0, 1.0),
            Self::Limit(input, Limit::Rows { take, .. }) => (input.estimate().0.min(*take as f64), GROUP_SHARE),
            Self::Project(input, _) | Self::Sort(input, _) | Self::Limit(input, _) | Self::Numbered(input, _) => {
                input.estimate()
            }
            Self::Join(sides, _) | Self::LeftJoin(sides, _) => sides[0].estimate(),
            Self::Chain(inputs) | Self::Product(inputs) => (inputs.iter().map(|input| input.estimate().0).sum(), 1.0),
        }
    }
}

fn passing_share(condition: &Expr) -> f64 {
    match &condition.node {
        Node::And(terms) => terms.iter().map(passing_share).product(),
        Node::Call(Op::Compare(Comparison::Equal) | Op::Collated(Comparison::Equal, _), _) => EQUALITY_SHARE,
        _ => OTHER_SHARE,
    }
}

fn slot_list(plan: &Plan) -> Vec<Slot> {
    plan.slots().into_iter().map(|(slot, _)| slot).collect()
}

fn reads_any(expr: &Expr, slots: &[Slot]) -> bool {
    expr.any(&|part| part.as_column().is_some_and(|slot| slots.contains(&slot)))
}

/// The term as a key, if it says that a value of one side equals a value of the other.
pub fn join_key(term: &Expr, is_probe: &dyn Fn(Slot) -> bool, is_build: &dyn Fn(Slot) -> bool) -> Option<JoinKey> {
    let (Node::Call(Op::Compare(Comparison::Equal), _), [first, second]) = (&term.node, term.operands()) else {
        return None;
    };
    let reads = |expr: &Expr, side: &dyn Fn(Slot) -> bool| expr.any(&|part| part.as_column().is_some_and(side));
    let fits = |&(probe, build): &(&Expr, &Expr)| {
        reads(probe, is_probe) && !reads(probe, is_build) && reads(build, is_build) && !reads(build, is_probe)
    };
    let (probe, build) = [(first, second), (second, first)].into_iter().find(fits)?;
    let (a, b, scale) = (probe.ty, build.ty, probe.ty.scale.max(build.ty.scale));
    let ty = match (a.class(), b.class()) {
        _ if a.kind.is_in_memo_file() || b.kind.is_in_memo_file() => return None,
        (Class::Exact, Class::Exact) => Type::numeric(a.whole_digits().max(b.whole_digits()) + u32::from(scale), scale),
        (Class::Double, _) | (_, Class::Double) => Type::DOUBLE,
        (own, other) if own == other && (a.kind == FieldType::CiChar) == (b.kind == FieldType::CiChar) => {
            Type { width: a.width.max(b.width), ..a }
        }
        _ => return None,
    };
    let converted = |expr: &Expr| {
        let is_ready = (expr.ty.class(), expr.ty.scale) == (ty.class(), ty.scale);
        if is_ready { expr.clone() } else { Expr::call(Op::Convert, vec![expr.clone()], ty) }
    };
    (ty.class() != Class::Exact || ty.width <= 38).then(|| JoinKey {
        probe: converted(probe),
        build: converted(build),
        ty,
    })
}

fn join(probe: Plan, build: Plan, terms: Vec<Expr>, is_outer: bool) -> Plan {
    let (probe_slots, build_list) = (slot_list(&probe), slot_list(&build));
    let (mut keys, mut residual) = (Vec::new(), Vec::new());
    for term in terms {
        match join_key(&term, &|slot| probe_slots.contains(&slot), &|slot| build_list.contains(&slot)) {
            Some(key) => keys.push(key),
            None => residual.push(term),
        }
    }
    let join = Join { is_outer, keys, residual: Expr::all(residual), probe_slots, build_slots: build.slots() };
    Plan::Join([probe, build].into(), join)
}

fn flatten(plan: Plan, inputs: &mut Vec<Plan>, terms: &mut Vec<Expr>) {
    match plan {
        Plan::Product(factors) => factors.into_iter().for_each(|factor| flatten(factor, inputs, terms)),
        Plan::Filter(input, condition) => {
            flatten(*input, inputs, terms);
            condition.into_terms(terms);
        }
        input => inputs.push(input),
    }
}

/// With `a = b`, a test of `a` against constants holds for `b` too, and may find an index or skip chunks there.
fn implied_terms(terms: &[Expr]) -> Vec<Expr> {
    let mut implied = Vec::new();
    for equality in terms.iter().filter(|term| matches!(term.node, Node::Call(Op::Compare(Comparison::Equal), _))) {
        let [a, b] = equality.operands() else { continue };
        if a.as_column().is_none() || b.as_column().is_none() || a.ty.class() != b.ty.class() {
            continue;
        }
        for term in terms
            .iter()
            .take(MOST_IMPLYING_TERMS)
            .filter(|term| matches!(term.node, Node::Call(Op::Compare(_) | Op::Between | Op::In(_), _)))
        {
            let (tested, bounds) = (&term.operands()[0], &term.operands()[1..]);
            if let Some((_, other)) = [(a, b), (b, a)]
                .into_iter()
                .find(|(own, _)| *own == tested && bounds.iter().all(|bound| bound.as_constant().is_some()))
            {
                let mut copy = term.clone();
                copy.operands_mut()[0] = other.clone();
                implied.push(copy);
            }
        }
    }
    implied
}

/// The largest input streams through tables built from the others. Of those that an equality connects,
/// the one that rejects the most rows comes first.
fn order_joins(product: Plan, later_terms: Vec<Expr>) -> Plan {
    let (mut inputs, mut terms) = (Vec::new(), Vec::new());
    flatten(product, &mut inputs, &mut terms);
    terms.extend(later_terms);
    terms.extend(implied_terms(&terms));
    let slots: Vec<Vec<Slot>> = inputs.iter().map(slot_list).collect();
    let mut waiting = Vec::new();
    for (nth, input) in inputs.into_iter().enumerate() {
        let others = [slots[..nth].concat(), slots[nth + 1..].concat()].concat();
        let plan = input.with_terms(terms.extract_if(.., |term| !reads_any(term, &others)).collect());
        waiting.push((plan.estimate(), &slots[nth], plan));
    }
    let largest = (0..waiting.len()).rev().max_by(|&a, &b| waiting[a].0.0.total_cmp(&waiting[b].0.0)).unwrap_or(0);
    let (_, first_slots, mut joined) = waiting.remove(largest);
    let mut present = first_slots.clone();
    while !waiting.is_empty() {
        let rank = |nth: usize| {
            let ((rows, share), slots, _) = &waiting[nth];
            let is_connected = terms
                .iter()
                .any(|term| join_key(term, &|slot| present.contains(&slot), &|slot| slots.contains(&slot)).is_some());
            (!is_connected, *share, *rows)
        };
        let next = (0..waiting.len())
            .min_by(|&a, &b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal))
            .unwrap_or(0);
        let (_, own_slots, build) = waiting.remove(next);
        present.extend(own_slots);
        let absent: Vec<Slot> = waiting.iter().flat_map(|(_, slots, _)| slots.iter().copied()).collect();
        joined = join(joined, build, terms.extract_if(.., |term| !reads_any(term, &absent)).collect(), false);
    }
    joined
}
