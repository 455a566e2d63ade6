//! A journal under its lock, which every change of more than one write takes.

use std::marker::PhantomData;
use std::sync::Arc;

use apace_value::{Error, Result, ace};

use super::head::{self, Appends, Head, MOST_SLOTS, Slot, words};
use super::{Journal, NOBODY, USERS, WRITER};
use crate::memo::grow;
use crate::table_file::Opened;
use crate::{FileId, RangeLock, SharedFile};

/// Before a note or an intent: its length, its serial, and the checksum of its bytes.
const FRAME: usize = 12;
/// Beyond this the notes are not searched for a twin.
const MOST_SEARCHED: u32 = 64 << 10;

crate::per_thread! {
    static HELD_HERE: Vec<FileId> = Vec::new();
}

pub struct Held {
    journal: Arc<Journal>,
    head: Head,
    /// How many slots the next write of the head must take along.
    changed_slots: usize,
    /// False after a write of the head has failed.
    matches_file: bool,
    lock: Option<RangeLock>,
    /// An exclusive table, which keeps the lock and the head for its next change.
    keeper: Option<Arc<Opened>>,
    on_one_thread: PhantomData<*const ()>,
}

impl Journal {
    pub fn is_held_by_this_thread(&self) -> bool {
        HELD_HERE.with_borrow(|held| held.contains(&self.file.id))
    }

    /// Waits for the change that is under way. It stops waiting when `check` fails.
    pub fn hold(self: &Arc<Self>, check: impl Fn() -> Result<()>) -> Result<Held> {
        let lock = self.file.lock_unless(WRITER, check)?;
        self.held(lock, None, None)
    }

    pub(super) fn held(
        self: &Arc<Self>,
        lock: RangeLock,
        head: Option<Head>,
        keeper: Option<Arc<Opened>>,
    ) -> Result<Held> {
        let head = head.map_or_else(|| Head::read(&self.file), Ok)?;
        HELD_HERE.with_borrow_mut(|held| held.push(self.file.id));
        let (journal, lock) = (self.clone(), Some(lock));
        Ok(Held { journal, head, changed_slots: 0, matches_file: true, lock, keeper, on_one_thread: PhantomData })
    }
}

impl Held {
    pub fn journal(&self) -> &Arc<Journal> {
        &self.journal
    }

    /// One that is there when the lock is taken is an orphan.
    pub fn has_intent(&self) -> bool {
        self.head.is_busy()
    }

    /// Says whether an earlier recovery had come this far, and so may have left any page half written.
    pub fn begin_mending(&mut self) -> Result<bool> {
        let was_mending = std::mem::replace(&mut self.head.is_mending, true);
        self.save_durably().map(|()| was_mending)
    }

    pub fn is_decided(&self) -> bool {
        self.head.is_decided
    }

    /// `None` if there is none, or it was never written in full.
    pub fn intent(&self) -> Result<Option<Vec<u8>>> {
        read_intent(&self.journal.file, &self.head)
    }

    /// It takes the place of one that this holder has declared.
    pub fn declare(&mut self, intent: &[u8]) -> Result<()> {
        let (is_new, at) = (!self.head.has_intent, self.head.intent_at());
        let serial = self.head.serial.wrapping_add(is_new.into());
        self.append(at, serial, intent)?;
        (self.head.has_intent, self.head.serial) = (true, serial);
        if is_new { self.save() } else { Ok(()) }
    }

    /// As [`Self::declare`], and returns once the disk has it.
    pub fn declare_durably(&mut self, intent: &[u8]) -> Result<()> {
        self.head.was_synced = true;
        self.declare(intent)?;
        self.journal.sync()
    }

    /// Notes for good that the commit of the intent has happened.
    pub fn decide(&mut self) -> Result<()> {
        self.head.is_decided = true;
        self.save_durably()
    }

    pub fn save_durably(&mut self) -> Result<()> {
        self.head.was_synced = true;
        self.save().and_then(|()| self.journal.sync())
    }

    /// Ends the intent, and stores the changes of the slots.
    pub fn finish(&mut self) -> Result<()> {
        (self.head.has_intent, self.head.is_decided, self.head.is_mending) = (false, false, false);
        self.save()
    }

    /// Stores the changes of the slots.
    pub fn save(&mut self) -> Result<()> {
        let written = self.head.write(&self.journal.file, self.changed_slots);
        self.matches_file = written.is_ok();
        written.map(|()| self.changed_slots = 0)
    }

    /// Keeps some bytes for as long as the journal lasts, and says where. There must be no intent.
    pub fn add_note(&mut self, note: &[u8]) -> Result<u32> {
        let (mut notes, framed) = (vec![0; self.head.notes_size.min(MOST_SEARCHED) as usize], framed(0, note)?);
        self.journal.file.read_up_to(head::SIZE.into(), &mut notes)?;
        if let Some(at) = memchr::memmem::find(&notes, &framed) {
            return Ok(head::SIZE + at as u32);
        }
        let at = self.head.intent_at();
        self.append(at, 0, note)?;
        self.head.notes_size += framed.len() as u32;
        self.save().map(|()| at as u32)
    }

    /// `None` if a power failure has taken it.
    pub fn note(&self, at: u32) -> Result<Option<Vec<u8>>> {
        read_framed(&self.journal.file, at.into(), 0)
    }

    /// Fills that slot, or else a free one, and says which.
    pub fn set_slot(&mut self, slot: Option<usize>, appends: Appends) -> Result<usize> {
        let slots = &mut self.head.slots;
        let nth = slot.or_else(|| slots.iter().position(Option::is_none)).unwrap_or(slots.len());
        if nth >= MOST_SLOTS {
            let cause = format!("{MOST_SLOTS} users have unwritten appends in {}", self.journal.path().display());
            return Err(Error::new(ace::AE_LOCK_FAILED, cause));
        }
        slots.resize(slots.len().max(nth + 1), None);
        slots[nth] = Some(Slot { user: self.journal.user, appends });
        self.changed_slots = self.changed_slots.max(nth + 1);
        Ok(nth)
    }

    /// Leaves its rows to a recovery, as if their user had died.
    pub fn orphan_slot(&mut self, nth: usize) {
        self.head.slots.get_mut(nth).into_iter().flatten().for_each(|slot| slot.user = NOBODY);
        self.changed_slots = self.changed_slots.max(nth + 1);
    }

    pub fn clear_slot(&mut self, nth: usize) {
        self.head.slots.get_mut(nth).map(Option::take);
        self.changed_slots = self.changed_slots.max(nth + 1);
    }

    /// Each with its slot, and whether its user is alive.
    pub fn appends(&self) -> Result<Vec<(usize, Appends, bool)>> {
        let slots = self.head.filled_slots();
        slots.map(|(nth, slot)| Ok((nth, slot.appends.clone(), self.journal.is_alive(slot.user)?))).collect()
    }

    /// Windows lets nobody else read locked bytes, so the contents end before the locks start.
    fn append(&self, at: u64, serial: u32, bytes: &[u8]) -> Result<()> {
        if at + (FRAME + bytes.len()) as u64 > USERS.start {
            return Err(super::cannot("write", self.journal.path(), &"one change may take at most 1 GB"));
        }
        self.journal.file.write_all(at, &framed(serial, bytes)?)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        HELD_HERE.with_borrow_mut(|held| held.retain(|&id| id != self.journal.file.id));
        if let (Some(table), Some(lock)) = (&self.keeper, self.lock.take()) {
            let is_stored = self.matches_file && self.changed_slots == 0;
            table.link.keep(lock, is_stored.then(|| std::mem::take(&mut self.head)));
        }
    }
}

fn framed(serial: u32, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut framed = Vec::new();
    grow(&mut framed, FRAME + bytes.len())?;
    let frame = [bytes.len() as u32, serial, crc32fast::hash(bytes)].map(u32::to_le_bytes);
    framed[..FRAME].copy_from_slice(frame.as_flattened());
    framed[FRAME..].copy_from_slice(bytes);
    Ok(framed)
}

pub(super) fn read_intent(file: &SharedFile, head: &Head) -> Result<Option<Vec<u8>>> {
    if head.has_intent { read_framed(file, head.intent_at(), head.serial) } else { Ok(None) }
}

fn read_framed(file: &SharedFile, at: u64, wanted_serial: u32) -> Result<Option<Vec<u8>>> {
    let (mut frame, mut bytes) = ([0; FRAME], Vec::new());
    file.read_up_to(at, &mut frame)?;
    let ([length, serial, checksum], start) = (words(&frame), at + FRAME as u64);
    if length == 0 || serial != wanted_serial || start + u64::from(length) > file.status()?.size {
        return Ok(None);
    }
    grow(&mut bytes, length as usize)?;
    file.read_up_to(start, &mut bytes)?;
    Ok((crc32fast::hash(&bytes) == checksum).then_some(bytes))
}
