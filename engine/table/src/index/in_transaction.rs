//! What a transaction needs of a table's orders.

use std::sync::Arc;

use apace_storage::FileId;
use apace_storage::index::{Freshness, OwnKeys, Tree};
use apace_value::Result;

use super::IndexOrder;
use super::maintain::{KeyPair, duplicate_key};
use crate::Cursor;

impl IndexOrder {
    /// The same for every open of the order.
    pub(crate) fn identity(&self) -> (FileId, u32) {
        (self.file.id(), self.tag.header)
    }

    /// A custom order shows its committed keys.
    pub(crate) fn follows_rows(&self) -> bool {
        self.keys.is_ok() && !self.is_custom()
    }

    pub(crate) fn set_own_key(&self, keys: &mut OwnKeys, number: u32, key: Option<Vec<u8>>) {
        keys.set(&self.tag, number, key);
    }

    pub(crate) fn read_with<T>(
        &self,
        own: Option<(&OwnKeys, u64)>,
        freshness: Freshness,
        look: impl FnMut(&mut Tree) -> Result<T>,
    ) -> Result<T> {
        self.file.read_with(&self.tag, own, freshness, look)
    }

    /// A record besides that one which has the key.
    fn rival(&self, key: &[u8], number: u32) -> Result<Option<u32>> {
        self.read(Freshness::Latest, |tree| {
            let mut position = tree.seek(key, false)?;
            if position.record() == Some(number) {
                tree.step(&mut position, true)?;
            }
            Ok(position.entry().filter(|entry| self.tag.compare(entry.0, key).is_eq()).map(|entry| entry.1))
        })
    }
}

impl Cursor {
    pub fn open_orders(&self) -> impl Iterator<Item = &Arc<IndexOrder>> {
        self.orders.open.iter().map(|open| &open.order)
    }

    pub(crate) fn adopt_orders(&mut self, orders: Vec<Arc<IndexOrder>>) {
        orders.into_iter().for_each(|order| _ = self.orders.add(order));
    }

    /// Fails as [`Self::change_keys`] would, and changes nothing.
    pub(crate) fn check_keys_can_change(&self, row: u32, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<()> {
        for order in self.open_orders().filter(|order| !order.marks_deleted_rows()) {
            let Some(KeyPair { new, .. }) = order.key_change(row + 1, old, new)? else { continue };
            order.check_language(self.own_table()?)?;
            if let Some(key) = new
                && order.is_candidate()
                && !order.is_custom()
                && !self.orders.takes_duplicates
                && let Some(other) = order.rival(&key, row + 1)?
            {
                return Err(duplicate_key(order, other));
            }
        }
        Ok(())
    }
}
