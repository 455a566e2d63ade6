//! The current row's fields, converted as the API's getters convert them. Fields are indexes into the layout.

mod memos;
mod scalars;
mod text;

use apace_storage::{Cell, CellFormat, Field};
use apace_value::{Error, FieldType, Result, ace};
pub(crate) use scalars::{has_date, has_time, is_number};
pub use text::{FieldText, Trim};

use crate::Cursor;

impl Cursor {
    #[inline]
    pub fn cell(&self, field: usize) -> Result<Cell<'_>> {
        Ok(self.layout.cell(field, self.record()?))
    }

    /// `AdsGetFieldRaw`, which needs no current row.
    pub fn get_raw(&self, field: usize) -> &[u8] {
        self.layout.fields[field].bytes(&self.record)
    }

    /// `AdsIsNull`.
    pub fn is_null(&self, field: usize) -> Result<bool> {
        if self.layout.blank_is_null || self.layout.is_adt {
            self.is_empty(field)
        } else {
            Ok(matches!(self.cell(field)?, Cell::Null))
        }
    }

    /// `AdsIsEmpty`.
    pub fn is_empty(&self, field: usize) -> Result<bool> {
        use CellFormat as F;
        let record = self.record()?;
        let unwritten = self.mirror().and_then(|mirror| mirror.unwritten_memos.iter().find(|memo| memo.0 == field));
        let field = &self.layout.fields[field];
        let bytes = field.bytes(record);
        let consists_of = |fillers: &[u8]| bytes.iter().all(|byte| fillers.contains(byte));
        Ok(match field.format {
            _ if field.null_bit.is_some_and(|bit| bit.is_set(record)) => false,
            _ if let Some(pending) = self.edit.pending_memo(field) => pending.bytes.is_empty(),
            _ if let Some(&(_, is_empty)) = unwritten => is_empty,
            F::Text if field.kind == FieldType::NChar => bytes.chunks(2).all(|unit| unit == b" \0"),
            F::Text | F::Date8 | F::Logical => consists_of(b" "),
            // Shapefile writers fill a number with asterisks, or with NULs, to say that it has no value.
            F::Number => consists_of(b" *\0"),
            F::Int32 | F::Double | F::Money => consists_of(b"\0"),
            F::FoxVarying(_) => field.cell(record) == Cell::Bytes(b""),
            _ => matches!(field.cell(record), Cell::Null | Cell::Blank),
        })
    }

    /// The cell of a field that `getter` accepts. A wrong type is reported before a missing row.
    #[inline]
    fn typed_cell(&self, field: usize, getter: &str, accepts: impl Fn(FieldType) -> bool) -> Result<Cell<'_>> {
        let description = &self.layout.fields[field];
        if accepts(description.kind) { self.cell(field) } else { Err(wrong_type(description, getter)) }
    }
}

#[cold]
fn wrong_type(field: &Field, wanted: &str) -> Error {
    let (name, kind) = (field.name.escape_ascii(), field.kind);
    Error::new(ace::AE_INVALID_FIELD_TYPE, format!("Field {name} has type {kind:?}, and cannot be read as {wanted}"))
}
