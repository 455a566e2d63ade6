//! Changes to every row at once, which need the table exclusively.

use std::sync::Arc;

use apace_storage::{Files, TableFile};
use apace_value::{Error, Result, ace};

use crate::definitions::memo_block_size;
use crate::recovery::Rebuild;
use crate::{Action, Cursor};

impl Cursor {
    /// Removes the deleted rows and unused memo blocks. `memo_size` is as `AdsCreateTable` takes it, or 0 for no change.
    pub fn pack(&mut self, memo_size: u32) -> Result<()> {
        self.permit(Action::Pack)?;
        let block_size = memo_block_size(memo_size, self.layout.is_adt)?;
        self.rewrite(true, |file| file.pack(&Files, false, block_size))
    }

    pub fn recall_all(&mut self) -> Result<()> {
        self.permit(Action::Pack)?;
        self.rewrite(true, |file| file.pack(&Files, true, None))
    }

    pub fn zap(&mut self) -> Result<()> {
        self.permit(Action::Zap)?;
        self.rewrite(false, TableFile::zap)?;
        self.leave_emptied_table();
        Ok(())
    }

    /// Whether writes are final at once, even in a transaction.
    pub fn set_transaction_free(&mut self, is_free: bool) -> Result<()> {
        self.permit(Action::Pack)?;
        let file = self.writable_file()?;
        if !file.is_held_exclusively() {
            return Err(Error::new(ace::AE_TABLE_NOT_EXCLUSIVE, file.path().display().to_string()));
        } else if file.has_own_rows(0..u32::MAX) {
            self.check_no_transaction("give up a table that it has written")?;
        }
        file.set_transaction_free(is_free)
    }

    /// Writes the pending change too.
    pub(crate) fn exclusive_file(&mut self) -> Result<Arc<TableFile>> {
        self.check_no_transaction("pack, zap, reindex or restructure")?;
        let file = self.writable_file()?;
        if !file.is_held_exclusively() {
            return Err(Error::new(ace::AE_TABLE_NOT_EXCLUSIVE, file.path().display().to_string()));
        }
        self.write_record().map(|()| file)
    }

    /// Every change of all rows goes through here.
    fn rewrite(&mut self, is_durable: bool, change: impl FnOnce(&TableFile) -> Result<()>) -> Result<()> {
        let file = self.exclusive_file()?;
        let rebuild = Rebuild { is_durable, cures_orders: true, ..Rebuild::of(self.orders.files()) };
        let changed = self.rebuilding(rebuild, |cursor| {
            let changed = change(&file);
            apace_columns::forget_rows(&file, 0..u32::MAX);
            cursor.leave_rows();
            // A change that failed may have moved rows all the same.
            let rebuilt = cursor.refresh_count().and_then(|()| cursor.rebuild_keys());
            changed.and(rebuilt)
        });
        changed.and(self.rebuild_aof().and_then(|()| self.go_top()))
    }
}
