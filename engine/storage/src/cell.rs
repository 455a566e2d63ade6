//! Decoding one field of one record.

use apace_value::{Date, Decimal, MILLISECONDS_A_DAY, Timestamp};

use crate::number::{parse_number, trim_padding};
use crate::{CellFormat, Field, Layout, MemoRef};

pub(crate) const MONEY_SCALE: u8 = 4;
pub const ADT_NULL_DOUBLE: u64 = 0x8000_0000_0000_0020;
/// The Julian day of 31 December 9999.
const LAST_DAY: i32 = 5_373_484;
/// The Julian day before 1 January of year 1.
const DBASE_DAY_ZERO: i64 = 1_721_425;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'r> {
    Null,
    /// A blank number, date, logical or timestamp, or a memo with no value.
    Blank,
    Logical(bool),
    /// As written: the scale may differ from the field's. Money has scale 4.
    Number(Decimal),
    Integer(i64),
    Double(f64),
    Date(Date),
    /// Milliseconds from midnight.
    Time(i32),
    Timestamp(Timestamp),
    /// A char value with its padding, or a varchar or varbinary cut to its length. UTF-16 for the Unicode types.
    Bytes(&'r [u8]),
    Memo(MemoRef),
    /// Bytes that are no value of the field's type, such as asterisks in a number or letters in a date.
    Invalid,
}

impl Layout {
    #[inline]
    pub fn cell<'r>(&self, field: usize, record: &'r [u8]) -> Cell<'r> {
        self.fields[field].cell(record)
    }
}

impl Field {
    pub fn cell<'r>(&self, record: &'r [u8]) -> Cell<'r> {
        use CellFormat as F;
        if self.null_bit.is_some_and(|bit| bit.is_set(record)) {
            return Cell::Null;
        }
        let bytes = self.bytes(record);
        let is_all = |filler: u8| bytes.iter().all(|&byte| byte == filler);
        let int32 = |at: usize| i32::from_le_bytes(array(&bytes[at..]));
        let int64 = || i64::from_le_bytes(array(bytes));
        match self.format {
            F::AdtText | F::AdtRaw | F::AdtNumber | F::AdtDate | F::AdtTimestamp if is_all(0) => Cell::Null,
            F::AdtMemo if int64() == 0 => Cell::Null,
            F::Date3 | F::MemoBlock | F::FoxTimestamp | F::DbaseTimestamp if is_all(0) || is_all(b' ') => Cell::Blank,
            F::SortableInt32 | F::SortableDouble if is_all(0) => Cell::Blank,
            F::AdtLogical if bytes[0] == b' ' => Cell::Null,
            F::AdtLogical if bytes[0] == b'1' => Cell::Logical(true),
            F::AdtTime if int32(0) == -1 => Cell::Null,
            F::AdtInt16 if bytes == i16::MIN.to_le_bytes() => Cell::Null,
            F::AdtInt32 if int32(0) == i32::MIN => Cell::Null,
            F::AdtInt64 | F::AdtMoney if int64() == i64::MIN => Cell::Null,
            F::AdtDouble if int64() as u64 == ADT_NULL_DOUBLE => Cell::Null,

            F::Text | F::AdtText | F::AdtRaw => Cell::Bytes(bytes),
            F::Number | F::AdtNumber => parse_number(bytes),
            F::Date8 => date_from_digits(bytes),
            F::Logical | F::AdtLogical => match bytes[0] {
                b'T' | b't' | b'Y' | b'y' => Cell::Logical(true),
                b'F' | b'f' | b'N' | b'n' => Cell::Logical(false),
                b' ' | b'?' | 0 => Cell::Blank,
                _ => Cell::Invalid,
            },
            F::Date3 => {
                let packed = u32::from_be_bytes([0, bytes[0], bytes[1], bytes[2]]);
                Date::from_ymd((packed >> 9) as i32, packed >> 5 & 15, packed & 31).map_or(Cell::Invalid, Cell::Date)
            }
            F::AdtDate => Cell::Date(Date(int32(0))),
            F::AdtTime => Cell::Time(int32(0)),
            F::AdtInt16 => Cell::Integer(i16::from_le_bytes(array(bytes)).into()),
            F::Int32 | F::AdtInt32 => Cell::Integer(int32(0).into()),
            F::AdtInt64 => Cell::Integer(int64()),
            F::SortableInt32 => Cell::Integer((i32::from_be_bytes(array(bytes)) ^ i32::MIN).into()),
            F::Double | F::AdtDouble => finite(f64::from_le_bytes(array(bytes))),
            F::SortableDouble => {
                let bits = i64::from_be_bytes(array(bytes));
                finite(f64::from_bits(if bits < 0 { bits ^ i64::MIN } else { !bits } as u64))
            }
            F::Money | F::AdtMoney => Cell::Number(Decimal::new(int64().into(), MONEY_SCALE)),
            F::AdtTimestamp => Cell::Timestamp(Timestamp::new(Date(int32(0)), int32(4))),
            // FoxPro stores a whole second as a millisecond less about half of the time.
            F::FoxTimestamp => timestamp(Timestamp::new(Date(int32(0)), int32(4).saturating_add(500) / 1000 * 1000)),
            F::DbaseTimestamp => {
                // Some writers flip the sign bit, as for other doubles.
                let milliseconds = f64::from_be_bytes(array(bytes)).abs().round() as i64;
                timestamp(Timestamp(milliseconds.saturating_add(DBASE_DAY_ZERO * MILLISECONDS_A_DAY)))
            }
            F::FoxVarying(is_short) => match bytes.split_last() {
                Some((&length, value)) if is_short.is_some_and(|bit| bit.is_set(record)) => {
                    Cell::Bytes(value.get(..length.into()).unwrap_or(bytes))
                }
                _ => Cell::Bytes(bytes),
            },
            F::AdtVarying => counted(bytes, 1),
            F::WideVarying => counted(bytes, 2),
            F::MemoBlock => Cell::Memo(MemoRef::new(int32(0) as u32, 0)),
            F::AdtMemo => Cell::Memo(MemoRef::new(int32(0) as u32, int32(4) as u32)),
            F::OldVarchar => crate::adt::old_varchar::cell(bytes),
            F::MemoDigits => match parse_number(bytes) {
                Cell::Blank | Cell::Number(Decimal { units: 0, .. }) => Cell::Blank,
                Cell::Number(Decimal { units, scale: 0 }) => {
                    u32::try_from(units).map_or(Cell::Invalid, |block| Cell::Memo(MemoRef::new(block, 0)))
                }
                _ => Cell::Invalid,
            },
        }
    }
}

/// The first bytes of a slice, whose width was checked when the layout was made.
#[inline]
pub(crate) fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or([0; N])
}

fn finite(value: f64) -> Cell<'static> {
    if value.is_finite() { Cell::Double(value) } else { Cell::Invalid }
}

fn timestamp(value: Timestamp) -> Cell<'static> {
    match value.0.div_euclid(MILLISECONDS_A_DAY) {
        0 => Cell::Blank,
        day if (1..=LAST_DAY.into()).contains(&day) => Cell::Timestamp(value),
        _ => Cell::Invalid,
    }
}

fn counted(bytes: &[u8], unit: usize) -> Cell<'_> {
    let (value, count) = bytes.split_at(bytes.len() - 2);
    match u16::from_le_bytes(array(count)) {
        u16::MAX => Cell::Null,
        count => Cell::Bytes(value.get(..usize::from(count) * unit).unwrap_or(value)),
    }
}

/// Each part may have blanks for its leading zeros.
fn date_from_digits(bytes: &[u8]) -> Cell<'static> {
    let part = |digits: &[u8]| {
        let mut digits = trim_padding(digits).iter();
        digits.try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + u32::from(digit - b'0')))
    };
    match (part(&bytes[..4]), part(&bytes[4..6]), part(&bytes[6..])) {
        (Some(0), Some(0), Some(0)) => Cell::Blank,
        (Some(year), Some(month), Some(day)) => {
            Date::from_ymd(year as i32, month, day).map_or(Cell::Invalid, Cell::Date)
        }
        _ => Cell::Invalid,
    }
}
