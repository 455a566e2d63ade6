//! The write path inside a transaction. Only appended placeholders and new memo blocks reach the files.

use std::sync::Arc;

use apace_storage::{Appends, RangeLock, TableFile};
use apace_value::{Error, Result, ace};

use super::changes::{Holdings, OwnRow};
use super::{Changes, Durability, Transaction, Undo};
use crate::write::{Pending, memo_fields};
use crate::{Cursor, Table, recovery};

pub(crate) struct InTransaction {
    transaction: Arc<Transaction>,
    changes: Arc<Changes>,
}

impl InTransaction {
    /// Whether the disk must know of its next append before the table has it. From there a recovery finds the later ones.
    pub fn syncs_next_append(&self) -> bool {
        self.changes.holdings().appends.is_none() && self.transaction.durability() == Durability::SurvivesPowerLoss
    }
}

impl Cursor {
    /// The one that keeps the cursor's writes.
    #[inline]
    pub(crate) fn transaction(&self) -> Option<InTransaction> {
        let changes = Changes::of(self.table().map(Table::file).filter(|file| !file.is_transaction_free())?)?;
        Some(InTransaction { transaction: changes.active_transaction()?, changes })
    }

    /// For what a rollback could not take back.
    pub(crate) fn check_no_transaction(&self, what: &str) -> Result<()> {
        match self.transaction().is_some() {
            true => Err(Error::new(ace::AE_ILLEGAL_COMMAND_DURING_TRANS, format!("A transaction cannot {what}"))),
            false => Ok(()),
        }
    }

    /// A lock that the cursor gives up stays until the transaction ends.
    pub(crate) fn leave_to_transaction(&self, locks: impl IntoIterator<Item = (u32, Arc<RangeLock>)>) {
        if let Some(InTransaction { transaction, changes }) = self.transaction() {
            transaction.touch(&changes);
            changes.holdings().row_locks.extend(locks);
        }
    }

    /// After a rollback: drops the pending change, and reads the current row again.
    pub fn forget_rolled_back_rows(&mut self) -> Result<()> {
        if self.table().is_none() {
            return Ok(());
        } else if self.has_pending_change() {
            self.cancel_update()?;
        }
        self.forget_batch();
        self.refresh_count()?;
        self.is_row_gone = false;
        if self.record().is_ok() {
            self.refresh_record()?;
            self.is_row_gone = self.is_on_free_row();
        }
        Ok(())
    }

    pub(crate) fn write_in_transaction(
        &mut self,
        InTransaction { transaction, changes }: InTransaction,
        file: &TableFile,
        pending @ Pending { row, is_new }: Pending,
        (stored, record): (&[u8], &mut [u8]),
    ) -> Result<()> {
        let (layout, is_abandoned) = (file.layout(), self.orders.is_abandoning);
        let is_free = |record: &[u8]| layout.is_adt && layout.is_deleted(record);
        let was_free = !is_new && is_free(stored);
        if was_free && is_free(record) {
            return Ok(());
        }
        if !is_abandoned {
            transaction.reserve(record.len())?;
        }
        transaction.touch(&changes);
        let is_first_write = !changes.rows().by_number.contains_key(&row);
        let (journal_keeper, mut committed) = (self.entrust(&changes, row)?, vec![0; record.len()]);
        if is_first_write {
            journal_keeper.read_records(row, &mut committed)?;
        }
        let mut written = None;
        if !is_abandoned {
            let old_keys = Some(stored).filter(|_| !is_new && !was_free);
            self.check_keys_can_change(row, old_keys, Some(&*record).filter(|record| !is_free(record)))?;
            if was_free && is_first_write {
                self.revive_memos(file, record)?;
            }
            written = Some(self.finish_record(&changes, file, pending, stored, record)?);
        }
        if is_new && is_first_write {
            self.hand_over_append(&changes, &journal_keeper, row, &mut committed)?;
        }
        let is_free = layout.is_adt.then(|| (was_free, written.as_deref().is_none_or(is_free)));
        let (is_checked, mut before) = (!self.orders.takes_duplicates, None);
        changes.change(row, |own| {
            let first = || OwnRow { committed: committed.into(), record: None, is_new, is_checked, is_free };
            let own = own.unwrap_or_else(first);
            let is_free = own.is_free.zip(is_free).map(|(earlier, now)| (earlier.0, now.1));
            before = own.record;
            Some(OwnRow { record: written, is_free, is_checked, ..own })
        });
        transaction.remember(Undo { changes, row, record: before });
        if layout.is_adt {
            _ = self.refresh_count();
        }
        Ok(())
    }

    /// Gives the transaction the row's lock and the open orders. Returns the committed table that it keeps open.
    fn entrust(&mut self, changes: &Changes, row: u32) -> Result<Arc<TableFile>> {
        self.check_orders_follow_now()?;
        let (table, mut holdings) = (self.own_table()?, changes.holdings());
        let file = holdings.table.get_or_insert_with(|| table.clone().with_hooks(None)).file().seen_with(None);
        if file.make_journal()?.is_none() {
            let cause = format!("A transaction needs a journal beside {}, and may not make one", file.path().display());
            return Err(Error::new(ace::AE_WRITE_FAILED, cause));
        }
        self.add_orders_to(&mut holdings);
        let (row_lock, table_lock) = self.locks_on(row);
        holdings.row_locks.extend(row_lock.map(|lock| (row, lock)));
        holdings.table_lock = holdings.table_lock.take().or(table_lock);
        Ok(file)
    }

    /// A new order must get the rows that the transaction has written already.
    pub(crate) fn entrust_orders(&self) {
        self.transaction()
            .iter()
            .filter(|own| own.changes.has_rows())
            .for_each(|own| self.add_orders_to(&mut own.changes.holdings()));
    }

    fn add_orders_to(&self, holdings: &mut Holdings) {
        for order in self.open_orders() {
            if holdings.orders.iter().all(|held| held.identity() != order.identity()) {
                holdings.orders.push(order.clone());
                holdings.settings.clone_from(self.key_settings());
            }
        }
    }

    /// Writes its memos to new blocks, and gives it its automatic values.
    fn finish_record(
        &self,
        changes: &Changes,
        file: &TableFile,
        pending: Pending,
        stored: &[u8],
        record: &mut [u8],
    ) -> Result<Box<[u8]>> {
        let (layout, scheme, status) = (file.layout(), self.lock_scheme()?, record[0]);
        if layout.is_adt && layout.is_deleted(record) {
            memo_fields(file).for_each(|field| field.bytes_mut(record).copy_from_slice(field.bytes(stored)));
            return Ok((*record).into());
        }
        let outcome = self.write_memos(file, file.placeholder(), record, &mut Vec::new());
        let added =
            memo_fields(file).filter_map(|field| field.memo(record).filter(|&memo| Some(memo) != field.memo(stored)));
        changes.holdings().memos.extend(added);
        outcome?;
        if layout.is_adt {
            file.stamp_record(stored, record, pending.is_new, scheme, self.has_table_lock())?;
        }
        self.raise_counters(file, record)?;
        let finished = (*record).into();
        record[0] = status;
        Ok(finished)
    }

    /// Moves an appended row from the cursor's slot in the journal to the transaction's.
    fn hand_over_append(
        &mut self,
        changes: &Changes,
        file: &TableFile,
        row: u32,
        committed: &mut Vec<u8>,
    ) -> Result<()> {
        let Some(mut held) = recovery::hold(file)? else { return Ok(()) };
        let (slot, earlier) = changes.holdings().appends.clone().unzip();
        let (span, count) = earlier.map_or((row..row + 1, 0), |earlier| (earlier.span, earlier.count));
        let (span, note) = (span.start.min(row)..span.end.max(row + 1), self.note_in(&mut held)?);
        let appends = Appends { span, count: count + 1, are_hidden: true, checksum: 0, note };
        let own_slot = self.edit.slot;
        let slot = held.set_slot(slot.or(own_slot), appends.clone())?;
        own_slot.filter(|&own| own != slot).inspect(|&own| held.clear_slot(own));
        held.save()?;
        (changes.holdings().appends, self.edit.slot) = (Some((slot, appends)), None);
        // The row was appended before the transaction began.
        if !file.is_placeholder(committed) {
            let placeholder = file.placeholder_for(committed);
            if file.write_record(row, committed, &placeholder).is_ok() {
                *committed = placeholder;
                apace_columns::forget_rows(file, row..row + 1);
            }
        }
        Ok(())
    }
}
