//! What a dictionary needs of a table's orders: their descriptions, and the rows that have a key.

use std::sync::Arc;

use apace_storage::index::Freshness;
use apace_value::{Result, ace};

use super::{IndexOptions, IndexOrder};
use crate::Cursor;

impl IndexOptions {
    /// From the bits of `AdsCreateIndex`.
    pub fn from_bits(bits: u32, page_size: u32) -> Self {
        Self {
            is_compound: bits & ace::ADS_COMPOUND != 0,
            is_unique: bits & ace::ADS_UNIQUE != 0,
            is_descending: bits & ace::ADS_DESCENDING != 0,
            is_custom: bits & ace::ADS_CUSTOM != 0,
            is_candidate: bits & ace::ADS_CANDIDATE != 0,
            page_size,
            collation: None,
        }
    }
}

impl IndexOrder {
    /// Those that make it again.
    pub fn option_bits(&self) -> u32 {
        let options = [
            (self.format().is_compound(), ace::ADS_COMPOUND),
            (self.definition().is_unique, ace::ADS_UNIQUE),
            (self.definition().is_descending, ace::ADS_DESCENDING),
            (self.is_custom(), ace::ADS_CUSTOM),
            (self.is_candidate() && !self.format().is_adi(), ace::ADS_CANDIDATE),
        ];
        options.into_iter().filter(|option| option.0).map(|option| option.1).sum()
    }

    pub fn is_structural(&self) -> bool {
        self.is_structural
    }

    /// The indexes of the fields that the key reads, as it names them. One past the last may be among them.
    pub fn key_fields(&self) -> Result<Vec<usize>> {
        let mut slots = Vec::new();
        self.check_keys()?.expression.expr().list_slots(&mut slots);
        Ok(slots)
    }

    pub fn has_same_key(&self, one: &[u8], other: &[u8]) -> Result<bool> {
        Ok(self.tag.starts(&self.key_of(one, 1)?, &self.key_of(other, 1)?))
    }

    /// The numbers of the records whose key is this record's.
    pub fn records_like(&self, record: &[u8]) -> Result<Vec<u32>> {
        let wanted = self.key_of(record, 1)?;
        self.read(Freshness::Latest, |tree| {
            let (mut position, mut records) = (tree.seek(&wanted, false)?, Vec::new());
            while let Some((_, number)) = position.entry().filter(|entry| self.tag.compare(entry.0, &wanted).is_eq()) {
                records.push(number);
                tree.step(&mut position, true)?;
            }
            Ok(records)
        })
    }
}

impl Cursor {
    /// Also those that programs are not shown. Fails if the structural index does not open.
    pub fn all_orders(&mut self) -> Result<Vec<Arc<IndexOrder>>> {
        self.load_orders();
        self.orders.obstacle.clone().map_or(Ok(self.orders.open.iter().map(|open| open.order.clone()).collect()), Err)
    }

    /// Whether the order's keys would give away a field that the user may not read.
    pub(super) fn hides_order(&self, order: &IndexOrder) -> bool {
        let (Some(hooks), Some(table)) = (self.hooks(), self.table()) else { return false };
        let is_hidden = |&nth: &usize| table.layout().fields.get(nth).is_some_and(|field| hooks.hides(field));
        order.key_fields().is_ok_and(|fields| fields.iter().any(is_hidden))
    }
}
