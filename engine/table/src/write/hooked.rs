//! The write path's calls to a dictionary's [`Hooks`].

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_expr::Expr;
use apace_storage::{Cell, CellFormat, Field, Layout, find_path};
use apace_value::{CodePage, DateFormat, Error, Result, ace};

use super::Pending;
use super::input::{Encoder, Input};
use crate::{Action, Cursor, Event, Hooks, Table};

/// One row's change, on its way to the files.
pub struct RowWrite<'a> {
    pub event: Event,
    /// It is on the row. Its layout may lack fields that the table's has.
    pub cursor: &'a mut Cursor,
    pub(super) pending: Pending,
}

impl RowWrite<'_> {
    pub fn record_number(&self) -> u32 {
        self.pending.row + 1
    }

    /// For an insert, the defaults. Its memos can be read until [`Self::perform`].
    pub fn old_record(&self) -> &[u8] {
        &self.cursor.edit.stored
    }

    pub fn new_record(&self) -> &[u8] {
        &self.cursor.record
    }

    pub fn is_changed(&self, field: &Field) -> bool {
        let (old, new) = (self.old_record(), self.new_record());
        self.cursor.edit.pending_memo(field).is_some()
            || field.bytes(old) != field.bytes(new)
            || field.null_bit.is_some_and(|bit| bit.is_set(old) != bit.is_set(new))
    }

    pub fn is_null(&self, field: &Field) -> bool {
        let has_memo = self.cursor.edit.pending_memo(field).is_some_and(|memo| !memo.bytes.is_empty());
        !has_memo && field.cell(self.new_record()) == Cell::Null
    }

    /// Writes the row, and frees its implicit lock. After a failure the change is still pending.
    pub fn perform(&mut self) -> Result<()> {
        self.cursor.write_pending(self.pending)
    }

    /// After [`Self::perform`]: gives fields that lie in the record their old values again, and calls no hook.
    pub fn restore(&mut self, fields: &[(&Field, Cell)]) -> Result<()> {
        self.cursor.begin_change()?;
        let stored = fields.iter().try_for_each(|(field, cell)| field.store(&mut self.cursor.record, cell));
        stored.and_then(|()| self.perform()).inspect_err(|_| _ = self.cursor.cancel_update())
    }
}

/// A hidden field has no bytes, and so is NULL to every getter.
pub(crate) fn check_none_hidden(expr: &Expr, layout: &Layout) -> Result<()> {
    let is_hidden = |field: &Field| field.width == 0 && field.format == CellFormat::AdtRaw;
    match expr.any(&|part| part.as_column().and_then(|slot| layout.fields.get(slot)).is_some_and(is_hidden)) {
        true => Err(Error::new(ace::AE_RIGHT_NOT_GRANTED, "The expression names a field that the user may not read")),
        false => Ok(()),
    }
}

impl Table {
    /// Puts text in a field of the caller's record, as `AdsSetField` would.
    pub fn store_text(&self, field: &Field, record: &mut [u8], text: &[u8], dates: &DateFormat) -> Result<()> {
        let encoder = Encoder { charset: *self.charset(), code_page: CodePage::WINDOWS_1252, dates };
        encoder.store(field, record, Input::Field(text)).map(drop)
    }
}

impl Cursor {
    #[inline]
    pub fn hooks(&self) -> Option<&Arc<dyn Hooks>> {
        self.edit.hooks.as_ref()
    }

    pub(crate) fn take_up_hooks(&mut self) -> Result<()> {
        self.edit.hooks = self.table().and_then(|table| table.hooks().cloned());
        self.open_listed_indexes()
    }

    /// From now on the cursor writes past the dictionary. Its indexes stay open.
    pub fn drop_hooks(&mut self) {
        self.edit.hooks = None;
    }

    /// Whether the user has fewer rights on some field than on the table.
    pub fn has_column_limits(&self) -> bool {
        let (Some(hooks), Some(table)) = (self.hooks(), self.table()) else { return false };
        table.layout().fields.iter().any(|field| hooks.rights(Some(field)) != hooks.rights(None))
    }

    /// From now on, the fields that the user may not read are NULL.
    pub fn hide_fields(&mut self) {
        let Some(hooks) =
            self.edit.hooks.as_ref().filter(|hooks| self.layout.fields.iter().any(|field| hooks.hides(field)))
        else {
            return;
        };
        for field in Arc::make_mut(&mut self.layout).fields.iter_mut().filter(|field| hooks.hides(field)) {
            (field.width, field.format, field.null_bit, field.is_nullable) = (0, CellFormat::AdtRaw, None, true);
        }
    }

    /// The current row as it is stored, with the fields blank that the user may not read.
    pub fn visible_record(&self) -> Result<Cow<'_, [u8]>> {
        let mut record = Cow::Borrowed(self.record()?);
        if let (Some(hooks), Some(table)) = (self.hooks(), self.table()) {
            for field in table.layout().fields.iter().filter(|field| hooks.hides(field)) {
                field.store(record.to_mut(), &Cell::Blank)?;
            }
        }
        Ok(record)
    }

    /// A record that a program was shown has them blank.
    pub(super) fn restore_hidden_fields(&mut self, before: &[u8]) -> Result<()> {
        let (Some(hooks), layout) = (self.hooks().cloned(), self.own_table()?.layout().clone()) else { return Ok(()) };
        for field in layout.fields.iter().filter(|field| hooks.hides(field)) {
            field.store(&mut self.record, &field.cell(before))?;
        }
        Ok(())
    }

    fn open_listed_indexes(&mut self) -> Result<()> {
        let Some(listed) = self.hooks().map(|hooks| hooks.index_files()).transpose()? else { return Ok(()) };
        if listed != self.edit.listed_indexes {
            listed.iter().try_for_each(|path| self.open_index(path).map(drop))?;
            self.edit.listed_indexes = listed;
        }
        Ok(())
    }

    /// Whether the dictionary lists the index file, which must then follow every write.
    pub(crate) fn keeps_index(&self, path: &Path) -> bool {
        let listed = self.hooks().and_then(|hooks| hooks.index_files().ok()).unwrap_or_default();
        listed.iter().filter_map(|listed| find_path(listed)).any(|listed: PathBuf| listed == path)
    }

    #[inline]
    pub(crate) fn permit(&mut self, action: Action) -> Result<()> {
        let Some(hooks) = self.hooks() else { return Ok(()) };
        hooks.permit(action)?;
        if self.has_pending_change() { Ok(()) } else { self.open_listed_indexes() }
    }

    /// An index that is made on an SQL cursor is that cursor's own.
    pub(crate) fn note_orders(&mut self, made: Option<&Path>) -> Result<()> {
        let made = made.filter(|_| self.edit.live.is_none());
        self.hooks().cloned().map_or(Ok(()), |hooks| hooks.note_orders(self, made))
    }

    /// What setters are doing to the current row.
    pub(crate) fn setting(&self) -> Event {
        if self.edit.pending.is_some_and(|pending| pending.is_new) { Event::Insert } else { Event::Update }
    }

    /// Runs a setter between the dictionary's checks.
    #[cold]
    pub(super) fn set_checked(&mut self, field: usize, set: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (layout, Some(hooks)) = (self.layout.clone(), self.hooks().cloned()) else { return set(self) };
        let field = &layout.fields[field];
        self.permit(Action::Set(self.setting(), field))?;
        if field.width == 0 {
            let cause = format!("The user may not read field {}", field.name.escape_ascii());
            return Err(Error::new(ace::AE_COLUMN_PERMISSION_DENIED, cause));
        }
        let before = self.has_pending_change().then(|| self.record.clone());
        let outcome = set(self);
        // Text that is too long is stored cut.
        let is_stored = outcome.as_ref().err().is_none_or(|error| error.code() == ace::AE_DATA_TRUNCATED);
        if is_stored && let Err(refusal) = hooks.check_field(field, &self.record) {
            self.record.copy_from_slice(before.as_ref().unwrap_or(&self.edit.stored));
            return Err(refusal);
        }
        outcome
    }

    #[inline(never)]
    pub(super) fn write_through(&mut self, hooks: Arc<dyn Hooks>, pending: Pending) -> Result<()> {
        let event = match (pending.is_new, self.layout.is_deleted(&self.record)) {
            (true, _) => Event::Insert,
            (false, true) if !self.layout.is_deleted(&self.edit.stored) => Event::Delete,
            (false, _) => Event::Update,
        };
        let file = self.own_table()?.file().id();
        super::loan::withheld(file, pending.row, || hooks.write(&mut RowWrite { event, cursor: self, pending }))?;
        if self.has_pending_change() { self.cancel_update() } else { Ok(()) }
    }
}
