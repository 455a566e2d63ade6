//! One order of an index file, bound to its table. AOFs and SQL read key ranges from it.

use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use apace_expr::{Expr, Value};
use apace_storage::index::{Content, Definition, Freshness, IndexFile, IndexFormat, Position, Tag, Tree};
use apace_storage::{Dialect, OwnRows, path_to_bytes};
use apace_value::{Charset, Collation, DateFormat, Error, FieldType, Result, ace};

use super::key_rules::Keys;
use super::{SeekKey, field_numbers};
use crate::transaction::Changes;
use crate::{Compiled, ExpressionSettings, Table};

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
