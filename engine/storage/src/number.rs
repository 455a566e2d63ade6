//! Numbers as ASCII text in a field.

use apace_value::Decimal;

use crate::Cell;

/// Up to here, another digit still fits an `i128`.
const ROOM_FOR_A_DIGIT: i128 = 10i128.pow(37);
const LARGEST_SCALE: i32 = 38;

/// Strips blanks and NULs from both ends.
#[inline]
pub(crate) fn trim_padding(mut bytes: &[u8]) -> &[u8] {
    while let [b' ' | 0, rest @ ..] = bytes {
        bytes = rest;
    }
    while let [rest @ .., b' ' | 0] = bytes {
        bytes = rest;
    }
    bytes
}

/// `Number`, `Blank` or `Invalid`; `Double` for a value beyond 38 digits.
///
/// Takes any alignment, NULs as padding, a decimal comma and an exponent.
pub fn parse_number(bytes: &[u8]) -> Cell<'static> {
    let text = trim_padding(bytes);
    let (is_negative, unsigned) = match text {
        [] | [b'.'] => return Cell::Blank,
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    };
    let (mut units, mut scale) = (0i128, 0i32);
    let (mut has_digit, mut has_point) = (false, false);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' if units < ROOM_FOR_A_DIGIT => {
                units = units * 10 + i128::from(byte - b'0');
                scale += i32::from(has_point);
                has_digit = true;
            }
            b'0'..=b'9' => scale -= i32::from(!has_point),
            b'.' | b',' if !has_point => has_point = true,
            // Some programs write zero as "0   .", and a NUL may end the number before stale bytes.
            b' ' if unsigned[at..].iter().all(|byte| b" .".contains(byte)) => break,
            0 => break,
            b'e' | b'E' => match str::from_utf8(&unsigned[at + 1..]).ok().and_then(|text| text.parse::<i16>().ok()) {
                Some(exponent) => {
                    scale -= i32::from(exponent);
                    break;
                }
                None => return Cell::Invalid,
            },
            _ => return Cell::Invalid,
        }
    }
    let units = if is_negative { -units } else { units };
    match scale {
        _ if !has_digit => Cell::Invalid,
        0..=LARGEST_SCALE => Cell::Number(Decimal::new(units, scale as u8)),
        _ => beyond_the_usual_scales(units, scale),
    }
}

#[cold]
fn beyond_the_usual_scales(units: i128, scale: i32) -> Cell<'static> {
    let factor = 10i128.checked_pow(scale.unsigned_abs());
    if scale > 0 {
        let cut = 10i128.checked_pow((scale - LARGEST_SCALE) as u32).map_or(0, |factor| units / factor);
        Cell::Number(Decimal::new(cut, LARGEST_SCALE as u8))
    } else if let Some(whole) = factor.and_then(|factor| units.checked_mul(factor)) {
        Cell::Number(Decimal::new(whole, 0))
    } else {
        let double = format!("{units}e{}", -scale).parse().ok();
        double.filter(|value: &f64| value.is_finite()).map_or(Cell::Invalid, Cell::Double)
    }
}

/// Writes the number at the end of `text`, and says where it starts. `None` if it does not fit.
/// The zero before the point is left out only where there is no room for it.
pub fn write_number(number: Decimal, text: &mut [u8]) -> Option<usize> {
    let mut rest = number.units.unsigned_abs();
    let mut at = text.len();
    let mut push = |at: &mut usize, byte: u8| {
        *at = at.checked_sub(1)?;
        text[*at] = byte;
        Some(())
    };
    for _ in 0..number.scale {
        push(&mut at, take_last_digit(&mut rest))?;
    }
    if number.scale > 0 {
        push(&mut at, b'.')?;
    }
    if rest == 0 && (number.scale == 0 || at > usize::from(number.units < 0)) {
        push(&mut at, b'0')?;
    }
    while rest > 0 {
        push(&mut at, take_last_digit(&mut rest))?;
    }
    if number.units < 0 {
        push(&mut at, b'-')?;
    }
    Some(at)
}

#[inline]
fn take_last_digit(value: &mut u128) -> u8 {
    // Dividing 128 bits is a library call, many times slower.
    let (rest, digit) = match u64::try_from(*value) {
        Ok(small) => ((small / 10).into(), (small % 10) as u8),
        Err(_) => (*value / 10, (*value % 10) as u8),
    };
    *value = rest;
    b'0' + digit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_untidy_numbers() {
        let number = |units, scale| Cell::Number(Decimal::new(units, scale));
        let samples = [
            ("  -12.50", number(-1250, 2)),
            ("4,25    ", number(425, 2)),
            ("12\0\0x", number(12, 0)),
            ("1.5e3", number(1500, 0)),
            ("+1.5E-03", number(15, 4)),
            ("0   .", number(0, 0)),
            ("-.5", number(-5, 1)),
            ("1e300", Cell::Double(1e300)),
            ("1e-300", number(0, 38)),
            ("2.000000000000000000000000000000000000000000000000", number(2 * ROOM_FOR_A_DIGIT, 37)),
            ("\0\0\0", Cell::Blank),
            ("   .  ", Cell::Blank),
            ("****", Cell::Invalid),
            ("1 2", Cell::Invalid),
            ("1,234.5", Cell::Invalid),
            ("-", Cell::Invalid),
            ("1e999", Cell::Invalid),
        ];
        for (text, cell) in samples {
            assert_eq!(parse_number(text.as_bytes()), cell, "{text:?}");
        }
    }

    #[test]
    fn writes_what_fits() {
        let write = |units, scale, width| {
            let mut text = vec![b' '; width];
            write_number(Decimal::new(units, scale), &mut text).map(|_| String::from_utf8(text).unwrap())
        };
        assert_eq!(write(-50, 2, 6).unwrap(), " -0.50");
        assert_eq!(write(-50, 2, 4).unwrap(), "-.50");
        assert_eq!(write(0, 0, 2).unwrap(), " 0");
        assert_eq!(write(i128::MIN, 0, 40).unwrap(), i128::MIN.to_string());
        assert_eq!(write(100, 0, 2), None);
    }
}
