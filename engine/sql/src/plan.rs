//! What a statement will do: a tree of steps over slots.

use std::sync::{Arc, OnceLock};

use apace_columns::{Grouping, Input, Join, Order, Source};
use apace_expr::{Expr, Slot, Type};
use apace_table::Table;
use apace_value::Charset;

use crate::access::Access;
use crate::syntax::Limit;

#[derive(Clone)]
pub enum Plan {
    Scan(Scan),
    /// `system.iota`: one row, with NULL in the slot.
    OneRow(Slot),
    /// Rows that are at hand, and their columns.
    Given(Arc<dyn Source>, Vec<(Slot, Type)>),
    Filter(Box<Plan>, Expr),
    /// Only these slots go on.
    Project(Box<Plan>, Vec<(Slot, Expr)>),
    Group(Box<Plan>, Grouping),
    Sort(Box<Plan>, Order),
    Limit(Box<Plan>, Limit),
    /// Counts the rows in the slot, from 1.
    Numbered(Box<Plan>, Slot),
    Chain(Vec<Plan>),
    /// Every row of each with every row of the others. Like `LeftJoin`, it becomes `Join` steps before it runs.
    Product(Vec<Plan>),
    LeftJoin(Box<[Plan; 2]>, Expr),
    /// The probe side, and the build side.
    Join(Box<[Plan; 2]>, Join),
}

#[derive(Clone)]
pub struct Scan {
    pub table: Table,
    pub inputs: Vec<(Slot, Input)>,
    pub hides_deleted: bool,
    /// Shared by all runs of a subquery, so that the file is checked for changes once.
    pub opened: Arc<OnceLock<Access>>,
}

impl Scan {
    pub fn new(table: Table, hides_deleted: bool) -> Self {
        Self { table, inputs: Vec::new(), hides_deleted, opened: Arc::default() }
    }
}

#[derive(Clone)]
pub struct Output {
    pub name: Vec<u8>,
    pub slot: Slot,
    pub ty: Type,
}

#[derive(Clone)]
pub enum Answer {
    /// Shows the table itself.
    Live {
        table: Table,
        /// Names and field indexes.
        columns: Vec<(Vec<u8>, usize)>,
        /// Gives the rows' record numbers in the slot. `None` for all rows in their own order.
        rows: Option<(Plan, Slot)>,
    },
    /// Shows a copy.
    Static { plan: Plan, outputs: Vec<Output>, charset: Charset },
}

impl Plan {
    pub fn inputs(&self) -> &[Self] {
        match self {
            Self::Scan(_) | Self::OneRow(_) | Self::Given(..) => &[],
            Self::Filter(input, _)
            | Self::Project(input, _)
            | Self::Group(input, _)
            | Self::Sort(input, _)
            | Self::Numbered(input, _)
            | Self::Limit(input, _) => std::slice::from_ref(input),
            Self::Chain(inputs) | Self::Product(inputs) => inputs,
            Self::LeftJoin(sides, _) | Self::Join(sides, _) => &sides[..],
        }
    }

    /// The columns that it gives.
    pub fn slots(&self) -> Vec<(Slot, Type)> {
        match self {
            Self::Scan(scan) => {
                scan.inputs.iter().map(|&(slot, input)| (slot, input.ty(scan.table.layout()))).collect()
            }
            Self::Given(_, slots) => slots.clone(),
            Self::OneRow(slot) => vec![(*slot, Type::LOGICAL)],
            Self::Project(_, outputs) => outputs.iter().map(|(slot, expr)| (*slot, expr.ty)).collect(),
            Self::Group(_, grouping) => {
                let keys = grouping.keys.iter().map(|(slot, key, _)| (*slot, key.ty));
                keys.chain(grouping.measures.iter().map(|(slot, measure)| (*slot, measure.ty))).collect()
            }
            Self::Numbered(input, slot) => input.slots().into_iter().chain([(*slot, Type::INTEGER)]).collect(),
            Self::Chain(inputs) => inputs[0].slots(),
            _ => self.inputs().iter().flat_map(Self::slots).collect(),
        }
    }

    /// Visits the expressions of every step.
    pub fn for_each_expr(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        let (inputs, exprs): (&mut [Self], Vec<&mut Expr>) = match self {
            Self::Scan(_) | Self::OneRow(_) | Self::Given(..) => return,
            Self::Filter(input, condition) => (std::slice::from_mut(input), vec![condition]),
            Self::Project(input, outputs) => {
                (std::slice::from_mut(input), outputs.iter_mut().map(|(_, expr)| expr).collect())
            }
            Self::Group(input, Grouping { keys, measures, .. }) => {
                let arguments = measures.iter_mut().filter_map(|(_, measure)| measure.argument.as_mut());
                (std::slice::from_mut(input), keys.iter_mut().map(|(_, key, _)| key).chain(arguments).collect())
            }
            Self::Sort(input, _) | Self::Limit(input, _) | Self::Numbered(input, _) => {
                (std::slice::from_mut(input), Vec::new())
            }
            Self::Chain(inputs) | Self::Product(inputs) => (inputs, Vec::new()),
            Self::LeftJoin(sides, on) => (&mut sides[..], vec![on]),
            Self::Join(sides, Join { keys, residual, .. }) => (
                &mut sides[..],
                keys.iter_mut().flat_map(|key| [&mut key.probe, &mut key.build]).chain(residual).collect(),
            ),
        };
        exprs.into_iter().for_each(&mut *visit);
        inputs.iter_mut().for_each(|input| input.for_each_expr(visit));
    }

    /// The count of its expressions' nodes.
    pub fn size(&self) -> usize {
        let mut size = 1;
        self.clone().for_each_expr(&mut |expr| size += expr.size());
        size
    }

    pub fn filter(self, condition: Option<Expr>) -> Self {
        match condition {
            Some(condition) => Self::Filter(self.into(), condition),
            None => self,
        }
    }

    pub fn limit(self, limit: Option<Limit>) -> Self {
        match limit {
            Some(limit) => Self::Limit(self.into(), limit),
            None => self,
        }
    }
}
