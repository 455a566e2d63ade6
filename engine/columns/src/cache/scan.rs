//! A table as a source of batches: one part for each chunk.

use std::ops::Range;
use std::sync::Arc;

use apace_expr::{Slot, Type};
use apace_simd::Isa;
use apace_storage::{Layout, TableFile};
use apace_value::Result;

use super::read::{Decoded, read_chunk};
use super::sql_view::as_sql_sees;
use super::store::{CachedTable, Ground, Version};
use crate::Source;
use crate::vector::{Batch, Bitmap, Bounds, Column, Data, batch_rows_for};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// As it is stored.
    Field(usize),
    /// As SQL computes with it.
    SqlField(usize),
    /// From 1, as a [`Type::LONG`].
    RecordNumber,
    Deleted,
}

impl Input {
    /// The type of what a scan gives for it.
    pub fn ty(self, layout: &Layout) -> Type {
        let other = if self == Self::Deleted { Type::LOGICAL } else { Type::LONG };
        self.field().map_or(other, |field| super::cells::lane_type(&layout.fields[field]))
    }

    pub fn field(self) -> Option<usize> {
        if let Self::Field(field) | Self::SqlField(field) = self { Some(field) } else { None }
    }
}

/// Sees the rows that the table had when the scan was made.
pub struct TableScan {
    pub(super) file: Arc<TableFile>,
    cached: Arc<CachedTable>,
    tick: u64,
    rows: u32,
    chunk_rows: usize,
    ground: Option<Ground>,
    inputs: Vec<(Slot, Input)>,
    /// Those of `inputs` in ascending order, and last the deletion flag if it matters.
    pub(super) fields: Vec<usize>,
    hides_deleted: bool,
    /// What other transactions have appended to a DBF.
    hidden: Vec<Range<u32>>,
    blank_is_null: bool,
    has_fox_dates: bool,
}

impl TableScan {
    /// `layout` is the file's, as its user sees it. An ADT's free rows are always hidden, but a scan of no
    /// inputs reads nothing for that if the header counts none.
    pub fn new(
        file: &Arc<TableFile>,
        layout: &Layout,
        inputs: Vec<(Slot, Input)>,
        hides_deleted: bool,
    ) -> Result<Self> {
        let snapshot = file.snapshot()?;
        let hides_deleted = hides_deleted || layout.is_adt && (!inputs.is_empty() || file.free_rows()? > 0);
        let hidden = if hides_deleted || layout.is_adt { Vec::new() } else { file.hidden_rows(snapshot.rows)? };
        let stamp = snapshot.stamp.filter(|stamp| stamp.is_settled());
        let ground = file.exclusive_epoch().map(Ground::Exclusive).or(stamp.map(Ground::Stamp));
        let field = |(_, input): &(Slot, Input)| input.field();
        let mut fields: Vec<usize> = inputs.iter().filter_map(field).collect();
        fields.sort_unstable();
        fields.dedup();
        let wants_flags = hides_deleted || inputs.iter().any(|input| input.1 == Input::Deleted);
        fields.extend(wants_flags.then_some(file.layout().fields.len()));
        let (cached, tick) = CachedTable::for_scan(file, &fields);
        let chunk_rows = batch_rows_for(file.layout().record_length);
        Ok(Self {
            file: file.clone(),
            cached,
            tick,
            rows: snapshot.rows,
            chunk_rows,
            ground,
            inputs,
            fields,
            hides_deleted,
            hidden,
            blank_is_null: layout.blank_is_null,
            has_fox_dates: !layout.blank_is_null && !layout.is_adt,
        })
    }

    /// Deleted ones included.
    pub fn rows(&self) -> u32 {
        self.rows
    }

    /// The rows of each part but the last: a multiple of 64.
    pub fn rows_a_part(&self) -> usize {
        self.chunk_rows
    }

    /// Whether the first and the last chunk can be used without reading them, and so probably all.
    pub fn is_cached(&self) -> bool {
        [0, self.parts().saturating_sub(1)].into_iter().all(|chunk| {
            self.cached
                .find(chunk, &self.fields)
                .is_some_and(|(version, columns)| self.is_fresh(version) && columns.iter().all(Option::is_some))
        })
    }

    fn is_fresh(&self, version: Version) -> bool {
        version.tick == self.tick || self.ground.is_some() && version.ground == self.ground
    }

    /// From the columns of `fields`. `None` if all rows are hidden.
    pub(super) fn batch(
        &self,
        rows: usize,
        columns: Vec<Arc<Column>>,
        record_numbers: impl Fn() -> Column,
    ) -> Option<Batch> {
        let mut batch = Batch::new(rows);
        if self.hides_deleted
            && let Some(Data::Bits(deleted)) = columns.last().map(|flags| &flags.data)
            && !deleted.is_clear()
        {
            batch.selection = Some(deleted.clone().inverted().unless_clear()?);
        }
        let decoded = |field: usize| self.fields.binary_search(&field).ok().map(|nth| columns[nth].clone());
        for &(slot, input) in &self.inputs {
            let column = match input {
                Input::Field(field) | Input::SqlField(field) => {
                    decoded(field).map(|column| if self.blank_is_null { column } else { column.without_blanks() })
                }
                Input::RecordNumber => Some(Arc::new(record_numbers())),
                Input::Deleted => columns.last().cloned(),
            };
            if let Some(column) = column {
                batch.set(
                    slot,
                    if let Input::SqlField(_) = input { as_sql_sees(column, self.has_fox_dates) } else { column },
                );
            }
        }
        Some(batch)
    }

    pub(super) fn is_hidden(&self, row: u32) -> bool {
        self.hidden.iter().any(|hidden| hidden.contains(&row))
    }

    /// `None` if no row is left.
    #[cold]
    fn without_hidden(&self, mut batch: Batch, rows: Range<u32>) -> Option<Batch> {
        let mut hidden = Bitmap::filled(rows.len(), false);
        let within = self.hidden.iter().flat_map(|hidden| hidden.start.max(rows.start)..hidden.end.min(rows.end));
        within.for_each(|row| hidden.set((row - rows.start) as usize));
        batch.selection = Some(hidden.inverted().unless_clear()?);
        Some(batch)
    }

    fn columns(&self, chunk: usize, rows: Range<u32>) -> Result<Vec<Arc<Column>>> {
        // The cache holds committed rows only.
        if self.file.has_own_rows(rows.clone()) {
            return Ok(read_chunk(&self.file, rows, &self.fields, true)?.columns.into_iter().map(Arc::new).collect());
        }
        let found = self.cached.find(chunk, &self.fields).filter(|(version, _)| version.rows == rows.len());
        if let Some((version, mut columns)) = found {
            let missing: Vec<usize> = (0..columns.len()).filter(|&nth| columns[nth].is_none()).collect();
            if missing.is_empty() && self.is_fresh(version) {
                return Ok(columns.into_iter().flatten().collect());
            }
            // Bytes that hash as before are not torn, and the columns that we have are theirs.
            let fields: Vec<usize> = missing.iter().map(|&nth| self.fields[nth]).collect();
            if let Ok(decoded) = read_chunk(&self.file, rows.clone(), &fields, false)
                && decoded.hash == version.hash
            {
                let added = self.keep(chunk, rows.len(), self.ground_still()?, &fields, decoded);
                missing.into_iter().zip(added).for_each(|(nth, column)| columns[nth] = Some(column));
                return Ok(columns.into_iter().flatten().collect());
            }
        }
        if self.ground.is_some() {
            let decoded = read_chunk(&self.file, rows.clone(), &self.fields, false);
            if let ground @ Some(_) = self.ground_still()? {
                return Ok(self.keep(chunk, rows.len(), ground, &self.fields, decoded?));
            }
        }
        let decoded = read_chunk(&self.file, rows.clone(), &self.fields, true)?;
        Ok(self.keep(chunk, rows.len(), None, &self.fields, decoded))
    }

    /// The scan's ground, if nothing has been written since it began.
    fn ground_still(&self) -> Result<Option<Ground>> {
        Ok(match self.ground {
            Some(Ground::Stamp(stamp)) if self.file.stamp()? != Some(stamp) => None,
            ground => ground,
        })
    }

    fn keep(
        &self,
        chunk: usize,
        rows: usize,
        ground: Option<Ground>,
        fields: &[usize],
        decoded: Decoded,
    ) -> Vec<Arc<Column>> {
        let columns: Vec<_> = decoded.columns.into_iter().map(Arc::new).collect();
        let version = Version { rows, hash: decoded.hash, ground, tick: self.tick };
        self.cached.keep(chunk, version, self.tick, fields.iter().copied().zip(columns.iter().cloned()));
        columns
    }
}

impl Source for TableScan {
    fn parts(&self) -> usize {
        (self.rows as usize).div_ceil(self.chunk_rows)
    }

    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let first = (part * self.chunk_rows) as u32;
        let rows = first..self.rows.min(first.saturating_add(self.chunk_rows as u32));
        let columns = if self.fields.is_empty() { Vec::new() } else { self.columns(part, rows.clone())? };
        let batch = self.batch(rows.len(), columns, || record_numbers(rows.clone()));
        let batch =
            if self.hidden.is_empty() { batch } else { batch.and_then(|batch| self.without_hidden(batch, rows)) };
        batch.map_or(Ok(()), emit)
    }
}

fn record_numbers(rows: Range<u32>) -> Column {
    let bounds = Bounds { min: i64::from(rows.start) + 1, max: rows.end.into() };
    let data = match i32::try_from(bounds.max + 1) {
        Ok(end) => {
            let mut numbers = Vec::with_capacity(rows.len());
            Isa::best().vectorize(
                #[inline(always)]
                || numbers.extend(bounds.min as i32..end),
            );
            Data::I32(numbers, bounds)
        }
        Err(_) => Data::I64((bounds.min..bounds.max + 1).collect(), bounds),
    };
    Column::new(Type::LONG, data)
}
