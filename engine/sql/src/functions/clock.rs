//! The current date and time, which are one value for a statement.

use apace_expr::scalar::dates::universal_time;
use apace_expr::{Expr, Type, Value};
use apace_value::{Result, Timestamp};

use super::Cursor::{Live, Static};
use super::cast::text_of;
use super::{Call, Definition, bad_argument, integer};
use crate::bind::literal;

const QUARTER_HOUR: i64 = 900_000;

pub const FUNCTIONS: &[Definition] = &[
    ("CURDATE CURRENT_DATE DATE TODAY", "", Live, |call| Ok(Expr::constant(Value::Date(call.now.date()), Type::DATE))),
    ("CURTIME CURRENT_TIME", "i?", Live, |call| {
        Ok(Expr::constant(Value::Time(to_precision(&call, call.now)?.time()), Type::TIME))
    }),
    ("TIME", "", Live, |call| Ok(literal::text(text_of(&Value::Time(call.now.time()))))),
    ("NOW", "", Live, |call| timestamp(&call, call.now)),
    ("CURRENT_TIMESTAMP", "i?", Static, |call| timestamp(&call, call.now)),
    ("CURRENT_TIMESTAMP_UTC NOW_UTC", "i?", Static, |call| {
        // Time zones differ by quarters of an hour, and so this is the same instant as the local time.
        let offset = (universal_time().0 - call.now.0 + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR) * QUARTER_HOUR;
        timestamp(&call, Timestamp(call.now.0 + offset))
    }),
];

fn to_precision(call: &Call, now: Timestamp) -> Result<Timestamp> {
    match if call.arguments.is_empty() { Some(3) } else { call.constant(0).map(integer) } {
        Some(decimals @ 0..=3) => Ok(Timestamp(now.0 - now.0 % 10i64.pow(3 - decimals as u32))),
        _ => Err(bad_argument(format!("The precision of {} is a constant from 0 to 3", call.name))),
    }
}

fn timestamp(call: &Call, now: Timestamp) -> Result<Expr> {
    Ok(Expr::constant(Value::Timestamp(to_precision(call, now)?), Type::TIMESTAMP))
}
