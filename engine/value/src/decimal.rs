//! Exact decimal numbers.

use std::fmt;

pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// `units` / 10^`scale`. Equality compares the representation: 1.0 is not 1.00.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    pub units: i128,
    pub scale: u8,
}

impl Decimal {
    pub fn new(units: i128, scale: u8) -> Self {
        Self { units, scale }
    }

    /// The units at another scale, cut toward zero. `None` if they overflow.
    pub fn cut_to(self, scale: u8) -> Option<i128> {
        match POWERS_OF_TEN.get(usize::from(scale.abs_diff(self.scale))) {
            Some(&factor) if scale >= self.scale => self.units.checked_mul(factor),
            Some(&factor) => Some(self.units / factor),
            None => (scale < self.scale || self.units == 0).then_some(0),
        }
    }

    /// The units at another scale, with halves rounded away from zero. `None` if they overflow.
    pub fn round_to(self, scale: u8) -> Option<i128> {
        if scale >= self.scale {
            return self.cut_to(scale);
        }
        let one_digit_more = self.cut_to(scale + 1)?;
        Some(one_digit_more / 10 + one_digit_more % 10 / 5)
    }

    /// The nearest double, as parsing the decimal text would give.
    #[inline]
    pub fn to_f64(self) -> f64 {
        // With both operands exact, one division rounds correctly.
        if self.units.unsigned_abs() < 1 << 53 && self.scale <= 18 {
            self.units as i64 as f64 / POWERS_OF_TEN[usize::from(self.scale)] as i64 as f64
        } else {
            format!("{}e-{}", self.units, self.scale).parse().unwrap_or(f64::NAN)
        }
    }
}

/// Every decimal of the scale, and a zero before the point: `-0.50`.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = usize::from(self.scale);
        let mut text = format!("{:01$}", self.units.unsigned_abs(), scale + 1);
        if scale > 0 {
            text.insert(text.len() - scale, '.');
        }
        f.pad_integral(self.units >= 0, "", &text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_scale() {
        assert_eq!(Decimal::new(-1255, 3).cut_to(2), Some(-125));
        assert_eq!(Decimal::new(-1255, 3).round_to(2), Some(-126));
        assert_eq!(Decimal::new(1249, 3).round_to(1), Some(12));
        assert_eq!(Decimal::new(5, 0).cut_to(38), None);
        assert_eq!(Decimal::new(5, 60).cut_to(0), Some(0));
    }

    #[test]
    fn prints_and_converts() {
        assert_eq!(Decimal::new(-50, 2).to_string(), "-0.50");
        assert_eq!(Decimal::new(7, 0).to_string(), "7");
        assert_eq!(Decimal::new(3, 1).to_f64(), 0.3);
        assert_eq!(Decimal::new(123_456_789_012_345_678_901, 20).to_f64(), "1.23456789012345678901".parse().unwrap());
    }
}
