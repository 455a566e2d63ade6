//! Carrying the current row's values into a record of another table.

use apace_storage::{Cell, CellFormat, Field, Memo};
use apace_value::{FieldType as T, Result, ace};

use super::input::{Encoder, Input, store_bytes, wrong_type};
use crate::{Cursor, FieldText, Trim};

/// Where a field of the other table gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Field(usize),
    /// The milliseconds of a time or timestamp.
    TimeOf(usize),
    Nothing,
}

impl Cursor {
    /// Puts a value in a blank field of `record`, or gives it back if that field lives in the memo file.
    /// Text that is too long is cut. A number that is too large is an error.
    pub(super) fn transfer(
        &mut self,
        from: Origin,
        to: &Field,
        record: &mut [u8],
        encoder: &Encoder,
    ) -> Result<Option<Memo>> {
        let stored = match from {
            Origin::Nothing => Ok(None),
            Origin::Field(from) | Origin::TimeOf(from) if self.cell(from)? == Cell::Null => {
                to.store(record, &Cell::Null).map(|()| None)
            }
            Origin::TimeOf(from) if self.is_empty(from)? => Ok(None),
            Origin::TimeOf(from) => {
                to.store(record, &Cell::Integer(self.get_milliseconds(from)?.into())).map(|()| None)
            }
            Origin::Field(from) => self.transfer_value(from, to, record, encoder),
        };
        stored.or_else(|error| if error.code() == ace::AE_DATA_TRUNCATED { Ok(None) } else { Err(error) })
    }

    fn transfer_value(
        &mut self,
        from: usize,
        to: &Field,
        record: &mut [u8],
        encoder: &Encoder,
    ) -> Result<Option<Memo>> {
        let source = &self.layout.fields[from];
        let kind = source.kind;
        let is_same_text = self.charset == encoder.charset && kind.is_unicode() == to.kind.is_unicode();
        let is_alike = (source.format, source.width, source.decimals) == (to.format, to.width, to.decimals);
        if is_alike && is_same_text && !kind.is_in_memo_file() && !matches!(to.format, CellFormat::FoxVarying(_)) {
            // Even bytes that are no value of their type are kept.
            to.bytes_mut(record).copy_from_slice(self.get_raw(from));
            return Ok(None);
        }
        if self.is_empty(from)? || self.cell(from)? == Cell::Blank {
            return Ok(None);
        }
        let held = if kind.is_in_memo_file() { self.memo_data_type(from)? } else { kind };
        let trim = if matches!(kind, T::Char | T::CiChar | T::NChar) { Trim::Right } else { Trim::None };
        let takes_bytes = to.kind.is_text() || matches!(to.kind, T::Binary | T::Image | T::Varbinary);
        match held {
            T::Binary | T::Image | T::Raw | T::Varbinary if takes_bytes => {
                let memo = store_bytes(to, record, self.get_binary(from, 0)?.into())?;
                let mark = Some(held).filter(|kind| kind.is_in_memo_file());
                Ok(memo.map(|memo| Memo { marked_as: memo.marked_as.or(mark), ..memo }))
            }
            // Stored text needs no translation, which could lose letters.
            _ if held.is_text() && takes_bytes && (is_same_text || held.is_unicode() && to.kind.is_unicode()) => {
                let bytes = if kind.is_in_memo_file() { self.memo_bytes(from)? } else { self.binary_in_record(from)? };
                let blank: &[u8] = if held.is_unicode() { b" \0" } else { b" " };
                let padding =
                    bytes.rchunks(blank.len()).take_while(|&unit| trim == Trim::Right && unit == blank).count();
                store_bytes(to, record, bytes[..bytes.len() - padding * blank.len()].into())
            }
            T::Logical if !to.kind.is_text() && to.kind != T::Logical => {
                to.store(record, &Cell::Integer(self.get_logical(from)?.into())).map(|()| None)
            }
            T::Double | T::CurDouble | T::Date | T::CompactDate if takes_bytes => Err(wrong_type(to)),
            _ if held.is_text() || takes_bytes || to.kind == T::Logical => {
                let trim = if to.kind == T::Logical { Trim::Both } else { trim };
                let (FieldText::Text(text) | FieldText::Binary(text)) = self.get_field(from, trim, encoder.dates)?;
                let is_no_date = |code| matches!(code, ace::AE_INVALID_DAY | ace::AE_INVALID_MONTH);
                encoder
                    .store(to, record, Input::Field(text))
                    .or_else(|error| if is_no_date(error.code()) { Ok(None) } else { Err(error) })
            }
            _ => to.store(record, &self.cell(from)?).map(|()| None),
        }
    }
}
