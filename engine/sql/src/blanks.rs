//! Where a DBF's blank cells become NULL.

use std::sync::Arc;

use apace_columns::{Batch, BatchFunction, Column, call_on_batches};
use apace_expr::{Class, Expr};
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
