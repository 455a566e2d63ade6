//! The values of one column for some rows.

use std::borrow::Cow;
use std::sync::Arc;

use apace_expr::{Type, Value};
use apace_simd::Isa;
use apace_value::FieldType;

use super::{Bitmap, Texts};
use crate::{Blanks, KeyRule};

#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) ty: Type,
    /// A NULL row holds some value within the bounds, and false in a logical.
    pub(crate) data: Data,
    pub(crate) nulls: Option<Bitmap>,
    /// Cells of a table without NULLs that hold nothing. They compute as 0 or false, and show as NULL.
    pub(crate) blanks: Option<Bitmap>,
    /// Some text has a NUL byte. Known only for a column straight from a table.
    pub(crate) has_nul: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Data {
    Bits(Bitmap),
    /// Exact numbers, dates, times and timestamps, as `Type::value_of` has them.
    I32(Vec<i32>, Bounds),
    I64(Vec<i64>, Bounds),
    I128(Vec<i128>),
    F64(Vec<f64>),
    Text(Texts),
    Coded {
        codes: Vec<u8>,
        /// May hold a value twice.
        dictionary: Arc<Texts>,
        uses_every_code: bool,
    },
}

/// No lane is outside these, though none need reach them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub min: i64,
    pub max: i64,
}

impl Bounds {
    pub fn magnitude(self) -> u64 {
        self.min.unsigned_abs().max(self.max.unsigned_abs())
    }
}

impl Data {
    pub fn from_i32(lanes: Vec<i32>) -> Self {
        let summary = Isa::best().summarize_i32(&lanes, None);
        Self::I32(lanes, Bounds { min: summary.min.min(summary.max.max(0)), max: summary.max.max(summary.min.min(0)) })
    }

    /// In the narrowest lanes that hold the values.
    pub fn from_i64(lanes: Vec<i64>) -> Self {
        let summary = Isa::best().summarize_i64(&lanes, None);
        let bounds =
            if lanes.is_empty() { Bounds { min: 0, max: 0 } } else { Bounds { min: summary.min, max: summary.max } };
        if bounds.magnitude() <= i32::MAX as u64 {
            Self::I32(lanes.iter().map(|&lane| lane as i32).collect(), bounds)
        } else {
            Self::I64(lanes, bounds)
        }
    }

    pub fn from_i128(lanes: Vec<i128>) -> Self {
        let narrowed: Result<Vec<i64>, _> = lanes.iter().map(|&lane| i64::try_from(lane)).collect();
        narrowed.map_or(Self::I128(lanes), Self::from_i64)
    }
}

impl Column {
    pub(crate) fn new(ty: Type, data: Data) -> Self {
        Self { ty, data, nulls: None, blanks: None, has_nul: false }
    }

    pub(crate) fn with_nulls(mut self, nulls: Option<Bitmap>) -> Self {
        if let (Data::Bits(bits), Some(nulls)) = (&mut self.data, &nulls) {
            *bits = std::mem::take(bits).without(nulls);
        }
        Self { nulls, ..self }
    }

    /// With blank cells as 0 and false alone.
    pub fn without_blanks(self: Arc<Self>) -> Arc<Self> {
        if self.blanks.is_none() { self } else { Arc::new(Self { blanks: None, ..Arc::unwrap_or_clone(self) }) }
    }

    /// With blank cells and blank dates as NULL.
    pub fn blanks_as_nulls(self: Arc<Self>) -> Arc<Self> {
        let Some(blanks) = KeyRule::ascending(Blanks::AsNull).blank_rows(&self) else { return self };
        let nulls = blanks.or(&self.nulls);
        Arc::new(Self { blanks: None, ..Arc::unwrap_or_clone(self) }.with_nulls(Some(nulls)))
    }

    pub fn rows(&self) -> usize {
        match &self.data {
            Data::Bits(bits) => bits.rows(),
            Data::I32(lanes, _) => lanes.len(),
            Data::I64(lanes, _) => lanes.len(),
            Data::I128(lanes) => lanes.len(),
            Data::F64(lanes) => lanes.len(),
            Data::Text(texts) => texts.count,
            Data::Coded { codes, .. } => codes.len(),
        }
    }

    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.get(row))
    }

    #[inline(always)]
    pub fn is_blank(&self, row: usize) -> bool {
        self.blanks.as_ref().is_some_and(|blanks| blanks.get(row))
    }

    #[inline]
    pub fn value(&self, row: usize) -> Value<'_> {
        match &self.data {
            _ if self.is_null(row) => Value::Null,
            Data::F64(lanes) => Value::Double(lanes[row]),
            Data::Text(_) | Data::Coded { .. } => self.text(row).into(),
            _ => self.ty.value_of(self.units(row)),
        }
    }

    /// As `Value::units`.
    #[inline(always)]
    pub fn units(&self, row: usize) -> i128 {
        match &self.data {
            Data::Bits(bits) => bits.get(row).into(),
            Data::I32(lanes, _) => lanes[row].into(),
            Data::I64(lanes, _) => lanes[row].into(),
            Data::I128(lanes) => lanes[row],
            _ => 0,
        }
    }

    /// The units of a number in narrow lanes, unless it is NULL or blank.
    #[inline(always)]
    pub fn short_units(&self, row: usize) -> Option<i32> {
        match &self.data {
            Data::I32(lanes, _) if !self.is_null(row) && !self.is_blank(row) => Some(lanes[row]),
            _ => None,
        }
    }

    /// As [`Self::short_units`], for up to that many rows. It ends before a row that has none.
    #[inline(always)]
    pub fn short_run(&self, first: usize, most: usize) -> &[i32] {
        let Data::I32(lanes, _) = &self.data else { return &[] };
        let mut rows = first..lanes.len().min(first + most);
        if self.nulls.is_some() || self.blanks.is_some() {
            rows.end = rows.clone().find(|&row| self.is_null(row) || self.is_blank(row)).unwrap_or(rows.end);
        }
        &lanes[rows]
    }

    /// As `Value::bytes`.
    #[inline(always)]
    pub fn text(&self, row: usize) -> &[u8] {
        match &self.data {
            Data::Text(texts) => texts.get(row),
            Data::Coded { codes, dictionary, .. } => dictionary.get(codes[row].into()),
            _ => &[],
        }
    }

    /// For the lanes of up to 64 bits.
    pub(crate) fn bounds(&self) -> Option<Bounds> {
        if let Data::I32(_, bounds) | Data::I64(_, bounds) = self.data { Some(bounds) } else { None }
    }

    /// Empty unless the column has [`Self::bounds`].
    pub(crate) fn widened(&self) -> Cow<'_, [i64]> {
        match &self.data {
            Data::I32(lanes, _) => Isa::best().vectorize(
                #[inline(always)]
                || lanes.iter().map(|&lane| i64::from(lane)).collect(),
            ),
            Data::I64(lanes, _) => Cow::Borrowed(lanes),
            _ => Cow::Borrowed(&[]),
        }
    }

    /// The digits of the longest numeric, if those are more than the type has.
    pub(crate) fn excess_digits(&self) -> Option<u32> {
        let excess =
            |magnitude: u128| magnitude.checked_ilog10().map(|log| log + 1).filter(|&digits| digits > self.ty.width);
        let may_exceed = self.ty.kind == FieldType::Numeric
            && self.bounds().is_none_or(|bounds| excess(bounds.magnitude().into()).is_some());
        let rows = (0..if may_exceed { self.rows() } else { 0 }).filter(|&row| !self.is_null(row));
        excess(rows.map(|row| self.units(row).unsigned_abs()).max()?)
    }

    pub(crate) fn memory(&self) -> usize {
        let bitmap = |bits: &Bitmap| size_of_val(bits.words());
        let data = match &self.data {
            Data::Bits(bits) => bitmap(bits),
            Data::I32(lanes, _) => 4 * lanes.capacity(),
            Data::I64(lanes, _) => 8 * lanes.capacity(),
            Data::I128(lanes) => 16 * lanes.capacity(),
            Data::F64(lanes) => 8 * lanes.capacity(),
            Data::Text(texts) => texts.memory(),
            Data::Coded { codes, dictionary, .. } => codes.capacity() + dictionary.memory(),
        };
        size_of::<Self>() + data + [&self.nulls, &self.blanks].into_iter().flatten().map(bitmap).sum::<usize>()
    }
}
