//! A journal's first bytes: whether a change is under way, and which appended rows are still unwritten.

use std::ops::Range;

use apace_value::{Error, Result, ace};

use crate::SharedFile;
use crate::cell::array;

const SIGNATURE: &[u8; 14] = b"Apace journal\0";
const VERSION: u16 = 1;
/// The size of the fixed part and of each slot. None crosses a sector, so each is written whole or not at all.
const ENTRY: usize = 32;
const FIRST_READ: usize = 512;
pub(super) const MOST_SLOTS: usize = 255;
/// Where the notes start.
pub(super) const SIZE: u32 = (ENTRY * (1 + MOST_SLOTS)) as u32;

const HAS_INTENT: u32 = 1;
const IS_DECIDED: u32 = 2;
const WAS_SYNCED: u32 = 4;
const IS_MENDING: u32 = 8;

/// Rows that a user has appended and not yet written. They are in no order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Appends {
    /// Other users' rows may lie among them.
    pub span: Range<u32>,
    pub count: u32,
    /// They belong to a transaction, and nobody else may see them.
    pub are_hidden: bool,
    /// Of such a record, as [`crate::TableFile::checksum`] gives it.
    pub checksum: u32,
    /// Where the note lies that tells how their user has opened the table.
    pub note: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    pub user: u32,
    pub appends: Appends,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Head {
    pub has_intent: bool,
    /// The intent is part of a commit that is known to have happened.
    pub is_decided: bool,
    /// The disk may hold an intent that has ended since.
    pub was_synced: bool,
    /// A recovery has begun to change orders.
    pub is_mending: bool,
    /// Tells an intent from the bytes of an earlier one.
    pub serial: u32,
    pub notes_size: u32,
    pub slots: Vec<Option<Slot>>,
}

impl Head {
    /// A file of no bytes, or of zeros, is a new journal.
    pub fn read(file: &SharedFile) -> Result<Self> {
        let mut start = [0; FIRST_READ];
        file.read_up_to(0, &mut start)?;
        if start[..ENTRY] == [0; ENTRY] {
            return Ok(Self::default());
        }
        let [flags, serial, notes_size, count] = words(&start[16..]);
        if !start.starts_with(SIGNATURE) || count as usize > MOST_SLOTS {
            return Err(damaged(file, 0));
        }
        let version = u16::from_le_bytes(array(&start[SIGNATURE.len()..]));
        if version != VERSION {
            let cause = format!("{} is of version {version}, which a later Apace writes", file.path().display());
            return Err(Error::new(ace::AE_RECOVERY_FAILED, cause));
        }
        let (end, mut all) = (ENTRY * (1 + count as usize), Vec::new());
        if end > FIRST_READ {
            all.resize(end, 0);
            file.read_up_to(0, &mut all)?;
        }
        let slots = if end > FIRST_READ { &all[ENTRY..] } else { &start[ENTRY..end] }.chunks(ENTRY).map(|bytes| {
            let [user, start, end, count, are_hidden, checksum, note] = words(bytes);
            let appends = Appends { span: start..end.max(start), count, are_hidden: are_hidden != 0, checksum, note };
            (user != 0).then_some(Slot { user, appends })
        });
        let [has_intent, is_decided, was_synced, is_mending] =
            [HAS_INTENT, IS_DECIDED, WAS_SYNCED, IS_MENDING].map(|flag| flags & flag != 0);
        Ok(Self { has_intent, is_decided, was_synced, is_mending, serial, notes_size, slots: slots.collect() })
    }

    /// Writes the fixed part and so many slots.
    pub fn write(&mut self, file: &SharedFile, slots: usize) -> Result<()> {
        while self.slots.pop_if(|slot| slot.is_none()).is_some() {}
        let flags = [
            (self.has_intent, HAS_INTENT),
            (self.is_decided, IS_DECIDED),
            (self.was_synced, WAS_SYNCED),
            (self.is_mending, IS_MENDING),
        ];
        let flags = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).sum();
        let mut bytes = Vec::with_capacity(ENTRY * (1 + slots));
        bytes.extend(SIGNATURE.iter().chain(&VERSION.to_le_bytes()));
        bytes.extend(
            [flags, self.serial, self.notes_size, self.slots.len() as u32].map(u32::to_le_bytes).as_flattened(),
        );
        for nth in 0..slots {
            let words = self.slots.get(nth).and_then(Option::as_ref).map_or([0; 8], |Slot { user, appends }| {
                let Appends { span, count, are_hidden, checksum, note } = appends;
                [*user, span.start, span.end, *count, (*are_hidden).into(), *checksum, *note, 0]
            });
            bytes.extend(words.map(u32::to_le_bytes).as_flattened());
        }
        file.write_all(0, &bytes)
    }

    pub fn is_busy(&self) -> bool {
        self.has_intent || self.is_mending
    }

    pub fn intent_at(&self) -> u64 {
        u64::from(SIZE) + u64::from(self.notes_size)
    }

    pub fn filled_slots(&self) -> impl Iterator<Item = (usize, &Slot)> {
        self.slots.iter().enumerate().filter_map(|(nth, slot)| Some((nth, slot.as_ref()?)))
    }
}

pub(super) fn words<const N: usize>(bytes: &[u8]) -> [u32; N] {
    std::array::from_fn(|nth| u32::from_le_bytes(array(&bytes[4 * nth..])))
}

#[cold]
pub(super) fn damaged(file: &SharedFile, offset: u64) -> Error {
    let cause = format!("The journal {} is damaged at offset {offset}", file.path().display());
    Error::new(ace::AE_RECOVERY_FAILED, format!("{cause}. Run `apace repair` on its table"))
}
