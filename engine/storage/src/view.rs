//! A table as one transaction sees it: the committed rows, with its own in their place and others' appends left out.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use apace_value::Result;

use crate::adt::{DELETED, WRITTEN};
use crate::draft::PIECE;
use crate::{Appends, TableFile};

/// The rows that a transaction has written.
pub trait OwnRows: Any + Send + Sync {
    /// Rises with each change.
    fn version(&self) -> u64;

    fn has_any(&self, rows: Range<u32>) -> bool;

    fn put_into(&self, first_row: u32, records: &mut [u8]);

    /// How many more of an ADT's rows are deleted than the file says.
    fn more_free_rows(&self) -> i32;

    /// The journal's slot for its appends.
    fn slot(&self) -> Option<usize>;
}

impl TableFile {
    /// The same open, for a transaction or with `None` for the committed rows alone.
    pub fn seen_with(&self, own_rows: Option<Arc<dyn OwnRows>>) -> Arc<Self> {
        Arc::new(Self { opened: self.opened.clone(), own_rows })
    }

    #[inline]
    pub fn own_rows(&self) -> Option<&Arc<dyn OwnRows>> {
        self.own_rows.as_ref()
    }

    pub fn has_own_rows(&self, rows: Range<u32>) -> bool {
        self.own_rows().is_some_and(|own| own.has_any(rows))
    }

    /// The appends of other transactions. The journal notes each before the table has it.
    pub fn hidden_appends(&self) -> Result<Vec<Appends>> {
        let journal = if self.is_held_exclusively() { self.known_journal() } else { self.find_journal()? };
        let Some(journal) = journal else { return Ok(Vec::new()) };
        let (all, own) = (journal.hidden_appends()?, self.own_rows().and_then(|own| own.slot()));
        Ok(all.into_iter().filter(|(slot, _)| Some(*slot) != own).map(|(_, appends)| appends).collect())
    }

    /// Their rows, below that many.
    pub fn hidden_rows(&self, rows: u32) -> Result<Vec<Range<u32>>> {
        let mut hidden = Vec::new();
        for Appends { span, count, .. } in self.hidden_appends()? {
            let within = span.start.min(rows)..span.end.min(rows);
            if count as usize == span.len() {
                hidden.push(within);
                continue;
            }
            self.for_each_record(within, |row, record| {
                hidden.extend(self.is_placeholder(record).then_some(row..row + 1));
                Ok(())
            })?;
        }
        Ok(hidden)
    }

    /// Whether the record is one of those.
    #[inline]
    pub fn is_hidden(&self, row: u32, record: &[u8]) -> Result<bool> {
        Ok(self.is_placeholder(record) && self.hidden_appends()?.iter().any(|appends| appends.span.contains(&row)))
    }

    /// What stands in the file for a transaction's new row of a DBF: a blank, deleted record.
    pub fn placeholder(&self) -> &[u8] {
        self.placeholder.get_or_init(|| {
            let mut record = self.layout().blank_record();
            self.layout().set_deleted(&mut record, true);
            record
        })
    }

    /// With that record's autoincrement values.
    pub fn placeholder_for(&self, record: &[u8]) -> Vec<u8> {
        let mut placeholder = self.placeholder().to_vec();
        self.copy_counters(record, &mut placeholder);
        placeholder
    }

    pub fn copy_counters(&self, from: &[u8], to: &mut [u8]) {
        let fields = self.counters.iter().map(|counter| &self.layout().fields[counter.0]);
        fields.for_each(|field| field.bytes_mut(to).copy_from_slice(field.bytes(from)));
    }

    /// In an ADT, any appended row is one until it is written.
    #[inline]
    pub fn is_placeholder(&self, record: &[u8]) -> bool {
        match record[0] {
            status if self.layout().is_adt => status & (WRITTEN | DELETED) == DELETED,
            b'*' if self.counters.is_empty() => record == self.placeholder(),
            b'*' => self.checksum(record) == self.checksum(self.placeholder()),
            _ => false,
        }
    }

    /// Of all but the autoincrement fields, so that an append does not change it.
    pub fn checksum(&self, record: &[u8]) -> u32 {
        let (mut hasher, mut done) = (crc32fast::Hasher::new(), 0);
        for field in self.counters.iter().map(|counter| &self.layout().fields[counter.0]) {
            hasher.update(&record[done..field.offset.max(done)]);
            done = done.max(field.offset + field.width);
        }
        hasher.update(&record[done..]);
        hasher.finalize()
    }

    pub fn for_each_record(&self, rows: Range<u32>, mut visit: impl FnMut(u32, &[u8]) -> Result<()>) -> Result<()> {
        let (length, mut piece) = (self.layout().record_length, Vec::new());
        let piece_rows = (PIECE / length).max(1);
        for first in rows.clone().step_by(piece_rows) {
            piece.resize(piece_rows.min((rows.end - first) as usize) * length, 0);
            self.read_records(first, &mut piece)?;
            (first..).zip(piece.chunks(length)).try_for_each(|(row, record)| visit(row, record))?;
        }
        Ok(())
    }
}
