//! An order as one cursor has it open: its scope, its direction, and the entry that the cursor last reached.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::{self, AtomicU64};

use apace_simd::Moment;
use apace_storage::index::{Freshness, IndexFormat, Position, Tree};
use apace_value::{Error, Result, ace};

use super::IndexOrder;
use super::laps::Laps;
use super::raw_key::RawKey;
use crate::read_ahead::{LIFETIME, SHORTEST_RUN};

/// No two opens of any order share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OrderId(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeEnd {
    Top,
    Bottom,
}

/// "Forward" here is from the order's top to its bottom.
pub struct OpenOrder {
    pub id: OrderId,
    pub order: Arc<IndexOrder>,
    is_reversed: bool,
    /// What the first and the last keys start with.
    pub(super) scope: [Option<Vec<u8>>; 2],
    pub(super) position: Position,
    pub(super) raw_key: RawKey,
    /// When the file was last asked for changes, and the quick skips since the last pause.
    checked_at: Moment,
    run: u32,
    pub(crate) laps: Laps,
}

impl OpenOrder {
    pub(super) fn new(order: Arc<IndexOrder>) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        Self {
            id: OrderId(OPENED.fetch_add(1, atomic::Ordering::Relaxed)),
            order,
            is_reversed: false,
            scope: [None, None],
            position: Position::default(),
            raw_key: RawKey::default(),
            checked_at: Moment::LONG_AGO,
            run: 0,
            laps: Laps::default(),
        }
    }

    pub(crate) fn entry(&self) -> &Position {
        &self.position
    }

    pub(crate) fn set_entry(&mut self, entry: Position) {
        (self.position, self.laps) = (entry, Default::default());
    }

    pub fn is_descending(&self) -> bool {
        self.order.definition().is_descending != self.is_reversed
    }

    /// Turns the order around, or gives it back its own direction. The scope's ends stay as they are.
    pub fn reverse(&mut self, reverses: bool) -> Result<()> {
        if self.order.format() == IndexFormat::Ntx {
            return Err(Error::new(ace::AE_INVALID_INDEX_TYPE, "An NTX cannot be reversed"));
        }
        self.is_reversed = reverses && !self.is_reversed;
        Ok(())
    }

    pub fn scope(&self, end: ScopeEnd) -> Result<&[u8]> {
        self.scope[end as usize].as_deref().ok_or_else(|| Error::new(ace::AE_NO_SCOPE, ""))
    }

    /// An empty key opens an end that is set, and sets none.
    pub fn set_scope(&mut self, end: ScopeEnd, key: Option<Vec<u8>>) {
        let scope = &mut self.scope[end as usize];
        *scope = key.filter(|key| !key.is_empty() || scope.is_some());
    }

    /// Whether the position's key starts so. `None` without one.
    #[inline]
    pub(super) fn is_on_key(&self, start: &[u8]) -> Option<bool> {
        self.position.entry().map(|(key, _)| self.order.tag.starts(key, start))
    }

    pub(super) fn has_scope(&self) -> bool {
        self.scope.iter().any(Option::is_some)
    }

    /// Whether going that way follows the order in which the keys are stored.
    #[inline]
    pub(super) fn as_stored(&self, is_forward: bool) -> bool {
        is_forward == (self.is_descending() == self.order.tag.is_stored_descending())
    }

    /// The end of the scope at which a walk that way starts. Empty if there is none.
    #[inline]
    pub(super) fn near_end(&self, is_forward: bool) -> &[u8] {
        self.scope[usize::from(!is_forward)].as_deref().unwrap_or_default()
    }

    /// Whether a walk that way meets the key before the scope, in it, or after it.
    #[inline]
    pub(super) fn against_scope(&self, key: &[u8], is_forward: bool) -> Ordering {
        let against = |end: &[u8]| {
            let stored = if end.is_empty() { Ordering::Equal } else { self.order.tag.compare(key, end) };
            if self.as_stored(is_forward) { stored } else { stored.reverse() }
        };
        match against(self.near_end(!is_forward)) {
            Ordering::Greater => Ordering::Greater,
            _ => against(self.near_end(is_forward)).min(Ordering::Equal),
        }
    }

    /// Whether a walk that way leaves the scope before any key that starts so.
    pub(super) fn is_beyond_scope(&self, start: &[u8], is_forward: bool) -> bool {
        let end = self.near_end(!is_forward);
        let stored = self.order.tag.compare(start, &end[..end.len().min(start.len())]);
        if self.as_stored(is_forward) { stored.is_gt() } else { stored.is_lt() }
    }

    /// The first entry, going that way, that starts with the prefix or lies beyond; with `is_past`, that lies beyond.
    pub(super) fn entry_from(
        &self,
        tree: &mut Tree,
        prefix: &[u8],
        is_past: bool,
        is_forward: bool,
    ) -> Result<Position> {
        let as_stored = self.as_stored(is_forward);
        let mut position = tree.seek(prefix, is_past == as_stored)?;
        if !as_stored {
            tree.step(&mut position, false)?;
        }
        Ok(position)
    }

    /// Goes to [`Self::entry_from`], in the tree as it is now.
    pub(super) fn enter(&mut self, prefix: &[u8], is_past: bool, is_forward: bool) -> Result<()> {
        self.run = 0;
        self.position =
            self.order.read(Freshness::Latest, |tree| self.entry_from(tree, prefix, is_past, is_forward))?;
        Ok(())
    }

    pub(super) fn enter_scope(&mut self, is_forward: bool) -> Result<()> {
        self.enter(self.near_end(is_forward).to_vec().as_slice(), false, is_forward)
    }

    /// The position's record, once the position has been brought into the scope. `None` beyond the scope.
    #[inline]
    pub(super) fn record_in_scope(&mut self, is_forward: bool) -> Result<Option<u32>> {
        if !self.has_scope() {
            return Ok(self.position.record());
        }
        if self.place_in_scope(is_forward) == Some(Ordering::Less) {
            self.enter_scope(is_forward)?;
        }
        Ok(self.position.record().filter(|_| self.place_in_scope(is_forward) == Some(Ordering::Equal)))
    }

    /// [`Self::against_scope`] for the position's key.
    #[inline]
    pub(super) fn place_in_scope(&self, is_forward: bool) -> Option<Ordering> {
        self.position.entry().map(|(key, _)| self.against_scope(key, is_forward))
    }

    /// Whether the position is that record's, in the tree as it is now. As with rows that are read ahead, a run of
    /// quick skips asks the file only now and then.
    #[inline]
    pub(super) fn is_on(&mut self, record: u32) -> Result<bool> {
        let mut freshness = Freshness::OwnWrites;
        if !self.order.file.is_held_exclusively() {
            self.run = if self.checked_at.may_be_older_than(LIFETIME) { 0 } else { self.run.saturating_add(1) };
            if self.run < SHORTEST_RUN {
                (freshness, self.checked_at) = (Freshness::Latest, Moment::now());
            }
        }
        Ok(self.position.record() == Some(record) && self.order.knows(&self.position, freshness)?)
    }

    /// Before a skip from that record. It goes on with the last one's walk, unless it turns or starts elsewhere.
    #[inline]
    pub(super) fn begin_skip(&mut self, from: Option<u32>, is_forward: bool) {
        let as_stored = self.as_stored(is_forward);
        if self.laps.is_forward != as_stored || from.is_none() || from != self.position.record() {
            self.laps = Laps::default();
            self.laps.is_forward = as_stored;
        }
    }

    /// Goes to the next entry that way. If the tree has changed, that is the next from where the entry is, or was.
    #[inline]
    pub(super) fn advance(&mut self, is_forward: bool) -> Result<()> {
        let as_stored = self.as_stored(is_forward);
        self.laps.step(&self.order.file, &self.position)?;
        if self.position.step_in_page(as_stored) {
            return Ok(());
        }
        self.position = self.order.read(Freshness::OwnWrites, |tree| match self.position.entry() {
            Some((key, record)) if !tree.knows(&self.position) => {
                let found = tree.locate(key, record)?;
                step_from(tree, found, record, as_stored)
            }
            _ => {
                let mut position = self.position.clone();
                tree.step(&mut position, as_stored).map(|()| position)
            }
        })?;
        Ok(())
    }

    /// A record's entry, or else the one that would follow it as they are stored. Without a key it searches them all.
    pub(super) fn locate(&self, tree: &mut Tree, key: Option<&[u8]>, record: u32) -> Result<Position> {
        let by_key = key.map(|key| tree.locate(key, record)).transpose()?;
        if by_key.as_ref().is_none_or(|found| found.record() != Some(record))
            // An order that has not followed the table holds the record under another key.
            && let Some((known, _)) = self.position.entry().filter(|entry| entry.1 == record)
            && let found = tree.locate(known, record)?
            && found.record() == Some(record)
        {
            return Ok(found);
        }
        if let Some(found) = by_key {
            return Ok(found);
        }
        let mut position = tree.seek(b"", false)?;
        while position.record().is_some_and(|other| other != record) {
            tree.step(&mut position, true)?;
        }
        Ok(position)
    }

    /// Goes to the entry next to a record's. From a record without one, an NTX goes to its end.
    pub(super) fn advance_from(&mut self, key: Option<&[u8]>, record: u32, is_forward: bool) -> Result<()> {
        self.laps.step(&self.order.file, &self.position)?;
        self.position = self.order.read(Freshness::Latest, |tree| {
            let found = self.locate(tree, key, record)?;
            if found.record() != Some(record) && !self.order.tag.orders_ties() {
                return Ok(tree.gap());
            }
            step_from(tree, found, record, self.as_stored(is_forward))
        })?;
        Ok(())
    }
}

/// `found` is the record's entry, or the one stored after its place.
fn step_from(tree: &mut Tree, mut found: Position, record: u32, as_stored: bool) -> Result<Position> {
    if found.record() == Some(record) || !as_stored {
        tree.step(&mut found, as_stored)?;
    }
    Ok(found)
}
