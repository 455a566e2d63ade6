//! The vendor's engine hands a WHERE clause, or parts of it, to its xBase filters, which compute in doubles.

use apace_expr::{Class, Expr, Node, Op, Type};

/// Whether an xBase filter can say this.
pub fn is_expressible(expr: &Expr) -> bool {
    !expr.any(&|part| match &part.node {
        Node::Call(Op::Like(_), _) => true,
        Node::Call(Op::Function(function), _) if function.name() == "LIKE" => true,
        _ => part.ty.kind.is_in_memo_file(),
    })
}

/// The same expression as a filter computes it. Constants are folded already, and so stay exact.
pub fn in_doubles(mut expr: Expr) -> Expr {
    rewrite(&mut expr);
    expr
}

fn rewrite(expr: &mut Expr) {
    // A function was chosen for its operands' types, so those stay.
    if !matches!(expr.node, Node::Call(Op::Function(_), _)) {
        expr.operands_mut().iter_mut().for_each(rewrite);
    }
    match &expr.node {
        Node::Call(Op::Arithmetic(_), _) if expr.ty.is_integer() => expr.ty = Type::LONG,
        Node::Call(Op::Arithmetic(_), _) if expr.ty.class() == Class::Exact => expr.ty = Type::DOUBLE,
        Node::Call(Op::Negate, operands) => expr.ty = operands[0].ty,
        _ => {}
    }
}

/// In a static cursor each row must pass the exact condition, and also the filter that is made of its simple terms.
pub fn for_static_cursor(condition: Expr) -> Option<Expr> {
    let mut terms = Vec::new();
    add_terms(condition, &mut terms);
    Expr::all(terms)
}

fn add_terms(condition: Expr, terms: &mut Vec<Expr>) {
    if let Node::And(inner) = condition.node {
        return inner.into_iter().for_each(|term| add_terms(term, terms));
    }
    let is_simple = matches!(condition.node, Node::Call(Op::Compare(_) | Op::Between, _))
        && condition.operands().iter().filter(|operand| operand.as_constant().is_none()).count() == 1;
    let filter = (is_simple && is_expressible(&condition)).then(|| in_doubles(condition.clone()));
    let differs = |filter: &Expr| filter.any(&|part| part.ty.class() == Class::Double) && *filter != condition;
    terms.extend(filter.filter(differs));
    terms.push(condition);
}
