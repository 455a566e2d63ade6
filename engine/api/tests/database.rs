//! The public API, as a program uses it.

use apace_api::{Database, Date, Decimal, Options, Time, Value};

fn all(database: &Database, sql: &str) -> Vec<Vec<Value>> {
    database.query(sql, &[]).unwrap().map(Result::unwrap).collect()
}

#[test]
fn every_kind_of_value_goes_in_as_a_parameter_and_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    let database = Options::default().writable(true).open(folder.path()).unwrap();
    let columns =
        "l LOGICAL, n NUMERIC(9,3), f DOUBLE, d DATE, t TIME, s TIMESTAMP, c CHAR(20), u NCHAR(9), b BLOB, z INTEGER";
    database.execute(&format!("CREATE TABLE [t.adt] ({columns})"), &[]).unwrap();
    let (day, time) = (Date::new(2024, 2, 29).unwrap(), Time::new(45_296_789).unwrap());
    let row = vec![
        true.into(),
        Decimal::new(-12_345, 3).unwrap().into(),
        0.1.into(),
        day.into(),
        time.into(),
        Value::Timestamp(day, time),
        "Kö'); DROP --".into(),
        "Łódź".into(),
        vec![0, 255].into(),
        Value::Null,
    ];
    assert_eq!(database.execute("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", &row).unwrap(), 1);
    assert_eq!(all(&database, "SELECT * FROM t"), std::slice::from_ref(&row));
    assert_eq!(all(&database, "SELECT {static} * FROM t"), [row]);
    assert_eq!(database.tables().unwrap(), ["t.adt"]);
}

#[test]
fn nothing_is_written_unasked_uncommitted_or_with_a_character_lost() {
    let folder = tempfile::tempdir().unwrap();
    let writer = Options::default().writable(true).open(folder.path()).unwrap();
    writer.execute("CREATE TABLE t (c CHAR(9)); INSERT INTO t VALUES ('a')", &[]).unwrap();
    let error = writer.execute("UPDATE t SET c = 'Łódź'", &[]).unwrap_err();
    assert!(error.to_string().contains("code page 1252"), "{error}");
    writer.execute("BEGIN TRANSACTION; UPDATE t SET c = 'b'", &[]).unwrap();
    drop(writer);
    let reader = Database::open(folder.path()).unwrap();
    assert!(reader.execute("DELETE FROM t", &[]).is_err());
    assert_eq!(all(&reader, "SELECT * FROM t"), [["a".into()]]);
}

#[test]
fn errors_have_a_code_and_a_place() {
    let database = Database::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples")).unwrap();
    let error = database.query("SELECT nothing FROM orders", &[]).unwrap_err();
    assert_eq!((error.code(), error.offset()), (2121, Some(7)));
    assert!(
        database.query("SELECT id FROM orders WHERE id = ?", &[]).unwrap_err().to_string().contains("1 parameters")
    );
    assert!(Database::open("nowhere").unwrap_err().to_string().contains("nowhere"));
}

#[test]
fn a_day_past_the_year_9999_reads_as_null() {
    let folder = tempfile::tempdir().unwrap();
    let database = Options::default().writable(true).open(folder.path()).unwrap();
    database.execute("CREATE TABLE [t.adt] (d DATE); INSERT INTO t VALUES ('9999-12-31')", &[]).unwrap();
    assert_eq!(all(&database, "SELECT * FROM t"), [[Date::new(9999, 12, 31).unwrap().into()]]);
    let mut bytes = std::fs::read(folder.path().join("t.adt")).unwrap();
    let day = bytes.last_chunk_mut().unwrap();
    *day = (i32::from_le_bytes(*day) + 1).to_le_bytes();
    std::fs::write(folder.path().join("t.adt"), bytes).unwrap();
    assert_eq!(all(&database, "SELECT * FROM t"), [[Value::Null]]);
}
