//! Functions of numbers.

use apace_value::Result;

use super::{Call, Definition, integer, length};
use crate::scalar::numbers;
use crate::xbase::Term;
use crate::xbase::bind::wrong_types;
use crate::{Class, Type, Value};

/// What `STR` takes for a width of 0 or less.
const USUAL_WIDTH: usize = 10;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("STR", "n n? n?", |call| written(call, numbers::right_aligned)),
    ("STRZERO", "n n? n?", |call| written(call, numbers::zero_padded)),
    ("VAL", "c", value_of),
    ("ABS", "n", |call| {
        let shown = call.arguments[0].shown;
        Ok(Term { shown, ..call.gives_number(shown.1, |values| values[0].double().abs())? })
    }),
    ("ROUND", "n n", |call| {
        let decimals = call.constant(1).map_or(call.arguments[0].shown.1, |decimals| decimals.clamp(0, 255) as u16);
        call.gives_number(decimals, |values| numbers::round(values[0].double(), integer(&values[1])))
    }),
    ("CEILING", "n", |call| call.gives_number(0, |values| values[0].double().ceil())),
    ("FLOOR", "n", |call| call.gives_number(0, |values| values[0].double().floor())),
    ("SIGN", "n", |call| call.gives_number(0, |values| f64::from(values[0].compare(&Value::integer(0)) as i8))),
    ("MAX", "nd nd", |call| extreme(call, f64::max)),
    ("MIN", "nd nd", |call| extreme(call, f64::min)),
    ("I2BIN", "n", |call| call.gives_text(Some(2), |values| integer(&values[0]).to_le_bytes()[..2].into())),
    ("L2BIN", "n", |call| call.gives_text(Some(4), |values| integer(&values[0]).to_le_bytes()[..4].into())),
];

fn written(call: Call, write: fn(&Value, usize, usize) -> Vec<u8>) -> Result<Term> {
    let width_of = |width: i64| if width > 0 { length(width) } else { USUAL_WIDTH };
    if call.arguments.len() > 1 {
        let width = call.constant(1).map(width_of);
        return call.gives_text(width, move |values| {
            write(&values[0], width_of(integer(&values[1])), length(values.get(2).map_or(0, integer)))
        });
    }
    match call.arguments[0].shown {
        (0, decimals) => call.gives_text(None, move |values| numbers::digits(&values[0], decimals.into())),
        (width, decimals) => {
            call.gives_text(Some(width as usize), move |values| write(&values[0], width as usize, decimals.into()))
        }
    }
}

fn value_of(call: Call) -> Result<Term> {
    let text = call.arguments[0].expr.as_constant().map_or(&[][..], Value::bytes);
    let decimals = text.iter().skip_while(|&&byte| byte != b'.').skip(1).take(255).count() as u16;
    let term = call.gives_number(0, |values| numbers::leading_number(values[0].bytes()))?;
    Ok(Term { shown: (0, decimals), ..term })
}

fn extreme(call: Call, pick: fn(f64, f64) -> f64) -> Result<Term> {
    let picked = move |values: &[Value]| pick(values[0].double(), values[1].double());
    match (call.arguments[0].class(), call.arguments[1].class(), call.arguments[0].shown.1) {
        (Class::Date, Class::Date, _) => {
            call.gives(Type::DATE, move |values| Ok(Type::DATE.value_of(picked(values) as i128)))
        }
        (Class::Double, Class::Double, decimals) => call.gives_number(decimals, picked),
        _ => Err(wrong_types(call.name)),
    }
}
