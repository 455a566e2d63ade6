//! The encodings that belong to one dialect.

use crate::build::{Folder, dbf, memo_file};

#[test]
fn dbase7_numbers_are_big_endian() {
    let columns = [("A long field name", b'+', 4, 0, 0), ("O", b'O', 8, 0, 0), ("T", b'@', 8, 0, 0)];
    let noon_in_1970 = (719_163.5 * 86_400_000f64).to_be_bytes();
    let first = [&b" \x7f\xff\xff\xfe"[..], &(!(-1.5f64).to_bits()).to_be_bytes(), &noon_in_1970].concat();
    let second = [&b" \x80\0\0\x01\xbf\xf8"[..], &[0; 14]].concat();
    let folder = Folder::with(&dbf(4, &columns, &[first, second]));
    assert_eq!(folder.rows(), ["-2|-1.5|1970-01-01T12:00:00", "1|1.5|Blank"]);
    assert_eq!(folder.cursor().layout().field_named(b"a LONG field name"), Some(0));
}

#[test]
fn dbase4_memos_have_lengths_and_their_file_may_be_missing() {
    let folder = Folder::with(&dbf(0x8b, &[("M", b'M', 10, 0, 0)], &[" 0000000008", "           "]));
    assert_eq!(folder.rows(), ["!7008", "Blank"]);
    let memos = memo_file(20, [64, 0], b"\xff\xff\x08\0\x0b\0\0\0a\x1abstale");
    assert_eq!(folder.and("t.dbt", &memos).rows(), ["a\\x1ab", "Blank"]);
}

#[test]
fn a_dbase3_memo_runs_to_its_end_mark_or_the_end_of_the_file() {
    let text = "x".repeat(5000);
    for ending in ["\x1a\x1astale", ""] {
        let folder = Folder::with(&dbf(0x83, &[("M", b'M', 10, 0, 0)], &["          1"]));
        let memos = memo_file(0, [0; 2], format!("{text}{ending}").as_bytes());
        assert_eq!(folder.and("t.dbt", &memos).rows(), [&text[..]]);
    }
}

#[test]
fn visual_foxpro_keeps_lengths_and_nulls_in_hidden_bits() {
    let columns = [("V", b'V', 3, 0, 2), ("I", b'I', 4, 0, 6), ("_NullFlags", b'0', 1, 0, 5)];
    let records = [b" abc\x07\0\0\0\0", b" a \x01\0\0\0\0\x05", b"   \0\x09\0\0\0\x03"];
    assert_eq!(Folder::with(&dbf(0x32, &columns, &records)).rows(), ["abc|7", "a|Null", "Null|9"]);
}

#[test]
fn a_nullable_field_without_hidden_bits_is_never_null() {
    assert_eq!(Folder::with(&dbf(0x30, &[("C", b'C', 2, 0, 2)], &["\0ab"])).rows(), ["ab"]);
}

#[test]
fn visual_foxpro_times_round_to_seconds() {
    let record = [&b" "[..], &2_451_545i32.to_le_bytes(), &86_399_999i32.to_le_bytes()].concat();
    assert_eq!(Folder::with(&dbf(0x30, &[("T", b'T', 8, 0, 4)], &[record])).rows(), ["2000-01-02T00:00:00"]);
}
