//! An open index file: its tags, and the lock under which its trees are read and changed.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use apace_value::{Error, Result, ace};

use super::bulk::Image;
use super::pages::Pages;
use super::{Definition, Entries, IndexFormat, OwnKeys, Position, Tag, Tree, TreeEdit, adi, cdx, directory, ntx};
use crate::{FileId, FileSystem, Held, LockScheme, SharedFile, Sharing, Witness};

const NTX_LOCK: u64 = 1_000_000_000;
const CDX_LOCK: u64 = 0x7fff_fffe;
/// In an ADI this byte guards the file's growth, and one after it each tag. We take them all as one range.
const ADI_LOW_LOCKS: u64 = 0x7fff_fefd;
const ADI_HIGH_LOCKS: u64 = 0xa690_0000;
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
    watch: Option<Watch>,
}

/// The tags that the file's user knows.
struct Watch {
    tags: Vec<Tag>,
    /// The round of the pages in which they were last found there.
    round: u64,
    has_failed: bool,
}

impl Watch {
    /// It costs nothing until another writer has changed the file.
    fn check(&mut self, pages: &mut Pages) -> Result<()> {
        if self.round != pages.round {
            let tags = directory::tags(pages)?;
            self.has_failed =
                tags.len() != self.tags.len() || tags.iter().zip(&self.tags).any(|(one, other)| !one.is_same(other));
            self.round = pages.round;
        }
        if self.has_failed {
            let cause = format!("Another program has rebuilt {}. Open it again", pages.file.path().display());
            return Err(Error::new(ace::AE_DAMAGED_INDEX, cause));
        }
        Ok(())
    }
}

/// Stands between a reader and the pages that a dead writer has left half changed.
pub trait Sentry: Send + Sync {
    /// Keeps writers out, after a recovery if one is due. `None` if no writer is known.
    fn enter(&self) -> Result<Option<Held>>;

    /// Whether a writer has come to a table that had none.
    fn finds_first_writer(&self) -> Result<bool>;
}

pub struct IndexFile {
    file: Arc<SharedFile>,
    path: PathBuf,
    lock_bytes: Range<u64>,
    state: Mutex<State>,
    sentry: Option<Box<dyn Sentry>>,
}

impl IndexFile {
    /// The bytes decide the format, whatever the name.
    pub fn open(system: &dyn FileSystem, path: &Path, sharing: Sharing) -> Result<Self> {
        Self::read_format(SharedFile::open(system, path, sharing)?.0, path)
    }

    /// For a recovery, which must get at a file that this process holds exclusively.
    pub fn join(path: &Path, sharing: Sharing) -> Result<Self> {
        Self::read_format(SharedFile::join(path, sharing)?, path)
    }

    /// From now on it guards each read that goes to the file.
    pub fn guarded_by(self, sentry: Box<dyn Sentry>) -> Self {
        Self { sentry: Some(sentry), ..self }
    }

    fn read_format(file: Arc<SharedFile>, path: &Path) -> Result<Self> {
        let mut header = [0; cdx::HEADER_SIZE];
        let is_whole = file.read_up_to(0, &mut header)? == header.len();
        let format = ntx::read_header(&header).map(|tag| tag.format);
        let format = format.or_else(|| adi::format_of(&header)).or_else(|| cdx::format_of(&header));
        let refuse = |code, cause| Err(Error::new(code, format!("{} {cause}", path.display())));
        match format.filter(|_| is_whole && header[0] != crate::replace::BEING_REPLACED) {
            None => refuse(ace::AE_DAMAGED_INDEX, "is no ADI, CDX, compact IDX or NTX by its header (offset 0)"),
            Some(format) if format.is_adi() && !adi::has_known_version(&header) => {
                refuse(ace::AE_UNKNOWN_ADI_VERSION, "is an ADI of an unknown version (offset 8)")
            }
            Some(format) => {
                let opened = Self::over(file, path, format);
                opened.state().pages.resume(&header);
                Ok(opened)
            }
        }
    }

    fn over(file: Arc<SharedFile>, path: &Path, format: IndexFormat) -> Self {
        let state = Mutex::new(State { pages: Pages::new(file.clone(), format), is_locked_out: false, watch: None });
        Self { file, path: path.to_owned(), lock_bytes: lock_bytes(format), state, sentry: None }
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

    /// Replaces all that the file holds. Its tags must then be read again. The format may differ in page size alone.
    pub fn rewrite(
        &self,
        format: IndexFormat,
        orders: impl Iterator<Item = Result<(Definition, Entries)>>,
    ) -> Result<()> {
        self.file.check_writable()?;
        self.install(Image::of_file(format, orders)?)
    }

    fn install(&self, Image { mut bytes, format, .. }: Image) -> Result<()> {
        let mut state = self.state();
        let _lock = self.file.lock(self.lock_bytes.clone())?;
        state.pages.forget();
        let mut start = [0; 12];
        if state.pages.counts_changes() {
            self.file.read_up_to(0, &mut start)?;
            let counter = format.codec().count_change(&mut start);
            bytes[counter.clone()].copy_from_slice(&start[counter]);
        }
        super::skeleton::overwrite(&self.file, &mut bytes)?;
        state.pages.format = format;
        Ok(())
    }

    pub fn id(&self) -> FileId {
        self.file.id
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn format(&self) -> IndexFormat {
        self.state().pages.format
    }

    pub fn is_held_exclusively(&self) -> bool {
        self.file.exclusive_epoch.is_some()
    }

    /// Changes with each write by this process.
    pub fn write_count(&self) -> u64 {
        self.file.write_count()
    }

    /// For a file that was opened after that moment.
    pub fn witness(&self, since: SystemTime) -> Option<Witness> {
        Witness::of(&self.file, &self.path, since)
    }

    /// Whether its cached pages are few enough to stay in memory while nobody uses it.
    pub fn is_light(&self) -> bool {
        self.state().pages.is_light()
    }

    /// The error for a fault in the position's page.
    pub fn damaged(&self, position: &Position, cause: &str) -> Error {
        self.state().pages.damaged(position.page(), cause)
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
        self.read_pages(Freshness::Latest, false, directory::tags)
    }

    /// From now on, reads and changes of the trees fail if another process has changed the tags.
    pub fn watch_tags(&self) -> Result<()> {
        if !self.is_held_exclusively() {
            let (tags, round) =
                self.read_pages(Freshness::Latest, false, |pages| Ok((directory::tags(pages)?, pages.round)))?;
            self.state().watch = Some(Watch { tags, round, has_failed: false });
        }
        Ok(())
    }

    /// Whether a read or a change has failed for that reason.
    pub fn has_other_tags(&self) -> bool {
        self.state().watch.as_ref().is_some_and(|watch| watch.has_failed)
    }

    fn edit_tags<T>(&self, change: impl FnOnce(&mut TreeEdit) -> Result<T>) -> Result<T> {
        let changed = self.edit(change)?;
        let is_watched = self.state().watch.is_some();
        if is_watched { self.watch_tags().map(|()| changed) } else { Ok(changed) }
    }

    /// Adds a tag to a compound file, from sorted entries, in place of any of that name.
    pub fn add_tag(&self, definition: Definition, entries: Entries) -> Result<Tag> {
        self.edit_tags(|edit| edit.add_tag(definition, entries))
    }

    /// Its pages stay in the file until that is rewritten.
    pub fn remove_tag(&self, name: &[u8]) -> Result<()> {
        self.edit_tags(|edit| edit.remove_tag(name))
    }

    /// Whether steps from the position are still good.
    #[inline]
    pub fn knows(&self, position: &Position, own_version: u64, freshness: Freshness) -> Result<bool> {
        let pages = &mut self.state().pages;
        Ok(position.generation() == (pages.generation, own_version) && is_fresh(pages, freshness)?)
    }

    /// Looks at a tree in one state. `look` may be run twice: first on the cached pages alone, then under the lock.
    pub fn read<T>(&self, tag: &Tag, freshness: Freshness, look: impl FnMut(&mut Tree) -> Result<T>) -> Result<T> {
        self.read_with(tag, None, freshness, look)
    }

    /// With a transaction's keys, and a number that changes when they do.
    pub fn read_with<T>(
        &self,
        tag: &Tag,
        own: Option<(&OwnKeys, u64)>,
        freshness: Freshness,
        mut look: impl FnMut(&mut Tree) -> Result<T>,
    ) -> Result<T> {
        self.read_pages(freshness, true, |pages| look(&mut Tree { pages, tag, own }))
    }

    fn read_pages<T>(
        &self,
        freshness: Freshness,
        needs_tags: bool,
        mut look: impl FnMut(&mut Pages) -> Result<T>,
    ) -> Result<T> {
        let State { pages, is_locked_out, watch } = &mut *self.state();
        let mut look = |pages: &mut Pages| {
            watch.as_mut().filter(|_| needs_tags).map_or(Ok(()), |watch| watch.check(pages)).and_then(|()| look(pages))
        };
        if !pages.is_exclusive() && is_fresh(pages, freshness)? {
            (pages.may_read, pages.has_missed) = (false, false);
            let outcome = look(pages);
            if !pages.has_missed {
                return outcome;
            }
        }
        let _locks = loop {
            // An index that cannot be recovered still lists its tags, for a reindex.
            let entered = self.sentry.as_ref().map_or(Ok(None), |sentry| sentry.enter());
            let journal = entered.or_else(|error| if needs_tags { Err(error) } else { Ok(None) })?;
            let lock = self.lock_for_reading(is_locked_out)?;
            if !self.sentry.as_ref().map_or(Ok(false), |sentry| sentry.finds_first_writer())? {
                break (lock, journal);
            }
        };
        pages.refresh()?;
        pages.may_read = true;
        look(pages)
    }

    #[inline]
    fn lock_for_reading(&self, is_locked_out: &mut bool) -> Result<Option<crate::RangeLock>> {
        let mut lock = self.file.try_lock(self.lock_bytes.clone())?;
        if lock.is_none() && !*is_locked_out {
            lock = crate::wait_for(READERS_PATIENCE, || self.file.try_lock(self.lock_bytes.clone())).unwrap_or(None);
        }
        *is_locked_out = lock.is_none();
        Ok(lock)
    }

    /// Makes changes under the index lock. If `change` or a write fails, the file stays as it was.
    pub fn edit<T>(&self, change: impl FnOnce(&mut TreeEdit) -> Result<T>) -> Result<T> {
        self.file.check_writable()?;
        let State { pages, watch, .. } = &mut *self.state();
        let _lock = self.file.lock(self.lock_bytes.clone())?;
        pages.refresh()?;
        pages.may_read = true;
        watch.as_mut().map_or(Ok(()), |watch| watch.check(pages))?;
        let result = change(&mut TreeEdit(pages)).inspect_err(|_| pages.forget())?;
        pages.commit().map(|()| result)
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

fn lock_bytes(format: IndexFormat) -> Range<u64> {
    let (start, length) = match format {
        IndexFormat::Ntx => (NTX_LOCK, 1),
        IndexFormat::Cdx | IndexFormat::Idx => (CDX_LOCK, 1),
        IndexFormat::Adi { .. } => {
            let are_low = LockScheme::for_adt() == LockScheme::AdtLow;
            (if are_low { ADI_LOW_LOCKS } else { ADI_HIGH_LOCKS }, 1 + adi::MOST_TAGS as u64)
        }
    };
    start..start + length
}

#[inline]
fn is_fresh(pages: &mut Pages, freshness: Freshness) -> Result<bool> {
    if freshness == Freshness::Latest { pages.is_current() } else { Ok(pages.has_own_writes()) }
}
