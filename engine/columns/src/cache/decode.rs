//! Decodes one field of a chunk, piece by piece, into a column.

use apace_expr::{Type, Value};
use apace_simd::{Cells, CodeSet, Dictionary, Isa, NumberShape, Unread};
use apace_storage::{Cell, CellFormat, Field, Layout};
use apace_value::{FieldType, Result};

use super::adt::{AdtLanes, take_null_texts};
use super::cells::{cell_value, lane_type};
use crate::vector::{Bitmap, Builder, Column, Data, Texts};

/// Consecutive records of a chunk. `first` is a multiple of 64.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub bytes: &'a [u8],
    pub first: usize,
    pub rows: usize,
}

pub(super) struct Decoder<'a> {
    layout: &'a Layout,
    /// `None` for the deletion flag.
    field: Option<&'a Field>,
    ty: Type,
    lanes: Lanes,
    nulls: Bitmap,
    blanks: Bitmap,
    odd: Bitmap,
    /// The values of the odd cells, which may need wider lanes than the rest.
    odd_values: Vec<(usize, i128)>,
}

enum Lanes {
    Short(Vec<i32>, NumberShape),
    Long(Vec<i64>, NumberShape),
    Dates(Vec<i32>),
    Flags(Vec<u8>),
    Coded(Vec<u8>, Box<Dictionary>),
    Text(Vec<u8>),
    Adt(AdtLanes),
    OneByOne(Builder),
}

impl<'a> Decoder<'a> {
    /// An index past the last field means the deletion flag.
    pub fn new(layout: &'a Layout, index: usize, rows: usize) -> Self {
        let field = layout.fields.get(index);
        let ty = field.map_or(Type::LOGICAL, lane_type);
        let shape = field.and_then(|field| NumberShape::new(field.width, field.decimals.into()));
        let lanes = match (field.map(|field| (field.format, field.width)), shape) {
            (Some((_, 0)), _) => Lanes::OneByOne(Builder::new(ty, rows)),
            (None | Some((CellFormat::Logical | CellFormat::AdtLogical, _)), _) => Lanes::Flags(vec![0; rows]),
            (Some((CellFormat::Number | CellFormat::AdtNumber, ..=NumberShape::SHORT_WIDTH)), Some(shape)) => {
                Lanes::Short(vec![0; rows], shape)
            }
            (Some((CellFormat::Number | CellFormat::AdtNumber, _)), Some(shape)) => Lanes::Long(vec![0; rows], shape),
            (Some((CellFormat::Date8, 8)), _) => Lanes::Dates(vec![0; rows]),
            (
                Some((CellFormat::Text | CellFormat::AdtText | CellFormat::AdtRaw | CellFormat::OldVarchar, width)),
                _,
            ) => Lanes::Coded(vec![0; rows], Dictionary::new(width)),
            _ if let Some(lanes) = field.and_then(|field| AdtLanes::new(field, rows)) => Lanes::Adt(lanes),
            _ => Lanes::OneByOne(Builder::new(ty, rows)),
        };
        let clear = || Bitmap::filled(rows, false);
        Self { layout, field, ty, lanes, nulls: clear(), blanks: clear(), odd: clear(), odd_values: Vec::new() }
    }

    pub fn push(&mut self, piece: Piece) -> Result<()> {
        let (isa, stride) = (Isa::best(), self.layout.record_length);
        let (offset, width) = self.field.map_or((0, 1), |field| (field.offset, field.width));
        let cells = || Cells::new(&piece.bytes[offset..], stride, width, piece.rows);
        let rows = piece.first..piece.first + piece.rows;
        let words = piece.first / 64..rows.end.div_ceil(64);
        let mut unread =
            Unread { blank: &mut self.blanks.words_mut()[words.clone()], odd: &mut self.odd.words_mut()[words] };
        match &mut self.lanes {
            Lanes::Short(lanes, shape) => isa.decode_short_numbers(cells(), *shape, &mut lanes[rows], &mut unread),
            Lanes::Long(lanes, shape) => isa.decode_long_numbers(cells(), *shape, &mut lanes[rows], &mut unread),
            Lanes::Dates(lanes) => isa.decode_dates(cells(), &mut lanes[rows], &mut unread),
            Lanes::Flags(flags) => cells().first_bytes(&mut flags[rows]),
            Lanes::Text(bytes) => cells().pack(bytes),
            Lanes::Coded(codes, dictionary) => {
                if !dictionary.encode(cells(), &mut codes[rows]) {
                    let mut bytes = Vec::with_capacity(codes.len() * width + 16);
                    for &code in &codes[..piece.first] {
                        bytes.extend_from_slice(&dictionary.values()[usize::from(code) * width..][..width]);
                    }
                    cells().pack(&mut bytes);
                    self.lanes = Lanes::Text(bytes);
                }
            }
            Lanes::Adt(lanes) => {
                self.field.iter().for_each(|field| lanes.push(field, cells(), rows.clone(), &mut self.nulls))
            }
            Lanes::OneByOne(_) => rows.for_each(|row| self.odd.set(row)),
        }
        self.field.map_or(Ok(()), |field| self.read_odd_cells_and_nulls(field, piece))
    }

    fn read_odd_cells_and_nulls(&mut self, field: &Field, piece: Piece) -> Result<()> {
        let record = |row: usize| &piece.bytes[(row - piece.first) * self.layout.record_length..];
        let rows = piece.first..piece.first + piece.rows;
        if let Some(bit) = field.null_bit {
            rows.clone().filter(|&row| bit.is_set(record(row))).for_each(|row| self.nulls.set(row));
        }
        for word in rows.start / 64..rows.end.div_ceil(64) {
            let mut odd = self.odd.words()[word];
            while odd != 0 {
                let row = word * 64 + odd.trailing_zeros() as usize;
                odd &= odd - 1;
                let cell = field.cell(record(row));
                let value = cell_value(field, self.ty, cell)?;
                match value {
                    Some(Value::Null) => self.nulls.set(row),
                    None if cell == Cell::Invalid && !self.layout.blank_is_null => self.nulls.set(row),
                    None => self.blanks.set(row),
                    Some(_) => {}
                }
                let value = value.unwrap_or_else(|| self.ty.value_of(0));
                match &mut self.lanes {
                    Lanes::OneByOne(builder) => builder.push(&value),
                    _ if value.units() == 0 => {}
                    _ => self.odd_values.push((row, value.units())),
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Column {
        let (rows, width) = (self.nulls.rows(), self.field.map_or(1, |field| field.width));
        let mut data = match self.lanes {
            Lanes::Short(lanes, _) | Lanes::Dates(lanes) => Data::from_i32(lanes),
            Lanes::Long(lanes, _) => Data::from_i64(lanes),
            Lanes::Flags(flags) => {
                let among = |set: CodeSet| Bitmap::from_kernel(rows, |words| Isa::best().in_set(&flags, &set, words));
                if self.field.is_some() && self.layout.is_adt {
                    // What is no logical counts as NULL, but a question mark or a NUL as false.
                    self.nulls = among(b"TtYy1FfNn?\0".iter().copied().collect()).inverted();
                    Data::Bits(among(b"TtYy1".iter().copied().collect()))
                } else if self.field.is_some() {
                    self.blanks = among(b"TtYyFfNn".iter().copied().collect()).inverted();
                    Data::Bits(among(b"TtYy".iter().copied().collect()))
                } else {
                    Data::Bits(among((0..=u8::MAX).filter(|&flag| self.layout.is_deleted_flag(flag)).collect()))
                }
            }
            Lanes::Coded(codes, dictionary) => {
                let entries = Texts::fixed(dictionary.values().to_vec(), width, dictionary.values().len() / width);
                Data::Coded { codes, dictionary: entries.into(), uses_every_code: true }
            }
            Lanes::Text(bytes) => Data::Text(Texts::fixed(bytes, width, rows)),
            Lanes::Adt(lanes) => lanes.finish(width, &mut self.nulls),
            Lanes::OneByOne(builder) => builder.finish().data,
        };
        if let Some(field) = self
            .field
            .filter(|field| matches!(field.format, CellFormat::AdtText | CellFormat::AdtRaw | CellFormat::OldVarchar))
        {
            let is_padded = matches!(field.kind, FieldType::Char | FieldType::CiChar);
            self.nulls = take_null_texts(&mut data, is_padded).unwrap_or(self.nulls);
        }
        let mut column = Column::new(self.ty, data).with_nulls(self.nulls.unless_clear());
        if !self.odd_values.is_empty() {
            let mut lanes: Vec<i128> = (0..rows).map(|row| column.units(row)).collect();
            self.odd_values.iter().for_each(|&(row, units)| lanes[row] = units);
            column.data = Data::from_i128(lanes);
        }
        column.has_nul = super::sql_view::has_nul(&column);
        column.blanks = self.blanks.unless_clear().filter(|_| self.layout.blank_is_null);
        column
    }
}
