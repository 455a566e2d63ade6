//! What the recorded cases cannot show about routines: their limits, stopping them, and external libraries.

use std::thread;

use apace_session::{ConnectOptions, Connection, FieldText, Input, OpenRequest, Trim, paths};
use apace_value::{Result, ace};
use tempfile::TempDir;

const TABLES: &str = "CREATE TABLE t (n INTEGER); CREATE TABLE trail (n INTEGER); INSERT INTO t VALUES (1)";

/// On a stack of the size that Windows gives a thread.
fn with_dictionary(script: &str, test: impl FnOnce(&Connection) + Send) {
    let folder = TempDir::new().unwrap();
    let path = paths::to_client(&folder.path().join("app.add"));
    let admin = Connection::create_dictionary(ConnectOptions { path, ..Default::default() }).unwrap();
    run(&admin, TABLES).and_then(|_| run(&admin, script)).unwrap();
    thread::scope(|scope| _ = thread::Builder::new().stack_size(1 << 20).spawn_scoped(scope, || test(&admin)).unwrap());
}

/// The first value of the last statement's rows.
fn run(connection: &Connection, text: &str) -> Result<String> {
    let mut statement = connection.statement();
    statement.prepare(text.as_bytes())?;
    let Some(mut cursor) = statement.execute()? else { return Ok(String::new()) };
    let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(0, Trim::Both)?;
    Ok(String::from_utf8_lossy(text).into_owned())
}

fn fault(connection: &Connection, text: &str) -> u32 {
    run(connection, text).unwrap_err().code()
}

fn write_through_cursor(connection: &Connection) -> Result<()> {
    let mut table = connection.open_member(&OpenRequest { name: b"t", alias: b"", options: Default::default() })?;
    let rows = table.rows()?;
    rows.set(0, Input::Integer(2), &Default::default())?;
    rows.write_record().inspect_err(|_| _ = rows.cancel_update())
}

#[test]
fn endless_recursion_ends_within_the_stack() {
    let script = "CREATE PROCEDURE p () BEGIN EXECUTE PROCEDURE p(); END;
        CREATE TRIGGER g ON t BEFORE UPDATE BEGIN INSERT INTO trail VALUES (1); END;
        CREATE TRIGGER g ON trail BEFORE INSERT BEGIN INSERT INTO trail VALUES (1); END";
    with_dictionary(script, |admin| {
        assert_eq!(fault(admin, "EXECUTE PROCEDURE p()"), ace::AE_STORED_PROCEDURE_FAILED);
        assert_eq!(fault(admin, "UPDATE t SET n = 2"), ace::AE_TRIGGER_FAILED);
        assert_eq!(write_through_cursor(admin).unwrap_err().code(), ace::AE_TRIGGER_FAILED);
        assert_eq!(run(admin, "SELECT COUNT(*) FROM trail WHERE n = 1").unwrap(), "0");
    });
}

#[test]
fn deep_text_in_a_deep_recursion_ends_within_the_stack() {
    let nested = |before: &str, times: usize, after: &str| [&before.repeat(times), "1", &after.repeat(times)].concat();
    let mut bodies = vec!["f()".to_owned(), "(SELECT MAX(f()) FROM t)".to_owned()];
    for share in [1, 2, 4, 10] {
        for deep in [
            nested("ABS(", 80 / share, ")"),
            nested("", 230 / share, " + n"),
            nested("(SELECT ", 14 / share, " FROM t)"),
        ] {
            bodies.push(format!("(SELECT {deep} FROM t) + f()"));
            bodies.push(format!("(SELECT {} FROM t)", deep.replace('1', "f()")));
        }
    }
    with_dictionary("CREATE FUNCTION f () RETURNS INTEGER BEGIN RETURN 1; END", |admin| {
        for body in bodies {
            run(admin, &format!("ALTER FUNCTION f () RETURNS INTEGER BEGIN RETURN {body}; END")).unwrap();
            assert_eq!(fault(admin, "SELECT f() FROM t"), ace::AE_SQL_RECURSION_TOO_DEEP, "{body}");
        }
    });
}

#[test]
fn a_cycle_of_views_is_refused() {
    let script = "CREATE VIEW a AS SELECT n FROM t; CREATE VIEW b AS SELECT DISTINCT n FROM a;
        CREATE VIEW c AS SELECT n FROM b; DROP VIEW a; EXECUTE PROCEDURE sp_RenameDDObject('c', 'a', 6, 0)";
    with_dictionary(script, |admin| {
        for text in ["SELECT * FROM a", "DELETE FROM b"] {
            assert_eq!(fault(admin, text), ace::AE_SQL_RECURSION_TOO_DEEP);
        }
    });
}

#[test]
fn drop_table_spares_the_table_of_a_view() {
    with_dictionary("CREATE VIEW v AS SELECT n FROM t", |admin| {
        assert_eq!(fault(admin, "DROP TABLE v"), ace::AE_INVALID_OBJECT_NAME);
        assert_eq!(run(admin, "SELECT n FROM v").unwrap(), "1");
    });
}

#[test]
fn a_runaway_routine_is_cancelled() {
    let endless = "BEGIN WHILE TRUE DO TRY RAISE again(1, ''); CATCH ALL CONTINUE; END TRY; END WHILE; END";
    let script = format!(
        "CREATE PROCEDURE p () {endless}; CREATE FUNCTION f () RETURNS INTEGER {endless};
        CREATE TRIGGER g ON t BEFORE UPDATE {endless}"
    );
    with_dictionary(&script, |admin| {
        let attempts: [fn(&Connection) -> u32; 3] = [
            |admin| fault(admin, "EXECUTE PROCEDURE p()"),
            |admin| fault(admin, "SELECT f() FROM t"),
            |admin| write_through_cursor(admin).unwrap_err().code(),
        ];
        for attempt in attempts {
            thread::scope(|scope| {
                let running = scope.spawn(|| attempt(admin));
                while !running.is_finished() {
                    admin.cancel();
                    thread::sleep(std::time::Duration::from_millis(5));
                }
                assert_eq!(running.join().unwrap(), ace::AE_SQL_CANCELLED);
            });
        }
    });
}

#[test]
fn code_in_a_library_stops_the_operation_that_needs_it() {
    let script = "CREATE PROCEDURE p () FUNCTION go IN LIBRARY [x.aep];
        CREATE TRIGGER g ON t AFTER UPDATE FUNCTION go IN LIBRARY [x.dll]";
    with_dictionary(script, |admin| {
        for text in ["EXECUTE PROCEDURE p()", "UPDATE t SET n = 2"] {
            assert_eq!(fault(admin, text), ace::AE_NOT_IMPLEMENTED);
        }
        assert_eq!(write_through_cursor(admin).unwrap_err().code(), ace::AE_NOT_IMPLEMENTED);
        assert_eq!(run(admin, "SELECT n FROM t").unwrap(), "1");
    });
}

#[test]
fn a_function_in_a_long_scan_sees_the_trigger_that_called_it() {
    let script = "CREATE TABLE wide (n INTEGER, filler CHAR(60000)); INSERT INTO wide (n) VALUES (1), (1), (1);
        CREATE FUNCTION f (k INTEGER) RETURNS INTEGER BEGIN RETURN k * __new.n; END;
        CREATE TRIGGER g ON t AFTER UPDATE BEGIN INSERT INTO trail SELECT COUNT(*) FROM wide WHERE f(n) = 2; END";
    with_dictionary(script, |admin| {
        for _ in 0..7 {
            run(admin, "INSERT INTO wide (n) SELECT n FROM wide").unwrap();
        }
        write_through_cursor(admin).unwrap();
        assert_eq!(run(admin, "SELECT n FROM trail").unwrap(), "384");
    });
}
