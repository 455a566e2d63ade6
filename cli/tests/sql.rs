//! `apace sql`, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use insta::assert_snapshot;
use tempfile::TempDir;

const TYPES: &str = "compat-tests/fixtures/field-types";
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_apace"));
    command.current_dir(ROOT).arg("sql").args(arguments);
    command
}

/// Standard output, of a run that must succeed in silence.
fn output(arguments: &[&str]) -> String {
    let output = command(arguments).output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8(output.stderr).unwrap()), (Some(0), String::new()));
    String::from_utf8(output.stdout).unwrap()
}

/// Standard error, of a run that must end with this code.
fn complaint(code: i32, arguments: &[&str]) -> String {
    let output = command(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(code));
    String::from_utf8(output.stderr).unwrap()
}

/// A folder with a changed copy of a table, as `t.dbf`.
fn altered(table: &str, change: impl FnOnce(&mut Vec<u8>)) -> TempDir {
    let mut bytes = fs::read(Path::new(ROOT).join(table)).unwrap();
    change(&mut bytes);
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("t.dbf"), bytes).unwrap();
    folder
}

fn name(folder: &TempDir) -> &str {
    folder.path().to_str().unwrap()
}

#[test]
fn table_format() {
    assert_snapshot!(output(&["samples", "SELECT * FROM orders"]));
}

#[test]
fn csv_of_every_type() {
    assert_snapshot!(output(&[TYPES, "SELECT * FROM vfp", "--format", "csv"]));
}

#[test]
fn json_of_every_type() {
    assert_snapshot!(output(&[TYPES, "SELECT * FROM vfp", "--format", "json"]));
}

#[test]
fn a_file_stands_for_its_folder_and_deleted_rows_are_hidden_unless_asked_for() {
    let arguments = ["samples/ORDERS.dbf", "SELECT id FROM orders", "--format=csv", "--show-deleted"];
    assert_eq!(output(&arguments), "id\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n");
    assert_eq!(output(&arguments[..3]), "id\n1\n2\n3\n4\n5\n7\n8\n9\n10\n11\n12\n");
}

#[test]
fn text_is_utf8_in_the_query_and_in_a_computed_result() {
    let query = "SELECT city AS [Städte], SUM(amount) total FROM orders WHERE city = 'Köln' GROUP BY city";
    assert_eq!(output(&["samples", query, "--format=csv"]), "Städte,total\nKöln,4780.44\n");
    assert_eq!(output(&["samples", "SELECT id FROM orders WHERE city = 'Киев'", "--format=json"]), "[]\n");
}

#[test]
fn the_encoding_option_outranks_the_mark_for_names_and_values() {
    let folder = altered("samples/orders.dbf", |bytes| bytes[96] = 0xc6);
    let text = output(&[name(&folder), "SELECT * FROM t", "--encoding", "cp1251"]);
    assert!(text.contains("ЖITY") && text.contains("Kцln"), "{text}");
    assert!(complaint(2, &["samples", "SELECT * FROM orders", "--encoding", "klingon"]).contains("cp850"));
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let text = output(&[TYPES, "SELECT * FROM oem"]);
    assert!(text.contains(r"\u{1b}") && !text.replace('\n', "").contains(char::is_control), "{text}");
    assert_eq!(text.lines().count(), 3);
}

#[test]
fn an_error_points_at_its_place() {
    let text = complaint(1, &["samples", "SELECT id,\n  nothing\nFROM orders"]);
    assert!(text.ends_with("\n  2 |   nothing\n    |   ^\n"), "{text}");
}

#[test]
fn a_missing_or_damaged_file_is_named() {
    assert!(complaint(1, &["nowhere/orders.dbf", "SELECT * FROM orders"]).contains("nowhere/orders.dbf"));
    let folder = altered("samples/orders.dbf", |bytes| bytes.truncate(100));
    let text = complaint(1, &[name(&folder), "SELECT * FROM t"]);
    assert!(text.contains("t.dbf") && text.contains("7016"), "{text}");
}

#[test]
fn a_missing_memo_file_is_never_passed_over_in_silence() {
    let folder = altered(&format!("{TYPES}/vfp.dbf"), |_| {});
    let arguments = [name(&folder), "SELECT * FROM t", "--ignore-missing-memo"];
    assert!(complaint(1, &arguments[..2]).contains("t.fpt"));
    assert!(complaint(0, &arguments).starts_with("warning: "));
    assert!(complaint(0, &[name(&folder), "SELECT * FROM t LIMIT 2", arguments[2]]).starts_with("warning: "));
}

#[test]
fn a_table_that_is_cut_short_or_of_an_unknown_encoding_gets_one_warning() {
    let folder = altered("samples/orders.dbf", |bytes| bytes.truncate(500));
    fs::write(folder.path().join("t.cpg"), "junk\r\n").unwrap();
    let warnings = complaint(0, &[name(&folder), "SELECT COUNT(*) FROM t a, t b"]);
    assert_eq!((warnings.matches("5 of 12 rows").count(), warnings.matches("\"junk\"").count()), (1, 1), "{warnings}");
}

#[test]
fn text_functions_count_characters_in_any_encoding() {
    let utf8 = altered("samples/orders.dbf", |bytes| {
        while let Some(at) = bytes.windows(5).position(|city| city == b"K\xF6ln ") {
            bytes[at..at + 5].copy_from_slice("Köln".as_bytes());
        }
    });
    let query = "\u{feff}SELECT DISTINCT city, LEFT(city, 2) l, SUBSTRING(city, 2, 2) s, RIGHT(RTRIM(city), 3) r, REVERSE(RTRIM(city)) v, \
    LENGTH(city) n, LOCATE('l', city) p FROM t WHERE city LIKE 'K_ln'";
    let expected = "city,l,s,r,v,n,p\nKöln,Kö,öl,öln,nlöK,4,3\n";
    let answer = |folder, query, encoding| {
        output(&[name(folder), query, "--format", "csv", "--encoding", encoding]).replace('\r', "")
    };
    let (ansi, with_foreign_literal) = (altered("samples/orders.dbf", |_| {}), format!("{query} AND city <> 'Łódź'"));
    assert_eq!(answer(&ansi, query, "cp1252"), expected);
    assert_eq!(answer(&ansi, &with_foreign_literal, "cp1252"), expected);
    assert_eq!(answer(&utf8, query, "utf-8"), expected);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    for format in ["table", "csv", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = command(&["compat-tests/fixtures/scan-dbf", "SELECT * FROM ledger", "--format", format]);
        let output = command.stdout(Stdio::from(writer)).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{format}");
    }
}

#[test]
fn an_adt_is_found_by_its_folder_or_its_file() {
    let query = "SELECT Id, Name FROM customers WHERE Name = 'DELTA SYSTEMS' AND Id < 5";
    for path in ["compat-tests/fixtures/shop-adt", "compat-tests/fixtures/shop-adt/customers.adt"] {
        assert_eq!(output(&[path, query, "--format", "csv"]), "Id,Name\n4,delta systems\n");
    }
}
