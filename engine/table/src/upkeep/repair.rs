//! Mending a table. The rows are mended in place, a write at a time. An index file is mended in a copy that then takes
//! its place. So after an interruption, another repair does the rest.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use apace_storage::index::{Content, Definition, IndexFile, IndexFormat, Salvage};
use apace_storage::survey::{Remedy, duplicate};
use apace_storage::{FileSystem, Files, Sharing, TableFile, journal_path};
use apace_value::{Error, Result, ace};

use super::orders::Checked;
use super::originals::{Minutes, Repaired, cannot_write};
use super::verify::journal_fault;
use super::{Finding, ListedFile, Problem, Subject, Watcher};
use crate::index::{Inspection, Verdict};
use crate::{ExpressionSettings, Table};

const DRAFT: &str = "apace-index";

/// The losses that a repair may cause besides the usual ones.
#[derive(Clone, Copy, Default)]
pub struct Consent {
    /// A table without a memo file gets an empty one.
    pub new_memo_file: bool,
    pub large_loss: bool,
}

/// One wrong number in a header makes sound rows or memos look ruined, and mending those would ruin them.
fn check_loss_is_small(file: &TableFile) -> Result<()> {
    let (mut rows, mut last_row, mut memos, mut records_after_end) = (0, None, 0, 0);
    let memos_named = file.survey(&|_| (), &mut |finding, remedy| {
        match (finding.problem, remedy) {
            (Problem::MemoAddress | Problem::MemoCutShort, _) => memos += 1,
            (_, Some(Remedy::Flag { row, .. } | Remedy::Clear { row, .. })) => {
                rows += u64::from(last_row.replace(row) != Some(row))
            }
            (_, Some(Remedy::End { bytes, .. })) => records_after_end = bytes / file.layout().record_length as u64,
            _ => {}
        }
        Ok(())
    })?;
    let is_most = |faulty: u64, all: u64| faulty >= 4 && 4 * faulty > 3 * all;
    let doubt = match () {
        () if is_most(rows, file.snapshot()?.rows.into()) => {
            format!("{rows} of its records are faulty, so its header's lengths")
        }
        () if is_most(memos, memos_named) => {
            format!("{memos} of its {memos_named} memos cannot be read, so the memo file, or its block size,")
        }
        () if records_after_end > 1 => format!("{records_after_end} records could follow its end mark, so its count"),
        () => return Ok(()),
    };
    Err(Error::new(ace::AE_DAMAGED_TABLE, format!("{doubt} may be wrong. To give up that data, pass --force")))
}

impl Subject {
    /// A sound table is only read.
    /// `build_listed` makes the missing index files that the dictionary lists.
    pub fn repair(&self, consent: Consent, build_listed: &dyn Fn() -> Result<()>, watcher: &dyn Watcher) -> Repaired {
        let found = self.verify(watcher);
        let is_headless = found.0.iter().any(|finding| finding.problem == Problem::Header && finding.offset.is_none());
        if is_headless || found.count(|problem| problem.is_fault() || problem == Problem::Padding) == 0 {
            return Repaired { left: found, ..Repaired::default() };
        }
        let mut minutes = Minutes::new();
        let is_missing = |listed: &ListedFile| listed.can_be_built && !listed.path.exists();
        let build = |()| if self.listed_files.iter().any(is_missing) { build_listed() } else { Ok(()) };
        let failure = self.mend(&mut minutes, consent, watcher).and_then(build).err();
        let mut left =
            if minutes.done.originals.is_empty() && failure.is_some() { found } else { self.verify(watcher) };
        left.0.extend(failure.map(|error| Finding::new(Problem::Refused, &self.path, error.detail())));
        Repaired { left, ..minutes.done }
    }

    fn open_alone(&self) -> Result<Table> {
        let table = self.open(Sharing::Exclusive)?;
        table.file().check_alone().and_then(|()| table.file().check_permission()).map(|()| table)
    }

    fn mend(&self, minutes: &mut Minutes, consent: Consent, watcher: &dyn Watcher) -> Result<()> {
        let mut table = self.open_alone()?;
        let journal_fault = journal_fault(&table);
        if let Some(fault) = journal_fault.as_ref().filter(|fault| !fault.problem.is_fault()) {
            return Err(Error::new(ace::AE_RECOVERY_FAILED, fault.what.clone()));
        }
        minutes.files = self.files(&table)?;
        minutes.files.extend(journal_fault.iter().map(|fault| fault.file.clone()));
        if !consent.large_loss {
            check_loss_is_small(table.file())?;
        }
        if consent.new_memo_file && table.file().lacks_memo_file() {
            let finding = Finding::new(Problem::MemoFile, &self.path, "it has no memo file that can be read");
            minutes.announce(finding, "It has an empty one now", true)?;
            table.file().make_memo_file()?;
            drop(table);
            table = self.open_alone()?;
        }
        let file = table.file();
        watcher.plan(file.snapshot()?.rows.into());
        file.survey(&|rows| watcher.advance(rows.into()), &mut |finding, remedy| {
            let Some(remedy) = remedy else { return Ok(()) };
            let (outcome, is_loss) = remedy.outcome();
            minutes.announce(finding, &outcome, is_loss).and_then(|()| file.apply(remedy))
        })?;
        file.sync_rows()?;
        apace_columns::forget_rows(file, 0..u32::MAX);
        for checked in self.check_index_files(&table, self.open_index_files(&table, false)?, watcher)? {
            self.mend_index_file(&table, checked, minutes)?;
        }
        // It goes last: until then it keeps programs from trusting the table.
        if let Some(fault) = journal_fault {
            let what = fault.what.trim_end_matches(". Run `apace repair` on its table").into();
            let outcome = "It is dropped. A change that was under way may be half done, also in other tables";
            minutes.announce(Finding { what, ..fault }, outcome, true)?;
            let path = journal_path(file.path());
            let emptied = File::options().write(true).truncate(true).open(&path).and_then(|journal| journal.sync_all());
            emptied.map_err(cannot_write(&path))?;
        }
        Ok(())
    }

    fn mend_index_file(&self, table: &Table, checked: Checked, minutes: &mut Minutes) -> Result<()> {
        let Checked { path, own, mut orders } = checked;
        if let Some(fault) = own.0.iter().find(|finding| finding.problem.is_fault())
            && self.listed(&path).is_some_and(|listed| listed.can_be_built)
        {
            drop(orders);
            minutes.announce(fault.clone(), "It is built anew, with the orders that the dictionary lists", false)?;
            return if path.exists() { Files.remove(&path).map_err(cannot_write(&path)) } else { Ok(()) };
        }
        orders.retain(needs_new_tree);
        let fault = own.0.into_iter().find(|finding| finding.problem == Problem::IndexFile);
        let usual = if table.layout().is_adt { IndexFormat::ADI } else { IndexFormat::Cdx };
        let salvage = if fault.is_some() && path.is_file() { IndexFile::salvage(&path, usual)? } else { None };
        if orders.is_empty() && salvage.is_none() {
            return Ok(());
        }
        minutes.keep_originals()?;
        let target = path.canonicalize().map_err(cannot_write(&path))?;
        let draft = target.with_added_extension(DRAFT);
        _ = fs::remove_file(&draft);
        let drafted = match fault.zip(salvage) {
            Some((fault, salvage)) => self.draft_anew(table, (fault, salvage), &draft, minutes),
            None => duplicate(&path, &draft).and_then(|()| replant(orders, &draft, minutes)),
        };
        let replace =
            |()| fs::rename(&draft, &target).and_then(|()| Files.sync_name(&target)).map_err(cannot_write(&path));
        drafted.and_then(replace).inspect_err(|_| _ = fs::remove_file(&draft))
    }

    /// A file with the tags whose headers are left.
    fn draft_anew(
        &self,
        table: &Table,
        (fault, salvage): (Finding, Salvage),
        draft: &Path,
        minutes: &mut Minutes,
    ) -> Result<()> {
        let (Salvage { format, tags, lost }, path) = (salvage, fault.file.clone());
        let about = |name: &[u8], what: String| Finding {
            order: Some(name.escape_ascii().to_string()),
            ..Finding::new(Problem::Tree, &path, what)
        };
        let (mut definitions, mut losses): (Vec<_>, Vec<_>) =
            (tags.into_iter().map(|tag| tag.definition).collect(), Vec::new());
        losses.extend(lost.iter().map(|name| (about(name, "its header is gone".into()), "Create the order again")));
        let mut nameless = Vec::new();
        for nth in 0..definitions.len() {
            if definitions[nth].name.is_empty() {
                let mut names = (nth + 1..).map(|number| format!("TAG{number}").into_bytes());
                definitions[nth].name =
                    names.find(|name| definitions.iter().all(|other| other.name != *name)).unwrap_or_default();
                nameless.push(definitions[nth].name.clone());
            }
        }
        let lay_out = |definitions: &[Definition]| {
            let tags = definitions.iter().map(|tag| Definition { content: Content::Keys, ..tag.clone() });
            let skeleton = IndexFile::skeleton_of(format, tags)?;
            let mut file = File::create(draft).map_err(cannot_write(draft))?;
            _ = apace_storage::copy_access(&path, &file);
            file.write_all(&skeleton).map_err(cannot_write(draft))?;
            drop(file);
            let file = Arc::new(IndexFile::open(&Files, draft, Sharing::Exclusive)?);
            let inspect =
                |tag| self.inspection(table, &file, tag, self.text.unwrap_or_default(), &ExpressionSettings::default());
            Ok::<_, Error>((file.tags()?.iter().map(inspect).collect::<Result<Vec<_>>>()?, file))
        };
        let mut kept = Vec::new();
        for (order, definition) in lay_out(&definitions)?.0.iter().zip(&definitions) {
            let (name, key) = (&definition.name, order.order.definition().expression.escape_ascii());
            if order.obstacle().is_some() || definition.content == Content::FullText {
                losses.push((about(name, format!("Apace cannot build this order, of {key}")), "Create it again"));
                continue;
            } else if nameless.contains(name) {
                losses.push((about(name, format!("the name of the order of {key} is gone")), "It has this one now"));
            }
            if order.order.is_custom() {
                losses.push((about(name, "it is a custom order".into()), "It is empty now"));
            }
            kept.push(definition.clone());
        }
        minutes.announce(fault, &format!("It is built anew, with {} orders", kept.len()), false)?;
        losses.into_iter().try_for_each(|(finding, outcome)| minutes.announce(finding, outcome, true))?;
        let (orders, file) = lay_out(&kept)?;
        for mut order in orders {
            order.is_partial = false;
            order.plant_in(&file)?;
        }
        file.sync()
    }
}

/// No new tree helps where two rows have one candidate key.
fn needs_new_tree((inspection, verdict): &(Inspection, Verdict)) -> bool {
    let is_cured =
        |problem: Problem| problem.is_fault() && !(problem == Problem::DuplicateKey && inspection.order.is_candidate());
    let has_sound_bits =
        inspection.order.marks_deleted_rows() && verdict.findings.count(|problem| problem == Problem::Tree) == 0;
    (inspection.obstacle().is_none() || has_sound_bits) && verdict.findings.count(is_cured) > 0
}

/// The other orders of the file stay as they are, byte for byte.
fn replant(orders: Vec<(Inspection, Verdict)>, draft: &Path, minutes: &mut Minutes) -> Result<()> {
    let file = IndexFile::open(&Files, draft, Sharing::Exclusive)?;
    for (order, verdict) in orders {
        let keys = order.plant_in(&file)?;
        let is_loss = order.is_chosen() && verdict.findings.count(|problem| problem == Problem::Tree) > 0;
        let outcome = match is_loss {
            true => format!("It is a custom or partial order, and keeps the {keys} keys that could be reached"),
            false => format!("It is built anew, with {keys} keys"),
        };
        minutes.announce(
            order.finding(Problem::Tree, format!("faulty keys or pages: {}", verdict.findings.faults())),
            &outcome,
            is_loss,
        )?;
    }
    file.sync()
}
