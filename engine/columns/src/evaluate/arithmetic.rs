//! The vector paths of arithmetic and conversions. Each gives `None` where it has none.
//!
//! The operands' bounds give the result's. Where those fit 64 bits and the result's type, no row needs a check.
//! Anything that could fail is left to the row-by-row path, which names the fault.

use std::borrow::Cow;

use apace_expr::{Arithmetic, Class, Op, Type, Value};
use apace_simd::Isa;
use apace_value::{FieldType, POWERS_OF_TEN};

use super::{Call, Operand};
use crate::vector::{Bitmap, Bounds, Column, Data};

enum Lanes<'a, T: Copy> {
    Each(Cow<'a, [T]>),
    Same(T),
}

#[inline(always)]
fn zip<T: Copy>(left: &Lanes<T>, right: &Lanes<T>, rows: usize, join: impl Fn(T, T) -> T) -> Vec<T> {
    Isa::best().vectorize(
        #[inline(always)]
        || match (left, right) {
            (Lanes::Each(left), Lanes::Each(right)) => {
                left.iter().zip(right.iter()).map(|(&a, &b)| join(a, b)).collect()
            }
            (Lanes::Each(left), &Lanes::Same(b)) => left.iter().map(|&a| join(a, b)).collect(),
            (&Lanes::Same(a), Lanes::Each(right)) => right.iter().map(|&b| join(a, b)).collect(),
            (&Lanes::Same(a), &Lanes::Same(b)) => vec![join(a, b); rows],
        },
    )
}

struct Exact<'a> {
    lanes: Lanes<'a, i64>,
    bounds: Bounds,
    scale: u8,
}

impl<'a> Exact<'a> {
    fn of(operand: &'a Operand) -> Option<Self> {
        match operand {
            Operand::Constant(Value::Double(_)) => None,
            Operand::Constant(value) => Some(Self::constant(value.units().try_into().ok()?, value.decimal().scale)),
            Operand::Column(column) => {
                Some(Self { bounds: column.bounds()?, lanes: Lanes::Each(column.widened()), scale: column.ty.scale })
            }
        }
    }

    fn constant(units: i64, scale: u8) -> Self {
        Self { lanes: Lanes::Same(units), bounds: Bounds { min: units, max: units }, scale }
    }

    /// To the same scale or a finer one.
    fn rescaled(self, scale: u8, rows: usize) -> Option<Self> {
        let factor = i64::try_from(*POWERS_OF_TEN.get(usize::from(scale.checked_sub(self.scale)?))?).ok()?;
        match self.lanes {
            _ if factor == 1 => Some(self),
            Lanes::Same(units) => Some(Self::constant(units.checked_mul(factor)?, scale)),
            Lanes::Each(_) => self.times(&Self::constant(factor, scale - self.scale), rows),
        }
    }

    fn times(&self, other: &Self, rows: usize) -> Option<Self> {
        let (a, b) = (self.bounds, other.bounds);
        let corners = [
            a.min.checked_mul(b.min)?,
            a.min.checked_mul(b.max)?,
            a.max.checked_mul(b.min)?,
            a.max.checked_mul(b.max)?,
        ];
        let bounds = Bounds { min: corners.into_iter().min()?, max: corners.into_iter().max()? };
        let lanes = if a.magnitude().max(b.magnitude()) <= i32::MAX as u64 {
            // One instruction, where a product of 64-bit lanes takes three.
            zip(&self.lanes, &other.lanes, rows, |a, b| i64::from(a as i32) * i64::from(b as i32))
        } else {
            zip(&self.lanes, &other.lanes, rows, |a, b| a * b)
        };
        Some(Self { lanes: Lanes::Each(lanes.into()), bounds, scale: self.scale.checked_add(other.scale)? })
    }

    fn apply(self, operator: Arithmetic, other: Self, scale: u8, rows: usize) -> Option<Self> {
        let (left_scale, right_scale) = match operator {
            Arithmetic::Multiply => return self.times(&other, rows),
            Arithmetic::Divide => (scale.checked_add(other.scale)?, other.scale),
            _ => (scale, scale),
        };
        let (left, right) = (self.rescaled(left_scale, rows)?, other.rescaled(right_scale, rows)?);
        let (a, b, left, right) = (left.bounds, right.bounds, &left.lanes, &right.lanes);
        let within_dividend = || i64::try_from(a.magnitude()).ok().map(|most| Bounds { min: -most, max: most });
        let (bounds, lanes) = match operator {
            Arithmetic::Add => (
                Bounds { min: a.min.checked_add(b.min)?, max: a.max.checked_add(b.max)? },
                zip(left, right, rows, |a, b| a + b),
            ),
            Arithmetic::Subtract => (
                Bounds { min: a.min.checked_sub(b.max)?, max: a.max.checked_sub(b.min)? },
                zip(left, right, rows, |a, b| a - b),
            ),
            Arithmetic::Remainder => (within_dividend()?, zip(left, right, rows, |a, b| a.checked_rem(b).unwrap_or(0))),
            _ => (within_dividend()?, zip(left, right, rows, |a, b| a.checked_div(b).unwrap_or(0))),
        };
        Some(Self { lanes: Lanes::Each(lanes.into()), bounds, scale })
    }

    fn into_data(self, ty: Type, rows: usize) -> Option<Data> {
        let lanes = match self.lanes {
            _ if self.scale != ty.scale || i128::from(self.bounds.magnitude()) > ty.limit() => return None,
            Lanes::Each(lanes) => lanes.into_owned(),
            Lanes::Same(units) => vec![units; rows],
        };
        Some(Data::I64(lanes, self.bounds))
    }
}

fn doubles<'a>(operand: &'a Operand) -> Option<Lanes<'a, f64>> {
    match operand {
        Operand::Constant(value) => Some(Lanes::Same(value.double())),
        Operand::Column(column) => as_doubles(column).map(Lanes::Each),
    }
}

pub(super) fn as_doubles(column: &Column) -> Option<Cow<'_, [f64]>> {
    // With both operands exact, one division rounds as `Decimal::to_f64` does.
    let power = POWERS_OF_TEN[..=18].get(usize::from(column.ty.scale)).map(|&power| power as i64 as f64);
    Some(match (&column.data, power) {
        (Data::F64(lanes), _) => Cow::Borrowed(lanes),
        (Data::I32(lanes, _), Some(power)) => Isa::best().vectorize(
            #[inline(always)]
            || lanes.iter().map(|&units| f64::from(units) / power).collect(),
        ),
        (Data::I64(lanes, bounds), Some(power)) if bounds.magnitude() < 1 << 53 => {
            lanes.iter().map(|&units| units as f64 / power).collect()
        }
        _ => return None,
    })
}

pub(super) fn compute(call: &Call, nulls: Option<&Bitmap>) -> Option<Data> {
    let (ty, rows, first) = (call.ty, call.rows, &call.operands[0]);
    let counts = |faulty: Bitmap| !faulty.and(call.active).without(nulls).is_clear();
    let zero = Value::integer(0);
    let zero = Operand::Constant(&zero);
    let (operator, left, right) = match (call.op, ty.class()) {
        (&Op::Arithmetic(operator), _) => (operator, first, &call.operands[1]),
        (Op::Negate, _) => (Arithmetic::Subtract, &zero, first),
        (_, Class::Exact) => return Exact::of(first)?.rescaled(ty.scale, rows)?.into_data(ty, rows),
        (_, Class::Double) => return Some(Data::F64(zip(&doubles(first)?, &Lanes::Same(0.0), rows, |a, _| a))),
        _ => return None,
    };
    if ty.class() == Class::Double {
        let (left, right) = (doubles(left)?, doubles(right)?);
        let lanes = match operator {
            Arithmetic::Add => zip(&left, &right, rows, |a, b| a + b),
            Arithmetic::Subtract => zip(&left, &right, rows, |a, b| a - b),
            Arithmetic::Multiply => zip(&left, &right, rows, |a, b| a * b),
            Arithmetic::Divide => zip(&left, &right, rows, |a, b| a / b),
            Arithmetic::Remainder => zip(&left, &right, rows, |a, b| a % b),
        };
        let finite = Bitmap::from_kernel(rows, |out| Isa::best().in_range_f64(&lanes, f64::MIN, f64::MAX, out));
        return (!counts(finite.inverted())).then_some(Data::F64(lanes));
    }
    let (left, right) = (Exact::of(left)?, Exact::of(right)?);
    if operator.divides() {
        let zeros = match &right.lanes {
            Lanes::Each(lanes) => Bitmap::from_kernel(rows, |out| Isa::best().in_range_i64(lanes, 0, 0, out)),
            Lanes::Same(units) => Bitmap::filled(rows, *units == 0),
        };
        // Money is rounded, not cut.
        if counts(zeros) || ty.kind == FieldType::Money {
            return None;
        }
    }
    left.apply(operator, right, ty.scale, rows)?.into_data(ty, rows)
}

/// The first operand less the second, whose sign compares them.
pub(super) fn difference(call: &Call) -> Option<Column> {
    if call.exprs.iter().any(|expr| expr.ty.class() == Class::Double) {
        let lanes = zip(&doubles(&call.operands[0])?, &doubles(&call.operands[1])?, call.rows, |a, b| a - b);
        return Some(Column::new(Type::DOUBLE, Data::F64(lanes)));
    }
    let (left, right) = (Exact::of(&call.operands[0])?, Exact::of(&call.operands[1])?);
    let ty = Type::numeric(Type::MOST_DIGITS, left.scale.max(right.scale));
    let data = left.apply(Arithmetic::Subtract, right, ty.scale, call.rows)?.into_data(ty, call.rows)?;
    Some(Column::new(ty, data))
}
