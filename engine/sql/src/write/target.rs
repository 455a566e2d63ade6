//! Takes computed rows to a table, through the one write path.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use apace_columns::{Batch, TableScan, cell_value, check_watch, field_type};
use apace_expr::{Class, Value, trim_blanks};
use apace_table::{Cursor, Input, Table, WritableCatalog};
use apace_value::{Decimal, Error, FieldType as T, Result, ace};

use super::staged::Staged;
use crate::Options;
use crate::bind::Context;
use crate::bind::row_identity::RowIds;
use crate::bind::write::{Assignment, Update, Values};
use crate::plan::Plan;

/// How long a statement waits for a row that another user has locked.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_PAUSE: Duration = Duration::from_millis(1);

pub struct Target<'a> {
    cursor: Cursor,
    row_ids: RowIds,
    /// The field of that type.
    row_version: Option<usize>,
    tables: &'a dyn WritableCatalog,
    options: &'a Options,
    pub changed: u32,
}

impl<'a> Target<'a> {
    pub fn new(table: &Table, context: &Context<'a>) -> Result<Self> {
        let tables = context.catalog.writable()?;
        apace_table::let_commits_pass();
        Ok(Self {
            cursor: tables.cursor_on(table)?,
            row_ids: RowIds::of(table),
            row_version: table.layout().fields.iter().position(|field| field.kind == T::RowVersion),
            tables,
            options: context.options,
            changed: 0,
        })
    }

    pub fn insert(&mut self, values: &Values, rows: &Staged) -> Result<()> {
        rows.for_each(|batch, row| {
            self.patiently(Cursor::append_record)?;
            // A trigger's inserts come later than this one.
            let (tables, drawn) = (self.tables, self.cursor.last_autoincrement());
            tables.note_row_id(self.row_ids.of_record(self.cursor.record_number()));
            if drawn != 0 {
                tables.note_autoincrement(drawn);
            }
            let written = self.write(values, batch, row);
            if self.cursor.last_autoincrement() != drawn {
                tables.note_autoincrement(self.cursor.last_autoincrement());
            }
            written
        })
    }

    /// `rows` came from `plan`. A row that a join finds twice is changed once.
    pub fn update(&mut self, plan: &Plan, update: &Update, rows: &Staged) -> Result<()> {
        let mut done = HashSet::new();
        let may_repeat = !matches!(plan, Plan::Scan(_)) && !matches!(plan.inputs(), [Plan::Scan(_)]);
        rows.for_each(|batch, row| {
            let numbers = batch.column(update.number);
            let number = numbers.units(row) as u32;
            if numbers.is_null(row) || may_repeat && !done.insert(number) {
                return Ok(());
            }
            self.cursor.go_to_record(number)?;
            // Another user may have deleted an ADT's row since the scan.
            self.patiently(|row| row.begin_change().or_else(|error| row.is_on_free_row().then_some(()).ok_or(error)))?;
            if !self.cursor.has_pending_change() {
                return Ok(());
            }
            let changed = self.change_locked_row(plan, update, batch, row);
            if self.cursor.has_pending_change() { changed.and(self.cursor.cancel_update()) } else { changed }
        })
    }

    /// Another user may have changed the row since the scan. The statement then runs again on that row alone.
    fn change_locked_row(&mut self, plan: &Plan, update: &Update, batch: &Batch, row: usize) -> Result<()> {
        let is_deleted = self.cursor.is_deleted()?;
        let mut is_as_seen = (self.options.show_deleted || !is_deleted)
            && update.mark.is_none_or(|mark| batch.column(mark).value(row).is_true() == is_deleted);
        for seen in &update.seen {
            is_as_seen = is_as_seen && self.holds(seen, batch, row)?;
        }
        if is_as_seen {
            return self.write(&update.values, batch, row);
        }
        let mut plan = plan.clone();
        narrow(&mut plan, update, self.cursor.record_number())?;
        Staged::for_update(plan, update)?.for_each(|batch, row| {
            let is_due = self.cursor.has_pending_change() && !batch.column(update.number).is_null(row);
            if is_due { self.write(&update.values, batch, row) } else { Ok(()) }
        })
    }

    /// Whether the current row's field surely has that value.
    fn holds(&mut self, seen: &Assignment, batch: &Batch, row: usize) -> Result<bool> {
        let (layout, column) = (self.cursor.layout().clone(), batch.column(seen.slot));
        let (field, seen_value) = (&layout.fields[seen.field], column.value(row));
        if field.kind.is_in_memo_file() && !seen_value.is_null() {
            return Ok(self.cursor.memo_bytes(seen.field)? == seen_value.bytes());
        }
        Ok(match (cell_value(field, field_type(field), field.cell(self.cursor.record()?))?, seen_value) {
            (None, value) => column.is_blank(row) || !layout.blank_is_null && !value.is_null() && value.is_empty(),
            (Some(Value::Bytes(now)), Value::Bytes(seen)) if field.kind == T::Char => {
                trim_blanks(&now) == trim_blanks(&seen)
            }
            (Some(now), seen) => now == seen && !column.is_blank(row),
        })
    }

    /// Finishes the pending change, or else drops it. A value that is cut to fit is written, and reported when the script ends.
    fn write(&mut self, values: &Values, batch: &Batch, row: usize) -> Result<()> {
        let mut cut = None;
        let stored = values.fields.iter().try_for_each(|assignment| {
            match self.store(
                values,
                assignment,
                &batch.column(assignment.slot).value(row),
                batch.column(assignment.slot).is_blank(row),
            ) {
                Err(error) if error.code() == ace::AE_DATA_TRUNCATED && !self.is_adt_binary(assignment.field) => {
                    cut = Some(Error::new(ace::AE_SQL_TRUNCATED, error.detail()));
                    Ok(())
                }
                stored => stored,
            }
        });
        let marked = stored.and_then(|()| values.is_deleted.map_or(Ok(()), |mark| self.cursor.set_deleted(mark)));
        marked.and_then(|()| self.cursor.write_record()).inspect_err(|_| _ = self.cursor.cancel_update())?;
        self.changed += 1;
        if let Some(version) = self.row_version.and_then(|field| self.cursor.get_long_long(field).ok()) {
            self.tables.note_row_version(version);
        }
        cut.into_iter().for_each(|warning| self.tables.note_truncation(warning));
        Ok(())
    }

    fn is_adt_binary(&self, field: usize) -> bool {
        self.cursor.layout().is_adt && matches!(self.cursor.layout().fields[field].kind, T::Raw | T::Varbinary)
    }

    fn store(&mut self, values: &Values, assignment: &Assignment, value: &Value, is_blank: bool) -> Result<()> {
        let (nth, given, dates) = (assignment.field, assignment.value.ty, &self.options.date_format);
        let kind = self.cursor.layout().fields[nth].kind;
        match value {
            // This setter refuses NULL where a Visual FoxPro field cannot hold it.
            Value::Null if kind != T::AutoInc => self.cursor.set(nth, Input::Null, dates),
            Value::Bytes(text) if given.kind.is_unicode() && !kind.is_unicode() => {
                let units: Vec<u16> = text.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)).collect();
                self.cursor.set(nth, Input::StringWide(&units), dates)
            }
            Value::Bytes(text)
                if given.class() == Class::Text
                    && !given.kind.is_unicode()
                    && (kind.is_unicode() || values.charset != *self.cursor.charset()) =>
            {
                self.cursor.set(nth, Input::Field(&values.charset.to_client(text)), dates)
            }
            Value::Number(number) if assignment.is_parameter && matches!(kind, T::Numeric | T::Money) => {
                self.store_cut(nth, *number)
            }
            _ if is_blank => self.cursor.set(nth, Input::Empty, dates),
            _ => self.cursor.set_value(nth, value).map_err(|error| match error.code() {
                ace::AE_VALUE_OVERFLOW if kind == T::Numeric => Error::new(ace::AE_SQL_OUT_OF_RANGE, error.detail()),
                _ => error,
            }),
        }
    }

    fn store_cut(&mut self, field: usize, number: Decimal) -> Result<()> {
        let scale = number.scale.min(field_type(&self.cursor.layout().fields[field]).scale);
        let cut = Value::Number(number.cut_to(scale).map_or(number, |units| Decimal::new(units, scale)));
        self.cursor
            .set_value(field, &cut)
            .map_err(|error| Error::new(ace::AE_SQL_ARITHMETIC_OVERFLOW, error.detail()))?;
        if cut.compare(&Value::Number(number)).is_eq() {
            return Ok(());
        }
        Err(Error::new(ace::AE_DATA_TRUNCATED, format!("{number} has more than the column's {scale} decimals")))
    }

    fn patiently(&mut self, lock: fn(&mut Cursor) -> Result<()>) -> Result<()> {
        let mut since = None;
        loop {
            match lock(&mut self.cursor) {
                Err(error)
                    if error.code() == ace::AE_LOCK_FAILED
                        && since.get_or_insert_with(Instant::now).elapsed() < LOCK_PATIENCE =>
                {
                    check_watch()?;
                    sleep(LOCK_PAUSE);
                }
                locked => return locked,
            }
        }
    }
}

/// Makes the plan read one record of the updated table, from the file.
fn narrow(plan: &mut Plan, update: &Update, record: u32) -> Result<()> {
    match plan {
        Plan::Scan(scan) if scan.inputs.iter().any(|(slot, _)| *slot == update.number) => {
            let rows = TableScan::new(scan.table.file(), scan.table.layout(), scan.inputs.clone(), scan.hides_deleted)?;
            *plan = Plan::Given(std::sync::Arc::new(rows).only_records(vec![record]), plan.slots());
            Ok(())
        }
        Plan::Filter(input, _) | Plan::Project(input, _) => narrow(input, update, record),
        Plan::Product(inputs) | Plan::Chain(inputs) => {
            inputs.iter_mut().try_for_each(|input| narrow(input, update, record))
        }
        Plan::LeftJoin(sides, _) => sides.iter_mut().try_for_each(|side| narrow(side, update, record)),
        _ => Ok(()),
    }
}
