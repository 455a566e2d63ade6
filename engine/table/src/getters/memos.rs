//! Memos and binary values.

use apace_storage::{Cell, CellFormat, Memo};
use apace_value::{Error, FieldType as T, Result, ace};

use super::wrong_type;
use crate::Cursor;

impl Cursor {
    /// The stored bytes of a memo, binary or image field. Empty if it has no value.
    pub fn memo_bytes(&mut self, field: usize) -> Result<&[u8]> {
        self.load_memo(field)?;
        Ok(&self.memo.1.bytes)
    }

    /// The same, with its mark.
    pub fn marked_memo(&mut self, field: usize) -> Result<&Memo> {
        self.load_memo(field).map(|()| &self.memo.1)
    }

    /// `AdsGetMemoDataType`. A memo field of a DBF may hold a binary value or an image.
    pub fn memo_data_type(&mut self, field: usize) -> Result<T> {
        self.load_memo(field)?;
        Ok(self.memo.1.marked_as.unwrap_or(self.layout.fields[field].kind))
    }

    /// `AdsGetMemoLength`, in characters for Unicode.
    pub fn memo_length(&mut self, field: usize) -> Result<u32> {
        let bytes = self.memo_bytes(field)?.len();
        Ok((bytes / self.character_size(field)) as u32)
    }

    /// `AdsGetRecordCRC`: CRC-32 of the fields and then of the memos, without the final inversion.
    pub fn record_crc(&mut self) -> Result<u32> {
        let mut crc = crc32fast::Hasher::new();
        let first = self.table().filter(|_| self.layout.is_adt).map_or(1, |table| table.layout().fields[0].offset);
        crc.update(&self.record()?[first..]);
        for field in 0..self.layout.fields.len() {
            if self.layout.fields[field].kind.is_in_memo_file() {
                crc.update(self.memo_bytes(field)?);
            }
        }
        Ok(!crc.finalize())
    }

    /// `AdsGetBinaryLength`.
    pub fn binary_length(&mut self, field: usize) -> Result<u32> {
        Ok(self.binary_memo(field)?.len() as u32)
    }

    /// `AdsGetBinary`: the value from `offset` to its end.
    pub fn get_binary(&mut self, field: usize, offset: u32) -> Result<&[u8]> {
        let value = match self.layout.fields[field].kind {
            T::Raw | T::Varbinary => self.binary_in_record(field)?,
            _ => self.binary_memo(field)?,
        };
        value.get(offset as usize..).filter(|rest| offset == 0 || !rest.is_empty()).ok_or_else(|| {
            let cause = format!("Offset {offset} is not within a value of {} bytes", value.len());
            Error::new(ace::AE_INVALID_BINARY_OFFSET, cause)
        })
    }

    /// `AdsGetDataLength`: the length of the value for types whose values vary, or else of the field.
    pub fn data_length(&mut self, field: usize) -> Result<u32> {
        let description = &self.layout.fields[field];
        match description.kind {
            T::Varchar | T::Varbinary | T::NVarchar => {
                Ok((self.binary_in_record(field)?.len() / self.character_size(field)) as u32)
            }
            kind if kind.is_in_memo_file() => self.memo_length(field),
            _ => Ok(description.length),
        }
    }

    pub(crate) fn binary_in_record(&self, field: usize) -> Result<&[u8]> {
        Ok(match self.cell(field)? {
            Cell::Bytes(bytes) => bytes,
            _ if self.layout.fields[field].kind == T::Raw => self.get_raw(field),
            _ => &[],
        })
    }

    fn character_size(&self, field: usize) -> usize {
        if matches!(self.layout.fields[field].kind, T::NVarchar | T::NMemo) { 2 } else { 1 }
    }

    fn binary_memo(&mut self, field: usize) -> Result<&[u8]> {
        let is_binary = matches!(self.memo_data_type(field)?, T::Binary | T::Image);
        let is_unused = self.memo.1.bytes.is_empty()
            && !self.layout.is_adt
            && self.mirror().map_or(self.table().is_some(), |mirror| mirror.shape.is_table);
        let description = &self.layout.fields[field];
        if is_binary || is_unused || description.is_binary {
            Ok(&self.memo.1.bytes)
        } else {
            Err(wrong_type(description, "a binary value"))
        }
    }

    fn without_soft_returns(&self, field: usize, mut memo: Memo) -> Memo {
        const SOFT_RETURN: [u8; 2] = *b"\x8d\n";
        let is_text = self.layout.fields[field].kind == T::Memo && memo.marked_as.is_none();
        if is_text && self.table().is_some_and(|table| table.options().drops_soft_returns) {
            let pieces = memo.bytes.chunk_by(|&first, &second| [first, second] == SOFT_RETURN);
            memo.bytes = pieces.filter(|&piece| piece != SOFT_RETURN).flatten().copied().collect();
        }
        memo
    }

    fn load_memo(&mut self, field: usize) -> Result<()> {
        match self.typed_cell(field, "a memo", T::is_in_memo_file)? {
            _ if self.mirror().is_some() => self.load_mirrored_memo(field)?,
            _ if let Some(pending) = self.edit.pending_memo(&self.layout.fields[field]) => {
                self.memo = (None, pending.clone())
            }
            Cell::Memo(memo) if self.memo.0 == Some(memo) => {}
            _ if self.layout.fields[field].format == CellFormat::OldVarchar => {
                let value = self.own_table()?.file().read_memo_of(&self.layout.fields[field], &self.record)?;
                self.memo = (None, Memo { bytes: value, marked_as: None })
            }
            Cell::Memo(memo) => {
                let stored = self.read_memo(memo)?;
                self.memo = (Some(memo), self.without_soft_returns(field, stored))
            }
            _ => self.memo = (None, Memo::default()),
        }
        Ok(())
    }
}
