//! Makes a column from single values.

use apace_expr::{Class, Type, Value};

use super::{Bitmap, Column, Data, Texts};

pub(crate) struct Builder {
    ty: Type,
    lanes: Lanes,
    nulls: Bitmap,
}

enum Lanes {
    Bits(Bitmap),
    Long(Vec<i64>),
    Wide(Vec<i128>),
    Double(Vec<f64>),
    Text(Texts),
}

impl Builder {
    pub fn new(ty: Type, rows: usize) -> Self {
        let lanes = match ty.class() {
            Class::Logical => Lanes::Bits(Bitmap::default()),
            Class::Double => Lanes::Double(Vec::with_capacity(rows)),
            Class::Text | Class::Binary => Lanes::Text(Texts::default()),
            Class::Exact | Class::Date | Class::Time | Class::Timestamp => Lanes::Long(Vec::with_capacity(rows)),
        };
        Self { ty, lanes, nulls: Bitmap::default() }
    }

    /// The value is NULL or of the column's type.
    #[inline]
    pub fn push(&mut self, value: &Value) {
        self.nulls.push(value.is_null());
        match &mut self.lanes {
            Lanes::Bits(bits) => bits.push(value.is_true()),
            Lanes::Long(lanes) => match i64::try_from(value.units()) {
                Ok(units) => lanes.push(units),
                Err(_) => {
                    self.lanes = Lanes::Wide(lanes.iter().map(|&lane| lane.into()).chain([value.units()]).collect())
                }
            },
            Lanes::Wide(lanes) => lanes.push(value.units()),
            Lanes::Double(lanes) => lanes.push(value.double()),
            Lanes::Text(texts) => texts.push(value.bytes()),
        }
    }

    pub fn finish(self) -> Column {
        let data = match self.lanes {
            Lanes::Bits(bits) => Data::Bits(bits),
            Lanes::Long(lanes) => Data::from_i64(lanes),
            Lanes::Wide(lanes) => Data::I128(lanes),
            Lanes::Double(lanes) => Data::F64(lanes),
            Lanes::Text(texts) => Data::Text(texts),
        };
        Column::new(self.ty, data).with_nulls(self.nulls.unless_clear())
    }
}

impl Column {
    pub fn from_values<'a>(ty: Type, values: impl IntoIterator<Item = Value<'a>>) -> Self {
        let values = values.into_iter();
        let mut builder = Builder::new(ty, values.size_hint().0);
        values.for_each(|value| builder.push(&value));
        builder.finish()
    }

    pub fn from_bits(bits: Bitmap) -> Self {
        Self::new(Type::LOGICAL, Data::Bits(bits))
    }

    pub fn repeated(ty: Type, value: &Value, rows: usize) -> Self {
        let one = Self::from_values(ty, [value.borrowed()]);
        let data = match one.data {
            Data::Bits(_) => Data::Bits(Bitmap::filled(rows, value.is_true())),
            Data::I32(lanes, bounds) => Data::I32(lanes.repeat(rows), bounds),
            Data::I64(lanes, bounds) => Data::I64(lanes.repeat(rows), bounds),
            Data::I128(lanes) => Data::I128(lanes.repeat(rows)),
            Data::F64(lanes) => Data::F64(lanes.repeat(rows)),
            Data::Text(_) | Data::Coded { .. } => {
                let dictionary = std::iter::once(value.bytes()).collect::<Texts>().into();
                Data::Coded { codes: vec![0; rows], dictionary, uses_every_code: rows > 0 }
            }
        };
        Self::new(ty, data).with_nulls(value.is_null().then(|| Bitmap::filled(rows, true)))
    }
}
