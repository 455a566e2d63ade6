//! Finding and reading DBT, FPT and ADM memo files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use apace_value::{Error, FieldType, Result, ace};

use crate::cell::array;
use crate::memo_writes::MemoFormat;
use crate::names::find_companion;
use crate::shared_file::{CANNOT_OPEN, SharedFile};
use crate::{Dialect, FileSystem, Sharing};

pub(crate) const DBT_BLOCK: u32 = 512;
/// In the header of an FPT or an ADM.
pub(crate) const BLOCK_SIZE_AT: usize = 6;
pub(crate) const END_OF_TEXT: u8 = 0x1a;
/// Starts a dBase IV value, before its length.
const DBASE4_MARK: &[u8] = b"\xff\xff\x08\x00";
/// The vendor's engine starts binary values and images with one of these, then a 32-bit length.
pub(crate) const BLOB_MARKS: [(&[u8], FieldType); 2] =
    [(b"@R_BLOB@\0\x1a\x0b\x0c", FieldType::Binary), (b"@SIXPIC@\0\x1a\x0b\x0c", FieldType::Image)];
pub(crate) const BLOB_PREFIX: usize = 16;
/// Most memos are shorter, and take one read.
const FIRST_READ: usize = 1024;

/// Where a memo's value is. In a table `number` is a block; in a result it is whatever the rows' source chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoRef {
    pub number: u32,
    /// 0 in a DBF, whose records hold no lengths. A result's memo with number 0 and length 0 is NULL.
    pub length: u32,
}

impl MemoRef {
    pub fn new(number: u32, length: u32) -> Self {
        Self { number, length }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memo {
    pub bytes: Vec<u8>,
    /// `Binary` or `Image`, if the value itself is marked so.
    pub marked_as: Option<FieldType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoKind {
    Dbt,
    Fpt,
    Adm,
}

pub(crate) struct MemoFile {
    pub file: Arc<SharedFile>,
    /// As this open found it. An earlier open may know the file by a name that is now another's.
    pub path: PathBuf,
    kind: MemoKind,
    /// A pack may change it.
    block_size: AtomicU32,
}

impl MemoKind {
    /// That of a new table.
    pub fn of(dialect: Dialect) -> Self {
        match dialect {
            Dialect::FoxPro | Dialect::VisualFoxPro => Self::Fpt,
            Dialect::Dbase3 | Dialect::Dbase4 | Dialect::Dbase7 => Self::Dbt,
            Dialect::Adt => Self::Adm,
        }
    }

    fn extension(self, table: &Path) -> &'static str {
        // Dictionaries, and FoxPro's database containers, forms, reports and so on, are tables too.
        let own = table.extension().and_then(|extension| extension.to_str()).map(str::to_ascii_lowercase);
        match (self, own.as_deref()) {
            (Self::Dbt, _) => "dbt",
            (Self::Adm, Some("add")) => "am",
            (Self::Adm, _) => "adm",
            (_, Some("dbc")) => "dct",
            (_, Some("scx")) => "sct",
            (_, Some("vcx")) => "vct",
            (_, Some("frx")) => "frt",
            (_, Some("lbx")) => "lbt",
            (_, Some("mnx")) => "mnt",
            (_, Some("pjx")) => "pjt",
            _ => "fpt",
        }
    }
}

pub(crate) fn find_memo_file(table: &Path, dialect: Dialect) -> Result<(PathBuf, MemoKind)> {
    let kinds: &[MemoKind] = match MemoKind::of(dialect) {
        MemoKind::Fpt => &[MemoKind::Fpt, MemoKind::Dbt],
        MemoKind::Dbt => &[MemoKind::Dbt, MemoKind::Fpt],
        MemoKind::Adm => &[MemoKind::Adm],
    };
    let find = |&kind: &MemoKind| find_companion(table, &[kind.extension(table)]).map(|(path, _)| (path, kind));
    kinds.iter().find_map(find).ok_or_else(|| {
        let missing = table.with_extension(kinds[0].extension(table));
        Error::new(CANNOT_OPEN, format!("The memo file of {} is missing: {}", table.display(), missing.display()))
    })
}

/// On Linux, the vendor's engine looks for an extension in upper case if the table's name has no lower-case letter.
pub(crate) fn new_memo_path(table: &Path, kind: MemoKind) -> PathBuf {
    let extension = kind.extension(table);
    let has_lower_case = table.file_stem().unwrap_or_default().as_encoded_bytes().iter().any(u8::is_ascii_lowercase);
    table.with_extension(if has_lower_case || cfg!(windows) {
        extension.into()
    } else {
        extension.to_ascii_uppercase()
    })
}

impl MemoFile {
    pub fn open(system: &dyn FileSystem, table: &Path, dialect: Dialect, sharing: Sharing) -> Result<Self> {
        let (path, kind) = find_memo_file(table, dialect)?;
        let (file, _) = SharedFile::open(system, &path, sharing)?;
        // A memo file without values may be shorter than its header.
        let mut header = [0; 22];
        file.read_up_to(0, &mut header)?;
        let block_size = match dialect {
            _ if kind != MemoKind::Dbt => u16::from_be_bytes(array(&header[BLOCK_SIZE_AT..])),
            Dialect::Dbase4 | Dialect::Dbase7 => u16::from_le_bytes(array(&header[20..])),
            _ => 0,
        };
        let block_size = if block_size == 0 && kind == MemoKind::Dbt { DBT_BLOCK } else { block_size.into() };
        Ok(Self { file, path, kind, block_size: AtomicU32::new(block_size) })
    }

    pub fn format(&self) -> MemoFormat {
        MemoFormat { kind: self.kind, block_size: self.block_size.load(Relaxed) }
    }

    pub fn set_format(&self, format: MemoFormat) {
        self.block_size.store(format.block_size, Relaxed);
    }

    pub fn read(&self, memo: MemoRef) -> Result<Memo> {
        Ok(self.read_placed(memo)?.0)
    }

    /// The value, and how far into its first block it starts.
    pub fn read_placed(&self, memo: MemoRef) -> Result<(Memo, usize)> {
        let offset = self.format().offset_of(memo.number);
        if self.kind == MemoKind::Adm && offset > 0 {
            return Ok((Memo { bytes: self.read_long(offset, memo.length)?, marked_as: None }, 0));
        }
        let (is_fpt, mut start) = (self.kind == MemoKind::Fpt, [0; FIRST_READ]);
        let count = self.file.read_up_to(offset, &mut start)?;
        let start = &start[..count];
        if offset == 0 || start.len() < if is_fpt { 8 } else { 1 } {
            let (block, size) = (memo.number, self.format().block_size);
            return Err(self
                .file
                .unreadable_at(offset, &format!("it has no memo at block {block}, with blocks of {size} bytes")));
        }
        let blob = |at: usize| {
            let prefix = start.get(at..at + BLOB_PREFIX)?;
            let (mark, kind) = BLOB_MARKS.iter().find(|(mark, _)| prefix.starts_with(mark))?;
            Some((at + BLOB_PREFIX, u32::from_le_bytes(array(&prefix[mark.len()..])), Some(*kind)))
        };
        let (skip, length, marked_as) = match blob(if is_fpt { 8 } else { 0 }) {
            Some(blob) => blob,
            None if is_fpt => (8, u32::from_be_bytes(array(&start[4..])), None),
            None if start.len() >= 8 && start.starts_with(DBASE4_MARK) => {
                (8, u32::from_le_bytes(array(&start[4..])).saturating_sub(8), None)
            }
            None => return Ok((Memo { bytes: self.read_to_end_mark(offset, start)?, marked_as: None }, 0)),
        };
        let bytes = match start[skip..].get(..length as usize) {
            Some(bytes) => bytes.to_vec(),
            None => self.read_long(offset + skip as u64, length)?,
        };
        Ok((Memo { bytes, marked_as }, skip))
    }

    fn read_long(&self, offset: u64, length: u32) -> Result<Vec<u8>> {
        // A damaged length must not decide how much is allocated.
        if length as usize > FIRST_READ && offset + u64::from(length) > self.file.status()?.size {
            return Err(self.file.unreadable_at(offset, &format!("a memo of {length} bytes runs past its end")));
        }
        let mut bytes = Vec::new();
        grow(&mut bytes, length as usize)?;
        self.file.read_exactly(offset, &mut bytes, "the end of a memo")?;
        Ok(bytes)
    }

    fn read_to_end_mark(&self, offset: u64, start: &[u8]) -> Result<Vec<u8>> {
        let mut bytes = start.to_vec();
        let mut searched = 0;
        while searched < bytes.len() {
            if let Some(end) = memchr::memchr(END_OF_TEXT, &bytes[searched..]) {
                bytes.truncate(searched + end);
                break;
            }
            searched = bytes.len();
            grow(&mut bytes, searched)?;
            let count = self.file.read_up_to(offset + searched as u64, &mut bytes[searched..])?;
            bytes.truncate(searched + count);
        }
        Ok(bytes)
    }
}

pub(crate) fn grow(bytes: &mut Vec<u8>, more: usize) -> Result<()> {
    bytes
        .try_reserve_exact(more)
        .map_err(|_| Error::new(ace::AE_ALLOCATION_FAILED, format!("No memory for {more} bytes of a memo")))?;
    bytes.resize(bytes.len() + more, 0);
    Ok(())
}
