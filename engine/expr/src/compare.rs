//! The order of values.

use std::cmp::Ordering;

use apace_value::Decimal;

use crate::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    #[inline(always)]
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }

    /// The test that holds where this one does not.
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Greater => Self::AtMost,
            Self::AtLeast => Self::Less,
        }
    }

    /// The same test with its operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            same => same,
        }
    }
}

impl Value<'_> {
    /// For values of one class, or two numbers. Text compares as if padded with blanks.
    pub fn compare(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Bytes(left), Value::Bytes(right)) => compare_padded(left, right),
            (Value::Double(_), _) | (_, Value::Double(_)) => {
                self.double().partial_cmp(&other.double()).unwrap_or(Ordering::Equal)
            }
            _ => compare_decimals(self.decimal(), other.decimal()),
        }
    }
}

fn compare_decimals(left: Decimal, right: Decimal) -> Ordering {
    let scale = left.scale.max(right.scale);
    match (left.cut_to(scale), right.cut_to(scale)) {
        (Some(left), Some(right)) => left.cmp(&right),
        // The side that overflows has the greater magnitude.
        (None, _) => left.units.cmp(&0),
        (_, None) => 0.cmp(&right.units),
    }
}

/// By byte value, with the shorter side padded with blanks.
#[inline]
pub fn compare_padded(left: &[u8], right: &[u8]) -> Ordering {
    let common = left.len().min(right.len());
    let against_blanks = |rest: &[u8]| rest.iter().find(|&&byte| byte != b' ').unwrap_or(&b' ').cmp(&b' ');
    left[..common]
        .cmp(&right[..common])
        .then_with(|| against_blanks(&left[common..]))
        .then_with(|| against_blanks(&right[common..]).reverse())
}

/// The text without its trailing blanks.
#[inline]
pub fn trim_blanks(mut text: &[u8]) -> &[u8] {
    while let Some((rest, last)) = text.split_last_chunk::<8>() {
        let blanks = (u64::from_le_bytes(*last) ^ u64::from_le_bytes([b' '; 8])).leading_zeros() as usize / 8;
        if blanks < 8 {
            return &text[..text.len() - blanks];
        }
        text = rest;
    }
    while let [rest @ .., b' '] = text {
        text = rest;
    }
    text
}

/// Values of one class, none of them NULL.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueSet(Vec<Value<'static>>);

impl ValueSet {
    pub fn new(mut values: Vec<Value<'static>>) -> Self {
        values.sort_by(Value::compare);
        values.dedup_by(|left, right| left.compare(right).is_eq());
        Self(values)
    }

    /// In ascending order.
    pub fn values(&self) -> &[Value<'static>] {
        &self.0
    }

    pub fn contains(&self, value: &Value) -> bool {
        self.0.binary_search_by(|member| member.compare(value)).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_padded_not_trimmed() {
        assert_eq!(compare_padded(b"ab  ", b"ab"), Ordering::Equal);
        assert_eq!(compare_padded(b"ab", b"ab\x01"), Ordering::Greater);
        assert_eq!(compare_padded(b"ab", b"ab c"), Ordering::Less);
    }

    #[test]
    fn decimals_compare_across_any_scales() {
        assert_eq!(compare_decimals(Decimal::new(10, 1), Decimal::new(100, 2)), Ordering::Equal);
        assert_eq!(compare_decimals(Decimal::new(-i128::MAX, 0), Decimal::new(-1, 30)), Ordering::Less);
        assert_eq!(compare_decimals(Decimal::new(1, 30), Decimal::new(i128::MAX, 0)), Ordering::Less);
    }

    #[test]
    fn trims_at_every_length() {
        for (letters, blanks) in (0..20).flat_map(|letters| (0..20).map(move |blanks| (letters, blanks))) {
            let text = " x".repeat(letters);
            assert_eq!(trim_blanks((text.clone() + &" ".repeat(blanks)).as_bytes()), text.as_bytes());
        }
    }
}
