//! UNION and UNION ALL.

use apace_expr::{Class, Expr, Node, Op, Type, Value};
use apace_value::{Error, Result, ace};

use super::expr::{convert, is_null_literal};
use super::order::{Method, selected_column, sort_key};
use super::select::{Clauses, Column, Rows};
use super::{Binder, typing};
use crate::plan::Plan;
use crate::syntax::{Kind, Query, Select};

impl Binder<'_> {
    pub(super) fn union(&mut self, query: &Query) -> Result<Rows> {
        let selects: Vec<Clauses> =
            query.selects.iter().map(|select| self.clauses(select, &[])).collect::<Result<_>>()?;
        let types = common_types(&selects, query.selects)?;
        let first = selects[0].columns.clone();
        let shared: Vec<Expr> = types.into_iter().map(|ty| Expr::column(self.new_slot(), ty)).collect();
        let mut columns: Vec<_> =
            first.iter().zip(&shared).map(|(column, expr)| Column { expr: expr.clone(), ..column.clone() }).collect();
        // With an ORDER BY, the first select's TOP is the whole union's.
        let top = query.selects[0].top.filter(|_| !query.order.is_empty());
        let any_column = |test: fn(&Column) -> bool| -> Vec<bool> {
            (0..first.len()).map(|nth| selects.iter().any(|own| test(&own.columns[nth]))).collect()
        };
        let has_computed = any_column(|column| !is_copied(&column.expr));
        let has_other_than_fields = any_column(|column| column.field.is_none());
        let mut branches = Vec::new();
        for (mut clauses, select) in selects.into_iter().zip(query.selects) {
            for (column, shared) in
                clauses.columns.iter_mut().zip(&shared).filter(|(column, _)| is_null_literal(&column.expr))
            {
                column.expr.ty = shared.ty;
            }
            let is_merged = branches.len() < query.distinct_selects;
            let blankable: Vec<_> = clauses.columns.iter().map(|column| clauses.is_blankable(column)).collect();
            let Rows { plan, outputs, .. } =
                self.static_rows(clauses, select.top.filter(|_| top.is_none() || !branches.is_empty()))?;
            let converted = outputs.iter().zip(&shared).enumerate().filter_map(|(nth, (own, shared))| {
                let value = Expr::column(own.slot, own.ty);
                // Beside computed values, the vendor's union shows a blank number as 0 and blank text as NULL.
                let value = match own.ty.class() {
                    _ if !blankable[nth] || own.ty != shared.ty => convert(value, shared.ty),
                    Class::Exact if has_computed[nth] => Expr::call(Op::Convert, vec![value], own.ty),
                    Class::Date if has_other_than_fields[nth] => Expr::call(Op::Convert, vec![value], own.ty),
                    Class::Text if is_merged && first[nth].field.is_none() => empty_as_null(value),
                    _ => value,
                };
                Some((shared.as_column()?, value))
            });
            branches.push(Plan::Project(plan.into(), converted.collect()));
        }
        if query.distinct_selects > 0 {
            let mut distinct = self.distinct(shared.clone(), query.selects[0].at)?;
            distinct.keys.iter_mut().for_each(|(slot, key, _)| *slot = key.as_column().unwrap_or(*slot));
            let merged = Plan::Chain(branches.drain(..query.distinct_selects).collect());
            branches.insert(0, Plan::Group(merged.into(), distinct));
        }
        let mut keys = Vec::new();
        for item in query.order {
            let column = match (selected_column(&item.expr, &columns)?, item.expr.kind) {
                (Some(column), _) => Some(column),
                // An aliased column still answers to its own name.
                (None, Kind::Column { name, .. }) => written_names(&query.selects[0])
                    .and_then(|names| names.iter().position(|own| own.is_some_and(|own| name.is(own)))),
                (None, _) => None,
            };
            let column = column.ok_or_else(|| {
                Error::new(ace::AE_SQL_NOT_SORTABLE, "A union sorts only by the columns of its first select")
                    .at(item.expr.at)
            })?;
            keys.push(sort_key(shared[column].clone(), item)?);
        }
        let plan = if branches.len() == 1 { branches.remove(0) } else { Plan::Chain(branches) };
        let plan =
            self.arrange(plan, &keys, Method::ResultIndex, top.or(query.limit), &shared.iter().collect::<Vec<_>>());
        Ok(self.output(plan.limit(top.and(query.limit)), std::mem::take(&mut columns)))
    }
}

/// For each item that is a plain column, its name. `None` with a star, which shifts the positions.
fn written_names<'a>(select: &Select<'a>) -> Option<Vec<Option<&'a [u8]>>> {
    let name = |item: &crate::syntax::Item<'a>| match item {
        crate::syntax::Item::Expr { expr, .. } => {
            Some(if let Kind::Column { name, .. } = expr.kind { Some(name.text) } else { None })
        }
        crate::syntax::Item::Star { .. } => None,
    };
    select.items.iter().map(name).collect()
}

fn common_types(bound: &[Clauses], selects: &[Select]) -> Result<Vec<Type>> {
    let mut types: Vec<Option<Type>> = vec![None; bound[0].columns.len()];
    for (clauses, select) in bound.iter().zip(selects) {
        if clauses.columns.len() != types.len() {
            let detail =
                format!("This select has {} columns, but the union's first has {}", clauses.columns.len(), types.len());
            return Err(Error::new(ace::AE_SQL_UNION_COLUMN_COUNT, detail).at(select.at));
        }
        for (nth, (common, column)) in
            types.iter_mut().zip(&clauses.columns).enumerate().filter(|(_, (_, column))| !is_null_literal(&column.expr))
        {
            let (so_far, own) = (common.unwrap_or(column.expr.ty), column.expr.ty);
            let mismatch = || {
                Error::new(
                    ace::AE_SQL_TYPE_NOT_ALLOWED,
                    format!("Column {} of the union is both {:?} and {:?}", nth + 1, so_far.kind, own.kind),
                )
            };
            *common = Some(typing::union(so_far, own).ok_or_else(|| mismatch().at(select.at))?);
        }
    }
    Ok(types.into_iter().map(|ty| ty.unwrap_or(Type::INTEGER)).collect())
}

fn empty_as_null(value: Expr) -> Expr {
    let (ty, is_empty) = (value.ty, Expr::call(Op::IsEmpty, vec![value.clone()], Type::LOGICAL));
    Expr { node: Node::Case(vec![is_empty, Expr::constant(Value::Null, ty), value]), ty }
}

/// Whether it is a column, or a choice among columns.
fn is_copied(expr: &Expr) -> bool {
    match &expr.node {
        Node::Case(parts) => parts.iter().skip(1).step_by(2).chain(parts.last()).all(is_copied),
        _ => expr.as_column().is_some() || is_null_literal(expr),
    }
}
