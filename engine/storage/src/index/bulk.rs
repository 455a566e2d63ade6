//! Sorting the entries of a new order, and laying them out as full pages.

use std::ops::Range;

use apace_value::{Error, Result, ace};

use super::node::Node;
use super::{Definition, IndexFormat, Tag, adi, cdx};

/// The entries of an order that is being built. They are held in memory.
pub struct Entries(Node);

impl Entries {
    pub fn new(key_length: usize) -> Self {
        Self(Node::new(key_length))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn entry(&self, nth: usize) -> (&[u8], u32) {
        self.0.entry(nth)
    }

    /// Before they are sorted.
    pub fn place_of(&self, record: u32) -> Option<usize> {
        let guess = (record as usize).wrapping_sub(1);
        if self.0.records.get(guess) == Some(&record) {
            Some(guess)
        } else {
            self.0.records.binary_search(&record).ok()
        }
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

    /// Puts them in the order in which they are stored. An order that drops duplicates keeps each first record.
    pub fn sort(&mut self, format: IndexFormat, definition: &Definition) -> Result<()> {
        let tag = Tag::new(format, definition.clone(), 0);
        let (is_descending, drops_duplicates) = (tag.is_stored_descending(), tag.drops_duplicates());
        let (mut ranks, mut sorted) = (Vec::new(), Node::new(self.0.key_length));
        reserve(&mut ranks, self.0.len())?;
        ranks.extend((0..self.0.len() as u32).map(|nth| (0, nth)));
        let flip = if is_descending { u64::MAX } else { 0 };
        match definition.weights {
            None => self.sort_from(0, flip, &mut ranks),
            Some(weights) => {
                let mut weighed = Node::new(self.0.key_length);
                reserve(&mut weighed.keys, self.0.keys.len())?;
                weighed.keys.extend(self.0.keys.iter().map(|&byte| weights[usize::from(byte)]));
                Self(weighed).sort_from(0, flip, &mut ranks);
            }
        }
        reserve(&mut sorted.keys, self.0.keys.len())?;
        reserve(&mut sorted.records, self.0.len())?;
        for (_, nth) in ranks {
            let entry = self.0.entry(nth as usize);
            if !(drops_duplicates && sorted.keys.ends_with(entry.0)) {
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
    pub format: IndexFormat,
    start: u64,
    pub bytes: Vec<u8>,
}

impl Image {
    pub fn at(format: IndexFormat, start: u32) -> Self {
        Self { format, start: format.offset_of(start), bytes: Vec::new() }
    }

    /// A whole file. Only a compound one may have other than one order.
    pub fn of_file(format: IndexFormat, orders: impl Iterator<Item = Result<(Definition, Entries)>>) -> Result<Self> {
        let mut image = Self::at(format, 0);
        // The directory's header, and its root, where the vendor's engine has it.
        let directory = format.is_compound().then(|| image.start_tag(cdx::directory(format).definition)).transpose()?;
        let (mut names, mut version) = (Entries::new(format.longest_name()), 1);
        for order in orders {
            let (definition, entries) = order?;
            let tag = image.add(definition, entries)?;
            names.push(&cdx::directory_key(format, &tag.definition.name), tag.header)?;
            version = adi::version_for(&tag).max(version);
        }
        if let Some((directory, root)) = directory {
            names.sort(format, &directory.definition)?;
            image.lay_out(&directory, names, root)?;
        }
        if format.is_adi() {
            image.bytes[adi::VERSION] = version;
        }
        Ok(image)
    }

    /// Adds a header and the tree of these sorted entries.
    pub fn add(&mut self, definition: Definition, entries: Entries) -> Result<Tag> {
        let (tag, root) = self.start_tag(definition)?;
        self.lay_out(&tag, entries, root)?;
        Ok(tag)
    }

    /// Makes room for a header and a root.
    fn start_tag(&mut self, definition: Definition) -> Result<(Tag, u32)> {
        let format = self.format;
        format.check_holds_key(definition.key_length)?;
        Ok((Tag::new(format, definition, self.grow(format.header_size())?), self.grow(format.page_size())?))
    }

    fn lay_out(&mut self, tag: &Tag, entries: Entries, root: u32) -> Result<()> {
        self.part(tag.header, cdx::HEADER_SIZE).copy_from_slice(&tag.format.codec().header(tag, root)?);
        let page = self.add_below_root(tag, entries)?;
        self.part(root, page.len()).copy_from_slice(&page);
        Ok(())
    }

    /// Adds the tree of these sorted entries, and gives its root page.
    pub fn add_below_root(&mut self, tag: &Tag, Entries(mut level): Entries) -> Result<Vec<u8>> {
        let (codec, size) = (tag.format.codec(), tag.format.page_size());
        loop {
            let parts = full_parts(tag, &level);
            if parts.len() == 1 {
                let mut root = vec![0; size];
                codec.encode(tag, &level, true, &mut root);
                return Ok(root);
            }
            let first = self.grow(parts.len().saturating_mul(size))?;
            let pages: Vec<u32> = self.format.pages_from(first).take(parts.len()).collect();
            let mut parent = Node::new(level.key_length);
            for (page, node) in link_parts(tag, &level, &parts, &pages, &mut parent, 0) {
                codec.encode(tag, &node, false, self.part(page, size));
            }
            level = parent;
        }
    }

    /// Adds zeros, and gives their address.
    fn grow(&mut self, bytes: usize) -> Result<u32> {
        let offset = self.start + self.bytes.len() as u64;
        self.format.address_of(offset + bytes as u64)?;
        reserve(&mut self.bytes, bytes)?;
        self.bytes.resize(self.bytes.len() + bytes, 0);
        self.format.address_of(offset)
    }

    fn part(&mut self, address: u32, length: usize) -> &mut [u8] {
        &mut self.bytes[(self.format.offset_of(address) - self.start) as usize..][..length]
    }
}
