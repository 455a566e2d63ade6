//! One value of any type.

use std::borrow::Cow;

use apace_value::{Date, Decimal, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Logical(bool),
    /// Any exact number, at its type's scale.
    Number(Decimal),
    Double(f64),
    Date(Date),
    /// Milliseconds from midnight.
    Time(i32),
    Timestamp(Timestamp),
    /// Text or binary.
    Bytes(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub fn integer(value: i64) -> Self {
        Self::Number(Decimal::new(value.into(), 0))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Logical(true))
    }

    /// What xBase calls empty: NULL, zero, false, a blank date, or text of blanks.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Double(value) => *value == 0.0,
            Self::Bytes(bytes) => bytes.iter().all(|&byte| byte == b' '),
            _ => self.units() == 0,
        }
    }

    /// The inverse of [`crate::Type::value_of`]; 0 for what is not held as a whole number.
    #[inline]
    pub fn units(&self) -> i128 {
        match *self {
            Self::Logical(value) => value.into(),
            Self::Number(number) => number.units,
            Self::Date(Date(units)) | Self::Time(units) => units.into(),
            Self::Timestamp(Timestamp(units)) => units.into(),
            Self::Null | Self::Double(_) | Self::Bytes(_) => 0,
        }
    }

    #[inline]
    pub fn decimal(&self) -> Decimal {
        if let Self::Number(number) = *self { number } else { Decimal::new(self.units(), 0) }
    }

    #[inline]
    pub fn double(&self) -> f64 {
        if let Self::Double(value) = *self { value } else { self.decimal().to_f64() }
    }

    /// Empty for what is not text or binary.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    #[inline]
    pub fn borrowed(&self) -> Value<'_> {
        if let Self::Bytes(bytes) = self { Value::Bytes(Cow::Borrowed(bytes)) } else { self.clone() }
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Logical(value) => Value::Logical(value),
            Self::Number(value) => Value::Number(value),
            Self::Double(value) => Value::Double(value),
            Self::Date(value) => Value::Date(value),
            Self::Time(value) => Value::Time(value),
            Self::Timestamp(value) => Value::Timestamp(value),
            Self::Bytes(bytes) => Value::Bytes(Cow::Owned(bytes.into_owned())),
        }
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(Cow::Borrowed(bytes))
    }
}

impl From<Vec<u8>> for Value<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(Cow::Owned(bytes))
    }
}
