//! What particular damage is reported as.
#![cfg(unix)]

use std::fs;

use apace_fuzzing::{Scratch, Stage, connect, open, run_sql};
use apace_session::TableType::{Adt, Cdx, Ntx, Vfp};
use apace_session::{Cursor, ScopeEnd, TableType, Trim};
use apace_value::ace::*;
use apace_value::{Error, Result};

/// The first error of reading every memo and every order, when the damage comes before the open or after it.
fn error_of(table_type: TableType, file: &str, is_late: bool, damage: impl Fn(&mut Vec<u8>)) -> Error {
    let (scratch, stage) = (Scratch::empty(), Stage::small(table_type));
    let mut bytes = stage.files[file].clone();
    damage(&mut bytes);
    stage.put_in(scratch.path());
    let connection = connect(scratch.path(), table_type, false).unwrap();
    let early = is_late.then(|| open(&connection, stage, false).unwrap());
    fs::write(scratch.path().join(file), bytes).unwrap();
    let read = || {
        let mut table = early.map_or_else(|| open(&connection, stage, false), Ok)?;
        for number in 1..=14 {
            table.rows()?.go_to_record(number)?;
            table.get_field(table.field_named(b"NOTE")?, Trim::None)?;
        }
        let orders: Vec<_> = table.rows()?.orders().map(|open| open.id).collect();
        orders.into_iter().try_for_each(|id| table.rows()?.select_order(id).and_then(|()| walk(&mut table)))
    };
    let error = read().expect_err(file);
    assert!(error.detail().contains(scratch.path().join(file).to_str().unwrap()), "{error}");
    error
}

fn walk(table: &mut Cursor) -> Result<()> {
    table.rows()?.go_top()?;
    for _ in 0..10_000 {
        if table.is_at_eof() {
            return Ok(());
        }
        table.rows()?.skip(1)?;
    }
    panic!("the walk has no end");
}

#[track_caller]
fn assert_is(error: &Error, code: u32, offset: usize) {
    assert!(error.code() == code && error.detail().contains(&format!("(offset {offset})")), "{error}");
}

#[test]
fn a_bad_header_is_named_with_the_offset_of_its_fault() {
    let faults = [
        (Cdx, "t.dbf", 0, AE_NOT_A_DBF, 0),
        (Cdx, "t.dbf", 9, AE_DAMAGED_TABLE, 8),
        (Vfp, "t.dbf", 11, AE_DAMAGED_TABLE, 10),
        (Ntx, "t.dbf", 64 + 11, AE_UNKNOWN_FIELD_TYPE, 64),
        (Adt, "t.adt", 33, AE_DAMAGED_TABLE, 32),
        (Adt, "t.adt", 37, AE_DAMAGED_TABLE, 36),
        (Adt, "t.adt", 600 + 129, AE_UNKNOWN_FIELD_TYPE, 729),
        (Adt, "t.adt", 600 + 131, AE_DAMAGED_TABLE, 731),
    ];
    for (table_type, file, at, code, offset) in faults {
        assert_is(&error_of(table_type, file, false, |bytes| bytes[at] = 0xee), code, offset);
    }
}

#[test]
fn a_memo_file_or_an_index_that_is_cut_short_under_a_cursor_is_named() {
    assert_is(&error_of(Ntx, "t.dbt", true, |bytes| bytes.truncate(512)), AE_READ_FAILED, 1024);
    assert_is(&error_of(Cdx, "t.fpt", true, |bytes| bytes.truncate(512)), AE_READ_FAILED, 512);
    assert_is(&error_of(Adt, "t.adm", true, |bytes| bytes.truncate(4100)), AE_READ_FAILED, 4100);
    let root = u32::from_le_bytes(*Stage::small(Ntx).files["name.ntx"][4..].first_chunk().unwrap());
    assert_is(&error_of(Ntx, "name.ntx", true, |bytes| bytes.truncate(1024)), AE_DAMAGED_INDEX, root as usize);
}

#[test]
fn a_key_without_a_record_is_named_with_its_page() {
    let spoil_first_item = |bytes: &mut Vec<u8>| {
        let item = 1024 + usize::from(u16::from_le_bytes([bytes[1026], bytes[1027]]));
        bytes[item + 4] = 99;
    };
    assert_is(&error_of(Ntx, "amt.ntx", false, spoil_first_item), AE_NO_SUCH_RECORD, 1024);
}

#[test]
fn a_key_that_leads_back_into_the_scope_ends_the_walk() {
    let scratch = Scratch::empty();
    let connection = connect(scratch.path(), Adt, false).unwrap();
    let rows = ["aaaa", "bbbb", "cccc", "dddd"].map(|key| format!("INSERT INTO t VALUES ('{key}');")).concat();
    run_sql(&connection, format!("CREATE TABLE t (k CHAR(4)); {rows} CREATE INDEX k ON t (k)").as_bytes()).unwrap();
    let mut bytes = fs::read(scratch.path().join("t.adi")).unwrap();
    let last_key = bytes.windows(4).position(|key| key == b"dddd").unwrap();
    bytes[last_key] = b'A';
    fs::write(scratch.path().join("t.adi"), bytes).unwrap();

    let mut table = connection.open_own_table(b"t").unwrap();
    let rows = table.rows().unwrap();
    let id = rows.orders().next().unwrap().id;
    rows.select_order(id).unwrap();
    // A program may go over the same keys as often as it likes.
    for _ in 0..2000 {
        rows.go_top().and_then(|()| rows.skip(1)).unwrap();
    }
    for _ in 0..2000 {
        rows.skip(1).and_then(|()| rows.skip(-1)).unwrap();
    }
    rows.selected_mut().unwrap().set_scope(ScopeEnd::Top, Some(b"bbbb".into()));
    assert_is(&walk(&mut table).unwrap_err(), AE_DAMAGED_INDEX, last_key / 512 * 512);
}

#[test]
fn a_binary_index_does_not_pass_for_a_damaged_one() {
    let (scratch, stage) = (Scratch::empty(), Stage::of_fixture("adt-binary-tag", "b.adt", Adt));
    stage.put_in(scratch.path());
    let mut table = open(&connect(scratch.path(), Adt, false).unwrap(), &stage, false).unwrap();
    let id = table.rows().unwrap().orders().next().unwrap().id;
    table.rows().unwrap().select_order(id).unwrap();
    assert_eq!(walk(&mut table).unwrap_err().code(), AE_UNUSABLE_KEY_EXPRESSION);
}

#[test]
fn records_of_a_dictionary_cannot_share_one_long_memo() {
    let (scratch, mut stage) = (Scratch::empty(), Stage::dictionary().clone());
    stage.put_in(scratch.path());
    let file = apace_storage::TableFile::open(&scratch.path().join("d.add"), Default::default()).unwrap();
    let comment = file.layout().fields.last().unwrap().offset;
    let whole_file = [1, file.memo_file_size().unwrap() as u32 - file.memo_block_size().unwrap()].map(u32::to_le_bytes);
    for row in [0, 1] {
        let at = file.offset_of(row) as usize + comment;
        stage.files.get_mut("d.add").unwrap()[at..at + 8].copy_from_slice(whole_file.as_flattened());
    }
    stage.put_in(scratch.path());
    let error = connect(&scratch.path().join("d.add"), Adt, false).err().unwrap();
    assert_is(&error, AE_CANNOT_OPEN_DICTIONARY, file.offset_of(1) as usize);
}

#[test]
fn a_bad_line_of_a_security_file_is_named() {
    let (scratch, mut stage) = (Scratch::empty(), Stage::dictionary().clone());
    let mut log_in = |damage: fn(&mut Vec<u8>)| {
        damage(stage.files.get_mut(".d.add.security").unwrap());
        stage.put_in(scratch.path());
        connect(&scratch.path().join("d.add"), Adt, false).map(drop)
    };
    log_in(|_| ()).unwrap();
    assert_is(&log_in(|text| text[20] = b'?').unwrap_err(), AE_LOGIN_REFUSED, "apace-security 2\n".len());
}

#[test]
fn an_intent_that_makes_no_sense_is_named() {
    let (scratch, stage) = (Scratch::empty(), Stage::small(Cdx));
    stage.put_in(scratch.path());
    let table = scratch.path().join(&stage.main);
    let journal = apace_storage::Journal::open(&apace_storage::journal_path(&table), Some(&table)).unwrap().unwrap();
    journal.hold(|| Ok(())).and_then(|mut held| held.declare(b"nonsense")).unwrap();
    let error = open(&connect(scratch.path(), Cdx, false).unwrap(), stage, false).err().unwrap();
    assert!(error.detail().contains(".t.dbf.apace is damaged at offset 8192"), "{error}");
}
