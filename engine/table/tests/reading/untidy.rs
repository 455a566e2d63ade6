//! Files that bend the format, and files that are no tables.

use apace_table::{OpenOptions, Table, TextMode, Trim};
use apace_value::{Charset, CodePage};

use crate::build::{Folder, dbf, memo_file, patched, stock};

#[test]
fn faults_of_the_header_leave_the_rows_readable() {
    let mut without_terminator = patched(stock(), 8, &[96]);
    without_terminator.remove(96);
    let mut padded_header = patched(stock(), 8, &[98]);
    padded_header.insert(97, 0);
    let columns = [("ITEM", b'C', 4, 0, 0), ("QTY", b'N', 3, 0, 0)];
    let files = [
        ("month 0", patched(stock(), 2, &[0])),
        ("count too high", patched(stock(), 4, &[9])),
        ("count too low", patched(stock(), 4, &[1])),
        ("length without the flag", patched(stock(), 10, &[7])),
        ("decimals in a character field", patched(stock(), 49, &[2])),
        ("a NUL for the terminator", patched(stock(), 96, &[0])),
        ("a NUL for the flag", patched(stock(), 97, &[0])),
        ("no terminator", without_terminator),
        ("padded header", padded_header),
        ("padded records", dbf(3, &columns, &[" bolt 12..", " nut  -7.."])),
        ("no end mark", stock()[..113].to_vec()),
        ("old rows after the end mark", [&stock()[..], b"old  99 old  98"].concat()),
    ];
    for (fault, bytes) in files {
        assert_eq!(Folder::with(&bytes).rows(), ["bolt|12", "nut|-7"], "{fault}");
    }
}

#[test]
fn a_table_may_have_no_fields() {
    assert_eq!(Folder::with(&dbf(3, &[], &[" "])).rows(), [""]);
}

#[test]
fn decimals_extend_a_character_field_where_the_record_length_agrees() {
    let folder = Folder::with(&dbf(3, &[("A", b'C', 44, 1, 0)], &[format!(" {:>300}", "z")]));
    assert_eq!(folder.rows(), [format!("{:>300}", "z")]);
}

#[test]
fn getters_agree_on_untidy_numbers() {
    let folder = Folder::with(&dbf(3, &[("N", b'N', 5, 2, 0)], &["  4,25", " 17\0\0\0", " *****", " \0\0\0\0\0"]));
    let mut cursor = folder.cursor();
    for (text, value, is_null) in [("4.25", 4.25, false), ("17", 17.0, false), ("*****", 0.0, true), ("", 0.0, true)] {
        assert_eq!(cursor.get_string(0, Trim::Both).unwrap(), text.as_bytes());
        assert_eq!((cursor.get_double(0).unwrap(), cursor.is_null(0).unwrap()), (value, is_null));
        cursor.skip(1).unwrap();
    }
}

#[test]
fn names_match_in_any_case_and_a_cpg_file_outranks_the_mark() {
    let table = patched(dbf(0x83, &[("M", b'M', 10, 0, 0)], &["          1"]), 29, &[0x65]);
    let folder = Folder::with(&table).and("T.Dbt", &memo_file(0, [0; 2], b"zinc\x1a"));
    assert_eq!(folder.rows(), ["zinc"]);
    let options = OpenOptions { text: TextMode::Utf8(None), ..Default::default() };
    let charset = |folder: &Folder| *Table::open(&folder.path("T.DBF"), options).unwrap().charset();
    assert_eq!(charset(&folder), Charset::Utf8(CodePage::from_number(866).unwrap()));
    assert_eq!(charset(&folder.and("t.CPG", b"UTF-8\r\n")), Charset::Utf8(CodePage::UTF_8));
}

#[test]
fn what_is_no_table_gets_the_vendors_code_and_a_cause() {
    let files = [
        (Vec::new(), 7010, "0 bytes"),
        (b"name,quantity\n".repeat(9), 7014, "not a DBF"),
        (stock()[..70].to_vec(), 7016, "97 bytes long"),
        (patched(stock(), 10, &[26]), 7016, "fields need 8"),
        (patched(stock(), 43, b"Z"), 7123, "ITEM has the unknown type Z"),
        (patched(stock(), 0, &[7]), 5098, "encrypted"),
        (dbf(0xf5, &[("M", b'M', 10, 0, 0)], &["          8"]), 7008, "t.fpt"),
    ];
    for (bytes, code, cause) in files {
        let error = Folder::with(&bytes).table().unwrap_err();
        assert_eq!(error.code(), code, "{error}");
        assert!(error.detail().contains(cause) && error.detail().contains("t.dbf"), "{error}");
    }
    let absent = Table::open(&Folder::with(&stock()).path("other"), OpenOptions::default());
    assert_eq!(absent.unwrap_err().code(), 7041);
}

#[test]
fn a_damaged_memo_fails_alone() {
    let table = dbf(0xf5, &[("M", b'M', 10, 0, 0)], &["        512", "        522", "       9999"]);
    let memos = memo_file(6, [0, 1], b"\0\0\0\x01\0\0\0\x02ok\0\0\0\x01\xff\xff\xff\xffhuge");
    assert_eq!(Folder::with(&table).and("t.fpt", &memos).rows(), ["ok", "!7010", "!7010"]);
}
