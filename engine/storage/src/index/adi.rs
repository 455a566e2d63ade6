//! The headers of the vendor's own index format. Its trees have a CDX's pages, of any size and addressed by number.

use std::sync::LazyLock;

use apace_value::{Collation, Error, Result, ace};

use super::cdx::{self, COMPACT, COMPOUND, CONDITIONAL, CUSTOM_OR_CANDIDATE, FULL_TEXT, HEADER_SIZE, UNIQUE};
use super::codec::{put, put_u16, u16_at, u32_at, until_nul};
use super::{Content, Definition, IndexFormat, Tag};

pub(super) const LONGEST_NAME: usize = 128;
pub(super) const MOST_TAGS: usize = 256;

// In the file's first header.
pub(super) const VERSION: usize = 8;
const PAGE_SIZE: usize = 18;
const COLLATION_ID: usize = 20;
// In a tag's header.
const FILLER: usize = 15;
const OWN_SIZE: usize = 16;
const MORE_OPTIONS: usize = 24;
const COLLATION: std::ops::Range<usize> = 52..180;

const NEWEST_VERSION: u32 = 8;
/// What a file says of the ANSI language that it was built under. Those from before the vendor's version 6.2 have 0.
static LANGUAGE_ID: LazyLock<u32> = LazyLock::new(|| crc32fast::hash(Collation::site_ansi().weights()));
const BINARY: u32 = 0x800;

/// From the first 24 bytes of a file.
pub(super) fn format_of(start: &[u8]) -> Option<IndexFormat> {
    let is_adi = u16_at(start, 12) == LONGEST_NAME && u16_at(start, OWN_SIZE) == HEADER_SIZE;
    let page_size = match u16_at(start, PAGE_SIZE) as u32 {
        0 => ace::ADS_MIN_ADI_PAGESIZE,
        size => size,
    };
    IndexFormat::adi(page_size).ok().filter(|_| is_adi && start[14] & COMPOUND != 0)
}

pub(super) fn has_known_version(start: &[u8]) -> bool {
    (1..=NEWEST_VERSION).contains(&u32_at(start, VERSION))
}

/// The least version of a file that has this tag. It keeps out the engines that are too old for it.
pub(super) fn version_for(tag: &Tag) -> u8 {
    match &tag.definition {
        definition if !definition.collation.is_empty() => 6,
        definition if definition.key_length > IndexFormat::Cdx.longest_key() => 4,
        _ if tag.format.page_size() != ace::ADS_MIN_ADI_PAGESIZE as usize => 2,
        _ => 1,
    }
}

/// `start` is the start of the file.
pub(super) fn read_header(header: &[u8], name: &[u8], format: IndexFormat, start: &[u8]) -> Option<Definition> {
    let collation = until_nul(&header[COLLATION]);
    let language = u32_at(start, COLLATION_ID);
    Some(Definition {
        collation: collation.to_vec(),
        is_of_other_language: collation.is_empty() && ![0, *LANGUAGE_ID].contains(&language),
        is_of_unknown_language: collation.is_empty() && language == 0,
        content: match header[14] & FULL_TEXT {
            0 => Content::Keys,
            _ if u32_at(header, MORE_OPTIONS) & BINARY != 0 => Content::Bits,
            _ => Content::FullText,
        },
        filler: header[FILLER],
        ..cdx::read_common_header(header, name, format)?
    })
}

pub(super) fn header(tag: &Tag, root: u32) -> Result<Vec<u8>> {
    let definition = &tag.definition;
    let options = [
        (UNIQUE, definition.is_unique),
        (CUSTOM_OR_CANDIDATE, definition.is_custom_or_candidate),
        (CONDITIONAL, !definition.condition.is_empty()),
    ];
    let mut header = cdx::common_header(definition, root)?;
    header[14] = options.iter().fold(COMPACT | COMPOUND, |all, &(bit, is_set)| all | (bit * u8::from(is_set)));
    header[FILLER] = definition.filler;
    put_u16(&mut header, OWN_SIZE, HEADER_SIZE);
    put(&mut header, COLLATION.start, &definition.collation);
    if cdx::is_directory(tag) {
        header[VERSION] = version_for(tag);
        put_u16(&mut header, PAGE_SIZE, tag.format.page_size());
        put(&mut header, COLLATION_ID, &LANGUAGE_ID.to_le_bytes());
    }
    Ok(header)
}

pub(super) fn check_tag_count(count: usize) -> Result<()> {
    match count {
        ..=MOST_TAGS => Ok(()),
        _ => Err(Error::new(ace::AE_TOO_MANY_TAGS, format!("An ADI has at most {MOST_TAGS} tags"))),
    }
}
