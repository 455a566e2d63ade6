//! The comparison operators. Wherever the test is the same, they become the tree's own, which scans run as vectors.

use apace_value::Result;

use super::bind::{Binder, computed, logical, text_constant, wrong_types};
use super::letter_case::{check_alike, ignores_case};
use super::{Operator, Term};
use crate::scalar::numbers;
use crate::{Class, Comparison, Expr, Op, Type, Value};

impl Binder<'_> {
    pub fn compare(&self, operator: Operator, left: Term, right: Term) -> Result<Expr> {
        let how = if let Operator::Compare(how) = operator { how } else { Comparison::Equal };
        let is_equality = matches!(how, Comparison::Equal | Comparison::NotEqual);
        if self.options.is_adt && is_equality && operator != Operator::Within && (left.is_null() || right.is_null()) {
            let is_null = logical(Op::IsNull, vec![if right.is_null() { left.expr } else { right.expr }]);
            return Ok(if how == Comparison::Equal { is_null } else { logical(Op::Not, vec![is_null]) });
        } else if left.is_null() || right.is_null() {
            return Ok(Expr::constant(Value::Null, Type::LOGICAL));
        }
        let operands = match (left.class(), right.class()) {
            (Class::Text, Class::Text) => {
                check_alike(&left.expr, &right.expr)?;
                return Ok(self.compare_texts(operator, left, right));
            }
            _ if operator == Operator::Within => None,
            (Class::Logical, _) | (_, Class::Logical) if !is_equality => None,
            (Class::Logical, Class::Double) | (Class::Double, Class::Logical) if operator != Operator::Identical => {
                Some([left, right].map(|side| {
                    computed("as number", vec![side.expr], Type::DOUBLE, |side| Ok(Value::Double(side[0].double())))
                }))
            }
            (Class::Double, Class::Double) => Some(self.alike_numbers(left.expr, right.expr)),
            (one, other) if one == other => Some([left.expr, right.expr]),
            (Class::Text, _) | (Class::Timestamp, Class::Date) => {
                self.as_moment(left, right.class()).map(|left| [left, right.expr])
            }
            _ => self.as_moment(right, left.class()).map(|right| [left.expr, right]),
        };
        Ok(logical(Op::Compare(how), operands.ok_or_else(|| wrong_types(operator.symbol()))?.into()))
    }

    /// Text as a date, time or timestamp, or a timestamp as a date.
    fn as_moment(&self, term: Term, wanted: Class) -> Option<Expr> {
        let function = match (term.class(), wanted) {
            (Class::Text, Class::Date) => "CTOD",
            (Class::Text, Class::Time) => "CTOT",
            (Class::Text, Class::Timestamp) => "CTOTS",
            (Class::Timestamp, Class::Date) => "TSTOD",
            _ => return None,
        };
        Some(self.folded(self.apply(function, vec![term]).ok()?.expr))
    }

    /// A constant takes the other side's kind of number.
    fn alike_numbers(&self, left: Expr, right: Expr) -> [Expr; 2] {
        let exact = |number: &Expr| match number.as_constant() {
            Some(Value::Double(value)) => numbers::exact(&value.to_string()).map(super::bind::number_constant),
            _ => (number.ty.class() == Class::Exact).then(|| number.clone()),
        };
        match (exact(&left), exact(&right)) {
            (Some(left), Some(right)) => [left, right],
            _ => [self.as_double(left), self.as_double(right)],
        }
    }

    fn compare_texts(&self, operator: Operator, left: Term, right: Term) -> Expr {
        let ignores_case = [&left, &right].iter().any(|side| ignores_case(&side.expr));
        let [left, right] =
            [left, right].map(|side| if ignores_case { Term::plain(self.folded(lowered(side))) } else { side });
        let widths = left.fixed_length().zip(right.fixed_length());
        let is_even = widths.is_some_and(|(left, right)| left == right);
        let prefix = right.expr.as_constant().map(Value::bytes);
        match (operator, left.fixed_length().zip(prefix)) {
            (Operator::Compare(how), _) if self.options.exact || is_even => {
                logical(Op::Compare(how), vec![left.expr, right.expr])
            }
            (Operator::Compare(how), Some((width, prefix))) if prefix.len() < width => {
                compare_prefix(how, left.expr, width, prefix)
            }
            (Operator::Compare(how), _) => test(format!("prefix {how:?}"), left, right, move |left, right| {
                how.holds(left[..left.len().min(right.len())].cmp(right))
            }),
            (Operator::Within, _) => test("$", left, right, |part, whole| memchr::memmem::find(whole, part).is_some()),
            _ if is_even => logical(Op::Compare(Comparison::Equal), vec![left.expr, right.expr]),
            _ => test("==", left, right, |left, right| left == right),
        }
    }
}

fn lowered(text: Term) -> Expr {
    let ty = super::bind::text_type(text.fixed_length());
    computed("LOWER", vec![text.expr], ty, |text| Ok(text[0].bytes().to_ascii_lowercase().into()))
}

fn test(
    name: impl Into<String>,
    left: Term,
    right: Term,
    holds: impl Fn(&[u8], &[u8]) -> bool + Send + Sync + 'static,
) -> Expr {
    computed(name, vec![left.expr, right.expr], Type::LOGICAL, move |texts| {
        Ok(Value::Logical(holds(texts[0].bytes(), texts[1].bytes())))
    })
}

/// The texts that start with a prefix lie between it filled up with the least byte, and with the greatest.
fn compare_prefix(how: Comparison, text: Expr, width: usize, prefix: &[u8]) -> Expr {
    let filled = |filler: u8| text_constant([prefix, &vec![filler; width - prefix.len()]].concat());
    match how {
        Comparison::Equal => logical(Op::Between, vec![text, filled(0), filled(u8::MAX)]),
        Comparison::NotEqual => logical(Op::Not, vec![compare_prefix(Comparison::Equal, text, width, prefix)]),
        Comparison::Less | Comparison::AtLeast => logical(Op::Compare(how), vec![text, filled(0)]),
        Comparison::AtMost | Comparison::Greater => logical(Op::Compare(how), vec![text, filled(u8::MAX)]),
    }
}
