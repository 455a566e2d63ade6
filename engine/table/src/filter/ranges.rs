//! Finds rows by the key ranges of open orders. A range that is open at one end is left to a scan, which is quicker.

use std::ops::Bound::Included;
use std::sync::Arc;

use apace_expr::xbase::{ignores_case, joined_parts};
use apace_expr::{Class, Comparison, Expr, Node, Op, Value};
use apace_storage::index::IndexFormat;
use apace_value::{Collation, FieldType, Result};

use super::RowBits;
use crate::{Cursor, ExpressionSettings, IndexOrder, Purpose, Table};

/// Every kind of numeric key holds this.
const LARGEST_BOUND: f64 = i32::MAX as f64;

pub(super) struct Found {
    pub rows: RowBits,
    /// Otherwise some of the rows may fail the condition.
    pub is_exact: bool,
}

/// What one comparison says of a value. Both ends are included.
struct Limits<'a> {
    value: &'a Expr,
    low: Option<&'a Value<'static>>,
    high: Option<&'a Value<'static>>,
    is_exact: bool,
    collation: Collation,
}

fn limits(test: &Expr) -> Option<Limits<'_>> {
    let Node::Call(op, operands) = &test.node else { return None };
    let (value, bound) = (operands.first()?, operands.get(1)?.as_constant()?);
    let (op, collation) = match *op {
        Op::Collated(how, collation) => (&Op::Compare(how), collation),
        _ => (op, Collation::BYTES),
    };
    let (low, high) = match op {
        Op::Between => (Some(bound), Some(operands[2].as_constant()?)),
        Op::Compare(Comparison::Equal) => (Some(bound), Some(bound)),
        Op::Compare(Comparison::AtLeast | Comparison::Greater) => (Some(bound), None),
        Op::Compare(Comparison::AtMost | Comparison::Less) => (None, Some(bound)),
        _ => return None,
    };
    let is_exact = !matches!(op, Op::Compare(Comparison::Greater | Comparison::Less));
    Some(Limits { value, low, high, is_exact, collation })
}

/// The bound in the form of the value's keys, and whether it is still the same.
fn key_bound(value: &Expr, bound: &Value) -> Option<(Value<'static>, bool)> {
    let is_same = match value.ty.class() {
        Class::Text if value.ty.kind == FieldType::Char => {
            let mut text = bound.bytes().to_vec();
            text.resize(value.ty.width as usize, b' ');
            return Some((text.into(), bound.bytes().len() <= value.ty.width as usize));
        }
        Class::Date => true,
        Class::Exact if bound.double().abs() < LARGEST_BOUND => bound.decimal().scale <= value.ty.scale.min(5),
        Class::Double | Class::Time | Class::Timestamp => true,
        _ => return None,
    };
    Some((bound.clone().into_owned(), is_same))
}

fn first_part(key: &Expr) -> &Expr {
    joined_parts(key).map_or(key, |parts| &parts[0])
}

/// Text that ignores letter case is lowered in a key, as it is for a comparison.
fn is_keyed_as(part: &Expr, value: &Expr) -> bool {
    match &value.node {
        Node::Call(Op::Function(function), text) if function.name() == "LOWER" && ignores_case(part) => {
            text[0] == *part
        }
        _ => part == value && !ignores_case(part),
    }
}

struct Orders<'a> {
    table: &'a Table,
    orders: Vec<Arc<IndexOrder>>,
    rows: u32,
}

impl Orders<'_> {
    fn order_for(&self, value: &Expr) -> Option<&IndexOrder> {
        let serves = |order: &&Arc<IndexOrder>| {
            order.complete_key().is_some_and(|key| {
                let is_long_enough = order.definition().key_length >= value.ty.width as usize;
                let leads = matches!(&key.expr().node, Node::Call(Op::Concatenate, parts) if parts[0] == *value);
                let is_first_part = order.format().is_adi() && is_keyed_as(first_part(key.expr()), value);
                (key.expr() == value && !ignores_case(value) || leads && !key.can_be_null() || is_first_part)
                    && (value.ty.class() != Class::Text || is_long_enough)
            })
        };
        // Only an ADI keeps a moment exactly.
        let is_moment = matches!(value.ty.class(), Class::Time | Class::Timestamp);
        self.orders.iter().filter(|order| !is_moment || order.format().is_adi()).find(serves).map(|order| &**order)
    }

    fn find(&self, condition: &Expr) -> Result<Option<Found>> {
        match &condition.node {
            Node::And(terms) => self.find_for_all(terms),
            Node::Or(terms) => {
                let mut union = Found { rows: RowBits::default(), is_exact: true };
                for term in terms {
                    let Some(found) = self.find(term)? else { return Ok(None) };
                    union.rows = union.rows.combined(&found.rows, |one, other| one | other);
                    union.is_exact &= found.is_exact;
                }
                Ok(Some(union))
            }
            _ => self.range(limits(condition).iter().collect(), 1),
        }
    }

    /// One range is enough: the other terms are tested on its rows.
    fn find_for_all(&self, terms: &[Expr]) -> Result<Option<Found>> {
        let terms: Vec<&Expr> = terms.iter().filter(|term| !term.as_constant().is_some_and(Value::is_true)).collect();
        let all: Vec<Limits> = terms.iter().filter_map(|term| limits(term)).collect();
        for term in &terms {
            let found = match limits(term) {
                Some(own) => self.range(all.iter().filter(|other| other.value == own.value).collect(), terms.len())?,
                None => self.find(term)?.map(|found| Found { is_exact: found.is_exact && terms.len() == 1, ..found }),
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// From limits of one value, which are among so many terms.
    fn range(&self, mut limits: Vec<&Limits>, terms: usize) -> Result<Option<Found>> {
        let Some(&&Limits { value, collation, .. }) = limits.first() else { return Ok(None) };
        limits.retain(|limits| limits.collation == collation);
        let order = |one: &&Value, other: &&Value| match value.ty.class() {
            Class::Text => collation.compare(one.bytes(), other.bytes()),
            _ => one.compare(other),
        };
        let low = limits.iter().filter_map(|limits| limits.low).max_by(order);
        let high = limits.iter().filter_map(|limits| limits.high).min_by(order);
        let [low, high] = [low, high].map(|bound| key_bound(value, bound?));
        let (Some(order), Some(low), Some(high)) = (self.order_for(value), low, high) else { return Ok(None) };
        let Some(([Some(first), Some(last)], is_same)) =
            order.covering(self.table, collation, [Some(low.0), Some(high.0)])
        else {
            return Ok(None);
        };
        let rows = RowBits(order.rows_between(Included(&first), Included(&last), self.rows)?);
        let is_exact =
            is_same && low.1 && high.1 && limits.len() == terms && limits.iter().all(|limits| limits.is_exact);
        Ok(Some(Found { rows, is_exact }))
    }
}

impl Cursor {
    /// The vendor's engine optimizes by no NTX.
    fn orders_of_all_rows(&mut self) -> Vec<Arc<IndexOrder>> {
        let has_all_rows =
            |order: &Arc<IndexOrder>| order.definition().condition.trim_ascii().is_empty() && !order.is_selective();
        let collation = self.table().map(Table::collation);
        let is_alike =
            |order: &Arc<IndexOrder>| Some(order.collation()) == collation || order.key_type() != Ok(FieldType::Char);
        let orders = self.orders().map(|open| open.order.clone()).filter(is_alike);
        orders.filter(|order| order.format() != IndexFormat::Ntx).filter(has_all_rows).collect()
    }

    pub(super) fn keys_of_all_rows(&mut self, settings: &ExpressionSettings) -> Vec<Expr> {
        let (mut orders, settings) = (self.orders_of_all_rows(), ExpressionSettings { alias: Vec::new(), ..*settings });
        // While deleted rows are hidden, an order of the others counts too.
        if !self.shows_deleted() {
            let is_wanted =
                |order: &Arc<IndexOrder>| order.holds_undeleted_rows() && order.format() != IndexFormat::Ntx;
            orders.extend(self.orders().map(|open| open.order.clone()).filter(is_wanted));
        }
        let key = |order: &Arc<IndexOrder>| {
            let text = self.charset.to_client(&order.definition().expression);
            Some(self.compile(&text, Purpose::OptimizedFilter, &settings).ok()?.expr().clone())
        };
        orders.iter().filter_map(key).collect()
    }

    /// `None` if no order serves.
    pub(super) fn rows_from_orders(&mut self, condition: &Expr) -> Result<Option<Found>> {
        // The slots of a key are the table's fields, which a live cursor may not show as they are.
        if self.table().is_none_or(|table| table.layout().fields != self.layout.fields) {
            return Ok(None);
        }
        let orders = self.orders_of_all_rows();
        Orders { table: self.own_table()?, orders, rows: self.order.source_rows }.find(condition)
    }
}
