//! Subqueries in expressions. Each becomes a function of the outer values that it names.

use apace_columns::{Aggregate, Grouping, Measure};
use apace_expr::{Comparison, Expr, Node, Op, Slot, Type, Value};
use apace_value::{Error, FieldType, Result, ace};

use super::expr::call;
use super::scope::{Enclosing, Scope};
use super::{Binder, typing};
use crate::functions::fraction;
use crate::plan::Plan;
use crate::subquery;
use crate::syntax::{self, Query, Subquery};

fn test(op: Op, operand: Expr) -> Expr {
    call(op, vec![operand], Type::LOGICAL)
}

/// Has the plan give its only column with the fraction that it may hide.
fn with_fraction(plan: &mut Plan, column: Expr) -> Expr {
    if let Plan::Project(_, outputs) = plan
        && let [(slot, value)] = &mut outputs[..]
        && let Some(double) = fraction::hidden(value).cloned()
    {
        *value = double;
        return Expr::column(*slot, value.ty);
    }
    column
}

struct Inner {
    plan: Plan,
    parameters: Vec<(Slot, Expr)>,
}

impl Binder<'_> {
    /// `compared` is the left side of ANY or ALL.
    pub(super) fn subquery(
        &mut self,
        scope: &mut Scope,
        kind: Subquery,
        query: &Query,
        compared: Option<(&syntax::Expr, Expr)>,
    ) -> Result<Expr> {
        self.inexpressible += 1;
        self.enclosing.push(Enclosing { scope: std::mem::take(scope), parameters: Vec::new() });
        let rows = self.query_rows(query);
        let Enclosing { scope: around, parameters } = self.enclosing.pop().expect("it was pushed above");
        *scope = around;
        let rows = rows?;
        let mut inner = Inner { plan: rows.plan, parameters };
        let value = match (&rows.outputs[..], kind) {
            (_, Subquery::Exists) => return Ok(self.function(inner, None)),
            ([only], _) => Expr::column(only.slot, only.ty),
            _ => return Err(Error::new(ace::AE_SQL_SUBQUERY_COLUMNS, "The subquery must have one column")),
        };
        let compared = compared.map(|(written, bound)| self.adapted(written, bound, value.ty)).transpose()?;
        // A numeric meets the fraction only of one constant value.
        let is_listed = matches!(kind, Subquery::Any(Comparison::Equal) | Subquery::All(Comparison::NotEqual));
        let is_cut = (is_listed || !inner.parameters.is_empty())
            && compared.as_ref().is_some_and(|own| own.ty.kind == FieldType::Numeric);
        let (shown, value) = (value.ty, if is_cut { value } else { with_fraction(&mut inner.plan, value) });
        match (kind, compared) {
            (Subquery::Any(how), Some(compared)) => self.any(inner, compared, how, value),
            (Subquery::All(how), Some(compared)) => Ok(test(Op::Not, self.any(inner, compared, how.negated(), value)?)),
            _ if value.ty != shown => Ok(fraction::hide(self.function(inner, Some(value)), shown)),
            _ => Ok(self.function(inner, Some(value))),
        }
    }

    /// Gives the value of the only row, or without a `value` whether there is a row.
    fn function(&mut self, inner: Inner, value: Option<Expr>) -> Expr {
        subquery::call(inner.plan, value, inner.parameters, &mut || self.new_slot())
    }

    /// True if some row compares so. Otherwise NULL if some row is, or if the compared value is, even against no rows.
    fn any(&mut self, inner: Inner, compared: Expr, how: Comparison, value: Expr) -> Result<Expr> {
        let compared = self.comparable(compared, &value)?;
        self.count_copies(inner.plan.size() + compared.size(), 3)?;
        let with = |plan: Plan| Inner { plan, parameters: inner.parameters.clone() };
        let has_null = self.function(with(inner.plan.clone().filter(Some(test(Op::IsNull, value.clone())))), None);
        let is_unknown = Expr { node: Node::Or(vec![test(Op::IsNull, compared.clone()), has_null]), ty: Type::LOGICAL };
        let extreme = match how {
            Comparison::Less | Comparison::AtMost => Some(Aggregate::Max),
            Comparison::Greater | Comparison::AtLeast => Some(Aggregate::Min),
            Comparison::Equal | Comparison::NotEqual => None,
        };
        let slot = self.new_slot();
        let is_found = match extreme.filter(|&extreme| typing::aggregate(extreme, value.ty).is_some()) {
            Some(aggregate) => {
                let measures = vec![(slot, Measure { aggregate, ty: value.ty, argument: Some(value.clone()) })];
                let grouped = with(Plan::Group(
                    inner.plan.clone().into(),
                    Grouping { keys: Vec::new(), measures, collation: self.collation() },
                ));
                let extreme = self.function(grouped, Some(Expr::column(slot, value.ty)));
                self.compare(how, compared, extreme)?
            }
            None => {
                let matching = self.compare(how, Expr::column(slot, compared.ty), value)?;
                let mut matches = with(inner.plan.clone().filter(Some(matching)));
                matches.parameters.push((slot, compared));
                self.function(matches, None)
            }
        };
        let logical = |value| Expr::constant(value, Type::LOGICAL);
        let parts = vec![
            is_found,
            logical(Value::Logical(true)),
            is_unknown,
            logical(Value::Null),
            logical(Value::Logical(false)),
        ];
        Ok(Expr { node: Node::Case(parts), ty: Type::LOGICAL })
    }
}
