//! What the recorded cases cannot show of ADI orders: SQL's use of them, and tags that Apace cannot keep up to date.

use std::fs;
use std::path::Path;

use apace_session::{ConnectOptions, Connection, FieldText, Statement, Trim, paths};
use apace_value::{Result, ace};
use tempfile::TempDir;

/// Where a new ADI has the header of its first tag.
const FIRST_TAG: usize = 1536;

fn connect(folder: &Path) -> Statement {
    Connection::open(ConnectOptions { path: paths::to_client(folder), ..Default::default() }).unwrap().statement()
}

/// Every cell of the last statement's rows.
fn cells(folder: &Path, text: &str) -> Result<Vec<String>> {
    let mut statement = connect(folder);
    statement.prepare(text.as_bytes())?;
    let (Some(mut cursor), mut values) = (statement.execute()?, Vec::new()) else { return Ok(Vec::new()) };
    while !cursor.is_at_eof() {
        for field in 0..cursor.layout().fields.len() {
            let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(field, Trim::Both)?;
            values.push(String::from_utf8_lossy(text).into_owned());
        }
        cursor.rows()?.skip(1)?;
    }
    Ok(values)
}

#[test]
fn an_order_finds_the_rows_that_a_scan_finds() {
    let folder = TempDir::new().unwrap();
    let run = |text: &str| cells(folder.path(), text).unwrap_or_else(|error| panic!("{text}: {error}"));
    let digits: Vec<_> = (0..150).map(|digit| format!("({digit})")).collect();
    run(&format!("CREATE TABLE d (n INTEGER); INSERT INTO d VALUES {}", digits.join(",")));
    run("CREATE TABLE plain (id INTEGER, name CHAR(6), word CICHAR(6), amt NUMERIC(7,2), cash MONEY, seen TIMESTAMP);
         INSERT INTO plain SELECT id, 'n' + CAST(r AS SQL_CHAR(4)), 'Wd' + CAST(r AS SQL_CHAR(4)), (r - 9) * 0.25, r - 9,
             TIMESTAMPADD(SQL_TSI_HOUR, r, CAST('2001-01-01 00:00:00' AS SQL_TIMESTAMP))
           FROM (SELECT a.n * 150 + b.n id, MOD((a.n * 150 + b.n) * 7919, 3001) r FROM d a, d b) numbers;
         UPDATE plain SET name = NULL, word = NULL, amt = NULL, cash = NULL, seen = NULL WHERE MOD(id, 2003) = 7;
         SELECT * INTO indexed FROM plain;
         DELETE FROM plain WHERE MOD(id, 50) = 0; DELETE FROM indexed WHERE MOD(id, 50) = 0;
         CREATE UNIQUE INDEX id ON indexed (id); CREATE INDEX name ON indexed (name, id DESC);
         CREATE INDEX word ON indexed (word); CREATE INDEX amt ON indexed (amt);
         CREATE INDEX cash ON indexed (cash DESC); CREATE INDEX seen ON indexed (seen)");
    let conditions = [
        "id = 17001",
        "id IN (50, 51, 99999)",
        "name = 'n12'",
        "name <= 'n0z'",
        "name LIKE 'n29_9%'",
        "word = 'WD12'",
        "word > 'wD998'",
        "amt = 0",
        "amt < -1.999",
        "amt BETWEEN 747 AND 99999999",
        "amt BETWEEN -99999999 AND -2",
        "cash <= -8",
        "seen = '2001-01-02 00:00:00'",
        "seen < '2001-01-01 02:00:00.001'",
    ];
    let filters = conditions.map(|condition| format!("SELECT * FROM # WHERE {condition}"));
    let tops = ["amt", "id DESC"].map(|key| format!("SELECT TOP 30 * FROM # ORDER BY {key}"));
    for query in filters.iter().chain(&tops) {
        let [indexed, plain] = ["indexed", "plain"].map(|table| query.replace('#', table));
        let plan = run(&format!("SHOW PLAN FOR {indexed}")).concat();
        assert!(plan.contains("INDEX SCAN"), "{query}: {plan}");
        let rows = run(&indexed);
        assert!(!rows.is_empty() && rows == run(&plain), "{query}");
    }
}

/// A table with an order on text and one on numbers, whose ADI then gets these bytes.
fn with_patched_index(at: usize, bytes: &[u8]) -> (TempDir, Vec<u8>) {
    let folder = TempDir::new().unwrap();
    let setup = "CREATE TABLE t (c CHAR(4), n INTEGER); INSERT INTO t VALUES ('a', 1);
        CREATE INDEX c ON t (c); CREATE INDEX n ON t (n)";
    cells(folder.path(), setup).unwrap();
    let mut index = fs::read(folder.path().join("t.adi")).unwrap();
    index[at..at + bytes.len()].copy_from_slice(bytes);
    fs::write(folder.path().join("t.adi"), &index).unwrap();
    (folder, index)
}

#[test]
fn a_tag_that_cannot_be_kept_up_to_date_stops_writes_and_stays_whole() {
    let patches: [(usize, &[u8], &str); 4] = [
        (FIRST_TAG + 14, &[0x70], "full-text"),
        (FIRST_TAG + 52, b"GENERAL_VFP_CI_AS_1252", "GENERAL_VFP_CI_AS_1252"),
        (FIRST_TAG + 512, b"F9", "F9"),
        (8, &[99], "unknown version"),
    ];
    let writes = [
        "INSERT INTO t VALUES ('b', 2)",
        "UPDATE t SET n = 2",
        "DELETE FROM t",
        "ALTER TABLE t ADD d DATE",
        "EXECUTE PROCEDURE sp_PackTable('t')",
        "EXECUTE PROCEDURE sp_Reindex('t', 0)",
    ];
    for (at, bytes, cause) in patches {
        let (folder, index) = with_patched_index(at, bytes);
        for write in writes {
            let error = cells(folder.path(), write).unwrap_err();
            assert!(error.detail().contains(cause), "{write}: {error}");
        }
        assert_eq!(cells(folder.path(), "SELECT * FROM t WHERE c = 'a'").unwrap(), ["a", "1"]);
        assert!(fs::read(folder.path().join("t.adi")).unwrap() == index);
    }
}

#[test]
fn a_reindex_cures_a_file_that_sorts_by_a_language() {
    let (folder, _) = with_patched_index(20, &[1, 2, 3, 4]);
    let (run, insert) = (|text| cells(folder.path(), text), "INSERT INTO t VALUES ('b', 2)");
    assert!(run(insert).unwrap_err().detail().contains("AdsReindex"));
    assert_eq!(run("CREATE INDEX d ON t (c)").unwrap_err().code(), ace::AE_INDEX_COLLATION_MISMATCH);
    run("EXECUTE PROCEDURE sp_Reindex('t', 0)").unwrap();
    run(insert).unwrap();
}

#[test]
fn a_unicode_column_takes_no_order() {
    let folder = TempDir::new().unwrap();
    let error = cells(folder.path(), "CREATE TABLE t (w NCHAR(4)); CREATE INDEX w ON t (w)").unwrap_err();
    assert!(error.detail().contains("ICU"), "{error}");
}
