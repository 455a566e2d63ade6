//! Looking for damage in a table's file and its memo file. It takes no lock, so a writer's work may show as a fault.

mod findings;
mod free_list;
mod memos;
mod remedy;
mod users;

use apace_value::{MILLISECONDS_A_DAY, Result, ace};

pub use self::findings::{Finding, Findings, MOST_LISTED, Problem, quoted};
use self::free_list::Deleted;
use self::memos::Extent;
pub use self::remedy::Remedy;
pub use self::users::duplicate;
use crate::adt::{DELETED, WRITTEN};
use crate::cell::array;
use crate::dbf::{END_OF_FILE, FLAGS_AT, HAS_STRUCTURAL_INDEX};
use crate::{Cell, CellFormat, Dialect, Field, LockScheme, TableFile};

const ROWS_A_REPORT: u32 = 4096;
/// The Julian day of 31 December 9999.
const LAST_DAY: i64 = 5_373_484;

struct Survey<'a> {
    table: &'a TableFile,
    show: &'a mut dyn FnMut(Finding, Option<Remedy>) -> Result<()>,
    extents: Vec<Extent>,
    deleted: Vec<Deleted>,
    memos_named: u64,
    /// For each autoincrement field, its highest value and that one's row.
    highest: Vec<Option<(i32, u32)>>,
}

impl TableFile {
    /// `show` may apply each remedy at once. `advance` learns how many more rows have been read.
    /// Gives the number of memos that the rows name.
    pub fn survey(
        &self,
        advance: &dyn Fn(u32),
        show: &mut dyn FnMut(Finding, Option<Remedy>) -> Result<()>,
    ) -> Result<u64> {
        let highest = vec![None; self.counters.len()];
        let mut survey =
            Survey { table: self, show, extents: Vec::new(), deleted: Vec::new(), memos_named: 0, highest };
        survey.check_header()?;
        let rows = survey.check_end()?;
        self.for_each_record(0..rows, |row, record| {
            if (row + 1).is_multiple_of(ROWS_A_REPORT) {
                advance(ROWS_A_REPORT);
            }
            survey.check_record(row, record)
        })?;
        advance(rows % ROWS_A_REPORT);
        if self.layout().is_adt {
            survey.check_free_list(rows)?;
        }
        survey.check_counters()?;
        survey.check_memo_space().map(|()| survey.memos_named)
    }

    /// Whether some program has the row locked, whichever table type it has opened.
    pub fn is_row_in_use(&self, row: u32) -> Result<bool> {
        use LockScheme::{AdtHigh, AdtLow, Clipper, FoxPro, FoxProUnindexed};
        let schemes: &[_] = if self.layout().is_adt { &[AdtLow, AdtHigh] } else { &[FoxPro, Clipper, FoxProUnindexed] };
        for &scheme in schemes.iter().filter(|_| !self.is_held_exclusively()) {
            if self.try_lock_record(scheme, row)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Survey<'_> {
    fn tell(&mut self, finding: Finding, remedy: Option<Remedy>) -> Result<()> {
        (self.show)(finding, remedy)
    }

    fn finding(&self, problem: Problem, offset: u64, what: impl Into<String>) -> Finding {
        Finding::new(problem, self.table.path(), what).at(offset)
    }

    fn in_field(&self, problem: Problem, row: u32, field: usize, what: &str) -> Finding {
        let field = &self.table.layout().fields[field];
        let what = format!("field {} {what}", field.name.escape_ascii());
        self.finding(problem, self.table.offset_of(row) + field.offset as u64, what).of_record(row + 1)
    }

    fn check_header(&mut self) -> Result<()> {
        let table = self.table;
        if let Err(error) = table.check_memo_file() {
            self.tell(Finding::new(Problem::MemoFile, table.path(), error.detail()), None)?;
        }
        if table.dialect() == Dialect::Adt {
            return Ok(());
        }
        let mut start = [0; 32];
        table.file.read_exactly(0, &mut start, "the end of its header")?;
        let (stated, length) = (u16::from_le_bytes([start[10], start[11]]), table.layout().record_length);
        if usize::from(stated) != length && table.write_fault.is_some_and(|fault| fault.0 == ace::AE_DAMAGED_TABLE) {
            let what = format!("the header gives records {stated} bytes, and they have {length}");
            let remedy = u16::try_from(length).ok().map(Remedy::RecordLength);
            self.tell(self.finding(Problem::Header, 10, what), remedy)?;
        }
        if start[FLAGS_AT] & HAS_STRUCTURAL_INDEX != 0 && table.flagged_index()?.is_none() {
            let what = "the header says that there is a structural index, and there is none";
            self.tell(self.finding(Problem::Remark, FLAGS_AT as u64, what), None)?;
        }
        Ok(())
    }

    /// Gives the rows.
    fn check_end(&mut self) -> Result<u32> {
        let table = self.table;
        let (counted, rows, size) = (table.counted_rows()?, table.snapshot()?.rows, table.file.status()?.size);
        let (end, mut first) = (table.offset_of(rows), [0]);
        table.file.read_up_to(end, &mut first)?;
        let (rest, is_adt) = (size.saturating_sub(end), table.layout().is_adt);
        if counted != rows {
            let what = format!("the header counts {counted} records, and the file holds {rows}");
            let lost = counted.saturating_sub(rows);
            self.tell(
                self.finding(Problem::Size, table.dialect().count_at(), what),
                Some(Remedy::Count { rows, lost }),
            )?;
        }
        let is_padding = !is_adt && (first[0] == END_OF_FILE || counted == rows && !b" *".contains(&first[0]));
        if rest > if is_adt { 0 } else { 2 } || table.has_debris {
            let finding = match is_padding {
                true => {
                    self.finding(Problem::Padding, end, format!("{rest} bytes that are no records follow the last one"))
                }
                false => {
                    let what = format!("it is cut off after {rest} of {} bytes", table.layout().record_length);
                    self.finding(Problem::Size, end, what).of_record(rows + 1)
                }
            };
            self.tell(finding, Some(Remedy::End { rows, bytes: rest }))?;
        }
        Ok(rows)
    }

    fn check_counters(&mut self) -> Result<()> {
        for (&(field, at), highest) in self.table.counters.iter().zip(std::mem::take(&mut self.highest)) {
            let next = self.table.counter_at(at)?.next;
            // A counter that has passed 2^31 reads as negative.
            if let Some((value, row)) =
                highest.filter(|&(value, _)| (0..=value).contains(&next) && (1..i32::MAX).contains(&value))
            {
                let what = format!("has {value}, and its counter would give {next} next");
                self.tell(self.in_field(Problem::Cell, row, field, &what), Some(Remedy::Counter { row }))?;
            }
        }
        Ok(())
    }

    fn check_record(&mut self, row: u32, record: &[u8]) -> Result<()> {
        let (table, layout) = (self.table, self.table.layout());
        let is_known = match layout.is_adt {
            // Old engines leave the status 0.
            true => record[0] & !(WRITTEN | DELETED) == 0,
            false => matches!(record[0], b' ' | b'*' | 0),
        };
        if !layout.is_adt && record.iter().all(|&byte| byte == 0) {
            let finding = self.finding(Problem::Cell, table.offset_of(row), "all its bytes are 0").of_record(row + 1);
            return self.tell(finding, Some(Remedy::Blank { row }));
        }
        if !is_known {
            let what = format!("its deletion flag is {:#04x}", record[0]);
            let finding = self.finding(Problem::DeletionFlag, table.offset_of(row), what).of_record(row + 1);
            self.tell(finding, Some(Remedy::Flag { row, is_deleted: layout.is_deleted(record) }))?;
        }
        // Its cells mean nothing, and its memos are free.
        if layout.is_adt && layout.is_deleted(record) {
            let link = u32::from_le_bytes(array(&record[1..]));
            self.deleted.push(Deleted { row, link, is_written: record[0] & WRITTEN != 0 });
            return Ok(());
        }
        for (highest, &(field, _)) in self.highest.iter_mut().zip(&table.counters) {
            *highest = (*highest).max(Some((i32::from_le_bytes(array(layout.fields[field].bytes(record))), row)));
        }
        for (nth, field) in layout.fields.iter().enumerate().filter(|(_, field)| field.format != CellFormat::Text) {
            let bytes = field.bytes(record);
            match Some(field.cell(record)).filter(|cell| is_in_range(field, cell, bytes)).unwrap_or(Cell::Invalid) {
                Cell::Memo(memo) => self.check_memo(row, nth, memo)?,
                // A blank number, where the decimal point is a comma.
                Cell::Invalid if field.format == CellFormat::Number && bytes.trim_ascii() == b"," => {}
                Cell::Invalid if is_overflow(field.format, bytes) => {
                    let what = "has asterisks, for a number that was too wide";
                    self.tell(self.in_field(Problem::Overflow, row, nth, what), None)?;
                }
                Cell::Invalid => {
                    let what = format!("holds {}, which is no value of its type", quoted(bytes));
                    self.tell(self.in_field(Problem::Cell, row, nth, &what), Some(Remedy::Clear { row, field: nth }))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// An ADT's readers take any bytes for a day, a time or a length.
fn is_in_range(field: &Field, cell: &Cell, bytes: &[u8]) -> bool {
    let word = |at: usize| i64::from(i32::from_le_bytes(array(&bytes[at..])));
    let (is_day, is_time) = (|day| (0..=LAST_DAY).contains(&day), |time| (0..=MILLISECONDS_A_DAY).contains(&time));
    let count = || usize::from(u16::from_le_bytes(array(&bytes[bytes.len() - 2..])));
    match field.format {
        _ if *cell == Cell::Null => true,
        CellFormat::AdtDate => is_day(word(0)),
        CellFormat::AdtTime => is_time(word(0)),
        CellFormat::AdtTimestamp => is_day(word(0)) && (is_time(word(4)) || word(4) == -1),
        CellFormat::AdtVarying => count() + 2 <= bytes.len(),
        _ => true,
    }
}

fn is_overflow(format: CellFormat, bytes: &[u8]) -> bool {
    matches!(format, CellFormat::Number | CellFormat::AdtNumber)
        && bytes.contains(&b'*')
        && bytes.iter().all(|byte| b"*. -\0".contains(byte))
}
