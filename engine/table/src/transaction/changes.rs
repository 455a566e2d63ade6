//! What a transaction has done to one table.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, Weak};

use apace_storage::{Appends, FileId, MemoRef, OwnRows, RangeLock, TableFile};

use super::keys::OwnOrders;
use super::{Transaction, lock};
use crate::filter::announce;
use crate::{ExpressionSettings, IndexOrder, Table};

pub(crate) struct Changes {
    transaction: Weak<Transaction>,
    file: FileId,
    version: AtomicU64,
    has_rows: AtomicBool,
    rows: RwLock<Rows>,
    pub(super) orders: Mutex<OwnOrders>,
    holdings: Mutex<Holdings>,
    /// The rows that the connection's cursors are changing.
    pending: Mutex<Vec<Weak<u32>>>,
}

#[derive(Default)]
pub(super) struct Rows {
    pub by_number: BTreeMap<u32, OwnRow>,
    /// The row of each change, in turn.
    pub history: Vec<u32>,
    more_free: i32,
}

pub(super) struct OwnRow {
    /// As the file has it. For an appended row that is a placeholder.
    pub committed: Box<[u8]>,
    /// `None` for an append that was taken back.
    pub record: Option<Box<[u8]>>,
    pub is_new: bool,
    /// Whether candidate orders refuse its keys if another row has them.
    pub is_checked: bool,
    /// For an ADT: whether it is deleted in the file, and now.
    pub is_free: Option<(bool, bool)>,
}

/// What the commit needs, and what the transaction keeps from others until then.
#[derive(Default)]
pub(super) struct Holdings {
    pub table: Option<Table>,
    pub orders: Vec<Arc<IndexOrder>>,
    pub settings: ExpressionSettings,
    pub row_locks: BTreeMap<u32, Arc<RangeLock>>,
    pub table_lock: Option<Arc<RangeLock>>,
    /// With their slot in the journal.
    pub appends: Option<(usize, Appends)>,
    /// The values that it has added to the memo file.
    pub memos: Vec<MemoRef>,
}

impl OwnRow {
    fn more_free(&self) -> i32 {
        self.is_free.map_or(0, |(was_free, is_free)| i32::from(is_free) - i32::from(was_free))
    }
}

impl Changes {
    pub(super) fn new(transaction: Weak<Transaction>, file: FileId) -> Self {
        let (version, has_rows, rows, orders, holdings, pending) = Default::default();
        Self { transaction, file, version, has_rows, rows, orders, holdings, pending }
    }

    /// If the file's connection uses transactions.
    #[inline]
    pub fn of(file: &TableFile) -> Option<Arc<Self>> {
        (file.own_rows()?.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    #[inline]
    pub fn active_transaction(&self) -> Option<Arc<Transaction>> {
        self.transaction.upgrade().filter(|transaction| transaction.is_active())
    }

    #[inline]
    pub fn has_rows(&self) -> bool {
        self.has_rows.load(Acquire)
    }

    pub fn lock_on(&self, row: u32) -> Option<Arc<RangeLock>> {
        let holdings = self.holdings();
        holdings.row_locks.get(&row).or(holdings.table_lock.as_ref()).cloned()
    }

    /// The transaction's lock on the row serves no other cursor while the result lives.
    pub fn note_pending(&self, row: u32) -> Arc<u32> {
        let (note, mut pending) = (Arc::new(row), lock(&self.pending));
        pending.retain(|other| other.strong_count() > 0);
        pending.push(Arc::downgrade(&note));
        note
    }

    pub fn is_pending(&self, row: u32) -> bool {
        lock(&self.pending).iter().filter_map(Weak::upgrade).any(|other| *other == row)
    }

    pub fn locked_rows(&self) -> Vec<u32> {
        self.holdings().row_locks.keys().copied().collect()
    }

    pub fn table_lock(&self) -> Option<Arc<RangeLock>> {
        self.holdings().table_lock.clone()
    }

    pub(super) fn holdings(&self) -> MutexGuard<'_, Holdings> {
        lock(&self.holdings)
    }

    pub(super) fn rows(&self) -> RwLockReadGuard<'_, Rows> {
        self.rows.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Replaces what the transaction has for a row, and tells this process's filters.
    pub(super) fn change(&self, row: u32, change: impl FnOnce(Option<OwnRow>) -> Option<OwnRow>) {
        let mut rows = self.rows.write().unwrap_or_else(PoisonError::into_inner);
        let old = rows.by_number.remove(&row);
        rows.more_free -= old.as_ref().map_or(0, OwnRow::more_free);
        if let Some(new) = change(old) {
            rows.more_free += new.more_free();
            rows.by_number.insert(row, new);
        }
        rows.history.push(row);
        self.has_rows.store(true, Release);
        self.version.fetch_add(1, Release);
    }

    pub(super) fn restore(&self, row: u32, record: Option<Box<[u8]>>) {
        let layout = self.holdings().table.as_ref().map(|table| table.layout().clone());
        let is_free = record.as_ref().zip(layout).is_none_or(|(record, layout)| layout.is_deleted(record));
        self.change(row, |own| {
            let own = own.filter(|own| own.is_new || record.is_some())?;
            Some(OwnRow { record, is_free: own.is_free.map(|(was_free, _)| (was_free, is_free)), ..own })
        });
        announce(self.file, row, None);
    }

    /// The transaction has ended.
    pub(super) fn clear(&self) {
        let rows = std::mem::take(&mut *self.rows.write().unwrap_or_else(PoisonError::into_inner));
        self.has_rows.store(false, Release);
        self.version.fetch_add(1, Release);
        lock(&self.orders).clear();
        rows.by_number.keys().for_each(|&row| announce(self.file, row, None));
        let holdings = std::mem::take(&mut *self.holdings());
        drop(holdings);
    }
}

impl OwnRows for Changes {
    fn version(&self) -> u64 {
        self.version.load(Acquire)
    }

    fn has_any(&self, rows: Range<u32>) -> bool {
        self.has_rows() && self.rows().by_number.range(rows).next().is_some()
    }

    fn put_into(&self, first_row: u32, records: &mut [u8]) {
        if !self.has_rows() {
            return;
        }
        for (row, own) in self.rows().by_number.range(first_row..) {
            let length = own.committed.len();
            let start = ((row - first_row) as usize).saturating_mul(length);
            let Some(place) = records.get_mut(start..).and_then(|rest| rest.get_mut(..length)) else { break };
            place.copy_from_slice(own.record.as_ref().unwrap_or(&own.committed));
        }
    }

    fn more_free_rows(&self) -> i32 {
        self.rows().more_free
    }

    fn slot(&self) -> Option<usize> {
        self.holdings().appends.as_ref().map(|(slot, _)| *slot)
    }
}
