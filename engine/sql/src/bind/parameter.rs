//! A parameter takes its type from the operator's other operands.

use apace_expr::{Class, Comparison, Expr, Op, Type};
use apace_value::Result;

use super::Binder;
use super::expr::{call, convert, is_null_literal};
use super::scope::Scope;
use crate::blanks::is_empty_unless_in_filter;
use crate::functions::fraction;
use crate::syntax::{self, Kind, Operator};

pub fn is_parameter(expr: &syntax::Expr) -> bool {
    matches!(expr.kind, Kind::Parameter(_))
}

fn parameter_type(operator: Operator, written: &[syntax::Expr], bound: &[Expr]) -> Option<Type> {
    let other = written.iter().zip(bound).find(|(written, _)| !is_parameter(written)).map(|(_, bound)| bound.ty);
    match operator {
        _ if !written.iter().any(is_parameter) => None,
        Operator::Like { .. } => other.filter(|other| other.kind.is_unicode()).or(Some(Type::MEMO)),
        Operator::And | Operator::Or | Operator::Not => Some(Type::LOGICAL),
        Operator::Arithmetic(_) => other.filter(|other| other.class() != Class::Date),
        Operator::Compare(_) | Operator::Between | Operator::In => other,
        _ => None,
    }
}

impl Binder<'_> {
    /// If what was written is a parameter, converts it to that type's class.
    pub(crate) fn adapted(&self, written: &syntax::Expr, bound: Expr, ty: Type) -> Result<Expr> {
        if !is_parameter(written) {
            return Ok(bound);
        }
        crate::parameters::adapted(bound, ty, &self.options.date_format).map_err(|error| error.at(written.at))
    }

    pub(super) fn with_typed_parameters(
        &self,
        operator: Operator,
        written: &[syntax::Expr],
        bound: Vec<Expr>,
    ) -> Result<Vec<Expr>> {
        let Some(ty) = parameter_type(operator, written, &bound) else { return Ok(bound) };
        let typed = |(written, bound): (&syntax::Expr, Expr)| {
            let value = self.adapted(written, bound, ty)?;
            // Beside an integer, a comparison cuts the decimals, and arithmetic only those of its result.
            Ok(match operator {
                _ if !is_parameter(written) || !ty.is_integer() || value.ty.scale == 0 => value,
                Operator::Arithmetic(_) => fraction::hide(convert(value, Type::DOUBLE), ty),
                _ => convert(value, Type::numeric(Type::MOST_DIGITS, 0)),
            })
        };
        written.iter().zip(bound).map(typed).collect()
    }

    /// `= ?` with a NULL means `IS NULL`: programs find the row to update by its old values that way.
    pub(super) fn null_test(
        &self,
        scope: &Scope,
        how: Comparison,
        written: &[syntax::Expr],
        bound: &[Expr],
    ) -> Option<Expr> {
        let null = (0..2).rfind(|&nth| is_parameter(&written[nth]) && is_null_literal(&bound[nth]))?;
        let tested = bound[1 - null].clone();
        let is_null =
            if matches!(written[1 - null].kind, Kind::Column { .. }) && self.has_blanks_for_null(scope, &tested) {
                is_empty_unless_in_filter(tested)
            } else {
                call(Op::IsNull, vec![tested], Type::LOGICAL)
            };
        match how {
            Comparison::Equal => Some(is_null),
            Comparison::NotEqual => Some(call(Op::Not, vec![is_null], Type::LOGICAL)),
            _ => None,
        }
    }
}
