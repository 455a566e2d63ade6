//! The tags of a file: listing them, and in a compound file adding and removing them.

use apace_value::Result;

use super::bulk::Image;
use super::pages::Pages;
use super::{Definition, Entries, IndexFormat, Tag, Tree, TreeEdit, adi, cdx, ntx};

impl TreeEdit<'_> {
    pub(super) fn add_tag(&mut self, definition: Definition, entries: Entries) -> Result<Tag> {
        let format = self.0.format;
        self.remove_tag(&definition.name)?;
        let start = self.0.extend(0)?;
        let mut image = Image::at(format, start);
        let tag = image.add(definition, entries)?;
        if format.is_adi() {
            adi::check_tag_count(headers(self.0)?.len() + 1)?;
            let version = adi::version_for(&tag).max(self.0.bytes(0)?[adi::VERSION]);
            self.0.stage_field(0, adi::VERSION, &[version])?;
        }
        self.0.extend(image.bytes.len())?;
        self.0.stage_unread(start, image.bytes);
        self.insert(&cdx::directory(format), &cdx::directory_key(format, &tag.definition.name), tag.header)?;
        Ok(tag)
    }

    pub(super) fn remove_tag(&mut self, name: &[u8]) -> Result<()> {
        let (format, known) = (self.0.format, headers(self.0)?);
        let name = cdx::directory_key(format, name);
        let mut same = known.iter().filter(|(_, other)| cdx::directory_key(format, other).eq_ignore_ascii_case(&name));
        same.try_for_each(|(header, name)| self.remove(&cdx::directory(format), name, *header).map(drop))
    }
}

/// In the order in which they were made.
pub(super) fn tags(pages: &mut Pages) -> Result<Vec<Tag>> {
    headers(pages)?.into_iter().map(|(header, name)| read_tag(pages, header, &name)).collect()
}

/// With the tags' names as the directory has them.
fn headers(pages: &mut Pages) -> Result<Vec<(u32, Vec<u8>)>> {
    if !pages.format.is_compound() {
        return Ok(vec![(0, Vec::new())]);
    }
    let mut tree = Tree { tag: &cdx::directory(pages.format), pages, own: None };
    let (mut position, mut headers) = (tree.seek(b"", false)?, Vec::new());
    while let Some((name, header)) = position.entry() {
        headers.push((header, name.to_vec()));
        tree.step(&mut position, true)?;
    }
    headers.sort();
    Ok(headers)
}

fn read_tag(pages: &mut Pages, address: u32, name: &[u8]) -> Result<Tag> {
    let (format, mut header) = (pages.format, Vec::new());
    for page in format.pages_from(address).take(format.header_size() / format.page_size()) {
        header.extend_from_slice(pages.bytes(page)?);
    }
    let placed = |definition| Tag::new(format, definition, address);
    let tag = match format {
        _ if header.len() < cdx::HEADER_SIZE || address == 0 && format.is_compound() => None,
        IndexFormat::Ntx => ntx::read_header(&header),
        IndexFormat::Cdx | IndexFormat::Idx => cdx::read_header(&header, name).map(placed),
        IndexFormat::Adi { .. } => adi::read_header(&header, name, format, &pages.start()).map(placed),
    };
    tag.ok_or_else(|| pages.damaged(address, "a tag has no header"))
}
