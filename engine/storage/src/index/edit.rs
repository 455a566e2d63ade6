//! Adding and removing entries. The root never moves: the vendor's readers remember where it is.

use std::ops::Range;
use std::sync::Arc;

use apace_value::Result;

use super::bulk::{full_parts, link_parts};
use super::codec::u32_at;
use super::node::Node;
use super::pages::Pages;
use super::tree::Step;
use super::{Tag, Tree};

/// Changes to the trees of one file, which reach it together or not at all.
pub struct TreeEdit<'a>(pub(super) &'a mut Pages);

impl TreeEdit<'_> {
    pub fn tree<'a>(&'a mut self, tag: &'a Tag) -> Tree<'a> {
        Tree { pages: self.0, tag, own: None }
    }

    /// Where equal keys are not in record order, the new one goes after them.
    pub fn insert(&mut self, tag: &Tag, key: &[u8], record: u32) -> Result<()> {
        assert_eq!(key.len(), tag.definition.key_length);
        let mut tree = self.tree(tag);
        let tie = if tag.orders_ties() { record } else { u32::MAX };
        let before = |other: &[u8], number: u32| tag.compare(other, key).then(number.cmp(&tie)).is_lt();
        let path = tree.descend(|node| node.partition_point(before))?.path;
        let Step { node, at, .. } = last(&path);
        let mut leaf = Node::clone(node);
        leaf.insert(*at, (key, record));
        tree.check_order(&path)?;
        tree.store(path, leaf)
    }

    /// False if there is no such entry.
    pub fn remove(&mut self, tag: &Tag, key: &[u8], record: u32) -> Result<bool> {
        let mut tree = self.tree(tag);
        let mut position = tree.locate(key, record)?;
        tree.check_order(&position.path)?;
        if position.entry() != Some((key, record)) {
            return Ok(false);
        }
        let level = position.path.len() - 1;
        if !position.path[level].node.is_leaf() {
            // The entry before it, which ends a leaf, takes its place.
            tree.enter_edge(&mut position, false)?;
            let (branch, below) = position.path[level..].split_first_mut().expect("the level is in the path");
            let leaf = below.last_mut().expect("a branch has children");
            leaf.at = leaf.at.checked_sub(1).ok_or_else(|| tree.pages.damaged(leaf.page, "it has an empty page"))?;
            let changed = Arc::make_mut(&mut branch.node);
            changed.remove(branch.at);
            changed.insert(branch.at, leaf.node.entry(leaf.at));
            tree.write(branch.page, changed.clone(), level == 0)?;
        }
        let Step { node, at, .. } = last(&position.path);
        let mut leaf = Node::clone(node);
        leaf.remove(*at);
        tree.store(position.path, leaf).map(|()| true)
    }
}

fn last(path: &[Step]) -> &Step {
    path.last().expect("a path starts at the root")
}

impl Tree<'_> {
    /// Makes `node` the content of the path's last page, and mends the pages above it.
    fn store(&mut self, mut path: Vec<Step>, mut node: Node) -> Result<()> {
        let is_classic = self.pages.codec.has_entries_in_branches();
        let is_at_end = path.iter().all(|step| step.at + 1 >= step.node.len().max(step.node.children.len()));
        // Whether the change lies in the later part of the page that was last split.
        let mut leans_right = last(&path).at >= node.len() / 2;
        while let Some(Step { page, at: changed, .. }) = path.pop() {
            let Some(Step { node: parent, at, .. }) = path.last() else { return self.store_root(page, node) };
            let fits = self.fits(&node);
            let is_thin =
                if is_classic { node.len() < self.tag.page_keys / 2 && parent.len() > 0 } else { node.len() == 0 };
            if fits && !is_thin && (is_classic || node.entry(node.len() - 1) == parent.entry(*at)) {
                return self.write(page, node, false);
            }
            let (mut parent, mut at, mut pages) = (Node::clone(parent), *at, vec![page]);
            if is_thin && is_classic {
                (node, pages, at) = self.join_neighbour(&mut parent, at, node)?;
            } else if !is_classic {
                parent.remove(at);
            }
            parent.children.remove(at);
            if node.len() == 0 && !is_classic {
                self.relink(node.left, node.right)?;
                self.free(page)?;
            } else {
                let parts = self.parts(&node, is_at_end && !is_classic, leans_right);
                leans_right = changed + usize::from(leans_right && !node.is_leaf()) >= parts[0].end;
                self.spread(&node, &parts, pages, &mut parent, at)?;
            }
            node = parent;
        }
        Ok(())
    }

    fn store_root(&mut self, page: u32, mut node: Node) -> Result<()> {
        while !self.fits(&node) {
            let mut root = Node::new(node.key_length);
            self.spread(&node, &self.parts(&node, false, true), Vec::new(), &mut root, 0)?;
            node = root;
        }
        if let ([], &[only_child]) = (&node.records[..], &node.children[..]) {
            let child = Node::clone(&*self.pages.node(self.tag, only_child)?);
            // Another engine may have packed its keys more tightly than we would.
            if self.fits(&child) {
                self.write(page, child, true)?;
                return self.free(only_child);
            }
        }
        self.write(page, node, true)
    }

    fn fits(&self, node: &Node) -> bool {
        self.pages.codec.fitting(self.tag, node, 0) == node.len()
    }

    /// Where to cut a node. Keys that arrive in order leave full pages behind them.
    fn parts(&self, node: &Node, fills_pages: bool, leans_right: bool) -> Vec<Range<usize>> {
        let mut parts = full_parts(self.tag, node);
        if parts.len() == 2 && !fills_pages && !self.pages.codec.has_entries_in_branches() {
            let middle = (node.len() + usize::from(leans_right)) / 2;
            if middle < parts[0].end && middle + self.pages.codec.fitting(self.tag, node, middle) == node.len() {
                parts = vec![0..middle, middle..node.len()];
            }
        }
        parts
    }

    /// Joins child `at`, now `node`, with a neighbour and the entry between them, which the parent loses with one child.
    /// Gives the whole, its two pages, and its place in the parent.
    fn join_neighbour(&mut self, parent: &mut Node, at: usize, node: Node) -> Result<(Node, Vec<u32>, usize)> {
        let first = at.saturating_sub(1);
        let pages = parent.children[first..first + 2].to_vec();
        let neighbour = Node::clone(&*self.pages.node(self.tag, pages[usize::from(at == first)])?);
        if neighbour.is_leaf() != node.is_leaf() {
            return Err(self.pages.damaged(pages[0], "its leaves lie at different depths"));
        }
        let (mut whole, right) = if at == first { (node, neighbour) } else { (neighbour, node) };
        whole.push(parent.entry(first));
        whole.keys.extend(right.keys);
        whole.records.extend(right.records);
        whole.children.extend(right.children);
        parent.remove(first);
        parent.children.remove(first);
        Ok((whole, pages, first))
    }

    /// Writes a node's parts to these pages and as many more as it takes, and enters them in the parent.
    fn spread(
        &mut self,
        node: &Node,
        parts: &[Range<usize>],
        mut pages: Vec<u32>,
        parent: &mut Node,
        at: usize,
    ) -> Result<()> {
        while pages.len() < parts.len() {
            pages.push(self.allocate()?);
        }
        let spare = pages.split_off(parts.len());
        let linked: Vec<_> = link_parts(self.tag, node, parts, &pages, parent, at).collect();
        // From right to left, so that a reader without the lock finds every key in some page.
        for (page, part) in linked.into_iter().rev() {
            self.write(page, part, false)?;
        }
        if let (Some(right), [_, .., last]) = (node.right, &pages[..]) {
            self.change(right, |node| node.left = Some(*last))?;
        }
        spare.into_iter().try_for_each(|page| self.free(page))
    }

    fn relink(&mut self, left: Option<u32>, right: Option<u32>) -> Result<()> {
        left.map_or(Ok(()), |page| self.change(page, |node| node.right = right))?;
        right.map_or(Ok(()), |page| self.change(page, |node| node.left = left))
    }

    /// Changes a neighbour's links alone: another engine may have packed its keys more tightly than we would.
    fn change(&mut self, page: u32, change: impl FnOnce(&mut Node)) -> Result<()> {
        let mut node = Node::clone(&*self.pages.node(self.tag, page)?);
        change(&mut node);
        let mut bytes = self.pages.bytes(page)?.to_vec();
        self.pages.codec.encode_links(&node, &mut bytes);
        self.pages.stage(self.tag, page, bytes, Some(node))
    }

    fn write(&mut self, page: u32, node: Node, is_root: bool) -> Result<()> {
        let mut bytes = vec![0; self.pages.format.page_size()];
        self.pages.codec.encode(self.tag, &node, is_root, &mut bytes);
        self.pages.stage(self.tag, page, bytes, Some(node))
    }

    /// A directory has none: other engines keep a list of another form in its header.
    fn first_free(&mut self) -> Result<Option<u32>> {
        let field = self.pages.codec.header_fields().first_free;
        let first = u32_at(self.pages.bytes(self.tag.header)?, field);
        Ok((!super::cdx::is_directory(self.tag)).then_some(first))
    }

    fn set_first_free(&mut self, page: u32) -> Result<()> {
        self.pages.stage_field(self.tag.header, self.pages.codec.header_fields().first_free, &page.to_le_bytes())
    }

    fn allocate(&mut self) -> Result<u32> {
        let codec = self.pages.codec;
        if let Some(page) = self.first_free()?.filter(|&page| page != 0 && self.pages.holds_page(page))
            && let Some(next) = codec.decode_free(self.pages.bytes(page)?).filter(|&next| next != page)
        {
            self.set_first_free(next)?;
            return Ok(page);
        }
        self.pages.extend(self.pages.format.page_size())
    }

    fn free(&mut self, page: u32) -> Result<()> {
        let Some(next) = self.first_free()? else { return Ok(()) };
        let mut bytes = vec![0; self.pages.format.page_size()];
        self.pages.codec.encode_free(self.tag, if self.pages.holds_page(next) { next } else { 0 }, &mut bytes);
        self.pages.stage(self.tag, page, bytes, None)?;
        self.set_first_free(page)
    }
}
