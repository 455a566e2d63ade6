//! The vendor's engine hands a WHERE clause, or parts of it, to its xBase filters, which compute in doubles.

use apace_expr::{Class, Expr, Node, Op, Type};

/// The same expression as a filter computes it. Constants are folded already, and so stay exact.
pub fn in_doubles(mut expr: Expr) -> Expr {
    rewrite(&mut expr);
    crate::blanks::keep_blanks(&mut expr);
    expr
}

fn rewrite(expr: &mut Expr) {
    // A function was chosen for its operands' types, so those stay.
    if !matches!(expr.node, Node::Case(_) | Node::Call(Op::Function(_), _)) {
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
    condition.into_terms(&mut terms);
    Expr::all(terms.into_iter().flat_map(|term| filter_of(&term).into_iter().chain([term])).collect())
}

fn filter_of(term: &Expr) -> Option<Expr> {
    let is_simple = matches!(term.node, Node::Call(Op::Compare(_) | Op::Between, _))
        && term.operands().iter().filter(|operand| operand.as_constant().is_none()).count() == 1
        && !term.any(&|part| matches!(part.node, Node::Case(_) | Node::Call(Op::Function(_), _)));
    let filter = is_simple.then(|| in_doubles(term.clone()));
    let differs = |filter: &Expr| filter.any(&|part| part.ty.class() == Class::Double) && filter != term;
    filter.filter(differs)
}
