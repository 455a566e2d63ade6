//! Changes to every row at once, which need the table exclusively.

use std::sync::Arc;

use apace_storage::{Disk, TableFile};
use apace_value::{Error, Result, ace};

use crate::definitions::memo_block_size;
use crate::{Action, Cursor};

impl Cursor {
    /// Removes the deleted rows and unused memo blocks. `memo_size` is as `AdsCreateTable` takes it, or 0 for no change.
    pub fn pack(&mut self, memo_size: u32) -> Result<()> {
        self.permit(Action::Pack)?;
        let block_size = memo_block_size(memo_size, self.layout.is_adt)?;
        self.rewrite(|file| file.pack(&Disk, false, block_size))
    }

    pub fn recall_all(&mut self) -> Result<()> {
        self.permit(Action::Pack)?;
        self.rewrite(|file| file.pack(&Disk, true, None))
    }

    pub fn zap(&mut self) -> Result<()> {
        self.permit(Action::Zap)?;
        self.rewrite(TableFile::zap)?;
        self.leave_emptied_table();
        Ok(())
    }

    /// Writes the pending change too.
    pub(crate) fn exclusive_file(&mut self) -> Result<Arc<TableFile>> {
        let file = self.writable_file()?;
        if !file.is_held_exclusively() {
            return Err(Error::new(ace::AE_TABLE_NOT_EXCLUSIVE, file.path().display().to_string()));
        }
        self.write_record().map(|()| file)
    }

    /// Every change of all rows goes through here.
    fn rewrite(&mut self, change: impl FnOnce(&TableFile) -> Result<()>) -> Result<()> {
        let file = self.exclusive_file()?;
        let changed = change(&file);
        apace_columns::forget_rows(&file, 0..u32::MAX);
        self.leave_rows();
        // A change that failed may have moved rows all the same.
        changed.and(
            self.refresh_count()
                .and_then(|()| self.rebuild_keys())
                .and_then(|()| self.rebuild_aof())
                .and_then(|()| self.go_top()),
        )
    }
}
