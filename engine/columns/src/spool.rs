//! Batches kept in order: in memory while the budget allows, and then in a temporary file.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use apace_expr::{Slot, Type};
use apace_value::{Error, Result, ace};

use crate::budget::Reservation;
use crate::parallel::lock;
use crate::{Batch, Source, for_each_in_order, limits};

/// One spool keeps at most this share of the budget, since a statement has several and a program many cursors.
const SHARE_OF_BUDGET: usize = 4;

#[derive(Default)]
pub struct Spool {
    /// Each with the count of rows up to its end.
    entries: Vec<(u64, Entry)>,
    memory: Reservation,
    stays_on_disk: bool,
    /// Slots that hold a number with more digits than its type has, and that count.
    excess_digits: Vec<(Slot, u32)>,
    /// Has no name, so it goes when it is closed, also by a crash.
    file: Option<Mutex<File>>,
}

enum Entry {
    Held(Batch),
    Spilled { offset: u64, rows: usize, shape: Vec<Option<Type>> },
}

impl Spool {
    pub(crate) fn on_disk() -> Self {
        Self { stays_on_disk: true, ..Self::default() }
    }

    /// Appends the source's rows after the first `skip`, and no more than `take`.
    pub fn extend(&mut self, source: &Arc<dyn Source>, mut skip: u64, mut take: u64) -> Result<()> {
        if take == 0 {
            return Ok(());
        }
        for_each_in_order(source, |mut batch| {
            let rows = batch.selected_count() as u64;
            let (from, to) = (skip.min(rows), skip.saturating_add(take).min(rows));
            (skip, take) = (skip - from, take - (to - from));
            if to - from < rows {
                batch = batch.gather(&batch.selected_rows()[from as usize..to as usize]);
            }
            self.push(batch)?;
            Ok(if take == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })
    }

    pub fn push(&mut self, batch: Batch) -> Result<()> {
        crate::check_watch()?;
        let batch = batch.compact();
        if batch.rows == 0 {
            return Ok(());
        }
        for (slot, column) in batch.columns.iter().enumerate() {
            self.excess_digits
                .extend(column.as_ref().and_then(|column| column.excess_digits()).map(|digits| (slot, digits)));
        }
        let end = self.rows() + batch.rows as u64;
        let needed = self.memory.bytes() + batch.memory();
        let is_held =
            !self.stays_on_disk && needed <= limits::budget() / SHARE_OF_BUDGET && self.memory.try_resize(needed);
        let entry = if is_held { Entry::Held(batch) } else { self.spill(&batch).map_err(file_error)? };
        self.entries.push((end, entry));
        Ok(())
    }

    fn spill(&mut self, batch: &Batch) -> io::Result<Entry> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Mutex::new(tempfile::tempfile()?)),
        };
        let mut file = lock(file);
        let offset = file.seek(SeekFrom::End(0))?;
        let mut out = BufWriter::new(&mut *file);
        let shape = batch.write(&mut out)?;
        out.flush()?;
        Ok(Entry::Spilled { offset, rows: batch.rows, shape })
    }

    pub fn rows(&self) -> u64 {
        self.entries.last().map_or(0, |(end, _)| *end)
    }

    /// The slot's type, widened if some value needs that.
    pub fn fitting_type(&self, slot: Slot, ty: Type) -> Type {
        let needed = self.excess_digits.iter().filter(|excess| excess.0 == slot).map(|excess| excess.1);
        Type { width: needed.fold(ty.width, u32::max), ..ty }
    }

    /// The batch that holds a row, and the number of its first row.
    pub fn batch_at(&self, row: u64) -> Result<(u64, Batch)> {
        let part = self.entries.partition_point(|(end, _)| *end <= row);
        let batch = self.batch(part)?;
        Ok((self.entries[part].0 - batch.rows as u64, batch))
    }

    pub(crate) fn batch(&self, part: usize) -> Result<Batch> {
        match (self.entries.get(part), &self.file) {
            (Some((_, Entry::Held(batch))), _) => Ok(batch.clone()),
            (Some((_, Entry::Spilled { offset, rows, shape })), Some(file)) => {
                let mut file = lock(file);
                file.seek(SeekFrom::Start(*offset)).map_err(file_error)?;
                Batch::read(&mut BufReader::new(&mut *file), *rows, shape).map_err(file_error)
            }
            _ => Err(Error::new(ace::AE_NO_CURRENT_RECORD, "The result has no such row")),
        }
    }
}

impl Source for Spool {
    fn parts(&self) -> usize {
        self.entries.len()
    }

    fn run(&self, part: usize, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        emit(self.batch(part)?)
    }
}

fn file_error(error: io::Error) -> Error {
    let folder = std::env::temp_dir();
    let detail = format!("Rows beyond the memory budget need a temporary file in {}: {error}", folder.display());
    Error::new(ace::AE_SQL_WORK_FILE_UNREADABLE, detail)
}
