//! Where a DBF's blank cells become NULL.

use std::sync::Arc;

use apace_columns::{Batch, BatchFunction, Column, call_on_batches};
use apace_expr::{Class, Expr, Node, Op};
use apace_value::Result;

/// A blank number, logical or date as NULL. Blank text stays.
pub fn blank_as_null(value: Expr) -> Expr {
    let ty = value.ty;
    if matches!(ty.class(), Class::Text | Class::Binary) {
        value
    } else {
        call_on_batches(BlankAsNull, vec![value], ty)
    }
}

/// A date as a function takes it. Anything else stays.
pub fn blank_date_as_null(value: Expr) -> Expr {
    let is_date = matches!(value.ty.class(), Class::Date | Class::Timestamp);
    if is_date && value.as_constant().is_none() { blank_as_null(value) } else { value }
}

/// In an xBase filter, functions take blank dates as they are: the year of one is 0.
pub fn keep_blanks(expr: &mut Expr) {
    expr.operands_mut().iter_mut().for_each(keep_blanks);
    if let Node::Call(Op::Function(function), operands) = &mut expr.node
        && function.name() == BlankAsNull.name()
    {
        *expr = operands.remove(0);
    }
}

#[derive(Debug)]
struct BlankAsNull;

impl BatchFunction for BlankAsNull {
    fn name(&self) -> &str {
        "blank as null"
    }

    fn apply(&self, operands: &Batch) -> Result<Arc<Column>> {
        Ok(operands.column(0).clone().blanks_as_nulls())
    }
}
