//! Keeping tables still while they are copied, and finishing the copies.

use std::path::PathBuf;

use apace_storage::{Held, Sharing, find_path};
use apace_value::Result;

use super::Subject;
use super::verify::held_elsewhere;
use crate::{ExpressionSettings, Table, recover, recovery, without_commits};

/// A table's journal, with an empty intent: those who see it wait before they write.
struct Hold(Option<Held>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|held| _ = held.finish());
    }
}

/// No commit is half in the tables during `work`, and no write of Apace's starts, unless it is a single one under a lock
/// that its program has already. `work` gets each table's rows that are appended and not yet written.
pub fn while_still<T>(tables: &[Table], work: impl FnOnce(Vec<Vec<u32>>) -> Result<T>) -> Result<T> {
    tables.iter().try_for_each(|table| table.file().make_journal().and_then(|_| recover(table.file())))?;
    // Two backups must take the journals in one order.
    let mut sequence: Vec<_> = (0..tables.len()).collect();
    sequence.sort_by_key(|&nth| (tables[nth].file().id().inode, tables[nth].file().id().device));
    without_commits(|| {
        tables.iter().try_for_each(Table::hold_still)?;
        let (mut holds, mut unwritten) = (Vec::new(), vec![Vec::new(); tables.len()]);
        for nth in sequence {
            let mut hold = Hold(recovery::hold(tables[nth].file())?);
            if tables[nth].file().is_held_elsewhere()? {
                return Err(held_elsewhere(tables[nth].file()));
            }
            if let Some(held) = &mut hold.0 {
                // A user who may only read has the lock all the same.
                _ = held.declare(&[]);
                unwritten[nth] = unwritten_rows(&tables[nth], held)?;
            }
            holds.push(hold);
        }
        work(unwritten)
    })
}

fn unwritten_rows(table: &Table, held: &Held) -> Result<Vec<u32>> {
    let (file, mut found) = (table.file(), Vec::new());
    let rows = file.snapshot()?.rows;
    for (_, appends, _) in held.appends()? {
        file.for_each_record(appends.span.start.min(rows)..appends.span.end.min(rows), |row, record| {
            let is_placeholder = appends.are_hidden || file.layout().is_adt;
            let is_unwritten =
                if is_placeholder { file.is_placeholder(record) } else { file.checksum(record) == appends.checksum };
            found.extend(is_unwritten.then_some(row));
            Ok(())
        })?;
    }
    Ok(found)
}

impl Subject {
    pub fn open_shared(&self) -> Result<Table> {
        self.open(Sharing::Shared)
    }

    /// Those that exist: the table's own, its memo file, and then the rest.
    pub fn files(&self, table: &Table) -> Result<Vec<PathBuf>> {
        let others = self
            .index_paths(table)?
            .into_iter()
            .map(|index| index.0)
            .chain(find_path(&self.path.with_extension("cpg")));
        Ok(table.file().paths().into_iter().chain(others.filter(|path| path.is_file())).collect())
    }

    /// In a copy, appends that were under way end as cancelled ones.
    pub fn settle_copy(&self, unwritten: &[u32]) -> Result<()> {
        let table = self.open(Sharing::Exclusive)?;
        let (file, scheme) = (table.file(), table.lock_scheme()?);
        file.mend_end(scheme)?;
        if unwritten.is_empty() {
            return Ok(());
        }
        let mut record = vec![0; table.layout().record_length];
        for &row in unwritten.iter().filter(|_| !table.layout().is_adt) {
            file.read_records(row, &mut record)?;
            let old = record.clone();
            table.layout().set_deleted(&mut record, true);
            file.write_record(row, &old, &record)?;
        }
        if table.layout().is_adt {
            file.mend_free_list(scheme, |_, _| false)?;
        }
        // A file that is damaged stays as it is, for a check to find.
        for index in self.open_index_files(&table, false)?.into_iter().filter_map(|found| found.file.ok()) {
            for tag in index.tags().unwrap_or_default() {
                let order = self.inspection(
                    &table,
                    &index,
                    &tag,
                    self.text.unwrap_or_default(),
                    &ExpressionSettings::default(),
                )?;
                order
                    .add_cancelled(unwritten)
                    .or_else(|error| if recovery::is_io_fault(&error) { Err(error) } else { Ok(()) })?;
            }
        }
        Ok(())
    }
}
