//! The numbers, byte strings and paths that intents are made of.

use std::path::{Component, Path, PathBuf};

use apace_storage::{path_from_bytes, path_to_bytes};

/// Paths are stored relative to `folder`, so that a copied folder recovers by itself, and any computer can do it.
pub(super) struct Writer<'a> {
    pub bytes: Vec<u8>,
    folder: &'a Path,
}

pub(super) struct Reader<'a> {
    rest: &'a [u8],
    folder: &'a Path,
}

fn folder_of(journal: &Path) -> &Path {
    journal.parent().unwrap_or(journal)
}

impl<'a> Writer<'a> {
    pub fn new(journal: &'a Path) -> Self {
        Self { bytes: Vec::with_capacity(256), folder: folder_of(journal) }
    }

    pub fn number(&mut self, number: u32) -> &mut Self {
        self.bytes.extend(number.to_le_bytes());
        self
    }

    pub fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u32).bytes.extend_from_slice(bytes);
        self
    }

    pub fn path(&mut self, path: &Path) -> &mut Self {
        self.string(&path_to_bytes(&relative(path, self.folder)))
    }

    pub fn list<T>(&mut self, items: &[T], write: impl for<'w> Fn(&'w mut Self, &T) -> &'w mut Self) -> &mut Self {
        items.iter().fold(self.number(items.len() as u32), write)
    }
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], journal: &'a Path) -> Self {
        Self { rest: bytes, folder: folder_of(journal) }
    }

    pub fn number(&mut self) -> Option<u32> {
        let bytes;
        (bytes, self.rest) = self.rest.split_first_chunk()?;
        Some(u32::from_le_bytes(*bytes))
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let (length, bytes);
        length = self.number()?;
        (bytes, self.rest) = self.rest.split_at_checked(length as usize)?;
        Some(bytes)
    }

    pub fn path(&mut self) -> Option<PathBuf> {
        Some(self.folder.join(path_from_bytes(self.string()?)))
    }

    pub fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }
}

/// A path on another drive stays whole.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    if let Some(name) = path.file_name().filter(|_| path.parent() == Some(folder)) {
        return name.into();
    }
    let resolved = |folder: &Path| Path::new(".").join(folder).canonicalize().unwrap_or_else(|_| folder.to_owned());
    let (path, folder) = (resolved(folder_of(path)).join(path.file_name().unwrap_or_default()), resolved(folder));
    match path.components().zip(folder.components()).take_while(|(one, other)| one == other).count() {
        0 => path,
        shared => {
            let ups = folder.components().skip(shared).map(|_| Component::ParentDir);
            ups.chain(path.components().skip(shared)).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lead_from_the_journals_folder() {
        let from_data = |path: &str| relative(Path::new(path), Path::new("/nowhere/data"));
        assert_eq!(from_data("/nowhere/data/a.ntx"), Path::new("a.ntx"));
        assert_eq!(from_data("/nowhere/keys/a.ntx"), Path::new("../keys/a.ntx"));
    }
}
