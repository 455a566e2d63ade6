//! The varchar that ADT tables had before version 9. It is a memo field that keeps the start of its value in the record.
//!
//! The last two bytes are the value's length. A value that does not fit before them gives four more bytes to the number
//! of the block that has its rest.

use apace_value::{Error, Result, ace};

use crate::cell::array;
use crate::{Cell, CellFormat, Field, MemoRef};

pub(super) const TYPE_NUMBER: u16 = 8;
/// The block number and the length.
pub(super) const TAIL: usize = 6;

fn length_of(bytes: &[u8]) -> usize {
    u16::from_le_bytes(array(&bytes[bytes.len() - 2..])).into()
}

/// The whole value, or the address of its rest.
pub(crate) fn cell(bytes: &[u8]) -> Cell<'_> {
    let kept = bytes.len() - TAIL;
    match length_of(bytes) {
        0 => Cell::Null,
        length if length <= bytes.len() - 2 => Cell::Bytes(&bytes[..length]),
        length => Cell::Memo(MemoRef::new(u32::from_le_bytes(array(&bytes[kept..])), (length - kept) as u32)),
    }
}

pub(super) fn put_address(bytes: &mut [u8], rest: MemoRef) {
    let kept = bytes.len() - TAIL;
    bytes[kept..][..4].copy_from_slice(&rest.number.to_le_bytes());
    bytes[kept + 4..].copy_from_slice(&((kept + rest.length as usize) as u16).to_le_bytes());
}

impl Field {
    /// As `AdsGetFieldType` reports it.
    pub fn type_number(&self) -> u16 {
        if self.format == CellFormat::OldVarchar { TYPE_NUMBER } else { self.kind as u16 }
    }

    /// The start of a memo field's value that the record itself has. Only an old varchar has any.
    pub fn memo_start<'r>(&self, record: &'r [u8]) -> &'r [u8] {
        match (self.format, self.cell(record)) {
            (CellFormat::OldVarchar, Cell::Bytes(value)) => value,
            (CellFormat::OldVarchar, Cell::Memo(_)) => &self.bytes(record)[..self.width - TAIL],
            _ => &[],
        }
    }

    /// Puts that start in the record, and gives the rest, which belongs in the memo file.
    #[inline]
    pub fn keep_memo_start<'v>(&self, record: &mut [u8], value: &'v [u8]) -> Result<&'v [u8]> {
        if self.format != CellFormat::OldVarchar {
            return Ok(value);
        } else if value.len() > u16::MAX.into() {
            let cause = format!("Field {} holds at most 65,535 bytes", self.name.escape_ascii());
            return Err(Error::new(ace::AE_DATA_TOO_LONG, cause));
        }
        let (text, length) = self.bytes_mut(record).split_at_mut(self.width - 2);
        let (start, rest) = value.split_at(if value.len() <= text.len() { value.len() } else { self.width - TAIL });
        text.fill(b' ');
        text[..start.len()].copy_from_slice(start);
        length.copy_from_slice(&(start.len() as u16).to_le_bytes());
        Ok(rest)
    }
}
