//! From values to the bytes of keys.

use apace_expr::{Class, Expr, Type, Value, trim_blanks};
use apace_storage::index::IndexFormat;
use apace_storage::{Cell, parse_number};
use apace_value::{Charset, Collation, Date, DateFormat, Error, FieldType, MILLISECONDS_A_DAY, Result, ace};

use super::adi_key::{append_packed, append_time, append_timestamp};

/// Starts a nullable key that is not NULL.
const NOT_NULL: u8 = 0x80;
const MONEY_SCALE: u8 = 4;
/// An NTX stores a negative number's digit d as this less d.
const NEGATIVE_ZERO: u8 = 0x2c;

/// What a program gives a seek or a scope.
#[derive(Clone, Copy, Debug)]
pub enum SeekKey<'a> {
    Raw(&'a [u8]),
    /// Text for a key of any type, as the program spells it.
    Text(&'a [u8]),
    /// A number, or a Julian day.
    Double(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Text,
    Binary,
    Logical,
    /// A number or a Julian day, as a double that sorts by bytes.
    Double,
    Integer,
    Money,
    /// An NTX's number, with these decimals.
    Digits(u8),
    DateDigits,
    /// Text as a collation's weights.
    Collated {
        collation: Collation,
        ignores_case: bool,
        /// Nothing but blanks gives zeros, as in Visual FoxPro.
        drops_blanks: bool,
    },
    /// In lower case. This one and those after it are an ADI's alone.
    FoldedText,
    /// After a byte that tells it from NULL.
    MarkedBinary,
    Long,
    Packed {
        digits: u8,
        decimals: u8,
    },
    Time,
    Timestamp {
        descends: bool,
    },
}

/// One value's place in a key.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub encoding: Encoding,
    pub length: usize,
    pub class: Class,
}

impl Segment {
    /// Text and an NTX's numbers are `width` long. Only a bare field of a Visual FoxPro table `has_own_encoding`.
    pub fn new(
        expr: &Expr,
        format: IndexFormat,
        has_own_encoding: bool,
        (width, decimals): (usize, u8),
    ) -> Result<Self> {
        let (Type { kind, .. }, class) = (expr.ty, expr.ty.class());
        let is_own = has_own_encoding && expr.as_column().is_some();
        let (encoding, length) = match class {
            Class::Text => (Encoding::Text, width),
            Class::Binary if matches!(kind, FieldType::Varbinary | FieldType::Raw) => (Encoding::Binary, width),
            Class::Binary => return Err(Error::new(ace::AE_NOT_IMPLEMENTED, format!("A key of type {kind:?}."))),
            Class::Logical => (Encoding::Logical, 1),
            Class::Date if format == IndexFormat::Ntx => (Encoding::DateDigits, 8),
            Class::Exact | Class::Double if format == IndexFormat::Ntx => (Encoding::Digits(decimals), width),
            _ if is_own && matches!(kind, FieldType::Integer | FieldType::AutoInc) => (Encoding::Integer, 4),
            _ if is_own && kind == FieldType::Money => (Encoding::Money, 8),
            _ => (Encoding::Double, 8),
        };
        Ok(Self { encoding, length, class })
    }

    /// Makes text into the collation's weights.
    pub fn collated(self, collation: Collation, is_whole_cdx_key: bool) -> Self {
        let ignores_case = self.encoding == Encoding::FoldedText;
        if self.class != Class::Text || collation == Collation::BYTES || collation.is_bytewise() && !ignores_case {
            return self;
        }
        Self {
            encoding: Encoding::Collated {
                collation,
                ignores_case,
                drops_blanks: is_whole_cdx_key && collation.has_two_levels(),
            },
            length: collation.key_length(self.length),
            ..self
        }
    }

    pub fn collation(&self) -> Collation {
        if let Encoding::Collated { collation, .. } = self.encoding { collation } else { Collation::BYTES }
    }

    /// Takes an existing order's length and decimals, where the encoding leaves them open.
    pub fn stretch(&mut self, length: usize, decimals: u8) {
        match self.encoding {
            Encoding::Text | Encoding::FoldedText | Encoding::Collated { .. } | Encoding::Binary => {
                self.length = length
            }
            Encoding::Digits(_) => (self.encoding, self.length) = (Encoding::Digits(decimals), length),
            _ => {}
        }
    }

    pub fn decimals(&self) -> u8 {
        if let Encoding::Digits(decimals) = self.encoding { decimals } else { 0 }
    }

    pub fn filler(&self) -> u8 {
        if self.class == Class::Text { self.collation().key_filler() } else { 0 }
    }

    /// Appends `length` bytes.
    #[inline]
    pub fn encode(&self, value: &Value, key: &mut Vec<u8>) {
        let end = key.len() + self.length;
        match self.encoding {
            Encoding::Text | Encoding::Binary => key.extend_from_slice(value.bytes()),
            Encoding::Logical => key.push(if value.is_true() { b'T' } else { b'F' }),
            Encoding::Double => {
                let number = match value {
                    Value::Timestamp(at) => f64::from(at.date().0) + f64::from(at.time()) / MILLISECONDS_A_DAY as f64,
                    // Adding zero turns a negative zero positive.
                    _ => value.double() + 0.0,
                };
                let bits = number.to_bits() as i64;
                key.extend((if bits < 0 { !bits } else { bits ^ i64::MIN }).to_be_bytes());
            }
            Encoding::Integer => key.extend((value.double() as i32 ^ i32::MIN).to_be_bytes()),
            Encoding::Money | Encoding::Long => {
                let scale = if self.encoding == Encoding::Money { MONEY_SCALE } else { 0 };
                let units = scaled(value, scale).clamp(i64::MIN.into(), i64::MAX.into());
                key.extend((units as i64 ^ i64::MIN).to_be_bytes());
            }
            Encoding::Digits(decimals) => append_digits(value, self.length, decimals, key),
            Encoding::DateDigits => match Date(value.double() as i32) {
                date if date == Date::BLANK || (0..=9999).contains(&date.ymd().0) => key.extend(date.digits()),
                _ => key.extend(b"00000000"),
            },
            Encoding::Collated { collation, .. } if collation.has_two_levels() => {
                let mut text = value.bytes().to_vec();
                text.resize(self.length / collation.key_length(1), b' ');
                self.encode_start(&text.into(), key);
            }
            Encoding::Collated { .. } => self.encode_start(value, key),
            Encoding::FoldedText => key.extend(value.bytes().iter().map(u8::to_ascii_lowercase)),
            Encoding::MarkedBinary => key.extend([NOT_NULL].iter().chain(value.bytes())),
            Encoding::Packed { digits, decimals } => append_packed(scaled(value, decimals), digits, key),
            Encoding::Time => append_time(if let Value::Time(time) = value { *time } else { 0 }, key),
            Encoding::Timestamp { descends } => append_timestamp(value, descends, key),
        }
        key.resize(end, self.filler());
    }

    /// As [`Self::encode`], but text is not padded: it stands for the keys that start with it.
    pub fn encode_start(&self, value: &Value, key: &mut Vec<u8>) {
        let start = key.len();
        if let Encoding::Collated { collation, ignores_case, drops_blanks } = self.encoding {
            if drops_blanks && trim_blanks(value.bytes()).is_empty() {
                return key.resize(start + collation.key_length(value.bytes().len()).min(self.length), 0);
            }
            let lowered = ignores_case.then(|| collation.lower(value.bytes()));
            collation.append_key(lowered.as_deref().unwrap_or(value.bytes()), key);
            return key.truncate(start + self.length);
        }
        self.encode(value, key);
        if matches!(self.encoding, Encoding::Text | Encoding::FoldedText | Encoding::Binary) {
            key.truncate(start + value.bytes().len());
        }
    }

    pub fn value_of<'a>(&self, given: SeekKey<'a>, charset: &Charset, dates: &DateFormat) -> Result<Value<'a>> {
        Ok(match (given, self.class) {
            (SeekKey::Raw(bytes), _) | (SeekKey::Text(bytes), Class::Binary) => bytes.into(),
            (SeekKey::Double(number), Class::Text | Class::Binary) => {
                let mut bytes = Vec::new();
                Self { encoding: Encoding::Double, length: 8, ..*self }.encode(&Value::Double(number), &mut bytes);
                bytes.into()
            }
            (SeekKey::Double(number), Class::Logical) => Value::Logical(number != 0.0),
            (SeekKey::Double(number), _) => Value::Double(number),
            (SeekKey::Text(text), Class::Text) => Value::Bytes(charset.to_stored(text)),
            (SeekKey::Text(text), Class::Logical) => {
                Value::Logical(text.first().is_some_and(|first| b"TtYy1".contains(first)))
            }
            (SeekKey::Text(text), Class::Date) => {
                Value::Date(dates.parse(text).map_err(|error| Error::new(ace::AE_INVALID_DATE, error.detail()))?)
            }
            (SeekKey::Text(text), Class::Timestamp) => Value::Timestamp(dates.parse_timestamp(text)?),
            (SeekKey::Text(text), _) => {
                let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b" +-.".contains(byte);
                match parse_number(&text[..text.iter().take_while(is_numeric).count()]) {
                    Cell::Number(number) => Value::Number(number),
                    Cell::Double(number) => Value::Double(number),
                    _ => Value::integer(0),
                }
            }
        })
    }
}

pub(super) fn scaled(value: &Value, scale: u8) -> i128 {
    let from_double = || (value.double() * 10f64.powi(scale.into())).round() as i128;
    if let Value::Number(number) = value { number.round_to(scale).unwrap_or_else(from_double) } else { from_double() }
}

/// As in the vendor's engine, a number that is too wide loses its last digits.
fn append_digits(value: &Value, width: usize, decimals: u8, key: &mut Vec<u8>) {
    let units = scaled(value, decimals);
    let (start, decimals) = (key.len(), usize::from(decimals));
    let digits = width.saturating_sub(usize::from(decimals > 0)).max(decimals);
    key.extend(format!("{:0digits$}", units.unsigned_abs()).bytes());
    if units < 0 {
        key[start..].iter_mut().for_each(|digit| *digit = NEGATIVE_ZERO - (*digit - b'0'));
    }
    if decimals > 0 {
        key.insert(key.len() - decimals, b'.');
    }
}

/// How an order's keys are laid out: one segment, or one for each operand of `;`.
#[derive(Clone, Debug)]
pub(super) struct KeyFormat {
    pub segments: Vec<Segment>,
    /// A byte before the segments tells NULL from a value, as in Visual FoxPro.
    pub is_nullable: bool,
    /// Each segment is zeros for NULL.
    pub is_adi: bool,
}

impl KeyFormat {
    pub fn length(&self) -> usize {
        usize::from(self.is_nullable) + self.segments.iter().map(|segment| segment.length).sum::<usize>()
    }

    pub fn filler(&self) -> u8 {
        match self.segments[..] {
            [.., last] if self.is_adi || self.segments.len() == 1 => last.filler(),
            _ => 0,
        }
    }

    /// As `AdsGetKeyType` reports it.
    pub fn kind(&self) -> FieldType {
        match self.segments[..] {
            [Segment { class: Class::Text, .. }] => FieldType::Char,
            [Segment { class: Class::Logical, .. }] => FieldType::Logical,
            [Segment { class: Class::Exact | Class::Double, .. }] => FieldType::Numeric,
            [Segment { class: Class::Date, .. }] => FieldType::Date,
            _ => FieldType::Raw,
        }
    }

    /// Replaces `key` with that of the segments' values.
    #[inline]
    pub fn encode<'a>(&self, mut value: impl FnMut(usize) -> Result<Value<'a>>, key: &mut Vec<u8>) -> Result<()> {
        key.clear();
        key.extend(self.is_nullable.then_some(NOT_NULL));
        for (nth, segment) in self.segments.iter().enumerate() {
            let value = value(nth)?;
            if value.is_null() && self.is_nullable {
                *key = vec![0; self.length()];
                break;
            } else if value.is_null() && self.is_adi {
                key.resize(key.len() + segment.length, 0);
            } else {
                segment.encode(&value, key);
            }
        }
        Ok(())
    }

    /// What the keys start with whose first segment has this value, or starts with this text.
    pub fn start_for(&self, value: &Value) -> Vec<u8> {
        if value.is_null() && self.is_nullable {
            return vec![0];
        } else if value.is_null() && self.is_adi {
            return vec![0; self.segments[0].length];
        }
        let mut key = self.start_of_values();
        self.segments[0].encode_start(value, &mut key);
        key
    }

    /// The least key of an ADI whose first segment is not NULL.
    pub fn after_nulls(&self) -> Option<Vec<u8>> {
        let zeros = self.segments[0].length.checked_sub(1).filter(|_| self.is_adi)?;
        Some([vec![0; zeros], vec![1]].concat())
    }

    /// What the keys start with that a program means. For several segments of an ADI, it must know their bytes.
    pub fn start_of_sought(&self, given: SeekKey, charset: &Charset, dates: &DateFormat) -> Result<Vec<u8>> {
        let first = &self.segments[0];
        if !self.is_adi {
            return Ok(self.start_for(&first.value_of(given, charset, dates)?));
        }
        if self.segments.len() > 1 || first.class == Class::Binary {
            let bytes = Segment { encoding: Encoding::Binary, length: self.length().max(8), class: Class::Binary };
            let mut key = Vec::new();
            match given {
                SeekKey::Text(text) if first.class == Class::Text => first.collation().append_key(text, &mut key),
                _ => bytes.encode_start(&bytes.value_of(given, charset, dates)?, &mut key),
            }
            if !matches!(given, SeekKey::Double(_)) {
                key.truncate(self.length());
            }
            return Ok(key);
        }
        let value = first.value_in_adi(given, dates)?.map_or_else(|| first.value_of(given, charset, dates), Ok)?;
        Ok(self.start_for(&value))
    }

    /// What every key but NULL starts with.
    pub fn start_of_values(&self) -> Vec<u8> {
        let mut key = Vec::with_capacity(self.length());
        key.extend(self.is_nullable.then_some(NOT_NULL));
        key
    }
}
