//! Sorting the entries of a new order, and laying them out as full pages.

use std::ops::Range;

use apace_value::{Error, Result, ace};

use super::node::Node;
use super::pages::checked_offset;
use super::{Definition, IndexFormat, Tag, cdx};

/// The entries of an order that is being built. They are held in memory.
pub struct Entries(Node);

impl Entries {
    pub fn new(key_length: usize) -> Self {
        Self(Node::new(key_length))
    }

    /// Record numbers must rise.
    #[inline]
    pub fn push(&mut self, key: &[u8], record: u32) -> Result<()> {
        assert_eq!(key.len(), self.0.key_length);
        reserve(&mut self.0.keys, key.len())?;
        reserve(&mut self.0.records, 1)?;
        self.0.push((key, record));
        Ok(())
    }

    /// Puts them in the order in which they are stored. A unique order keeps the first record of each key.
    pub fn sort(&mut self, format: IndexFormat, definition: &Definition) -> Result<()> {
        let is_descending = Tag::new(format, definition.clone(), 0).is_stored_descending();
        let (mut ranks, mut sorted) = (Vec::new(), Node::new(self.0.key_length));
        reserve(&mut ranks, self.0.len())?;
        ranks.extend((0..self.0.len() as u32).map(|nth| (0, nth)));
        self.sort_from(0, if is_descending { u64::MAX } else { 0 }, &mut ranks);
        reserve(&mut sorted.keys, self.0.keys.len())?;
        reserve(&mut sorted.records, self.0.len())?;
        for (_, nth) in ranks {
            let entry = self.0.entry(nth as usize);
            if !(definition.is_unique && sorted.keys.ends_with(entry.0)) {
                sorted.push(entry);
            }
        }
        self.0 = sorted;
        Ok(())
    }

    /// Sorts by eight bytes at a time, as integers, and goes on to the next eight only among ties.
    fn sort_from(&self, start: usize, flip: u64, ranks: &mut [(u64, u32)]) {
        for (word, nth) in ranks.iter_mut() {
            let rest = &self.0.key(*nth as usize)[start..];
            let short = || rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
            *word = rest.first_chunk().map_or_else(short, |&bytes| u64::from_be_bytes(bytes)) ^ flip;
        }
        ranks.sort_unstable_by_key(|&(word, nth)| u128::from(word) << 32 | u128::from(nth));
        if start + 8 < self.0.key_length {
            let ties = ranks.chunk_by_mut(|one, next| one.0 == next.0).filter(|ties| ties.len() > 1);
            ties.for_each(|ties| self.sort_from(start + 8, flip, ties));
        }
    }

    /// Once sorted: two records with one key.
    pub fn first_duplicate(&self) -> Option<(u32, u32)> {
        let second = (1..self.0.len()).find(|&nth| self.0.key(nth - 1) == self.0.key(nth))?;
        Some((self.0.records[second - 1], self.0.records[second]))
    }
}

#[inline]
fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| Error::new(ace::AE_ALLOCATION_FAILED, "The index's keys do not fit in memory"))
}

/// Cuts a node into as few pages as hold it. In a classic B-tree one entry lies between two parts, and they are even.
pub(super) fn full_parts(tag: &Tag, node: &Node) -> Vec<Range<usize>> {
    let codec = tag.format.codec();
    if codec.has_entries_in_branches() {
        let (slots, count) = (node.len() as u64 + 1, (node.len() + 1).div_ceil(tag.page_keys + 1) as u64);
        return (0..count)
            .map(|nth| (nth * slots / count) as usize..((nth + 1) * slots / count) as usize - 1)
            .collect();
    }
    let part_from = |first: usize| first..first + codec.fitting(tag, node, first);
    std::iter::successors(Some(part_from(0)), |part| (part.end < node.len()).then(|| part_from(part.end))).collect()
}

/// Makes a node of each part, for that page, and enters them in the parent from `at` on.
pub(super) fn link_parts<'a>(
    tag: &Tag,
    node: &'a Node,
    parts: &'a [Range<usize>],
    pages: &'a [u32],
    parent: &'a mut Node,
    at: usize,
) -> impl Iterator<Item = (u32, Node)> + use<'a> {
    let is_classic = tag.format.codec().has_entries_in_branches();
    parts.iter().enumerate().map(move |(nth, entries)| {
        parent.children.insert(at + nth, pages[nth]);
        let mut part = node.part(entries.clone());
        if !is_classic {
            parent.insert(at + nth, node.entry(entries.end - 1));
            part.left = nth.checked_sub(1).map_or(node.left, |left| Some(pages[left]));
            part.right = pages.get(nth + 1).copied().or(node.right);
        } else if entries.end < node.len() {
            parent.insert(at + nth, node.entry(entries.end));
        }
        (pages[nth], part)
    })
}

/// Bytes for a file, from an offset on.
pub(super) struct Image {
    start: u32,
    pub bytes: Vec<u8>,
}

impl Image {
    pub fn at(start: u32) -> Self {
        Self { start, bytes: Vec::new() }
    }

    /// A whole file. Only a compound one may have other than one order.
    pub fn of_file(format: IndexFormat, orders: impl Iterator<Item = Result<(Definition, Entries)>>) -> Result<Self> {
        let mut image = Self::at(0);
        if format == IndexFormat::Cdx {
            // The directory's header, and its root, where the vendor's engine has it.
            image.grow(cdx::HEADER_SIZE + format.page_size())?;
        }
        let mut names = Entries::new(cdx::LONGEST_NAME);
        for order in orders {
            let (definition, entries) = order?;
            let tag = image.add(format, definition, entries)?;
            names.push(&cdx::directory_key(&tag.definition.name), tag.header)?;
        }
        if format == IndexFormat::Cdx {
            let directory = cdx::directory();
            names.sort(format, &directory.definition)?;
            image.lay_out(&directory, names, cdx::HEADER_SIZE as u32)?;
        }
        Ok(image)
    }

    /// Adds a header and the tree of these sorted entries.
    pub fn add(&mut self, format: IndexFormat, definition: Definition, entries: Entries) -> Result<Tag> {
        let tag = Tag::new(format, definition, self.grow(cdx::HEADER_SIZE)?);
        let root = self.grow(format.page_size())?;
        self.lay_out(&tag, entries, root)?;
        Ok(tag)
    }

    fn lay_out(&mut self, tag: &Tag, Entries(mut level): Entries, root: u32) -> Result<()> {
        let (codec, size) = (tag.format.codec(), tag.format.page_size());
        self.part(tag.header, cdx::HEADER_SIZE).copy_from_slice(&codec.header(tag, root)?);
        loop {
            let parts = full_parts(tag, &level);
            if parts.len() == 1 {
                codec.encode(tag, &level, true, self.part(root, size));
                return Ok(());
            }
            let first = self.grow(parts.len().saturating_mul(size))?;
            let pages: Vec<u32> = (first..).step_by(size).take(parts.len()).collect();
            let mut parent = Node::new(level.key_length);
            for (page, node) in link_parts(tag, &level, &parts, &pages, &mut parent, 0) {
                codec.encode(tag, &node, false, self.part(page, size));
            }
            level = parent;
        }
    }

    /// Adds zeros, and says where in the file they start.
    fn grow(&mut self, bytes: usize) -> Result<u32> {
        let offset = u64::from(self.start) + self.bytes.len() as u64;
        checked_offset(offset + bytes as u64)?;
        reserve(&mut self.bytes, bytes)?;
        self.bytes.resize(self.bytes.len() + bytes, 0);
        Ok(offset as u32)
    }

    fn part(&mut self, offset: u32, length: usize) -> &mut [u8] {
        &mut self.bytes[(offset - self.start) as usize..][..length]
    }
}
