//! The keys of a transaction's rows. They are worked out when an order is read, and reach no file before the commit.

use std::collections::HashMap;

use apace_storage::FileId;
use apace_storage::OwnRows;
use apace_storage::index::{Freshness, OwnKeys, Tree};
use apace_value::Result;

use super::changes::OwnRow;
use super::{Changes, lock};
use crate::IndexOrder;
use crate::index::{KeyPair, holder};

/// By file and tag, with how much of the history they cover.
pub(super) type OwnOrders = HashMap<(FileId, u32), (OwnKeys, usize)>;

impl OwnRow {
    /// The records that have keys, before and after. An ADT's deleted rows have none.
    pub(super) fn keyed(&self) -> (Option<&[u8]>, Option<&[u8]>) {
        let (was_free, is_free) = self.is_free.unwrap_or_default();
        (Some(&*self.committed).filter(|_| !self.is_new && !was_free), self.record.as_deref().filter(|_| !is_free))
    }
}

impl Changes {
    /// Looks at an order as the transaction sees it.
    #[inline(never)]
    pub fn read_order<T>(
        &self,
        order: &IndexOrder,
        freshness: Freshness,
        look: impl FnMut(&mut Tree) -> Result<T>,
    ) -> Result<T> {
        let (mut orders, version) = (lock(&self.orders), self.version());
        let (keys, done) = orders.entry(order.identity()).or_default();
        if order.follows_rows() {
            let rows = self.rows();
            for &row in &rows.history[(*done).min(rows.history.len())..] {
                keys.reset(row + 1);
                let (old, new) = rows.by_number.get(&row).map(OwnRow::keyed).unwrap_or_default();
                let Some(KeyPair { new: mut key, .. }) = order.key_change(row + 1, old, new)? else { continue };
                if let Some(own) = key.as_ref().filter(|_| order.is_selective()) {
                    let is_taken = order.read_with(Some((keys, 0)), freshness, |tree| holder(tree, own))?.is_some();
                    key = key.filter(|_| !is_taken);
                }
                order.set_own_key(keys, row + 1, key);
            }
            *done = rows.history.len();
        }
        order.read_with(Some((&*keys, version)), freshness, look)
    }
}
