//! Bringing back an index file whose rewrite was cut short, with its tags and without keys.

use std::path::Path;

use apace_value::{Result, ace};

use super::bulk::Image;
use super::{Content, Definition, Entries, IndexFile, IndexFormat};
use crate::replace::{BEING_REPLACED, first_byte};
use crate::{FileSystem, Files, SharedFile, Sharing, find_path};

impl IndexFile {
    /// The bytes of a file with the same tags.
    pub fn skeleton(&self) -> Result<Vec<u8>> {
        let tags = self.tags()?.into_iter().map(|tag| tag.definition).filter(|tag| tag.content != Content::FullText);
        Self::skeleton_of(self.format(), tags.map(|tag| Definition { content: Content::Keys, ..tag }))
    }

    pub fn skeleton_of(format: IndexFormat, tags: impl Iterator<Item = Definition>) -> Result<Vec<u8>> {
        Ok(Image::of_file(format, tags.map(|tag| Ok((tag.clone(), Entries::new(tag.key_length)))))?.bytes)
    }

    /// Gives a broken file these bytes, or without any removes it. Says whether the file has just their tags now.
    /// One that `may_be_torn` can seem to have other tags, and counts as broken unless it has more.
    pub fn restore(path: &Path, skeleton: &[u8], may_be_torn: bool) -> Result<bool> {
        let Some(path) = find_path(path) else { return Ok(false) };
        let file = SharedFile::join(&path, Sharing::Shared)?;
        if first_byte(&file)? != BEING_REPLACED && file.status()?.size > 0 {
            let Ok(index) = Self::join(&path, Sharing::Shared) else { return Ok(false) };
            match index.skeleton() {
                Err(error) if error.code() == ace::AE_DAMAGED_INDEX && !skeleton.is_empty() => {}
                Ok(own) if may_be_torn && own != skeleton && own.len() <= skeleton.len() => {}
                own => return Ok(own.is_ok_and(|own| own == skeleton)),
            }
        }
        if skeleton.is_empty() {
            drop(file);
            _ = Files.remove(&path);
            return Ok(false);
        }
        overwrite(&file, &mut skeleton.to_vec()).map(|()| true)
    }
}

/// Until the last write, the first byte is one that no engine takes for an index's. What lies past the old end goes first,
/// so that a full disk leaves the old content whole.
pub(super) fn overwrite(file: &SharedFile, bytes: &mut [u8]) -> Result<()> {
    let (size, first) = (file.status()?.size, std::mem::replace(&mut bytes[0], BEING_REPLACED));
    let (overlap, growth) = bytes.split_at(size.min(bytes.len() as u64) as usize);
    file.write_all(size, growth).inspect_err(|_| _ = file.set_size(size))?;
    file.write_all(0, overlap)?;
    file.set_size(bytes.len() as u64)?;
    file.write_all(0, &[first])
}
