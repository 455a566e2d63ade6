//! Functions of dates and times.

use apace_value::{Date, Result, Timestamp, parse_time};

use super::{Call, Definition, integer};
use crate::scalar::dates;
use crate::scalar::text::{Side, pad};
use crate::xbase::bind::{text_type, wrong_types};
use crate::xbase::{Fault, Purpose, Term};
use crate::{Expr, Type, Value};

/// That of "September" and "Wednesday".
const NAME_WIDTH: usize = 9;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("YEAR", "d", |call| narrow_part(call, 5, dates::year)),
    ("MONTH", "d", |call| narrow_part(call, 3, dates::month)),
    ("DAY", "d", |call| narrow_part(call, 3, dates::day)),
    ("QUARTER", "ds", |call| part(call, dates::quarter)),
    ("WEEK", "ds", |call| part(call, dates::week)),
    ("ISOWEEK", "ds", |call| part(call, dates::iso_week)),
    ("DAYOFWEEK", "ds", |call| part(call, dates::day_of_week)),
    ("DAYOFYEAR", "ds", |call| part(call, dates::day_of_year)),
    ("DAYNAME", "ds", |call| name(call, dates::day_name)),
    ("MONTHNAME", "ds", |call| name(call, dates::month_name)),
    ("HOUR", "ts", |call| clock_part(call, 0)),
    ("MINUTE", "ts", |call| clock_part(call, 1)),
    ("SECOND", "ts", |call| clock_part(call, 2)),
    ("FRAC_SECOND", "ts", |call| clock_part(call, 3)),
    ("DTOS", "d", |call| call.gives_text(Some(8), |values| date(&values[0]).digits().into())),
    ("DTOC", "d n?", date_text),
    ("TTOC", "s n", |call| {
        let width = call.constant(1).and_then(|format| dates::timestamp_text(Timestamp(0), format));
        call.gives(text_type(width.map(|blanks| blanks.len())), |values| {
            let text = dates::timestamp_text(Timestamp(values[0].units() as i64), integer(&values[1]));
            text.map(Value::from).ok_or_else(|| Fault::Function.evaluating("TTOC has the formats 1, 2 and 3"))
        })
    }),
    ("SYS", "n d", |call| match call.constant(0) {
        Some(11) => call.gives_text(None, |values| values[1].units().to_string().into()),
        _ => Err(wrong_types("SYS, which has only function 11,")),
    }),
    ("STOD", "c", |call| call.gives(Type::DATE, |values| Ok(Value::Date(dates::from_digits(values[0].bytes()))))),
    ("STOTS", "c", |call| {
        call.gives(Type::TIMESTAMP, |values| Ok(Value::Timestamp(dates::timestamp_from_digits(values[0].bytes()))))
    }),
    ("CTOD", "c", |call| {
        let format = call.options().date_format;
        call.gives(Type::DATE, move |values| Ok(Value::Date(format.parse(values[0].bytes()).unwrap_or(Date::BLANK))))
    }),
    ("CTOT", "c", |call| call.gives(Type::TIME, |values| Ok(Value::Time(parse_time(values[0].bytes()).unwrap_or(0))))),
    ("CTOTS", "c", |call| {
        let format = call.options().date_format;
        call.gives(Type::TIMESTAMP, move |values| {
            Ok(Value::Timestamp(format.parse_timestamp(values[0].bytes()).unwrap_or(Timestamp(0))))
        })
    }),
    ("TSTOD", "s", |call| call.gives(Type::DATE, |values| Ok(Value::Date(date(&values[0]))))),
    ("CREATETIMESTAMP", "n n n n n n n", |call| {
        call.gives(Type::TIMESTAMP, |values| {
            let timestamp = dates::timestamp_from_parts(std::array::from_fn(|nth| integer(&values[nth])));
            timestamp.map(Value::Timestamp).ok_or_else(|| Fault::Types.evaluating("There is no such date and time"))
        })
    }),
    ("DATE", "", |call| now(call, Type::DATE, |now| Value::Date(now.date()))),
    ("TODAY", "", |call| call.binder.apply("DATE", Vec::new())),
    ("NOW", "", |call| now(call, Type::TIMESTAMP, Value::Timestamp)),
    ("NOW_UTC", "", |call| now(call, Type::TIMESTAMP, |_| Value::Timestamp(dates::universal_time()))),
    ("TIME", "", |call| {
        now(call, text_type(Some(8)), |now| {
            let [hour, minute, second, _] = dates::clock_parts(now.time());
            format!("{hour:02}:{minute:02}:{second:02}").into_bytes().into()
        })
    }),
];

fn date(value: &Value) -> Date {
    if let Value::Timestamp(timestamp) = value { timestamp.date() } else { Date(value.units() as i32) }
}

fn part(call: Call, of: fn(Date) -> i32) -> Result<Term> {
    call.gives_number(0, move |values| of(date(&values[0])).into())
}

fn narrow_part(call: Call, width: u32, of: fn(Date) -> i32) -> Result<Term> {
    Ok(Term { shown: (width, 0), ..part(call, of)? })
}

fn name(call: Call, of: fn(Date) -> &'static str) -> Result<Term> {
    call.gives_text(Some(NAME_WIDTH), move |values| pad(of(date(&values[0])).as_bytes(), NAME_WIDTH, b' ', Side::Right))
}

fn clock_part(call: Call, nth: usize) -> Result<Term> {
    call.gives_number(0, move |values| dates::clock_parts(Timestamp(values[0].units() as i64).time())[nth].into())
}

fn date_text(call: Call) -> Result<Term> {
    let format = call.options().date_format;
    let width = if call.arguments.len() == 1 { format.format(Date::BLANK).len() } else { 8 };
    call.gives(text_type(Some(width)), move |values| match values.get(1).map(integer) {
        None => Ok(format.format(date(&values[0])).into()),
        Some(1) => Ok(date(&values[0]).digits().to_vec().into()),
        Some(_) => Err(Fault::Function.evaluating("DTOC has only the format 1")),
    })
}

fn now(call: Call, ty: Type, of: fn(Timestamp) -> Value<'static>) -> Result<Term> {
    let clock = call.options().clock;
    match call.options().purpose {
        Purpose::OptimizedFilter => Ok(Term::plain(Expr::constant(of(clock()), ty))),
        _ => call.gives(ty, move |_| Ok(of(clock()))),
    }
}
