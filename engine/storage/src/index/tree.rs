//! Finding entries in a tree, and stepping between them. "Forward" is the order in which they are stored.

use std::sync::Arc;

use apace_value::Result;

use super::Tag;
use super::codec::u32_at;
use super::node::Node;
use super::own_keys::{Merged, OwnKeys};
use super::pages::Pages;

/// Pages that hold only two long keys make deep trees, but none this deep.
const MOST_LEVELS: usize = 250;

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub page: u32,
    pub node: Arc<Node>,
    /// In the last step an entry, and in the others a child.
    pub at: usize,
}

/// An entry, or the gap that joins the tree's end to its start. It keeps its entry after the tree has changed.
#[derive(Clone, Debug, Default)]
pub struct Position {
    pub(super) path: Vec<Step>,
    /// That of the pages, and the version of the transaction's keys.
    generation: (u64, u64),
    pub(super) merged: Option<Box<Merged>>,
    /// Pages entered since the walk last turned: positive forwards. More than the file has is a loop.
    entered: i64,
}

impl Position {
    /// The key and the record number.
    #[inline]
    pub fn entry(&self) -> Option<(&[u8], u32)> {
        self.path.last().map(|step| step.node.entry(step.at))
    }

    #[inline]
    pub fn record(&self) -> Option<u32> {
        self.path.last().map(|step| step.node.records[step.at])
    }

    /// The address of the entry's page. It is 0 for the gap.
    pub(super) fn page(&self) -> u32 {
        let stored = self.merged.as_ref().map_or(self, |merged| &merged.stored);
        stored.path.last().map_or(0, |step| step.page)
    }

    /// Steps if that needs no other page.
    #[inline]
    pub fn step_in_page(&mut self, is_forward: bool) -> bool {
        let Some(step) = self.path.last_mut().filter(|step| step.node.is_leaf()) else { return false };
        let next = if is_forward { step.at + 1 } else { step.at.wrapping_sub(1) };
        let is_there = next < step.node.len();
        if is_there {
            step.at = next;
        }
        is_there
    }

    /// The record numbers that such steps would reach.
    pub fn records_ahead(&self, is_forward: bool) -> impl Iterator<Item = u32> {
        let (before, after) = match self.path.last() {
            Some(step) if !step.node.is_leaf() => (&[][..], &[][..]),
            Some(step) if is_forward => (&[][..], &step.node.records[step.at + 1..]),
            Some(step) => (&step.node.records[..step.at], &[][..]),
            None => (&[][..], &[][..]),
        };
        before.iter().rev().chain(after).copied()
    }

    /// An estimate from 0 to 1, which takes the pages of a level to be equally full. The gap is 1.
    pub fn fraction(&self) -> f64 {
        if let Some(merged) = &self.merged {
            return merged.stored.fraction();
        }
        let share =
            |within, step: &Step| (step.at as f64 + within) / step.node.len().max(step.node.children.len()) as f64;
        let start = match self.path.last() {
            Some(step) if step.node.is_leaf() => 0.5,
            _ => 1.0,
        };
        self.path.iter().rev().fold(start, share)
    }

    pub(super) fn generation(&self) -> (u64, u64) {
        self.generation
    }
}

/// One tag's tree, which stands still while this lives.
pub struct Tree<'a> {
    pub(super) pages: &'a mut Pages,
    pub(super) tag: &'a Tag,
    pub(super) own: Option<(&'a OwnKeys, u64)>,
}

impl<'a> Tree<'a> {
    pub fn tag(&self) -> &'a Tag {
        self.tag
    }

    #[inline]
    fn own_keys(&self) -> Option<&'a OwnKeys> {
        self.own.map(|own| own.0).filter(|own| !own.is_empty())
    }

    /// Whether steps from the position are still good.
    pub fn knows(&self, position: &Position) -> bool {
        position.generation == self.gap().generation
    }

    pub fn gap(&self) -> Position {
        Position { generation: (self.pages.generation, self.own.map_or(0, |own| own.1)), ..Position::default() }
    }

    /// The first entry that is not `before`, or the gap.
    fn search(&mut self, before: impl Fn(&[u8], u32) -> bool) -> Result<Position> {
        let mut position = self.descend(|node| node.partition_point(&before))?;
        self.settle_forward(&mut position)?;
        Ok(position)
    }

    /// The first entry that starts with the prefix or lies beyond it. With `is_past`, the first that lies beyond it.
    pub fn seek(&mut self, prefix: &[u8], is_past: bool) -> Result<Position> {
        if let Some(own) = self.own_keys() {
            return self.seek_merged(own, prefix, is_past);
        }
        let tag = self.tag;
        self.search(|key, _| tag.compare(key, prefix).is_lt() || is_past && tag.starts(key, prefix))
    }

    /// That entry, or else the one that would follow it.
    pub fn locate(&mut self, key: &[u8], record: u32) -> Result<Position> {
        if let Some(own) = self.own_keys() {
            return self.locate_merged(own, key, record);
        }
        let tag = self.tag;
        let guess = self.search(|other, number| tag.compare(other, key).then(number.cmp(&record)).is_lt())?;
        if tag.orders_ties() || guess.entry() == Some((key, record)) {
            return Ok(guess);
        }
        let mut position = self.seek(key, false)?;
        while position.entry().is_some_and(|(other, number)| tag.starts(other, key) && number != record) {
            self.step(&mut position, true)?;
        }
        Ok(position)
    }

    /// The inverse of [`Position::fraction`].
    pub fn at_fraction(&mut self, mut fraction: f64) -> Result<Position> {
        if let Some(own) = self.own_keys() {
            return self.at_fraction_merged(own, fraction);
        }
        let mut position = self.descend(|node| {
            let count = node.len().max(node.children.len());
            let at = ((fraction * count as f64) as usize).min(count.saturating_sub(1));
            fraction = fraction * count as f64 - at as f64;
            at
        })?;
        self.settle_forward(&mut position)?;
        Ok(position)
    }

    /// From the gap, a step forward reaches the first entry and a step back the last.
    #[inline]
    pub fn step(&mut self, position: &mut Position, is_forward: bool) -> Result<()> {
        if position.step_in_page(is_forward) { Ok(()) } else { self.step_between_pages(position, is_forward) }
    }

    fn step_between_pages(&mut self, position: &mut Position, is_forward: bool) -> Result<()> {
        if let Some(own) = self.own_keys() {
            return self.step_merged(own, position, is_forward);
        }
        if position.path.is_empty() || (position.entered > 0) != is_forward {
            position.entered = 0;
        }
        match position.path.last_mut() {
            None => position.path = self.descend(|node| if is_forward { 0 } else { node.len() })?.path,
            Some(step) => {
                step.at += usize::from(is_forward);
                self.enter_edge(position, is_forward)?;
            }
        }
        if is_forward { self.settle_forward(position) } else { self.settle_backward(position) }
    }

    pub(super) fn root(&mut self) -> Result<u32> {
        let field = self.pages.codec.header_fields().root;
        Ok(u32_at(self.pages.bytes(self.tag.header)?, field))
    }

    /// The path to a place in a leaf, which may be the leaf's end.
    pub(super) fn descend(&mut self, mut choose: impl FnMut(&Node) -> usize) -> Result<Position> {
        let (mut position, mut page) = (self.gap(), self.root()?);
        position.path.reserve(6);
        while let Some(child) = self.enter(&mut position, page, &mut choose)? {
            page = child;
        }
        Ok(position)
    }

    /// Adds a page to the path, and gives the chosen child.
    fn enter(
        &mut self,
        position: &mut Position,
        page: u32,
        choose: impl FnOnce(&Node) -> usize,
    ) -> Result<Option<u32>> {
        if position.path.len() >= MOST_LEVELS {
            return Err(self.pages.damaged(page, "a page is its own descendant"));
        }
        let node = self.pages.node(self.tag, page)?;
        let at = choose(&node).min(node.children.len().wrapping_sub(1));
        let child = node.children.get(at).copied();
        position.path.push(Step { page, node, at });
        Ok(child)
    }

    /// Goes down from the last step's child, if it has one, to the start or the end of a leaf.
    pub(super) fn enter_edge(&mut self, position: &mut Position, is_start: bool) -> Result<()> {
        let mut next = position.path.last().and_then(|step| step.node.children.get(step.at).copied());
        while let Some(page) = next {
            position.entered += if is_start { 1 } else { -1 };
            if position.entered.unsigned_abs() * self.pages.format.page_size() as u64 > self.pages.size() {
                return Err(self.pages.damaged(page, "a page has two parents"));
            }
            next = self.enter(position, page, |node| if is_start { 0 } else { node.len() })?;
        }
        Ok(())
    }

    /// From a place in a leaf to the entry at or after it.
    fn settle_forward(&mut self, position: &mut Position) -> Result<()> {
        let has_entries_in_branches = self.pages.codec.has_entries_in_branches();
        while let Some(step) = position.path.last_mut() {
            if step.node.is_leaf() || has_entries_in_branches {
                if step.at < step.node.len() {
                    break;
                }
            } else if step.at + 1 < step.node.len() {
                step.at += 1;
                self.enter_edge(position, true)?;
                continue;
            }
            position.path.pop();
        }
        Ok(())
    }

    /// From a place in a leaf to the entry before it.
    fn settle_backward(&mut self, position: &mut Position) -> Result<()> {
        while let Some(step) = position.path.last_mut() {
            if step.at == 0 {
                position.path.pop();
                continue;
            }
            step.at -= 1;
            if step.node.is_leaf() || self.pages.codec.has_entries_in_branches() {
                break;
            }
            self.enter_edge(position, false)?;
        }
        Ok(())
    }
}
