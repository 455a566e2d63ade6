//! Powers, logarithms, angles and random numbers.

use std::f64::consts::PI;

use apace_expr::{Arithmetic, Expr, Op, Type, Value};
use apace_value::{Error, Result, ace};

use super::Cursor::{Live, Static};
use super::{Call, Definition, SMALL, Scalar, bad_argument, integer};
use crate::bind::{expr, typing};

pub const FUNCTIONS: &[Definition] = &[
    ("MOD", "if if", Static, |call| {
        let ty = typing::arithmetic(Arithmetic::Remainder, call.ty(0), call.ty(1))?;
        let ty = if call.ty(0).is_integer() && call.ty(1).is_integer() { whole_remainder(&call, ty) } else { ty };
        Ok(expr::call(Op::Arithmetic(Arithmetic::Remainder), call.arguments, ty))
    }),
    ("SIGN", "fi", Static, |call| {
        call.gives(SMALL, |values| Ok(Value::integer(values[0].compare(&Value::integer(0)) as i64)))
    }),
    ("PI", "", Live, |_| Ok(Expr::constant(Value::Double(PI), Type::DOUBLE))),
    ("POWER", "fi fi", Live, |call| double(call, |x, y| Ok(x.powf(y)))),
    ("SQRT", "fi", Static, |call| {
        double(call, |x, _| within(x >= 0.0, "SQRT of a negative number").map(|()| x.sqrt()))
    }),
    ("EXP", "fi", Static, |call| double(call, |x, _| Ok(x.exp()))),
    ("LOG", "fi", Static, |call| double(call, |x, _| within(x > 0.0, "LOG of 0 or less").map(|()| x.ln()))),
    ("LOG10", "fi", Static, |call| double(call, |x, _| within(x > 0.0, "LOG10 of 0 or less").map(|()| x.log10()))),
    ("SIN", "fi", Static, |call| double(call, |x, _| Ok(x.sin()))),
    ("COS", "fi", Static, |call| double(call, |x, _| Ok(x.cos()))),
    ("TAN", "fi", Static, |call| double(call, |x, _| Ok(x.tan()))),
    ("COT", "fi", Static, |call| {
        double(call, |x, _| match x.tan() {
            0.0 => Err(Error::new(ace::AE_SQL_DIVISION_BY_ZERO, "COT of 0 divides by zero")),
            tangent => Ok(1.0 / tangent),
        })
    }),
    ("ASIN", "fi", Static, |call| double(call, |x, _| Ok(x.asin()))),
    ("ACOS", "fi", Static, |call| double(call, |x, _| Ok(x.acos()))),
    ("ATAN", "fi", Static, |call| double(call, |x, _| Ok(x.atan()))),
    ("ATAN2", "fi fi", Static, |call| double(call, |y, x| Ok(y.atan2(x)))),
    ("DEGREES", "fi", Static, |call| double(call, |x, _| Ok(x * 180.0 / PI))),
    ("RADIANS", "fi", Static, |call| double(call, |x, _| Ok(x * PI / 180.0))),
    ("RAND", "i?", Static, random),
];

/// MOD has its dividend's type, where `%` has the wider of both.
fn whole_remainder(call: &Call, wider: Type) -> Type {
    if call.ty(0).kind == wider.kind { wider } else { call.ty(0) }
}

fn within(is_defined: bool, otherwise: &str) -> Result<()> {
    if is_defined { Ok(()) } else { Err(bad_argument(otherwise)) }
}

fn double(call: Call, compute: fn(f64, f64) -> Result<f64>) -> Result<Expr> {
    let name = call.name.clone();
    call.gives(Type::DOUBLE, move |values| {
        match compute(values[0].double(), values.get(1).map_or(0.0, Value::double))? {
            result if result.is_finite() => Ok(Value::Double(result)),
            _ => Err(Error::new(ace::AE_INVALID_VALUE, format!("{name} has no result that a double can hold"))),
        }
    })
}

/// A seed starts the sequence again, so the same seed gives the same number.
fn random(call: Call) -> Result<Expr> {
    let function = Scalar::new(format!("RAND at {}", call.at), |values| {
        if let Some(seed) = values.first().map(integer).filter(|&seed| seed != 0) {
            fastrand::seed(seed as u64);
        }
        Ok(Value::Double(fastrand::f64()))
    });
    Ok(function.call_each_time(call.arguments, Type::DOUBLE))
}
