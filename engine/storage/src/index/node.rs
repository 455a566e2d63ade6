//! A page of a tree, decoded.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub key_length: usize,
    pub keys: Vec<u8>,
    pub records: Vec<u32>,
    /// Empty in a leaf. Child `i` holds what comes before entry `i`. Where entries live in leaves only, entry `i`
    /// repeats that child's last; elsewhere one more child follows the last entry.
    pub children: Vec<u32>,
    /// The pages beside it on its level, in the formats that link them.
    pub left: Option<u32>,
    pub right: Option<u32>,
}

impl Node {
    pub fn new(key_length: usize) -> Self {
        Self { key_length, ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn is_leaf(&self) -> bool {
        self.children.is_empty()
    }

    #[inline]
    pub fn key(&self, at: usize) -> &[u8] {
        &self.keys[at * self.key_length..][..self.key_length]
    }

    #[inline]
    pub fn entry(&self, at: usize) -> (&[u8], u32) {
        (self.key(at), self.records[at])
    }

    pub fn push(&mut self, (key, record): (&[u8], u32)) {
        self.keys.extend_from_slice(key);
        self.records.push(record);
    }

    pub fn insert(&mut self, at: usize, (key, record): (&[u8], u32)) {
        let start = at * self.key_length;
        self.keys.extend_from_slice(key);
        self.keys[start..].rotate_right(key.len());
        self.records.insert(at, record);
    }

    pub fn remove(&mut self, at: usize) {
        self.keys.drain(at * self.key_length..(at + 1) * self.key_length);
        self.records.remove(at);
    }

    /// Some entries with their children, as a node without neighbours.
    pub fn part(&self, entries: Range<usize>) -> Self {
        let children = match self.children.len().checked_sub(self.len()) {
            Some(extra) if !self.is_leaf() => self.children[entries.start..entries.end + extra].to_vec(),
            _ => Vec::new(),
        };
        let keys = self.keys[entries.start * self.key_length..entries.end * self.key_length].to_vec();
        Self { keys, records: self.records[entries].to_vec(), children, ..Self::new(self.key_length) }
    }

    /// The first entry that is not `before`.
    #[inline]
    pub fn partition_point(&self, before: impl Fn(&[u8], u32) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = (low + high) / 2;
            if before(self.key(middle), self.records[middle]) { low = middle + 1 } else { high = middle }
        }
        low
    }
}
