//! Functions that make timestamps, and measure between them.

use apace_expr::scalar::dates::timestamp_from_parts;
use apace_expr::{Expr, Type, Value};
use apace_value::{Date, Error, MILLISECONDS_A_DAY, Result, Timestamp, ace};

use super::Cursor::Static;
use super::date_parts::{instant, read_instant};
use super::{Call, Definition, integer};

pub const FUNCTIONS: &[Definition] = &[
    ("TIMESTAMPADD", "c i sdtc", Static, add),
    ("TIMESTAMPDIFF", "c sdtc sdtc", Static, difference),
    ("CREATETIMESTAMP", "i i i i i i i", Static, |call| {
        call.gives(Type::TIMESTAMP, |values| {
            let timestamp = timestamp_from_parts(std::array::from_fn(|nth| integer(&values[nth])));
            let impossible = || Error::new(ace::AE_SQL_CANNOT_CONVERT, "There is no such date and time");
            timestamp.map(Value::Timestamp).ok_or_else(impossible)
        })
    }),
];

#[derive(Clone, Copy)]
enum Interval {
    Milliseconds(i64),
    Months(i64),
}

const INTERVALS: [(&str, Interval); 9] = [
    ("SQL_TSI_FRAC_SECOND", Interval::Milliseconds(1)),
    ("SQL_TSI_SECOND", Interval::Milliseconds(1000)),
    ("SQL_TSI_MINUTE", Interval::Milliseconds(60_000)),
    ("SQL_TSI_HOUR", Interval::Milliseconds(3_600_000)),
    ("SQL_TSI_DAY", Interval::Milliseconds(MILLISECONDS_A_DAY)),
    ("SQL_TSI_WEEK", Interval::Milliseconds(7 * MILLISECONDS_A_DAY)),
    ("SQL_TSI_MONTH", Interval::Months(1)),
    ("SQL_TSI_QUARTER", Interval::Months(3)),
    ("SQL_TSI_YEAR", Interval::Months(12)),
];

/// From the start of year 0.
fn month_number(at: Timestamp) -> i64 {
    let (year, month, _) = at.date().ymd();
    i64::from(year) * 12 + i64::from(month) - 1
}

fn later(start: Timestamp, interval: Interval, count: i64) -> Option<Timestamp> {
    match interval {
        Interval::Milliseconds(length) => {
            let range = Timestamp::new(Date::from_ymd(0, 1, 1)?, 0).0
                ..Timestamp::new(Date::from_ymd(9999, 12, 31)?, 0).0 + MILLISECONDS_A_DAY;
            start.0.checked_add(count.checked_mul(length)?).filter(|end| range.contains(end)).map(Timestamp)
        }
        Interval::Months(length) => {
            let months = month_number(start).checked_add(count.checked_mul(length)?)?;
            let (year, month) = (months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as u32 + 1);
            // Months stop at a short month's end. The vendor's quarters and years run past it.
            let day = start.date().ymd().2.min(if length == 1 { Date::days_in_month(year, month) } else { 31 });
            Some(Timestamp::new(Date(Date::from_ymd(year, month, 1)?.0 + day as i32 - 1), start.time()))
        }
    }
}

fn add(mut call: Call) -> Result<Expr> {
    let interval = call.take_keyword(0, &INTERVALS)?;
    read_instant(&mut call, 1);
    call.gives(Type::TIMESTAMP, move |values| {
        let outside = || Error::new(ace::AE_INVALID_DATE, "TIMESTAMPADD leaves the years 0 to 9999");
        later(instant(&values[1]), interval, integer(&values[0])).map(Value::Timestamp).ok_or_else(outside)
    })
}

/// Fixed intervals count if they are whole. Months and years count by the calendar, whatever the day.
fn difference(mut call: Call) -> Result<Expr> {
    let interval = call.take_keyword(0, &INTERVALS)?;
    (0..2).for_each(|nth| read_instant(&mut call, nth));
    call.gives(Type::INTEGER, move |values| {
        let (start, end) = (instant(&values[0]), instant(&values[1]));
        let count = match interval {
            Interval::Milliseconds(length) => (end.0 - start.0) / length,
            Interval::Months(12) => month_number(end) / 12 - month_number(start) / 12,
            Interval::Months(length) => (month_number(end) - month_number(start)) / length,
        };
        let too_many = |_| Error::new(ace::AE_SQL_OUT_OF_RANGE, "TIMESTAMPDIFF does not fit an integer");
        Type::INTEGER.checked(Some(count.into())).map_err(too_many)
    })
}
