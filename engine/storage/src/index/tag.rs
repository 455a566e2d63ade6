//! What an index file says about each of its orders.

use std::cmp::Ordering;

use apace_value::{ByteMap, compare_weights};

use super::IndexFormat;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Content {
    #[default]
    Keys,
    FullText,
    /// A "binary" index: one bit for each record.
    Bits,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    /// Empty unless the file is compound.
    pub name: Vec<u8>,
    pub expression: Vec<u8>,
    pub condition: Vec<u8>,
    pub key_length: usize,
    /// Of a number in an NTX.
    pub decimals: u8,
    /// An ADI then refuses a second record with one key. The other formats leave it out.
    pub is_unique: bool,
    pub is_descending: bool,
    /// One flag means candidate on a Visual FoxPro table, and custom on others.
    pub is_custom_or_candidate: bool,
    pub is_nullable: bool,
    pub is_visual_foxpro: bool,
    /// A named collation, as the file calls it.
    pub collation: Vec<u8>,
    /// In a CDX, whether that collation's keys have two bytes for a character.
    pub has_two_levels: bool,
    /// An ADI was built under another ANSI language than the site's.
    pub is_of_other_language: bool,
    /// An ADI is too old to say what it was built under.
    pub is_of_unknown_language: bool,
    /// What the keys' bytes weigh, where they sort by a language. No file says so: it follows from the site's settings.
    pub weights: Option<&'static ByteMap>,
    pub content: Content,
    /// The byte that a leaf drops from the end of a key. Only an ADI says: in a CDX it follows from the key's type.
    pub filler: u8,
}

/// An order's place in its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub definition: Definition,
    pub format: IndexFormat,
    /// Where its header is. It tells the tags of a file apart.
    pub header: u32,
    /// The keys that fit a page of fixed-size entries.
    pub(super) page_keys: usize,
}

impl Tag {
    pub(super) fn new(format: IndexFormat, definition: Definition, header: u32) -> Self {
        Self {
            page_keys: format.codec().page_keys(format.page_size(), definition.key_length),
            definition,
            format,
            header,
        }
    }

    /// Whether the tree runs from high keys to low ones. A descending CDX does not: it is read backwards.
    #[inline]
    pub fn is_stored_descending(&self) -> bool {
        self.definition.is_descending && self.format == IndexFormat::Ntx
    }

    /// A rebuilt file may have another tag where this one was.
    pub fn is_same(&self, other: &Self) -> bool {
        let (own, others) = (&self.definition, &other.definition);
        (self.header, self.format) == (other.header, other.format)
            && own.name.eq_ignore_ascii_case(&others.name)
            && own.expression.trim_ascii() == others.expression.trim_ascii()
            && own.condition.trim_ascii() == others.condition.trim_ascii()
            && (own.key_length, own.is_unique, own.is_descending)
                == (others.key_length, others.is_unique, others.is_descending)
    }

    /// Whether a record is left out if another has its key.
    pub fn drops_duplicates(&self) -> bool {
        self.definition.is_unique && !self.format.is_adi()
    }

    /// Bytes that sort as the key, or the start of one, does in the tree.
    pub(super) fn rank(&self, key: &[u8]) -> Vec<u8> {
        let flip = if self.is_stored_descending() { u8::MAX } else { 0 };
        key.iter()
            .map(|&byte| self.definition.weights.map_or(byte, |weights| weights[usize::from(byte)]) ^ flip)
            .collect()
    }

    /// Whether equal keys are in record order.
    pub fn orders_ties(&self) -> bool {
        self.format != IndexFormat::Ntx
    }

    /// Where a key lies in the tree, against the keys that start with `prefix`.
    #[inline]
    pub fn compare(&self, key: &[u8], prefix: &[u8]) -> Ordering {
        let start = &key[..prefix.len().min(key.len())];
        let ordering = match self.definition.weights {
            None => super::key_bytes::compare(start, prefix),
            Some(weights) => compare_weights(weights, start, prefix),
        };
        if self.is_stored_descending() { ordering.reverse() } else { ordering }
    }

    /// Whether the key starts with the prefix, or with bytes that weigh the same.
    #[inline]
    pub fn starts(&self, key: &[u8], prefix: &[u8]) -> bool {
        self.compare(key, prefix).is_eq()
    }
}
