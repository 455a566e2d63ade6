//! Numbers to text and back, and rounding.

use apace_value::{Decimal, FixedPoint};

use super::text::{Side, pad, trim_start};
use crate::Value;

/// A double holds every decimal of this many digits.
const EXACT_DIGITS: u32 = 15;

/// The number with that many decimals, rounded as its nearest double is. Zero has no sign.
pub fn digits(number: &Value, decimals: usize) -> Vec<u8> {
    let units = match *number {
        Value::Number(number) if (number.scale.into()..EXACT_DIGITS as usize).contains(&decimals) => {
            number.cut_to(decimals as u8).filter(|units| units.unsigned_abs() < 10u128.pow(EXACT_DIGITS))
        }
        _ => None,
    };
    let Some(units) = units else {
        let mut text = FixedPoint(number.double(), decimals).to_string().into_bytes();
        if text[0] == b'-' && text[1..].iter().all(|byte| matches!(byte, b'0' | b'.')) {
            text.remove(0);
        }
        return text;
    };
    let (mut text, mut rest) = (Vec::with_capacity(24), units.unsigned_abs() as u64);
    for place in 0.. {
        if place == decimals && place > 0 {
            text.push(b'.');
        }
        text.push(b'0' + (rest % 10) as u8);
        rest /= 10;
        if rest == 0 && place >= decimals {
            break;
        }
    }
    text.extend((units < 0).then_some(b'-'));
    text.reverse();
    text
}

/// `STR`: right-aligned, or asterisks if it does not fit.
pub fn right_aligned(number: &Value, width: usize, decimals: usize) -> Vec<u8> {
    if decimals > 0 && decimals.saturating_add(2) > width {
        return vec![b'*'; width];
    }
    let mut text = digits(number, decimals);
    if text.len() == width + 1 && text.starts_with(b"-0.") {
        text.remove(1);
    }
    if text.len() > width { vec![b'*'; width] } else { pad(&text, width, b' ', Side::Left) }
}

/// `STRZERO`: as [`right_aligned`], with zeros between the sign and the digits.
pub fn zero_padded(number: &Value, width: usize, decimals: usize) -> Vec<u8> {
    let mut text = right_aligned(number, width, decimals);
    let start = text.len() - trim_start(&text).len();
    text[..start].fill(b'0');
    if text.get(start) == Some(&b'-') {
        text.swap(0, start);
    }
    text
}

/// `VAL`: the number that the text starts with, after any blanks, or 0.
pub fn leading_number(text: &[u8]) -> f64 {
    let text = trim_start(text);
    let after_digits = |from: usize| from + text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = after_digits(matches!(text.first(), Some(b'+' | b'-')).into());
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1);
    }
    String::from_utf8_lossy(&text[..end]).parse().unwrap_or(0.0)
}

/// Digits with an optional sign and point, exactly. `None` for other text, or more than 30 digits.
pub fn exact(text: &str) -> Option<Decimal> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = Some([whole, fraction].concat()).filter(|digits| digits.len() <= 30)?;
    Some(Decimal::new(digits.parse().ok()?, fraction.len() as u8))
}

/// Halves go away from zero, as the number is written: 1.005 becomes 1.01. Negative decimals round to tens and up.
pub fn round(number: f64, decimals: i64) -> f64 {
    let Some(written) = exact(&number.to_string()) else {
        let power = 10f64.powi(decimals.clamp(-300, 300) as i32);
        return Some((number * power).round() / power).filter(|rounded| rounded.is_finite()).unwrap_or(number);
    };
    let dropped = i64::from(written.scale).saturating_sub(decimals).min(38);
    match Decimal::new(written.units, dropped.max(0) as u8).round_to(0) {
        Some(units) if dropped > 0 => format!("{units}e{}", -decimals.max(-300)).parse().unwrap_or(number),
        _ => number,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_numbers_are_written_as_their_doubles_are() {
        for units in [0, 5, -5, 10, 999, -1000, 123_456_789_012] {
            for (scale, decimals) in [(0, 0), (0, 2), (2, 2), (3, 3), (2, 3), (3, 1)] {
                let number = Value::Number(Decimal::new(units, scale));
                assert_eq!(digits(&number, decimals), digits(&Value::Double(number.double()), decimals));
            }
        }
    }

    #[test]
    fn rounds_at_any_place() {
        assert_eq!([2, 0, -1, i64::MIN, i64::MAX].map(|at| round(-15.005, at)), [-15.01, -15.0, -20.0, 0.0, -15.005]);
    }
}
