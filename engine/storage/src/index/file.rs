//! An open index file: its tags, and the lock under which its trees are read and changed.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use apace_value::{Error, Result, ace};

use super::bulk::Image;
use super::pages::Pages;
use super::{Definition, Entries, IndexFormat, Position, Tag, Tree, TreeEdit, cdx, ntx};
use crate::{FileId, FileSystem, SharedFile, Sharing};

const NTX_LOCK: u64 = 1_000_000_000;
const CDX_LOCK: u64 = 0x7fff_fffe;
/// A lock that lasts longer is an exclusive user's. The vendor's engine reads on beside one, and so do we.
const READERS_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// With every change that any process has finished.
    Latest,
    /// With every change by this process. It saves asking the file.
    OwnWrites,
}

struct State {
    pages: Pages,
    is_locked_out: bool,
}

pub struct IndexFile {
    file: Arc<SharedFile>,
    path: PathBuf,
    format: IndexFormat,
    state: Mutex<State>,
}

impl IndexFile {
    /// The bytes decide the format, whatever the name.
    pub fn open(system: &dyn FileSystem, path: &Path, sharing: Sharing) -> Result<Self> {
        let (file, _) = SharedFile::open(system, path, sharing)?;
        let mut header = [0; cdx::HEADER_SIZE];
        let is_whole = file.read_up_to(0, &mut header)? == header.len();
        let format = ntx::read_header(&header).map(|tag| tag.format).or_else(|| cdx::format_of(&header));
        let unknown = || Error::new(ace::AE_DAMAGED_INDEX, format!("{} is no CDX, compact IDX or NTX", path.display()));
        Ok(Self::over(file, path, format.filter(|_| is_whole).ok_or_else(unknown)?))
    }

    fn over(file: Arc<SharedFile>, path: &Path, format: IndexFormat) -> Self {
        let state = Mutex::new(State { pages: Pages::new(file.clone(), format), is_locked_out: false });
        Self { file, path: path.to_owned(), format, state }
    }

    /// A file of one order, from sorted entries. It replaces one of that name, which a failure leaves as it was.
    pub fn create(
        system: &dyn FileSystem,
        path: &Path,
        sharing: Sharing,
        format: IndexFormat,
        order: (Definition, Entries),
    ) -> Result<Self> {
        let image = Image::of_file(format, [Ok(order)].into_iter())?;
        let file = SharedFile::claim(system, path)?;
        let (path, was_empty) = (file.path().to_owned(), file.status()?.size == 0);
        let created = Self::over(file, &path, format);
        let outcome = created.install(image);
        if outcome.is_ok() && sharing == Sharing::Exclusive {
            return Ok(created);
        }
        drop(created);
        if outcome.is_err() && was_empty {
            _ = system.remove(&path);
        }
        outcome.and_then(|()| Self::open(system, &path, sharing))
    }

    /// Replaces all that the file holds. Its tags must then be read again.
    pub fn rewrite(&self, orders: impl Iterator<Item = Result<(Definition, Entries)>>) -> Result<()> {
        self.file.check_writable()?;
        self.install(Image::of_file(self.format, orders)?)
    }

    /// Writes what lies past the old end first, so that a full disk leaves the old content whole.
    fn install(&self, Image { mut bytes, .. }: Image) -> Result<()> {
        let mut state = self.state();
        let _lock = self.file.lock(self.lock_bytes())?;
        state.pages.forget();
        let (size, mut start) = (self.file.status()?.size, [0; 12]);
        self.file.read_up_to(0, &mut start)?;
        let counter = self.format.codec().count_change(&mut start);
        bytes[counter.clone()].copy_from_slice(&start[counter]);
        let (overlap, growth) = bytes.split_at(size.min(bytes.len() as u64) as usize);
        self.file.write_all(size, growth).inspect_err(|_| _ = self.file.set_size(size))?;
        self.file.write_all(0, overlap)?;
        self.file.set_size(bytes.len() as u64)
    }

    pub fn id(&self) -> FileId {
        self.file.id
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn format(&self) -> IndexFormat {
        self.format
    }

    pub fn is_held_exclusively(&self) -> bool {
        self.file.exclusive_epoch.is_some()
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync()
    }

    /// Copies the file to `NAME.BAK`.
    pub fn back_up(&self, system: &dyn crate::FileSystem) -> Result<()> {
        self.file.back_up(system)
    }

    /// In the order in which they were made.
    pub fn tags(&self) -> Result<Vec<Tag>> {
        self.read_pages(Freshness::Latest, |pages| {
            let headers = headers(pages, self.format)?;
            headers.into_iter().map(|(offset, name)| read_tag(pages, self.format, offset, &name)).collect()
        })
    }

    /// Adds a tag to a compound file, from sorted entries, in place of any of that name.
    pub fn add_tag(&self, definition: Definition, entries: Entries) -> Result<Tag> {
        self.edit(|edit| {
            let name = cdx::directory_key(&definition.name);
            edit.remove_tag(&name)?;
            let start = edit.0.extend(0)?;
            let mut image = Image::at(start);
            let tag = image.add(self.format, definition, entries)?;
            edit.0.extend(image.bytes.len())?;
            edit.0.stage_unread(start, image.bytes);
            edit.insert(&cdx::directory(), &name, tag.header).map(|()| tag)
        })
    }

    /// Its pages stay in the file until that is rewritten.
    pub fn remove_tag(&self, name: &[u8]) -> Result<()> {
        self.edit(|edit| edit.remove_tag(&cdx::directory_key(name)))
    }

    /// Whether steps from the position are still good.
    #[inline]
    pub fn knows(&self, position: &Position, freshness: Freshness) -> Result<bool> {
        let pages = &mut self.state().pages;
        Ok(position.generation() == pages.generation && is_fresh(pages, freshness)?)
    }

    /// Looks at a tree in one state. `look` may be run twice: first on the cached pages alone, then under the lock.
    pub fn read<T>(&self, tag: &Tag, freshness: Freshness, mut look: impl FnMut(&mut Tree) -> Result<T>) -> Result<T> {
        self.read_pages(freshness, |pages| look(&mut Tree { pages, tag }))
    }

    fn read_pages<T>(&self, freshness: Freshness, mut look: impl FnMut(&mut Pages) -> Result<T>) -> Result<T> {
        let State { pages, is_locked_out } = &mut *self.state();
        if !pages.is_exclusive() && is_fresh(pages, freshness)? {
            (pages.may_read, pages.has_missed) = (false, false);
            let outcome = look(pages);
            if !pages.has_missed {
                return outcome;
            }
        }
        let mut lock = self.file.try_lock(self.lock_bytes())?;
        if lock.is_none() && !*is_locked_out {
            let (since, give_up) = (Instant::now(), || Error::new(ace::AE_LOCK_FAILED, String::new()));
            let check = || (since.elapsed() < READERS_PATIENCE).then_some(()).ok_or_else(give_up);
            lock = self.file.lock_unless(self.lock_bytes(), check).ok();
        }
        *is_locked_out = lock.is_none();
        pages.refresh()?;
        pages.may_read = true;
        look(pages)
    }

    /// Makes changes under the index lock. If `change` or a write fails, the file stays as it was.
    pub fn edit<T>(&self, change: impl FnOnce(&mut TreeEdit) -> Result<T>) -> Result<T> {
        self.file.check_writable()?;
        let pages = &mut self.state().pages;
        let _lock = self.file.lock(self.lock_bytes())?;
        pages.refresh()?;
        pages.may_read = true;
        let result = change(&mut TreeEdit(pages)).inspect_err(|_| pages.forget())?;
        pages.commit().map(|()| result)
    }

    fn lock_bytes(&self) -> Range<u64> {
        let start = if self.format == IndexFormat::Ntx { NTX_LOCK } else { CDX_LOCK };
        start..start + 1
    }

    #[inline]
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| {
            self.state.clear_poison();
            let mut state = poisoned.into_inner();
            state.pages.forget();
            state
        })
    }
}

#[inline]
fn is_fresh(pages: &mut Pages, freshness: Freshness) -> Result<bool> {
    if freshness == Freshness::Latest { pages.is_current() } else { Ok(pages.has_own_writes()) }
}

impl TreeEdit<'_> {
    fn remove_tag(&mut self, name: &[u8]) -> Result<()> {
        let known = headers(self.0, IndexFormat::Cdx)?;
        let mut same = known.iter().filter(|(_, other)| cdx::directory_key(other).eq_ignore_ascii_case(name));
        same.try_for_each(|(offset, name)| self.remove(&cdx::directory(), name, *offset).map(drop))
    }
}

/// With the tags' names as the directory has them.
fn headers(pages: &mut Pages, format: IndexFormat) -> Result<Vec<(u32, Vec<u8>)>> {
    if format != IndexFormat::Cdx {
        return Ok(vec![(0, Vec::new())]);
    }
    let mut tree = Tree { pages, tag: &cdx::directory() };
    let (mut position, mut headers) = (tree.seek(b"", false)?, Vec::new());
    while let Some((name, offset)) = position.entry() {
        headers.push((offset, name.to_vec()));
        tree.step(&mut position, true)?;
    }
    headers.sort();
    Ok(headers)
}

fn read_tag(pages: &mut Pages, format: IndexFormat, offset: u32, name: &[u8]) -> Result<Tag> {
    let mut header = pages.bytes(offset)?.to_vec();
    let tag = if format == IndexFormat::Ntx {
        ntx::read_header(&header)
    } else {
        header.extend_from_slice(pages.bytes(offset.saturating_add(header.len() as u32))?);
        let definition = cdx::read_header(&header, name).filter(|_| offset != 0 || format == IndexFormat::Idx);
        definition.map(|definition| Tag::new(format, definition, offset))
    };
    tag.ok_or_else(|| pages.damaged(&format!("there is no header at offset {offset}")))
}
