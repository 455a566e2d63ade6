//! Functions that keep a number's type: rounding, and the absolute value.

use apace_expr::{Class, Expr, Value};
use apace_value::{FieldType, POWERS_OF_TEN, Result};

use super::Cursor::{Live, Static};
use super::scalar::map_all;
use super::{Call, Definition, Scalar, integer};

pub const FUNCTIONS: &[Definition] = &[
    ("ROUND", "fi i?", Static, |call| {
        let way =
            if call.ty(0).is_integer() || call.ty(0).class() == Class::Double { Way::HalfUp } else { Way::HalfAway };
        rounded(call, way)
    }),
    ("TRUNCATE", "fi i?", Static, |call| {
        let has_places = call.arguments.len() > 1 && call.constant(1).is_none_or(|places| integer(places) != 0);
        if call.ty(0).kind == FieldType::Numeric && has_places {
            truncated(call)
        } else {
            rounded(call, Way::TowardZero)
        }
    }),
    ("FLOOR", "fi", Static, |call| rounded(call, Way::Down)),
    ("CEILING", "fi", Static, |call| rounded(call, Way::Up)),
    ("ABS", "fi", Live, absolute),
];

#[derive(Clone, Copy)]
enum Way {
    HalfAway,
    HalfUp,
    TowardZero,

    Down,
    Up,
}

impl Way {
    /// What to add to a negative number and to any other, so that cutting toward zero to a multiple of `step` rounds.
    fn offsets(self, step: i128) -> [i128; 2] {
        match self {
            Self::HalfAway => [-(step / 2), step / 2],
            Self::HalfUp => [-((step - 1) / 2), step / 2],
            Self::TowardZero => [0, 0],
            Self::Down => [1 - step, 0],
            Self::Up => [0, step - 1],
        }
    }

    /// `power` is ten to the magnitude of `places`.
    #[inline]
    fn on_double(self, number: f64, places: i64, power: f64) -> f64 {
        let scaled = if places < 0 { number / power } else { number * power };
        let whole = match self {
            Self::HalfAway => scaled.round(),
            Self::HalfUp => return half_up(number, if places < 0 { power.recip() } else { power }),
            Self::TowardZero => scaled.trunc(),
            Self::Down => scaled.floor(),
            Self::Up => scaled.ceil(),
        };
        let rounded = if places < 0 { whole * power } else { whole / power };
        // Adding zero drops the sign of a zero.
        if rounded.is_finite() { rounded + 0.0 } else { number }
    }
}

/// As the vendor computes it. Its 32-bit DLL uses the x87, which does not round the product.
#[inline]
fn half_up(number: f64, factor: f64) -> f64 {
    let moved =
        if cfg!(all(windows, target_arch = "x86")) { number.mul_add(factor, 0.5) } else { number * factor + 0.5 };
    Some(moved.floor() / factor + 0.0).filter(|rounded| rounded.is_finite()).unwrap_or(number)
}

fn power(places: i64) -> f64 {
    10f64.powi(places.unsigned_abs().min(308) as i32)
}

fn rounded(call: Call, way: Way) -> Result<Expr> {
    let ty = call.ty(0);
    let step = move |places: i64| POWERS_OF_TEN[i64::from(ty.scale).saturating_sub(places).clamp(0, 38) as usize];
    let places = if call.arguments.len() == 1 { Some(0) } else { call.constant(1).map(integer) };
    let function = Scalar::new(call.name, move |values| {
        let places = values.get(1).map_or(0, integer);
        if let Value::Double(number) = values[0] {
            return Ok(Value::Double(way.on_double(number, places, power(places))));
        }
        let (units, step) = (values[0].units(), step(places));
        if let (Way::HalfUp, ..0, Ok(whole)) = (way, places, i32::try_from(units)) {
            return ty.checked(Some(way.on_double(whole.into(), places, power(places)) as i128));
        }
        ty.checked(units.checked_add(way.offsets(step)[usize::from(units >= 0)]).map(|moved| moved / step * step))
    });
    let function = match places.map(|places| (places, i64::try_from(step(places)))) {
        Some((places, _)) if ty.class() == Class::Double => {
            let power = power(places);
            function.with_doubles(move |lanes| map_all(lanes, |number| Some(way.on_double(number, places, power))))
        }
        Some((places, Ok(step))) if places >= 0 || !matches!(way, Way::HalfUp) => {
            let (offsets, most) = (way.offsets(step.into()).map(|offset| offset as i64), ty.limit());
            function.with_units(move |lanes| {
                map_all(lanes, |units| {
                    let rounded = units.checked_add(offsets[usize::from(units >= 0)])? / step * step;
                    (i128::from(rounded).abs() <= most).then_some(rounded)
                })
            })
        }
        _ => function,
    };
    Ok(function.call(call.arguments, ty))
}

/// The vendor's engine truncates a numeric in doubles, so 0.29 becomes 0.28; and it always moves a negative one up.
fn truncated(call: Call) -> Result<Expr> {
    let ty = call.ty(0);
    let cut = move |units: i128, places: i64| {
        let places = places.min(ty.scale.into());
        let step = POWERS_OF_TEN[i64::from(ty.scale).saturating_sub(places).min(38) as usize];
        if units.unsigned_abs() >> f64::MANTISSA_DIGITS != 0 {
            return units / step * step;
        }
        let number = units as f64 / power(ty.scale.into());
        let scaled = if places < 0 { number / power(places) } else { number * power(places) };
        (scaled.floor() as i128 + i128::from(units < 0)) * step
    };
    let places = call.constant(1).map(integer);
    let function = Scalar::new(call.name, move |values| ty.checked(Some(cut(values[0].units(), integer(&values[1])))));
    let function = match places {
        Some(places) => {
            function.with_units(move |lanes| map_all(lanes, |units| cut(units.into(), places).try_into().ok()))
        }
        None => function,
    };
    Ok(function.call(call.arguments, ty))
}

fn absolute(call: Call) -> Result<Expr> {
    let ty = call.ty(0);
    let function = Scalar::new(call.name, move |values| match values[0] {
        Value::Double(number) => Ok(Value::Double(number.abs())),
        _ => ty.checked(values[0].units().checked_abs()),
    });
    let most = ty.limit();
    let function = function
        .with_units(move |lanes| map_all(lanes, |units| units.checked_abs().filter(|&size| i128::from(size) <= most)))
        .with_doubles(|lanes| map_all(lanes, |number| Some(number.abs())));
    Ok(function.call(call.arguments, ty))
}
