//! Keys that a program builds by setting fields on an order: `AdsInitRawKey` and `AdsBuildRawKey`.

use apace_expr::{Class, Value};
use apace_value::{DateFormat, Error, FieldType, Result, ace};

use crate::{Compiled, Cursor, Input};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RawKeyLength {
    /// To the last byte that the program gave.
    Given,
    /// To the end of the last field that it set.
    WholeFields,
    Whole,
}

#[derive(Default)]
pub(super) struct RawKey {
    /// Empty until a field is set.
    record: Vec<u8>,
    /// The offset of each field that was set, with the bytes by which its text falls short of it.
    given: Vec<(usize, usize)>,
}

impl Cursor {
    pub fn clear_raw_key(&mut self) -> Result<()> {
        self.selected_mut()?.raw_key = RawKey::default();
        Ok(())
    }

    pub fn set_in_raw_key(&mut self, field: usize, input: Input, dates: &DateFormat) -> Result<()> {
        let mut record = self.selected()?.raw_key.record.clone();
        if record.is_empty() {
            record = self.own_table()?.layout().blank_record();
        }
        self.set_in(&mut record, field, input, dates)?;
        let field = &self.layout.fields[field];
        let given = match (field.kind, input) {
            (FieldType::Char | FieldType::CiChar, Input::Field(text) | Input::String(text) | Input::Raw(text)) => {
                text.len()
            }
            (FieldType::Char | FieldType::CiChar, Input::FieldWide(text) | Input::StringWide(text)) => text.len(),
            _ => field.width,
        };
        let (given, raw) = ((field.offset, field.width.saturating_sub(given)), &mut self.selected_mut()?.raw_key);
        raw.record = record;
        raw.given.retain(|earlier| earlier.0 != given.0);
        raw.given.push(given);
        Ok(())
    }

    pub fn raw_key(&self, wanted: RawKeyLength) -> Result<Vec<u8>> {
        let (open, fields) = (self.selected()?, &self.own_table()?.layout().fields);
        let (RawKey { record, given }, keys) = (&open.raw_key, open.order.check_keys()?);
        if record.is_empty() {
            return Ok(Vec::new());
        }
        // How much of a part is padding that the program did not give. `None` if it set none of the part's fields.
        let shortfall = |part: &Compiled, length: usize| {
            let mut slots = Vec::new();
            part.expr().list_slots(&mut slots);
            slots.iter().filter_map(|&slot| fields.get(slot)).find_map(|field| {
                let (_, short) = given.iter().find(|(offset, _)| *offset == field.offset)?;
                Some(if length == field.width && wanted == RawKeyLength::Given { *short } else { 0 })
            })
        };
        let mut key = open.order.key_of(record, 0)?;
        let (mut start, mut end) = (usize::from(keys.format.is_nullable), 0);
        for (part, segment) in keys.parts.iter().zip(&keys.format.segments) {
            let mut at = start;
            for piece in part.concatenated_parts() {
                let is_text = segment.class == Class::Text;
                let length = match piece.evaluate(record, 0)? {
                    Value::Null if is_text && keys.format.is_adi => piece.key_width(record, 0)?,
                    text if is_text => text.bytes().len(),
                    _ => segment.length,
                };
                at += length;
                end = shortfall(&piece, length).map_or(end, |short| at - short);
            }
            // Letters and accents do not lie where their characters do.
            if segment.collation().has_two_levels() && shortfall(part, 0).is_some() {
                let unused = key[start..start + segment.length].iter().rev().take_while(|&&byte| byte == 0).count();
                end = start + segment.length - if wanted == RawKeyLength::Given { unused } else { 0 };
            }
            start += segment.length;
        }
        // A piece that was not set makes all of a `+` key NULL. The vendor's engine then counts only the padding.
        if let [only] = &keys.parts[..]
            && keys.format.is_adi
            && only.concatenated_parts().len() > 1
            && only.evaluate(record, 0)?.is_null()
        {
            end = if wanted == RawKeyLength::Given { 0 } else { given.iter().map(|(_, short)| short).sum() };
        }
        if wanted != RawKeyLength::Whole {
            key.truncate(end);
        }
        Ok(key)
    }

    /// The selected order's key for a record that the program holds.
    pub fn key_of_record(&self, record: &[u8]) -> Result<Vec<u8>> {
        if record.len() != self.record.len() {
            return Err(Error::new(ace::AE_INVALID_RECORD_LENGTH, format!("A record has {} bytes", self.record.len())));
        }
        self.selected()?.order.key_of(record, self.record_number())
    }
}
