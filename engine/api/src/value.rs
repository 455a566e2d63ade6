use std::fmt;

use apace_value::{MILLISECONDS_A_DAY, POWERS_OF_TEN};

/// One cell. It displays as in the CSV of `apace export`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// NULL, and a blank or meaningless number, date or logical.
    Null,
    /// True or false.
    Logical(bool),
    /// Any exact number: numeric, integer, autoincrement or money.
    Decimal(Decimal),
    /// A floating-point number.
    Double(f64),
    /// A day.
    Date(Date),
    /// A time of day.
    Time(Time),
    /// A day with its time, in no time zone.
    Timestamp(Date, Time),
    /// A character field comes without its trailing blanks.
    Text(String),
    /// A binary value or an image.
    Bytes(Vec<u8>),
}

/// `units` divided by ten to the power of `scale`. 1.5 and 1.50 are different values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal(pub(crate) apace_value::Decimal);

/// A day of the Gregorian calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(pub(crate) apace_value::Date);

/// A time of day, to the millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub(crate) i32);

impl Decimal {
    /// `None` for a scale above 38.
    pub fn new(units: i128, scale: u8) -> Option<Self> {
        (usize::from(scale) < POWERS_OF_TEN.len()).then(|| Self(apace_value::Decimal::new(units, scale)))
    }

    /// The number without its point.
    pub fn units(self) -> i128 {
        self.0.units
    }

    /// The digits after the point.
    pub fn scale(self) -> u8 {
        self.0.scale
    }

    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        self.0.to_f64()
    }
}

impl Date {
    /// `None` if there is no such day in the years 1 to 9999.
    pub fn new(year: i32, month: u32, day: u32) -> Option<Self> {
        apace_value::Date::from_ymd(year, month, day).filter(|_| (1..=9999).contains(&year)).map(Self)
    }

    /// Year, month and day.
    pub fn ymd(self) -> (i32, u32, u32) {
        self.0.ymd()
    }
}

impl Time {
    /// From the milliseconds since midnight. `None` for a day or more.
    pub fn new(milliseconds: u32) -> Option<Self> {
        (i64::from(milliseconds) < MILLISECONDS_A_DAY).then_some(Self(milliseconds as i32))
    }

    /// Since midnight.
    pub fn milliseconds(self) -> u32 {
        self.0 as u32
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = self.ymd();
        write!(f, "{year:04}-{month:02}-{day:02}")
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, fraction) = (self.0 / 1000, self.0 % 1000);
        write!(f, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if fraction == 0 { Ok(()) } else { write!(f, ".{fraction:03}") }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Logical(value) => value.fmt(f),
            Self::Decimal(value) => value.fmt(f),
            Self::Double(value) => value.fmt(f),
            Self::Date(date) => date.fmt(f),
            Self::Time(time) => time.fmt(f),
            Self::Timestamp(date, time) => write!(f, "{date}T{time}"),
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}")),
        }
    }
}

macro_rules! conversions {
    ($($type:ty => $make:expr;)*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                ($make)(value)
            }
        }
    )*};
}

conversions! {
    bool => Self::Logical;
    i32 => |whole| i64::from(whole).into();
    i64 => |whole| Self::Decimal(Decimal(apace_value::Decimal::new(i128::from(whole), 0)));
    f64 => Self::Double;
    Decimal => Self::Decimal;
    Date => Self::Date;
    Time => Self::Time;
    &str => |text: &str| Self::Text(text.into());
    String => Self::Text;
    Vec<u8> => Self::Bytes;
}
