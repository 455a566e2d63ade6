//! A table's journal: a hidden file beside it, in which a writer says what it is about to do. Its locks die with their
//! process, so an intent whose lock is free is an orphan. `docs/formats/journal.md` has the layout.

mod head;
mod held;
mod link;

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use apace_value::{Error, Result, ace};

pub use self::head::Appends;
use self::head::Head;
pub use self::held::Held;
pub(crate) use self::link::Link;
use crate::{FileSystem, Files, RangeLock, SharedFile, Sharing};

/// Each user locks one of these bytes for as long as it has the journal open.
const USERS: Range<u64> = 0x4000_0000..0x7000_0000;
const WRITER: Range<u64> = USERS.end..USERS.end + 1;
/// A commit takes this before it waits for running queries, and new queries wait behind it.
const GATE: Range<u64> = WRITER.end..WRITER.end + 1;
const NOBODY: u32 = GATE.end as u32;
/// An open fails only while the last user removes the file.
const MOST_OPENS: u32 = 10_000;

/// A process's open of a journal. The last to go removes the file, unless it holds an orphan.
pub struct Journal {
    file: Arc<SharedFile>,
    user: u32,
    /// Whether the disk is known to have the file's name.
    is_listed: AtomicBool,
    _presence: RangeLock,
    /// Dropped last, as Windows removes no open file.
    _remover: Remover,
}

struct Remover(PathBuf);

/// Of the table at that path, or of the file that it links to.
pub fn journal_path(table: &Path) -> PathBuf {
    let target = table.read_link().and_then(|_| table.canonicalize());
    let table = target.as_deref().unwrap_or(table);
    let mut name = OsString::from(".");
    name.extend([table.file_name().unwrap_or_default(), ".apace".as_ref()]);
    table.with_file_name(name)
}

impl Journal {
    /// `None` if there is none. With a `model`, it is made in that case, with that file's permissions.
    pub fn open(path: &Path, model: Option<&Path>) -> Result<Option<Arc<Self>>> {
        // Readers ask several times a statement, and mostly there is none.
        if model.is_none() && Files.surely_lacks(path) {
            return Ok(None);
        }
        let mut failure = None;
        for _ in 0..MOST_OPENS {
            let file = match (SharedFile::open_journal(path), model) {
                (Ok(file), _) => file,
                (Err(error), None) if error.code() == ace::AE_NO_SUCH_FILE => return Ok(None),
                (Err(error), Some(model)) if error.code() == ace::AE_NO_SUCH_FILE => {
                    match Files.make_hidden(path, model) {
                        Err(error) if crate::file::is_forbidden(&error) => return Ok(None),
                        made => made.map_err(|error| cannot("create", path, &error))?,
                    }
                    continue;
                }
                // Windows opens no file while another process deletes it.
                (Err(error), _) if cfg!(windows) && failure.replace(error.clone()).is_none() => {
                    std::thread::sleep(std::time::Duration::from_millis(20));
                    continue;
                }
                (Err(error), _) => return Err(error),
            };
            let mut known = file.journal.lock();
            if let journal @ Some(_) = known.upgrade() {
                return Ok(journal);
            }
            let user =
                (USERS.start + RandomState::new().hash_one(std::process::id()) % (USERS.end - USERS.start)) as u32;
            if let Some(presence) = file.try_lock(user.into()..u64::from(user) + 1)?
                && is_at(&file, path)
            {
                let (is_listed, _remover) = (AtomicBool::new(false), Remover(path.to_owned()));
                let journal = Arc::new(Self { file: file.clone(), user, is_listed, _presence: presence, _remover });
                *known = Arc::downgrade(&journal);
                return Ok(Some(journal));
            }
            drop(known);
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        Err(cannot("open", path, &"another user keeps it locked"))
    }

    pub fn path(&self) -> &Path {
        &self._remover.0
    }

    /// Whether an intent is there, finished or not. With `seeks_orphans`, also whether a dead user has left rows.
    pub fn needs_a_look(&self, seeks_orphans: bool) -> Result<bool> {
        let head = Head::read(&self.file)?;
        for (_, slot) in head.filled_slots().filter(|_| seeks_orphans) {
            if !self.is_alive(slot.user)? {
                return Ok(true);
            }
        }
        Ok(head.is_busy())
    }

    /// Those of transactions, with their slots.
    pub(crate) fn hidden_appends(&self) -> Result<Vec<(usize, Appends)>> {
        let head = Head::read(&self.file)?;
        let hidden = head.filled_slots().filter(|(_, slot)| slot.appends.are_hidden);
        Ok(hidden.map(|(nth, slot)| (nth, slot.appends.clone())).collect())
    }

    /// Without waiting for its writer. `None` if there is none, or it was never written in full.
    pub fn intent(&self) -> Result<Option<Vec<u8>>> {
        held::read_intent(&self.file, &Head::read(&self.file)?)
    }

    /// The error for an intent whose checksum fits, and whose bytes make no sense.
    pub fn damaged_intent(&self) -> Error {
        Head::read(&self.file).map_or_else(|error| error, |head| head::damaged(&self.file, head.intent_at()))
    }

    /// Waits for the other commits of the table.
    pub fn close_gate(&self) -> Result<RangeLock> {
        self.file.lock(GATE)
    }

    pub fn is_gate_open(&self) -> Result<bool> {
        Ok(self.file.try_lock_shared(GATE.start)?.is_some())
    }

    /// Returns once the disk has the file and its name.
    pub fn sync(&self) -> Result<()> {
        self.file.sync()?;
        if !self.is_listed.load(Relaxed) {
            Files.sync_name(self.path()).map_err(|error| cannot("sync", self.path(), &error))?;
            self.is_listed.store(true, Relaxed);
        }
        Ok(())
    }

    fn is_alive(&self, user: u32) -> Result<bool> {
        let may_live = USERS.contains(&user.into());
        Ok(user == self.user || may_live && self.file.try_lock_shared(user.into())?.is_none())
    }
}

fn is_at(file: &SharedFile, path: &Path) -> bool {
    Files.open(path, Sharing::Shared).and_then(|again| again.status()).is_ok_and(|status| status.id == file.id)
}

fn cannot(verb: &str, path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Error::new(ace::AE_WRITE_FAILED, format!("Cannot {verb} the journal {}: {cause}", path.display()))
}

impl Drop for Remover {
    /// A journal that stays does no harm.
    fn drop(&mut self) {
        let Ok(file) = SharedFile::open_journal(&self.0) else { return };
        let Ok(Some(alone)) = file.check_writable().and_then(|()| file.try_lock(USERS)) else { return };
        let Ok(head) = Head::read(&file) else { return };
        let is_idle = !head.is_busy() && head.filled_slots().next().is_none();
        if is_idle && is_at(&file, &self.0) && (!head.was_synced || file.sync().is_ok()) {
            // Windows refuses the removal if another user has come meanwhile.
            let _held = (!cfg!(windows)).then_some((alone, file));
            _ = Files.remove(&self.0);
        }
    }
}
