//! DBT and FPT memo files.

use std::path::Path;
use std::sync::Arc;

use apace_value::{Error, FieldType, Result, ace};

use crate::cell::array;
use crate::names::find_companion;
use crate::shared_file::{CANNOT_OPEN, SharedFile};
use crate::{Dialect, FileSystem, Sharing};

const DBT_BLOCK: u32 = 512;
const END_OF_TEXT: u8 = 0x1a;
/// Starts a dBase IV value, before its length.
const DBASE4_MARK: &[u8] = b"\xff\xff\x08\x00";
/// The vendor's engine starts binary values and images with one of these, then a 32-bit length.
const BLOB_MARKS: [(&[u8], FieldType); 2] =
    [(b"@R_BLOB@\0\x1a\x0b\x0c", FieldType::Binary), (b"@SIXPIC@\0\x1a\x0b\x0c", FieldType::Image)];
const BLOB_PREFIX: usize = 16;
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

pub(crate) struct MemoFile {
    file: Arc<SharedFile>,
    is_fpt: bool,
    pub block_size: u32,
}

impl MemoFile {
    pub fn open(system: &dyn FileSystem, table: &Path, dialect: Dialect, sharing: Sharing) -> Result<Self> {
        let is_fox = matches!(dialect, Dialect::FoxPro | Dialect::VisualFoxPro);
        // FoxPro's database containers, forms, reports and so on are tables too: `.dbc` with `.dct`, `.scx` with `.sct`.
        let own = table.extension().and_then(|extension| extension.to_str()).map(str::to_ascii_lowercase);
        let special = match own.as_deref() {
            Some("dbc") => "dct",
            Some("scx") => "sct",
            Some("vcx") => "vct",
            Some("frx") => "frt",
            Some("lbx") => "lbt",
            Some("mnx") => "mnt",
            Some("pjx") => "pjt",
            _ => "fpt",
        };
        let extensions = if is_fox { [special, "dbt"] } else { ["dbt", "fpt"] };
        let Some((path, extension)) = find_companion(table, &extensions) else {
            let missing = table.with_extension(extensions[0]);
            let cause = format!("The memo file of {} is missing: {}", table.display(), missing.display());
            return Err(Error::new(CANNOT_OPEN, cause));
        };
        let (file, _) = SharedFile::open(system, &path, sharing)?;
        // A memo file without values may be shorter than its header.
        let mut header = [0; 22];
        file.read_up_to(0, &mut header)?;
        let is_fpt = extension != "dbt";
        let block_size = match dialect {
            _ if is_fpt => u16::from_be_bytes(array(&header[6..])),
            Dialect::Dbase4 | Dialect::Dbase7 => u16::from_le_bytes(array(&header[20..])),
            _ => 0,
        };
        Ok(Self { file, is_fpt, block_size: if block_size == 0 && !is_fpt { DBT_BLOCK } else { block_size.into() } })
    }

    pub fn read(&self, memo: MemoRef) -> Result<Memo> {
        let offset = u64::from(memo.number) * u64::from(self.block_size);
        let mut start = [0; FIRST_READ];
        let count = self.file.read_up_to(offset, &mut start)?;
        let start = &start[..count];
        if offset == 0 || start.len() < if self.is_fpt { 8 } else { 1 } {
            let (block, size) = (memo.number, self.block_size);
            return Err(self.file.unreadable(&format!("it has no memo at block {block}, with blocks of {size} bytes")));
        }
        let blob = |at: usize| {
            let prefix = start.get(at..at + BLOB_PREFIX)?;
            let (mark, kind) = BLOB_MARKS.iter().find(|(mark, _)| prefix.starts_with(mark))?;
            Some((at + BLOB_PREFIX, u32::from_le_bytes(array(&prefix[mark.len()..])), Some(*kind)))
        };
        let (skip, length, marked_as) = match blob(if self.is_fpt { 8 } else { 0 }) {
            Some(blob) => blob,
            None if self.is_fpt => (8, u32::from_be_bytes(array(&start[4..])), None),
            None if start.len() >= 8 && start.starts_with(DBASE4_MARK) => {
                (8, u32::from_le_bytes(array(&start[4..])).saturating_sub(8), None)
            }
            None => return Ok(Memo { bytes: self.read_to_end_mark(offset, start)?, marked_as: None }),
        };
        let bytes = match start[skip..].get(..length as usize) {
            Some(bytes) => bytes.to_vec(),
            None => self.read_long(offset + skip as u64, length)?,
        };
        Ok(Memo { bytes, marked_as })
    }

    fn read_long(&self, offset: u64, length: u32) -> Result<Vec<u8>> {
        // A damaged length must not decide how much is allocated.
        if offset + u64::from(length) > self.file.status()?.size {
            return Err(self.file.unreadable(&format!("a memo of {length} bytes at {offset} runs past its end")));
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

fn grow(bytes: &mut Vec<u8>, more: usize) -> Result<()> {
    bytes
        .try_reserve_exact(more)
        .map_err(|_| Error::new(ace::AE_ALLOCATION_FAILED, format!("No memory for {more} bytes of a memo")))?;
    bytes.resize(bytes.len() + more, 0);
    Ok(())
}
