//! The writes of one row, under an intent wherever a kill between or within them would do harm.

use apace_storage::{Appended, Appends, Held, Overwrite, TableFile};
use apace_value::Result;

use super::Pending;
use crate::Cursor;
use crate::recovery::{self, Intent, RowChange};

#[derive(Default)]
pub(super) struct RowWork {
    held: Option<Held>,
    pub overwrites: Vec<Overwrite>,
    has_overwritten: bool,
    /// The row joins or leaves an ADT's list of free rows.
    pub changes_free_list: bool,
    /// A commit's intent covers it.
    is_declared: bool,
}

impl Cursor {
    /// Adds the editor's stored record to the file. A transaction adds a placeholder.
    pub(super) fn append_stored(&mut self, file: &TableFile) -> Result<Appended> {
        let (scheme, has_table_lock, transaction) = (self.lock_scheme()?, self.has_table_lock(), self.transaction());
        let (are_hidden, is_synced) = (transaction.is_some(), transaction.is_some_and(|own| own.syncs_next_append()));
        file.make_journal()?;
        let needs_slot = are_hidden || self.layout.is_adt || self.open_orders().next().is_some();
        let mut held =
            if needs_slot { recovery::hold(file)? } else { recovery::look_before_writing(file).map(|()| None)? };
        let note = held.as_mut().map(|held| self.note_in(held)).transpose()?.unwrap_or_default();
        let (edit, mut slot) = (&mut self.edit, None);
        let mut placeholder = (are_hidden && !self.layout.is_adt).then(|| file.placeholder().to_vec());
        let record = placeholder.as_mut().unwrap_or(&mut edit.stored);
        let checksum = if needs_slot { file.checksum(record) } else { 0 };
        let announce = |row| {
            let Some(held) = &mut held else { return Ok(()) };
            slot = Some(held.set_slot(slot, Appends { span: row..row + 1, count: 1, are_hidden, checksum, note })?);
            if is_synced { held.save_durably() } else { held.save() }
        };
        let appended = file.append(record, scheme, has_table_lock, |row| edit.locks.has_row(row), announce);
        placeholder.iter().for_each(|placeholder| file.copy_counters(placeholder, &mut edit.stored));
        match (&appended, held.as_mut().zip(slot)) {
            (Err(_), Some((held, slot))) => {
                held.orphan_slot(slot);
                _ = held.save();
            }
            _ => edit.slot = slot,
        }
        appended
    }

    pub(super) fn write_to_files(
        &mut self,
        file: &TableFile,
        pending: Pending,
        stored: &[u8],
        record: &mut [u8],
    ) -> Result<()> {
        let mut work = RowWork::default();
        let written = if self.layout.is_adt {
            self.write_adt_row(file, pending, stored, record, &mut work)
        } else {
            let written = self.write_memos(file, stored, record, &mut work.overwrites);
            written.and_then(|()| self.change_row(file, pending, stored, record, &mut work))
        };
        if file.is_held_exclusively() {
            apace_columns::forget_rows(file, pending.row..pending.row + 1);
        }
        if written.is_ok() {
            self.release_slot(file, work.held);
        } else {
            work.overwrites.iter().filter(|_| work.has_overwritten).for_each(|memo| _ = file.restore_memo(memo));
            Self::end_intent(file, work.held, written.as_ref().err());
        }
        written
    }

    /// The pending row is written. One write ends both its intent and its slot.
    pub(super) fn release_slot(&mut self, file: &TableFile, mut held: Option<Held>) {
        if let Some(slot) = self.edit.slot.take() {
            held = held.or_else(|| recovery::hold(file).unwrap_or(None));
            held.iter_mut().for_each(|held| held.clear_slot(slot));
        }
        Self::end_intent(file, held, None);
    }

    /// Every change of a record goes through here.
    pub(super) fn change_row(
        &mut self,
        file: &TableFile,
        Pending { row, is_new }: Pending,
        stored: &[u8],
        new: &[u8],
        work: &mut RowWork,
    ) -> Result<()> {
        self.raise_counters(file, new)?;
        // An ADT's deleted rows have no keys.
        let has_keys = |record: &&[u8]| !(self.layout.is_adt && self.layout.is_deleted(record));
        let (old_keys, new_keys) = ((!is_new).then_some(stored).filter(has_keys), Some(new).filter(has_keys));
        self.change_keys(row, (old_keys, new_keys), |cursor, changes_keys| {
            cursor.announce(file, RowChange { row, old: stored, new }, changes_keys, work)?;
            work.has_overwritten = true;
            work.overwrites.iter().try_for_each(|memo| file.overwrite_memo(memo))
        })?;
        file.write_record(row, stored, new).inspect_err(|_| self.take_back_keys(row, new_keys, old_keys))
    }

    pub(super) fn take_back_keys(&mut self, row: u32, given: Option<&[u8]>, taken: Option<&[u8]>) {
        _ = self.change_keys(row, (given, taken), |_, _| Ok(()));
    }

    pub(super) fn announce(
        &self,
        file: &TableFile,
        change: RowChange,
        changes_keys: bool,
        work: &mut RowWork,
    ) -> Result<()> {
        let is_one_write = !changes_keys && work.overwrites.is_empty() && !work.changes_free_list;
        if work.is_declared || is_one_write && !file.may_tear(change.row) {
            return Ok(());
        }
        if work.held.is_none() {
            file.make_journal()?;
            work.held = recovery::hold(file)?;
        }
        let Some(held) = &mut work.held else { return Ok(()) };
        self.declare(held, &Intent::Write { rows: vec![change], memos: work.overwrites.clone(), changes_keys }, false)
    }

    /// A row of a commit, whose memos are in their file already. `None` gives up an appended row.
    pub(crate) fn write_committed(
        &mut self,
        file: &TableFile,
        row: u32,
        is_new: bool,
        old: &[u8],
        new: Option<&[u8]>,
    ) -> Result<()> {
        let (scheme, has_table_lock, is_adt) = (self.lock_scheme()?, self.has_table_lock(), self.layout.is_adt);
        let was_free = is_adt && !is_new && self.layout.is_deleted(old);
        let is_free = is_adt && new.is_none_or(|new| self.layout.is_deleted(new));
        if was_free && is_free {
            return Ok(());
        } else if was_free {
            file.reclaim_row(row, scheme, has_table_lock)?;
        }
        let mut work = RowWork { is_declared: true, ..RowWork::default() };
        self.orders.is_abandoning = new.is_none();
        let written = self.change_row(file, Pending { row, is_new }, old, new.unwrap_or(old), &mut work);
        self.orders.is_abandoning = false;
        if is_free { written.and_then(|()| file.free_row(row, scheme, has_table_lock, || ())) } else { written }
    }
}
