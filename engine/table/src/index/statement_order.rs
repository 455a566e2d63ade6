//! The index order that stands for a live cursor's ORDER BY. Moves do without it, so it is made only on request.

use std::path::PathBuf;

use apace_expr::{Class, Expr, Node, Op, Value};
use apace_storage::index::{Definition, IndexFormat};
use apace_value::Result;

use super::progress::Progress;
use super::{IndexOrder, OrderId};
use crate::{Cursor, RowRules, Table, TableType};

const NAME: &str = "TIM_FILE";

/// SQL's functions that give the same keys in xBase, and their names there.
const FUNCTIONS: [(&[&str], &str); 8] = [
    (&["UPPER", "UCASE"], "Upper"),
    (&["LOWER", "LCASE"], "Lower"),
    (&["SUBSTRING", "SUBSTR"], "SubStr"),
    (&["LEFT"], "Left"),
    (&["RIGHT"], "Right"),
    (&["DTOS"], "DtoS"),
    (&["YEAR"], "Year"),
    (&["MONTH"], "Month"),
];

fn call(name: &str, arguments: &[u8]) -> Vec<u8> {
    [name.as_bytes(), b"(", arguments, b")"].concat()
}

fn in_xbase(expr: &Expr, rules: &RowRules, table: &Table) -> Option<Vec<u8>> {
    let joined = |operands: &[Expr], separator: &[u8]| {
        let texts = operands.iter().map(|operand| in_xbase(operand, rules, table));
        Some(texts.collect::<Option<Vec<_>>>()?.join(separator))
    };
    match &expr.node {
        Node::Column(slot) => {
            let field = rules.inputs.iter().find(|input| input.0 == *slot)?.1.field()?;
            Some(table.layout().fields.get(field)?.name.clone())
        }
        Node::Constant(Value::Null) => None,
        Node::Constant(value) if expr.ty.is_number() => Some(value.double().to_string().into()),
        Node::Call(Op::Concatenate, operands) => joined(operands, b"+"),
        Node::Call(Op::Function(function), operands) => {
            let is_named = |names: &[&str]| function.name().split(' ').any(|name| names.contains(&name));
            Some(call(FUNCTIONS.iter().find(|known| is_named(known.0))?.1, &joined(operands, b",")?))
        }
        _ => None,
    }
}

/// The key's expression, and whether the order is descending.
fn key_of(rules: &RowRules, table: &Table) -> Option<(Vec<u8>, bool)> {
    let (order, keys) = rules.order.as_ref()?;
    let is_mixed = !order.reverses_ties && order.keys.iter().any(|key| key.2.descending);
    let joins_as_text = match table.options().table_type {
        TableType::Adt => false,
        TableType::Vfp => !is_mixed && keys.iter().all(|key| matches!(key.ty.class(), Class::Text | Class::Date)),
        TableType::Cdx | TableType::Ntx => true,
    };
    let parts = keys.iter().zip(&order.keys).map(|(key, (.., rule))| {
        let mut text = in_xbase(key, rules, table)?;
        if joins_as_text && keys.len() > 1 && key.ty.class() == Class::Date {
            text = call("DtoS", &text);
        }
        Some(if is_mixed && rule.descending { call("Descend", &text) } else { text })
    });
    Some((parts.collect::<Option<Vec<_>>>()?.join(if joins_as_text { &b'+' } else { &b';' }), order.reverses_ties))
}

impl Cursor {
    /// One of the table's own orders, or else a new one in the folder that `folder` makes.
    /// `None` without an ORDER BY, or if no index key can say it.
    pub fn statement_order(&mut self, folder: impl FnOnce() -> Result<PathBuf>) -> Result<Option<OrderId>> {
        let (Some(rules), Some(table)) = (self.row_rules(), self.table().cloned()) else { return Ok(None) };
        let Some((expression, is_descending)) = key_of(rules, &table) else { return Ok(None) };
        let format = table.usual_index_format();
        let collation = table.collation_in_header(None);
        let definition =
            Definition { name: NAME.into(), expression, is_descending, collation, ..Definition::default() };
        let Ok(plan) = self.plan_order(definition, format, false) else { return Ok(None) };
        let is_same = |order: &IndexOrder| {
            order.complete_key().is_some_and(|key| key.expr() == plan.keys.expression.expr())
                && order.collation() == plan.keys.collation
                && order.definition().is_descending == is_descending
        };
        if let Some(open) = self.orders().find(|open| is_same(&open.order)) {
            return Ok(Some(open.id));
        }
        let path = folder()?.join(NAME).with_extension(format.extension());
        let format = if format.is_adi() { IndexFormat::adi_for(plan.definition.key_length) } else { format };
        let built = plan.finish(plan.scan(&table, &mut Progress::new(false))?)?;
        let (file, tag) = self.create_file(&table, &path, format, built)?;
        self.orders.statement_file = Some(file.id());
        Ok(Some(self.orders.add(IndexOrder::bind(&table, file, tag, &self.orders.settings, false))))
    }

    /// Makes the next move follow that order if it has a scope.
    pub fn select_order_if_scoped(&mut self, id: OrderId) {
        if !self.is_in_index_order() && self.orders.open.iter().any(|open| open.id == id && open.has_scope()) {
            _ = self.select_order(id);
        }
    }
}
