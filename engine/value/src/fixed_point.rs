//! A double's digits, as the C library under the vendor's engine prints them on each platform.

use std::fmt;

/// The double with so many decimals, as `%.*f` gives it.
pub struct FixedPoint(pub f64, pub usize);

impl fmt::Display for FixedPoint {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value, decimals) = *self;
        if cfg!(windows) && value.is_finite() {
            f.write_str(&as_on_windows(value, decimals))
        } else {
            write!(f, "{value:.decimals$}")
        }
    }
}

/// Microsoft's library works out 17 digits, then rounds those. Both times a half goes away from zero.
fn as_on_windows(value: f64, decimals: usize) -> String {
    const SIGNIFICANT: i64 = 17;
    let exact = format!("{:.30e}", value.abs());
    let (mantissa, exponent) = exact.split_once('e').unwrap_or_default();
    let exponent: i64 = exponent.parse().unwrap_or_default();
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).take(SIGNIFICANT as usize + 1);
    let significant = (digits.fold(0, |number, digit| number * 10 + u64::from(digit - b'0')) + 5) / 10;

    let zeros = exponent + 1 - SIGNIFICANT + decimals as i64;
    let units = match usize::try_from(zeros) {
        Ok(zeros) => format!("{significant}{}", "0".repeat(zeros)),
        Err(_) => 10u64.checked_pow(-zeros as u32).map_or(0, |step| (significant + step / 2) / step).to_string(),
    };
    let mut text = format!("{:0>1$}", units.trim_start_matches('0'), decimals + 1);
    if decimals > 0 {
        text.insert(text.len() - decimals, '.');
    }
    if value.is_sign_negative() { format!("-{text}") } else { text }
}

#[test]
fn gives_the_digits_that_the_vendors_dll_gave() {
    for (value, decimals, text) in [
        (0.5, 0, "1"),
        (-0.625, 2, "-0.63"),
        (2.675, 2, "2.67"),
        (99.5, 0, "100"),
        (0.49999999999999994, 0, "0"),
        (0.0, 15, "0.000000000000000"),
        (1e-300, 2, "0.00"),
        (5e-19, 18, "0.000000000000000001"),
        (1e23, 0, "99999999999999992000000"),
        (2500.45, 15, "2500.449999999999800"),
        (2f64.powi(50) + 0.25, 2, "1125899906842624.30"),
    ] {
        assert_eq!(as_on_windows(value, decimals), text);
    }
}
