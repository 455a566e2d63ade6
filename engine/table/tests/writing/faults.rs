//! Each operation, with each of its writes failing in turn.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use apace_storage::{Disk, FileStatus, FileSystem, RawFile, Sharing};
use apace_table::{Cursor, FieldChanges};
use apace_value::{DateFormat, Result};

use crate::stock::{ROWS, Stock, TYPES, change};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// One write stops halfway.
    ShortWrite,
    /// From then on no file grows by more than a byte.
    FullDisk,
    /// From then on nothing reaches the disk.
    Kill,
}

#[derive(Clone)]
pub struct Faulty {
    fault: Fault,
    /// Writes before the fault.
    left: Arc<AtomicI32>,
}

struct FaultyFile(Box<dyn RawFile>, Faulty);

impl Faulty {
    pub fn new(fault: Fault, sound_writes: i32) -> Self {
        Self { fault, left: Arc::new(sound_writes.into()) }
    }

    pub fn has_struck(&self) -> bool {
        self.left.load(Relaxed) < 0
    }

    fn strikes(&self, grows: bool) -> bool {
        let left = self.left.fetch_sub(1, Relaxed);
        match self.fault {
            Fault::ShortWrite => left == 0,
            Fault::FullDisk => left <= 0 && grows,
            Fault::Kill => left <= 0,
        }
    }

    fn pass(&self) -> io::Result<()> {
        if self.strikes(false) { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl FileSystem for Faulty {
    fn open(&self, path: &Path, sharing: Sharing) -> io::Result<Box<dyn RawFile>> {
        Ok(Box::new(FaultyFile(Disk.open(path, sharing)?, self.clone())))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        if self.fault == Fault::Kill { self.pass() } else { Ok(()) }.and_then(|()| Disk.remove(path))
    }
}

impl RawFile for FaultyFile {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        let room = self.status()?.size.saturating_sub(offset) as usize + 1;
        if !self.1.strikes(bytes.len() > room) {
            return self.0.write_at(offset, bytes);
        }
        let written = match self.1.fault {
            Fault::ShortWrite => bytes.len() / 2,
            Fault::FullDisk => room,
            Fault::Kill => 0,
        };
        self.0.write_at(offset, &bytes[..written]).and(Err(ErrorKind::StorageFull.into()))
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.1.pass().and_then(|()| self.0.set_size(size))
    }

    fn sync(&self) -> io::Result<()> {
        self.1.pass()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(offset, buffer)
    }

    fn status(&self) -> io::Result<FileStatus> {
        self.0.status()
    }

    fn is_writable(&self) -> bool {
        self.0.is_writable()
    }

    fn try_lock(&self, bytes: &Range<u64>) -> io::Result<bool> {
        self.0.try_lock(bytes)
    }

    fn try_lock_shared(&self, bytes: &Range<u64>) -> io::Result<bool> {
        self.0.try_lock_shared(bytes)
    }

    fn unlock(&self, bytes: &Range<u64>) -> io::Result<()> {
        self.0.unlock(bytes)
    }
}

/// An operation that succeeds must give `done`. One that fails must leave the old rows, or what `may_leave` allows.
/// Either way the table must take another row.
fn survives(
    sharing: Sharing,
    operation: impl Fn(Cursor, &Faulty) -> Result<()>,
    done: &[&str],
    may_leave: impl Fn(Fault, &[String]) -> bool,
) {
    for (table_type, fault) in
        TYPES.into_iter().flat_map(|kind| [Fault::ShortWrite, Fault::FullDisk, Fault::Kill].map(|fault| (kind, fault)))
    {
        for sound_writes in 0.. {
            let (stock, system) = (Stock::new(table_type), Faulty::new(fault, sound_writes));
            let outcome = operation(stock.open_on(&system, sharing).unwrap(), &system);
            let rows = stock.rows();
            let context = format!("{table_type:?}, {fault:?} after {sound_writes} writes: {outcome:?}, {rows:?}");
            match &outcome {
                Ok(()) => assert_eq!(rows, done, "{context}"),
                Err(error) => assert!(error.code() == 7009 && (rows == ROWS || may_leave(fault, &rows)), "{context}"),
            }
            let mut cursor = stock.open(Sharing::Shared);
            cursor.append_record().and_then(|()| change(&mut cursor, "next", "more")).expect(&context);
            let after = stock.rows();
            assert!(after[..rows.len()] == rows && after[rows.len()].starts_with(" next|more"), "{context}: {after:?}");
            if !system.has_struck() {
                assert!(outcome.is_ok() && sound_writes > 0, "{context}");
                break;
            }
        }
    }
}

fn change_or_cancel(cursor: &mut Cursor, item: &str, note: &str) -> Result<()> {
    change(cursor, item, note).inspect_err(|_| _ = cursor.cancel_update())
}

#[test]
fn an_append_adds_its_row_or_at_most_a_blank_one() {
    for sharing in [Sharing::Shared, Sharing::Exclusive] {
        let append = |mut cursor: Cursor, _: &Faulty| {
            cursor.append_record().and_then(|()| change_or_cancel(&mut cursor, "cog", "four"))
        };
        survives(sharing, append, &[&ROWS[..], &[" cog|four"]].concat(), |_, rows| {
            // A cancelled append leaves its row deleted, unless that write fails too.
            [" |", "*|"].iter().any(|&blank| rows == [&ROWS[..], &[blank]].concat())
        });
    }
}

#[test]
fn an_update_that_moves_its_memo_is_all_or_nothing() {
    let note = "long ".repeat(200) + "note";
    let update = |mut cursor: Cursor, _: &Faulty| change_or_cancel(&mut cursor, "cog", &note);
    survives(Sharing::Shared, update, &[&format!(" cog|{note}"), ROWS[1], ROWS[2]], |_, _| false);
}

#[test]
fn a_memo_that_was_overwritten_in_place_is_put_back() {
    let update = |mut cursor: Cursor, _: &Faulty| change_or_cancel(&mut cursor, "cog", "a longer one");
    survives(Sharing::Shared, update, &[" cog|a longer one", ROWS[1], ROWS[2]], |_, _| false);
}

#[test]
fn a_pack_is_all_or_nothing() {
    let done = [ROWS[0], ROWS[2]];
    let pack = |cursor: Cursor, system: &Faulty| cursor.table().unwrap().file().pack(system, false, None);
    survives(Sharing::Exclusive, pack, &done, |fault, rows| fault != Fault::FullDisk && rows == done);
}

#[test]
fn a_zap_is_all_or_nothing() {
    survives(Sharing::Exclusive, |mut cursor, _| cursor.zap(), &[], |_, rows| rows.is_empty());
}

#[test]
fn a_restructure_is_all_or_nothing() {
    let done = ROWS.map(|row| format!("{row}|"));
    let changes = FieldChanges { add: b"WIDE,Char,300", ..FieldChanges::default() };
    let restructure = |cursor: Cursor, _: &Faulty| cursor.restructure(changes, &DateFormat::default());
    let may_leave = |fault, rows: &[String]| fault != Fault::FullDisk && rows == done;
    survives(Sharing::Exclusive, restructure, &done.each_ref().map(String::as_str), may_leave);
}
