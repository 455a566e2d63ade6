//! Which texts ignore letter case. A computed text follows its first operand, so `CI + 'x'` does and `'x' + CI` does not.

use apace_value::{FieldType, Result};

use super::Fault;
use crate::{Class, Expr, Node, Op};

pub(super) const COLLATE: &str = "COLLATE";

/// The field, literal or function of other types that the text starts from.
fn origin(text: &Expr) -> &Expr {
    let is_collated = matches!(&text.node, Node::Call(Op::Function(function), _) if function.name() == COLLATE);
    let first = match &text.node {
        // The last condition, and its two results.
        Node::Case(parts) => parts.iter().rev().nth(1),
        _ => text.operands().first(),
    };
    first.filter(|first| first.ty.class() == Class::Text && !is_collated).map_or(text, origin)
}

pub fn ignores_case(text: &Expr) -> bool {
    origin(text).ty.kind == FieldType::CiChar
}

/// Fails if one text comes from a field that ignores case, and the other from one that does not.
pub(super) fn check_alike(one: &Expr, other: &Expr) -> Result<()> {
    let is_of_field = |text: &Expr| text.ty.class() == Class::Text && origin(text).as_column().is_some();
    if is_of_field(one) && is_of_field(other) && ignores_case(one) != ignores_case(other) {
        return Err(Fault::Collation.compiling("One text ignores letter case and the other does not. Use COLLATE"));
    }
    Ok(())
}
