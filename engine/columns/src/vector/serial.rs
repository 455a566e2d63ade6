//! Batches as bytes, for the temporary files of one process. Nothing else ever reads them.

use std::io::{self, Read, Write};
use std::sync::Arc;

use apace_expr::Type;
use bytemuck::Pod;

use super::{Batch, Bitmap, Column, Data, Texts};

/// What is not written: the type of each slot.
pub(crate) type Shape = Vec<Option<Type>>;

const BITS: usize = 0;
const I32: usize = 1;
const I64: usize = 2;
const I128: usize = 3;
const F64: usize = 4;
const TEXT: usize = 5;
const CODED: usize = 6;

impl Batch {
    /// Writes a batch without a selection.
    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<Shape> {
        for column in self.columns.iter().flatten() {
            let tagged =
                |out: &mut dyn Write, tag: usize, lanes: &[u8]| put(out, &[tag]).and_then(|()| put(out, lanes));
            match &column.data {
                Data::Bits(bits) => tagged(out, BITS, bytemuck::cast_slice(bits.words()))?,
                Data::I32(lanes, _) => tagged(out, I32, bytemuck::cast_slice(lanes))?,
                Data::I64(lanes, _) => tagged(out, I64, bytemuck::cast_slice(lanes))?,
                Data::I128(lanes) => tagged(out, I128, bytemuck::cast_slice(lanes))?,
                Data::F64(lanes) => tagged(out, F64, bytemuck::cast_slice(lanes))?,
                Data::Text(texts) => put(out, &[TEXT]).and_then(|()| put_texts(out, texts))?,
                Data::Coded { codes, dictionary, .. } => {
                    tagged(out, CODED, codes).and_then(|()| put_texts(out, dictionary))?
                }
            }
            for marks in [&column.nulls, &column.blanks] {
                put(out, marks.as_ref().map_or(&[][..], Bitmap::words))?;
            }
        }
        Ok(self.columns.iter().map(|column| column.as_ref().map(|column| column.ty)).collect())
    }

    pub(crate) fn read(input: &mut impl Read, rows: usize, shape: &[Option<Type>]) -> io::Result<Self> {
        let mut batch = Self::new(rows);
        for (slot, ty) in shape.iter().enumerate().filter_map(|(slot, ty)| Some((slot, (*ty)?))) {
            let data = match take::<usize>(input)?[..] {
                [BITS] => Data::Bits(take_bits(input, rows)?),
                [I32] => Data::from_i32(take(input)?),
                [I64] => Data::from_i64(take(input)?),
                [I128] => Data::I128(take(input)?),
                [F64] => Data::F64(take(input)?),
                [TEXT] => Data::Text(take_texts(input)?),
                [CODED] => {
                    Data::Coded { codes: take(input)?, dictionary: take_texts(input)?.into(), uses_every_code: false }
                }
                _ => return Err(io::ErrorKind::InvalidData.into()),
            };
            let (nulls, blanks) = (take_bits(input, rows)?.unless_clear(), take_bits(input, rows)?.unless_clear());
            batch.set(slot, Arc::new(Column { nulls, blanks, ..Column::new(ty, data) }));
        }
        Ok(batch)
    }
}

fn put<T: Pod>(out: &mut dyn Write, items: &[T]) -> io::Result<()> {
    out.write_all(&size_of_val(items).to_ne_bytes())?;
    out.write_all(bytemuck::cast_slice(items))
}

fn take<T: Pod>(input: &mut impl Read) -> io::Result<Vec<T>> {
    let mut length = [0; size_of::<usize>()];
    input.read_exact(&mut length)?;
    let mut items = vec![T::zeroed(); usize::from_ne_bytes(length) / size_of::<T>()];
    input.read_exact(bytemuck::cast_slice_mut(&mut items))?;
    Ok(items)
}

fn put_texts(out: &mut dyn Write, texts: &Texts) -> io::Result<()> {
    put(out, &[texts.count, texts.width])?;
    put(out, &texts.bytes)?;
    put(out, &texts.ends)
}

fn take_texts(input: &mut impl Read) -> io::Result<Texts> {
    let [count, width] = take(input)?[..] else { return Err(io::ErrorKind::InvalidData.into()) };
    Ok(Texts { count, width, bytes: take(input)?, ends: take(input)? })
}

fn take_bits(input: &mut impl Read, rows: usize) -> io::Result<Bitmap> {
    let stored: Vec<u64> = take(input)?;
    Ok(Bitmap::from_kernel(rows, |words| words.iter_mut().zip(stored).for_each(|(word, stored)| *word = stored)))
}
