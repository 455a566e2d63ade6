//! Writing memo files. What only ADM files need is in [`crate::adt`].

use apace_value::{Error, FieldType, Result, ace};

use crate::adt::memos as adm;
use crate::cell::array;
use crate::memo::{BLOB_MARKS, BLOB_PREFIX, BLOCK_SIZE_AT, END_OF_TEXT, MemoFile, MemoKind, grow};
use crate::{LockScheme, MemoRef};

const HEADER: u64 = 512;
const FPT_TEXT: u32 = 1;
const FPT_PREFIX: usize = 8;
/// A header may name a free block somewhat past the file's end, but one far past it is damaged.
const MOST_UNWRITTEN_BLOCKS: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoFormat {
    pub kind: MemoKind,
    pub block_size: u32,
}

/// A value that is to take the place of its row's old one. It waits until the journal has both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overwrite {
    pub offset: u64,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

impl MemoFormat {
    pub fn new_header(self) -> Vec<u8> {
        if self.kind == MemoKind::Adm {
            return adm::new_header(self.block_size);
        }
        let mut header = vec![0; HEADER as usize];
        header[..4].copy_from_slice(&self.free_block_bytes(self.blocks(HEADER) as u32));
        if self.kind == MemoKind::Fpt {
            header[BLOCK_SIZE_AT..][..2].copy_from_slice(&(self.block_size as u16).to_be_bytes());
        }
        header
    }

    /// The header's first bytes in a file of this size.
    pub fn free_block_after(self, size: u64) -> Result<[u8; 4]> {
        self.block_after(size).map(|_| self.free_block_bytes(self.blocks(size.max(self.first_value())) as u32))
    }

    fn free_block_bytes(self, block: u32) -> [u8; 4] {
        if self.kind == MemoKind::Dbt { block.to_le_bytes() } else { block.to_be_bytes() }
    }

    fn first_value(self) -> u64 {
        if self.kind == MemoKind::Adm { adm::FIRST_VALUE } else { HEADER }
    }

    /// Only an ADT's records hold the lengths of their memos.
    pub fn address(self, block: u32, stored: &[u8]) -> MemoRef {
        MemoRef::new(block, if self.kind == MemoKind::Adm { stored.len() as u32 } else { 0 })
    }

    /// The first block after a file of this size. In a DBT the vendor's engine leaves one out after a full block.
    pub fn block_after(self, size: u64) -> Result<u32> {
        let size = size.max(self.first_value());
        u32::try_from(self.blocks(size + u64::from(self.kind == MemoKind::Dbt)))
            .map_err(|_| Error::new(ace::AE_FILE_TOO_BIG, "The memo file has no block numbers left"))
    }

    pub fn offset_of(self, block: u32) -> u64 {
        u64::from(block) * u64::from(self.block_size)
    }

    fn blocks(self, bytes: u64) -> u64 {
        bytes.div_ceil(self.block_size.into())
    }

    /// A value as the file stores it.
    pub fn encode(self, value: &[u8], marked_as: Option<FieldType>, marks_binaries: bool) -> Result<Vec<u8>> {
        let marks_binaries = marks_binaries && self.kind != MemoKind::Adm;
        let mark = BLOB_MARKS.iter().find(|(_, kind)| marks_binaries && marked_as == Some(*kind));
        let length = u32::try_from(value.len() + mark.map_or(0, |_| BLOB_PREFIX))
            .map_err(|_| Error::new(ace::AE_DATA_TOO_LONG, "A memo has at most 4 GB"))?;
        if self.kind == MemoKind::Dbt && marked_as == Some(FieldType::NMemo) && value.contains(&END_OF_TEXT) {
            let cause = "A DBT file ends a text at the byte 1A, which is part of a character of this Unicode text";
            return Err(Error::new(ace::AE_DATA_TRUNCATED, cause));
        }
        let mut stored = Vec::new();
        grow(&mut stored, value.len() + FPT_PREFIX + BLOB_PREFIX)?;
        stored.clear();
        if self.kind == MemoKind::Fpt {
            stored.extend([FPT_TEXT, length].map(u32::to_be_bytes).as_flattened());
        }
        if let Some((mark, _)) = mark {
            stored.extend_from_slice(mark);
            stored.extend((value.len() as u32).to_le_bytes());
        }
        stored.extend_from_slice(value);
        if self.kind == MemoKind::Dbt && mark.is_none() {
            stored.push(END_OF_TEXT);
        }
        Ok(stored)
    }
}

impl MemoFile {
    pub fn check_writable(&self) -> Result<()> {
        self.file.check_writable()?;
        if self.format().kind == MemoKind::Adm { self.check_adm() } else { self.free_block().map(drop) }
    }

    /// A value with all that the file stores around it, such as the type that another engine gave it.
    pub fn read_stored(&self, memo: MemoRef) -> Result<Vec<u8>> {
        let (value, start) = self.read_placed(memo)?;
        let has_end_mark = start == 0 && self.format().kind == MemoKind::Dbt;
        let mut stored = vec![0; start];
        self.file.read_exactly(self.format().offset_of(memo.number), &mut stored, "the end of a memo")?;
        grow(&mut stored, value.bytes.len() + 1)?;
        stored.truncate(start);
        stored.extend(value.bytes.into_iter().chain(has_end_mark.then_some(END_OF_TEXT)));
        Ok(stored)
    }

    pub fn write(
        &self,
        old: Option<MemoRef>,
        stored: &[u8],
        scheme: LockScheme,
        overwrites: &mut Vec<Overwrite>,
    ) -> Result<MemoRef> {
        let format = self.format();
        let _lock = self.file.lock(scheme.memo())?;
        if format.kind == MemoKind::Adm {
            return self.write_to_adm(old, stored, overwrites);
        }
        // An old value that cannot be read is left alone.
        if let Some((memo, bytes)) = old.and_then(|memo| Some((memo, self.read_stored(memo).ok()?)))
            && let offset @ HEADER.. = format.offset_of(memo.number)
            && format.blocks(stored.len() as u64) <= format.blocks(bytes.len() as u64)
        {
            overwrites.push(Overwrite { offset, old: bytes, new: stored.to_vec() });
            return Ok(memo);
        }
        let (block, size) = self.free_block()?;
        let offset = format.offset_of(block);
        let free = format.free_block_after(offset + stored.len() as u64)?;
        let written = self.file.write_all(offset, stored).and_then(|()| self.file.write_all(0, &free));
        written.inspect_err(|_| {
            _ = self.file.write_all(0, &format.free_block_bytes(block));
            _ = self.file.set_size(size);
        })?;
        Ok(MemoRef::new(block, 0))
    }

    pub fn empty(&self) -> Result<()> {
        // The whole header is new, as other engines keep lists of free blocks in it.
        let header = self.format().new_header();
        self.file.write_all(0, &header)?;
        self.file.set_size(header.len() as u64)
    }

    /// The block for a new value, and the file's size. A header that lags behind the size costs no value its blocks.
    fn free_block(&self) -> Result<(u32, u64)> {
        let damaged = |offset: usize, why| {
            Error::new(
                ace::AE_DAMAGED_MEMO_FILE,
                format!("Cannot write {}: its header {why} (offset {offset})", self.file.path().display()),
            )
        };
        if self.format().block_size == 0 {
            return Err(damaged(BLOCK_SIZE_AT, "gives no block size"));
        }
        let mut bytes = [0; 4];
        self.file.read_up_to(0, &mut bytes)?;
        let stated = if self.format().kind == MemoKind::Fpt {
            u32::from_be_bytes(array(&bytes))
        } else {
            u32::from_le_bytes(bytes)
        };
        let size = self.file.status()?.size;
        if u64::from(stated) > self.format().blocks(size) + MOST_UNWRITTEN_BLOCKS {
            return Err(damaged(0, "names a free block far past its end"));
        }
        Ok((stated.max(self.format().block_after(size)?), size))
    }
}
