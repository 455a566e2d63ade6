//! A static result as a cursor. Its rows stay in columns, and a record is built when the cursor reaches it.

use std::collections::HashMap;
use std::sync::Arc;

use apace_columns::{Batch, Column, Spool};
use apace_expr::{Slot, Type, Value};
use apace_storage::{Cell, Layout, MemoRef, ResultColumn};
use apace_table::{Cursor, ResultRows};
use apace_value::{Charset, Error, FieldType, Result, ace};

use crate::plan::Output;

struct Rows {
    spool: Spool,
    layout: Arc<Layout>,
    slots: Vec<Slot>,
    /// The batch of the current row, and the number of its first row.
    batch: Batch,
    first: u64,
    /// The current row's place in the batch.
    row: usize,
}

pub fn cursor_over(spool: Spool, outputs: &[Output], charset: Charset) -> Result<Cursor> {
    if spool.rows() >= u32::MAX.into() {
        return Err(Error::new(ace::AE_SQL_OUT_OF_RANGE, "The result has more rows than there are record numbers"));
    }
    let names = unique_names(outputs.iter().map(|output| &output.name[..]));
    let columns: Vec<_> = outputs
        .iter()
        .zip(names)
        .map(|(output, name)| result_column(spool.fitting_type(output.slot, output.ty), name))
        .collect();
    let layout = Arc::new(Layout::for_results(&columns)?);
    let slots = outputs.iter().map(|output| output.slot).collect();
    Cursor::result(
        layout.clone(),
        charset,
        Box::new(Rows { spool, layout, slots, batch: Batch::default(), first: 0, row: 0 }),
    )
}

/// A repeated name gets `_1`, `_2` and so on.
pub fn unique_names<'a>(names: impl Iterator<Item = &'a [u8]>) -> Vec<Vec<u8>> {
    // For each name that is taken, the last suffix tried on it.
    let mut taken: HashMap<Vec<u8>, u32> = HashMap::new();
    let unique = |name: &[u8]| {
        let mut candidate = name.to_vec();
        while taken.contains_key(&candidate.to_ascii_uppercase()) {
            let suffix = taken.entry(name.to_ascii_uppercase()).or_default();
            *suffix += 1;
            candidate = [name, format!("_{suffix}").as_bytes()].concat();
        }
        taken.insert(candidate.to_ascii_uppercase(), 0);
        candidate
    };
    names.map(unique).collect()
}

/// A static cursor's columns have the shapes of ADT fields.
fn result_column(ty: Type, name: Vec<u8>) -> ResultColumn {
    let (length, decimals) = match ty.kind {
        // One place for the sign, and one for the point.
        FieldType::Numeric => (ty.width + 1 + u32::from(ty.scale > 0), ty.scale.into()),
        FieldType::Double => (0, 15),
        FieldType::CurDouble => (0, 2),
        FieldType::NChar | FieldType::NVarchar => (ty.width / 2, 0),
        _ => (ty.width.max(1), ty.scale.into()),
    };
    ResultColumn { name, kind: ty.kind, length, decimals }
}

#[inline]
fn cell(column: &Column, row: usize) -> Cell<'_> {
    match column.value(row) {
        _ if column.is_blank(row) => Cell::Null,
        Value::Null => Cell::Null,
        Value::Logical(value) => Cell::Logical(value),
        Value::Number(number) => Cell::Number(number),
        Value::Double(value) => Cell::Double(value),
        Value::Date(date) => Cell::Date(date),
        Value::Time(time) => Cell::Time(time),
        Value::Timestamp(timestamp) => Cell::Timestamp(timestamp),
        Value::Bytes(_) => Cell::Bytes(column.text(row)),
    }
}

impl Rows {
    #[inline]
    fn go_to(&mut self, row_from_0: u32) -> Result<()> {
        if !self.has_at_hand(row_from_0) {
            (self.first, self.batch) = self.spool.batch_at(row_from_0.into())?;
        }
        self.row = (u64::from(row_from_0) - self.first) as usize;
        Ok(())
    }
}

impl ResultRows for Rows {
    fn count(&self) -> u32 {
        self.spool.rows() as u32
    }

    fn read_row(&mut self, row_from_0: u32, record: &mut [u8]) -> Result<()> {
        self.go_to(row_from_0)?;
        for (field, &slot) in self.slots.iter().enumerate() {
            let column = self.batch.column(slot);
            if column
                .short_units(self.row)
                .is_some_and(|units| self.layout.fields[field].put_short_number(record, units))
            {
                continue;
            }
            let cell = match cell(column, self.row) {
                // A memo's number is its field's, from 1.
                Cell::Bytes(memo) if self.layout.fields[field].kind.is_in_memo_file() => match memo.len() {
                    0 => Cell::Null,
                    length => Cell::Memo(MemoRef::new(field as u32 + 1, length as u32)),
                },
                cell => cell,
            };
            self.layout.put(field, record, &cell)?;
        }
        Ok(())
    }

    fn has_at_hand(&self, row_from_0: u32) -> bool {
        u64::from(row_from_0).wrapping_sub(self.first) < self.batch.rows as u64
    }

    fn short_units(&self, row_from_0: u32, field: usize, most: usize) -> &[i32] {
        self.batch.column(self.slots[field]).short_run((u64::from(row_from_0) - self.first) as usize, most)
    }

    fn text(&self, row_from_0: u32, field: usize) -> Option<&[u8]> {
        let (column, row) = (self.batch.column(self.slots[field]), (u64::from(row_from_0) - self.first) as usize);
        (!column.is_null(row) && !column.is_blank(row)).then(|| column.text(row))
    }

    fn read_memo(&mut self, row_from_0: u32, memo: MemoRef) -> Result<Vec<u8>> {
        self.go_to(row_from_0)?;
        Ok(self.batch.column(self.slots[memo.number as usize - 1]).text(self.row).to_vec())
    }
}
