//! The pages of FoxPro's compact indexes, CDX and IDX, which an ADI has too.

use std::ops::Range;

use apace_value::{Error, Result, ace};

use super::codec::{Codec, HeaderFields, put, put_u16, u16_at, u32_at, until_nul};
use super::key_bytes::{filled_length, shared_length};
use super::node::Node;
use super::{Content, Definition, IndexFormat, Tag, adi};
use crate::cell::array;

pub(super) const HEADER_SIZE: usize = 1024;
pub(super) const LONGEST_NAME: usize = 10;
/// Where a header has its expression and condition.
const TEXTS: usize = 512;
pub(super) const BRANCH_START: usize = 12;
/// What follows a key in a branch: its record number and its child.
pub(super) const BRANCH_LINK: usize = 8;
const LEAF_START: usize = 24;
const NO_PAGE: u32 = u32::MAX;

const ROOT: u8 = 1;
const LEAF: u8 = 2;

pub(super) const UNIQUE: u8 = 0x01;
const NULLABLE: u8 = 0x02;
pub(super) const CUSTOM_OR_CANDIDATE: u8 = 0x04;
pub(super) const CONDITIONAL: u8 = 0x08;
pub(super) const FULL_TEXT: u8 = 0x10;
pub(super) const COMPACT: u8 = 0x20;
pub(super) const COMPOUND: u8 = 0x40;
const DIRECTORY: u8 = 0x80;
/// Header byte 15 is 1 for Visual FoxPro, 2 with a collation, and more for a binary index.
const LAST_TREE_VERSION: u8 = 2;

const COLLATION: Range<usize> = 494..502;

pub(super) struct Cdx;

/// The tree at the start of a compound file. Its keys are the tags' names, and its record numbers their headers.
pub(super) fn directory(format: IndexFormat) -> Tag {
    Tag::new(format, Definition { key_length: format.longest_name(), filler: b' ', ..Definition::default() }, 0)
}

pub(super) fn directory_key(format: IndexFormat, name: &[u8]) -> Vec<u8> {
    let mut key = until_nul(name).to_vec();
    key.resize(format.longest_name(), b' ');
    key
}

pub(super) fn is_directory(tag: &Tag) -> bool {
    tag.format.is_compound() && tag.header == 0
}

/// What the file's first header makes it.
pub(super) fn format_of(header: &[u8]) -> Option<IndexFormat> {
    match header[14] & (COMPACT | COMPOUND) {
        COMPACT => Some(IndexFormat::Idx),
        0x60 if u16_at(header, 12) == LONGEST_NAME => Some(IndexFormat::Cdx),
        _ => None,
    }
}

/// What a CDX's header and an ADI's have in the same places.
pub(super) fn read_common_header(header: &[u8], name: &[u8], format: IndexFormat) -> Option<Definition> {
    let (options, key_length) = (header[14], u16_at(header, 12));
    let expression = until_nul(&header[TEXTS..HEADER_SIZE]);
    let rest = header.get(TEXTS + expression.len() + 1..HEADER_SIZE).unwrap_or_default();
    let is_sound = options & COMPACT != 0 && (1..=format.longest_key()).contains(&key_length);
    is_sound.then(|| Definition {
        name: until_nul(name).trim_ascii_end().to_vec(),
        expression: expression.to_vec(),
        condition: if options & CONDITIONAL == 0 { Vec::new() } else { until_nul(rest).to_vec() },
        key_length,
        is_unique: options & UNIQUE != 0,
        is_descending: u16_at(header, 502) != 0,
        is_custom_or_candidate: options & CUSTOM_OR_CANDIDATE != 0,
        ..Definition::default()
    })
}

pub(super) fn read_header(header: &[u8], name: &[u8]) -> Option<Definition> {
    let (options, version) = (header[14], header[15]);
    let collation = until_nul(&header[COLLATION]).trim_ascii();
    Some(Definition {
        is_nullable: options & NULLABLE != 0,
        is_visual_foxpro: version != 0,
        collation: if collation.eq_ignore_ascii_case(b"MACHINE") { Vec::new() } else { collation.to_vec() },
        has_two_levels: version == LAST_TREE_VERSION,
        content: match (options & FULL_TEXT, version) {
            (0, ..=LAST_TREE_VERSION) => Content::Keys,
            (0, _) => Content::Bits,
            _ => Content::FullText,
        },
        filler: b' ',
        ..read_common_header(header, name, IndexFormat::Cdx)?
    })
}

pub(super) fn common_header(definition: &Definition, root: u32) -> Result<Vec<u8>> {
    let Definition { expression, condition, .. } = definition;
    if expression.len() + condition.len() + 2 > HEADER_SIZE - TEXTS {
        let cause = "The key expression and the condition have more than 510 characters between them";
        return Err(Error::new(ace::AE_INVALID_EXPRESSION, cause));
    }
    let mut header = vec![0; HEADER_SIZE];
    put(&mut header, 0, &root.to_le_bytes());
    put_u16(&mut header, 12, definition.key_length);
    header[502] = definition.is_descending.into();
    put_u16(&mut header, 506, condition.len() + 1);
    put_u16(&mut header, 510, expression.len() + 1);
    put(&mut header, TEXTS, expression);
    put(&mut header, TEXTS + expression.len() + 1, condition);
    Ok(header)
}

/// How a leaf packs each entry's record number and its counts of shared and dropped bytes.
struct Packing {
    record_bits: u32,
    count_bits: u32,
    bytes: usize,
}

impl Packing {
    /// `records` has the highest bit of any record number.
    #[inline]
    fn new(tag: &Tag, records: u32) -> Self {
        let count_bits = tag.definition.key_length.ilog2() + 1;
        let least_bits = match is_directory(tag) {
            true if tag.format.is_adi() => 32,
            true => 24,
            false => 12,
        };
        let bytes = ((32 - records.leading_zeros()).max(least_bits) + 2 * count_bits).div_ceil(8);
        Self { record_bits: (8 * bytes - 2 * count_bits).min(32), count_bits, bytes: bytes as usize }
    }
}

/// For each key from `first` on, the part that a leaf stores: what it neither shares with the key before, nor drops.
#[inline]
fn stored_parts(node: &Node, first: usize, filler: u8) -> impl Iterator<Item = Range<usize>> {
    let mut previous: (&[u8], usize) = (&[], 0);
    node.keys[first * node.key_length..].chunks_exact(node.key_length).map(
        #[inline(always)]
        move |key| {
            let length = filled_length(key, filler);
            let shared = shared_length(key, previous.0).min(length).min(previous.1);
            previous = (key, length);
            shared..length
        },
    )
}

fn mask(bits: u32) -> u64 {
    (1 << bits) - 1
}

fn decode_leaf(page: &[u8], count: usize, filler: u8, node: &mut Node) -> Option<()> {
    let [record_bits, shared_bits, dropped_bits, width] = array(&page[20..]).map(u32::from);
    let (length, packed_end) = (node.key_length, LEAF_START + count * width as usize);
    let is_sound = (1..=8).contains(&width) && record_bits + shared_bits + dropped_bits <= 8 * width;
    if !is_sound || packed_end > page.len() || record_bits > 48 || shared_bits > 16 || dropped_bits > 16 {
        return None;
    }
    node.keys = vec![filler; count * length];
    node.records.reserve_exact(count);
    let mut end = page.len();
    for (nth, packed) in page[LEAF_START..packed_end].chunks_exact(width as usize).enumerate() {
        let packed = packed.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        // The counts are the highest bits, whatever the record number leaves unused.
        let counts = packed.checked_shr(8 * width - shared_bits - dropped_bits).unwrap_or(0);
        let (shared, dropped) = ((counts & mask(shared_bits)) as usize, (counts >> shared_bits) as usize);
        let stored = length.checked_sub(shared + dropped)?;
        end = end.checked_sub(stored).filter(|&end| end >= packed_end)?;
        let start = nth * length;
        if shared > 0 {
            let previous = start.checked_sub(length)?;
            node.keys.copy_within(previous..previous + shared, start);
        }
        put(&mut node.keys, start + shared, &page[end..end + stored]);
        node.records.push((packed & mask(record_bits)) as u32);
    }
    Some(())
}

fn encode_leaf(tag: &Tag, node: &Node, page: &mut [u8]) {
    let Packing { record_bits, count_bits, bytes } =
        Packing::new(tag, node.records.iter().fold(0, |all, record| all | record));
    let (mut start, mut end) = (LEAF_START, page.len());
    for (nth, stored) in stored_parts(node, 0, tag.definition.filler).enumerate() {
        let counts = (stored.start | (node.key_length - stored.end) << count_bits) as u64;
        let packed = u64::from(node.records[nth]) | counts << (8 * bytes as u32 - 2 * count_bits);
        // While there is room, whole words are written. The next entry overwrites what was too much.
        let has_room = end - start >= 16;
        let last_eight = node.keys[..nth * node.key_length + stored.end].last_chunk::<8>();
        match last_eight.filter(|_| has_room && stored.len() <= 8) {
            Some(last_eight) => {
                page[start..start + 8].copy_from_slice(&packed.to_le_bytes());
                page[end - 8..end].copy_from_slice(last_eight);
            }
            None => {
                put(page, start, &packed.to_le_bytes()[..bytes]);
                put(page, end - stored.len(), &node.key(nth)[stored.clone()]);
            }
        }
        (start, end) = (start + bytes, end - stored.len());
    }
    page[start..end].fill(0);
    put_u16(page, 12, end - start);
    put(page, 14, &(mask(record_bits) as u32).to_le_bytes());
    // One mask for each count, or one for both if it needs two bytes.
    let count_mask = mask(count_bits) as usize;
    put_u16(page, 18, if count_bits > 8 { count_mask } else { count_mask * 0x101 });
    put(page, 20, &[record_bits as u8, count_bits as u8, count_bits as u8, bytes as u8]);
}

impl Codec for Cdx {
    fn has_entries_in_branches(&self) -> bool {
        false
    }

    fn page_keys(&self, page_size: usize, key_length: usize) -> usize {
        (page_size - BRANCH_START) / (key_length + BRANCH_LINK)
    }

    fn fitting(&self, tag: &Tag, node: &Node, first: usize) -> usize {
        if !node.is_leaf() {
            return tag.page_keys.min(node.len() - first);
        }
        let (mut records, mut key_bytes, page_size) = (0, 0, tag.format.page_size());
        let entries = stored_parts(node, first, tag.definition.filler).zip(&node.records[first..]).zip(1..);
        let mut entry_bytes = Packing::new(tag, records).bytes;
        for ((stored, record), count) in entries {
            if record & !records != 0 {
                records |= record;
                entry_bytes = Packing::new(tag, records).bytes;
            }
            key_bytes += stored.len();
            if LEAF_START + count * entry_bytes + key_bytes > page_size {
                return count - 1;
            }
        }
        node.len() - first
    }

    fn decode(&self, tag: &Tag, page: &[u8]) -> Option<Node> {
        let link = |at| Some(u32_at(page, at)).filter(|&page| page != NO_PAGE && page != 0);
        let (length, count) = (tag.definition.key_length, u16_at(page, 2));
        let mut node = Node { left: link(4), right: link(8), ..Node::new(length) };
        if page[0] & LEAF != 0 {
            if count > 0 {
                decode_leaf(page, count, tag.definition.filler, &mut node)?;
            }
            return Some(node);
        }
        for entry in page[BRANCH_START..].get(..count * (length + BRANCH_LINK))?.chunks_exact(length + BRANCH_LINK) {
            node.push((&entry[..length], u32::from_be_bytes(array(&entry[length..]))));
            node.children.push(u32::from_be_bytes(array(&entry[length + 4..])));
        }
        (count > 0).then_some(node)
    }

    fn encode(&self, tag: &Tag, node: &Node, is_root: bool, page: &mut [u8]) {
        page[0] = (ROOT * u8::from(is_root)) | (LEAF * u8::from(node.is_leaf()));
        put_u16(page, 2, node.len());
        self.encode_links(node, page);
        if node.is_leaf() {
            return encode_leaf(tag, node, page);
        }
        let length = node.key_length;
        for (nth, entry) in page[BRANCH_START..].chunks_exact_mut(length + BRANCH_LINK).take(node.len()).enumerate() {
            put(entry, 0, node.key(nth));
            put(entry, length, &node.records[nth].to_be_bytes());
            put(entry, length + 4, &node.children[nth].to_be_bytes());
        }
    }

    fn encode_links(&self, node: &Node, page: &mut [u8]) {
        put(page, 4, &node.left.unwrap_or(NO_PAGE).to_le_bytes());
        put(page, 8, &node.right.unwrap_or(NO_PAGE).to_le_bytes());
    }

    fn header_fields(&self) -> HeaderFields {
        HeaderFields { root: 0, first_free: 4 }
    }

    fn header(&self, tag: &Tag, root: u32) -> Result<Vec<u8>> {
        if tag.format.is_adi() {
            return adi::header(tag, root);
        }
        let Definition { expression, condition, .. } = &tag.definition;
        let options = [
            (UNIQUE, tag.definition.is_unique),
            (NULLABLE, tag.definition.is_nullable),
            (CUSTOM_OR_CANDIDATE, tag.definition.is_custom_or_candidate),
            (CONDITIONAL, !condition.is_empty()),
            (COMPOUND, tag.format == IndexFormat::Cdx),
            (DIRECTORY, is_directory(tag)),
        ];
        let mut header = common_header(&tag.definition, root)?;
        header[14] = options.iter().fold(COMPACT, |all, &(bit, is_set)| all | (bit * u8::from(is_set)));
        header[15] =
            if tag.definition.has_two_levels { LAST_TREE_VERSION } else { tag.definition.is_visual_foxpro.into() };
        header[COLLATION].iter_mut().zip(&tag.definition.collation).for_each(|(place, &byte)| *place = byte);
        put_u16(&mut header, 504, expression.len() + 1);
        Ok(header)
    }

    fn encode_free(&self, _: &Tag, next: u32, page: &mut [u8]) {
        put(page, 4, &next.to_le_bytes());
    }

    fn decode_free(&self, page: &[u8]) -> Option<u32> {
        (u32_at(page, 0) == 0).then(|| u32_at(page, 4))
    }

    fn count_change(&self, start: &mut [u8]) -> Range<usize> {
        let count = u32::from_be_bytes(array(&start[8..])).wrapping_add(1);
        put(start, 8, &count.to_be_bytes());
        8..12
    }
}
