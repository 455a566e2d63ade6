//! Following an index file that another process has rebuilt while this one had it open.

use std::sync::Arc;

use apace_value::{Error, Result};

use super::IndexOrder;
use crate::Cursor;

impl Cursor {
    /// Runs `work` again if it failed because a file's tags are no longer the ones that were opened.
    #[inline]
    pub(super) fn with_current_orders<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let mut outcome = work(self);
        // Each file fails the work at most once, unless it is rebuilt again meanwhile.
        for _ in 0..self.orders.open.len() {
            let Err(error) = outcome else { break };
            self.reload_outdated_file(error)?;
            outcome = work(self);
        }
        outcome
    }

    /// An order keeps its handle while the file has one of its name. Gives the error back if no file is outdated.
    #[cold]
    fn reload_outdated_file(&mut self, error: Error) -> Result<()> {
        let file = self.orders.files().into_iter().find(|file| file.has_other_tags()).ok_or(error)?;
        file.watch_tags()?;
        let found = self.own_table()?.orders_of(&file, &self.orders.settings, false)?;
        let selected = self.orders.selected().map(|open| open.id);
        let is_same = |one: &IndexOrder, other: &IndexOrder| {
            one.file.id() == other.file.id() && one.name().eq_ignore_ascii_case(other.name())
        };
        self.orders.close(|own| own.file.id() == file.id() && !found.iter().any(|order| is_same(order, own)));
        for order in found {
            match self.orders.open.iter_mut().find(|open| is_same(&order, &open.order)) {
                Some(open) => (open.order, open.position) = (Arc::new(order), Default::default()),
                None => _ = self.orders.add(order),
            }
        }
        self.edit.is_checked = false;
        selected.map_or(Ok(()), |id| self.select_order(id))
    }
}
