//! Resolves names, checks types and folds constants.

use std::fmt;
use std::sync::Arc;

use apace_value::{FieldType, Result};

use super::{DEEPEST, Fault, NamedField, Names, Options, Purpose, Syntax, Term};
use crate::scalar::numbers;
use crate::{Class, Expr, Function, Node, Op, Type, Value};

/// The places before the point that `STR` gives a computed number.
const WHOLE_PLACES: u32 = 10;

pub(super) struct Binder<'a> {
    pub names: &'a dyn Names,
    pub options: &'a Options,
}

impl Term {
    pub(super) fn plain(expr: Expr) -> Self {
        Self::number(expr, 0)
    }

    pub(super) fn number(expr: Expr, decimals: u16) -> Self {
        Self { expr, shown: (WHOLE_PLACES + u32::from(decimals) + u32::from(decimals > 0), decimals) }
    }

    pub(super) fn class(&self) -> Class {
        match self.ty().class() {
            Class::Exact => Class::Double,
            class => class,
        }
    }

    pub(super) fn is_null(&self) -> bool {
        self.expr.as_constant().is_some_and(Value::is_null)
    }

    /// The length of text that always has the same.
    pub(super) fn fixed_length(&self) -> Option<usize> {
        matches!(self.ty().kind, FieldType::Char | FieldType::CiChar).then_some(self.ty().width as usize)
    }
}

/// Text of exactly that length, or of any.
pub(super) fn text_type(length: Option<usize>) -> Type {
    match length {
        Some(length @ 1..) => Type::sized(FieldType::Char, length as u32),
        _ => Type::sized(FieldType::Varchar, super::LONGEST as u32),
    }
}

pub(super) fn text_constant(text: Vec<u8>) -> Expr {
    let ty = text_type(Some(text.len()));
    Expr::constant(text.into(), ty)
}

pub(super) fn number_constant(number: apace_value::Decimal) -> Expr {
    Expr::constant(Value::Number(number), Type::numeric(Type::MOST_DIGITS, number.scale))
}

pub(super) fn logical(op: Op, operands: Vec<Expr>) -> Expr {
    Expr::call(op, operands, Type::LOGICAL)
}

pub(super) fn wrong_types(what: &str) -> apace_value::Error {
    Fault::Types.compiling(format!("{what} does not take operands of these types"))
}

/// A function that holds settings.
struct Closure<F> {
    name: String,
    apply: F,
}

impl<F> fmt::Debug for Closure<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl<F: Fn(&[Value]) -> Result<Value<'static>> + Send + Sync + 'static> Function for Closure<F> {
    fn name(&self) -> &str {
        &self.name
    }

    fn apply<'a>(&self, operands: &[Value<'a>], _: Type) -> Result<Value<'a>> {
        (self.apply)(operands)
    }
}

/// The name must tell apart whatever the closure has captured.
pub(super) fn computed(
    name: impl Into<String>,
    operands: Vec<Expr>,
    ty: Type,
    apply: impl Fn(&[Value]) -> Result<Value<'static>> + Send + Sync + 'static,
) -> Expr {
    Expr::call(Op::Function(Arc::new(Closure { name: name.into(), apply })), operands, ty)
}

fn is_deeper(expr: &Expr, levels: usize) -> bool {
    expr.operands().iter().any(|operand| levels == 0 || is_deeper(operand, levels - 1))
}

impl Binder<'_> {
    pub fn whole(&self, syntax: &Syntax) -> Result<Term> {
        let term = self.term(syntax)?;
        if term.ty().kind.is_in_memo_file() {
            return Err(Fault::FieldType.compiling("A memo, binary or image field is not an expression"));
        }
        Ok(term)
    }

    pub fn term(&self, syntax: &Syntax) -> Result<Term> {
        let expr = match syntax {
            Syntax::Null => Expr::constant(Value::Null, Type::LOGICAL),
            Syntax::Logical(value) => Expr::constant(Value::Logical(*value), Type::LOGICAL),
            Syntax::Number(digits) => return Ok(number_literal(digits)),
            Syntax::Text(quoted) => text_constant(self.options.charset.to_stored(&quoted[1..quoted.len() - 1]).into()),
            Syntax::Field { alias, name } => return self.field(alias.as_deref(), name),
            Syntax::Written(inner, _) => return self.term(inner),
            Syntax::Call(name, arguments) => return self.finish(self.call(name, arguments)?),
            Syntax::Chain(first, rest) => {
                return rest.iter().try_fold(self.term(first)?, |left, (operator, right)| {
                    self.finish(self.operate(*operator, left, self.term(right)?)?)
                });
            }
            Syntax::Not(operand) => logical(Op::Not, vec![self.condition(operand, "NOT")?]),
            Syntax::And(terms) => Expr { node: Node::And(self.conditions(terms, "AND")?), ty: Type::LOGICAL },
            Syntax::Or(terms) => Expr { node: Node::Or(self.conditions(terms, "OR")?), ty: Type::LOGICAL },
        };
        self.finish(Term::plain(expr))
    }

    fn conditions(&self, terms: &[Syntax], operator: &str) -> Result<Vec<Expr>> {
        terms.iter().map(|term| self.condition(term, operator)).collect()
    }

    fn condition(&self, syntax: &Syntax, operator: &str) -> Result<Expr> {
        Some(self.term(syntax)?.expr).filter(|expr| expr.ty == Type::LOGICAL).ok_or_else(|| wrong_types(operator))
    }

    fn finish(&self, term: Term) -> Result<Term> {
        if is_deeper(&term.expr, DEEPEST) {
            return Err(Fault::too_deep());
        }
        Ok(Term { expr: self.folded(term.expr), ..term })
    }

    /// One that fails is left to fail when it is evaluated. A key's text is kept, since its width depends on its form.
    pub fn folded(&self, expr: Expr) -> Expr {
        let is_text = expr.ty.class() == Class::Text;
        let operands = expr.operands();
        if operands.is_empty()
            || operands.iter().any(|operand| operand.as_constant().is_none())
            || is_text && self.options.purpose == Purpose::Key
        {
            return expr;
        }
        match expr.evaluate::<[Value]>(&[]).map(Value::into_owned) {
            Ok(Value::Bytes(text)) if is_text => text_constant(text.into_owned()),
            Ok(value) => Expr::constant(value, expr.ty),
            Err(_) => expr,
        }
    }

    fn field(&self, alias: Option<&[u8]>, name: &[u8]) -> Result<Term> {
        if let Some(alias) =
            alias.filter(|alias| !matches!(*alias, b"FIELD" | b"_FIELD") && !self.names.is_alias(alias))
        {
            return Err(Fault::Alias.compiling(format!("{} is not this table's alias", alias.escape_ascii())));
        }
        let unknown = || Fault::Operand.compiling(format!("There is no field named {}", name.escape_ascii()));
        let NamedField { value, length, decimals } = self.names.field(name).ok_or_else(unknown)?;
        let shown = match value.ty.kind {
            FieldType::Numeric => (length, decimals),
            FieldType::Short => (6, 0),
            FieldType::Integer | FieldType::AutoInc => (11, 0),
            FieldType::Money => (21, 4),
            _ => (20 + u32::from(decimals) + u32::from(decimals > 0), decimals),
        };
        Ok(Term { expr: value, shown })
    }
}

fn number_literal(digits: &str) -> Term {
    let expr = numbers::exact(digits).map_or_else(
        || Expr::constant(Value::Double(numbers::leading_number(digits.as_bytes())), Type::DOUBLE),
        number_constant,
    );
    let decimals = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len().min(u8::MAX.into()) as u16);
    let mut term = Term::number(expr, decimals);
    term.shown.0 = term.shown.0.max(digits.len() as u32 + u32::from(decimals == 0));
    term
}
