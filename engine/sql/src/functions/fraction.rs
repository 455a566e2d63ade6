//! The average of integers shows as an integer, but the vendor's engine goes on computing with its fraction.

use apace_expr::{Class, Expr, Node, Op, Type};
use apace_value::{FieldType, Result};

use super::Scalar;

const NAME: &str = "whole part";

/// An integer of that type, which remembers the double that it was cut from.
pub fn hide(double: Expr, ty: Type) -> Expr {
    let cut = move |double: f64| ty.checked((double.abs() < 1e38).then_some(double as i128));
    Scalar::new(NAME, move |values| cut(values[0].double())).call_each_time(vec![double], ty)
}

pub fn hidden(expr: &Expr) -> Option<&Expr> {
    match &expr.node {
        Node::Call(Op::Function(function), operands) if function.name() == NAME => operands.first(),
        _ => None,
    }
}

/// Binds an operation on such integers. A numeric meets the fraction only in a cast, or in a comparison with a subquery
/// that is not correlated.
pub fn carry(operands: Vec<Expr>, is_cast: bool, mut bind: impl FnMut(Vec<Expr>) -> Result<Expr>) -> Result<Expr> {
    let revealed = operands.iter().map(|operand| hidden(operand).unwrap_or(operand).clone()).collect();
    let meets_numeric = operands.iter().any(|operand| operand.ty.kind == FieldType::Numeric);
    let varies = operands.iter().filter_map(hidden).any(|double| double.any(&|part| part.as_column().is_some()));
    let cut = bind(operands)?;
    if meets_numeric && varies {
        return Ok(cut);
    }
    Ok(match bind(revealed) {
        Ok(fine) if cut.ty.is_integer() && fine.ty.class() == Class::Double => hide(fine, cut.ty),
        Ok(fine) if fine.ty == cut.ty && (is_cast || cut.ty.class() != Class::Exact) => fine,
        _ => cut,
    })
}
