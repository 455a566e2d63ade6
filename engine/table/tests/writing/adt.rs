//! ADT tables: the reuse of rows and memo blocks, faults, locks, and files that must be left alone.

use std::collections::BTreeMap;
use std::fs;

use apace_storage::{LockScheme, Membership, SharedFile, Sharing};
use apace_table::{Cursor, FieldChanges, Input, TableType};
use apace_value::{DateFormat, Result, ace};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::faults::{Fault, Faulty};
use crate::stock::{Stock, change, set, text};

const ROWS: [&str; 2] = [" bolt|one", " pin|three"];

fn add(cursor: &mut Cursor, item: &str, note: &str) -> Result<()> {
    cursor.append_record()?;
    change(cursor, item, note).inspect_err(|_| _ = cursor.cancel_update())
}

fn delete(cursor: &mut Cursor, number: u32) -> Result<()> {
    cursor.go_to_record(number)?;
    cursor.set_deleted(true)?;
    cursor.write_record().inspect_err(|_| _ = cursor.cancel_update())
}

fn size(stock: &Stock, extension: &str) -> u64 {
    fs::metadata(stock.path().with_extension(extension)).unwrap().len()
}

fn patch(stock: &Stock, extension: &str, at: usize, new: &[u8]) {
    let path = stock.path().with_extension(extension);
    let mut bytes = fs::read(&path).unwrap();
    bytes[at..at + new.len()].copy_from_slice(new);
    fs::write(path, bytes).unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Deleting every other row first overfills the header's list, so the chains are used too.
    #[test]
    fn no_value_is_given_another_values_blocks(steps in vec((0..3u8, any::<Index>(), 0..300usize), 300)) {
        let stock = Stock::new(TableType::Adt);
        let mut cursor = stock.open(Sharing::Exclusive);
        cursor.zap().unwrap();
        let mut notes = BTreeMap::new();
        let note = |nth: usize, length: usize| format!("{nth}.").repeat(length)[..length].to_owned();
        for nth in 0..400 {
            add(&mut cursor, "x", &note(nth, 1 + nth % 90)).unwrap();
            notes.insert(cursor.record_number(), note(nth, 1 + nth % 90));
        }
        notes.retain(|&number, _| number % 2 == 0 || delete(&mut cursor, number).is_err());
        for (nth, (action, which, length)) in steps.into_iter().enumerate() {
            let number = *notes.keys().nth(which.index(notes.len())).unwrap();
            match action {
                0 => add(&mut cursor, "x", &note(nth, length)).unwrap(),
                1 => cursor.go_to_record(number).and_then(|()| change(&mut cursor, "x", &note(nth, length))).unwrap(),
                _ => {
                    delete(&mut cursor, number).unwrap();
                    notes.remove(&number);
                    continue;
                }
            }
            notes.insert(cursor.record_number(), note(nth, length));
        }
        prop_assert_eq!(cursor.unfiltered_count() as usize, notes.len());
        prop_assert_eq!(cursor.record_count(), 400);
        drop(cursor);
        prop_assert_eq!(stock.rows(), notes.values().map(|note| format!(" x|{note}")).collect::<Vec<_>>());
    }
}

#[test]
fn files_stop_growing_while_rows_come_and_go() {
    let stock = Stock::new(TableType::Adt);
    let mut cursor = stock.open(Sharing::Shared);
    (0..600).for_each(|_| add(&mut cursor, "x", "twelve bytes").unwrap());
    let sizes = [size(&stock, "adt"), size(&stock, "adm")];
    (4..600).step_by(2).for_each(|number| delete(&mut cursor, number).unwrap());
    (4..600).step_by(2).for_each(|_| add(&mut cursor, "y", "twelve other").unwrap());
    assert_eq!([size(&stock, "adt"), size(&stock, "adm")], sizes);
}

#[test]
fn a_recalled_row_and_a_copied_record_get_memos_of_their_own() {
    let stock = Stock::new(TableType::Adt);
    let mut cursor = stock.open(Sharing::Exclusive);
    let first = cursor.record().unwrap().to_vec();
    cursor.append_record().and_then(|()| cursor.set_record(&first)).unwrap();
    [1, 3].into_iter().for_each(|number| delete(&mut cursor, number).unwrap());
    cursor.go_to_record(1).and_then(|()| cursor.set_deleted(false)).unwrap();
    (0..3).for_each(|_| add(&mut cursor, "new", "other").unwrap());
    drop(cursor);
    assert_eq!(stock.rows(), [" bolt|one", " bolt|one", " new|other", " new|other", " new|other"]);
}

/// An operation gives `done` or fails and leaves the old rows. The table then takes more rows without harm to those.
fn survives(sharing: Sharing, operation: impl Fn(Cursor, &Faulty) -> Result<()>, done: &[&str]) {
    for fault in [Fault::ShortWrite, Fault::FullDisk, Fault::Kill] {
        for sound_writes in 0.. {
            let (stock, system) = (Stock::new(TableType::Adt), Faulty::new(fault, sound_writes));
            let outcome = operation(stock.open_on(&system, sharing).unwrap(), &system);
            let rows = stock.rows();
            let context = format!("{fault:?} after {sound_writes} writes: {outcome:?}, {rows:?}");
            let is_whole = |error: &apace_value::Error| error.code() == 7009 && (rows == ROWS || rows == done);
            assert!(outcome.as_ref().map_or_else(is_whole, |()| rows == done), "{context}");
            let mut cursor = stock.open(Sharing::Shared);
            (0..4).for_each(|_| add(&mut cursor, "next", "more").expect(&context));
            let (added, kept): (Vec<_>, Vec<_>) =
                stock.rows().into_iter().partition(|row| row.starts_with(" next|more"));
            assert_eq!((added.len(), &kept), (4, &rows), "{context}");
            if !system.has_struck() {
                assert!(outcome.is_ok() && sound_writes > 0, "{context}");
                break;
            }
        }
    }
}

#[test]
fn row_changes_are_all_or_nothing() {
    let note = "long ".repeat(200) + "note";
    for sharing in [Sharing::Shared, Sharing::Exclusive] {
        survives(sharing, |mut cursor, _| add(&mut cursor, "cog", "four"), &[ROWS[0], " cog|four", ROWS[1]]);
        survives(sharing, |mut cursor, _| delete(&mut cursor, 1), &[ROWS[1]]);
        let update = |mut cursor: Cursor, _: &Faulty| {
            change(&mut cursor, "cog", &note).inspect_err(|_| _ = cursor.cancel_update())
        };
        survives(sharing, update, &[&format!(" cog|{note}"), ROWS[1]]);
    }
}

#[test]
fn changes_of_all_rows_are_all_or_nothing() {
    survives(Sharing::Exclusive, |cursor, system| cursor.table().unwrap().file().pack(system, false, None), &ROWS);
    survives(Sharing::Exclusive, |mut cursor, _| cursor.zap(), &[]);
    let changes = FieldChanges { add: b"WIDE,Char,300", ..FieldChanges::default() };
    let restructure = |cursor: Cursor, _: &Faulty| cursor.restructure(changes, &DateFormat::default());
    survives(Sharing::Exclusive, restructure, &[" bolt|one|", " pin|three|"]);
}

#[test]
fn locks_are_at_the_vendors_offsets() {
    let stock = Stock::new(TableType::Adt);
    let cursor = stock.open(Sharing::Shared);
    let (table, file) = (
        cursor.table().unwrap().file(),
        SharedFile::open(&apace_storage::Disk, &stock.path(), Sharing::Shared).unwrap().0,
    );
    let is_held = |at: u64| file.try_lock(at..at + 1).unwrap().is_none();
    let lowest = 0x7fff_fffe - 0x7fff_fffe / 21;
    for (scheme, third, whole) in [
        (LockScheme::AdtLow, 0x7fff_fffb, lowest..0x7fff_fffe),
        (LockScheme::AdtHigh, 0xa690_0003, 0xa690_0001..0xc690_0001),
    ] {
        let lock = table.try_lock_record(scheme, 2).unwrap();
        assert_eq!([third - 1, third, third + 1].map(is_held), [false, true, false]);
        drop(lock);
        let _lock = table.try_lock_table(scheme).unwrap();
        assert_eq!([whole.start - 1, whole.start, whole.end - 1, whole.end].map(is_held), [false, true, true, false]);
    }
}

#[test]
fn encrypted_tables_and_records_are_refused_and_left_alone() {
    let stock = Stock::new(TableType::Adt);
    let refusal =
        || stock.open_on(&apace_storage::Disk, Sharing::Exclusive).and_then(|mut cursor| cursor.pack(0)).err();
    // A table that was decrypted keeps the check of its password.
    patch(&stock, "adt", 56, &[0x5c; 20]);
    assert_eq!(refusal(), None);
    for (at, bits) in [(820, 0x06), (88, 0x15)] {
        patch(&stock, "adt", at, &[bits]);
        let before = stock.files();
        assert_eq!(refusal().unwrap().code(), ace::AE_TABLE_ENCRYPTED);
        assert_eq!(stock.files(), before);
    }
}

#[test]
fn a_damaged_list_of_free_blocks_stops_writes_but_not_reads() {
    let stock = Stock::new(TableType::Adt);
    patch(&stock, "adm", 8, b"\x01\0\x01\0\0\0\0\0\xff\xff\0\0\0\x02\0\0");
    let (before, mut cursor) = (stock.files(), stock.open(Sharing::Shared));
    assert_eq!(set(&mut cursor, 1, "new").unwrap_err().code(), ace::AE_DAMAGED_MEMO_FILE);
    assert_eq!((text(&mut cursor, 1), stock.files()), ("one".into(), before));
}

#[test]
fn a_free_list_that_names_a_live_row_costs_no_row() {
    let stock = Stock::new(TableType::Adt);
    patch(&stock, "adt", 40, &[3]);
    add(&mut stock.open(Sharing::Shared), "cog", "four").unwrap();
    assert_eq!(stock.rows(), [ROWS[0], ROWS[1], " cog|four"]);
}

#[test]
fn a_table_stays_in_its_dictionary_through_a_pack_and_a_restructure() {
    let (stock, mark) = (Stock::new(TableType::Adt), Membership { dictionary: b"./shop.add".into(), id: 17 });
    let mut cursor = stock.open(Sharing::Exclusive);
    cursor.table().unwrap().file().set_membership(Some(&mark)).unwrap();
    cursor.pack(0).unwrap();
    cursor.restructure(FieldChanges { add: b"N,Integer", ..FieldChanges::default() }, &DateFormat::default()).unwrap();
    assert_eq!(stock.open(Sharing::Shared).table().unwrap().file().membership().unwrap(), Some(mark));
}

#[test]
fn an_old_varchar_keeps_values_of_any_length() {
    let stock = Stock::new(TableType::Adt);
    let changes = FieldChanges { change: b"NOTE,NOTE,VarChar,10", ..FieldChanges::default() };
    stock.open(Sharing::Exclusive).restructure(changes, &DateFormat::default()).unwrap();
    let mut cursor = stock.open(Sharing::Exclusive);
    for note in ["8 bytes.", "nine byte", "a good deal longer than that", "x", "longer once again"] {
        cursor.set(1, Input::String(note.as_bytes()), &DateFormat::default()).and_then(|()| cursor.pack(0)).unwrap();
        assert_eq!(text(&mut cursor, 1), note);
    }
    assert_eq!(change(&mut cursor, "cog", &"x".repeat(65_536)).unwrap_err().code(), ace::AE_DATA_TOO_LONG);
}
