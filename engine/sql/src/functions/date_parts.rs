//! The parts of dates and times.

use apace_expr::scalar::dates;
use apace_expr::{Class, Expr, Type, Value};
use apace_value::{Date, Error, MILLISECONDS_A_DAY, Result, Timestamp, ace};

use super::Cursor::{Live, Static};
use super::{Bind, Call, Definition, SMALL, Scalar, varchar};
use crate::bind::literal;
use crate::blanks::blank_date_as_null;
use crate::syntax::Temporal;

pub const FUNCTIONS: &[Definition] = &[
    ("YEAR", "dsc", Live, |call| date_part(call, Type::INTEGER, dates::year)),
    ("MONTH", "dsc", Live, |call| date_part(call, SMALL, dates::month)),
    ("DAYOFMONTH", "dsc", Live, |call| date_part(call, SMALL, dates::day)),
    ("DAY", "dsc", Static, |call| date_part(call, SMALL, dates::day)),
    ("QUARTER", "dsc", Live, |call| date_part(call, SMALL, dates::quarter)),
    ("WEEK", "dsc", Live, |call| date_part(call, SMALL, dates::week)),
    ("ISOWEEK", "dsc", Live, |call| date_part(call, SMALL, dates::iso_week)),
    ("DAYOFWEEK", "dsc", Live, |call| date_part(call, SMALL, dates::day_of_week)),
    ("DAYOFYEAR", "dsc", Live, |call| date_part(call, Type::SHORT, dates::day_of_year)),
    ("DAYNAME", "dsc", Live, |call| name(call, dates::day_name)),
    ("MONTHNAME", "dsc", Live, |call| name(call, dates::month_name)),
    ("HOUR", "tsc", Live, |call| clock_part(call, 0)),
    ("MINUTE", "tsc", Live, |call| clock_part(call, 1)),
    ("SECOND", "tsc", Live, |call| clock_part(call, 2)),
    ("FRAC_SECOND", "tsc", Static, |call| clock_part(call, 3)),
    ("EXTRACT", "c sdtc", Static, |mut call| {
        let parts: [(_, Bind); 6] = [
            ("YEAR", |call| date_part(call, Type::SHORT, dates::year)),
            ("MONTH", |call| date_part(call, Type::SHORT, dates::month)),
            ("DAY", |call| date_part(call, Type::SHORT, dates::day)),
            ("HOUR", |call| clock_part(call, 0)),
            ("MINUTE", |call| clock_part(call, 1)),
            ("SECOND", |call| clock_part(call, 2)),
        ];
        call.take_keyword(0, &parts)?(call)
    }),
];

/// A date is at its midnight.
pub fn instant(value: &Value) -> Timestamp {
    if let Value::Date(date) = *value { Timestamp::new(date, 0) } else { Timestamp(value.units() as i64) }
}

/// Makes the argument a date or a timestamp: text is read as one, and a time is today's.
pub fn read_instant(call: &mut Call, nth: usize) {
    let today = call.now.date();
    let function = match call.ty(nth).class() {
        Class::Text => return read_text(call, nth, &[Temporal::Date, Temporal::Timestamp]),
        Class::Time => {
            Scalar::new("today at", move |v| Ok(Value::Timestamp(Timestamp::new(today, v[0].units() as i32))))
        }
        _ => return call.arguments[nth] = blank_date_as_null(call.arguments[nth].clone()),
    };
    call.arguments[nth] = function.call(vec![call.arguments[nth].clone()], Type::TIMESTAMP);
}

fn read_text(call: &mut Call, nth: usize, kinds: &'static [Temporal]) {
    let format = call.date_format;
    let function = Scalar::new(format!("as {:?}", kinds[0]), move |values| {
        let text = values[0].bytes();
        let read = kinds.iter().find_map(|&kind| literal::temporal(kind, text, &format));
        read.and_then(|read| read.as_constant().map(instant).map(Value::Timestamp)).ok_or_else(|| {
            let detail = format!("'{}' is no {:?}", text[..text.len().min(40)].escape_ascii(), kinds[0]);
            Error::new(ace::AE_SQL_CANNOT_CONVERT, detail)
        })
    });
    call.arguments[nth] = function.call(vec![call.arguments[nth].clone()], Type::TIMESTAMP);
}

fn date_part(mut call: Call, ty: Type, of: fn(Date) -> i32) -> Result<Expr> {
    read_instant(&mut call, 0);
    let is_timestamp = call.ty(0).class() == Class::Timestamp;
    let function = Scalar::new(call.name, move |values| Ok(Value::integer(of(instant(&values[0]).date()).into())));
    let function = function.with_units(move |lanes| {
        if is_timestamp {
            lanes.iter_mut().for_each(|lane| *lane = lane.div_euclid(MILLISECONDS_A_DAY));
        }
        map_days(lanes, |day| of(Date(day as i32)).into());
        true
    });
    Ok(function.call(call.arguments, ty))
}

/// A table's dates span few days, so each day is worked out once.
fn map_days(days: &mut [i64], of: impl Fn(i64) -> i64) {
    let last = days.iter().copied().max().unwrap_or(0);
    let mut known = vec![i32::MIN; days.len()];
    for day in days {
        *day = match usize::try_from(last - *day).ok().and_then(|before| known.get_mut(before)) {
            Some(part @ &mut i32::MIN) => {
                *part = of(*day) as i32;
                (*part).into()
            }
            Some(part) => (*part).into(),
            None => of(*day),
        };
    }
}

fn name(mut call: Call, of: fn(Date) -> &'static str) -> Result<Expr> {
    read_instant(&mut call, 0);
    call.gives(varchar(10), move |values| Ok(of(instant(&values[0]).date()).as_bytes().into()))
}

fn clock_part(mut call: Call, nth: usize) -> Result<Expr> {
    if call.ty(0).class() == Class::Text {
        read_text(&mut call, 0, &[Temporal::Time]);
    }
    call.arguments[0] = blank_date_as_null(call.arguments[0].clone());
    call.gives(SMALL, move |v| Ok(Value::integer(dates::clock_parts(instant(&v[0]).time())[nth].into())))
}
