//! Writes a whole table from its start, in large pieces.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_value::{Error, Result, ace};

use crate::header::Header;
use crate::memo::{DBT_BLOCK, MemoKind, new_memo_path};
use crate::memo_writes::MemoFormat;
use crate::names::find_companion;
use crate::{Cell, Dialect, Field, FileSystem, Layout, Memo, MemoRef, SharedFile, Sharing, TableDesign, TableFile};

pub(crate) const PIECE: usize = 256 << 10;

/// A table that is being written. Its files are removed unless it is finished.
pub struct Draft<'s> {
    pub(crate) system: &'s dyn FileSystem,
    header: Header,
    rows: u32,
    pub(crate) table: Output,
    pub(crate) memos: Option<(Output, MemoFormat)>,
    pub(crate) is_kept: bool,
}

pub(crate) struct Output {
    pub path: PathBuf,
    /// `None` once it is closed.
    file: Option<Arc<SharedFile>>,
    written: u64,
    buffer: Vec<u8>,
}

impl Output {
    fn new(file: Arc<SharedFile>, start: Vec<u8>) -> Self {
        Self { path: file.path().to_owned(), file: Some(file), written: 0, buffer: start }
    }

    pub fn file(&self) -> Result<&Arc<SharedFile>> {
        self.file.as_ref().ok_or_else(|| Error::new(ace::AE_WRITE_FAILED, format!("{} is closed", self.path.display())))
    }

    fn size(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if self.buffer.len() + bytes.len() <= PIECE {
            self.buffer.extend_from_slice(bytes);
            return Ok(());
        }
        self.flush()?;
        self.file()?.write_all(self.written, bytes)?;
        self.written += bytes.len() as u64;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.file()?.write_all(self.written, &self.buffer)?;
        self.written = self.size();
        self.buffer.clear();
        Ok(())
    }
}

impl TableDesign {
    pub(crate) fn memo_format(&self) -> Option<MemoFormat> {
        let kind = MemoKind::of(self.dialect);
        let block_size = if kind == MemoKind::Dbt { DBT_BLOCK } else { self.memo_block_size.max(1).into() };
        self.has_memos().then_some(MemoFormat { kind, block_size })
    }
}

impl<'s> Draft<'s> {
    /// Replaces a table of that name, unless it is in use.
    pub fn create(system: &'s dyn FileSystem, path: &Path, design: &TableDesign) -> Result<Self> {
        let memos = design.memo_format().map(|format| (new_memo_path(path, format.kind), format));
        let draft = Self::begin(system, path, design.header()?, memos)?;
        // The old table's orders would otherwise turn up beside the first new one.
        let extensions: &[&str] = match design.dialect {
            Dialect::Dbase3 => &[],
            Dialect::Adt if design.is_dictionary => &["ai"],
            Dialect::Adt => &["adi"],
            _ => &["cdx"],
        };
        if let Some((index, _)) = find_companion(path, extensions).filter(|(index, _)| index != path) {
            _ = system.remove(&index);
        }
        Ok(draft)
    }

    pub(crate) fn begin(
        system: &'s dyn FileSystem,
        path: &Path,
        mut header_bytes: Vec<u8>,
        memos: Option<(PathBuf, MemoFormat)>,
    ) -> Result<Self> {
        let header = Header::from_bytes(&header_bytes, header_bytes.len() as u64, path)?;
        header.dialect.clear_rows(&mut header_bytes);
        // Both files are claimed before either is emptied.
        let table = Output::new(SharedFile::claim(system, path)?, header_bytes);
        let claim = |(path, format): (PathBuf, MemoFormat)| {
            SharedFile::claim(system, &path).map(|file| (Output::new(file, format.new_header()), format))
        };
        let mut draft = Self { system, header, rows: 0, table, memos: None, is_kept: false };
        draft.is_kept = draft.table.file()?.status()?.size > 0;
        draft.memos = memos.map(claim).transpose()?;
        draft.is_kept = false;
        draft.outputs().try_for_each(|output| output.file()?.set_size(0))?;
        Ok(draft)
    }

    pub fn layout(&self) -> &Layout {
        &self.header.layout
    }

    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        self.rows += 1;
        self.table.push(record)
    }

    /// Writes a value, and puts its address in the record.
    pub fn push_memo(&mut self, field: &Field, record: &mut [u8], value: &Memo) -> Result<()> {
        let rest = field.keep_memo_start(record, &value.bytes)?;
        if rest.is_empty() {
            return Ok(());
        }
        let marks_binaries = self.header.dialect != Dialect::VisualFoxPro;
        let stored = self.memos()?.1.encode(rest, value.marked_as, marks_binaries)?;
        field.store(record, &Cell::Memo(self.push_stored_memo(&stored)?))
    }

    pub(crate) fn push_stored_memo(&mut self, stored: &[u8]) -> Result<MemoRef> {
        let (output, format) = self.memos()?;
        let block = format.block_after(output.size())?;
        output.buffer.resize((format.offset_of(block) - output.written) as usize, 0);
        output.push(stored)?;
        Ok(format.address(block, stored))
    }

    /// Sets the value that an autoincrement field gives next.
    pub fn set_counter(&mut self, field: usize, next: i32) -> Result<()> {
        let Some(&(_, at)) = self.header.counters.iter().find(|counter| counter.0 == field) else { return Ok(()) };
        self.table.flush()?;
        self.table.file()?.write_all(at, &next.to_le_bytes())
    }

    /// Sets the row version that an ADT gave last.
    pub fn set_row_version(&mut self, last: i64) -> Result<()> {
        self.table.flush()?;
        self.table.file()?.write_all(crate::adt::ROW_VERSION_AT as u64, &last.to_le_bytes())
    }

    /// Gives the finished table, held exclusively.
    pub fn finish(mut self) -> Result<Arc<TableFile>> {
        self.complete()?;
        self.close();
        self.is_kept = true;
        let file = TableFile::open_on(self.system, &self.table.path, Sharing::Exclusive)?;
        file.forget_orphans().map(|()| file)
    }

    pub(crate) fn complete(&mut self) -> Result<()> {
        if let Some((output, format)) = &mut self.memos {
            output.flush()?;
            output.file()?.write_all(0, &format.free_block_after(output.size())?)?;
        }
        self.table.buffer.extend(self.header.dialect.end_mark());
        self.table.flush()?;
        self.table.file()?.write_all(self.header.dialect.count_at(), &self.rows.to_le_bytes())
    }

    pub(crate) fn outputs(&mut self) -> impl Iterator<Item = &mut Output> {
        [&mut self.table].into_iter().chain(self.memos.as_mut().map(|(output, _)| output))
    }

    fn close(&mut self) {
        self.outputs().for_each(|output| output.file = None);
    }

    fn memos(&mut self) -> Result<&mut (Output, MemoFormat)> {
        self.memos.as_mut().ok_or_else(|| Error::new(ace::AE_NO_MEMO_FILE, "The new table has no memo fields"))
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // Windows removes no open file.
        self.close();
        if !self.is_kept {
            let system = self.system;
            self.outputs().for_each(|output| _ = system.remove(&output.path));
        }
    }
}
