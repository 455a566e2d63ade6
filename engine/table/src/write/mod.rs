//! The one write path. Setters change the cursor's copy of a row, and [`Cursor::write_record`] takes it to the files:
//! memos first, then keys, and the record last.

mod adt;
mod copy;
mod hooked;
mod input;
mod journaled;
mod kept_row;
mod live;
mod loan;
mod locks;
mod restructure;
mod rewrite;
mod setters;
mod stored_result;
mod transfer;

use std::sync::Arc;

use apace_storage::{Field, Memo, Overwrite, TableFile};
use apace_value::{Error, FieldType, Result, ace};
pub use copy::CopiedRows;
pub use hooked::RowWrite;
pub(crate) use hooked::check_none_hidden;
pub use input::Input;
pub use kept_row::KeptRow;
pub use live::{RowQuery, RowRules};
pub use restructure::{FieldChanges, FieldEdits};
pub use setters::store_value;

pub(crate) use self::adt::memo_fields;
use self::journaled::RowWork;
use self::locks::Locks;
use crate::transaction::Changes;
use crate::{Action, Cursor, Event, Hooks, Table};

/// What a cursor keeps for writing.
#[derive(Default)]
pub(crate) struct Editor {
    pending: Option<Pending>,
    /// The pending row as the file has it.
    stored: Vec<u8>,
    is_stored_uncommitted: bool,
    /// New values of the pending row's memo fields.
    memos: Vec<(Field, Memo)>,
    locks: Locks,
    /// Where the journal has the appended row, until that is written.
    pub slot: Option<usize>,
    /// A new record, made at the first append.
    blank: Vec<u8>,
    /// Whether the table was found fit for writing.
    pub is_checked: bool,
    last_autoincrement: i32,
    takes_autoincrements: bool,
    live: Option<Box<live::Live>>,
    hooks: Option<Arc<dyn Hooks>>,
    /// Those of [`Hooks::index_files`] that are open.
    listed_indexes: Arc<[std::path::PathBuf]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Pending {
    pub row: u32,
    /// The row was appended, and is in no order yet.
    pub is_new: bool,
}

impl Editor {
    #[inline]
    pub fn forget_memos(&mut self) {
        self.memos.clear();
    }

    pub fn pending_memo(&self, field: &Field) -> Option<&Memo> {
        self.memos.iter().find(|(pending, _)| pending.offset == field.offset).map(|(_, memo)| memo)
    }
}

impl Cursor {
    #[inline]
    pub fn has_pending_change(&self) -> bool {
        self.edit.pending.is_some()
    }

    /// Adds a blank row to the file at once, and starts a change of it.
    pub fn append_record(&mut self) -> Result<()> {
        self.write_record()?;
        self.permit(Action::Change(Event::Insert))?;
        let file = self.writable_file()?;
        self.check_languages()?;
        let edit = &mut self.edit;
        if edit.blank.is_empty() {
            edit.blank = file.layout().blank_record();
        }
        if edit.hooks.is_some() && self.adopt_lent_row(file.id())? {
            return Ok(());
        }
        let edit = &mut self.edit;
        edit.stored.clone_from(&edit.blank);
        edit.hooks.iter().try_for_each(|hooks| hooks.fill_defaults(&mut edit.stored))?;
        let appended = self.append_stored(&file).inspect_err(|_| _ = self.go_eof())?;
        self.edit.locks.implicit = appended.lock.map(Arc::new);
        self.edit.last_autoincrement = appended.autoincrement.unwrap_or(self.edit.last_autoincrement);
        self.edit.pending = Some(Pending { row: appended.row, is_new: true });
        self.record.copy_from_slice(&self.edit.stored);
        // Only others see an ADT's new row as deleted.
        self.record[0] = self.edit.blank[0];
        let may_be_reused = self.free_rows > 0 || appended.row < self.source_rows();
        self.stand_on_new_row(appended.row);
        if self.layout.is_adt && may_be_reused {
            _ = self.refresh_count();
        }
        Ok(())
    }

    /// Writes the pending change, if there is one. Every move starts with this.
    /// After a failure the files are as they were, and the change is still pending.
    #[inline]
    pub fn write_record(&mut self) -> Result<()> {
        self.update_aof();
        match self.edit.pending {
            None => Ok(()),
            Some(pending) if let Some(hooks) = self.hooks() => self.write_through(hooks.clone(), pending),
            Some(pending) => self.write_pending(pending),
        }
    }

    /// Drops the pending change. An appended row stays, blank and deleted, and an ADT reuses it.
    pub fn cancel_update(&mut self) -> Result<()> {
        self.record()?;
        let pending = self.edit.pending.ok_or_else(|| Error::new(ace::AE_NO_PENDING_UPDATE, ""))?;
        self.record.copy_from_slice(&self.edit.stored);
        self.edit.memos.clear();
        let written =
            if pending.is_new { self.abandon_new_row(|cursor| cursor.write_pending(pending)) } else { Ok(()) };
        let slot = self.edit.slot.take();
        self.end_change();
        crate::recovery::orphan_slot(self.own_table()?.file(), slot);
        written
    }

    pub fn set_deleted(&mut self, is_deleted: bool) -> Result<()> {
        let is_old = self.setting() == Event::Update;
        self.permit(Action::Change(if is_deleted && is_old { Event::Delete } else { self.setting() }))?;
        self.begin_change()?;
        self.layout.set_deleted(&mut self.record, is_deleted);
        Ok(())
    }

    /// Writes the pending change, and returns once the disk has the table's files.
    pub fn flush(&mut self) -> Result<()> {
        self.write_record()?;
        self.sync_indexes()?;
        self.table().map_or(Ok(()), |table| table.file().sync())
    }

    /// The table's files, and those of its open orders.
    pub fn paths(&mut self) -> Vec<std::path::PathBuf> {
        let mut paths = self.table().map_or(Vec::new(), |table| table.file().paths());
        paths.extend(self.orders().map(|open| open.order.path().to_owned()));
        paths.dedup();
        paths
    }

    /// The value that this cursor's last append gave an autoincrement field, or 0.
    pub fn last_autoincrement(&self) -> i32 {
        self.edit.last_autoincrement
    }

    /// Whether setters may store values in autoincrement fields.
    pub fn set_takes_autoincrements(&mut self, takes: bool) {
        self.edit.takes_autoincrements = takes;
    }

    /// Locks the current row and reads it again, unless a change is pending already.
    #[inline]
    pub fn begin_change(&mut self) -> Result<()> {
        if self.edit.pending.is_some() {
            return Ok(());
        }
        let file = self.writable_file()?;
        self.record()?;
        let row = self.record_number() - 1;
        if !file.is_held_exclusively() {
            let lock = self.take_row_lock(row)?;
            self.refresh_record()?;
            self.check_not_free()?;
            self.edit.locks.implicit = lock;
            let changes = Changes::of(&file).filter(|changes| changes.active_transaction().is_some());
            self.edit.locks.note = changes.map(|changes| changes.note_pending(row));
        }
        self.edit.stored.clone_from(&self.record);
        self.edit.is_stored_uncommitted = file.has_own_rows(row..row + 1);
        if self.layout.is_adt {
            self.layout.set_deleted(&mut self.edit.stored, self.layout.is_deleted(&self.record));
        }
        self.edit.pending = Some(Pending { row, is_new: false });
        Ok(())
    }

    fn write_pending(&mut self, pending: Pending) -> Result<()> {
        self.check_constraint(pending.row)?;
        let file = self.writable_file()?;
        let (mut stored, mut record) = (std::mem::take(&mut self.edit.stored), std::mem::take(&mut self.record));
        let written = match self.transaction() {
            Some(transaction) => self.write_in_transaction(transaction, &file, pending, (&stored, &mut record)),
            // The transaction that the stored record came from may have been rolled back.
            None if self.edit.is_stored_uncommitted => file
                .read_records(pending.row, &mut stored)
                .and_then(|()| self.write_to_files(&file, pending, &stored, &mut record)),
            None => self.write_to_files(&file, pending, &stored, &mut record),
        };
        (self.edit.stored, self.record) = (stored, record);
        if written.is_ok() {
            self.end_change();
            self.tell_aofs(&file, pending.row);
            self.is_row_gone = self.is_on_free_row();
        }
        written
    }

    pub(crate) fn write_memos(
        &self,
        file: &TableFile,
        stored: &[u8],
        record: &mut [u8],
        overwrites: &mut Vec<Overwrite>,
    ) -> Result<()> {
        // A binary value in a text memo keeps its mark even if it is empty.
        let is_kept = |(field, value): &&(Field, Memo)| {
            !value.bytes.is_empty() || field.kind == FieldType::Memo && value.marked_as.is_some()
        };
        for (field, value) in self.edit.memos.iter().filter(is_kept) {
            file.write_memo(field, (stored, record), value, self.lock_scheme()?, overwrites)?;
        }
        Ok(())
    }

    pub(crate) fn raise_counters(&self, file: &TableFile, record: &[u8]) -> Result<()> {
        if self.edit.takes_autoincrements {
            file.raise_counters(record, self.lock_scheme()?, self.has_table_lock())
        } else {
            Ok(())
        }
    }

    fn end_change(&mut self) {
        (self.edit.pending, self.edit.is_stored_uncommitted) = (None, false);
        self.edit.memos.clear();
        (self.edit.locks.implicit, self.edit.locks.note) = (None, None);
        self.memo.0 = None;
    }

    pub fn own_table(&self) -> Result<&Table> {
        self.table().ok_or_else(|| Error::new(ace::AE_TABLE_READONLY, "A static cursor cannot be changed or locked"))
    }

    #[inline]
    pub(crate) fn writable_file(&mut self) -> Result<Arc<TableFile>> {
        let table = self.own_table()?;
        let file = table.file().clone();
        if !self.edit.is_checked {
            if table.options().read_only {
                return Err(Error::new(
                    ace::AE_TABLE_READONLY,
                    format!("{} is open for reading", file.path().display()),
                ));
            }
            file.check_writable()?;
            self.check_orders_can_follow()?;
            self.edit.is_checked = true;
        }
        Ok(file)
    }
}

impl Drop for Cursor {
    /// A caller that wants to hear of a failure calls [`Cursor::write_record`] first.
    fn drop(&mut self) {
        if !std::thread::panicking() && self.write_record().is_err() {
            _ = self.cancel_update();
        }
    }
}
