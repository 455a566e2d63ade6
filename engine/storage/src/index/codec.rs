//! What a format must supply to the B-tree.

use std::ops::Range;

use apace_value::Result;

use super::Tag;
use super::node::Node;
use crate::cell::array;

/// Where a tag's header keeps what the tree changes. All are 32-bit and little-endian.
pub(super) struct HeaderFields {
    pub root: usize,
    pub first_free: usize,
}

pub(super) trait Codec: Sync {
    /// Whether a branch's entries are entries of the index, as in a classic B-tree, and not copies of its leaves'.
    fn has_entries_in_branches(&self) -> bool;

    fn page_keys(&self, page_size: usize, key_length: usize) -> usize;

    /// How many entries from `first` on fit one page.
    fn fitting(&self, tag: &Tag, node: &Node, first: usize) -> usize;

    /// `None` if the bytes are no page of this tag.
    fn decode(&self, tag: &Tag, page: &[u8]) -> Option<Node>;

    /// The node must fit, and the page be all zeros.
    fn encode(&self, tag: &Tag, node: &Node, is_root: bool, page: &mut [u8]);

    /// Writes where the node's neighbours are, in the formats that say.
    fn encode_links(&self, _: &Node, _page: &mut [u8]) {}

    fn header_fields(&self) -> HeaderFields;

    fn header(&self, tag: &Tag, root: u32) -> Result<Vec<u8>>;

    /// Makes a page of zeros a member of the free list.
    fn encode_free(&self, tag: &Tag, next: u32, page: &mut [u8]);

    /// The next member, if this page is one.
    fn decode_free(&self, page: &[u8]) -> Option<u32>;

    /// Counts a change in the file's first bytes, and says which of them hold the count.
    fn count_change(&self, start: &mut [u8]) -> Range<usize>;
}

pub(super) fn u16_at(bytes: &[u8], at: usize) -> usize {
    u16::from_le_bytes(array(&bytes[at..])).into()
}

pub(super) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(array(&bytes[at..]))
}

pub(super) fn put(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..at + value.len()].copy_from_slice(value);
}

pub(super) fn put_u16(bytes: &mut [u8], at: usize, value: usize) {
    put(bytes, at, &(value as u16).to_le_bytes());
}

pub(super) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
