//! Mending what a survey finds. After any write of a remedy, a new survey finds what is left to do.

use std::path::PathBuf;

use apace_value::{Result, ace};

use super::memos::FPT_PREFIX;
use crate::adt::{DELETED, FREE_LIST, WRITTEN};
use crate::memo::{DBT_BLOCK, END_OF_TEXT, MemoKind, new_memo_path};
use crate::memo_writes::MemoFormat;
use crate::{Cell, Files, LockScheme, MemoRef, SharedFile, TableFile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    RecordLength(u16),
    Count {
        rows: u32,
        lost: u32,
    },
    End {
        rows: u32,
        bytes: u64,
    },
    Flag {
        row: u32,
        is_deleted: bool,
    },
    Clear {
        row: u32,
        field: usize,
    },
    Blank {
        row: u32,
    },
    /// Past the value in this row.
    Counter {
        row: u32,
    },
    FreeList,
    MemoHeader,
    Shorten {
        row: u32,
        field: usize,
    },
    Copy {
        row: u32,
        field: usize,
    },
    /// The remedy before has seen to it.
    Done,
}

impl Remedy {
    /// What it does, and whether that gives up any data.
    pub fn outcome(self) -> (String, bool) {
        match self {
            Self::Count { rows, lost: lost @ 1.. } => {
                (format!("Records {} to {} are gone", rows + 1, rows + lost), true)
            }
            Self::RecordLength(_) | Self::Count { .. } => ("The header is corrected".into(), false),
            Self::End { bytes, .. } => (format!("These {bytes} bytes are dropped"), true),
            Self::Flag { is_deleted: true, .. } => ("It counts as deleted".into(), false),
            Self::Flag { .. } => ("It counts as not deleted".into(), false),
            Self::Clear { .. } => ("The field is empty now".into(), true),
            Self::Blank { .. } => ("It is blank now".into(), true),
            Self::Counter { .. } => ("The counter is raised".into(), false),
            Self::FreeList | Self::Done => ("The list is made anew".into(), false),
            Self::MemoHeader => ("New values now go to the end of the file".into(), false),
            Self::Shorten { .. } => ("It keeps what the file has of a text".into(), true),
            Self::Copy { .. } => ("Each now has its own copy, but one of the two may be another's text".into(), true),
        }
    }
}

/// An ADM's header of version 0. A record may name the blocks in which a later version has its chains.
fn without_chains(mut header: Vec<u8>) -> Vec<u8> {
    header.truncate(1024);
    header[10..12].fill(0);
    header
}

impl TableFile {
    /// The caller holds the table exclusively.
    pub fn apply(&self, remedy: Remedy) -> Result<()> {
        match remedy {
            Remedy::RecordLength(length) => self.file.write_all(10, &length.to_le_bytes()),
            Remedy::Count { rows, .. } => self.write_count_of_rows(rows),
            Remedy::End { rows, .. } => self.end_at(rows),
            Remedy::Flag { row, is_deleted } => self.mend_record(row, |record| {
                self.layout().set_deleted(record, is_deleted);
                Ok(())
            }),
            Remedy::Clear { row, field } => self.mend_record(row, |record| self.clear(field, record)),
            Remedy::Blank { row } => self.file.write_all(self.offset_of(row), &self.layout().blank_record()),
            Remedy::Counter { row } => {
                self.mend_record(row, |record| self.raise_counters(record, LockScheme::FoxPro, true))
            }
            Remedy::FreeList => self.relist_free_rows(),
            Remedy::MemoHeader => self.mend_memo_header(),
            Remedy::Shorten { row, field } => self.mend_record(row, |record| self.shorten_memo(field, record)),
            Remedy::Copy { row, field } => self.mend_record(row, |record| self.copy_memo(field, record)),
            Remedy::Done => Ok(()),
        }
    }

    /// An empty one, for a table whose own is gone. The table must then be opened again.
    pub fn make_memo_file(&self) -> Result<PathBuf> {
        let kind = MemoKind::of(self.dialect());
        let block_size = match kind {
            MemoKind::Dbt => DBT_BLOCK,
            MemoKind::Fpt => 64,
            MemoKind::Adm => 8,
        };
        let path = self.memo_file().map_or_else(|_| new_memo_path(self.path(), kind), |memos| memos.path.clone());
        let file =
            self.memo_file().map_or_else(|_| SharedFile::claim(&Files, &path), |memos| Ok(memos.file.clone()))?;
        file.set_size(0)?;
        let format = MemoFormat { kind, block_size };
        file.write_all(
            0,
            &if kind == MemoKind::Adm { without_chains(format.new_header()) } else { format.new_header() },
        )?;
        file.sync().map(|()| path)
    }

    /// Whether the table needs a memo file, and has none that says where its blocks lie.
    pub fn lacks_memo_file(&self) -> bool {
        match &self.memo_file {
            Some(Ok(memos)) => memos.format().block_size == 0,
            Some(Err(_)) => crate::memo::find_memo_file(self.path(), self.dialect()).is_err(),
            None => false,
        }
    }

    fn mend_record(&self, row: u32, mend: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        let mut record = vec![0; self.layout().record_length];
        self.read_records(row, &mut record)?;
        mend(&mut record)?;
        self.file.write_all(self.offset_of(row), &record)
    }

    fn clear(&self, field: usize, record: &mut [u8]) -> Result<()> {
        let field = &self.layout().fields[field];
        field.bytes_mut(record).copy_from_slice(field.bytes(&self.layout().blank_record()));
        Ok(())
    }

    fn relist_free_rows(&self) -> Result<()> {
        let (mut first, mut count) = (0u32, 0u32);
        self.file.write_all(FREE_LIST.start as u64, &[0; 8])?;
        self.for_each_record(0..self.snapshot()?.rows, |row, record| {
            if record[0] & DELETED != 0 {
                let [a, b, c, d] = first.to_le_bytes();
                self.file.write_all(self.offset_of(row), &[WRITTEN | DELETED, a, b, c, d])?;
                (first, count) = (row + 1, count + 1);
            }
            Ok(())
        })?;
        self.file
            .write_all(FREE_LIST.start as u64, [first, count].map(|word| u64::from(word).to_le_bytes()).as_flattened())
    }

    /// The blocks that were free stay unused until a pack.
    fn mend_memo_header(&self) -> Result<()> {
        let memos = self.memo_file()?;
        let (format, size) = (memos.format(), memos.file.status()?.size);
        let mut header = format.new_header();
        header[..4].copy_from_slice(&format.free_block_after(size)?);
        let mut version = [0; 2];
        memos.file.read_up_to(10, &mut version)?;
        if size >= header.len() as u64 && format.kind != MemoKind::Adm {
            header.truncate(4);
        } else if size >= 1024 && format.kind == MemoKind::Adm && version != [1, 0] {
            header = without_chains(header);
        }
        memos.file.write_all(0, &header)
    }

    fn shorten_memo(&self, nth: usize, record: &mut [u8]) -> Result<()> {
        let (memos, field) = (self.memo_file()?, &self.layout().fields[nth]);
        let Some(mut memo) = field.memo(record) else { return Ok(()) };
        let (start, size) = (memos.format().offset_of(memo.number), memos.file.status()?.size);
        match memos.format().kind {
            MemoKind::Adm => memo = MemoRef::new(memo.number, (size - start) as u32),
            MemoKind::Fpt => memos.file.write_all(start + 4, &((size - start - FPT_PREFIX) as u32).to_be_bytes())?,
            MemoKind::Dbt => memos.file.write_all(size, &[END_OF_TEXT])?,
        }
        match memos.read(memo) {
            Ok(_) => field.store(record, &Cell::Memo(memo)),
            Err(error) if error.code() == ace::AE_ALLOCATION_FAILED => Err(error),
            Err(_) => self.clear(nth, record),
        }
    }

    fn copy_memo(&self, field: usize, record: &mut [u8]) -> Result<()> {
        let (memos, field) = (self.memo_file()?, &self.layout().fields[field]);
        let Some(memo) = field.memo(record) else { return Ok(()) };
        let copy = memos.write(None, &memos.read_stored(memo)?, LockScheme::FoxPro, &mut Vec::new())?;
        memos.file.sync()?;
        field.store(record, &Cell::Memo(copy))
    }
}
