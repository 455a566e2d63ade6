//! A tree as a transaction sees it: with the keys of the rows that it has changed in place of the file's.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::Arc;

use ahash::AHashMap;
use apace_value::Result;

use super::node::Node;
use super::tree::Step;
use super::{Position, Tag, Tree};

/// Bytes that sort as the key does in the tree, and a record number.
type Rank = (Vec<u8>, u32);

#[derive(Default)]
pub struct OwnKeys {
    keys: BTreeMap<Rank, Vec<u8>>,
    /// The records whose entries in the file do not count, each with the rank of its own key.
    records: AHashMap<u32, Option<Vec<u8>>>,
}

impl OwnKeys {
    /// From now on the record has this key or none, whatever the file says.
    pub fn set(&mut self, tag: &Tag, record: u32, key: Option<Vec<u8>>) {
        self.reset(record);
        let rank = key.as_ref().map(|key| tag.rank(key));
        self.keys.extend(rank.clone().zip(key).map(|(rank, key)| ((rank, record), key)));
        self.records.insert(record, rank);
    }

    /// From now on the file decides again.
    pub fn reset(&mut self, record: u32) {
        if let Some(rank) = self.records.remove(&record).flatten() {
            self.keys.remove(&(rank, record));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    fn first_from(&self, from: Bound<Rank>) -> Option<(&Rank, &Vec<u8>)> {
        self.keys.range((from, Unbounded)).next()
    }
}

/// Where a position lies in the file's tree.
#[derive(Clone, Debug)]
pub(super) struct Merged {
    /// The first entry that counts, from the position's on.
    pub stored: Position,
    is_own: bool,
}

/// Where equal keys are not in record order, the file's come first.
fn rank_of(tag: &Tag, (key, record): (&[u8], u32)) -> Rank {
    (tag.rank(key), if tag.orders_ties() { record } else { 0 })
}

impl Tree<'_> {
    fn stored(&mut self) -> Tree<'_> {
        Tree { pages: self.pages, tag: self.tag, own: None }
    }

    pub(super) fn seek_merged(&mut self, own: &OwnKeys, prefix: &[u8], is_past: bool) -> Result<Position> {
        let (stored, mut rank) = (self.stored().seek(prefix, is_past)?, self.tag.rank(prefix));
        if is_past {
            rank.resize(self.tag.definition.key_length + 1, u8::MAX);
        }
        self.first_of(own, stored, Included((rank, 0)))
    }

    pub(super) fn locate_merged(&mut self, own: &OwnKeys, key: &[u8], record: u32) -> Result<Position> {
        let rank = (self.tag.rank(key), record);
        let is_own = !self.tag.orders_ties() && own.keys.contains_key(&rank);
        let stored = if is_own { self.stored().seek(key, true) } else { self.stored().locate(key, record) }?;
        self.first_of(own, stored, Included(rank))
    }

    pub(super) fn at_fraction_merged(&mut self, own: &OwnKeys, fraction: f64) -> Result<Position> {
        let stored = self.stored().at_fraction(fraction)?;
        let from = stored.entry().map_or(Unbounded, |entry| Included(rank_of(self.tag, entry)));
        self.first_of(own, stored, from)
    }

    pub(super) fn step_merged(&mut self, own: &OwnKeys, position: &mut Position, is_forward: bool) -> Result<()> {
        let Merged { mut stored, is_own } =
            position.merged.take().map_or(Merged { stored: self.stored().gap(), is_own: false }, |merged| *merged);
        let here = position.entry().map(|(key, record)| match is_own {
            true => (self.tag.rank(key), record),
            false => rank_of(self.tag, (key, record)),
        });
        let here = here.map_or(Unbounded, Excluded);
        if is_forward {
            if !is_own {
                self.stored().step(&mut stored, true)?;
            }
            *position = self.first_of(own, stored, here)?;
            return Ok(());
        }
        let mut earlier = stored.clone();
        self.stored().step(&mut earlier, false)?;
        self.pass_changed(own, &mut earlier, false)?;
        *position = match own.keys.range((Unbounded, here)).next_back() {
            Some(entry) if self.against(entry.0, &earlier).is_none_or(Ordering::is_gt) => self.at(Some(entry), stored),
            _ => self.at(None, earlier),
        };
        Ok(())
    }

    fn first_of(&mut self, own: &OwnKeys, mut stored: Position, from: Bound<Rank>) -> Result<Position> {
        self.pass_changed(own, &mut stored, true)?;
        let earlier = own.first_from(from).filter(|entry| self.against(entry.0, &stored).is_none_or(Ordering::is_lt));
        Ok(self.at(earlier, stored))
    }

    fn pass_changed(&mut self, own: &OwnKeys, stored: &mut Position, is_forward: bool) -> Result<()> {
        while stored.record().is_some_and(|record| own.records.contains_key(&record)) {
            self.stored().step(stored, is_forward)?;
        }
        Ok(())
    }

    fn against(&self, own: &Rank, stored: &Position) -> Option<Ordering> {
        stored.entry().map(|entry| own.cmp(&rank_of(self.tag, entry)))
    }

    /// On a page of one entry, so that every step comes back here.
    fn at(&self, own: Option<(&Rank, &Vec<u8>)>, stored: Position) -> Position {
        let mut position = self.gap();
        if let Some(entry) = own.map(|(rank, key)| (&key[..], rank.1)).or(stored.entry()) {
            let mut node = Node::new(entry.0.len());
            node.push(entry);
            position.path.push(Step { page: 0, node: Arc::new(node), at: 0 });
            position.merged = Some(Box::new(Merged { stored, is_own: own.is_some() }));
        }
        position
    }
}
