//! Other users of the same file, and a disk that fails.

use std::time::Duration;
use std::{fs, io, thread};

use apace_storage::{Interceptor, RawFile, Sharing, TableFile};

use crate::build::{Folder, dbf, patched, stock};

#[test]
fn an_exclusive_open_excludes_others_until_it_closes() {
    let folder = Folder::with(&stock());
    let open = |name, sharing| TableFile::open(&folder.path(name), sharing).map_err(|error| error.code());
    let shared = open("t.dbf", Sharing::Shared).unwrap();
    assert_eq!(open("./T.DBF", Sharing::Shared).unwrap().id(), shared.id());
    assert_eq!(shared.exclusive_epoch(), None);
    assert_eq!(open("t.dbf", Sharing::Exclusive).unwrap_err(), 7008);
    drop(shared);

    let exclusive = open("t.dbf", Sharing::Exclusive).unwrap();
    assert_eq!(open("t.dbf", Sharing::Shared).unwrap_err(), 7008);
    assert!(fs::File::open(folder.path("t.dbf")).map_or(true, |other| other.try_lock_shared().is_err()));
    let first_epoch = exclusive.exclusive_epoch();
    drop(exclusive);
    assert_ne!(open("t.dbf", Sharing::Exclusive).unwrap().exclusive_epoch(), first_epoch);
}

#[test]
fn a_new_open_sees_a_new_structure_while_an_old_one_lasts() {
    let folder = Folder::with(&stock());
    let _old = folder.cursor();
    assert_eq!(folder.and("t.dbf", &dbf(3, &[("L", b'L', 1, 0, 0)], &[" T"])).rows(), ["true"]);
}

#[test]
fn a_move_shows_what_another_program_did() {
    let numbers = |record: &str, rows| dbf(3, &[("N", b'N', 1, 0, 0)], &vec![record; rows]);
    let folder = Folder::with(&numbers(" 1", 1000));
    let mut cursor = folder.cursor();
    (0..500).for_each(|_| cursor.skip(1).unwrap());

    let folder = folder.and("t.dbf", &numbers(" 2", 1001));
    thread::sleep(Duration::from_millis(1));
    assert_eq!(cursor.get_long(0), Ok(1));
    cursor.skip(1).unwrap();
    assert_eq!(cursor.get_long(0), Ok(2));
    cursor.skip(499).unwrap();
    assert_eq!((cursor.record_number(), cursor.is_at_eof()), (1001, false));

    cursor.go_to_record(10).unwrap();
    let _folder = folder.and("t.dbf", &numbers(" 3", 5));
    assert!(cursor.refresh_record().unwrap_err().detail().contains("cut short"));
    cursor.skip(1).unwrap();
    assert_eq!((cursor.record_number(), cursor.is_at_eof()), (6, true));
}

/// Reads three bytes at a time, and fails from an offset on.
#[derive(Clone)]
struct Failing(u64);

impl Interceptor for Failing {
    fn read_at(&self, file: &dyn RawFile, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(3);
        if offset < self.0 { file.read_at(offset, &mut buffer[..length]) } else { Err(io::Error::other("bad sector")) }
    }
}

#[test]
fn short_reads_are_completed_and_a_failed_one_is_reported() {
    let folder = Folder::with(&patched(dbf(3, &[("C", b'C', 9, 0, 0)], &[" 123456789"; 900]), 65, b"*"));
    let file = TableFile::open_on(&Failing(5000), &folder.path("t.dbf"), Sharing::Shared).unwrap();
    let mut record = [0; 10];
    file.read_records(0, &mut record).unwrap();
    assert_eq!(&record, b"*123456789");
    let error = file.read_records(899, &mut record).unwrap_err();
    assert_eq!(error.code(), 7010);
    assert!(error.detail().contains("t.dbf: bad sector (offset "), "{error}");
}
