//! The width of a text key. It is not always that of the value: `TRIM(NAME)` is as wide as `NAME`.

use apace_value::{FieldType, Result};

use super::operators::CLOSE_UP;
use crate::{Expr, Node, Op, Row};

pub(super) const JOIN: &str = ";";

/// The operands of `a;b;c`.
pub fn joined_parts(expr: &Expr) -> Option<&[Expr]> {
    match &expr.node {
        Node::Call(Op::Function(function), parts) if function.name() == JOIN => Some(parts),
        _ => None,
    }
}

/// The argument of `DESCEND`.
pub fn descended(expr: &Expr) -> Option<&Expr> {
    match &expr.node {
        Node::Call(Op::Function(function), arguments) if function.name() == "DESCEND" => arguments.first(),
        _ => None,
    }
}

/// Where the width depends on the data, as in `LEFT(NAME,N)`, the sample row decides it.
pub fn key_width<R: Row + ?Sized>(expr: &Expr, sample: &R) -> Result<usize> {
    let width = |operand: &Expr| key_width(operand, sample);
    let name = if let Node::Call(Op::Function(function), _) = &expr.node { function.name() } else { "" };
    match (&expr.node, name, expr.operands()) {
        (Node::Call(Op::Concatenate, _), _, parts) | (_, CLOSE_UP, parts) => parts.iter().map(width).sum(),
        (_, "DESCEND", [text]) if expr.ty.class() != text.ty.class() => Ok(expr.ty.width as usize),
        (Node::Case(_), _, [.., one, other]) => Ok(width(one)?.max(width(other)?)),
        (_, "LEFT" | "RIGHT", [text, count]) | (_, "SUBSTR", [text, _, count]) => {
            Ok(width(text)?.min(count.evaluate(sample)?.double() as usize))
        }
        (_, "SUBSTR" | "RTRIM" | "LTRIM" | "ALLTRIM" | "UPPER" | "LOWER" | "REVERSE" | "DESCEND", [text, ..]) => {
            width(text)
        }
        (_, "COALESCE", texts) => texts.iter().try_fold(0, |widest, text| Ok(width(text)?.max(widest))),
        _ if expr.as_column().is_some() || matches!(expr.ty.kind, FieldType::Char | FieldType::CiChar) => {
            Ok(expr.ty.width as usize)
        }
        _ => Ok(expr.evaluate(sample)?.bytes().len()),
    }
}
