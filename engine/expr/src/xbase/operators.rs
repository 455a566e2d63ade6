//! The operators on numbers, dates and text.

use apace_value::{Date, Decimal, FieldType, Result};

use super::bind::{Binder, computed, number_constant, text_type, wrong_types};
use super::key_width::JOIN;
use super::letter_case::check_alike;
use super::{Fault, Operator, Term};
use crate::{Arithmetic, Class, Expr, Node, Op, Type, Value, divide_units, trim_blanks};

/// The name of `-` on text.
pub(super) const CLOSE_UP: &str = "-";
/// A quotient of literals is exact if it ends within this many decimals.
const MOST_QUOTIENT_DECIMALS: u8 = 15;

impl Binder<'_> {
    pub fn operate(&self, operator: Operator, left: Term, right: Term) -> Result<Term> {
        use {Arithmetic as A, Class as C, Operator as O};
        if [&left, &right].iter().any(|term| term.ty().kind.is_in_memo_file()) {
            return Err(wrong_types(operator.symbol()));
        }
        let expr = match (operator, left.class(), right.class()) {
            (O::Compare(_) | O::Identical | O::Within, ..) => self.compare(operator, left, right)?,
            (O::Join, ..) => self.join(left.expr, right.expr)?,
            (O::Arithmetic(how), C::Double, C::Double) => return Ok(self.calculate(how, left, right)),
            (O::Power, C::Double, C::Double) => return Ok(Term::number(power(left, right), self.options.decimals)),
            (O::Arithmetic(how @ (A::Add | A::Subtract)), C::Text, C::Text) => {
                check_alike(&left.expr, &right.expr)?;
                concatenate(how, left, right)
            }
            (O::Arithmetic(how @ (A::Add | A::Subtract)), C::Date, C::Double) => move_date(how, left, right),
            (O::Arithmetic(A::Add), C::Double, C::Date) => move_date(A::Add, right, left),
            (O::Arithmetic(A::Subtract), C::Date, C::Date) => {
                computed("days between", vec![left.expr, right.expr], Type::DOUBLE, |dates| {
                    Ok(Value::Double(dates[0].double() - dates[1].double()))
                })
            }
            _ => return Err(wrong_types(operator.symbol())),
        };
        Ok(Term::plain(expr))
    }

    /// Literals are exact among themselves, so `0.1 + 0.2 = 0.3`. All other arithmetic is in doubles.
    fn calculate(&self, how: Arithmetic, left: Term, right: Term) -> Term {
        if let (Some(Value::Number(left)), Some(Value::Number(right))) =
            (left.expr.as_constant(), right.expr.as_constant())
            && let Some(result) = exactly(how, *left, *right)
        {
            return Term::number(number_constant(result), result.scale.into());
        }
        let decimals = match how {
            Arithmetic::Add | Arithmetic::Subtract => left.shown.1.max(right.shown.1),
            Arithmetic::Multiply => left.shown.1.saturating_add(right.shown.1).min(u8::MAX.into()),
            Arithmetic::Divide | Arithmetic::Remainder => self.options.decimals,
        };
        let operands = vec![self.as_double(left.expr), self.as_double(right.expr)];
        Term::number(Expr::call(Op::Arithmetic(how), operands, Type::DOUBLE), decimals)
    }

    pub fn as_double(&self, number: Expr) -> Expr {
        if number.ty == Type::DOUBLE {
            number
        } else {
            self.folded(Expr::call(Op::Convert, vec![number], Type::DOUBLE))
        }
    }

    /// Each part as bytes that sort in its order. An index lays its keys out itself, from [`super::joined_parts`].
    fn join(&self, left: Expr, right: Expr) -> Result<Expr> {
        if !self.options.joins {
            return Err(Fault::Operator.compiling("Only Visual FoxPro and ADT tables have the ; operator"));
        }
        let mut parts = super::joined_parts(&left).map_or_else(|| vec![left.clone()], <[Expr]>::to_vec);
        parts.push(right);
        Ok(computed(JOIN, parts, Type::plain(FieldType::Raw), |parts| {
            let sortable = |part: &Value| match part {
                Value::Bytes(bytes) => bytes.to_vec(),
                _ if part.double() < 0.0 => (!part.double().to_bits()).to_be_bytes().into(),
                _ => (part.double().to_bits() | 1 << 63).to_be_bytes().into(),
            };
            Ok(parts.iter().flat_map(sortable).collect::<Vec<u8>>().into())
        }))
    }
}

fn exactly(how: Arithmetic, left: Decimal, right: Decimal) -> Option<Decimal> {
    let scale = match how {
        Arithmetic::Add | Arithmetic::Subtract => left.scale.max(right.scale),
        Arithmetic::Multiply => left.scale + right.scale,
        Arithmetic::Remainder => return None,
        Arithmetic::Divide => (0..=MOST_QUOTIENT_DECIMALS).find(|&scale| {
            let product = divide_units(left, right, scale).and_then(|units| units.checked_mul(right.units));
            product.is_some_and(|units| {
                Value::Number(Decimal::new(units, scale + right.scale)).compare(&Value::Number(left)).is_eq()
            })
        })?,
    };
    let ty = Some(Type::numeric(Type::MOST_DIGITS, scale)).filter(|ty| ty.whole_digits() > 0)?;
    how.apply(&Value::Number(left), &Value::Number(right), ty).ok().map(|result| result.decimal())
}

/// A power that has no real value is 0.
fn power(base: Term, exponent: Term) -> Expr {
    computed("^", vec![base.expr, exponent.expr], Type::DOUBLE, |operands| {
        let (base, exponent) = (operands[0].double(), operands[1].double());
        let result = base.powf(exponent);
        Ok(Value::Double(if result.is_nan() || base == 0.0 && exponent < 0.0 { 0.0 } else { result }))
    })
}

fn move_date(how: Arithmetic, date: Term, days: Term) -> Expr {
    computed(format!("{how:?} days"), vec![date.expr, days.expr], Type::DATE, move |operands| {
        Ok(Value::Date(Date(how.on_doubles(operands[0].double(), operands[1].double()) as i32)))
    })
}

fn concatenate(how: Arithmetic, left: Term, right: Term) -> Expr {
    let ty = text_type(left.fixed_length().zip(right.fixed_length()).and_then(|(left, right)| left.checked_add(right)));
    if how == Arithmetic::Subtract {
        return computed(CLOSE_UP, vec![left.expr, right.expr], ty, |texts| {
            let (left, right) = (texts[0].bytes(), texts[1].bytes());
            let mut joined = [trim_blanks(left), right].concat();
            joined.resize(left.len() + right.len(), b' ');
            Ok(joined.into())
        });
    }
    let mut parts = match left.expr.node {
        Node::Call(Op::Concatenate, parts) => parts,
        _ => vec![left.expr],
    };
    parts.push(right.expr);
    Expr::call(Op::Concatenate, parts, ty)
}
