//! An open table file, with its memo file.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use apace_value::{CodePage, Date, Error, Result, ace};

use crate::dbf::{self, END_OF_FILE};
use crate::header::Header;
use crate::journal::Link;
use crate::memo::MemoFile;
use crate::names::find_companion;
use crate::replace;
use crate::shared_file::SharedFile;
use crate::{Dialect, FileId, FileSystem, Files, Layout, Memo, MemoRef, OwnRows, Sharing, Stamp, find_path};

/// Leaves a record number for the place after the last row.
const MOST_ROWS: u64 = u32::MAX as u64 - 1;

/// The state of a table at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// Deleted rows included.
    pub rows: u32,
    /// `None` where stamps cannot be trusted.
    pub stamp: Option<Stamp>,
}

/// A table as its header described it at the open. All opens of one file share a descriptor.
pub struct TableFile {
    pub(crate) opened: Arc<Opened>,
    pub(crate) own_rows: Option<Arc<dyn OwnRows>>,
}

impl std::ops::Deref for TableFile {
    type Target = Opened;

    #[inline]
    fn deref(&self) -> &Opened {
        &self.opened
    }
}

pub struct Opened {
    /// It goes first, so that the next to open an exclusive table finds the journal free.
    pub(crate) link: Link,
    pub(crate) is_transaction_free: AtomicBool,
    pub(crate) placeholder: OnceLock<Vec<u8>>,
    pub(crate) file: Arc<SharedFile>,
    path: PathBuf,
    dialect: Dialect,
    first_record: u64,
    layout: Arc<Layout>,
    /// Bytes that are no records follow the last one, so the size overstates the rows.
    pub(crate) has_debris: bool,
    stated_rows: u32,
    marked_code_page: Option<CodePage>,
    code_page: OnceLock<Option<CodePage>>,
    pub(crate) memo_file: Option<Result<MemoFile>>,
    code_page_mark: u8,
    /// Each autoincrement field, and where in the file its counter is.
    pub(crate) counters: Vec<(usize, u64)>,
    pub(crate) write_fault: Option<(u32, &'static str)>,
    /// When the header's date was last known to be today's, in minutes from 1970.
    pub(crate) dated_minute: AtomicU64,
    pub(crate) adt: crate::adt::Traits,
}

impl TableFile {
    /// Finds the path in any letter case. A missing memo file is an error only once [`Self::check_memo_file`] asks.
    pub fn open(path: &Path, sharing: Sharing) -> Result<Arc<Self>> {
        Self::open_on(&Files, path, sharing)
    }

    pub fn open_on(system: &dyn FileSystem, path: &Path, sharing: Sharing) -> Result<Arc<Self>> {
        let (path, (file, size)) = match SharedFile::open(system, path, sharing) {
            Ok(opened) => (path.to_owned(), opened),
            Err(error) => {
                let found = find_path(path).filter(|found| found != path).ok_or(error)?;
                let opened = SharedFile::open(system, &found, sharing)?;
                (found, opened)
            }
        };
        let header = match Header::read(&file, size, &path) {
            Err(_) if replace::first_byte(&file)? == replace::BEING_REPLACED => {
                drop(file);
                replace::resume(system, &path)?;
                return Self::open_on(system, &path, sharing);
            }
            header => header?,
        };
        let opened = Arc::new(Opened {
            link: Link::default(),
            is_transaction_free: header.is_transaction_free.into(),
            placeholder: OnceLock::new(),
            has_debris: has_debris(&file, &header, size)?,
            memo_file: header.layout.has_memos().then(|| MemoFile::open(system, &path, header.dialect, sharing)),
            file,
            path,
            dialect: header.dialect,
            first_record: header.length,
            layout: Arc::new(header.layout),
            stated_rows: header.stated_rows,
            marked_code_page: header.code_page,
            code_page: OnceLock::new(),
            code_page_mark: header.code_page_mark,
            counters: header.counters,
            write_fault: header.write_fault,
            dated_minute: AtomicU64::new(0),
            adt: header.adt,
        });
        Ok(Arc::new(Self { opened, own_rows: None }))
    }

    pub fn id(&self) -> FileId {
        self.file.id
    }

    /// In the letter case that it has on disk.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Each open reads its own: compare layouts by value.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// What the header counted at the open. The file's size decides how many there are.
    pub fn stated_rows(&self) -> u32 {
        self.stated_rows
    }

    /// The text of a `.cpg` file beside the table.
    pub fn named_encoding(&self) -> Option<String> {
        let (path, _) = find_companion(&self.path, &["cpg"])?;
        let (file, _) = SharedFile::open(&Files, &path, Sharing::Shared).ok()?;
        let mut name = [0; 64];
        let length = file.read_up_to(0, &mut name).ok()?;
        Some(String::from_utf8_lossy(&name[..length]).trim_start_matches('\u{feff}').trim().into())
    }

    /// What a `.cpg` file beside the table names, or else the mark in its header.
    pub fn code_page(&self) -> Option<CodePage> {
        let from_cpg = || CodePage::from_name(&self.named_encoding()?);
        *self.code_page.get_or_init(|| from_cpg().or(self.marked_code_page))
    }

    pub fn has_sought_code_page(&self) -> bool {
        self.code_page.get().is_some()
    }

    pub fn code_page_mark(&self) -> u8 {
        self.code_page_mark
    }

    /// Of the record of a row counted from 0.
    pub fn offset_of(&self, row: u32) -> u64 {
        self.first_record + u64::from(row) * self.layout.record_length as u64
    }

    /// Asks the file afresh. As in the vendor's engine, the size gives the row count: an append changes it first.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let status = self.file.status()?;
        let by_size = status.size.saturating_sub(self.first_record) / self.layout.record_length as u64;
        let limit = if self.has_debris { self.counted_rows()?.into() } else { MOST_ROWS };
        Ok(Snapshot { rows: by_size.min(limit).min(MOST_ROWS) as u32, stamp: status.stamp })
    }

    /// What the header counts now.
    pub(crate) fn counted_rows(&self) -> Result<u32> {
        let mut count = [0; 4];
        self.file.read_exactly(self.dialect.count_at(), &mut count, "the end of its header")?;
        Ok(u32::from_le_bytes(count))
    }

    pub fn stamp(&self) -> Result<Option<Stamp>> {
        Ok(self.file.status()?.stamp)
    }

    pub fn is_held_exclusively(&self) -> bool {
        self.file.exclusive_epoch.is_some()
    }

    /// While no other process can write: a number that no other exclusive hold has.
    pub fn exclusive_epoch(&self) -> Option<u64> {
        self.file.exclusive_epoch
    }

    /// `None` if the header holds no valid date.
    pub fn last_update(&self) -> Result<Option<Date>> {
        if self.dialect == Dialect::Adt { Ok(None) } else { dbf::read_date(&self.file) }
    }

    /// Fills the buffer with records, from a row counted from 0.
    pub fn read_records(&self, first_row: u32, buffer: &mut [u8]) -> Result<()> {
        self.file.read_exactly(self.offset_of(first_row), buffer, "rows that it had a moment ago")?;
        self.own_rows.iter().for_each(|own| own.put_into(first_row, buffer));
        if self.adt.has_password { self.check_not_encrypted(buffer) } else { Ok(()) }
    }

    /// Fails if the table has memo fields and their file did not open.
    pub fn check_memo_file(&self) -> Result<()> {
        self.memo_file.as_ref().map_or(Ok(()), |_| self.memo_file().map(|_| ()))
    }

    pub fn memo_block_size(&self) -> Result<u32> {
        Ok(self.memo_file()?.format().block_size)
    }

    pub fn memo_path(&self) -> Result<&Path> {
        Ok(&self.memo_file()?.path)
    }

    pub fn memo_file_size(&self) -> Result<u64> {
        Ok(self.memo_file()?.file.status()?.size)
    }

    pub fn read_memo(&self, memo: MemoRef) -> Result<Vec<u8>> {
        Ok(self.read_marked_memo(memo)?.bytes)
    }

    pub fn read_marked_memo(&self, memo: MemoRef) -> Result<Memo> {
        self.memo_file()?.read(memo)
    }

    pub(crate) fn memo_file(&self) -> Result<&MemoFile> {
        match &self.memo_file {
            Some(opened) => opened.as_ref().map_err(Error::clone),
            None => Err(Error::new(ace::AE_NO_MEMO_FILE, format!("{} has no memo fields", self.path.display()))),
        }
    }
}

impl fmt::Debug for TableFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TableFile").field(&self.path).finish()
    }
}

/// Whether what follows the rows that the header counts is debris, and not rows that a writer failed to count.
fn has_debris(file: &SharedFile, header: &Header, size: u64) -> Result<bool> {
    let record_length = header.layout.record_length as u64;
    let end = header.length + u64::from(header.stated_rows) * record_length;
    if size < end + record_length || header.dialect == Dialect::Adt {
        return Ok(false);
    }
    let mut flag = [0];
    file.read_up_to(end, &mut flag)?;
    let is_whole_records = (size - end) % record_length <= 2;
    Ok(flag[0] == END_OF_FILE || !(is_whole_records || matches!(flag[0], b' ' | b'*')))
}
