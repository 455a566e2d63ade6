//! A cursor's side of the journal.

use apace_storage::index::IndexFile;
use apace_storage::{Held, Layout, TableFile};
use apace_value::{Error, Result, ace};

use super::intent::{Skeleton, site_language};
use super::{Intent, Opening, hold};
use crate::Cursor;
use crate::index::Renames;

/// A change of all rows, or of whole index files.
#[derive(Default)]
pub(crate) struct Rebuild {
    pub skeletons: Vec<Skeleton>,
    pub renames: Renames,
    /// The new rows will reach the disk, so the intent must reach it first.
    pub is_durable: bool,
    /// It makes every open order anew, so it may go ahead where a recovery could not mend them.
    pub cures_orders: bool,
}

impl Rebuild {
    pub fn of(files: impl IntoIterator<Item = impl AsRef<IndexFile>>) -> Self {
        let skeleton = |file: &IndexFile| (file.path().to_owned(), file.skeleton().unwrap_or_default());
        Self { skeletons: files.into_iter().map(|file| skeleton(file.as_ref())).collect(), ..Self::default() }
    }
}

/// After any other error the files are as they were.
pub(crate) fn is_io_fault(error: &Error) -> bool {
    [ace::AE_WRITE_FAILED, ace::AE_READ_FAILED, ace::AE_OS_LOCK_REFUSED, ace::AE_CANNOT_OPEN_FILE]
        .contains(&error.code())
}

pub(crate) fn fields_checksum(layout: &Layout) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for field in &layout.fields {
        hasher.update(&field.name);
        hasher.update(
            [field.kind as u32, field.width as u32, field.decimals.into()].map(u32::to_le_bytes).as_flattened(),
        );
    }
    hasher.finalize()
}

impl Cursor {
    /// Where the journal tells how this cursor has opened the table.
    pub(crate) fn note_in(&self, held: &mut Held) -> Result<u32> {
        if let Some(note) = self.orders.note.get() {
            return Ok(note);
        }
        let options = self.own_table()?.options();
        let opening = Opening {
            table_type: options.table_type,
            text: options.text,
            collation: options.collation.map(|named| named.full_name().to_vec()).unwrap_or_default(),
            language: site_language(options.text),
            settings: self.key_settings().clone(),
            index_files: self.orders.other_paths(),
        };
        let note = held.add_note(&opening.to_bytes(held.journal().path()))?;
        self.orders.note.set(Some(note));
        Ok(note)
    }

    pub(crate) fn declare(&self, held: &mut Held, intent: &Intent, is_durable: bool) -> Result<()> {
        let bytes = intent.to_bytes(self.note_in(held)?, held.journal().path());
        if is_durable { held.declare_durably(&bytes) } else { held.declare(&bytes) }
    }

    /// For a change of keys that no row's change goes with.
    pub(crate) fn changing_keys(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let file = self.own_table()?.file();
        file.make_journal()?;
        let mut held = hold(file)?;
        held.iter_mut().try_for_each(|held| self.declare(held, &Intent::KEYS_ALONE, false))?;
        let outcome = work();
        Self::end_intent(file, held, outcome.as_ref().err());
        outcome
    }

    /// Declares it. The caller ends it with [`Self::end_intent`].
    pub(crate) fn begin_rebuild(&self, rebuild: Rebuild) -> Result<Option<Held>> {
        let file = self.own_table()?.file();
        file.make_journal()?;
        let mut held = match hold(file) {
            Err(_) if rebuild.cures_orders && file.failed_recovery().is_some_and(|failure| failure.1) => {
                file.set_failed_recovery(None);
                file.hold_journal()?
            }
            held => held?,
        };
        let Rebuild { skeletons, renames, is_durable, .. } = rebuild;
        let (rows_before, fields_before) = (file.snapshot()?.rows, fields_checksum(file.layout()));
        let intent = Intent::Rebuild { skeletons, rows_before, fields_before, renames };
        held.iter_mut().try_for_each(|held| self.declare(held, &intent, is_durable))?;
        Ok(held)
    }

    pub(crate) fn rebuilding<T>(&mut self, rebuild: Rebuild, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (file, is_durable) = (self.own_table()?.file().clone(), rebuild.is_durable);
        let mut held = self.begin_rebuild(rebuild)?;
        let outcome = match is_durable {
            true => (held.iter_mut().try_for_each(|held| held.begin_mending().map(drop)))
                .and_then(|()| work(self))
                .and_then(|done| self.sync_indexes().map(|()| done)),
            false => work(self),
        };
        if is_durable {
            file.remove_drafts();
        }
        Self::end_intent(&file, held, outcome.as_ref().err());
        outcome
    }

    /// A change that could not write may not have been able to take itself back either, and is recovered from at once.
    pub(crate) fn end_intent(file: &TableFile, held: Option<Held>, failure: Option<&Error>) {
        let Some(mut held) = held else { return };
        if failure.is_some_and(is_io_fault) || held.finish().is_err() {
            drop(held);
            _ = hold(file);
        }
    }
}
