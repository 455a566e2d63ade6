//! The fields of a key, which the API calls its segments, and the fields that identify a row.

use std::sync::Arc;

use apace_expr::xbase;
use apace_storage::Layout;
use apace_value::{FieldType, Result};

use super::IndexOrder;
use crate::Cursor;

impl IndexOrder {
    /// The fields that the key uses, each once, from left to right.
    pub fn segment_fields(&self, layout: &Layout) -> Result<Vec<usize>> {
        Ok(self.key_fields()?.into_iter().filter(|&field| field < layout.fields.len()).collect())
    }

    /// Whether the key has `DESCEND` of that field.
    pub fn descends_by(&self, field: usize) -> Result<bool> {
        let mut pieces = self.check_keys()?.parts.iter().flat_map(|part| part.concatenated_parts());
        Ok(pieces.any(|piece| xbase::descended(piece.expr()).and_then(|inner| inner.as_column()) == Some(field)))
    }

    /// Its fields, if it refuses duplicates and its key is nothing but fields.
    fn identifying_fields(&self) -> Option<Vec<usize>> {
        let keys = self.keys.as_ref().ok().filter(|_| self.is_candidate())?;
        keys.parts.iter().flat_map(|part| part.concatenated_parts()).map(|piece| piece.expr().as_column()).collect()
    }
}

impl Cursor {
    /// The names of the columns that best identify a row: those of the primary key, or else of the unique orders, or
    /// else an automatic one. Only the first unique order counts unless `takes_all`.
    pub fn key_columns(&mut self, takes_all: bool) -> Result<Vec<Vec<u8>>> {
        let Some(table) = self.table().cloned() else { return Ok(Vec::new()) };
        let orders = self.all_orders()?;
        let shown = |nth: &usize| {
            let offset = table.layout().fields.get(*nth)?.offset;
            self.layout.fields.iter().find(|column| column.offset == offset).map(|column| column.name.clone())
        };
        let names = |order: &Arc<IndexOrder>| order.identifying_fields()?.iter().map(shown).collect::<Option<Vec<_>>>();
        let primary = table.hooks().map_or(Ok(None), |hooks| hooks.primary_key())?;
        let primary =
            orders.iter().find(|order| primary.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(order.name())));
        let unique = || {
            let found = orders.iter().filter_map(names).take(if takes_all { usize::MAX } else { 1 });
            Some(found.flatten().collect::<Vec<_>>()).filter(|names| !names.is_empty())
        };
        let of_type =
            |kind| self.layout.fields.iter().find(|field| field.kind == kind).map(|field| vec![field.name.clone()]);
        let automatic = || of_type(FieldType::AutoInc).or_else(|| of_type(FieldType::RowVersion));
        Ok(primary.and_then(names).or_else(unique).or_else(automatic).unwrap_or_default())
    }
}
