//! The comparison operators. Wherever the test is the same, they become the tree's own, which scans run as vectors.

use apace_value::{Collation, Result};

use super::bind::{Binder, computed, logical, text_constant, wrong_types};
use super::letter_case::{check_alike, ignores_case};
use super::{Operator, Term};
use crate::scalar::numbers;
use crate::{Class, Comparison, Expr, Node, Op, Type, Value, collate};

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
        let collation = self.options.collation;
        let [left, right] = [left, right]
            .map(|side| if ignores_case { Term::plain(self.folded(lowered(side, collation))) } else { side });
        let widths = left.fixed_length().zip(right.fixed_length());
        let is_even = widths.is_some_and(|(left, right)| left == right);
        let prefix = right.expr.as_constant().map(Value::bytes);
        match (operator, left.fixed_length().zip(prefix)) {
            (Operator::Compare(how), _) if self.options.exact || is_even => {
                collate::comparison(how, vec![left.expr, right.expr], collation)
            }
            (Operator::Compare(how), Some((width, prefix))) if prefix.len() < width && !collation.has_two_levels() => {
                compare_prefix(how, left.expr, width, prefix, collation)
            }
            (Operator::Compare(how), _) if !collation.is_bytewise() => {
                test(format!("prefix {how:?}"), left, right, move |left, right| {
                    how.holds(collation.compare_start(left, right))
                })
            }
            (Operator::Compare(how), _) => test(format!("prefix {how:?}"), left, right, move |left, right| {
                how.holds(left[..left.len().min(right.len())].cmp(right))
            }),
            (Operator::Within, _) => test("$", left, right, |part, whole| memchr::memmem::find(whole, part).is_some()),
            _ if is_even => collate::comparison(Comparison::Equal, vec![left.expr, right.expr], collation),
            _ if collation.is_one_to_one() => test("==", left, right, |left, right| left == right),
            _ => test("==", left, right, move |left, right| {
                left.len() == right.len() && collation.compare(left, right).is_eq()
            }),
        }
    }
}

fn lowered(text: Term, collation: Collation) -> Expr {
    let ty = super::bind::text_type(text.fixed_length());
    computed("LOWER", vec![text.expr], ty, move |text| Ok(collation.lower(text[0].bytes()).into()))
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

/// The texts that start with a prefix lie between it filled up with the least character, and with the greatest.
fn compare_prefix(how: Comparison, text: Expr, width: usize, prefix: &[u8], collation: Collation) -> Expr {
    let filled = |filler: u8| text_constant([prefix, &vec![filler; width - prefix.len()]].concat());
    let against = |how, text| compare_prefix(how, text, width, prefix, collation);
    let [least, greatest] = collation.extremes();
    match how {
        Comparison::Equal if collation.is_one_to_one() => logical(Op::Between, vec![text, filled(0), filled(u8::MAX)]),
        Comparison::Equal => {
            let ends = vec![against(Comparison::AtLeast, text.clone()), against(Comparison::AtMost, text)];
            Expr { node: Node::And(ends), ty: Type::LOGICAL }
        }
        Comparison::NotEqual => logical(Op::Not, vec![against(Comparison::Equal, text)]),
        Comparison::Less | Comparison::AtLeast => collate::comparison(how, vec![text, filled(least)], collation),
        Comparison::AtMost | Comparison::Greater => collate::comparison(how, vec![text, filled(greatest)], collation),
    }
}
