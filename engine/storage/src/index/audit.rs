//! Reading all of a tree that may be damaged, and giving it new contents.

use std::collections::VecDeque;

use ahash::AHashSet;
use apace_value::{Result, ace};

use super::bulk::Image;
use super::codec::u32_at;
use super::node::Node;
use super::{Entries, Tag, Tree, TreeEdit};

/// What is wrong with a tree's pages, and at which offset of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeFault {
    pub offset: u64,
    pub what: &'static str,
}

type Entry = (Vec<u8>, u32);

/// A page to look at, and the entries between which its own must lie.
struct Visit {
    page: u32,
    level: usize,
    low: Option<Entry>,
    high: Option<Entry>,
}

struct Audit<'t, 'p> {
    tree: &'t mut Tree<'p>,
    seen: AHashSet<u32>,
    fault: Option<TreeFault>,
}

impl Audit<'_, '_> {
    fn demand(&mut self, holds: bool, page: u32, what: &'static str) {
        if !holds && self.fault.is_none() {
            self.fault = Some(TreeFault { offset: self.tree.pages.format.offset_of(page), what });
        }
    }

    /// `None` for a page that is no node, or was reached before.
    fn enter(&mut self, page: u32) -> Result<Option<std::sync::Arc<Node>>> {
        if !self.seen.insert(page) {
            self.demand(false, page, "a page is reached twice");
            return Ok(None);
        }
        match self.tree.pages.node(self.tree.tag, page) {
            Err(error) if error.code() == ace::AE_DAMAGED_INDEX => {
                self.demand(false, page, "a page is missing, or is no part of a tree");
                Ok(None)
            }
            node => node.map(Some),
        }
    }

    fn check_order(&mut self, node: &Node, visit: &Visit) {
        let tag = self.tree.tag;
        let [low, high] = [&visit.low, &visit.high].map(|end| end.as_ref().map(|(key, record)| (&key[..], *record)));
        let entries = low.into_iter().chain((0..node.len()).map(|at| node.entry(at))).chain(high);
        let is_sorted = entries.is_sorted_by(|one, next| {
            tag.compare(one.0, next.0).then(if tag.orders_ties() { one.1.cmp(&next.1) } else { 0.cmp(&0) }).is_le()
        });
        self.demand(is_sorted, visit.page, "keys are out of order");
    }

    fn check_free_list(&mut self) -> Result<()> {
        let (header, codec) = (self.tree.tag.header, self.tree.pages.codec);
        let mut page = u32_at(self.tree.pages.bytes(header)?, codec.header_fields().first_free);
        // Engines end the list in several ways, and a member that does not look free is never taken.
        while page != 0 && self.tree.pages.holds_page(page) {
            let is_new = self.seen.insert(page);
            self.demand(is_new, page, "a page that is in use is listed as free");
            page = if is_new { codec.decode_free(self.tree.pages.bytes(page)?).unwrap_or(0) } else { 0 };
        }
        Ok(())
    }
}

impl Tree<'_> {
    /// Shows every entry that can be reached, in no order and perhaps twice. Gives the first fault of the pages.
    pub fn audit(&mut self, mut show: impl FnMut(&[u8], u32) -> Result<()>) -> Result<Option<TreeFault>> {
        let (root, is_classic) = (self.root()?, self.pages.codec.has_entries_in_branches());
        let mut audit = Audit { tree: self, seen: AHashSet::new(), fault: None };
        let mut queue = VecDeque::from([Visit { page: root, level: 0, low: None, high: None }]);
        // The page before on this level, and the one that it links to.
        let (mut before, mut leaf_level, mut linked) = (None::<(usize, u32, Option<u32>)>, None, Vec::new());
        while let Some(visit) = queue.pop_front() {
            let Some(node) = audit.enter(visit.page)? else { continue };
            let (page, level) = (visit.page, visit.level);
            audit.check_order(&node, &visit);
            if !is_classic {
                let left = before.filter(|before| before.0 == level);
                let is_last = queue.front().is_none_or(|next| next.level != level);
                let is_linked = node.left == left.map(|left| left.1) && left.is_none_or(|left| left.2 == Some(page));
                audit.demand(is_linked && (!is_last || node.right.is_none()), page, "a link to a neighbour is wrong");
                before = Some((level, page, node.right));
            }
            if node.is_leaf() {
                audit.demand(*leaf_level.get_or_insert(level) == level, page, "leaves lie at different depths");
                linked.extend(node.right);
            }
            if node.is_leaf() || is_classic {
                (0..node.len()).try_for_each(|at| show(node.key(at), node.records[at]))?;
            }
            let entry = |at: usize| (at < node.len()).then(|| (node.key(at).to_vec(), node.records[at]));
            for (at, &page) in node.children.iter().enumerate() {
                let low = at.checked_sub(1).and_then(entry).or_else(|| visit.low.clone());
                queue.push_back(Visit { page, level: level + 1, low, high: entry(at).or_else(|| visit.high.clone()) });
            }
        }
        // A split that was cut short leaves a leaf that only its neighbour leads to.
        while let Some(page) = linked.pop() {
            if !audit.seen.contains(&page)
                && let Some(node) = audit.enter(page)?.filter(|node| node.is_leaf())
            {
                (0..node.len()).try_for_each(|at| show(node.key(at), node.records[at]))?;
                linked.extend(node.right);
            }
        }
        audit.check_free_list()?;
        Ok(audit.fault)
    }
}

impl TreeEdit<'_> {
    /// Gives a tag these sorted entries, in new pages under its old root. The old pages stay unused until a reindex.
    pub fn replace_tree(&mut self, tag: &Tag, entries: Entries) -> Result<()> {
        let (root, start) = (self.tree(tag).root()?, self.0.extend(0)?);
        let mut image = Image::at(tag.format, start);
        let root_page = image.add_below_root(tag, entries)?;
        self.0.extend(image.bytes.len())?;
        self.0.stage_unread(start, image.bytes);
        self.0.stage_field(tag.header, self.0.codec.header_fields().first_free, &[0; 4])?;
        self.0.stage(tag, root, root_page, None)
    }
}
