//! The xBase conversions that SQL has too. Text that is no date or time gives NULL.

use apace_expr::scalar::text::{Side, pad};
use apace_expr::scalar::{dates, numbers};
use apace_expr::{Expr, Type, Value};
use apace_value::{Date, DateFormat, Result, parse_time};

use super::Cursor::Live;
use super::date_parts::instant;
use super::{Call, Definition, USUAL_WIDTH, bad_argument, integer, varchar};

/// What STR takes without a length.
const STR_WIDTH: u32 = 10;

pub const FUNCTIONS: &[Definition] = &[
    ("STR", "fi i? i?", Live, |call| written(call, numbers::right_aligned)),
    ("STRZERO", "fi i? i?", Live, |call| written(call, numbers::zero_padded)),
    ("VAL", "c", Live, |call| call.gives(Type::DOUBLE, |v| Ok(Value::Double(numbers::leading_number(v[0].bytes()))))),
    ("PADL", "c i c?", Live, |call| padded(call, Side::Left)),
    ("PADC", "c i c?", Live, |call| padded(call, Side::Both)),
    ("PADR PAD", "c i c?", Live, |call| padded(call, Side::Right)),
    ("DTOS", "ds", Live, |call| {
        call.gives(varchar(8), |values| Ok(instant(&values[0]).date().digits().to_vec().into()))
    }),
    ("DTOC", "ds i?", Live, |call| {
        let format = call.date_format;
        let width = if call.arguments.len() == 1 { format.format(Date::BLANK).len() as u32 } else { 8 };
        call.gives(varchar(width), move |values| match (instant(&values[0]).date(), values.get(1).map(integer)) {
            (date, None) => Ok(format.format(date).into()),
            (date, Some(1)) => Ok(date.digits().to_vec().into()),
            _ => Err(bad_argument("DTOC has only the format 1")),
        })
    }),
    ("TTOC", "sd i", Live, |call| {
        let known = call.constant(1).and_then(|format| dates::timestamp_text(call.now, integer(format)));
        call.gives(varchar(known.map_or(19, |text| text.len() as u32)), |values| {
            let text = dates::timestamp_text(instant(&values[0]), integer(&values[1]));
            text.map(Value::from).ok_or_else(|| bad_argument("TTOC has the formats 1, 2 and 3"))
        })
    }),
    ("TSTOD", "s", Live, |call| call.gives(Type::DATE, |values| Ok(Value::Date(instant(&values[0]).date())))),
    ("STOD", "c", Live, |call| read(call, Type::DATE, |text, _| Some(dates::from_digits(text).0.into()))),
    ("STOTS", "c", Live, |call| read(call, Type::TIMESTAMP, |text, _| Some(dates::timestamp_from_digits(text).0))),
    ("CTOD", "c", Live, |call| read(call, Type::DATE, |text, format| Some(format.parse(text).ok()?.0.into()))),
    ("CTOTS", "c", Live, |call| read(call, Type::TIMESTAMP, |text, format| Some(format.parse_timestamp(text).ok()?.0))),
    ("CTOT", "c", Live, |call| read(call, Type::TIME, |text, _| parse_time(text).ok().map(i64::from))),
];

fn length(number: &Value) -> Result<usize> {
    match integer(number) {
        length if (0..=USUAL_WIDTH.into()).contains(&length) => Ok(length as usize),
        _ => Err(bad_argument(format!("A length must be from 0 to {USUAL_WIDTH}"))),
    }
}

fn sized(call: &Call) -> Type {
    varchar(call.literal_count(1).map_or(USUAL_WIDTH, |width| width.min(USUAL_WIDTH)))
}

fn written(call: Call, write: fn(&Value, usize, usize) -> Vec<u8>) -> Result<Expr> {
    let ty = if call.arguments.len() == 1 { varchar(STR_WIDTH) } else { sized(&call) };
    call.gives(ty, move |values| {
        let width = values.get(1).map_or(Ok(STR_WIDTH as usize), length)?;
        Ok(write(&values[0], width, values.get(2).map_or(Ok(0), length)?).into())
    })
}

fn padded(call: Call, side: Side) -> Result<Expr> {
    let ty = sized(&call);
    call.gives(ty, move |values| {
        let filler = values.get(2).and_then(|filler| filler.bytes().first().copied()).unwrap_or(b' ');
        Ok(pad(values[0].bytes(), length(&values[1])?, filler, side).into())
    })
}

fn read(call: Call, ty: Type, units_in: fn(&[u8], &DateFormat) -> Option<i64>) -> Result<Expr> {
    let format = call.date_format;
    call.gives(ty, move |values| {
        let units = units_in(values[0].bytes(), &format).filter(|&units| units != 0 || ty == Type::TIME);
        Ok(units.map_or(Value::Null, |units| ty.value_of(units.into())))
    })
}
