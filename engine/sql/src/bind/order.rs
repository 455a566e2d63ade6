//! ORDER BY. The vendor's engine sorts in several ways, which differ in where NULLs, blanks and ties go.

use apace_columns::{Blanks, KeyRule, Order};
use apace_expr::{Expr, Slot, Type};
use apace_table::{Table, TableType};
use apace_value::{Error, FieldType, Result, ace};

use super::Binder;
use super::expr::Place;
use super::scope::Scope;
use super::select::Column;
use crate::plan::Plan;
use crate::syntax::{self, Kind, Limit, Operator, OrderItem};

#[derive(Clone, Debug)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    /// Whether it could be an xBase index key.
    is_expressible: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// An index on the table, where a blank is 0.
    TableIndex,
    /// An index on the result, where a blank has become NULL.
    ResultIndex,
    /// A sort of its own, with NULL and blank as the least values.
    Sort,
}

/// The select-list column that an ORDER BY or GROUP BY item means by position or by name.
pub fn selected_column(item: &syntax::Expr, columns: &[Column]) -> Result<Option<usize>> {
    let fault = |code| Err(Error::new(code, format!("A position must be from 1 to {}", columns.len())).at(item.at));
    match item.kind {
        Kind::Column { table: None, name } => {
            let named =
                |is_alias| columns.iter().position(|column| column.is_alias == is_alias && name.is(&column.name));
            Ok(named(true).or_else(|| named(false).filter(|_| !name.is(super::select::UNNAMED))))
        }
        Kind::Number(digits) if digits.iter().all(u8::is_ascii_digit) => {
            match String::from_utf8_lossy(digits).parse::<usize>() {
                Ok(0) => fault(ace::AE_SQL_BAD_COLUMN_POSITION),
                Ok(position) if position <= columns.len() => Ok(Some(position - 1)),
                _ => fault(ace::AE_SQL_BAD_ORDER_POSITION),
            }
        }
        Kind::Apply(Operator::Negate, [syntax::Expr { kind: Kind::Number(_), .. }]) => {
            fault(ace::AE_SQL_BAD_COLUMN_POSITION)
        }
        _ => Ok(None),
    }
}

/// A CDX or NTX key joins its parts as text, which numbers do not survive.
pub fn fits_table_index(keys: &[SortKey], table: &Table) -> bool {
    let joins_any_type = matches!(table.options().table_type, TableType::Vfp | TableType::Adt);
    keys.iter().all(|key| key.is_expressible && (keys.len() == 1 || joins_any_type || !key.expr.ty.is_number()))
}

impl Binder<'_> {
    pub(super) fn sort_keys(
        &mut self,
        scope: &mut Scope,
        items: &[OrderItem],
        columns: &[Column],
    ) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        for item in items {
            let before = self.inexpressible;
            let expr = match selected_column(&item.expr, columns)? {
                Some(column) => {
                    self.inexpressible += usize::from(!columns[column].is_expressible);
                    columns[column].expr.clone()
                }
                None => self.expr(scope, &item.expr, Place::Output)?,
            };
            // The vendor's engine heeds letter case even where an ORDER BY item says not to.
            let is_collated = matches!(item.expr.kind, Kind::Apply(Operator::Function(name), _) if name.is(b"COLLATE"));
            let expr = if is_collated && expr.ty.kind == FieldType::CiChar {
                Expr { ty: Type { kind: FieldType::Char, ..expr.ty }, ..expr }
            } else {
                expr
            };
            // An index can have a raw field, though a filter cannot.
            let is_expressible = self.inexpressible == before || expr.as_column().is_some();
            keys.push(SortKey { is_expressible, ..sort_key(expr, item)? });
        }
        Ok(keys)
    }

    /// Sorts and limits the rows, and keeps only what `outputs` read: those are computed for the rows that remain.
    pub(super) fn arrange(
        &mut self,
        plan: Plan,
        keys: &[SortKey],
        method: Method,
        limit: Option<Limit>,
        outputs: &[&Expr],
    ) -> Plan {
        if keys.is_empty() && limit.is_none() {
            return plan;
        }
        let mut kept = Vec::new();
        outputs.iter().for_each(|output| keep_columns(output, &mut kept));
        kept.retain(|&(slot, _)| !self.is_parameter(slot));
        // An index is descending as a whole if all its keys are, and is then read from its end.
        let is_reversed = method != Method::Sort && keys.iter().all(|key| key.descending);
        let mut order = Order { keys: Vec::new(), reverses_ties: is_reversed };
        for key in keys {
            let slot = self.own_slot(&key.expr).unwrap_or_else(|| self.new_slot());
            if kept.iter().all(|known| known.0 != slot) {
                kept.push((slot, key.expr.clone()));
            }
            let nulls_first = !key.descending || method != Method::Sort && !is_reversed;
            let blanks = if method == Method::TableIndex { Blanks::AsZero } else { Blanks::AsNull };
            let rule = KeyRule { descending: key.descending, nulls_first, blanks, collation: self.collation() };
            order.keys.push((slot, key.expr.ty, rule));
        }
        let plan = Plan::Project(plan.into(), kept);
        if keys.is_empty() { plan } else { Plan::Sort(plan.into(), order) }.limit(limit)
    }
}

pub fn sort_key(expr: Expr, item: &OrderItem) -> Result<SortKey> {
    if expr.ty.kind.is_in_memo_file() {
        return Err(Error::new(ace::AE_SQL_NOT_SORTABLE, "Cannot sort by a memo").at(item.expr.at));
    }
    Ok(SortKey { expr, descending: item.descending, is_expressible: false })
}

fn keep_columns(expr: &Expr, kept: &mut Vec<(Slot, Expr)>) {
    match expr.as_column() {
        Some(slot) if kept.iter().all(|known| known.0 != slot) => kept.push((slot, expr.clone())),
        _ => expr.operands().iter().for_each(|operand| keep_columns(operand, kept)),
    }
}
