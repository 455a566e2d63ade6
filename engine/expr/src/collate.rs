//! Comparisons of text under a collation, in the quickest form that means the same.

use std::sync::Arc;

use apace_value::{Collation, FieldType, Result};

use crate::{Class, Comparison, Expr, Function, Op, Type, Value, trim_blanks};

/// Equality stays the tree's own wherever it can, since joins, sets and indexes go by that.
pub fn comparison(how: Comparison, operands: Vec<Expr>, collation: Collation) -> Expr {
    let is_text = operands.iter().all(|operand| operand.ty.class() == Class::Text);
    let is_plain = !is_text || collation.is_bytewise() || is_equality(how) && collation.is_one_to_one();
    Expr::call(if is_plain { Op::Compare(how) } else { Op::Collated(how, collation) }, operands, Type::LOGICAL)
}

/// Two columns are equal by keys that a join can hash. As in the vendor's engine, `ß` then differs from `ss`.
pub fn sql_comparison(how: Comparison, operands: Vec<Expr>, collation: Collation) -> Expr {
    let is_hashable = |operand: &Expr| operand.as_constant().is_none() && !operand.ty.kind.is_in_memo_file();
    if !(is_equality(how) && operands.iter().all(is_hashable)) {
        return comparison(how, operands, collation);
    }
    let keys = operands.into_iter().map(|text| EqualityKey { collation, heeds_length: true }.of(text));
    Expr::call(Op::Compare(how), keys.collect(), Type::LOGICAL)
}

fn is_equality(how: Comparison) -> bool {
    matches!(how, Comparison::Equal | Comparison::NotEqual)
}

/// Text whose bytes are equal just where the collation finds the given texts equal.
pub fn equality_key(text: Expr, collation: Collation) -> Expr {
    EqualityKey { collation, heeds_length: false }.of(text)
}

#[derive(Debug)]
struct EqualityKey {
    collation: Collation,
    heeds_length: bool,
}

impl EqualityKey {
    fn of(self, text: Expr) -> Expr {
        if self.collation.is_one_to_one() || text.ty.class() != Class::Text {
            return text;
        }
        // A character may sort as two letters, each with an accent.
        let width = if self.collation.has_two_levels() { 4 * text.ty.width.max(1) + 3 } else { text.ty.width };
        let ty = if text.ty.kind.is_in_memo_file() { Type::MEMO } else { Type::sized(FieldType::Varchar, width) };
        Expr::call(Op::Function(Arc::new(self)), vec![text], ty)
    }
}

impl Function for EqualityKey {
    fn name(&self) -> &str {
        if self.heeds_length { "collated with length" } else { "collated" }
    }

    fn apply<'a>(&self, operands: &[Value<'a>], _: Type) -> Result<Value<'a>> {
        let text = trim_blanks(operands[0].bytes());
        if !self.collation.has_two_levels() {
            return Ok(self.collation.unify(text).into());
        }
        let mut key = Vec::with_capacity(2 * text.len() + 4);
        self.collation.append_key(if text.is_empty() { b" " } else { text }, &mut key);
        if self.heeds_length {
            key.extend((text.len() as u16).to_be_bytes());
        }
        // A last byte must not pass for padding.
        key.push(0);
        Ok(key.into())
    }
}
