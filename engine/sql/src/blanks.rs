//! Where a DBF's blank cells become NULL.

use std::sync::Arc;

use apace_columns::{Batch, BatchFunction, Column, call_on_batches};
use apace_expr::{Class, Expr, Node, Op, Type, Value};
use apace_value::Result;

use crate::functions::Scalar;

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

const EMPTY_UNLESS_IN_FILTER: &str = "empty, or in a filter null";

/// Whether a field is empty; but to an xBase filter, whether it is NULL, which it never is.
pub fn is_empty_unless_in_filter(field: Expr) -> Expr {
    let is_empty = Scalar::new(EMPTY_UNLESS_IN_FILTER, |values| Ok(Value::Logical(values[0].is_empty())));
    is_empty.taking_null().call(vec![field], Type::LOGICAL)
}

/// In an xBase filter, functions take blank dates as they are: the year of one is 0.
pub fn keep_blanks(expr: &mut Expr) {
    expr.operands_mut().iter_mut().for_each(keep_blanks);
    let Node::Call(Op::Function(function), operands) = &mut expr.node else { return };
    if function.name() == BlankAsNull.name() {
        *expr = operands.remove(0);
    } else if function.name() == EMPTY_UNLESS_IN_FILTER {
        expr.node = Node::Call(Op::IsNull, std::mem::take(operands));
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
