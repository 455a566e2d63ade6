//! One order of an index file, bound to its table. AOFs and SQL read key ranges from it.

use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use apace_expr::{Class, Expr, Value, xbase};
use apace_storage::index::{Content, Definition, Freshness, IndexFile, IndexFormat, Position, Tag, Tree};
use apace_storage::{Dialect, OwnRows, path_to_bytes};
use apace_value::{ByteMap, Charset, Collation, DateFormat, Error, FieldType, Result, ace};

use super::key::{KeyFormat, Segment};
use super::ntx_width::digits_of;
use super::{SeekKey, field_numbers};
use crate::transaction::Changes;
use crate::{Compiled, ExpressionSettings, Purpose, Table, TableType};

/// How a record gets its key.
pub(super) struct Keys {
    pub expression: Compiled,
    /// One for each segment of the format.
    pub parts: Vec<Compiled>,
    pub condition: Option<Compiled>,
    pub format: KeyFormat,
    pub collation: Collation,
    /// Whether the keys hold the collation's weights, and not text that sorts by them.
    pub stores_weights: bool,
}

impl Keys {
    /// For a new order. `sample` is a record, for the keys whose width depends on the data.
    pub fn design(
        table: &Table,
        format: IndexFormat,
        texts: &Definition,
        settings: &ExpressionSettings,
        sample: &[u8],
    ) -> Result<Self> {
        let is_visual = table.options().table_type == TableType::Vfp;
        Self::compile(table, format, texts, settings, sample, is_visual)
    }

    fn compile(
        table: &Table,
        format: IndexFormat,
        texts: &Definition,
        settings: &ExpressionSettings,
        sample: &[u8],
        is_visual: bool,
    ) -> Result<Self> {
        let collation = table.collation_of(texts, format)?;
        let settings = &ExpressionSettings { collation: Some(collation), ..settings.clone() };
        let compile = |text: &[u8], purpose| Compiled::new(table, &table.charset().to_client(text), purpose, settings);
        let expression = compile(&texts.expression, Purpose::Key)?;
        let condition = Some(&texts.condition).filter(|text| !text.trim_ascii().is_empty());
        let condition = condition.map(|text| logical(compile(text, Purpose::Condition)?)).transpose()?;
        let parts = expression.joined_parts().unwrap_or_else(|| vec![expression.clone()]);
        let segment = |part: &Compiled| {
            if format.is_adi() {
                return Segment::in_adi(part, table.layout(), sample);
            }
            let size = match part.ty().class() {
                Class::Text | Class::Binary => (part.key_width(sample, 1)?, 0),
                _ if format == IndexFormat::Ntx => digits_of(table, part, settings, sample)?,
                _ => (0, 0),
            };
            Segment::new(part.expr(), format, is_visual && parts.len() == 1, size)
        };
        let stores_weights = format.is_adi() || !texts.collation.is_empty() || parts.len() > 1;
        let stored = if stores_weights { collation } else { Collation::BYTES };
        let segments = parts
            .iter()
            .map(|part| Ok(segment(part)?.collated(stored, parts.len() == 1 && !format.is_adi())))
            .collect::<Result<_>>()?;
        let descends_text = |part: &Expr| part.ty.class() == Class::Text && xbase::descended(part).is_some();
        if format.is_adi()
            && collation.name().is_none()
            && !collation.is_one_to_one()
            && expression.expr().any(&descends_text)
        {
            return Err(Error::new(
                ace::AE_NOT_IMPLEMENTED,
                "DESCEND of text in an ADI, under a language in which two characters weigh the same.",
            ));
        }
        let mut slots = Vec::new();
        expression.expr().list_slots(&mut slots);
        let is_nullable = |&slot: &usize| table.layout().fields.get(slot).is_some_and(|field| field.null_bit.is_some());
        let format =
            KeyFormat { segments, is_nullable: is_visual && slots.iter().any(is_nullable), is_adi: format.is_adi() };
        Ok(Self { expression, parts, condition, format, collation, stores_weights })
    }

    /// What a tree compares the keys' bytes by. An NTX has even its numbers as text.
    pub fn weights(&self, format: IndexFormat) -> Option<&'static ByteMap> {
        let is_text = format == IndexFormat::Ntx || self.format.kind() == FieldType::Char;
        (is_text && !self.stores_weights && !self.collation.is_bytewise()).then(|| self.collation.weights())
    }

    /// For an order that exists, whose header has the last word on the key's length.
    fn bind(table: &Table, tag: &Tag, named: &Definition, settings: &ExpressionSettings) -> Result<Self> {
        let Definition { key_length, decimals, .. } = tag.definition;
        let is_visual = tag.format != IndexFormat::Ntx && table.file().dialect() == Dialect::VisualFoxPro;
        let blank = table.layout().blank_record();
        for is_visual in [is_visual, false] {
            let mut keys = Self::compile(table, tag.format, named, settings, &blank, is_visual)?;
            let format = &mut keys.format;
            format.is_nullable =
                is_visual && tag.definition.is_nullable || format.is_nullable && format.length() == key_length;
            if let [only] = &mut format.segments[..] {
                only.stretch(key_length - usize::from(format.is_nullable), decimals);
            }
            if format.length() == key_length {
                return Ok(keys);
            }
        }
        let cause = format!("Its keys have {key_length} bytes, which does not suit their type");
        Err(Error::new(ace::AE_UNUSABLE_KEY_EXPRESSION, cause))
    }

    /// Whether a collation has any bearing on the order.
    pub fn uses_text(&self) -> bool {
        let has_text = |compiled: &Compiled| compiled.expr().any(&|part| part.ty.class() == Class::Text);
        self.format.segments.iter().any(|segment| segment.class == Class::Text) || self.condition.iter().any(has_text)
    }

    #[inline]
    pub fn write_key(&self, record: &[u8], number: u32, key: &mut Vec<u8>) -> Result<()> {
        self.format.encode(|nth| self.parts[nth].evaluate(record, number), key)
    }

    #[inline]
    pub fn admits(&self, record: &[u8], number: u32) -> Result<bool> {
        self.condition.as_ref().map_or(Ok(true), |condition| condition.holds(record, number))
    }
}

pub(super) fn logical(condition: Compiled) -> Result<Compiled> {
    if condition.ty().class() == Class::Logical {
        return Ok(condition);
    }
    Err(Error::new(ace::AE_INVALID_EXPRESSION, format!("{} is not true or false", condition.text().escape_ascii())))
}

pub(super) const OTHER_LANGUAGE: &str =
    "was built under another ANSI language. Give adslocal.cfg that ANSI_CHAR_SET, or rebuild it with AdsReindex";

fn other_collation(definition: &Definition, loaded: &Result<Collation>) -> Option<Error> {
    if definition.is_of_other_language {
        return Some(Error::new(ace::AE_INDEX_COLLATION_MISMATCH, format!("It {OTHER_LANGUAGE}")));
    }
    let why = loaded.as_ref().err()?.detail();
    let cause = format!("It has the collation {}. {why}", definition.collation.escape_ascii());
    Some(Error::new(ace::AE_INDEX_OF_ANOTHER_COLLATION, cause))
}

pub struct IndexOrder {
    pub(super) file: Arc<IndexFile>,
    pub(super) tag: Tag,
    /// With the names of the fields, where the tag has their numbers.
    definition: Definition,
    name: Vec<u8>,
    /// Without them the order can be walked, but neither searched by value nor kept up to date.
    pub(super) keys: Result<Keys>,
    is_on_visual_table: bool,
    charset: Charset,
    pub(super) collation: Collation,
    /// Whether the keys are known to follow the collation.
    pub(super) is_checked: AtomicBool,
    pub(super) is_structural: bool,
    /// Those of the transaction that its user may be in.
    changes: Option<Arc<Changes>>,
}

impl IndexOrder {
    /// An order that is alone in its file and has no name takes the file's.
    pub(super) fn bind(
        table: &Table,
        file: Arc<IndexFile>,
        mut tag: Tag,
        settings: &ExpressionSettings,
        is_structural: bool,
    ) -> Self {
        let is_adi = tag.format.is_adi();
        let definition =
            if is_adi { field_numbers::named(&tag.definition, table.layout()) } else { tag.definition.clone() };
        let name = match &definition.name[..] {
            [] => path_to_bytes(file.path().file_stem().unwrap_or_default().as_ref()),
            name => name.to_vec(),
        };
        let unusable = |cause: &str| Err(Error::new(ace::AE_UNUSABLE_KEY_EXPRESSION, cause));
        let collation = table.collation_of(&definition, tag.format);
        let keys = match (definition.content, other_collation(&definition, &collation)) {
            (Content::FullText, _) => unusable("It is a full-text index"),
            (Content::Bits, _) => unusable("It is a binary index"),
            (Content::Keys, None) => Keys::bind(table, &tag, &definition, settings),
            (Content::Keys, Some(error)) => {
                let plain = Definition { collation: Vec::new(), ..definition.clone() };
                let keys = is_adi.then(|| Keys::bind(table, &tag, &plain, settings).ok()).flatten();
                keys.filter(|keys| !keys.uses_text()).ok_or(error)
            }
        };
        let keys = keys.map_err(|error| {
            let (name, path) = (name.escape_ascii(), file.path().display());
            Error::new(error.code(), format!("Order {name} of {path}: {}", error.detail()))
        });
        tag.definition.filler = match &keys {
            _ if is_adi => definition.filler,
            Ok(keys) => keys.format.filler(),
            Err(_) if definition.collation.is_empty() => b' ',
            Err(_) => 0,
        };
        tag.definition.weights = keys.as_ref().ok().and_then(|keys| keys.weights(tag.format));
        let (collation, is_checked) = (collation.unwrap_or_default(), AtomicBool::new(false));
        let is_on_visual_table = table.file().dialect() == Dialect::VisualFoxPro;
        Self {
            file,
            tag,
            definition,
            name,
            keys,
            is_on_visual_table,
            charset: *table.charset(),
            collation,
            is_checked,
            is_structural,
            changes: Changes::of(table.file()),
        }
    }

    pub fn name(&self) -> &[u8] {
        &self.name
    }

    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn format(&self) -> IndexFormat {
        self.tag.format
    }

    pub fn is_custom(&self) -> bool {
        self.definition().is_custom_or_candidate && !self.is_on_visual_table
    }

    /// Whether a second record with one key is refused.
    pub fn is_candidate(&self) -> bool {
        match self.format().is_adi() {
            true => self.definition.is_unique,
            false => self.definition.is_custom_or_candidate && self.is_on_visual_table,
        }
    }

    /// Whether it may lack a record that its condition admits.
    pub(crate) fn is_selective(&self) -> bool {
        self.tag.drops_duplicates() || self.is_custom()
    }

    /// The key's expression, if the order has a key for every record. Only then can a key range stand for a scan.
    /// Its slots are the indexes of the table's fields.
    pub fn complete_key(&self) -> Option<&Compiled> {
        let keys = self.keys.as_ref().ok()?;
        (keys.condition.is_none() && !self.is_selective()).then_some(&keys.expression)
    }

    /// Whether it is an ADI's binary index of `DELETED()`, whose bits follow the writes.
    pub fn marks_deleted_rows(&self) -> bool {
        let Definition { content, expression, condition, .. } = self.definition();
        *content == Content::Bits
            && self.format().is_adi()
            && condition.is_empty()
            && expression.trim_ascii().eq_ignore_ascii_case(b"DELETED()")
    }

    /// Whether it has a key for just the records that are not deleted.
    pub(crate) fn holds_undeleted_rows(&self) -> bool {
        let mut condition = self.definition().condition.to_ascii_uppercase();
        condition.retain(|byte| !byte.is_ascii_whitespace());
        matches!(&condition[..], b"!DELETED()" | b".NOT.DELETED()") && !self.is_selective()
    }

    /// The record numbers of the keys in a range, from low keys to high ones. Equal keys are in record order, except in
    /// an NTX. A text bound stands for all the keys that start with it; a number is cut or rounded to the key's form,
    /// as in a seek. NULL keys are in no range, except an ADI's in the one without bounds.
    pub fn records_between(&self, low: Bound<&Value>, high: Bound<&Value>) -> Result<Vec<u32>> {
        self.first_records_between(low, high, usize::MAX)
    }

    /// The first or the last records as they are stored, with NULL keys. `None` for an NTX, whose ties have no order.
    pub fn outermost_records(&self, most: usize, from_end: bool) -> Result<Option<Vec<u32>>> {
        self.check_keys()?;
        if self.file.format() == IndexFormat::Ntx {
            return Ok(None);
        }
        self.read(Freshness::Latest, |tree| {
            let (mut position, mut records) = (tree.seek(&[], from_end)?, Vec::new());
            if from_end {
                tree.step(&mut position, false)?;
            }
            while let Some((_, record)) = position.entry().filter(|_| records.len() < most) {
                records.push(record);
                tree.step(&mut position, !from_end)?;
            }
            Ok(Some(records))
        })
    }

    /// At most that many records of [`Self::records_between`]: the first as they are stored.
    pub fn first_records_between(&self, low: Bound<&Value>, high: Bound<&Value>, most: usize) -> Result<Vec<u32>> {
        let format = &self.check_keys()?.format;
        let end = |bound: Bound<&Value>| match bound {
            Bound::Included(value) => (format.start_for(value), true),
            Bound::Excluded(value) => (format.start_for(value), false),
            Bound::Unbounded => (format.start_of_values(), true),
        };
        let is_whole = matches!((low, high), (Bound::Unbounded, Bound::Unbounded));
        let (mut first, mut last) = (end(low), end(high));
        if let Some(least) = format.after_nulls().filter(|least| first.0 < *least && first.1 && !is_whole) {
            first.0 = least;
        }
        if self.tag.is_stored_descending() {
            std::mem::swap(&mut first, &mut last);
        }
        let mut records = self.read(Freshness::Latest, |tree| {
            let (mut position, mut records) = (tree.seek(&first.0, !first.1)?, Vec::new());
            while let Some((key, record)) = position.entry()
                && let place = self.tag.compare(key, &last.0)
                && (place.is_lt() || place.is_eq() && last.1)
                && records.len() < most
            {
                records.push(record);
                tree.step(&mut position, true)?;
            }
            Ok(records)
        })?;
        if self.tag.is_stored_descending() {
            records.reverse();
        }
        Ok(records)
    }

    /// The same as a bitmap of so many rows, in which bit 0 is record 1.
    pub fn rows_between(&self, low: Bound<&Value>, high: Bound<&Value>, rows: u32) -> Result<Vec<u64>> {
        let mut words = vec![0u64; (rows as usize).div_ceil(64)];
        let found = self.records_between(low, high)?.into_iter().map(|record| record.wrapping_sub(1));
        found.filter(|&row| row < rows).for_each(|row| words[row as usize / 64] |= 1 << (row % 64));
        Ok(words)
    }

    pub fn has_key_expression(&self, expr: &Expr) -> bool {
        self.keys.as_ref().is_ok_and(|keys| keys.expression.expr() == expr)
    }

    pub fn key_type(&self) -> Result<FieldType> {
        Ok(self.check_keys()?.format.kind())
    }

    /// What the keys start with that a program means by this.
    pub fn start_of_sought(&self, given: SeekKey, dates: &DateFormat) -> Result<Vec<u8>> {
        if let SeekKey::Raw(bytes) = given {
            return Ok(bytes[..bytes.len().min(self.definition().key_length)].to_vec());
        }
        self.check_keys()?.format.start_of_sought(given, &self.charset, dates)
    }

    pub(super) fn start_of_keys(&self, value: &Value) -> Result<Vec<u8>> {
        Ok(self.check_keys()?.format.start_for(value))
    }

    #[inline]
    pub(super) fn check_keys(&self) -> Result<&Keys> {
        self.keys.as_ref().map_err(Error::clone)
    }

    pub(super) fn key_of(&self, record: &[u8], number: u32) -> Result<Vec<u8>> {
        let mut key = Vec::with_capacity(self.definition().key_length);
        self.check_keys()?.write_key(record, number, &mut key).map(|()| key)
    }

    /// `None` if the condition leaves the record out. A custom order holds what it is given.
    pub(super) fn entry_for(&self, record: &[u8], number: u32) -> Result<Option<Vec<u8>>> {
        let is_admitted = self.is_custom() || self.check_keys()?.admits(record, number)?;
        is_admitted.then(|| self.key_of(record, number)).transpose()
    }

    #[inline]
    pub(super) fn read<T>(&self, freshness: Freshness, look: impl FnMut(&mut Tree) -> Result<T>) -> Result<T> {
        // Its pages are no tree of keys, and would pass for damaged ones.
        if self.definition.content == Content::Bits {
            self.check_keys()?;
        }
        match self.changes.as_ref().filter(|changes| changes.has_rows()) {
            None => self.file.read(&self.tag, freshness, look),
            Some(changes) => changes.read_order(self, freshness, look),
        }
    }

    /// Whether steps from the position are still good.
    #[inline]
    pub(super) fn knows(&self, position: &Position, freshness: Freshness) -> Result<bool> {
        let own_version =
            self.changes.as_ref().filter(|changes| changes.has_rows()).map_or(0, |changes| changes.version());
        self.file.knows(position, own_version, freshness)
    }
}
