//! Changing a table's file. A write that fails takes back what it wrote.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use apace_value::{Error, Result, ace};

use crate::cell::array;
use crate::dbf::{self, END_OF_FILE, FLAGS_AT, HAS_STRUCTURAL_INDEX};
use crate::names::find_companion;
use crate::{Cell, Counter, Dialect, Field, LockScheme, Memo, Overwrite, RangeLock, TableFile};

/// A row that was just added.
pub struct Appended {
    pub row: u32,
    /// `None` if the caller had it locked already.
    pub lock: Option<RangeLock>,
    pub autoincrement: Option<i32>,
}

impl TableFile {
    /// Fails, with the reason, unless a write would leave the table as its own programs expect it.
    pub fn check_writable(&self) -> Result<()> {
        self.file.check_writable()?;
        let refuse = |code, why: &str| Err(Error::new(code, format!("Cannot write {}: {why}", self.path().display())));
        if let Some((code, why)) = self.write_fault {
            return refuse(code, why);
        }
        // The count is read first, as an append changes it last.
        let counted = self.counted_rows()?;
        let damaged = |row, why| refuse(ace::AE_DAMAGED_TABLE, &format!("{why} (offset {})", self.offset_of(row)));
        if self.has_debris {
            return damaged(counted, "bytes that are no records follow its last record");
        } else if let rows = self.snapshot()?.rows
            && rows < counted
        {
            return damaged(rows, "it is cut short, and has fewer records than its header counts");
        }
        self.memo_file.as_ref().map_or(Ok(()), |_| self.memo_file()?.check_writable())
    }

    pub fn check_permission(&self) -> Result<()> {
        self.file.check_writable()
    }

    /// The index file that the header says is always kept up to date, if it is there. An ADT needs no flag for it.
    pub fn flagged_index(&self) -> Result<Option<PathBuf>> {
        if self.dialect() == Dialect::Adt {
            let extension = if self.is_dictionary() { "ai" } else { "adi" };
            return Ok(find_companion(self.path(), &[extension]).map(|(path, _)| path));
        }
        Ok(self
            .may_have_index()?
            .then(|| find_companion(self.path(), &["cdx", "mdx", "dcx", "nsx"]))
            .flatten()
            .map(|(path, _)| path))
    }

    /// An ADT's header does not tell.
    pub fn may_have_index(&self) -> Result<bool> {
        Ok(self.dialect() == Dialect::Adt || self.flags()? & HAS_STRUCTURAL_INDEX != 0)
    }

    pub fn set_index_flag(&self, is_set: bool) -> Result<()> {
        if self.dialect() == Dialect::Adt {
            return Ok(());
        }
        let flags = self.flags()? & !HAS_STRUCTURAL_INDEX | if is_set { HAS_STRUCTURAL_INDEX } else { 0 };
        self.file.write_all(FLAGS_AT as u64, &[flags])
    }

    fn flags(&self) -> Result<u8> {
        let mut flags = [0];
        self.file.read_exactly(FLAGS_AT as u64, &mut flags, "the end of its header")?;
        Ok(flags[0])
    }

    /// See [`crate::SharedFile::write_count`]. The writes of the user's transaction count too.
    #[inline]
    pub fn write_count(&self) -> u64 {
        self.file.write_count() + self.own_rows.as_ref().map_or(0, |own| own.version())
    }

    /// Adds a record, after filling in its autoincrement fields. `holds` says whether the caller has a row locked.
    /// `announce` learns the row before anything is written.
    pub fn append(
        &self,
        record: &mut Vec<u8>,
        scheme: LockScheme,
        has_table_lock: bool,
        holds: impl Fn(u32) -> bool,
        mut announce: impl FnMut(u32) -> Result<()>,
    ) -> Result<Appended> {
        let _header = self.lock_header(scheme, has_table_lock)?;
        // `None` if another user has the row.
        let mut lock_row = |row| {
            let lock =
                if has_table_lock || holds(row) { Some(None) } else { self.try_lock_record(scheme, row)?.map(Some) };
            lock.map(|lock| announce(row).map(|()| lock)).transpose()
        };
        if self.dialect() == Dialect::Adt {
            return self.append_to_adt(record, lock_row);
        }
        let row = self.snapshot()?.rows;
        self.check_room_for(row)?;
        let lock = lock_row(row)?.ok_or_else(|| self.cannot_append())?;
        self.update_date()?;
        let autoincrement = self.take_counters(record)?;
        record.push(END_OF_FILE);
        let written = self.file.write_all(self.offset_of(row), record).and_then(|()| self.write_count_of_rows(row + 1));
        record.pop();
        written.inspect_err(|_| _ = self.end_at(row))?;
        Ok(Appended { row, lock, autoincrement })
    }

    /// Counters are written before the record: a failure then skips a value, and never gives one twice.
    pub(crate) fn take_counters(&self, record: &mut [u8]) -> Result<Option<i32>> {
        let mut autoincrement = None;
        for &(field, at) in &self.counters {
            let Counter { next, step } = self.counter_at(at)?;
            self.file.write_all(at, &next.wrapping_add(step.into()).to_le_bytes())?;
            self.layout().fields[field].bytes_mut(record).copy_from_slice(&next.to_le_bytes());
            autoincrement = Some(next);
        }
        Ok(autoincrement)
    }

    /// The caller has the row locked, and `old` is what the file holds.
    pub fn write_record(&self, row: u32, old: &[u8], new: &[u8]) -> Result<()> {
        self.update_date()?;
        let offset = self.offset_of(row);
        self.file.write_all(offset, new).inspect_err(|_| _ = self.file.write_all(offset, old))
    }

    /// Writes a value, and puts its address in `record`. One that fits over the field's old one in `stored` is only added
    /// to `overwrites`.
    pub fn write_memo(
        &self,
        field: &Field,
        (stored, record): (&[u8], &mut [u8]),
        value: &Memo,
        scheme: LockScheme,
        overwrites: &mut Vec<Overwrite>,
    ) -> Result<()> {
        let (memo_file, rest) = (self.memo_file()?, field.keep_memo_start(record, &value.bytes)?);
        if rest.is_empty() && self.dialect() == Dialect::Adt {
            return Ok(());
        }
        let encoded = memo_file.format().encode(rest, value.marked_as, self.dialect() != Dialect::VisualFoxPro)?;
        field.store(record, &Cell::Memo(memo_file.write(field.memo(stored), &encoded, scheme, overwrites)?))
    }

    pub fn overwrite_memo(&self, memo: &Overwrite) -> Result<()> {
        self.memo_file()?.file.write_all(memo.offset, &memo.new)
    }

    pub fn restore_memo(&self, memo: &Overwrite) -> Result<()> {
        self.memo_file()?.file.write_all(memo.offset, &memo.old)
    }

    /// The state of an autoincrement field.
    pub fn counter(&self, field: usize) -> Result<Option<Counter>> {
        self.counters.iter().find(|counter| counter.0 == field).map(|&(_, at)| self.counter_at(at)).transpose()
    }

    /// Makes the counters pass the values that a caller stored in a record.
    pub fn raise_counters(&self, record: &[u8], scheme: LockScheme, has_table_lock: bool) -> Result<()> {
        for &(field, at) in &self.counters {
            let _header = self.lock_header(scheme, has_table_lock)?;
            let (value, counter) =
                (i32::from_le_bytes(array(self.layout().fields[field].bytes(record))), self.counter_at(at)?);
            if value >= counter.next {
                self.file.write_all(at, &value.saturating_add(counter.step.into()).to_le_bytes())?;
            }
        }
        Ok(())
    }

    pub(crate) fn counter_at(&self, at: u64) -> Result<Counter> {
        let mut bytes = [0; 5];
        self.file.read_exactly(at, &mut bytes, "the end of its header")?;
        Ok(Counter {
            next: i32::from_le_bytes(array(&bytes)),
            step: if self.dialect() == Dialect::Adt { 1 } else { bytes[4] },
        })
    }

    /// Removes every record and memo. The caller holds the table exclusively.
    pub fn zap(&self) -> Result<()> {
        self.update_date()?;
        self.end_at(0)?;
        if self.dialect() == Dialect::Adt {
            self.reset_adt_header()?;
        }
        self.memo_file.as_ref().map_or(Ok(()), |_| self.memo_file()?.empty())
    }

    /// As [`Self::sync_rows`], and no intent that has ended can come back.
    pub fn sync(&self) -> Result<()> {
        self.sync_rows()?;
        self.known_journal().map_or(Ok(()), |journal| journal.sync())
    }

    /// Returns once the disk has the table and its memos.
    pub fn sync_rows(&self) -> Result<()> {
        self.memo_file.iter().flatten().try_for_each(|memo_file| memo_file.file.sync())?;
        self.file.sync()
    }

    /// The size decides how many rows there are, so the table is sound after each of these steps.
    pub(crate) fn end_at(&self, rows: u32) -> Result<()> {
        let counted = self.write_count_of_rows(rows);
        self.file.set_size(self.offset_of(rows))?;
        self.file.write_all(self.offset_of(rows), self.dialect().end_mark()).and(counted)
    }

    pub(crate) fn write_count_of_rows(&self, rows: u32) -> Result<()> {
        self.file.write_all(self.dialect().count_at(), &rows.to_le_bytes())
    }

    /// Days start on a whole minute in every time zone, so one look a minute is enough.
    fn update_date(&self) -> Result<()> {
        let minute = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 60;
        if self.dated_minute.load(Relaxed) != minute && self.dialect() != Dialect::Adt {
            let (mut stored, today) = ([0; 3], dbf::today());
            self.file.read_exactly(1, &mut stored, "the end of its header")?;
            if stored != today {
                self.file.write_all(1, &today)?;
            }
            self.dated_minute.store(minute, Relaxed);
        }
        Ok(())
    }
}
