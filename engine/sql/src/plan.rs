//! What a statement will do: a tree of steps over slots.

use apace_columns::{Grouping, Input, Order};
use apace_expr::{Expr, Slot, Type};
use apace_table::Table;
use apace_value::Charset;

use crate::syntax::Limit;

#[derive(Clone, Debug)]
pub enum Plan {
    Scan(Scan),
    /// `system.iota`: one row, with NULL in the slot.
    OneRow(Slot),
    Filter(Box<Plan>, Expr),
    /// Only these slots go on.
    Project(Box<Plan>, Vec<(Slot, Expr)>),
    Group(Box<Plan>, Grouping),
    Sort(Box<Plan>, Order),
    Limit(Box<Plan>, Limit),
    Chain(Vec<Plan>),
}

#[derive(Clone, Debug)]
pub struct Scan {
    pub table: Table,
    pub inputs: Vec<(Slot, Input)>,
    pub hides_deleted: bool,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Vec<u8>,
    pub slot: Slot,
    pub ty: Type,
}

#[derive(Clone, Debug)]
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
