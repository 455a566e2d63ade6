//! Copying a cursor's rows to a new table, or to the end of another.

use std::path::Path;

use apace_storage::{Cell, Draft, Field, FieldDefinition, Files, TableDesign};
use apace_value::{DateFormat, Error, FieldType as T, Result, ace};

use super::input::Encoder;
use super::transfer::Origin;
use crate::{Cursor, OpenOptions, TableType, design_table};

const LONGEST_NAME: usize = 10;

/// Which rows a copy takes. None of them takes a deleted row while such rows are hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopiedRows {
    None,
    All,
    /// Those in the scope of the selected order, whatever the filters.
    InScope,
    /// Those that a walk from the top visits.
    Visible,
}

impl Cursor {
    /// Makes a table of the type that the options name, and leaves it closed.
    pub fn copy_to_new(
        &mut self,
        path: &Path,
        options: OpenOptions,
        rows: CopiedRows,
        dates: &DateFormat,
    ) -> Result<()> {
        let (fields, origins): (Vec<_>, Vec<_>) = self.fields_for(options.table_type, rows)?.into_iter().unzip();
        let mut design = design_table(options, fields, 0)?;
        if let Some(table) = self.table().filter(|table| table.options().table_type == options.table_type) {
            design.code_page_mark = table.file().code_page_mark();
        }
        let mut draft = Draft::create(&Files, &options.table_type.complete(path), &design)?;
        self.fill(&mut draft, &design, &origins, rows, dates)?;
        draft.finish().map(drop)
    }

    /// Appends rows to another table, with the fields that have the same name in both.
    pub fn copy_into(&mut self, target: &mut Cursor, rows: CopiedRows, dates: &DateFormat) -> Result<()> {
        let id = |cursor: &Cursor| cursor.table().map(|table| table.file().id());
        if id(self).is_some() && id(self) == id(target) {
            return Err(Error::new(ace::AE_SAME_TABLE, ""));
        }
        let layout = target.layout.clone();
        let origin = |field: &Field| match self.layout.field_named(&field.name) {
            Some(from) if field.kind != T::AutoInc || target.edit.takes_autoincrements => Origin::Field(from),
            _ => Origin::Nothing,
        };
        let origins: Vec<Origin> = layout.fields.iter().map(origin).collect();
        let encoder = target.encoder(dates);
        target.writable_file()?;
        self.for_each_row(rows, |source| {
            target.append_record()?;
            layout.set_deleted(&mut target.record, source.is_deleted()?);
            for (nth, field) in layout.fields.iter().enumerate() {
                let memo = source.transfer(origins[nth], field, &mut target.record, &encoder)?;
                target.keep_memo(nth, memo);
            }
            target.write_record()
        })
    }

    pub(super) fn fill(
        &mut self,
        draft: &mut Draft,
        design: &TableDesign,
        origins: &[Origin],
        rows: CopiedRows,
        dates: &DateFormat,
    ) -> Result<()> {
        let (layout, encoder): (_, Encoder) = (draft.layout().clone(), self.encoder(dates));
        let (blank, mut record) = (layout.blank_record(), Vec::new());
        let mut counters: Vec<_> = design.fields.iter().map(|field| field.counter).collect();
        let mut row_version = 0;
        self.for_each_row(rows, |source| {
            record.clone_from(&blank);
            layout.set_deleted(&mut record, source.is_deleted()?);
            for ((field, &origin), counter) in layout.fields.iter().zip(origins).zip(&mut counters) {
                let memo = source.transfer(origin, field, &mut record, &encoder)?;
                memo.map_or(Ok(()), |memo| draft.push_memo(field, &mut record, &memo))?;
                if field.kind == T::RowVersion {
                    row_version += 1;
                    field.store(&mut record, &Cell::Integer(row_version))?;
                } else if field.kind == T::AutoInc {
                    if origin == Origin::Nothing || field.cell(&record) == Cell::Null {
                        field.store(&mut record, &Cell::Integer(counter.next.into()))?;
                    }
                    if let Cell::Integer(value) = field.cell(&record) {
                        counter.next = counter.next.max((value as i32).saturating_add(counter.step.into()));
                    }
                }
            }
            draft.push(&record)
        })?;
        if row_version > 0 {
            draft.set_row_version(row_version)?;
        }
        counters.iter().enumerate().try_for_each(|(field, counter)| draft.set_counter(field, counter.next))
    }

    /// Leaves the cursor at EOF.
    fn for_each_row(&mut self, rows: CopiedRows, mut visit: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if rows == CopiedRows::None {
            return Ok(());
        }
        self.write_record()?;
        match rows {
            CopiedRows::All | CopiedRows::InScope if let Some(table) = self.table() => {
                let (ordered, natural) = match self.is_in_index_order() {
                    true => (self.records_in_order(rows == CopiedRows::InScope)?, 0),
                    false => (Vec::new(), table.file().snapshot()?.rows),
                };
                for number in ordered.into_iter().chain(1..=natural) {
                    self.go_to_record(number)?;
                    if self.shows_deleted() || !self.is_deleted()? {
                        visit(self)?;
                    }
                }
                return self.go_eof();
            }
            _ => self.go_top()?,
        }
        while !self.is_at_eof() {
            visit(self)?;
            self.skip(1)?;
        }
        Ok(())
    }

    /// A field as it is now, with the state of its counter.
    pub(super) fn definition_of(&self, field: &Field) -> Result<FieldDefinition> {
        let mut definition = FieldDefinition::like(field);
        if let Some(file) = self.table().map(|table| table.file())
            && let Some(nth) = file.layout().fields.iter().position(|own| own.offset == field.offset)
        {
            definition.counter = file.counter(nth)?.unwrap_or(definition.counter);
        }
        Ok(definition)
    }

    /// The fields of a table of that type that hold this cursor's values.
    fn fields_for(&self, target: TableType, rows: CopiedRows) -> Result<Vec<(FieldDefinition, Origin)>> {
        let is_same_type = self.table().is_some_and(|table| table.options().table_type == target);
        let mut fields: Vec<(FieldDefinition, Origin)> = Vec::new();
        for (nth, field) in self.layout.fields.iter().enumerate() {
            let mut definition = self.definition_of(field)?;
            if rows == CopiedRows::None {
                definition.counter.next = 1;
            }
            if target == TableType::Adt {
                fields.push((for_adt(definition, self.layout.is_adt || self.table().is_none()), Origin::Field(nth)));
                continue;
            }
            let (kind, length, decimals) = match field.kind {
                T::Short if self.layout.is_adt => stand_in(field, false, false),
                // The vendor's engine counts the two bytes of the length too.
                T::Varchar | T::Varbinary if self.layout.is_adt => {
                    stand_in(&Field { length: field.width as u32, ..field.clone() }, target == TableType::Vfp, false)
                }
                _ => stand_in(field, target == TableType::Vfp, is_same_type),
            };
            let is_nullable = target == TableType::Vfp && field.is_nullable && kind != T::AutoInc;
            let origin = if field.kind == T::Time { Origin::TimeOf(nth) } else { Origin::Field(nth) };
            fields.push((FieldDefinition { kind, length, decimals, is_nullable, ..definition }, origin));
            if matches!(field.kind, T::Timestamp | T::ModTime) && kind == T::Date {
                fields.push((FieldDefinition::new(b"", T::Numeric, 10, 0), Origin::TimeOf(nth)));
            }
        }
        if target == TableType::Adt {
            return Ok(fields);
        }
        for nth in 0..fields.len() {
            let (earlier, [(field, _), ..]) = fields.split_at_mut(nth) else { break };
            field.name.truncate(LONGEST_NAME);
            field.name.iter_mut().filter(|byte| !byte.is_ascii_alphanumeric()).for_each(|byte| *byte = b'_');
            let is_taken = earlier.iter().any(|(other, _)| other.name.eq_ignore_ascii_case(&field.name));
            if is_taken || field.name.first().is_none_or(u8::is_ascii_digit) {
                field.name = format!("FIELD{}", nth + 1).into();
            }
        }
        Ok(fields)
    }
}

/// An ADT's number has a place for the sign.
fn for_adt(field: FieldDefinition, is_from_adt: bool) -> FieldDefinition {
    let length = match field.kind {
        T::Numeric if !is_from_adt => (field.length + 1).max(u32::from(field.decimals) + 2).min(32),
        _ => field.length,
    };
    FieldDefinition { length, is_nullable: false, is_binary: false, ..field }
}

/// The type, length and decimals that hold a field's values. Another table type gets the classic types where it can.
fn stand_in(field: &Field, is_visual: bool, is_same_type: bool) -> (T, u32, u16) {
    let (length, decimals) = (field.length, field.decimals);
    let keeps_binary_numbers = is_visual || is_same_type;
    match field.kind {
        T::Numeric => {
            (T::Numeric, length.max(if decimals > 0 { u32::from(decimals) + 2 } else { 1 }).min(32), decimals.min(30))
        }
        T::Short if is_visual => (T::Integer, 4, 0),
        T::Short => (T::Numeric, 6, 0),
        T::Integer if !keeps_binary_numbers => (T::Numeric, 11, 0),
        T::AutoInc if !is_visual => (T::Numeric, 10, 0),
        T::Time => (T::Numeric, 10, 0),
        T::LongLong => (T::Numeric, 20, 0),
        T::RowVersion => (T::Numeric, 19, 0),
        T::Double | T::CurDouble if keeps_binary_numbers => (T::Double, 8, decimals),
        T::Double | T::CurDouble => (T::Numeric, 15 + u32::from(decimals.min(17)), decimals.min(17)),
        T::Money if !is_visual => (T::Numeric, 23, 4),
        T::CompactDate if is_visual || !is_same_type => (T::Date, 8, 0),
        T::Timestamp | T::ModTime => (if is_visual { T::Timestamp } else { T::Date }, 8, 0),
        T::Varchar | T::Varbinary if !is_visual || length > 254 => (T::Char, length, 0),
        T::CiChar | T::Raw => (T::Char, length, 0),
        kind => (kind, length, decimals),
    }
}
