//! Checking a table that others may be writing.

use std::sync::Arc;

use apace_storage::{Sharing, TableFile, journal_path};
use apace_value::{Error, Result, ace};

use super::{Finding, Findings, Problem, Subject, Watcher};
use crate::{OpenOptions, Table, TableType, recover};

impl Subject {
    /// All that is wrong, or could not be checked. It changes nothing, unless a crash recovery is due.
    pub fn verify(&self, watcher: &dyn Watcher) -> Findings {
        let mut findings = Findings::default();
        if let Err(error) =
            self.open(Sharing::Shared).and_then(|table| self.verify_open(&table, watcher, &mut findings))
        {
            let is_damage = [ace::AE_DAMAGED_TABLE, ace::AE_NOT_A_DBF].contains(&error.code())
                || self.path.metadata().is_ok_and(|status| status.is_file() && status.len() < 32);
            findings.add(Finding::new(
                if is_damage { Problem::Header } else { Problem::Unchecked },
                &self.path,
                error.detail(),
            ));
        }
        findings
    }

    /// Without a recovery, which may fail.
    pub(super) fn open(&self, sharing: Sharing) -> Result<Table> {
        let file = TableFile::open(&self.path, sharing)?;
        if sharing == Sharing::Shared && file.is_held_elsewhere()? {
            return Err(held_elsewhere(&file));
        }
        self.table_over(file)
    }

    fn table_over(&self, file: Arc<TableFile>) -> Result<Table> {
        let (table_type, text) = (TableType::usual_for(file.dialect()), self.text.unwrap_or_default());
        Table::over(file, OpenOptions { table_type, text, allow_missing_memo: true, ..Default::default() })
    }

    fn verify_open(&self, table: &Table, watcher: &dyn Watcher, findings: &mut Findings) -> Result<()> {
        let journal_fault = journal_fault(table);
        let is_guarded = journal_fault.is_none();
        findings.0.extend(journal_fault);
        watcher.plan(table.file().snapshot()?.rows.into());
        let files = self.open_index_files(table, is_guarded)?;
        let (rows, files) =
            rayon::join(|| check_rows(table, watcher), || self.check_index_files(table, files, watcher));
        findings.0.extend(rows?.0);
        findings.0.extend(files?.into_iter().flat_map(|file| file.findings().0));
        if findings.faults() > 0 && table.file().is_held_elsewhere()? {
            findings.0.clear();
            return Err(held_elsewhere(table.file()));
        }
        Ok(())
    }
}

pub(super) fn held_elsewhere(file: &TableFile) -> Error {
    Error::new(ace::AE_TABLE_NOT_SHARED, format!("Another program has {} open exclusively", file.path().display()))
}

/// Recovers from a crash, or says why that fails.
pub(super) fn journal_fault(table: &Table) -> Option<Finding> {
    let file = table.file();
    let error = table.recover_at_open().err().or_else(|| file.failed_recovery().map(|failure| failure.0))?;
    let is_damage = error.code() == ace::AE_RECOVERY_FAILED && !error.detail().contains("a later Apace");
    let problem = if is_damage && file.check_permission().is_ok() { Problem::Journal } else { Problem::Unchecked };
    Some(Finding::new(problem, &journal_path(file.path()), error.detail()))
}

/// Writers wait only if a first look finds a fault. A write that had begun may still finish, so it must be seen twice.
fn check_rows(table: &Table, watcher: &dyn Watcher) -> Result<Findings> {
    let look = |advance: &dyn Fn(u32)| {
        let mut findings = Findings::default();
        let mut show = |finding, _| {
            findings.add(finding);
            Ok(())
        };
        table.file().survey(advance, &mut show).map(|_| findings)
    };
    let first = look(&|rows| watcher.advance(rows.into()))?;
    if first.faults() == 0 {
        return Ok(first);
    }
    let has_writers = recover(table.file()).is_ok() && table.file().known_journal().is_some();
    let _standstill = has_writers.then(|| table.stand_still().ok());
    let earlier = if has_writers { look(&|_| ())? } else { first };
    if earlier.faults() == 0 {
        return Ok(earlier);
    }
    std::thread::sleep(std::time::Duration::from_millis(20));
    let mut last = look(&|_| ())?;
    last.keep_those_in(&earlier);
    Ok(last)
}
