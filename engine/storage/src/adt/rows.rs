//! An ADT's list of free records, and its row versions. Both change under the header lock.

use apace_value::{Error, FieldType, Result, ace};

use super::{COUNTER_AT, DELETED, ENCRYPTED, FREE_LIST, RECORD_PREFIX, ROW_VERSION_AT, WRITTEN, u32_at};
use crate::{Appended, Cell, Dialect, Field, LockScheme, RangeLock, TableFile, local_time};

const FREE: u8 = WRITTEN | DELETED;

#[derive(Clone, Copy, PartialEq, Eq)]
struct FreeList {
    /// A record number, or 0.
    first: u32,
    count: u32,
}

impl TableFile {
    /// How many of an ADT's rows are deleted. A DBF does not know, and gives 0.
    pub fn free_rows(&self) -> Result<u32> {
        if self.dialect() != Dialect::Adt {
            return Ok(0);
        }
        let hidden = self.hidden_appends()?.iter().fold(0, |all: u32, appends| all.saturating_add(appends.count));
        let own = self.own_rows().map_or(0, |own| own.more_free_rows());
        Ok(self.free_list()?.count.saturating_add(hidden).saturating_add_signed(own))
    }

    /// Puts on the list each deleted row that is not there, unless somebody is at work on it, and counts them anew.
    pub fn mend_free_list(&self, scheme: LockScheme, is_unwritten: impl Fn(u32, &[u8]) -> bool) -> Result<()> {
        let _header = self.lock_header(scheme, false)?;
        let (rows, stated, mut listed) = (self.snapshot()?.rows, self.free_list()?, ahash::AHashSet::new());
        let mut number = stated.first;
        while let Some(next) = self.next_free(number, rows)?.filter(|_| listed.insert(number - 1)) {
            number = next;
        }
        let mut list = FreeList { first: if listed.is_empty() { 0 } else { stated.first }, count: listed.len() as u32 };
        self.for_each_record(0..rows, |row, record| {
            if record[0] & DELETED == 0 || listed.contains(&row) || is_unwritten(row, record) {
                return Ok(());
            }
            let (lock, mut status) = (self.try_lock_record(scheme, row)?, [0]);
            self.file.read_exactly(self.offset_of(row), &mut status, "a deleted record")?;
            if lock.is_some() && status[0] & DELETED != 0 {
                self.link(row, list.first)?;
                list = FreeList { first: row + 1, count: list.count + 1 };
            }
            Ok(())
        })?;
        if list == stated { Ok(()) } else { self.set_free_list(list) }
    }

    /// Takes the row that was deleted last, or else a new one. Others see it as deleted until it is written.
    pub(crate) fn append_to_adt(
        &self,
        record: &mut [u8],
        mut lock_row: impl FnMut(u32) -> Result<Option<Option<RangeLock>>>,
    ) -> Result<Appended> {
        let (rows, list) = (self.snapshot()?.rows, self.free_list()?);
        let next = self.next_free(list.first, rows)?;
        let shorter = |first| self.set_free_list(FreeList { first, count: list.count.saturating_sub(1).min(rows) });
        if let Some(next) = next
            && let row = list.first - 1
            && let Some(lock) = lock_row(row)?
        {
            let written = shorter(next).and_then(|()| self.write_unfinished(row, record));
            let undo = || self.link(row, next).and_then(|()| self.set_free_list(list));
            return Ok(Appended { row, lock, autoincrement: written.inspect_err(|_| _ = undo())? });
        } else if next.is_none() && list.first != 0 {
            // The vendor's engine leaves a recalled row on the list. What follows it stays unused until a pack.
            shorter(0)?;
        }
        self.check_room_for(rows)?;
        let lock = lock_row(rows)?.ok_or_else(|| self.cannot_append())?;
        let written =
            self.write_unfinished(rows, record).and_then(|value| self.write_count_of_rows(rows + 1).map(|()| value));
        Ok(Appended { row: rows, lock, autoincrement: written.inspect_err(|_| _ = self.end_at(rows))? })
    }

    /// Gives the record's autoincrement value.
    fn write_unfinished(&self, row: u32, record: &mut [u8]) -> Result<Option<i32>> {
        record[0] = DELETED;
        let autoincrement = self.take_counters(record)?;
        self.set_row_version(record)?;
        self.file.write_all(self.offset_of(row), record).map(|()| autoincrement)
    }

    /// Puts a row that was just written as deleted on the list. `unlock` gives up the row, for the next append to lock.
    pub fn free_row(&self, row: u32, scheme: LockScheme, has_table_lock: bool, unlock: impl FnOnce()) -> Result<()> {
        let _header = self.lock_header(scheme, has_table_lock)?;
        let list = self.free_list()?;
        self.link(row, list.first)?;
        let freed = self.set_free_list(FreeList { first: row + 1, count: list.count.saturating_add(1) });
        freed.map(|()| unlock()).inspect_err(|_| _ = self.set_free_list(list))
    }

    /// Takes a deleted row off the list. The caller has it locked.
    pub fn reclaim_row(&self, row: u32, scheme: LockScheme, has_table_lock: bool) -> Result<()> {
        let _header = self.lock_header(scheme, has_table_lock)?;
        let (rows, before) = (self.snapshot()?.rows, self.free_list()?);
        let Some(after) = self.next_free(row + 1, rows)? else { return Ok(()) };
        let (mut list, mut number) = (before, before.first);
        if number == row + 1 {
            list.first = after;
        } else {
            // The bound ends a list that runs in a circle.
            for _ in 0..rows {
                let Some(next) = self.next_free(number, rows)? else { break };
                if next == row + 1 {
                    self.link(number - 1, after).inspect_err(|_| _ = self.link(number - 1, next))?;
                    break;
                }
                number = next;
            }
        }
        // A recovery would not list the row again, as it is locked.
        self.set_free_list(FreeList { count: list.count.saturating_sub(1), ..list }).inspect_err(|_| {
            _ = self.set_free_list(before);
            if number != row + 1 && self.next_free(number, rows) == Ok(Some(after)) {
                _ = self.link(number - 1, row + 1);
            }
        })
    }

    /// Gives a record that is about to be written its status, row version and time. A new row has its version already.
    pub fn stamp_record(
        &self,
        stored: &[u8],
        record: &mut [u8],
        is_new: bool,
        scheme: LockScheme,
        has_table_lock: bool,
    ) -> Result<()> {
        record[..RECORD_PREFIX].copy_from_slice(&[WRITTEN, 0, 0, 0, 0]);
        if let Some(field) = self.field_of(FieldType::ModTime) {
            field.store(record, &Cell::Timestamp(local_time()))?;
        }
        match self.field_of(FieldType::RowVersion) {
            Some(field) if is_new => field.bytes_mut(record).copy_from_slice(field.bytes(stored)),
            Some(_) => self.lock_header(scheme, has_table_lock).and_then(|_header| self.set_row_version(record))?,
            None => {}
        }
        Ok(())
    }

    /// The header of an ADT that loses all its rows starts its list and its counters afresh.
    pub(crate) fn reset_adt_header(&self) -> Result<()> {
        self.set_free_list(FreeList { first: 0, count: 0 })?;
        self.file.write_all(COUNTER_AT as u64, &u32::from(!self.counters.is_empty()).to_le_bytes())?;
        self.file.write_all(ROW_VERSION_AT as u64, &[0; 8])
    }

    #[cold]
    pub(crate) fn check_not_encrypted(&self, records: &[u8]) -> Result<()> {
        if records.iter().step_by(self.layout().record_length).all(|status| status & ENCRYPTED == 0) {
            return Ok(());
        }
        let cause = format!("{} has encrypted records, which are not supported", self.path().display());
        Err(Error::new(ace::AE_TABLE_ENCRYPTED, cause))
    }

    fn field_of(&self, kind: FieldType) -> Option<&Field> {
        self.layout().fields.iter().find(|field| field.kind == kind)
    }

    fn set_row_version(&self, record: &mut [u8]) -> Result<()> {
        let Some(field) = self.field_of(FieldType::RowVersion) else { return Ok(()) };
        let mut last = [0; 8];
        self.file.read_exactly(ROW_VERSION_AT as u64, &mut last, "the end of its header")?;
        let version = u64::from_le_bytes(last).wrapping_add(1).to_le_bytes();
        field.bytes_mut(record).copy_from_slice(&version);
        self.file.write_all(ROW_VERSION_AT as u64, &version)
    }

    /// What follows a record in the list. `None` unless it is a free record.
    fn next_free(&self, number: u32, rows: u32) -> Result<Option<u32>> {
        if !(1..=rows).contains(&number) {
            return Ok(None);
        }
        let mut prefix = [0; RECORD_PREFIX];
        self.file.read_exactly(self.offset_of(number - 1), &mut prefix, "a deleted record")?;
        Ok((prefix[0] & FREE == FREE).then(|| u32_at(&prefix, 1)))
    }

    fn link(&self, row: u32, next: u32) -> Result<()> {
        let [a, b, c, d] = next.to_le_bytes();
        self.file.write_all(self.offset_of(row), &[FREE, a, b, c, d])
    }

    fn free_list(&self) -> Result<FreeList> {
        let mut bytes = [0; FREE_LIST.end - FREE_LIST.start];
        self.file.read_exactly(FREE_LIST.start as u64, &mut bytes, "the end of its header")?;
        Ok(FreeList { first: u32_at(&bytes, 0), count: u32_at(&bytes, 8) })
    }

    fn set_free_list(&self, list: FreeList) -> Result<()> {
        let words = [list.first, list.count].map(|word| u64::from(word).to_le_bytes());
        self.file.write_all(FREE_LIST.start as u64, words.as_flattened())
    }
}
