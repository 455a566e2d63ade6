//! Optimized filters against row-by-row filters, other writers, and the limits of expressions.

use std::fs;
use std::path::Path;
use std::time::Duration;

use apace_table::{AofOptions, Cursor, ExpressionSettings, Membership, OpenOptions, Purpose, Table};
use apace_value::Result;

const ROWS: usize = 3000;
const HEADER: usize = 97;
const RECORD: usize = 9;

/// TAG C(3) and N N(5,1).
fn write_table(path: &Path) {
    let mut bytes =
        [&[3, 120, 1, 1][..], &(ROWS as u32).to_le_bytes(), &[HEADER as u8, 0, RECORD as u8], &[0; 21]].concat();
    for (name, kind, length, decimals) in [("TAG", b'C', 3, 0), ("N", b'N', 5, 1)] {
        let mut field = [0; 32];
        field[..name.len()].copy_from_slice(name.as_bytes());
        (field[11], field[16], field[17]) = (kind, length, decimals);
        bytes.extend(field);
    }
    bytes.push(b'\r');
    for row in 0..ROWS {
        let tag = ["A", "AB", "ABC", "B\x01", "", "C"][row * 7 % 6];
        bytes.extend(format!(" {tag:3}{:5.1}", (row * 37 % 400) as f64 / 10.0 - 20.0).bytes());
    }
    fs::write(path, bytes).unwrap();
}

fn open() -> (tempfile::TempDir, Cursor) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.dbf");
    write_table(&path);
    (folder, Cursor::for_table(Table::open(&path, OpenOptions::default()).unwrap(), true).unwrap())
}

fn walk(cursor: &mut Cursor) -> Vec<u32> {
    let mut numbers = Vec::new();
    cursor.go_top().unwrap();
    while !cursor.is_at_eof() {
        numbers.push(cursor.record_number());
        cursor.skip(1).unwrap();
    }
    numbers
}

fn set_aof(cursor: &mut Cursor, text: &str, resolves_now: bool, exact: bool) -> Result<()> {
    let settings = ExpressionSettings { exact, ..Default::default() };
    cursor.set_aof(text.as_bytes(), AofOptions { resolves_now, membership: Membership::Dynamic }, settings)
}

#[test]
fn a_scan_finds_the_rows_that_a_filter_does() {
    let (_folder, mut cursor) = open();
    let pairs = [
        ("TAG BETWEEN 'AB' AND 'B'", "TAG >= 'AB' .AND. TAG <= 'B'"),
        ("TAG NOT IN ('A', 'C') AND N > 1/3", "!(TAG = 'A' .OR. TAG = 'C') .AND. N > 1/3"),
        ("NOT N = 0.5 AND RECNO() < 100", "N <> 0.5 .AND. RECNO() < 100"),
        ("N IN (1, -2.5) OR EMPTY(TAG)", "INLIST(N, 1, -2.5) .OR. EMPTY(TAG)"),
        ("IIF(N = 0, 0, 1 / N) > 0.5 OR DELETED()", "N > 0 .AND. N < 2"),
    ];
    for ((aof, filter), exact) in pairs.into_iter().flat_map(|pair| [(pair, false), (pair, true)]) {
        cursor.set_filter(filter.as_bytes(), ExpressionSettings { exact, ..Default::default() }).unwrap();
        let expected = walk(&mut cursor);
        assert!((1..ROWS).contains(&expected.len()), "{filter}");
        cursor.clear_filter().unwrap();
        for resolves_now in [false, true] {
            set_aof(&mut cursor, aof, resolves_now, exact).unwrap();
            assert_eq!(walk(&mut cursor), expected, "{aof}");
        }
        cursor.clear_aof().unwrap();
    }
}

#[test]
fn an_update_in_place_by_another_program_is_seen() {
    let (folder, mut cursor) = open();
    let mark = |row: usize| {
        let path = folder.path().join("t.dbf");
        let mut bytes = fs::read(&path).unwrap();
        bytes[HEADER + row * RECORD + 1] = b'Z';
        fs::write(path, bytes).unwrap();
    };
    set_aof(&mut cursor, "TAG = 'Z'", false, false).unwrap();
    mark(70);
    // Longer than a young stamp is believed.
    std::thread::sleep(Duration::from_millis(120));
    assert_eq!(walk(&mut cursor), [71]);
    mark(5);
    cursor.refresh_aof().unwrap();
    assert_eq!(walk(&mut cursor), [6, 71]);
}

#[test]
fn expressions_past_the_limits_are_refused() {
    let (_folder, mut cursor) = open();
    let nested = |open: &str, close: &str, depth| format!("{}N{} > 0", open.repeat(depth), close.repeat(depth));
    let mut code = |text: String| set_aof(&mut cursor, &text, true, false).err().map(|error| error.code());
    assert_eq!(code(nested("ABS(", ")", 99)), None);
    assert_eq!(code(nested("(", ")", 101)), Some(3116));
    assert_eq!(code(nested("", "+N", 101)), Some(3116));
    assert_eq!(code(nested(" ", "", 70_000)), Some(3104));
    assert_eq!(code(nested("IIF(", " IN (1,2,3,4,5,6,7,8),1,0)", 30)), Some(3104));
}

#[test]
fn version_12_functions_follow_the_manual() {
    let (_folder, cursor) = open();
    for text in [
        "CEILING(N + 0.5) = -19 .AND. FLOOR(N + 0.5) = -20 .AND. SIGN(N) = -1",
        "LENGTH(TAG) = 1 .AND. REPEAT('ab', 2) == 'abab' .AND. AT('a', 'banana', 3) = 4",
        "COALESCE(NULL, TAG, 'x') == 'A  ' .AND. DIFFERENCE('Robert', 'Rupert') = 4",
        "BASE64ENCODE('Man') == 'TWFu' .AND. HEX2CHAR(BASE64DECODE('TWFu')) == '4D616E'",
        "FRAC_SECOND(CREATETIMESTAMP(2020, 2, 29, 1, 2, 3, 456)) = 456",
        "COLLATE(TAG, 'ads_default_ci') = 'a'",
    ] {
        let compiled = cursor.compile(text.as_bytes(), Purpose::Evaluation, &Default::default()).unwrap();
        assert!(cursor.evaluate(&compiled).unwrap().is_true(), "{text}");
    }
}
