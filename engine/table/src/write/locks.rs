//! A cursor's record and table locks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use apace_storage::{LockScheme, RangeLock};
use apace_value::{Error, Result, ace};

use crate::transaction::Changes;
use crate::{Cursor, recovery};

/// A write holds its lock for less than this. One that lasts longer is a user's, who may be away.
const WRITERS_PATIENCE: Duration = Duration::from_millis(300);

/// A transaction shares those that it needs, which then last until it ends.
#[derive(Default)]
pub(super) struct Locks {
    rows: BTreeMap<u32, Arc<RangeLock>>,
    /// That of the pending change, unless another lock covers its row.
    pub implicit: Option<Arc<RangeLock>>,
    /// In a transaction, for the pending change.
    pub note: Option<Arc<u32>>,
    table: Option<Arc<RangeLock>>,
    scheme: std::cell::OnceCell<LockScheme>,
    /// Rows that the program has unlocked in a transaction.
    due_for_release: BTreeSet<u32>,
}

impl Locks {
    pub fn has_table(&self) -> bool {
        self.table.is_some()
    }

    pub fn has_row(&self, row: u32) -> bool {
        self.rows.contains_key(&row)
    }

    /// `row` is the pending one.
    pub fn release_row(&mut self, row: u32) {
        self.rows.remove(&row);
        self.implicit = None;
    }
}

/// In these calls record number 0 means the current record.
impl Cursor {
    /// Reads the current record again if that is the one locked.
    pub fn lock_record(&mut self, number: u32) -> Result<()> {
        self.check_shared()?;
        let row = self.row_to_lock(number)?;
        self.check_exists(number)?;
        let is_pending = self.edit.pending.is_some_and(|pending| pending.row == row);
        let lock = if is_pending { self.edit.locks.implicit.take() } else { self.take_row_lock(row)? };
        if row + 1 == self.record_number() {
            self.read_locked_row()?;
            self.check_not_free()?;
        }
        self.edit.locks.rows.extend(lock.map(|lock| (row, lock)));
        self.edit.locks.due_for_release.remove(&row);
        Ok(())
    }

    /// Writes the record first.
    pub fn unlock_record(&mut self, number: u32) -> Result<()> {
        self.check_shared()?;
        let row = self.row_to_lock(number)?;
        let is_locked = self.is_record_locked(number)?;
        if self.edit.pending.is_some_and(|pending| pending.row == row) {
            self.write_record()?;
        }
        if !is_locked {
            self.check_exists(number)?;
        }
        let lock = self.edit.locks.rows.remove_entry(&row);
        self.leave_to_transaction(lock);
        match is_locked || self.is_table_locked() {
            true => Ok(()),
            false => Err(Error::new(ace::AE_RECORD_NOT_LOCKED, format!("Record {}", row + 1))),
        }
    }

    /// Takes the place of the cursor's record locks. As in the vendor's engine, they are gone even if it is refused.
    pub fn lock_table(&mut self) -> Result<()> {
        self.check_shared()?;
        if self.is_table_locked() {
            return Ok(());
        }
        self.write_record()?;
        self.edit.locks.rows.clear();
        let file = self.own_table()?.file();
        let lock = match self.transactions_table_lock() {
            None => file.try_lock_table(self.lock_scheme()?)?.map(Arc::new),
            lock => lock,
        };
        recovery::look_before_writing(file)?;
        self.edit.locks.table = Some(lock.ok_or_else(|| self.taken("the whole or a record"))?);
        self.read_locked_row()
    }

    /// The table's lock, once the writes under way have ended. `None` if a lasting lock is in the way.
    pub(crate) fn lock_out_writers(&self) -> Result<Option<RangeLock>> {
        let (file, scheme, since) = (self.own_table()?.file(), self.lock_scheme()?, Instant::now());
        while !self.is_table_locked() && self.edit.locks.rows.is_empty() && since.elapsed() < WRITERS_PATIENCE {
            if let Some(lock) = file.try_lock_table(scheme)? {
                return Ok(Some(lock));
            }
            std::thread::yield_now();
        }
        Ok(None)
    }

    /// Frees record locks too.
    pub fn unlock_table(&mut self) -> Result<()> {
        self.check_shared()?;
        if !self.is_table_locked() && self.locked_records().is_empty() {
            return Err(Error::new(ace::AE_TABLE_NOT_LOCKED, ""));
        }
        if self.is_table_locked() {
            self.check_no_transaction("unlock a table")?;
        }
        self.write_record()?;
        let locks = std::mem::take(&mut self.edit.locks.rows);
        self.leave_to_transaction(locks);
        self.edit.locks.table = None;
        Ok(())
    }

    /// As [`Self::unlock_table`] for record locks, but they stay until [`Self::release_due_locks`].
    pub fn unlock_records_later(&mut self) -> Result<()> {
        self.write_record()?;
        self.edit.locks.due_for_release = self.edit.locks.rows.keys().copied().collect();
        Ok(())
    }

    pub fn release_due_locks(&mut self) {
        let Locks { rows, due_for_release, .. } = &mut self.edit.locks;
        std::mem::take(due_for_release).iter().for_each(|row| _ = rows.remove(row));
    }

    pub fn is_table_locked(&self) -> bool {
        self.edit.locks.has_table()
    }

    /// The cursor's own, or its transaction's.
    pub(crate) fn has_table_lock(&self) -> bool {
        self.is_table_locked() || self.transactions_table_lock().is_some()
    }

    fn transactions_table_lock(&self) -> Option<Arc<RangeLock>> {
        Changes::of(self.table()?.file())?.table_lock()
    }

    pub(crate) fn adopt_table_lock(&mut self, lock: Option<Arc<RangeLock>>) {
        self.edit.locks.table = lock;
    }

    /// The cursor's lock on its pending row, and on the table.
    pub(crate) fn locks_on(&self, row: u32) -> (Option<Arc<RangeLock>>, Option<Arc<RangeLock>>) {
        let Locks { rows, implicit, table, .. } = &self.edit.locks;
        (rows.get(&row).or(implicit.as_ref()).cloned(), table.clone())
    }

    /// By this cursor.
    pub fn is_record_locked(&self, number: u32) -> Result<bool> {
        let row = self.row_to_lock(number)?;
        Ok(self.edit.locks.has_row(row) || self.implicitly_locked_row() == Some(row))
    }

    /// In order.
    pub fn locked_records(&self) -> Vec<u32> {
        let rows = self.edit.locks.rows.keys().copied().chain(self.implicitly_locked_row());
        let mut numbers: Vec<u32> = rows.map(|row| row + 1).collect();
        numbers.sort_unstable();
        numbers
    }

    /// With those that the connection's transaction keeps locked.
    pub fn held_records(&self) -> Vec<u32> {
        let of_transaction =
            self.table().and_then(|table| Changes::of(table.file())).map(|changes| changes.locked_rows());
        let of_transaction = of_transaction.into_iter().flatten().map(|row| row + 1);
        self.locked_records().into_iter().chain(of_transaction).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// `None` if a lock of this cursor covers the row already.
    pub(super) fn take_row_lock(&self, row: u32) -> Result<Option<Arc<RangeLock>>> {
        let file = self.own_table()?.file();
        let is_own = self.is_table_locked() || self.edit.locks.has_row(row);
        let (is_lent, changes) =
            (!is_own && self.hooks().is_some() && super::loan::borrow(file.id(), row), Changes::of(file));
        if !is_lent && changes.as_ref().is_some_and(|changes| changes.is_pending(row)) {
            return Err(self.taken(&format!("record {}", row + 1)));
        }
        let lock = match changes.and_then(|changes| changes.lock_on(row)) {
            _ if is_own || is_lent => None,
            None => {
                let lock = file.try_lock_record(self.lock_scheme()?, row)?;
                Some(Arc::new(lock.ok_or_else(|| self.taken(&format!("record {}", row + 1)))?))
            }
            of_transaction => of_transaction,
        };
        // The lock may be one that a commit has lost by its death.
        recovery::look_before_writing(file).map(|()| lock)
    }

    pub(crate) fn lock_scheme(&self) -> Result<LockScheme> {
        if let Some(&scheme) = self.edit.locks.scheme.get() {
            return Ok(scheme);
        }
        let scheme = self.own_table()?.lock_scheme()?;
        Ok(*self.edit.locks.scheme.get_or_init(|| scheme))
    }

    fn implicitly_locked_row(&self) -> Option<u32> {
        let is_locked = self.edit.locks.implicit.is_some() && self.check_shared().is_ok();
        self.edit.pending.filter(|_| is_locked).map(|pending| pending.row)
    }

    fn read_locked_row(&mut self) -> Result<()> {
        if self.has_pending_change() || self.record().is_err() { Ok(()) } else { self.refresh_record() }
    }

    fn row_to_lock(&self, number: u32) -> Result<u32> {
        let number = if number == 0 { self.record_number() } else { number };
        number.checked_sub(1).ok_or_else(|| Error::new(ace::AE_NO_CURRENT_RECORD, "The cursor is at BOF"))
    }

    /// The record after the last can be locked too.
    fn check_exists(&self, number: u32) -> Result<()> {
        if number <= self.record_count() || number <= self.own_table()?.file().snapshot()?.rows + 1 {
            return Ok(());
        }
        Err(Error::new(ace::AE_INVALID_RECORD_NUMBER, format!("There is no record {number}")))
    }

    fn check_shared(&self) -> Result<()> {
        match self.table().is_some_and(|table| !table.file().is_held_exclusively()) {
            true => Ok(()),
            false => Err(Error::new(ace::AE_TABLE_NOT_SHARED, "Only a shared table has locks")),
        }
    }

    fn taken(&self, what: &str) -> Error {
        let path = self.table().map(|table| table.file().path().display().to_string()).unwrap_or_default();
        Error::new(ace::AE_LOCK_FAILED, format!("Another user has locked {what} of {path}"))
    }
}
