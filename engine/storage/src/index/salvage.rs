//! What can be had from an index file that is damaged, and new trees for its tags.

use std::path::Path;

use apace_value::{Result, ace};

use super::bulk::Image;
use super::codec::u32_at;
use super::{Definition, Entries, Freshness, IndexFile, IndexFormat, Tag, TreeEdit, TreeFault, adi, cdx, directory};
use crate::{Files, SharedFile, Sharing};

/// Harbour's marks of an NTX that is partial or custom.
const SELECTIVE_NTX: u8 = 0x08 | 0x20;

/// The tags of a file whose directory, or some of whose headers, cannot be read.
pub struct Salvage {
    pub format: IndexFormat,
    /// In their old order. One that the directory no longer names has no name.
    pub tags: Vec<Tag>,
    /// The names whose headers are gone.
    pub lost: Vec<Vec<u8>>,
}

impl IndexFile {
    /// The first fault of the tree that lists a compound file's tags.
    pub fn audit_directory(&self) -> Result<Option<TreeFault>> {
        match self.format() {
            format if format.is_compound() => {
                self.read(&cdx::directory(format), Freshness::Latest, |tree| tree.audit(|_, _| Ok(())))
            }
            _ => Ok(None),
        }
    }

    /// `format` stands in for a first header that is gone. `None` if no tag's header is left.
    pub fn salvage(path: &Path, format: IndexFormat) -> Result<Option<Salvage>> {
        let (mut names, mut is_directory_whole, mut format) = (Vec::new(), false, format);
        if let Ok(index) = Self::open(&Files, path, Sharing::Shared) {
            format = index.format();
            let fault = index.read(&cdx::directory(format), Freshness::Latest, |tree| {
                names.clear();
                tree.audit(|name, header| {
                    names.push((header, name.trim_ascii_end().to_vec()));
                    Ok(())
                })
            });
            is_directory_whole = matches!(fault, Ok(None)) && !names.is_empty();
        }
        if !format.is_compound() {
            return Ok(None);
        }
        let (file, size) = SharedFile::open(&Files, path, Sharing::Shared)?;
        let (mut start, mut header) = ([0; cdx::HEADER_SIZE], [0; cdx::HEADER_SIZE]);
        file.read_up_to(0, &mut start)?;
        if adi::format_of(&start).is_none() {
            start.fill(0);
        }
        let mut tag_at = |address: u32, name: &[u8]| -> Result<Option<Tag>> {
            let is_whole = file.read_up_to(format.offset_of(address), &mut header)? == header.len();
            let read = if format.is_adi() {
                adi::read_header(&header, name, format, &start)
            } else {
                cdx::read_header(&header, name)
            };
            let is_header = |tag: &Definition| {
                let stated = usize::from(u16::from_le_bytes([header[510], header[511]]));
                is_whole && !tag.expression.is_empty() && (!name.is_empty() || stated == tag.expression.len() + 1)
            };
            Ok(read.filter(is_header).map(|definition| Tag::new(format, definition, address)))
        };
        let mut salvage = Salvage { format, tags: Vec::new(), lost: Vec::new() };
        names.sort();
        names.dedup_by_key(|name| name.0);
        for (address, name) in names {
            match tag_at(address, &name)? {
                Some(tag) => salvage.tags.push(tag),
                None if is_directory_whole => salvage.lost.push(name),
                None => {}
            }
        }
        let pages =
            format.pages_from(0).skip(1).take_while(|&page| !is_directory_whole && format.offset_of(page) < size);
        for address in pages {
            if salvage.tags.iter().all(|tag| tag.header != address) {
                salvage.tags.extend(tag_at(address, b"")?);
            }
        }
        salvage.tags.sort_by_key(|tag| tag.header);
        Ok((!salvage.tags.is_empty()).then_some(salvage))
    }

    /// Whether Harbour has marked the NTX as one that need not have every record.
    pub fn is_marked_selective(&self) -> Result<bool> {
        let Some(tag) = self.tags()?.pop().filter(|tag| tag.format == IndexFormat::Ntx) else { return Ok(false) };
        self.read(&tag, Freshness::Latest, |tree| Ok(tree.pages.bytes(0)?[0] & SELECTIVE_NTX != 0))
    }
}

impl Tag {
    pub fn header_offset(&self) -> u64 {
        self.format.offset_of(self.header)
    }
}

impl super::Tree<'_> {
    /// Apace reads such a page as if zeros followed, and the vendor's engine fails. An end mark of DOS is no page.
    pub fn cut_page(&self) -> Option<TreeFault> {
        let rest = self.pages.size() % self.tag.format.page_size() as u64;
        (rest > 1).then(|| TreeFault { offset: self.pages.size() - rest, what: "the file ends within a page" })
    }

    /// Of the leaf that has the entry, or would have it. `None` if a damaged page is in the way.
    pub fn offset_of(&mut self, key: &[u8], record: u32) -> Result<Option<u64>> {
        let tag = self.tag;
        let is_before = |other: &[u8], number: u32| tag.compare(other, key).then(number.cmp(&record)).is_lt();
        let found = self.locate(key, record).and_then(|found| match found.record() {
            Some(_) => Ok(found),
            None => self.descend(|node| node.partition_point(is_before)),
        });
        match found {
            Err(error) if error.code() == ace::AE_DAMAGED_INDEX => Ok(None),
            found => Ok(found?.path.last().map(|step| tag.format.offset_of(step.page))),
        }
    }
}

impl TreeEdit<'_> {
    /// Gives a tag these sorted entries. It trusts none of the old pages, which stay unused until a reindex.
    pub fn plant_tree(&mut self, tag: &Tag, entries: Entries) -> Result<()> {
        let (fields, start) = (self.0.codec.header_fields(), self.0.extend(0)?);
        let mut image = Image::at(tag.format, start);
        let root_page = image.add_below_root(tag, entries)?;
        self.0.extend(image.bytes.len())?;
        let root = self.0.extend(root_page.len())?;
        image.bytes.extend(root_page);
        self.0.stage_unread(start, image.bytes);
        // A list of free pages may lead to where a file that was cut short now grows again.
        for header in directory::tags(self.0)?.iter().map(|tag| tag.header).chain([0]) {
            if u32_at(self.0.bytes(header)?, fields.first_free) != 0 {
                self.0.stage_field(header, fields.first_free, &[0; 4])?;
            }
        }
        self.0.stage_field(tag.header, fields.root, &root.to_le_bytes())
    }
}
