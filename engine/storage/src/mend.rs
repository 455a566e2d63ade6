//! Putting a table right after its writer has died. Nothing is written over bytes that the writer cannot have left.

use std::ops::Range;

use apace_value::Result;

use crate::adt::{DELETED, RECORD_PREFIX};
use crate::{Dialect, LockScheme, Overwrite, TableFile};

/// A write is never cut short inside one of these.
const SECTOR: usize = 512;
/// A kill cuts none short inside one of these.
const PAGE: u64 = 4096;

/// What has become of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Done,
    NotDone,
    Torn,
    /// Somebody else has written there since.
    Overtaken,
}

fn fate(offset: u64, now: &[u8], old: &[u8], new: &[u8]) -> Fate {
    let first = SECTOR - (offset % SECTOR as u64) as usize;
    let later = (first..now.len()).step_by(SECTOR).map(|start| start..start + SECTOR);
    // What lay past the end of the old bytes did not matter.
    let is = |bytes: &[u8], sector: &Range<usize>| {
        let end = sector.end.min(bytes.len());
        now.get(sector.start..end).is_none_or(|now| *now == bytes[sector.start..end])
    };
    match () {
        () if now == new => Fate::Done,
        () if now.starts_with(old) => Fate::NotDone,
        () if std::iter::once(0..first).chain(later).all(|sector| is(old, &sector) || is(new, &sector)) => Fate::Torn,
        () => Fate::Overtaken,
    }
}

impl TableFile {
    /// Whether a kill could leave half of the row's record written.
    #[inline]
    pub fn may_tear(&self, row: u32) -> bool {
        self.offset_of(row) / PAGE != (self.offset_of(row + 1) - 1) / PAGE
    }

    pub fn fate_of_record(&self, row: u32, old: &[u8], new: &[u8]) -> Result<Fate> {
        let length = self.layout().record_length;
        if row >= self.snapshot()?.rows || old.len() != length || new.len() != length {
            return Ok(Fate::Overtaken);
        }
        let mut records = [vec![0; length], old.to_vec(), new.to_vec()];
        self.read_records(row, &mut records[0])?;
        for record in records.iter_mut().filter(|_| self.dialect() == Dialect::Adt) {
            // The rest of the prefix belongs to the list of free rows.
            record[0] &= DELETED;
            record[1..RECORD_PREFIX].fill(0);
        }
        Ok(fate(self.offset_of(row), &records[0], &records[1], &records[2]))
    }

    pub fn fate_of_memo(&self, Overwrite { offset, old, new }: &Overwrite) -> Result<Fate> {
        if *offset >= self.memo_file_size()? {
            return Ok(Fate::Overtaken);
        }
        let mut now = vec![0; new.len()];
        self.memo_file()?.file.read_up_to(*offset, &mut now)?;
        Ok(fate(*offset, &now, &old[..old.len().min(new.len())], new))
    }

    /// After a power failure, the header may count appended rows that the disk never got. Says whether it did.
    pub fn uncount_lost_appends(&self, scheme: LockScheme) -> Result<bool> {
        let _header = self.lock_header(scheme, false)?;
        let (counted, rows) = (self.counted_rows()?, self.snapshot()?.rows);
        if counted > rows { self.end_at(rows).map(|()| true) } else { Ok(false) }
    }

    /// Makes the header's count and the file's end agree with the whole records. Says whether they did not.
    pub fn mend_end(&self, scheme: LockScheme) -> Result<bool> {
        let fault = || {
            let (counted, rows, size) = (self.counted_rows()?, self.snapshot()?.rows, self.file.status()?.size);
            // A table that has lost rows, or has debris, is not a writer's doing.
            let has_stump = size > self.offset_of(rows) + self.dialect().end_mark().len() as u64 + 1;
            Ok((!self.has_debris && counted <= rows && (counted < rows || has_stump)).then_some(rows))
        };
        if fault()?.is_none() || self.file.check_writable().is_err() {
            return Ok(false);
        }
        let _header = self.lock_header(scheme, false)?;
        fault()?.map_or(Ok(false), |rows| self.end_at(rows).map(|()| true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mix_of_whole_sectors_is_torn() {
        let fate_of = |now: &[u8]| fate(510, now, b"1000", b"2550");
        let fates = [b"2550", b"1000", b"2500", b"1050", b"2000"].map(|now| fate_of(now));
        assert_eq!(fates, [Fate::Done, Fate::NotDone, Fate::Torn, Fate::Torn, Fate::Overtaken]);
    }

    #[test]
    fn a_value_that_grew_is_judged_by_its_old_length() {
        assert_eq!(fate(510, b"ol??", b"ol", b"newer"), Fate::NotDone);
        assert_eq!(fate(510, b"ne???", b"ol", b"newer"), Fate::Torn);
    }
}
