//! Gives expressions their types and meanings.

use std::sync::Arc;

use apace_columns::{Aggregate, Measure};
use apace_expr::{Arithmetic, Class, Comparison, Expr, Node, Op, Pattern, Type, Value, ValueSet, collate};
use apace_value::{Collation, Error, FieldType, Result, ace};

use super::scope::Scope;
use super::{Binder, literal, typing};
use crate::functions::{self, fraction};
use crate::syntax::{self, Kind, Operator, Temporal};

/// Where an expression stands, which decides whether it may hold an aggregate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Output,
    Row,
    InAggregate,
}

/// Computes it now if its operands are constants. One that fails is left to fail on the first row that needs it.
pub fn call(op: Op, operands: Vec<Expr>, ty: Type) -> Expr {
    folded(Expr::call(op, operands, ty))
}

pub fn folded(expr: Expr) -> Expr {
    let is_constant = expr.operands().iter().all(|operand| operand.as_constant().is_some());
    let value = is_constant.then(|| expr.evaluate::<[Value]>(&[]).map(Value::into_owned).ok()).flatten();
    match value {
        Some(value) => Expr::constant(value, expr.ty),
        None => expr,
    }
}

pub fn convert(expr: Expr, ty: Type) -> Expr {
    if expr.ty == ty { expr } else { call(Op::Convert, vec![expr], ty) }
}

pub fn is_null_literal(expr: &Expr) -> bool {
    expr.as_constant().is_some_and(Value::is_null)
}

fn bad_operands(operator: &str, operands: &[&Expr]) -> Error {
    let types: Vec<_> = operands.iter().map(|operand| format!("{:?}", operand.ty.kind).to_lowercase()).collect();
    Error::new(ace::AE_SQL_BAD_OPERAND, format!("Invalid operand for {operator}: {}", types.join(" and ")))
}

/// The literals 0 and 1 serve as logicals.
pub fn as_logical(expr: Expr, operator: &str) -> Result<Expr> {
    match expr.as_constant().map(Value::units) {
        _ if expr.ty == Type::LOGICAL => Ok(expr),
        Some(bit @ (0 | 1)) if expr.ty.is_integer() && !is_null_literal(&expr) => {
            Ok(Expr::constant(Value::Logical(bit == 1), Type::LOGICAL))
        }
        _ => Err(bad_operands(operator, &[&expr])),
    }
}

fn logic(node: fn(Vec<Expr>) -> Node, terms: Vec<Expr>) -> Expr {
    folded(Expr { node: node(terms), ty: Type::LOGICAL })
}

impl Binder<'_> {
    pub(super) fn condition(&mut self, scope: &mut Scope, expr: &syntax::Expr, place: Place) -> Result<Expr> {
        let bound = self.without_hidden(|binder| binder.expr(scope, expr, place))?;
        as_logical(self.adapted(expr, bound, Type::LOGICAL)?, "a condition").map_err(|error| error.at(expr.at))
    }

    pub(super) fn expr(&mut self, scope: &mut Scope, expr: &syntax::Expr, place: Place) -> Result<Expr> {
        let Kind::Apply(operator, operands) = expr.kind else {
            return self.leaf(scope, expr).map_err(|error| error.at(expr.at));
        };
        let inner = if let Operator::Aggregate(_) = operator { Place::InAggregate } else { place };
        let mut bound = Vec::with_capacity(operands.len());
        for operand in operands {
            bound.push(self.expr(scope, operand, inner)?);
        }
        let bound = self.with_typed_parameters(operator, operands, bound)?;
        let mut apply = |bound| {
            self.with_unicode(operator, bound, |binder, bound| binder.apply(scope, operator, operands, bound, place))
        };
        match operator {
            Operator::Subquery(..) | Operator::Aggregate(_) => apply(bound),
            _ if bound.iter().all(|operand| fraction::hidden(operand).is_none()) => apply(bound),
            Operator::Function(name) => fraction::carry(bound, name.is(b"CAST") || name.is(b"CONVERT"), apply),
            _ => fraction::carry(bound, false, apply),
        }
        .map_err(|error| error.at(expr.at))
    }

    fn leaf(&mut self, scope: &mut Scope, expr: &syntax::Expr) -> Result<Expr> {
        match expr.kind {
            Kind::Logical(value) => Ok(Expr::constant(Value::Logical(value), Type::LOGICAL)),
            Kind::Number(text) => literal::number(text),
            Kind::Text(text) => Ok(literal::text(self.stored_text(text))),
            Kind::Temporal(kind, text) => literal::temporal(kind, text, &self.options.date_format).ok_or_else(|| {
                Error::new(ace::AE_SQL_BAD_ESCAPE, format!("'{}' is no valid {kind:?}", text.escape_ascii()))
            }),
            Kind::Column { table, name } => {
                if let Some(row_id) = self.row_id(scope, table, name)? {
                    return Ok(row_id);
                }
                let origin = self.resolve(scope, table, name)?;
                let value = self.value_of(scope, origin);
                self.inexpressible += usize::from(value.ty.kind.is_in_memo_file() || value.ty.kind == FieldType::Raw);
                self.count_copies(value.size() - 1, 1).map(|()| value)
            }
            Kind::Parameter(index) => self.variables.parameter(index).map(|value| self.stored_constant(value)),
            Kind::SystemVariable { name, .. }
                if let (true, Some(own)) = (name.is(b"COLLATION"), self.options.collation.name()) =>
            {
                Ok(Expr::constant(own.full.clone().into(), Type::sized(FieldType::Varchar, 100)))
            }
            Kind::SystemVariable { owner, name } if owner.is(b"conn") && name.is(b"name") => {
                Ok(Expr::constant(self.catalog.connection_name().into(), Type::sized(FieldType::Char, 50)))
            }
            Kind::SystemVariable { owner, name } => self.variables.system_value(owner, name, self.catalog),
            Kind::Null | Kind::Apply(..) => Ok(Expr::constant(Value::Null, Type::sized(FieldType::Integer, 1))),
        }
    }

    #[inline(never)]
    fn apply(
        &mut self,
        scope: &mut Scope,
        operator: Operator,
        written: &[syntax::Expr],
        mut operands: Vec<Expr>,
        place: Place,
    ) -> Result<Expr> {
        let logicals = |operands: Vec<Expr>, name| {
            operands.into_iter().map(|operand| as_logical(operand, name)).collect::<Result<Vec<_>>>()
        };
        if matches!(operator, Operator::Compare(_) | Operator::Between | Operator::In | Operator::Like { .. }) {
            functions::check_collations(&operands, ace::AE_SQL_BAD_COLLATION)?;
            functions::fold_case(&mut operands, self.collation());
        }
        Ok(match operator {
            Operator::Arithmetic(operator) => arithmetic(operator, operands)?,
            Operator::Negate if operands[0].ty.is_number() => {
                let ty = operands[0].ty;
                call(Op::Negate, operands, ty)
            }
            Operator::Negate => return Err(bad_operands("-", &[&operands[0]])),
            Operator::Compare(_) if written.iter().any(|operand| matches!(operand.kind, Kind::Null)) => {
                return Err(Error::new(
                    ace::AE_SQL_EXPECTED_TOKEN,
                    "Expected a value: to test for NULL, write IS NULL",
                ));
            }
            Operator::Compare(how) => match self.null_test(scope, how, written, &operands) {
                Some(test) => test,
                None => self.compare(how, operands.remove(0), operands.remove(0))?,
            },
            Operator::Between => self.between(operands)?,
            Operator::In => self.in_list(operands)?,
            Operator::Like { escape } => {
                self.inexpressible += 1;
                like(operands, escape, self.wants_utf8(), self.collation())?
            }
            Operator::Case { has_value } => self.case(operands, has_value)?,
            Operator::Subquery(kind, query) => self.subquery(scope, kind, query, written.last().zip(operands.pop()))?,
            Operator::IsNull => {
                let means_empty =
                    matches!(written[0].kind, Kind::Column { .. }) && self.has_blanks_for_null(scope, &operands[0]);
                call(if means_empty { Op::IsEmpty } else { Op::IsNull }, operands, Type::LOGICAL)
            }
            Operator::Not => call(Op::Not, logicals(operands, "NOT")?, Type::LOGICAL),
            Operator::And => logic(Node::And, logicals(operands, "AND")?),
            Operator::Or => logic(Node::Or, logicals(operands, "OR")?),
            Operator::Aggregate(aggregate) => self.aggregate(scope, aggregate, operands.pop(), place)?,
            Operator::Function(name) if name.is(b"GROUP_CONCAT") => {
                self.measure(scope, functions::group_concat::measure(&operands, self.collation())?, place)?
            }
            Operator::Function(name) => self.scalar_call(scope, name, written, operands)?,
        })
    }

    fn aggregate(
        &mut self,
        scope: &mut Scope,
        aggregate: Aggregate,
        argument: Option<Expr>,
        place: Place,
    ) -> Result<Expr> {
        let ty = match &argument {
            Some(argument) => typing::aggregate(aggregate, argument.ty)
                .ok_or_else(|| bad_operands(&format!("{aggregate:?}"), &[argument]))?,
            None => Type::INTEGER,
        };
        if aggregate == Aggregate::Average && ty.is_integer() {
            let average = self.measure(scope, Measure { aggregate, argument, ty: Type::DOUBLE }, place)?;
            return Ok(fraction::hide(average, ty));
        }
        self.measure(scope, Measure { aggregate, argument, ty }, place)
    }

    fn measure(&mut self, scope: &mut Scope, measure: Measure, place: Place) -> Result<Expr> {
        let is_measure = |expr: &Expr| scope.measures.iter().any(|(slot, _)| expr.as_column() == Some(*slot));
        if place == Place::Row {
            return Err(Error::new(ace::AE_SQL_MISPLACED_AGGREGATE, "An aggregate is not allowed here"));
        }
        if place == Place::InAggregate || measure.argument.as_ref().is_some_and(|argument| argument.any(&is_measure)) {
            return Err(Error::new(ace::AE_SQL_NESTED_AGGREGATE, "An aggregate holds another"));
        }
        let ty = measure.ty;
        let slot = scope.measures.iter().find(|known| known.1 == measure).map(|known| known.0).unwrap_or_else(|| {
            scope.measures.push((self.new_slot(), measure));
            self.slots - 1
        });
        Ok(Expr::column(slot, ty))
    }

    /// Makes an operand comparable with one of that type: a literal may be a date or a logical in disguise.
    pub(super) fn comparable(&self, expr: Expr, with: &Expr) -> Result<Expr> {
        let temporal = match (expr.ty.class(), with.ty.class()) {
            (own, other) if own == other || expr.ty.is_number() && with.ty.is_number() || is_null_literal(&expr) => {
                return Ok(expr);
            }
            (Class::Exact, Class::Logical) => return as_logical(expr, "a comparison with a logical"),
            (Class::Text, Class::Date) => Some(Temporal::Date),
            (Class::Text, Class::Time) => Some(Temporal::Time),
            (Class::Text, Class::Timestamp) => Some(Temporal::Timestamp),
            _ => None,
        };
        let Some((kind, text)) = temporal.zip(expr.as_constant().map(Value::bytes)) else {
            return Err(bad_operands("a comparison", &[with, &expr]));
        };
        literal::temporal(kind, text, &self.options.date_format).ok_or_else(|| {
            let (text, pattern) = (text.escape_ascii(), self.options.date_format.pattern().escape_ascii());
            Error::new(
                ace::AE_SQL_BAD_OPERAND,
                format!("'{text}' is no valid {kind:?}; dates are written CCYY-MM-DD or {pattern}"),
            )
        })
    }

    pub(super) fn compare(&self, how: Comparison, left: Expr, right: Expr) -> Result<Expr> {
        let is_disguised =
            left.as_constant().is_some() && (left.ty.class() == Class::Text || right.ty == Type::LOGICAL);
        let mut operands = if is_disguised {
            vec![self.comparable(left, &right)?, right]
        } else {
            let right = self.comparable(right, &left)?;
            vec![left, right]
        };
        functions::fold_case(&mut operands, self.collation());
        Ok(folded(collate::sql_comparison(how, operands, self.collation())))
    }

    fn case(&mut self, mut parts: Vec<Expr>, has_value: bool) -> Result<Expr> {
        self.inexpressible += 1;
        let value = has_value.then(|| parts.remove(0));
        self.count_copies(value.as_ref().map_or(0, Expr::size), parts.len() / 2)?;
        for [condition, _] in parts.as_chunks_mut().0 {
            *condition = match &value {
                Some(value) => self.compare(Comparison::Equal, value.clone(), condition.clone())?,
                None => as_logical(condition.clone(), "WHEN")?,
            };
        }
        choice(parts)
    }

    fn between(&mut self, mut operands: Vec<Expr>) -> Result<Expr> {
        let value = operands.remove(0);
        if value.as_constant().is_none()
            && (value.ty.class() != Class::Text || self.collation().is_bytewise())
            && operands.iter().all(|bound| bound.as_constant().is_some_and(|bound| !bound.is_null()))
        {
            let (low, high) =
                (self.comparable(operands.remove(0), &value)?, self.comparable(operands.remove(0), &value)?);
            return Ok(call(Op::Between, vec![value, low, high], Type::LOGICAL));
        }
        self.count_copies(value.size(), 1)?;
        let low = self.compare(Comparison::AtLeast, value.clone(), operands.remove(0))?;
        Ok(logic(Node::And, vec![low, self.compare(Comparison::AtMost, value, operands.remove(0))?]))
    }

    fn in_list(&mut self, mut operands: Vec<Expr>) -> Result<Expr> {
        let value = operands.remove(0);
        let (mut constants, mut terms, collation) = (Vec::new(), Vec::new(), self.collation());
        for member in operands {
            let member = self.comparable(member, &value)?;
            match member.as_constant() {
                Some(constant) if !constant.is_null() && value.ty.class() != Class::Binary => {
                    constants.push(collate::equality_key(member, collation).evaluate::<[Value]>(&[])?.into_owned())
                }
                _ => {
                    self.count_copies(value.size(), 1)?;
                    terms.push(self.compare(Comparison::Equal, value.clone(), member)?);
                }
            }
        }
        if !constants.is_empty() {
            let value = collate::equality_key(value, collation);
            terms.insert(0, call(Op::In(Arc::new(ValueSet::new(constants))), vec![value], Type::LOGICAL));
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { logic(Node::Or, terms) })
    }
}

/// A [`Node::Case`] of those parts, with the results converted to a type that holds them all.
pub fn choice(mut parts: Vec<Expr>) -> Result<Expr> {
    functions::check_collations(&parts, ace::AE_SQL_COLLATION_CONFLICT)?;
    let last = parts.len() - 1;
    let is_result = |nth: usize| nth % 2 == 1 || nth == last;
    let mut types = parts
        .iter()
        .enumerate()
        .filter(|&(nth, part)| is_result(nth) && !is_null_literal(part))
        .map(|(_, part)| part.ty);
    let first = types
        .next()
        .ok_or_else(|| Error::new(ace::AE_SQL_BAD_ARGUMENT, "Some result must have a type: all are NULL"))?;
    let ty = types.try_fold(first, |so_far, ty| {
        typing::common(so_far, ty).ok_or_else(|| {
            Error::new(
                ace::AE_SQL_TYPE_NOT_ALLOWED,
                format!("The results are both {:?} and {:?}", so_far.kind, ty.kind),
            )
        })
    })?;
    parts = parts
        .into_iter()
        .enumerate()
        .map(|(nth, part)| if is_result(nth) { convert(part, ty) } else { part })
        .collect();
    Ok(folded(Expr { node: Node::Case(parts), ty }))
}

fn arithmetic(operator: Arithmetic, mut operands: Vec<Expr>) -> Result<Expr> {
    use Arithmetic::{Add, Subtract};
    if operator == Add && operands[1].ty.class() == Class::Date {
        operands.swap(0, 1);
    }
    let (left, right) = (operands[0].ty, operands[1].ty);
    let ty = match (operator, left.class(), right.class()) {
        _ if left.is_number() && right.is_number() => typing::arithmetic(operator, left, right)?,
        (Add, Class::Text, Class::Text) => {
            functions::check_collations(&operands, ace::AE_SQL_COLLATION_CONFLICT)?;
            return Ok(call(Op::Concatenate, operands, typing::concatenation(left, right)));
        }
        (Subtract, Class::Date, Class::Date) => Type::INTEGER,
        (Add | Subtract, Class::Date, _) if right.is_number() => {
            let days = convert(operands.remove(1), Type::INTEGER);
            operands.push(days);
            Type::DATE
        }
        _ => return Err(bad_operands(&format!("{operator:?}").to_lowercase(), &[&operands[0], &operands[1]])),
    };
    Ok(call(Op::Arithmetic(operator), operands, ty))
}

fn like(mut operands: Vec<Expr>, mut escape: Option<u8>, is_utf8: bool, collation: Collation) -> Result<Expr> {
    if operands.iter().any(|operand| operand.ty.class() != Class::Text) {
        return Err(bad_operands("LIKE", &[&operands[0], &operands[1]]));
    }
    if is_utf8 {
        return Ok(functions::characters::like(operands, escape));
    }
    if collation.has_two_levels() {
        let unified = |text: Expr| {
            let ty = text.ty;
            functions::Scalar::new("unified", move |values| Ok(collation.unify(values[0].bytes()).into()))
                .call(vec![text], ty)
        };
        operands = operands.into_iter().map(unified).collect();
        escape = escape.map(|escape| collation.unify(&[escape])[0]);
    }
    let op = match operands[1].as_constant() {
        Some(Value::Bytes(pattern)) => {
            let op = Op::Like(Arc::new(Pattern::new(pattern, escape)));
            operands.pop();
            op
        }
        _ => {
            operands.push(literal::text(escape.into_iter().collect()));
            Op::Function(Arc::new(functions::Like))
        }
    };
    Ok(call(op, operands, Type::LOGICAL))
}
