//! The pages of Clipper's NTX.

use std::ops::Range;

use apace_value::{Error, Result, ace};

use super::codec::{Codec, HeaderFields, put, put_u16, u16_at, u32_at, until_nul};
use super::node::Node;
use super::{Definition, IndexFormat, Tag};

const PAGE_SIZE: usize = 1024;
/// An item starts with its child's offset and its record number.
const KEY_START: usize = 8;

const SIGNATURE: usize = 0x06;
const SUMMER_87_SIGNATURE: usize = 0x03;
/// Without it the vendor's engine ignores the descending flag too, and adds keys in the wrong places.
const CONDITIONAL: usize = 0x01;
/// Clipper's marks for a partial index and for its extended locks, which leave the pages as they are.
const HARMLESS_FLAGS: usize = 0x08 | 0x10 | 0x20;

const EXPRESSION: Range<usize> = 22..278;
const UNIQUE: usize = 278;
const DESCENDING: usize = 280;
const CONDITION: Range<usize> = 282..538;

pub(super) struct Ntx;

pub(super) fn read_header(header: &[u8]) -> Option<Tag> {
    let [signature, item_size, key_length, page_keys] = [0, 12, 14, 18].map(|at| u16_at(header, at));
    let is_old = signature == SUMMER_87_SIGNATURE;
    let is_sound = (is_old || signature & !(CONDITIONAL | HARMLESS_FLAGS) == SIGNATURE)
        && (1..=IndexFormat::Ntx.longest_key()).contains(&key_length)
        && item_size == key_length + KEY_START
        && page_keys >= 2
        && 2 + (page_keys + 1) * 2 + page_keys * item_size + 4 <= PAGE_SIZE;
    let definition = Definition {
        expression: until_nul(&header[EXPRESSION]).to_vec(),
        condition: if is_old { Vec::new() } else { until_nul(&header[CONDITION]).to_vec() },
        key_length,
        decimals: header[16],
        is_unique: header[UNIQUE] != 0,
        is_descending: !is_old && header[DESCENDING] != 0,
        ..Definition::default()
    };
    is_sound.then_some(Tag { definition, format: IndexFormat::Ntx, header: 0, page_keys })
}

/// Where a page that Apace writes has an item.
fn item_offset(tag: &Tag, nth: usize) -> usize {
    2 + 2 * (tag.page_keys + 1) + nth * (tag.definition.key_length + KEY_START)
}

impl Codec for Ntx {
    fn has_entries_in_branches(&self) -> bool {
        true
    }

    /// Even, and with room for the item that holds only the last child.
    fn page_keys(&self, page_size: usize, key_length: usize) -> usize {
        ((page_size - 2) / (key_length + KEY_START + 2) - 1) & !1
    }

    fn fitting(&self, tag: &Tag, node: &Node, first: usize) -> usize {
        tag.page_keys.min(node.len() - first)
    }

    fn decode(&self, tag: &Tag, page: &[u8]) -> Option<Node> {
        let (length, count) = (tag.definition.key_length, u16_at(page, 0));
        if count > tag.page_keys {
            return None;
        }
        let item = |nth: usize, size: usize| page.get(u16_at(page, 2 + 2 * nth)..)?.get(..size);
        let mut node = Node::new(length);
        node.keys.reserve_exact(count * length);
        for nth in 0..count {
            let item = item(nth, KEY_START + length)?;
            node.push((&item[KEY_START..], u32_at(item, 4)));
        }
        if u32_at(item(0, 4)?, 0) != 0 {
            node.children = (0..=count).map(|nth| Some(u32_at(item(nth, 4)?, 0))).collect::<Option<_>>()?;
        }
        Some(node)
    }

    fn encode(&self, tag: &Tag, node: &Node, _: bool, page: &mut [u8]) {
        put_u16(page, 0, node.len());
        (0..=tag.page_keys).for_each(|nth| put_u16(page, 2 + 2 * nth, item_offset(tag, nth)));
        for (nth, child) in node.children.iter().enumerate() {
            put(page, item_offset(tag, nth), &child.to_le_bytes());
        }
        for (nth, record) in node.records.iter().enumerate() {
            put(page, item_offset(tag, nth) + 4, &record.to_le_bytes());
            put(page, item_offset(tag, nth) + KEY_START, node.key(nth));
        }
    }

    fn header_fields(&self) -> HeaderFields {
        HeaderFields { root: 4, first_free: 8 }
    }

    fn header(&self, tag: &Tag, root: u32) -> Result<Vec<u8>> {
        let Definition { expression, condition, key_length, decimals, .. } = &tag.definition;
        if expression.len() >= EXPRESSION.len() || condition.len() >= CONDITION.len() {
            let cause = "An NTX's key expression and its condition have at most 255 characters each";
            return Err(Error::new(ace::AE_INVALID_EXPRESSION, cause));
        }
        let mut header = vec![0; PAGE_SIZE];
        let signature =
            if condition.is_empty() && !tag.definition.is_descending { SIGNATURE } else { SIGNATURE | CONDITIONAL };
        let sizes = [key_length + KEY_START, *key_length, usize::from(*decimals), tag.page_keys, tag.page_keys / 2];
        put_u16(&mut header, 0, signature);
        put(&mut header, 4, &root.to_le_bytes());
        sizes.into_iter().enumerate().for_each(|(nth, size)| put_u16(&mut header, 12 + 2 * nth, size));
        put(&mut header, EXPRESSION.start, expression);
        header[UNIQUE] = tag.definition.is_unique.into();
        header[DESCENDING] = tag.definition.is_descending.into();
        put(&mut header, CONDITION.start, condition);
        Ok(header)
    }

    fn encode_free(&self, tag: &Tag, next: u32, page: &mut [u8]) {
        self.encode(tag, &Node { children: vec![next], ..Node::new(tag.definition.key_length) }, false, page);
    }

    fn decode_free(&self, page: &[u8]) -> Option<u32> {
        let link = page.get(u16_at(page, 2)..)?.get(..4)?;
        (u16_at(page, 0) == 0).then(|| u32_at(link, 0))
    }

    fn count_change(&self, start: &mut [u8]) -> Range<usize> {
        put_u16(start, 2, u16_at(start, 2) + 1);
        2..4
    }
}
