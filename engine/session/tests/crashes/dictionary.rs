//! A change of a dictionary, with a fault at each of its calls.

use std::fs;
use std::path::Path;

use apace_session::{ConnectOptions, Connection, FieldText, Trim, paths};
use apace_value::Result;
use tempfile::TempDir;

use crate::simulated::{Fault, Machine};

/// The first column of the last statement's rows.
fn run(path: &Path, text: &str) -> Result<Vec<String>> {
    let user = if path.extension().is_some_and(|extension| extension == "add") { b"ADSSYS".into() } else { Vec::new() };
    let mut statement =
        Connection::open(ConnectOptions { path: paths::to_client(path), user, ..Default::default() })?.statement();
    statement.prepare(text.as_bytes())?;
    let (Some(mut cursor), mut values) = (statement.execute()?, Vec::new()) else { return Ok(Vec::new()) };
    while !cursor.is_at_eof() {
        let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(0, Trim::Both)?;
        values.push(text.escape_ascii().to_string());
        cursor.rows()?.skip(1)?;
    }
    Ok(values)
}

#[test]
fn a_change_is_whole_or_absent() {
    let start = TempDir::new().unwrap();
    run(start.path(), "CREATE DATABASE \"shop.add\"").unwrap();
    run(&start.path().join("shop.add"), "CREATE TABLE old (a INTEGER, b CHAR(3)); CREATE INDEX a ON old (a)").unwrap();
    let objects = "SELECT Name FROM system.columns UNION ALL SELECT Name FROM system.tables UNION ALL SELECT Name FROM system.indexes";
    for change in ["CREATE TABLE new (c INTEGER, d MEMO)", "DROP TABLE old FROM DATABASE NO_DELETE"] {
        let attempt = |fault, at| {
            let (folder, machine) = (TempDir::new().unwrap(), Machine::new());
            for file in fs::read_dir(start.path()).unwrap().map(|entry| entry.unwrap()) {
                fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
            }
            let dictionary = folder.path().join("shop.add");
            let (_, has_struck) = machine.run_until(fault, at, || run(&dictionary, change));
            if fault == Fault::PowerLoss {
                machine.lose_power(at.into());
            }
            let found = machine.run(|| {
                run(&dictionary, objects)
                    .and_then(|found| run(&dictionary, "CREATE TABLE next (e INTEGER)").map(|_| found))
            });
            (found.unwrap_or_else(|error| panic!("{change}, {fault:?} at {at}: {error}")), has_struck)
        };
        let (before, after) = (attempt(Fault::Kill, 0).0, attempt(Fault::Kill, u32::MAX).0);
        assert_ne!(before, after);
        for fault in [Fault::Kill, Fault::FullDisk, Fault::PowerLoss] {
            for (at, (found, _)) in (0..).map(|at| attempt(fault, at)).take_while(|attempt| attempt.1).enumerate() {
                assert!(found == before || found == after, "{change}, {fault:?} at {at}: {found:?}");
            }
        }
    }
}
