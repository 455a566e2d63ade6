//! The type of an expression.

use apace_value::{Date, Decimal, Error, FieldType, POWERS_OF_TEN, Result, Timestamp, ace};

use crate::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: FieldType,
    /// The digits of an exact number, or the longest text. 0 for the rest, and for memos.
    pub width: u32,
    /// The decimals of an exact number.
    pub scale: u8,
}

/// Types of one class compare with each other, and are held in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Logical,
    Exact,
    Double,
    Date,
    Time,
    Timestamp,
    Text,
    /// Bytes that are never padded or collated.
    Binary,
}

impl Type {
    pub const LOGICAL: Self = Self::plain(FieldType::Logical);
    pub const DOUBLE: Self = Self::plain(FieldType::Double);
    pub const DATE: Self = Self::plain(FieldType::Date);
    pub const TIME: Self = Self::plain(FieldType::Time);
    pub const TIMESTAMP: Self = Self::plain(FieldType::Timestamp);
    pub const MEMO: Self = Self::plain(FieldType::Memo);
    pub const SHORT: Self = Self::sized(FieldType::Short, 5);
    pub const INTEGER: Self = Self::sized(FieldType::Integer, 10);
    pub const LONG: Self = Self::sized(FieldType::LongLong, 19);
    pub const MONEY: Self = Self { kind: FieldType::Money, width: 19, scale: 4 };
    /// The most digits of a computed number with decimals. One without has a digit more.
    pub const MOST_DIGITS: u32 = 30;

    pub const fn plain(kind: FieldType) -> Self {
        Self::sized(kind, 0)
    }

    pub const fn sized(kind: FieldType, width: u32) -> Self {
        Self { kind, width, scale: 0 }
    }

    pub const fn numeric(digits: u32, scale: u8) -> Self {
        Self { kind: FieldType::Numeric, width: digits, scale }
    }

    #[inline]
    pub fn class(self) -> Class {
        use FieldType as T;
        match self.kind {
            T::Logical => Class::Logical,
            T::Numeric | T::Integer | T::Short | T::AutoInc | T::Money | T::LongLong | T::RowVersion => Class::Exact,
            T::Double | T::CurDouble => Class::Double,
            T::Date | T::CompactDate => Class::Date,
            T::Time => Class::Time,
            T::Timestamp | T::ModTime => Class::Timestamp,
            T::Char | T::CiChar | T::Varchar | T::Memo => Class::Text,
            T::Binary | T::Image | T::Raw | T::Varbinary | T::NChar | T::NVarchar | T::NMemo => Class::Binary,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self.class(), Class::Exact | Class::Double)
    }

    /// A DBF number without decimals is not one: it divides to a fraction.
    pub fn is_integer(self) -> bool {
        self.class() == Class::Exact && !matches!(self.kind, FieldType::Numeric | FieldType::Money)
    }

    /// The digits before the point.
    pub fn whole_digits(self) -> u32 {
        self.width.saturating_sub(self.scale.into())
    }

    /// The greatest magnitude, in units of the last decimal.
    pub fn limit(self) -> i128 {
        match self.kind {
            FieldType::Short => i16::MAX.into(),
            FieldType::Integer | FieldType::AutoInc | FieldType::Date | FieldType::Time => i32::MAX.into(),
            FieldType::Numeric => {
                POWERS_OF_TEN.get(self.width.max(Self::MOST_DIGITS) as usize).map_or(i128::MAX, |power| power - 1)
            }
            _ => i64::MAX.into(),
        }
    }

    /// The value that is held as this whole number: scaled units, a day number, milliseconds, or 0 and 1.
    #[inline]
    pub fn value_of(self, units: i128) -> Value<'static> {
        match self.class() {
            Class::Logical => Value::Logical(units != 0),
            Class::Date => Value::Date(Date(units as i32)),
            Class::Time => Value::Time(units as i32),
            Class::Timestamp => Value::Timestamp(Timestamp(units as i64)),
            _ => Value::Number(Decimal::new(units, self.scale)),
        }
    }

    /// As [`Self::value_of`], for a computed number that may have overflowed on its way or be out of range.
    pub fn checked(self, units: Option<i128>) -> Result<Value<'static>> {
        match units {
            Some(units) if units.unsigned_abs() <= self.limit() as u128 => Ok(self.value_of(units)),
            _ if self.kind == FieldType::Numeric => {
                let digits = self.width.max(Self::MOST_DIGITS);
                Err(Error::new(ace::AE_SQL_ARITHMETIC_OVERFLOW, format!("A result has more than {digits} digits")))
            }
            _ => Err(Error::new(ace::AE_SQL_NUMERIC_OVERFLOW, format!("A result does not fit type {:?}", self.kind))),
        }
    }
}
