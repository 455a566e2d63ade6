//! Reads a table's rows in batches while a cursor skips through them quickly.
//!
//! The vendor's engine reads each row from the file as the cursor reaches it, so a move shows what another process
//! has written. To keep that, a batch of a shared table lasts under a millisecond, and batches start only after a
//! run of quick skips.

use std::ops::Range;
use std::time::Duration;

use apace_simd::Moment;
use apace_storage::TableFile;
use apace_value::Result;

pub(crate) const LIFETIME: Duration = Duration::from_micros(500);
/// Quick skips before the first batch.
pub(crate) const SHORTEST_RUN: u32 = 8;
const LARGEST_BATCH: usize = 64 << 10;
/// Copying more unwanted bytes than this costs more than another read.
const LARGEST_GAP: usize = 6 << 10;

pub(crate) struct ReadAhead {
    bytes: Vec<u8>,
    rows: Range<u32>,
    read_at: Moment,
    /// The file's count of this process's writes when the batch was read.
    write_count: u64,
    /// Rows served since the last pause or other kind of move.
    run: u32,
}

impl ReadAhead {
    pub fn new() -> Self {
        Self { bytes: Vec::new(), rows: 0..0, read_at: Moment::LONG_AGO, write_count: 0, run: 0 }
    }

    pub fn forget(&mut self) {
        self.rows = 0..0;
        self.run = 0;
    }

    /// Reads one row alone, as it is now.
    pub fn load_row(&mut self, file: &TableFile, row: u32) -> Result<()> {
        self.forget();
        self.read(file, row..row + 1)
    }

    /// Makes a row available to [`Self::record`], perhaps with those that the cursor will reach next.
    #[inline]
    pub fn load(&mut self, file: &TableFile, row: u32, ahead: impl Iterator<Item = u32>) -> Result<()> {
        if self.is_stale(file) {
            self.forget();
        }
        self.run = self.run.saturating_add(1);
        if self.rows.contains(&row) {
            return Ok(());
        }
        self.read(file, self.batch(row, ahead, file.layout().record_length))
    }

    /// The record, if [`Self::load`] would read nothing for it.
    #[inline(always)]
    pub fn serve(&mut self, file: &TableFile, row: u32, length: usize) -> Option<&[u8]> {
        (self.rows.contains(&row) && !self.is_stale(file)).then(|| {
            self.run = self.run.saturating_add(1);
            self.record(row, length)
        })
    }

    #[inline(always)]
    fn is_stale(&self, file: &TableFile) -> bool {
        self.write_count != file.write_count()
            || !file.is_held_exclusively() && self.read_at.may_be_older_than(LIFETIME)
    }

    #[inline]
    pub fn record(&self, row: u32, length: usize) -> &[u8] {
        &self.bytes[(row - self.rows.start) as usize * length..][..length]
    }

    /// Covers half as many of the coming rows as the run has had, while they lie close together.
    fn batch(&self, row: u32, ahead: impl Iterator<Item = u32>, record_length: usize) -> Range<u32> {
        let mut rows = row..row + 1;
        let wanted = if self.run < SHORTEST_RUN { 0 } else { self.run / 2 };
        let (most_rows, most_growth) = (LARGEST_BATCH / record_length, 1 + LARGEST_GAP / record_length);
        for row in ahead.take(wanted as usize) {
            let wider = rows.start.min(row)..rows.end.max(row + 1);
            if wider.len() > most_rows || wider.len() - rows.len() > most_growth {
                break;
            }
            rows = wider;
        }
        rows
    }

    fn read(&mut self, file: &TableFile, rows: Range<u32>) -> Result<()> {
        let length = rows.len() * file.layout().record_length;
        if self.bytes.len() < length {
            self.bytes.resize(length, 0);
        }
        self.rows = 0..0;
        (self.read_at, self.write_count) = (Moment::now(), file.write_count());
        file.read_records(rows.start, &mut self.bytes[..length])?;
        self.rows = rows;
        Ok(())
    }
}
