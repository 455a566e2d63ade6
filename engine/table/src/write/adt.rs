//! What the write path does for an ADT alone: automatic fields, and the reuse of deleted rows and memo blocks.

use apace_storage::{Cell, Field, Memo, TableFile};
use apace_value::{Error, Result, ace};

use super::{Pending, RowWork};
use crate::Cursor;
use crate::recovery::RowChange;

pub(crate) fn memo_fields(file: &TableFile) -> impl Iterator<Item = &Field> {
    file.layout().fields.iter().filter(|field| field.kind.is_in_memo_file())
}

impl Cursor {
    /// Whether the cursor is on a deleted row of an ADT, which any append may take.
    pub fn is_on_free_row(&self) -> bool {
        self.layout.is_adt && !self.has_pending_change() && self.is_deleted().unwrap_or(false)
    }

    /// A free row takes no new lock as the current row. Only a lock that covers it already lets it be changed.
    pub(super) fn check_not_free(&self) -> Result<()> {
        let is_own = || {
            self.table().is_some_and(|table| table.file().has_own_rows(self.record_number() - 1..self.record_number()))
        };
        if !self.is_on_free_row() || is_own() || self.has_table_lock() || self.is_record_locked(0)? {
            return Ok(());
        }
        Err(Error::new(ace::AE_LOCK_FAILED, format!("Record {} is deleted", self.record_number())))
    }

    pub(super) fn write_adt_row(
        &mut self,
        file: &TableFile,
        pending: Pending,
        stored: &[u8],
        record: &mut [u8],
        work: &mut RowWork,
    ) -> Result<()> {
        let was_free = !pending.is_new && self.layout.is_deleted(stored);
        match (was_free, self.layout.is_deleted(record)) {
            (false, false) => self.write_live_row(file, pending, stored, record, work),
            (false, true) => {
                self.delete_row(file, pending, stored, record, work).inspect(|()| _ = self.refresh_count())
            }
            (true, false) => {
                self.recall_row(file, pending.row, stored, record, work).inspect(|()| _ = self.refresh_count())
            }
            (true, true) => Ok(()),
        }
    }

    fn write_live_row(
        &mut self,
        file: &TableFile,
        pending: Pending,
        stored: &[u8],
        record: &mut [u8],
        work: &mut RowWork,
    ) -> Result<()> {
        let (scheme, status) = (self.lock_scheme()?, record[0]);
        let written = self
            .write_memos(file, stored, record, &mut work.overwrites)
            .and_then(|()| file.stamp_record(stored, record, pending.is_new, scheme, self.has_table_lock()))
            .and_then(|()| self.change_row(file, pending, stored, record, work));
        // As in the vendor's engine, the cursor's copy of a new row keeps its status until it is read again.
        record[0] = status;
        // Blocks that cannot be freed stay unused until a pack. So do those of a value that became NULL, as in the
        // vendor's engine.
        for field in memo_fields(file) {
            match (field.memo(stored), field.memo(record)) {
                (old, new) if old == new => {}
                (Some(old), new @ Some(_)) if written.is_ok() => _ = file.free_memo(old, new, scheme),
                (old, Some(new)) if written.is_err() => {
                    _ = file.free_memo(new, old, scheme);
                    field.store(record, &Cell::Null)?;
                }
                _ => {}
            }
        }
        written
    }

    fn delete_row(
        &mut self,
        file: &TableFile,
        pending: Pending,
        stored: &[u8],
        record: &mut [u8],
        work: &mut RowWork,
    ) -> Result<()> {
        let (Pending { row, is_new }, scheme) = (pending, self.lock_scheme()?);
        memo_fields(file).for_each(|field| field.bytes_mut(record).copy_from_slice(field.bytes(stored)));
        work.changes_free_list = true;
        self.change_row(file, pending, stored, record, work)?;
        let has_table_lock = self.has_table_lock();
        if let Err(error) = file.free_row(row, scheme, has_table_lock, || self.edit.locks.release_row(row)) {
            _ = file.write_record(row, record, stored);
            self.take_back_keys(row, None, (!is_new).then_some(stored));
            return Err(error);
        }
        memo_fields(file)
            .filter_map(|field| field.memo(stored))
            .for_each(|memo| _ = file.free_memo(memo, None, scheme));
        Ok(())
    }

    fn recall_row(
        &mut self,
        file: &TableFile,
        row: u32,
        stored: &[u8],
        record: &mut [u8],
        work: &mut RowWork,
    ) -> Result<()> {
        let (scheme, has_table_lock) = (self.lock_scheme()?, self.has_table_lock());
        let mut without_memos = stored.to_vec();
        self.revive_memos(file, record)?;
        memo_fields(file).try_for_each(|field| field.store(&mut without_memos, &Cell::Null))?;
        work.changes_free_list = true;
        self.announce(file, RowChange { row, old: stored, new: stored }, false, work)?;
        file.reclaim_row(row, scheme, has_table_lock)?;
        let written = self.write_live_row(file, Pending { row, is_new: false }, &without_memos, record, work);
        written.inspect_err(|_| _ = file.free_row(row, scheme, has_table_lock, || ()))
    }

    /// A deleted row's memos were freed with it. Those that are still there are written anew, and the others become NULL.
    pub(crate) fn revive_memos(&mut self, file: &TableFile, record: &mut [u8]) -> Result<()> {
        for field in memo_fields(file) {
            if let Some(memo) = field.memo(record) {
                if let Some(rest) = file.read_freed_memo(memo)? {
                    let bytes = [field.memo_start(record), &rest].concat();
                    self.edit.memos.push((field.clone(), Memo { bytes, marked_as: None }));
                }
                field.store(record, &Cell::Null)?;
            }
        }
        Ok(())
    }

    /// Gives the pending row its own copy of each memo that a caller's record names: two rows never share blocks.
    pub(super) fn copy_foreign_memos(&mut self) -> Result<()> {
        let file = self.own_table()?.file().clone();
        let mut copied = Ok(());
        for field in memo_fields(&file) {
            if field.memo(&self.record).is_some_and(|memo| Some(memo) != field.memo(&self.edit.stored)) {
                let value = file.read_memo_of(field, &self.record);
                field.store(&mut self.record, &Cell::Null)?;
                let keep = |bytes| self.edit.memos.push((field.clone(), Memo { bytes, marked_as: None }));
                copied = copied.and(value.map(keep));
            }
        }
        copied
    }
}
