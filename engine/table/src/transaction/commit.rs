//! Ending a transaction. Each table's journal gets the rows before any table does, and the first journal gets them last.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Arc;

use apace_storage::{Held, PATIENCE, RangeLock, TableFile, wait_for};
use apace_value::{Error, Result, ace};

use super::Changes;
use super::changes::OwnRow;
use super::queries::let_own_commit_pass;
use crate::Cursor;
use crate::recovery::{self, Intent, RowChange};
use crate::write::memo_fields;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Durability {
    /// As a write outside a transaction.
    SurvivesKill,
    #[default]
    SurvivesPowerLoss,
}

/// One table's share of the work.
struct Part<'a> {
    changes: &'a Changes,
    file: Arc<TableFile>,
    /// With every order that has followed a write.
    cursor: Cursor,
    held: Option<Held>,
}

/// In an order on which all computers agree.
fn parts(touched: &[Arc<Changes>]) -> Result<Vec<Part<'_>>> {
    let mut parts = Vec::new();
    for changes in touched.iter().filter(|changes| changes.has_rows()) {
        let (table, orders, settings, lock) = {
            let holdings = changes.holdings();
            let Some(table) = holdings.table.clone() else { continue };
            (table, holdings.orders.clone(), holdings.settings.clone(), holdings.table_lock.clone())
        };
        let (file, mut cursor) = (table.file().clone(), Cursor::unplaced(table)?);
        cursor.set_key_settings(settings);
        cursor.adopt_orders(orders);
        cursor.adopt_table_lock(lock);
        parts.push(Part { changes, file, cursor, held: None });
    }
    parts.sort_by_key(|part| (part.file.id().inode, part.file.id().device));
    Ok(parts)
}

/// After a failure nothing has happened.
pub(super) fn commit(touched: &[Arc<Changes>], durability: Durability) -> Result<()> {
    let (mut parts, is_durable) = (parts(touched)?, durability == Durability::SurvivesPowerLoss);
    // The intents rest on the old records, the placeholders and the new memos, and do not hold them.
    parts.iter().filter(|_| is_durable).try_for_each(|part| part.file.sync_rows())?;
    let _queries = lock_out_queries(&parts)?;
    for part in &mut parts {
        part.held = recovery::hold(&part.file)?;
        part.check()?;
    }
    let journals: Vec<PathBuf> =
        parts.iter().flat_map(|part| &part.held).map(|held| held.journal().path().into()).collect();
    let id = [(); 2].map(|()| RandomState::new().hash_one(std::process::id()).to_le_bytes());
    for nth in (0..parts.len()).rev() {
        if let Err(error) = parts[nth].declare(id.as_flattened(), &journals, nth, is_durable) {
            return Err(withdraw(&mut parts, nth, &error));
        }
    }
    // The commit has happened. What cannot be written now is left to a recovery.
    let applied: Vec<_> = parts.iter_mut().map(|part| part.apply(true).and_then(|()| part.sync(is_durable))).collect();
    let mut is_whole = true;
    for (part, outcome) in parts.iter_mut().zip(applied).rev() {
        is_whole &= outcome.is_ok() && (!is_whole || part.finish().is_ok());
        part.held = None;
    }
    for part in parts.iter().filter(|_| !is_whole) {
        part.leave_appends_to_recovery();
    }
    Ok(())
}

/// Takes back the intents of a commit that could not declare the one in that place.
fn withdraw(parts: &mut [Part], failed: usize, error: &Error) -> Error {
    let withdraw =
        |part: &mut Part| part.held.iter_mut().all(|held| held.finish().and_then(|()| held.journal().sync()).is_ok());
    let mut outcome = "is rolled back";
    if failed > 0 || withdraw(&mut parts[0]) {
        parts[failed.max(1)..].iter_mut().for_each(|part| _ = withdraw(part));
    } else {
        // The first journal may have the intent after all, so nothing that it names may be given up.
        outcome = "is either whole or rolled back once the disk works again";
        for part in parts {
            part.held = None;
            part.changes.holdings().memos.clear();
            part.leave_appends_to_recovery();
        }
    }
    Error::new(error.code(), format!("{}. The transaction {outcome}", error.detail()))
}

pub(super) fn roll_back(touched: &[Arc<Changes>]) -> Result<()> {
    let roll_back = |mut part: Part| {
        if part.changes.holdings().appends.is_none() {
            part.free_unused_memos(false);
            return Ok(());
        }
        let mut work = || {
            part.held = recovery::hold(&part.file)?;
            part.cursor.check_orders_follow_now()?;
            part.held.iter_mut().try_for_each(|held| part.cursor.declare(held, &Intent::KEYS_ALONE, false))?;
            part.apply(false).and_then(|()| part.finish())
        };
        let outcome = work();
        part.held = None;
        outcome.inspect_err(|_| part.leave_appends_to_recovery())
    };
    parts(touched)?.into_iter().map(roll_back).fold(Ok(()), Result::and)
}

/// It takes the locks of all tables at once or none, as a query that has one of them may go on to ask for another.
fn lock_out_queries(parts: &[Part]) -> Result<(Vec<RangeLock>, Vec<RangeLock>)> {
    let_own_commit_pass();
    let journals = parts.iter().filter_map(|part| part.file.known_journal());
    let gates = journals.map(|journal| journal.close_gate()).collect::<Result<_>>()?;
    let locks = wait_for(PATIENCE, || parts.iter().map(|part| part.file.try_lock_for_commit()).collect())?;
    let cause = "A query has kept the commit waiting for two minutes. The transaction is rolled back";
    Ok((locks.ok_or_else(|| Error::new(ace::AE_OS_LOCK_REFUSED, cause))?, gates))
}

impl Part<'_> {
    /// Another user may have committed a key since the transaction wrote it.
    fn check(&mut self) -> Result<()> {
        self.cursor.check_orders_follow_now()?;
        if !self.cursor.open_orders().any(|order| order.is_candidate()) {
            return Ok(());
        }
        let numbers: Vec<u32> = self.changes.rows().by_number.keys().copied().collect();
        for row in numbers {
            let records = self.changes.rows().by_number.get(&row).filter(|own| own.is_checked).map(|own| {
                let (old, new) = own.keyed();
                [old, new].map(|record| record.map(<[u8]>::to_vec))
            });
            let [old, new] = records.unwrap_or_default();
            self.cursor.check_keys_can_change(row, old.as_deref(), new.as_deref()).map_err(|error| {
                Error::new(error.code(), format!("{}. The transaction is rolled back", error.detail()))
            })?;
        }
        Ok(())
    }

    fn declare(&mut self, id: &[u8], journals: &[PathBuf], own_place: usize, is_durable: bool) -> Result<()> {
        let own = self.changes.rows();
        let rows = own
            .by_number
            .iter()
            .filter_map(|(&row, own)| Some(RowChange { row, old: &own.committed, new: own.record.as_ref()? }));
        let intent =
            Intent::Commit { rows: rows.collect(), id, journals: journals.to_vec(), own_place: own_place as u32 };
        let busy =
            || Error::new(ace::AE_LOCK_FAILED, format!("{} is in the middle of a change", self.file.path().display()));
        self.cursor.declare(self.held.as_mut().ok_or_else(busy)?, &intent, is_durable)
    }

    /// Without `commits`, only appended rows are written, as deleted ones.
    fn apply(&mut self, commits: bool) -> Result<()> {
        let rows = self.changes.rows();
        // Keys that move from one row to another have been checked as a whole.
        self.cursor.set_takes_duplicates(true);
        for (&row, OwnRow { committed, record, is_new, .. }) in &rows.by_number {
            let record = record.as_deref().filter(|_| commits);
            if record.is_some() || *is_new {
                let written = self.cursor.write_committed(&self.file, row, *is_new, committed, record);
                apace_columns::forget_rows(
                    &self.file,
                    if self.file.is_held_exclusively() { row..row + 1 } else { 0..0 },
                );
                written?;
            }
        }
        drop(rows);
        self.free_unused_memos(commits);
        Ok(())
    }

    /// Only an ADT's memo file takes blocks back. Those that cannot be freed stay unused until a pack.
    fn free_unused_memos(&self, commits: bool) {
        let (true, Ok(scheme)) = (self.file.layout().is_adt, self.cursor.lock_scheme()) else { return };
        let memos_of = |record: Option<&[u8]>| -> Vec<_> {
            record
                .into_iter()
                .flat_map(|record| memo_fields(&self.file).filter_map(|field| field.memo(record)))
                .collect()
        };
        let (mut unused, mut kept) = (std::mem::take(&mut self.changes.holdings().memos), HashSet::new());
        for (old, new) in self.changes.rows().by_number.values().filter(|_| commits).map(OwnRow::keyed) {
            unused.extend(memos_of(old));
            kept.extend(memos_of(new));
        }
        unused
            .into_iter()
            .filter(|&memo| kept.insert(memo))
            .for_each(|memo| _ = self.file.free_memo(memo, None, scheme));
    }

    fn sync(&self, is_durable: bool) -> Result<()> {
        if is_durable { self.cursor.sync_indexes().and_then(|()| self.file.sync_rows()) } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        let Some(held) = &mut self.held else { return Ok(()) };
        self.changes.holdings().appends.iter().for_each(|(slot, _)| held.clear_slot(*slot));
        held.finish().map(|()| self.changes.holdings().appends = None)
    }

    fn leave_appends_to_recovery(&self) {
        let appends = self.changes.holdings().appends.take();
        recovery::orphan_slot(&self.file, appends.map(|(slot, _)| slot));
    }
}
