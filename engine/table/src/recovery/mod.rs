//! Crash safety. A writer declares its intent in the table's journal, and whoever finds an orphaned one recovers the table.

mod declare;
mod intent;
mod log;
mod orphans;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use apace_simd::Moment;
use apace_storage::index::Sentry;
use apace_storage::{Held, TableFile};
use apace_value::{Error, Result};

pub(crate) use self::declare::{Rebuild, fields_checksum, is_io_fault};
pub(crate) use self::intent::{Intent, Opening, RowChange};
use crate::read_ahead::LIFETIME;
use crate::{Cursor, Table};

/// A recovery that has failed is tried again after this long, as it may read the whole table.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// The journal's lock, once all orphans have been dealt with. `None` as for [`TableFile::hold_journal`].
pub(crate) fn hold(file: &TableFile) -> Result<Option<Held>> {
    hold_and_recover(file, false)
}

fn hold_and_recover(file: &TableFile, seeks_orphans: bool) -> Result<Option<Held>> {
    let Some(mut held) = file.hold_journal()? else { return Ok(None) };
    if held.has_intent() || seeks_orphans {
        match file.failed_recovery() {
            Some((error, _, at)) if held.has_intent() && at.elapsed() < RETRY_PAUSE => return Err(error),
            _ => orphans::recover(file, &mut held)?,
        }
    } else if file.failed_recovery().is_some() {
        file.set_failed_recovery(None);
    }
    Ok(Some(held))
}

/// Waits for a change that is under way, or recovers from one. Fails only if the rows cannot be trusted.
fn look(file: &TableFile, seeks_orphans: bool) -> Result<()> {
    let Some(journal) = file.find_journal()?.filter(|journal| !journal.is_held_by_this_thread()) else { return Ok(()) };
    if !journal.needs_a_look(seeks_orphans)? {
        return Ok(());
    }
    let are_rows_sound = || file.failed_recovery().is_some_and(|(_, are_rows_sound, _)| are_rows_sound);
    hold_and_recover(file, seeks_orphans).map(drop).or_else(|error| are_rows_sound().then_some(()).ok_or(error))
}

/// Before a row that has just been locked is read or added.
#[inline]
pub(crate) fn look_before_writing(file: &TableFile) -> Result<()> {
    if file.is_held_exclusively() && file.failed_recovery().is_none() { Ok(()) } else { look(file, false) }
}

/// Leaves the rows of a slot to the next recovery.
pub(crate) fn orphan_slot(file: &TableFile, slot: Option<usize>) {
    if let Some(slot) = slot
        && let Ok(Some(mut held)) = file.hold_journal()
    {
        held.orphan_slot(slot);
        _ = held.save();
    }
}

/// Deals with all that dead writers have left.
pub fn recover(file: &TableFile) -> Result<()> {
    look(file, true)
}

/// Waits for the change that is under way, and keeps Apace's writers from starting another until it is dropped.
pub struct Standstill(Option<Held>);

impl Table {
    pub(crate) fn recover_at_open(&self) -> Result<()> {
        recover(self.file())?;
        // An append to a DBF without orders declares nothing: its open journal says enough.
        if self.file().known_journal().is_some() && self.file().mend_end(self.lock_scheme()?) == Ok(true) {
            log::note(self.file(), "An append was cut short. The header's count and the file's end are mended");
        }
        Ok(())
    }

    /// A write to a table without orders that had begun may still finish.
    pub fn stand_still(&self) -> Result<Standstill> {
        self.file().make_journal()?;
        let mut held = hold_and_recover(self.file(), true)?;
        // Nothing is to be done about an empty intent, but those who see it wait for the lock.
        held.iter_mut().try_for_each(|held| held.declare(&[]))?;
        Ok(Standstill(held))
    }
}

impl Drop for Standstill {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|held| _ = held.finish());
    }
}

impl Cursor {
    pub fn recover(&self) -> Result<()> {
        self.table().map(Table::file).filter(|file| !file.is_held_exclusively()).map_or(Ok(()), |file| recover(file))
    }

    /// Before a jump. While no writer is known, one cannot come and die between two looks.
    #[inline]
    pub(crate) fn look_for_orphans(&self) -> Result<()> {
        match self.table().is_some_and(|table| table.file().known_journal().is_some()) {
            true => self.recover(),
            false => self.look_now_and_then(),
        }
    }

    /// Before a skip.
    #[inline]
    pub(crate) fn look_now_and_then(&self) -> Result<()> {
        if !self.looked_at.get().may_be_older_than(LIFETIME) {
            return Ok(());
        }
        self.looked_at.set(Moment::now());
        self.recover()
    }
}

/// Keeps the readers of a table's index from pages that a writer has left half changed.
pub(crate) struct IndexSentry(pub Arc<TableFile>);

impl Sentry for IndexSentry {
    #[inline]
    fn enter(&self) -> std::result::Result<Option<Held>, Error> {
        if self.0.is_held_exclusively() && self.0.failed_recovery().is_none() { Ok(None) } else { hold(&self.0) }
    }

    #[inline]
    fn finds_first_writer(&self) -> Result<bool> {
        Ok(!self.0.is_held_exclusively() && self.0.known_journal().is_none() && self.0.find_journal()?.is_some())
    }
}
