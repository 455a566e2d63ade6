//! Setting the fields of the current row. The first setter locks the row and reads it again.

use apace_expr::Value;
use apace_storage::{Cell, Field, Memo};
use apace_value::{DateFormat, Error, FieldType as T, Result, ace};

use super::input::{Encoder, Input, store_bytes};
use crate::{Action, Cursor, TableType};

impl Cursor {
    #[inline]
    pub fn set(&mut self, field: usize, input: Input, dates: &DateFormat) -> Result<()> {
        match self.hooks() {
            None if self.mirror().is_some() => self.set_mirrored(field, input, dates),
            None => self.set_input(field, input, dates),
            Some(_) => self.set_checked(field, |cursor| cursor.set_input(field, input, dates)),
        }
    }

    #[inline]
    fn set_input(&mut self, field: usize, input: Input, dates: &DateFormat) -> Result<()> {
        self.check_input(field, &input)?;
        if matches!(self.layout.fields[field].kind, T::RowVersion | T::ModTime) {
            return self.writable_file().and_then(|_| self.record().map(drop));
        }
        self.begin_change()?;
        let (encoder, description) = (self.encoder(dates), &self.layout.fields[field]);
        match input {
            _ if self.ignores_values_for(description) => Ok(()),
            Input::Binary { kind, total, offset, bytes } if description.kind.is_in_memo_file() => {
                self.set_piece(field, kind, total as usize, offset as usize, bytes)
            }
            _ => encoder.store(description, &mut self.record, input).map(|memo| self.keep_memo(field, memo)),
        }
    }

    /// Puts a setter's input in a record of the caller's, such as the one that an index key is built from.
    pub fn set_in(&self, record: &mut [u8], field: usize, input: Input, dates: &DateFormat) -> Result<()> {
        input.check_type(&self.layout.fields[field])?;
        self.encoder(dates).store(&self.layout.fields[field], record, input).map(drop)
    }

    /// Stores a value of the field's family. Text is as the table stores it; if it is too long, it is stored cut and
    /// reported as an error.
    pub fn set_value(&mut self, field: usize, value: &Value) -> Result<()> {
        match self.hooks() {
            None => self.put_value(field, value),
            Some(_) => self.set_checked(field, |cursor| cursor.put_value(field, value)),
        }
    }

    fn put_value(&mut self, field: usize, value: &Value) -> Result<()> {
        self.begin_change()?;
        let description = &self.layout.fields[field];
        if self.ignores_values_for(description) {
            return Ok(());
        }
        store_value(description, &mut self.record, value).map(|memo| self.keep_memo(field, memo))
    }

    /// `AdsSetRecord`, which leaves the deletion flag alone.
    pub fn set_record(&mut self, record: &[u8]) -> Result<()> {
        if record.len() != self.record.len() {
            let cause = format!("The record has {} bytes, not {}", self.record.len(), record.len());
            return Err(Error::new(ace::AE_INVALID_RECORD_LENGTH, cause));
        }
        self.permit(Action::Change(self.setting()))?;
        self.begin_change()?;
        self.edit.memos.clear();
        let before = self.hooks().map(|_| self.record.clone());
        self.record[1..].copy_from_slice(&record[1..]);
        before.map_or(Ok(()), |before| self.restore_hidden_fields(&before))?;
        if self.layout.is_adt { self.copy_foreign_memos() } else { Ok(()) }
    }

    /// What a new row holds.
    pub fn blank_record(&self) -> Result<Vec<u8>> {
        Ok(self.table().map_or(&self.layout, |table| table.layout()).blank_record())
    }

    #[inline]
    fn ignores_values_for(&self, field: &Field) -> bool {
        field.kind.is_automatic() && !(field.kind == T::AutoInc && self.edit.takes_autoincrements)
    }

    pub(crate) fn is_visual(&self) -> bool {
        match self.table() {
            Some(table) => matches!(table.options().table_type, TableType::Vfp | TableType::Adt),
            None => self.mirror().is_none_or(|mirror| mirror.shape.is_visual),
        }
    }

    pub(crate) fn check_input(&self, field: usize, input: &Input) -> Result<()> {
        let field = &self.layout.fields[field];
        match *input {
            Input::Money(_) if !self.is_visual() => {
                Err(Error::new(ace::AE_INVALID_TABLETYPE, "This table type has no money"))
            }
            Input::Null if self.is_visual() && !field.is_nullable => {
                Err(Error::new(ace::AE_NOT_VFP_NULLABLE_FIELD, format!("Field {}", field.name.escape_ascii())))
            }
            Input::Binary { total, offset, bytes, .. } if u64::from(offset) + bytes.len() as u64 > total.into() => {
                let cause = format!("{} bytes at offset {offset} are not within a value of {total}", bytes.len());
                input.check_type(field).and(Err(Error::new(ace::AE_INVALID_BINARY_OFFSET, cause)))
            }
            _ => input.check_type(field),
        }
    }

    pub(crate) fn encoder<'d>(&self, dates: &'d DateFormat) -> Encoder<'d> {
        Encoder { charset: self.charset, code_page: self.client_code_page(), dates }
    }

    #[inline]
    pub(crate) fn keep_memo(&mut self, field: usize, memo: Option<Memo>) {
        let Some(memo) = memo else { return };
        let field = &self.layout.fields[field];
        self.edit.memos.retain(|(pending, _)| pending.offset != field.offset);
        self.edit.memos.push((field.clone(), memo));
    }

    /// A piece changes its part of a value that has the total length already.
    fn set_piece(&mut self, field: usize, kind: T, total: usize, offset: usize, piece: &[u8]) -> Result<()> {
        let at = self.layout.fields[field].offset;
        let mut bytes = match self.edit.memos.iter_mut().find(|(pending, _)| pending.offset == at) {
            Some((_, memo)) if memo.bytes.len() == total => std::mem::take(&mut memo.bytes),
            _ if piece.len() == total => Vec::new(),
            _ => self.memo_bytes(field)?.to_vec(),
        };
        bytes
            .try_reserve_exact(total.saturating_sub(bytes.len()))
            .map_err(|_| Error::new(ace::AE_ALLOCATION_FAILED, format!("No memory for a value of {total} bytes")))?;
        bytes.resize(total, 0);
        bytes[offset..offset + piece.len()].copy_from_slice(piece);
        self.layout.fields[field].store(&mut self.record, &Cell::Blank)?;
        self.keep_memo(field, Some(Memo { bytes, marked_as: Some(kind) }));
        Ok(())
    }
}

/// Puts a value in the record, or gives it back if the field lives in the memo file.
pub fn store_value(field: &Field, record: &mut [u8], value: &Value) -> Result<Option<Memo>> {
    let cell = match *value {
        Value::Bytes(ref bytes) => return store_bytes(field, record, bytes[..].into()),
        Value::Null => Cell::Null,
        Value::Logical(value) => Cell::Logical(value),
        Value::Number(value) => Cell::Number(value),
        Value::Double(value) => Cell::Double(value),
        Value::Date(value) => Cell::Date(value),
        Value::Time(value) => Cell::Time(value),
        Value::Timestamp(value) => Cell::Timestamp(value),
    };
    field.store(record, &cell)?;
    Ok(field.kind.is_in_memo_file().then(Memo::default))
}
