//! A trigger's statements have cursors of their own. The cursor that fired it lends them its row.

use apace_storage::FileId;
use apace_value::Result;

use super::{Pending, RowWrite};
use crate::Cursor;

struct Loan {
    file: FileId,
    row: u32,
    /// Whether the lender's lock stands in for a borrower's.
    is_open: bool,
    /// A row that was appended and not written: its bytes and its autoincrement value. The next append takes it over.
    new_row: Option<(Vec<u8>, i32)>,
    was_used: bool,
}

apace_storage::per_thread! {
    /// Only the last loan of a row counts.
    static LOANS: Vec<Loan> = Vec::new();
}

impl Loan {
    fn closed(file: FileId, row: u32) -> Self {
        Self { file, row, is_open: false, new_row: None, was_used: false }
    }

    fn is_of(&self, file: FileId, row: u32) -> bool {
        self.file == file && self.row == row
    }

    /// Also tells whether the row was used meanwhile.
    fn during<T>(self, work: impl FnOnce() -> T) -> (T, bool) {
        struct Recall;
        impl Drop for Recall {
            fn drop(&mut self) {
                LOANS.with_borrow_mut(Vec::pop);
            }
        }
        LOANS.with_borrow_mut(|loans| loans.push(self));
        let _recall = Recall;
        (work(), LOANS.with_borrow(|loans| loans.last().is_some_and(|loan| loan.was_used)))
    }
}

/// A borrower's own triggers may not change the row under it, unless it lends the row in turn.
pub(super) fn withheld<T>(file: FileId, row: u32, work: impl FnOnce() -> T) -> T {
    Loan::closed(file, row).during(work).0
}

/// Whether the row may be changed without a lock.
pub(super) fn borrow(file: FileId, row: u32) -> bool {
    LOANS.with_borrow_mut(|loans| {
        let is_open = loans.iter().rfind(|loan| loan.is_of(file, row)).is_some_and(|loan| loan.is_open);
        let is_used = |loan: &&mut Loan| loan.is_of(file, row) && loan.new_row.is_none();
        loans.iter_mut().filter(is_used).for_each(|loan| loan.was_used = true);
        is_open
    })
}

impl Cursor {
    /// In place of an append. Whether there was such a row.
    pub(super) fn adopt_lent_row(&mut self, file: FileId) -> Result<bool> {
        let lent = LOANS.with_borrow_mut(|loans| {
            let loan = loans.last_mut().filter(|loan| loan.file == file)?;
            let new_row = loan.new_row.take()?;
            (loan.is_open, loan.was_used) = (true, true);
            Some((loan.row, new_row))
        });
        let Some((row, (stored, autoincrement))) = lent else { return Ok(false) };
        self.record.copy_from_slice(&stored);
        self.record[0] = self.edit.blank[0];
        (self.edit.stored, self.edit.last_autoincrement) = (stored, autoincrement);
        self.edit.pending = Some(Pending { row, is_new: true });
        self.stand_on_new_row(row);
        self.refresh_count().map(|()| true)
    }
}

impl RowWrite<'_> {
    /// Lets other cursors on this thread change the row, before or after [`Self::perform`]. If one does, a change
    /// that is still pending is dropped, and the row is read again.
    pub fn lending(&mut self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let (cursor, row) = (&mut *self.cursor, self.pending.row);
        let (file, edit) = (cursor.own_table()?.file().clone(), &cursor.edit);
        let is_new = edit.pending.is_some_and(|pending| pending.is_new);
        let is_borrowed =
            LOANS.with_borrow(|loans| loans.iter().any(|loan| loan.is_of(file.id(), row) && loan.is_open));
        let (outcome, was_used) = Loan {
            is_open: !is_new && (edit.locks.has_row(row) || edit.locks.implicit.is_some() || is_borrowed),
            new_row: is_new.then(|| (edit.stored.clone(), edit.last_autoincrement)),
            ..Loan::closed(file.id(), row)
        }
        .during(work);
        if was_used {
            cursor.leave_to_transaction(cursor.locks_on(row).0.map(|lock| (row, lock)));
            cursor.release_slot(&file, None);
            cursor.end_change();
            cursor.refresh_record()?;
            cursor.tell_aofs(&file, row);
            cursor.is_row_gone = cursor.is_on_free_row();
        }
        outcome
    }

    /// Shows the cursor on the row with all of the table's fields: as it was, or as it is to be.
    pub fn read<T>(&mut self, as_it_was: bool, read: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        let (mut layout, mut memos) = (self.cursor.own_table()?.layout().clone(), Vec::new());
        let mut exchange = |cursor: &mut Cursor| {
            std::mem::swap(&mut cursor.layout, &mut layout);
            cursor.memo.0 = None;
            if as_it_was {
                std::mem::swap(&mut cursor.record, &mut cursor.edit.stored);
                std::mem::swap(&mut cursor.edit.memos, &mut memos);
            }
        };
        exchange(self.cursor);
        let outcome = read(self.cursor);
        exchange(self.cursor);
        outcome
    }
}
