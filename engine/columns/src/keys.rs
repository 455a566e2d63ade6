//! Keys as fixed runs of 64-bit words that order and equal as their values do. Sorts and groups share them.

use std::borrow::Borrow;
use std::sync::Arc;

use apace_expr::{Class, Type, Value, trim_blanks};
use apace_value::{Collation, Error, FieldType, Result, ace};

use crate::evaluate::with_constant;
use crate::vector::{Bitmap, Builder, Column, Data};

const SIGN: u64 = 1 << 63;
/// One word holds numbers of this many digits, with room at both ends for NULL and blank.
const DIGITS_A_WORD: u32 = 18;
/// The first byte of a text key, which leaves the same room.
const TEXT_MARK: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyRule {
    pub descending: bool,
    /// Whichever the direction.
    pub nulls_first: bool,
    pub blanks: Blanks,
    pub collation: Collation,
}

/// Where a blank number, logical or date belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blanks {
    /// With 0 and false; a blank date before all dates.
    AsZero,
    AsNull,
    /// Beside NULL, on the side of the values.
    Apart,
}

impl KeyRule {
    pub const fn ascending(blanks: Blanks) -> Self {
        Self { descending: false, nulls_first: true, blanks, collation: Collation::BYTES }
    }

    /// Whether a key gives back the very value that it came from.
    pub(crate) fn keeps_spelling(self, ty: Type) -> bool {
        ty.class() != Class::Text || ty.kind != FieldType::CiChar && self.collation.is_one_to_one()
    }

    /// The first word of a NULL, or with `inward` 1 of a blank that is apart.
    fn edge(self, inward: u64) -> u64 {
        if self.nulls_first { inward } else { !inward }
    }

    /// The blank rows that are not keyed by their value.
    pub(crate) fn blank_rows(self, column: &Column) -> Option<Bitmap> {
        match column.ty.class() {
            _ if self.blanks == Blanks::AsZero => None,
            Class::Date | Class::Timestamp if self.blanks == Blanks::AsNull => {
                with_constant(column, apace_expr::Comparison::Equal, &Value::integer(0), None)?.unless_clear()
            }
            _ => column.blanks.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct KeyLayout {
    /// Each with its first word.
    parts: Vec<(Type, KeyRule, usize)>,
    pub words: usize,
}

fn words_for(ty: Type, collation: Collation) -> usize {
    match ty.class() {
        Class::Text => (1 + collation.key_length(ty.width as usize)).div_ceil(8),
        Class::Binary => (1 + ty.width as usize).div_ceil(8) + 1,
        Class::Exact if ty.width > DIGITS_A_WORD => 2,
        _ => 1,
    }
}

impl KeyLayout {
    /// `spare` more words follow the parts, for the caller's use.
    pub fn new(parts: impl IntoIterator<Item = (Type, KeyRule)>, spare: usize) -> Self {
        let mut words = 0;
        let place = |(ty, rule): (Type, KeyRule)| {
            words += words_for(ty, rule.collation);
            (ty, rule, words - words_for(ty, rule.collation))
        };
        Self { parts: parts.into_iter().map(place).collect(), words: words + spare }
    }

    /// Appends a key for every row.
    pub fn encode<'a>(
        &self,
        columns: impl IntoIterator<Item = &'a Column>,
        rows: usize,
        keys: &mut Vec<u64>,
    ) -> Result<()> {
        let start = keys.len();
        keys.resize(start + rows * self.words, 0);
        let keys = &mut keys[start..];
        for (column, &(ty, rule, at)) in columns.into_iter().zip(&self.parts) {
            let part = at..at + words_for(ty, rule.collation);
            let flip = if rule.descending { u64::MAX } else { 0 };
            let own_words = keys.chunks_exact_mut(self.words).map(|key| &mut key[part.clone()]);
            match rule.collation {
                collation if ty.class() != Class::Text || collation == Collation::BYTES => {
                    encode_values(column, ty, flip, own_words)?
                }
                collation => encode_collated(column, (ty, collation), flip, own_words),
            }
            let blank_word = rule.edge((rule.blanks == Blanks::Apart).into());
            for (marked, word) in
                [(rule.blank_rows(column).as_ref(), blank_word), (column.nulls.as_ref(), rule.edge(0))]
            {
                marked
                    .into_iter()
                    .flat_map(Bitmap::ones)
                    .for_each(|row| keys[row * self.words..][part.clone()].fill(word));
            }
        }
        Ok(())
    }

    /// The keys of all rows of at least one column.
    pub fn encode_all<C: Borrow<Column>>(&self, columns: &[C]) -> Result<Vec<u64>> {
        let mut keys = Vec::new();
        self.encode(columns.iter().map(C::borrow), columns[0].borrow().rows(), &mut keys).map(|()| keys)
    }

    pub fn encode_rows(&self, columns: &[Arc<Column>], rows: &[u32]) -> Result<Vec<u64>> {
        self.encode_all(&columns.iter().map(|column| column.gather(rows)).collect::<Vec<_>>())
    }

    /// The column that a part of these keys came from. Text of varying length comes back without trailing blanks.
    /// The part's rule must [keep its spelling](KeyRule::keeps_spelling).
    pub fn decode<'a>(&self, part: usize, keys: impl ExactSizeIterator<Item = &'a [u64]>) -> Column {
        let (ty, rule, at) = self.parts[part];
        let flip = if rule.descending { u64::MAX } else { 0 };
        let (mut column, mut blanks, mut bytes) = (Builder::new(ty, keys.len()), Bitmap::default(), Vec::new());
        for key in keys {
            let words = &key[at..at + words_for(ty, rule.collation)];
            let first = words[0] ^ flip;
            blanks.push(words[0] == rule.edge(1));
            column.push(&match ty.class() {
                _ if words[0] == rule.edge(0) => Value::Null,
                _ if words[0] == rule.edge(1) => ty.value_of(0),
                Class::Double => Value::Double(f64::from_bits(if first & SIGN == 0 { !first } else { first ^ SIGN })),
                class @ (Class::Text | Class::Binary) => {
                    bytes.clear();
                    bytes.extend(words.iter().flat_map(|word| (word ^ flip).to_be_bytes()));
                    let text = &mut bytes[1..=ty.width as usize];
                    if matches!(ty.kind, FieldType::NChar | FieldType::NVarchar) {
                        swap_pairs(text);
                    } else if class == Class::Text {
                        rule.collation.unweigh(text);
                    }
                    let text = &*text;
                    match (class, ty.kind) {
                        (Class::Binary, _) => text[..(words[words.len() - 1] ^ flip) as usize].into(),
                        (_, FieldType::Varchar) => trim_blanks(text).into(),
                        _ => text.into(),
                    }
                }
                _ => match words.get(1) {
                    Some(low) => ty.value_of(i128::from((first ^ SIGN) as i64) << 64 | i128::from(low ^ flip)),
                    None => ty.value_of(((first ^ SIGN) as i64).into()),
                },
            });
        }
        Column { blanks: blanks.unless_clear(), ..column.finish() }
    }
}

fn encode_values<'a>(column: &Column, ty: Type, flip: u64, keys: impl Iterator<Item = &'a mut [u64]>) -> Result<()> {
    let fits_one_word = |units: i128| units.unsigned_abs() < (i64::MAX - 1) as u128;
    match &column.data {
        Data::I32(lanes, _) if words_for(ty, Collation::BYTES) == 1 => {
            keys.zip(lanes).for_each(|(key, &lane)| key[0] = i64::from(lane) as u64 ^ SIGN ^ flip)
        }
        Data::F64(lanes) => keys.zip(lanes).for_each(|(key, lane)| {
            // Adding 0 makes -0 into 0.
            let bits = (lane + 0.0).to_bits();
            key[0] = if bits & SIGN == 0 { bits ^ SIGN } else { !bits } ^ flip;
        }),
        Data::Text(texts) if ty.kind == FieldType::Char && texts.fixed_width() == Some(ty.width as usize) => {
            for (row, key) in keys.enumerate() {
                match texts.bytes.get(row * texts.width..row * texts.width + 8 * key.len()) {
                    Some(onward) => encode_from_buffer(onward, texts.width, flip, key),
                    None => encode_text(texts.get(row), ty.kind, b' ', flip, key),
                }
            }
        }
        Data::Text(_) | Data::Coded { .. } => {
            let is_binary = ty.class() == Class::Binary;
            for (row, key) in keys.enumerate() {
                let text = column.text(row);
                let text = &text[..text.len().min(ty.width as usize)];
                encode_text(text, ty.kind, if is_binary { 0 } else { b' ' }, flip, key);
                if is_binary {
                    key[key.len() - 1] = text.len() as u64 ^ flip;
                }
            }
        }
        _ => {
            for (row, key) in keys.enumerate() {
                match (column.units(row), key) {
                    (units, [high, low]) => (*high, *low) = ((units >> 64) as u64 ^ SIGN ^ flip, units as u64 ^ flip),
                    (units, key) if fits_one_word(units) || column.is_null(row) => key[0] = units as u64 ^ SIGN ^ flip,
                    _ => {
                        return Err(Error::new(ace::AE_VALUE_OVERFLOW, "A key has more digits than its field is wide"));
                    }
                }
            }
        }
    }
    Ok(())
}

/// For text that does not sort by its bytes. Each entry of a dictionary is weighed once.
fn encode_collated<'a>(
    column: &Column,
    (ty, collation): (Type, Collation),
    flip: u64,
    keys: impl Iterator<Item = &'a mut [u64]>,
) {
    let (filler, mut lowered, mut weights) = (collation.key_filler(), Vec::new(), Vec::new());
    let mut encode = |text: &[u8], key: &mut [u64]| {
        let mut text = &text[..text.len().min(ty.width as usize)];
        if ty.kind == FieldType::CiChar {
            text.clone_into(&mut lowered);
            collation.make_lower(&mut lowered);
            text = &lowered;
        }
        weights.clear();
        // Blanks alone give one key, however many they are.
        let is_blank = collation.has_two_levels() && trim_blanks(text).is_empty();
        collation.append_key(if is_blank { b" " } else { text }, &mut weights);
        weights.truncate(collation.key_length(ty.width as usize));
        encode_text(&weights, FieldType::Char, filler, flip, key);
    };
    match &column.data {
        Data::Coded { codes, dictionary, .. } if dictionary.count < codes.len() => {
            let words = words_for(ty, collation);
            let mut entries = vec![0; dictionary.count * words];
            entries.chunks_exact_mut(words).enumerate().for_each(|(code, key)| encode(dictionary.get(code), key));
            let entry = |code: u8| &entries[usize::from(code) * words..][..words];
            keys.zip(codes.iter()).for_each(|(key, &code)| key.copy_from_slice(entry(code)));
        }
        _ => keys.enumerate().for_each(|(row, key)| encode(column.text(row), key)),
    }
}

#[inline]
fn encode_text(text: &[u8], kind: FieldType, padding: u8, flip: u64, key: &mut [u64]) {
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(key);
    bytes[0] = TEXT_MARK;
    bytes[1..=text.len()].copy_from_slice(text);
    bytes[1 + text.len()..].fill(padding);
    match kind {
        FieldType::CiChar => bytes[1..].make_ascii_lowercase(),
        FieldType::NChar | FieldType::NVarchar => swap_pairs(&mut bytes[1..=text.len()]),
        _ => {}
    }
    key.iter_mut().for_each(|word| *word = u64::from_be(*word) ^ flip);
}

/// As [`encode_text`] for the first `length` bytes, by whole words: those after them are read and then replaced.
#[inline(always)]
fn encode_from_buffer(onward: &[u8], length: usize, flip: u64, key: &mut [u64]) {
    let mut before = u64::from(TEXT_MARK);
    for (word, &bytes) in key.iter_mut().zip(onward.as_chunks::<8>().0) {
        let own = u64::from_be_bytes(bytes);
        (*word, before) = ((before << 56 | own >> 8) ^ flip, own);
    }
    let unused = !(u64::MAX << (8 * (8 * key.len() - 1 - length)));
    if let Some(last) = key.last_mut() {
        *last = *last & !unused | (u64::from_ne_bytes([b' '; 8]) ^ flip) & unused;
    }
}

/// UTF-16 sorts by its code units with the high byte first.
fn swap_pairs(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|pair| pair.reverse());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::Texts;

    #[test]
    fn fixed_width_text_is_gathered_and_keyed_as_single_values_are() {
        for (width, descending) in (1..40).flat_map(|width| [(width, false), (width, true)]) {
            let bytes: Vec<u8> = (0..5 * width).map(|nth| (nth * 37) as u8).collect();
            let ty = Type::sized(FieldType::Char, width as u32);
            let column = Arc::new(Column::new(ty, Data::Text(Texts::fixed(bytes.clone(), width, 5))));
            let layout = KeyLayout::new([(ty, KeyRule { descending, ..KeyRule::ascending(Blanks::AsZero) })], 0);
            let rows = [4, 0, 3, 3, 1, 4];
            let mut expected = vec![0; rows.len() * layout.words];
            for (key, row) in expected.chunks_mut(layout.words).zip(rows) {
                let flip = if descending { u64::MAX } else { 0 };
                encode_text(&bytes[row as usize * width..][..width], ty.kind, b' ', flip, key);
            }
            assert_eq!(layout.encode_rows(&[column], &rows).unwrap(), expected, "{width}");
        }
    }
}
