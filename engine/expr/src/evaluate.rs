//! Evaluates an expression for one row.

use apace_value::{Decimal, Error, Result, ace};

use crate::convert::convert;
use crate::{Class, Expr, Node, Op, Slot, Type, Value};

/// Text that is joined may grow to this many bytes.
const LONGEST_TEXT: usize = 256 << 20;

pub trait Row {
    fn value(&self, slot: Slot) -> Result<Value<'_>>;
}

impl Row for [Value<'_>] {
    fn value(&self, slot: Slot) -> Result<Value<'_>> {
        Ok(self[slot].borrowed())
    }
}

impl Expr {
    pub fn evaluate<'a, R: Row + ?Sized>(&'a self, row: &'a R) -> Result<Value<'a>> {
        match &self.node {
            Node::Constant(value) => Ok(value.borrowed()),
            Node::Column(slot) => row.value(*slot),
            Node::Call(op, operands) => match &operands[..] {
                [only] => op.apply(&[only.evaluate(row)?], operands, self.ty),
                [left, right] => op.apply(&[left.evaluate(row)?, right.evaluate(row)?], operands, self.ty),
                [a, b, c] => op.apply(&[a.evaluate(row)?, b.evaluate(row)?, c.evaluate(row)?], operands, self.ty),
                _ => {
                    let values: Vec<_> = operands.iter().map(|operand| operand.evaluate(row)).collect::<Result<_>>()?;
                    op.apply(&values, operands, self.ty)
                }
            },
            Node::And(terms) => until(false, terms, row),
            Node::Or(terms) => until(true, terms, row),
            Node::Case(parts) => {
                let mut parts = &parts[..];
                while let [condition, result, rest @ ..] = parts {
                    parts = if condition.evaluate(row)?.is_true() { std::slice::from_ref(result) } else { rest };
                }
                parts[0].evaluate(row)
            }
        }
    }
}

fn until<R: Row + ?Sized>(decisive: bool, terms: &[Expr], row: &R) -> Result<Value<'static>> {
    let mut undecided = Value::Logical(!decisive);
    for term in terms {
        match term.evaluate(row)? {
            Value::Null => undecided = Value::Null,
            value if value.is_true() == decisive => return Ok(Value::Logical(decisive)),
            _ => {}
        }
    }
    Ok(undecided)
}

impl Op {
    /// `values` are those of the `operands`, and `ty` is the result's type.
    pub fn apply<'a>(&self, values: &[Value<'a>], operands: &[Expr], ty: Type) -> Result<Value<'a>> {
        if values.iter().any(Value::is_null) && !self.takes_null() {
            return Ok(Value::Null);
        }
        let order = |nth: usize| {
            let is_binary = [0, nth].iter().any(|&side| operands[side].ty.class() == Class::Binary);
            if is_binary { values[0].bytes().cmp(values[nth].bytes()) } else { values[0].compare(&values[nth]) }
        };
        Ok(match self {
            Self::Arithmetic(operator) => operator.apply(&values[0], &values[1], ty)?,
            Self::Negate => match values[0] {
                Value::Double(value) => Value::Double(0.0 - value),
                _ => Value::Number(Decimal::new(-values[0].units(), ty.scale)),
            },
            Self::Convert => convert(&values[0], ty)?,
            Self::Concatenate => concatenate(values)?,
            Self::Compare(comparison) => Value::Logical(comparison.holds(order(1))),
            Self::Collated(comparison, collation) => {
                Value::Logical(comparison.holds(collation.compare(values[0].bytes(), values[1].bytes())))
            }
            Self::Between => Value::Logical(order(1).is_ge() && order(2).is_le()),
            Self::In(set) => Value::Logical(set.contains(&values[0])),
            Self::Like(pattern) => Value::Logical(pattern.matches(values[0].bytes())),
            Self::Not => Value::Logical(!values[0].is_true()),
            Self::IsNull => Value::Logical(values[0].is_null()),
            Self::IsEmpty => Value::Logical(values[0].is_empty()),
            Self::Function(function) => function.apply(values, ty)?,
        })
    }
}

fn concatenate(values: &[Value]) -> Result<Value<'static>> {
    let length: usize = values.iter().map(|value| value.bytes().len()).sum();
    let mut joined = Vec::new();
    if length > LONGEST_TEXT || joined.try_reserve_exact(length).is_err() {
        return Err(Error::new(ace::AE_SQL_STRING_TOO_LONG, format!("Joined text of {length} bytes is too long")));
    }
    values.iter().for_each(|value| joined.extend_from_slice(value.bytes()));
    Ok(joined.into())
}
