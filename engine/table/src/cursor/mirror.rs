//! For a client: a cursor that shows the row of one on a server. Getters and setters work on it, and nothing else.

use std::sync::Arc;

use apace_storage::{Cell, CellFormat, Layout, Memo};
use apace_value::{Charset, CodePage, DateFormat, Error, Result};

use super::{Source, Spot};
use crate::order::{Order, RowSet};
use crate::{Cursor, Input, Settable};

/// The code of an error that no program sees: the server must be asked.
pub const NOT_MIRRORED: u32 = 0x7fff_0000;

/// All that getters and setters need to know besides the row.
pub struct Shape {
    pub layout: Arc<Layout>,
    pub charset: Charset,
    /// Of the text that the narrow getters give.
    pub code_page: CodePage,
    /// Otherwise it is a static result.
    pub is_table: bool,
    /// Whether it has money and NULL, as Visual FoxPro's tables and ADTs do.
    pub is_visual: bool,
}

pub struct Mirror {
    pub shape: Shape,
    /// Those of the current row that have come, by field.
    pub memos: Vec<(usize, Memo)>,
    /// As [`Cursor::unwritten_memos`] gives them on the server.
    pub unwritten_memos: Vec<(usize, bool)>,
    pub settable: Settable,
    pub has_pending_change: bool,
    /// The field whose memo a getter has lacked last.
    pub missed: Option<usize>,
    /// For each field, whether a getter has wanted its memo.
    pub wanted: Vec<bool>,
    /// The field whose memo the cursor has at hand.
    loaded: Option<usize>,
}

pub(super) fn not_mirrored() -> Error {
    Error::new(NOT_MIRRORED, "")
}

impl Cursor {
    pub fn shape(&self) -> Shape {
        let (layout, code_page, is_visual) = (self.layout.clone(), self.client_code_page(), self.is_visual());
        Shape { layout, charset: self.charset, code_page, is_table: self.table().is_some(), is_visual }
    }

    pub fn mirror_of(shape: Shape) -> Self {
        let (layout, charset, wanted) = (shape.layout.clone(), shape.charset, vec![false; shape.layout.fields.len()]);
        let (memos, unwritten_memos, settable, has_pending_change, missed, loaded) = Default::default();
        let mirror = Mirror { shape, memos, unwritten_memos, settable, has_pending_change, missed, wanted, loaded };
        Self::new(Order::new(RowSet::All, 0), Source::Mirror(Box::new(mirror)), layout, charset, true)
    }

    #[inline]
    pub fn mirror(&self) -> Option<&Mirror> {
        if let Source::Mirror(mirror) = &self.source { Some(mirror) } else { None }
    }

    #[inline]
    pub fn mirror_mut(&mut self) -> Option<&mut Mirror> {
        if let Source::Mirror(mirror) = &mut self.source { Some(mirror) } else { None }
    }

    /// Gives the mirror, for the row's memos.
    #[inline]
    pub fn show(&mut self, spot: Spot, record: &[u8]) -> Option<&mut Mirror> {
        self.take_spot(spot);
        self.record.copy_from_slice(record);
        self.edit.forget_memos();
        let mirror = self.mirror_mut()?;
        mirror.memos.clear();
        mirror.loaded = None;
        Some(mirror)
    }

    pub(crate) fn load_mirrored_memo(&mut self, field: usize) -> Result<()> {
        let description = &self.layout.fields[field];
        let is_stored = matches!(self.cell(field)?, Cell::Memo(_)) || description.format == CellFormat::OldVarchar;
        let Source::Mirror(mirror) = &mut self.source else { return Ok(()) };
        if let Some(own) = self.edit.pending_memo(description) {
            (self.memo.1, mirror.loaded) = (own.clone(), None);
            return Ok(());
        }
        mirror.wanted[field] = true;
        if mirror.loaded != Some(field) {
            self.memo.1 = match mirror.memos.iter().find(|memo| memo.0 == field) {
                Some((_, memo)) => memo.clone(),
                None if is_stored || mirror.unwritten_memos.iter().any(|memo| memo.0 == field) => {
                    mirror.missed = Some(field);
                    return Err(not_mirrored());
                }
                None => Memo::default(),
            };
            mirror.loaded = Some(field);
        }
        Ok(())
    }

    /// After any error, the server's cursor must run the setter and show its row again.
    #[cold]
    pub(crate) fn set_mirrored(&mut self, field: usize, input: Input, dates: &DateFormat) -> Result<()> {
        let settable = self.mirror().map(|mirror| &mirror.settable).filter(|own| own.fields.get(field) == Some(&true));
        let may_refuse_null =
            settable.filter(|_| !matches!(input, Input::Binary { .. })).ok_or_else(not_mirrored)?.may_refuse_null;
        self.record()?;
        self.check_input(field, &input)?;
        let description = &self.layout.fields[field];
        let memo = self.encoder(dates).store(description, &mut self.record, input)?;
        if may_refuse_null && memo.is_none() && description.cell(&self.record) == Cell::Null {
            return Err(not_mirrored());
        }
        self.keep_memo(field, memo);
        self.mirror_mut().into_iter().for_each(|mirror| mirror.has_pending_change = true);
        Ok(())
    }
}
