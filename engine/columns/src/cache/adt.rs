//! The lanes of the ADT encodings that a DBF lacks.

use std::ops::Range;

use apace_simd::{Cells, Dictionary};
use apace_storage::{ADT_NULL_DOUBLE, CellFormat as F, Field};
use apace_value::{Date, Timestamp};

use crate::vector::{Bitmap, Data, Texts};

pub(super) enum AdtLanes {
    Narrow(Vec<i32>),
    Wide(Vec<i64>),
    Doubles(Vec<f64>),
    Varying(Texts),
    /// Varying text, while a chunk has few values. The dictionary holds whole cells.
    Coded(Vec<u8>, Box<Dictionary>),
}

impl AdtLanes {
    pub fn new(field: &Field, rows: usize) -> Option<Self> {
        Some(match field.format {
            F::AdtInt16 | F::AdtInt32 | F::AdtDate | F::AdtTime => Self::Narrow(vec![0; rows]),
            F::AdtInt64 | F::AdtMoney | F::AdtTimestamp | F::AdtMemo => Self::Wide(vec![0; rows]),
            F::AdtDouble => Self::Doubles(vec![0.0; rows]),
            F::AdtVarying => Self::Coded(vec![0; rows], Dictionary::new(field.width)),
            _ => return None,
        })
    }

    /// `rows` starts at a multiple of 64.
    pub fn push(&mut self, field: &Field, cells: Cells, rows: Range<usize>, nulls: &mut Bitmap) {
        let words = &mut nulls.words_mut()[rows.start / 64..];
        match self {
            Self::Narrow(lanes) => {
                let (lanes, short) = (&mut lanes[rows], |cell| i16::from_le_bytes(cell).into());
                match field.format {
                    F::AdtInt16 => cells.decode_binary(i16::MIN.to_le_bytes(), short, lanes, words),
                    F::AdtInt32 => cells.decode_binary(i32::MIN.to_le_bytes(), i32::from_le_bytes, lanes, words),
                    F::AdtTime => cells.decode_binary([0xff; 4], i32::from_le_bytes, lanes, words),
                    _ => cells.decode_binary([0; 4], i32::from_le_bytes, lanes, words),
                }
            }
            Self::Wide(lanes) => match field.format {
                F::AdtTimestamp => cells.decode_binary([0; 8], instant, &mut lanes[rows], words),
                F::AdtMemo => cells.decode_binary([0; 8], i64::from_le_bytes, &mut lanes[rows], words),
                _ => cells.decode_binary(i64::MIN.to_le_bytes(), i64::from_le_bytes, &mut lanes[rows], words),
            },
            Self::Doubles(lanes) => {
                cells.decode_binary(ADT_NULL_DOUBLE.to_le_bytes(), f64::from_le_bytes, &mut lanes[rows.clone()], words);
                if !lanes[rows.clone()].iter().fold(true, |all, lane| all & lane.is_finite()) {
                    for row in rows.filter(|&row| !lanes[row].is_finite()).collect::<Vec<_>>() {
                        lanes[row] = 0.0;
                        nulls.set(row);
                    }
                }
            }
            Self::Varying(texts) => push_varying(texts, (0..rows.len()).map(|row| cells.get(row)), nulls),
            Self::Coded(codes, dictionary) => {
                if !dictionary.encode(cells, &mut codes[rows.clone()]) {
                    let entry = |&code: &u8| &dictionary.values()[usize::from(code) * field.width..][..field.width];
                    let mut texts = Texts::default();
                    push_varying(&mut texts, codes[..rows.start].iter().map(entry), nulls);
                    *self = Self::Varying(texts);
                    self.push(field, cells, rows, nulls);
                }
            }
        }
    }

    pub fn finish(self, width: usize, nulls: &mut Bitmap) -> Data {
        match self {
            Self::Narrow(lanes) => Data::from_i32(lanes),
            Self::Wide(lanes) => Data::from_i64(lanes),
            Self::Doubles(lanes) => Data::F64(lanes),
            Self::Varying(texts) => Data::Text(texts),
            Self::Coded(codes, dictionary) => {
                let entries = || dictionary.values().chunks(width).map(varying);
                *nulls = rows_with(&codes, entries().map(|value| value.is_none()));
                let dictionary = entries().map(Option::unwrap_or_default).collect::<Texts>().into();
                Data::Coded { codes, dictionary, uses_every_code: true }
            }
        }
    }
}

/// Finds the texts of a fixed width that are NULL, and makes them blanks, so that they count as no text with a NUL.
pub(super) fn take_null_texts(data: &mut Data, is_padded: bool) -> Option<Bitmap> {
    let take = |text: &mut [u8]| {
        let is_null = text[0] == 0 && text.iter().all(|&byte| byte == 0);
        if is_null && is_padded {
            text.fill(b' ');
        }
        is_null
    };
    match data {
        Data::Text(texts) => {
            let mut nulls = Bitmap::filled(texts.count, false);
            let rows = texts.bytes.chunks_exact_mut(texts.width).map(take).enumerate();
            rows.filter(|&(_, is_null)| is_null).for_each(|(row, _)| nulls.set(row));
            Some(nulls)
        }
        Data::Coded { codes, dictionary, .. } => {
            let entries = std::sync::Arc::make_mut(dictionary);
            Some(rows_with(codes, entries.bytes.chunks_exact_mut(entries.width).map(take)))
        }
        _ => None,
    }
}

fn rows_with(codes: &[u8], is_wanted: impl Iterator<Item = bool>) -> Bitmap {
    let set = (0..=u8::MAX).zip(is_wanted).filter_map(|(code, is_wanted)| is_wanted.then_some(code)).collect();
    Bitmap::from_kernel(codes.len(), |words| apace_simd::Isa::best().in_set(codes, &set, words))
}

fn push_varying<'a>(texts: &mut Texts, cells: impl Iterator<Item = &'a [u8]>, nulls: &mut Bitmap) {
    for value in cells.map(varying) {
        if value.is_none() {
            nulls.set(texts.count);
        }
        texts.push(value.unwrap_or_default());
    }
}

/// `None` for NULL.
#[inline]
fn varying(cell: &[u8]) -> Option<&[u8]> {
    let (value, &length) = cell.split_last_chunk()?;
    (length != [0xff; 2]).then(|| &value[..value.len().min(u16::from_le_bytes(length).into())])
}

#[inline]
fn instant(cell: [u8; 8]) -> i64 {
    let both = i64::from_le_bytes(cell);
    Timestamp::new(Date(both as i32), (both >> 32) as i32).0
}
