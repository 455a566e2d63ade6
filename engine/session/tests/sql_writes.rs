//! What the recorded cases cannot show about SQL that writes: other processes, private files and hostile names.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, thread};

use apace_session::{ConnectOptions, Connection, FieldText, Input, Statement, TableOptions, TableType, Trim, paths};
use apace_value::{Result, ace};
use tempfile::TempDir;

const FOLDER_VARIABLE: &str = "APACE_TEST_COUNTER_FOLDER";
const ROUNDS: usize = 150;

fn connect(folder: &Path, table_type: TableType) -> Statement {
    let tables = TableOptions { table_type, ..Default::default() };
    Connection::open(ConnectOptions { path: paths::to_client(folder), tables, ..Default::default() })
        .unwrap()
        .statement()
}

/// The first column of the last statement's rows.
fn run(statement: &mut Statement, text: &str) -> Result<Vec<String>> {
    statement.prepare(text.as_bytes())?;
    let (Some(mut cursor), mut values) = (statement.execute()?, Vec::new()) else { return Ok(Vec::new()) };
    while !cursor.is_at_eof() {
        let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(0, Trim::Both)?;
        values.push(String::from_utf8_lossy(text).into_owned());
        cursor.rows()?.skip(1)?;
    }
    Ok(values)
}

fn count_up(folder: &Path) {
    let mut statement = connect(folder, TableType::Cdx);
    for _ in 0..ROUNDS {
        run(&mut statement, "UPDATE t SET n = n + 1").unwrap();
        run(&mut statement, "UPDATE t SET m = m + 'x' WHERE id = 2").unwrap();
        run(&mut statement, "MERGE t ON id = 1 WHEN MATCHED THEN UPDATE SET n = n + 1").unwrap();
    }
}

#[test]
fn updates_from_two_processes_add_up() {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE) {
        return count_up(folder.as_ref());
    }
    let folder = TempDir::new().unwrap();
    let mut statement = connect(folder.path(), TableType::Cdx);
    let setup = "CREATE TABLE t (id INTEGER, n NUMERIC(6,0), m MEMO); CREATE INDEX n ON t (n);
        INSERT INTO t VALUES (1, 0, 'x'), (2, 0, 'x')";
    run(&mut statement, setup).unwrap();
    let start = || {
        let mut again = Command::new(env::current_exe().unwrap());
        again.arg("updates_from_two_processes_add_up").env(FOLDER_VARIABLE, folder.path());
        again.stdout(Stdio::null()).spawn().unwrap()
    };
    for mut other in [start(), start()] {
        assert!(other.wait().unwrap().success());
    }
    assert_eq!(run(&mut statement, "SELECT n FROM t").unwrap(), [4 * ROUNDS, 2 * ROUNDS].map(|n| n.to_string()));
    assert_eq!(run(&mut statement, "SELECT m FROM t WHERE id = 2").unwrap(), ["x".repeat(2 * ROUNDS + 1)]);
}

/// How many rows three users change in all, who run the statement at once.
fn claimed_by_three(text: &str) -> usize {
    let folder = TempDir::new().unwrap();
    let rows = vec!["(0)"; ROUNDS].join(",");
    let setup = format!("CREATE TABLE t (owner NUMERIC(1,0)); INSERT INTO t VALUES {rows}");
    run(&mut connect(folder.path(), TableType::Cdx), &setup).unwrap();
    let claim = || {
        let mut statement = connect(folder.path(), TableType::Cdx);
        run(&mut statement, text).unwrap();
        statement.changed_rows().unwrap() as usize
    };
    thread::scope(|scope| [(); 3].map(|()| scope.spawn(claim)).map(|user| user.join().unwrap()).iter().sum())
}

#[test]
fn a_row_is_claimed_by_one_user_only() {
    assert_eq!(claimed_by_three("UPDATE t SET owner = 1 WHERE owner = 0"), ROUNDS);
}

#[test]
fn a_row_is_deleted_by_one_user_only() {
    assert_eq!(claimed_by_three("DELETE FROM t WHERE NOT DELETED()"), ROUNDS);
}

#[test]
fn temporary_tables_go_with_their_connection() {
    let folder = TempDir::new().unwrap();
    let mut statement = connect(folder.path(), TableType::Adt);
    statement.prepare(b"SELECT 1 a INTO [#../t] FROM system.iota").unwrap();
    let file = statement.execute().unwrap().unwrap().path().to_owned();
    assert!(file.exists());
    drop(statement);
    assert!(!file.parent().unwrap().exists());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn names_stay_names() {
    let folder = TempDir::new().unwrap();
    let mut statement = connect(folder.path(), TableType::Cdx);
    run(&mut statement, "CREATE TABLE t (a CHAR(1), b CHAR(1))").unwrap();
    for (text, code) in [
        ("CREATE TABLE u ([a,C,1;b] CHAR(1))", ace::AE_INVALID_FIELDDEF),
        ("ALTER TABLE t ADD [c,C,1;d] CHAR(1)", ace::AE_INVALID_FIELDDEF),
        ("ALTER TABLE t DROP [a;]", ace::AE_INVALID_EXPRESSION),
        ("CREATE INDEX k ON t ([a+b])", ace::AE_SQL_COLUMN_NOT_FOUND),
        ("CREATE INDEX [../k] ON t (a)", ace::AE_SQL_BAD_INDEX_NAME),
    ] {
        assert_eq!(run(&mut statement, text).unwrap_err().code(), code, "{text}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_statement_that_only_reads_changes_nothing() {
    let folder = TempDir::new().unwrap();
    let mut statement = connect(folder.path(), TableType::Cdx);
    run(&mut statement, "CREATE TABLE t (a CHAR(1)); INSERT INTO t VALUES ('x')").unwrap();
    statement.only_reads = true;
    for text in [
        "UPDATE t SET a = 'y'",
        "DROP TABLE t",
        "SELECT a INTO u FROM t",
        "EXECUTE PROCEDURE sp_ZapTable('t')",
        "EXECUTE IMMEDIATE 'DELETE FROM t'",
    ] {
        assert_eq!(run(&mut statement, text).unwrap_err().code(), ace::AE_TABLE_READONLY, "{text}");
    }
    assert_eq!(run(&mut statement, "SELECT a FROM t").unwrap(), ["x"]);
}

#[test]
fn a_statement_knows_its_last_row_version() {
    let folder = TempDir::new().unwrap();
    let mut statement = connect(folder.path(), TableType::Adt);
    let last = "SELECT IFNULL(TRIM(CAST(LASTROWVERSION() AS SQL_CHAR)), 'none') FROM system.iota";
    run(&mut statement, "CREATE TABLE t (a INTEGER, v ROWVERSION)").unwrap();
    assert_eq!(run(&mut statement, last).unwrap(), ["none"]);
    run(&mut statement, "INSERT INTO t (a) VALUES (1); INSERT INTO t (a) VALUES (2); UPDATE t SET a = 3 WHERE a = 1")
        .unwrap();
    assert_eq!(run(&mut statement, last).unwrap(), ["3"]);
}

#[test]
fn unicode_columns_are_text() {
    let folder = TempDir::new().unwrap();
    let mut statement = connect(folder.path(), TableType::Adt);
    run(&mut statement, "CREATE TABLE t (id INTEGER, c CHAR(4), n NCHAR(4), v NVARCHAR(4), m NMEMO)").unwrap();
    run(&mut statement, "INSERT INTO t VALUES (1, 'ab', 'ab', 'ab', 'ab'); INSERT INTO t (id) VALUES (2)").unwrap();
    let mut with_greek = |text: &str, parameters| {
        statement.prepare(text.as_bytes())?;
        let units: Vec<u16> = "αβ".encode_utf16().collect();
        (1..=parameters).try_for_each(|nth| statement.set_parameter(nth, Input::StringWide(&units)))?;
        statement.execute()?.map(|mut rows| rows.rows()?.visible_record_count()).transpose()
    };
    with_greek("INSERT INTO t VALUES (3, 'x', ?, ?, ?)", 3).unwrap();
    assert_eq!(with_greek("SELECT id FROM t WHERE n = ? AND v LIKE ? AND m = ?", 3).unwrap(), Some(1));
    assert_eq!(with_greek("UPDATE t SET c = ?", 1).unwrap_err().code(), ace::AE_INVALID_VALUE);
    let mut ids =
        |rest: &str| run(&mut statement, &format!("SELECT TRIM(CAST(id AS SQL_CHAR)) FROM t {rest}")).unwrap();
    assert_eq!(ids("WHERE n = 'ab' AND v = c AND m IN ('ab', 'x') AND UPPER(v) + '!' = 'AB!'"), ["1"]);
    assert_eq!(ids("WHERE LENGTH(n) = 2 AND v LIKE '__' AND LEFT(m, 1) <> 'a' AND LEFT(m, 1) = LEFT(v, 1)"), ["3"]);
    assert_eq!(ids("WHERE n IS NULL AND IFNULL(m, 'none') = 'none'"), ["2"]);
    assert_eq!(ids("WHERE CAST(v AS SQL_CHAR) = 'ab' OR CAST(n AS SQL_WVARCHAR(1)) = LEFT(m, 1)"), ["1", "3"]);
    assert_eq!(ids("ORDER BY v DESC"), ["3", "1", "2"]);
}

#[test]
fn a_wide_statement_keeps_any_character_of_its_literals() {
    let folder = TempDir::new().unwrap();
    let mut statement = connect(folder.path(), TableType::Adt);
    let wide = |text: &str| apace_session::statement_from_wide(&text.encode_utf16().collect::<Vec<_>>());
    let script = "CREATE TABLE w (n NVARCHAR(20)); INSERT INTO w VALUES ('При''вет 😀'); INSERT INTO w VALUES ('é');
        SELECT n FROM w WHERE n LIKE 'При%'";
    statement.prepare(&wide(script).unwrap()).unwrap();
    let mut cursor = statement.execute().unwrap().unwrap();
    assert_eq!(String::from_utf16(cursor.get_field_wide(0, Trim::None).unwrap()).unwrap(), "При'вет 😀");
    assert_eq!(cursor.record_count(), 1);
    assert_eq!(wide("SELECT Привет FROM w").unwrap_err().code(), ace::AE_INVALID_VALUE);
}

#[test]
fn a_temporary_table_of_the_default_type_takes_null_options_and_date_parameters() {
    let folder = TempDir::new().unwrap();
    let mut statement = connect(folder.path(), TableType::Adt);
    let setup = "CREATE TABLE #strict (id INTEGER NOT NULL, a CHAR(3) NULL, b INTEGER, s SHORT, k AUTOINC);
        CREATE TABLE #open (a_long_column_name TIMESTAMP NULL); ALTER TABLE #open ADD COLUMN n INTEGER NULL;
        INSERT INTO #strict (id, a, b) VALUES (1, NULL, NULL)";
    run(&mut statement, setup).unwrap();
    assert!(run(&mut statement, "INSERT INTO #strict (id) VALUES (NULL)").is_err());
    assert!(run(&mut statement, "UPDATE #strict SET id = NULL").is_err());
    assert_eq!(run(&mut statement, "SELECT id FROM #strict WHERE a IS NULL AND b IS NULL").unwrap(), ["1"]);
    let lasting = run(&mut statement, "CREATE TABLE lasting (id INTEGER NOT NULL)");
    assert_eq!(lasting.unwrap_err().code(), ace::AE_SQL_BAD_CREATE_OPTIONS);

    statement.prepare(b"INSERT INTO #open VALUES (?, 1)").unwrap();
    statement.set_parameter(1, Input::Julian(2_452_000)).unwrap();
    statement.execute().unwrap();
    assert_eq!(run(&mut statement, "SELECT YEAR(a_long_column_name) FROM #open").unwrap(), ["2001"]);
}
