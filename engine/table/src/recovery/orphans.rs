//! Finishing or taking back what a dead writer began. Each step can be done again, and the intent goes last.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_storage::index::IndexFile;
use apace_storage::{Appends, Fate, Held, Journal, Overwrite, Sharing, TableFile};
use apace_value::{Error, Result, ace};

use super::intent::site_language;
use super::{Intent, Opening, RowChange, fields_checksum, log};
use crate::index::{Doubt, Renames};
use crate::{Cursor, ExpressionSettings, OpenOptions, Table, TableType, TextMode};

struct Recovery {
    /// Without any transaction's rows.
    file: Arc<TableFile>,
    /// The rows that the dead may have touched.
    rows: BTreeSet<u32>,
    /// Those of users that are alive.
    appends: Vec<Appends>,
    /// Whatever the intent says, any key may be wrong.
    doubts_all: bool,
    /// Any page of an index may be half written.
    was_mending: bool,
    report: Vec<String>,
}

pub(super) fn recover(file: &TableFile, held: &mut Held) -> Result<()> {
    let (mut alive, mut dead) = (Vec::new(), Vec::new());
    for (slot, appends, is_alive) in held.appends()? {
        if is_alive { alive.push(appends) } else { dead.push((slot, appends)) }
    }
    if !held.has_intent() && dead.is_empty() {
        return Ok(());
    }
    let (mut are_rows_sound, mut report) = (false, Vec::new());
    let mut attempt = || {
        let (bytes, journal) = (held.intent()?, held.journal().path().to_owned());
        let damaged = || held.journal().damaged_intent();
        let intent =
            bytes.as_deref().map(|bytes| Intent::from_bytes(bytes, &journal).ok_or_else(damaged)).transpose()?;
        are_rows_sound = !matches!(intent, Some((_, Intent::Commit { .. })));
        if intent.is_some() || !dead.is_empty() {
            let mut recovery = Recovery::new(file, std::mem::take(&mut alive))?;
            let outcome = recovery.run(held, intent.as_ref(), &dead, &mut are_rows_sound);
            report = recovery.report;
            outcome?;
        }
        dead.iter().for_each(|&(slot, _)| held.clear_slot(slot));
        held.finish()
    };
    let outcome = attempt().map_err(|error| {
        let cause = format!("A change of {} was cut short, and its recovery failed", file.path().display());
        Error::new(ace::AE_RECOVERY_FAILED, format!("{cause}. {}", error.detail()))
    });
    let is_news = outcome.as_ref().err() != file.failed_recovery().map(|failure| failure.0).as_ref();
    report.extend(outcome.as_ref().err().map(|error| error.detail().trim_end_matches('.').to_owned()));
    if !report.is_empty() && (outcome.is_ok() || is_news) {
        log::note(file, &report.join(". "));
    }
    file.set_failed_recovery(outcome.clone().err().map(|error| (error, are_rows_sound)));
    outcome
}

impl Recovery {
    fn new(file: &TableFile, appends: Vec<Appends>) -> Result<Self> {
        // A new open finishes a pack, and has the fields of a restructure.
        let file = match file.is_held_exclusively() {
            true => file.seen_with(None),
            false => TableFile::open(file.path(), Sharing::Shared)?,
        };
        file.check_permission()?;
        Ok(Self { file, rows: BTreeSet::new(), appends, doubts_all: false, was_mending: false, report: Vec::new() })
    }

    fn run(
        &mut self,
        held: &mut Held,
        intent: Option<&(u32, Intent)>,
        dead: &[(usize, Appends)],
        are_rows_sound: &mut bool,
    ) -> Result<()> {
        let mut notes: Vec<u32> =
            intent.iter().map(|intent| intent.0).chain(dead.iter().map(|dead| dead.1.note)).collect();
        notes.dedup();
        let openings = notes.iter().map(|&note| self.opening(held, note)).collect::<Result<Vec<_>>>()?;
        let (table, intent) = (self.table(&openings[0])?, intent.map(|intent| &intent.1));
        let scheme = table.lock_scheme()?;
        match intent {
            Some(Intent::Write { rows, memos, .. }) => self.take_back(rows, memos)?,
            Some(Intent::Commit { rows, id, journals, own_place }) => {
                self.settle_commit(rows, held.is_decided() || decide(id, journals, *own_place)?)?
            }
            Some(Intent::Rebuild { .. }) => {
                self.report.push("A pack, zap, restructure or index build was cut short".into());
                self.file.remove_drafts();
            }
            None => {}
        }
        *are_rows_sound = true;
        self.file.mend_end(scheme)?;
        self.was_mending = held.begin_mending()?;
        self.doubts_all = self.was_mending;
        if !dead.is_empty() && self.file.uncount_lost_appends(scheme)? {
            self.report.push("Appended records never reached the disk".into());
            self.doubts_all = true;
        }
        dead.iter().try_for_each(|(_, appends)| self.abandon(&table, appends))?;
        if self.file.layout().is_adt {
            self.file.mend_free_list(scheme, |row, record| self.is_unwritten(row, record))?;
        }
        apace_columns::forget_rows(&self.file, 0..u32::MAX);
        for (nth, opening) in openings.iter().enumerate() {
            self.mend_orders(opening, intent.filter(|_| nth == 0))?;
        }
        self.file.sync()
    }

    /// Where a power failure has taken the note, the structural index is still worth mending.
    fn opening(&self, held: &Held, note: u32) -> Result<Opening> {
        let noted = held.note(note)?.and_then(|bytes| Opening::from_bytes(&bytes, held.journal().path()));
        Ok(noted.filter(|noted| (noted.table_type == TableType::Adt) == self.file.layout().is_adt).unwrap_or(Opening {
            table_type: TableType::usual_for(self.file.dialect()),
            text: TextMode::Ansi,
            collation: Vec::new(),
            language: site_language(TextMode::Ansi),
            settings: ExpressionSettings::default(),
            index_files: Vec::new(),
        }))
    }

    fn table(&self, &Opening { table_type, text, ref collation, .. }: &Opening) -> Result<Table> {
        let collation = (!collation.is_empty()).then(|| crate::collations::named(collation)).transpose()?;
        Table::over(
            self.file.clone(),
            OpenOptions { table_type, text, collation, allow_missing_memo: true, ..Default::default() },
        )
    }

    fn is_unwritten(&self, row: u32, record: &[u8]) -> bool {
        self.appends.iter().filter(|appends| appends.span.contains(&row)).any(|appends| self.is_one_of(appends, record))
    }

    fn is_one_of(&self, appends: &Appends, record: &[u8]) -> bool {
        match appends.are_hidden || self.file.layout().is_adt {
            true => self.file.is_placeholder(record),
            false => self.file.checksum(record) == appends.checksum,
        }
    }

    /// A row and its memos end up all old or all new, unless another engine has written them since.
    fn take_back(&mut self, rows: &[RowChange], memos: &[Overwrite]) -> Result<()> {
        for &RowChange { row, old, new } in rows {
            let fate = self.file.fate_of_record(row, old, new)?;
            let fates = memos.iter().map(|memo| self.file.fate_of_memo(memo)).collect::<Result<Vec<_>>>()?;
            let is_done = fate == Fate::Done && fates.iter().all(|&fate| fate == Fate::Done);
            let is_overtaken = fate == Fate::Overtaken || fates.contains(&Fate::Overtaken);
            for (memo, fate) in memos.iter().zip(fates).filter(|_| !is_done) {
                if fate == Fate::Torn || fate == Fate::Done && !is_overtaken {
                    self.file.restore_memo(memo)?;
                }
            }
            if fate == Fate::Torn {
                self.file.write_record(row, new, old)?;
            }
            let outcome = match () {
                () if is_done => "It has its new values",
                () if is_overtaken => "Another program has written it since",
                () => "It has its old values",
            };
            self.report.push(format!("The write of record {} was cut short. {outcome}", u64::from(row) + 1));
            self.rows.insert(row);
        }
        Ok(())
    }

    fn settle_commit(&mut self, rows: &[RowChange], has_happened: bool) -> Result<()> {
        let outcome = if has_happened { "finished" } else { "rolled back" };
        self.report.push(format!("A commit of {} records was cut short, and is {outcome}", rows.len()));
        for &RowChange { row, old, new } in rows.iter().filter(|_| has_happened) {
            match self.file.fate_of_record(row, old, new)? {
                Fate::Done => {}
                Fate::NotDone | Fate::Torn => self.file.write_record(row, old, new)?,
                Fate::Overtaken => {
                    self.report.push(format!("Record {} keeps what another program wrote", u64::from(row) + 1))
                }
            }
            self.rows.insert(row);
        }
        Ok(())
    }

    /// A row that was appended and never written ends as after `AdsCancelUpdate`.
    fn abandon(&mut self, table: &Table, appends: &Appends) -> Result<()> {
        let (file, scheme, mut count) = (self.file.clone(), table.lock_scheme()?, 0);
        let rows = file.snapshot()?.rows;
        // A power failure may have taken the later part of a transaction's span.
        let end = if appends.are_hidden { rows } else { appends.span.end.min(rows) };
        file.for_each_record(appends.span.start.min(rows)..end, |row, record| {
            let is_unwritten = self.is_one_of(appends, record) && !self.is_unwritten(row, record);
            if is_unwritten || appends.span.contains(&row) && appends.count as usize == appends.span.len() {
                self.rows.insert(row);
            }
            count += u32::from(is_unwritten);
            if is_unwritten
                && !file.layout().is_deleted(record)
                && let Some(_lock) = file.try_lock_record(scheme, row)?
            {
                let mut now = record.to_vec();
                file.read_records(row, &mut now)?;
                if now == record {
                    file.layout().set_deleted(&mut now, true);
                    file.write_record(row, record, &now)?;
                }
            }
            Ok(())
        })?;
        self.report
            .extend((count > 0).then(|| format!("Appended records that were never written: {count}, now deleted")));
        Ok(())
    }

    fn mend_orders(&mut self, opening: &Opening, intent: Option<&Intent>) -> Result<()> {
        let (mut paths, mut renames, mut have_rows_moved) = (opening.index_files.clone(), None::<&Renames>, false);
        if let Some(Intent::Rebuild { skeletons, rows_before, fields_before, renames: new_names }) = intent {
            renames = Some(new_names).filter(|names| {
                !names.is_empty() && !skeletons.is_empty() && fields_checksum(self.file.layout()) != *fields_before
            });
            have_rows_moved = self.file.snapshot()?.rows < *rows_before;
            paths = skeletons.iter().map(|(path, _)| path.clone()).collect();
            for (path, skeleton) in skeletons {
                // Other tags than the old ones were made for the new fields.
                let has_old_tags = IndexFile::restore(path, skeleton, self.was_mending)?;
                renames = renames.filter(|_| has_old_tags);
            }
        }
        let mut cursor = Cursor::unplaced(self.table(opening)?)?;
        cursor.set_key_settings(opening.settings.clone());
        cursor.open_for_mending(&paths, opening.language == site_language(opening.text))?;
        if let Some(renames) = renames {
            match cursor.rebuild_structural_index(renames) {
                Err(error) if super::is_io_fault(&error) => return Err(error),
                outcome => self.report.extend(outcome.err().map(|lost_order| lost_order.detail().into())),
            }
            return cursor.sync_indexes();
        }
        let doubts_all = self.doubts_all || !matches!(intent, None | Some(Intent::Write { changes_keys: false, .. }));
        let is_unwritten = |row, record: &[u8]| self.is_unwritten(row, record);
        let mended = cursor.mend_orders(&Doubt {
            rows: &self.rows,
            doubts_all,
            have_rows_moved,
            is_unwritten: &is_unwritten,
        })?;
        self.report.extend(mended);
        cursor.sync_indexes()
    }
}

fn has_commit(intent: Option<Vec<u8>>, journal: &Path, wanted: &[u8]) -> bool {
    intent.is_some_and(
        |bytes| matches!(Intent::from_bytes(&bytes, journal), Some((_, Intent::Commit { id, .. })) if id == wanted),
    )
}

/// Whether a commit has happened: the first journal gets its intent last. It keeps that until it has told the others.
fn decide(id: &[u8], journals: &[PathBuf], own_place: u32) -> Result<bool> {
    let Some((first, others)) = journals.split_first() else { return Ok(false) };
    if own_place != 0 {
        let Some(journal) = Journal::open(first, None)? else { return Ok(false) };
        let has_happened = has_commit(journal.intent()?, first, id);
        // Its writer may have died before the disk had it.
        return if has_happened { journal.sync().map(|()| true) } else { Ok(false) };
    }
    for path in others {
        let Some(journal) = Journal::open(path, None)? else { continue };
        if has_commit(journal.intent()?, path, id) {
            let mut held = journal.hold(|| Ok(()))?;
            if has_commit(held.intent()?, path, id) {
                held.decide()?;
            }
        }
    }
    Ok(true)
}
