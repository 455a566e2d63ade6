//! Taking back a delete.

use apace_storage::{Cell, Field, Memo};
use apace_value::Result;

use crate::Cursor;

/// A row with all that a delete frees.
pub struct KeptRow {
    number: u32,
    record: Vec<u8>,
    memos: Vec<(Field, Memo)>,
}

impl Cursor {
    pub fn keep_row(&self) -> Result<KeptRow> {
        let (file, mut record, mut memos) = (self.own_table()?.file(), self.record()?.to_vec(), Vec::new());
        // A DBF's deleted row keeps its memos.
        for field in file.layout().fields.iter().filter(|field| self.layout.is_adt && field.kind.is_in_memo_file()) {
            memos.push((field.clone(), Memo { bytes: file.read_memo_of(field, &record)?, marked_as: None }));
            field.store(&mut record, &Cell::Null)?;
        }
        Ok(KeptRow { number: self.record_number(), record, memos })
    }

    /// For a shared table. An ADT's row gets a new place if an append has taken its own.
    pub fn put_back(&mut self, row: KeptRow) -> Result<()> {
        self.go_eof()?;
        let reached = self.lock_record(row.number).and_then(|()| self.go_to_record(row.number));
        if !self.layout.is_adt {
            return reached.and_then(|()| self.set_deleted(false)).and_then(|()| self.write_record());
        }
        if self.is_on_free_row() { self.begin_change() } else { self.append_record() }?;
        (self.record, self.edit.memos) = (row.record, row.memos);
        self.write_record()
    }
}
