//! The steps and getters of a loop over rows, where they need no file, no expression and no floating point.
//!
//! A static result's getters read its columns, so a quick step builds no record. Before any call that is not in this
//! file, the cursor's user must call [`Cursor::build_record`].

use apace_storage::{CellFormat, Field};
use apace_value::{Charset, FieldType, POWERS_OF_TEN};

use super::{Cursor, Position, Source};

/// The most decimals whose power of ten is an `i32`.
const MOST_DECIMALS: u16 = 9;

const DOUBLES_AHEAD: usize = 512;

/// A field's values from some row on. Dividing many at once costs far less than dividing each when it is asked for.
#[derive(Default)]
pub(super) struct Doubles {
    first_row: u32,
    values: Vec<f64>,
}

#[inline(always)]
fn units_in_one(field: &Field) -> Option<i32> {
    match field.kind {
        FieldType::Numeric if field.decimals <= MOST_DECIMALS => {
            Some(POWERS_OF_TEN[usize::from(field.decimals)] as i32)
        }
        FieldType::Integer | FieldType::AutoInc => Some(1),
        _ => None,
    }
}

impl Cursor {
    /// A skip by one in natural order. False if it has done nothing.
    #[inline(always)]
    pub fn step_quickly(&mut self) -> bool {
        let Position::On { place, .. } = self.position else { return false };
        if self.has_pending_change() || self.filters.hide_rows() || self.has_writes_to_follow() {
            return false;
        }
        let Some(place) = self.order.next_unmasked(place) else { return false };
        let row = self.order.row_at(place);
        match &mut self.source {
            Source::Result(rows) if rows.has_at_hand(row) => self.is_record_due = true,
            Source::Table(table, batch) => {
                let Some(record) = batch.serve(table.file(), row, self.record.len()) else { return false };
                if self.layout.is_deleted(record) && (!self.shows_deleted || table.file().is_placeholder(record)) {
                    return false;
                }
                self.record.copy_from_slice(record);
            }
            _ => return false,
        }
        (self.position, self.memo.0, self.is_row_gone, self.is_found) =
            (Position::On { place, row }, None, false, false);
        true
    }

    #[inline(always)]
    pub fn is_record_due(&self) -> bool {
        self.is_record_due
    }

    /// A failure is reported by the calls that read the row.
    pub fn build_record(&mut self) {
        if let (true, Source::Result(rows), Position::On { row, .. }) =
            (std::mem::take(&mut self.is_record_due), &mut self.source, self.position)
            && let Err(cause) = rows.read_row(row, &mut self.record)
        {
            (self.is_row_gone, self.unbuilt_for) = (true, Some(cause));
        }
    }

    /// The units of a short number, and how many of them make 1. `None` says nothing: the other getters have the answer.
    #[inline(always)]
    pub fn short_number(&self, field: usize) -> Option<(i32, i32)> {
        let (row, description) = (self.current_row()?, &self.layout.fields[field]);
        let power = units_in_one(description)?;
        let units = match &self.source {
            Source::Result(rows) if self.is_record_due => rows.short_units(row, field, 1).first().copied(),
            _ if description.format == CellFormat::AdtInt32 => {
                Some(i32::from_le_bytes(*description.bytes(&self.record).first_chunk()?))
                    .filter(|&units| units != i32::MIN)
            }
            _ => description.short_number(&self.record),
        };
        Some((units?, power))
    }

    /// What [`Self::convert_ahead`] has made for the current row.
    #[inline(always)]
    pub fn converted_double(&self, field: usize) -> Option<f64> {
        let doubles = self.doubles.get(field)?;
        doubles.values.get(self.current_row()?.wrapping_sub(doubles.first_row) as usize).copied()
    }

    /// For a row whose record is due, and those after it. This one does use floating point.
    pub fn convert_ahead(&mut self, field: usize) -> Option<f64> {
        let (first_row, power) = (self.current_row()?, f64::from(units_in_one(&self.layout.fields[field])?));
        let (Source::Result(rows), true) = (&self.source, self.is_record_due) else { return None };
        self.doubles.resize_with(self.layout.fields.len(), Doubles::default);
        let doubles = &mut self.doubles[field];
        doubles.first_row = first_row;
        doubles.values.clear();
        doubles
            .values
            .extend(rows.short_units(first_row, field, DOUBLES_AHEAD).iter().map(|&units| f64::from(units) / power));
        doubles.values.first().copied()
    }

    /// A char field's padded value, if it needs no conversion. `None` says nothing.
    #[inline(always)]
    pub fn plain_text(&self, field: usize) -> Option<&[u8]> {
        let (row, description) = (self.current_row()?, &self.layout.fields[field]);
        if description.kind != FieldType::Char || self.charset != Charset::Ansi || description.null_bit.is_some() {
            return None;
        }
        let text = match &self.source {
            Source::Result(rows) if self.is_record_due => rows.text(row, field)?,
            _ => description.bytes(&self.record),
        };
        // In an ADT, NULs stand for NULL.
        (text.len() == description.width && *text.first()? != 0).then_some(text)
    }
}
