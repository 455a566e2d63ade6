//! What the recorded cases cannot show about dictionaries: other writers, unknown bytes, and what Apace cannot honour.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use apace_session::dictionary::{Body, Trigger};
use apace_session::{ConnectOptions, Connection, FieldText, Input, OpenRequest, Trim, paths};
use apace_value::{Result, ace};
use tempfile::TempDir;

const PATH_VARIABLE: &str = "APACE_TEST_DICTIONARY";
const TABLES_EACH: usize = 12;

struct Site(TempDir);

fn options(path: PathBuf, user: &str) -> ConnectOptions {
    ConnectOptions { path: paths::to_client(&path), user: user.into(), ..Default::default() }
}

impl Site {
    fn new(script: &str) -> (Self, Connection) {
        let site = Self(TempDir::new().unwrap());
        let admin = Connection::create_dictionary(options(site.file("app.add"), "")).unwrap();
        run(&admin, script).unwrap();
        (site, admin)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn log_in(&self, user: &str) -> Result<Connection> {
        Connection::open(options(self.file("app.add"), user))
    }
}

/// The first column of the last statement's rows.
fn run(connection: &Connection, text: &str) -> Result<Vec<String>> {
    let mut statement = connection.statement();
    statement.prepare(text.as_bytes())?;
    let (Some(mut cursor), mut values) = (statement.execute()?, Vec::new()) else { return Ok(Vec::new()) };
    while !cursor.is_at_eof() {
        let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(0, Trim::Both)?;
        values.push(String::from_utf8_lossy(text).into_owned());
        cursor.rows()?.skip(1)?;
    }
    Ok(values)
}

fn code<T>(outcome: Result<T>) -> u32 {
    outcome.err().expect("a refusal").code()
}

fn open(connection: &Connection, name: &str) -> apace_session::Cursor {
    connection.open_member(&OpenRequest { name: name.as_bytes(), alias: b"", options: Default::default() }).unwrap()
}

fn add_tables(connection: &Connection) {
    for nth in 0..TABLES_EACH {
        run(connection, &format!("CREATE TABLE t{}_{nth} (a INTEGER PRIMARY KEY)", std::process::id())).unwrap();
    }
}

/// Started again with the variable set, it is the other process.
#[test]
fn two_processes_change_one_dictionary_and_see_each_others_changes() {
    if let Some(path) = env::var_os(PATH_VARIABLE) {
        return add_tables(&Connection::open(options(path.into(), "ADSSYS")).unwrap());
    }
    let (site, admin) = Site::new("SELECT Name FROM system.tables");
    let mut other = Command::new(env::current_exe().unwrap());
    other.arg("two_processes_change_one_dictionary").env(PATH_VARIABLE, site.file("app.add"));
    let other = other.stdout(std::process::Stdio::piped()).spawn().unwrap();
    add_tables(&admin);
    assert!(other.wait_with_output().unwrap().status.success());
    let keyed = run(&admin, "SELECT Name FROM system.tables WHERE Table_Primary_Key IS NOT NULL").unwrap();
    assert_eq!(keyed.len(), 2 * TABLES_EACH);
}

#[test]
fn a_change_keeps_the_rows_and_slots_that_apace_does_not_know() {
    let (site, admin) = Site::new("CREATE TABLE t (a INTEGER); EXECUTE PROCEDURE sp_CreateGroup('g', NULL);");
    drop(admin);
    let (header, row) = (2200, 524);
    let mut bytes = fs::read(site.file("app.add")).unwrap();
    let (table, group) = (header + row, header + 3 * row);
    bytes[group + 13..][..10].copy_from_slice(b"Future    ");
    // Far down the table's absent slots, which start at an even offset.
    let slots = &mut bytes[table + 223..][..275];
    let free = slots.iter().rposition(|&byte| byte != 0xff).unwrap() + 1;
    slots[free + 100..][..8].copy_from_slice(b"\x06\0future");
    fs::write(site.file("app.add"), &bytes).unwrap();
    fs::remove_file(site.file("app.ai")).unwrap();

    let change = "EXECUTE PROCEDURE sp_ModifyTableProperty('t', 'TABLE_VALIDATION_MSG', 'longer', NULL, NULL)";
    run(&site.log_in("ADSSYS").unwrap(), change).unwrap();
    let after = fs::read(site.file("app.add")).unwrap();
    assert_eq!(after[group..][..row], bytes[group..][..row]);
    assert!(after[table..][..row].windows(8).any(|window| window == b"\x06\0future"));
    assert!(site.file("app.ai").exists());
}

#[test]
fn a_damaged_index_of_the_dictionary_is_made_anew() {
    let (site, admin) = Site::new("CREATE TABLE t (a INTEGER)");
    fs::write(site.file("app.ai"), [7; 4096]).unwrap();
    run(&admin, "CREATE TABLE u (a INTEGER)").unwrap();
    assert!(fs::read(site.file("app.ai")).unwrap().windows(9).any(|window| window == b"UNIQUETAG"));
}

#[test]
fn an_encrypted_dictionary_is_refused_by_name() {
    let (site, admin) = Site::new("CREATE TABLE t (a INTEGER)");
    assert_eq!(code(run(&admin, "CREATE DATABASE other ENCRYPT TRUE")), ace::AE_NOT_IMPLEMENTED);
    drop(admin);
    let mut bytes = fs::read(site.file("app.add")).unwrap();
    bytes[88] |= 4;
    fs::write(site.file("app.add"), bytes).unwrap();
    let error = site.log_in("ADSSYS").err().unwrap();
    assert!(error.detail().contains("encrypted"), "{error}");
}

#[test]
fn a_trigger_in_a_library_stops_the_write_that_needs_it() {
    let (_site, admin) = Site::new("CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (1);");
    let body = Body::of_trigger(ace::ADS_TRIG_WIN32DLL, b"audit.dll", b"Log");
    let trigger =
        Trigger { event: ace::ADS_TRIGEVENT_UPDATE, timing: ace::ADS_TRIGTYPE_AFTER, priority: 1, options: 3, body };
    admin.database().unwrap().add_trigger(b"g", b"t", b"", &trigger).unwrap();
    let error = run(&admin, "UPDATE t SET a = 2").unwrap_err();
    assert!(error.detail().contains("audit.dll"), "{error}");
    assert_eq!(run(&admin, "INSERT INTO t VALUES (3); SELECT a FROM t;").unwrap(), ["1", "3"]);
}

#[test]
fn a_hidden_column_shows_by_no_path() {
    let (site, admin) = Site::new(
        "CREATE TABLE t (id INTEGER, secret CHAR(6), note MEMO); CREATE INDEX s ON t (secret);
        INSERT INTO t VALUES (1, 'hidden', 'hidden'); EXECUTE PROCEDURE sp_CreateUser('bob', NULL, NULL);
        GRANT SELECT (id) ON t TO bob; GRANT UPDATE ON t TO bob;
        EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'TRUE');",
    );
    let bob = site.log_in("bob").unwrap();
    for query in [
        "SELECT secret FROM t",
        "SELECT note FROM t",
        "SELECT MAX(secret) FROM t",
        "SELECT s FROM (SELECT secret s FROM t) d",
    ] {
        assert_eq!(run(&bob, query).unwrap(), [""], "{query}");
    }
    assert_eq!(run(&bob, "SELECT secret INTO #copy FROM t; SELECT * FROM #copy;").unwrap(), [""]);
    for query in [
        "SELECT id FROM t WHERE secret > 'a'",
        "UPDATE t SET id = LENGTH(secret)",
        "SELECT a.id FROM t a JOIN t b ON a.secret = b.secret",
    ] {
        assert_eq!(code(run(&bob, query)), ace::AE_COLUMN_PERMISSION_DENIED, "{query}");
    }
    let mut table = open(&bob, "t");
    assert_eq!(code(table.evaluate_text(b"secret")), ace::AE_COLUMN_PERMISSION_DENIED);
    assert_eq!((table.get_raw(1), table.is_null(2)), (&b""[..], Ok(true)));
    assert_eq!(table.rows().unwrap().orders().count(), 0);
    let shown = table.visible_record().unwrap().into_owned();
    assert!(!shown.windows(6).any(|window| window == b"hidden"));

    table.rows().unwrap().set_record(&shown).unwrap();
    table.set(0, Input::Integer(2)).and_then(|()| table.rows()?.write_record()).unwrap();
    assert_eq!(run(&admin, "SELECT secret + note FROM t WHERE id = 2").unwrap(), ["hiddenhidden"]);
}

#[test]
fn a_dbfs_path_is_no_way_around_its_rights() {
    let (site, admin) = Site::new("CREATE TABLE seed (a CHAR(2)); EXECUTE PROCEDURE sp_CreateUser('bob', NULL, NULL);");
    let mut statement = admin.statement();
    statement.tables.table_type = apace_session::TableType::Cdx;
    statement.prepare(b"CREATE TABLE \"data/pay\" (a CHAR(2))").and_then(|()| statement.execute()).unwrap();
    let bob = site.log_in("bob").unwrap();
    assert_eq!(code(run(&bob, "DROP TABLE \"data/pay.dbf\"")), ace::AE_INVALID_OBJECT_NAME);
    run(&admin, "EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'TRUE')").unwrap();
    assert_eq!(code(run(&bob, "SELECT * FROM \"data/pay.dbf\"")), ace::AE_CANNOT_OPEN_DATABASE_TABLE);
}

#[test]
fn a_link_logs_in_by_a_hash_that_lapses_with_the_password() {
    let (far, far_admin) = Site::new(
        "CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (7); EXECUTE PROCEDURE sp_CreateUser('ann', 'tulip', NULL);",
    );
    let link = format!(
        "EXECUTE PROCEDURE sp_CreateLink('far', '{}', TRUE, FALSE, FALSE, 'ann', 'tulip')",
        far.file("app.add").display()
    );
    let (site, admin) = Site::new(&link);
    assert_eq!(run(&admin, "SELECT a FROM far.t").unwrap(), ["7"]);
    assert!(!fs::read_to_string(site.file(".app.add.security")).unwrap().contains("tulip"));
    run(&far_admin, "EXECUTE PROCEDURE sp_ModifyUserProperty('ann', 'USER_PASSWORD', 'rose')").unwrap();
    assert_eq!(code(run(&site.log_in("ADSSYS").unwrap(), "SELECT a FROM far.t")), ace::AE_LINK_ACTIVATION_FAILED);
}

#[test]
fn a_table_is_renamed_and_moved_with_its_files() {
    let (site, admin) = Site::new("CREATE TABLE t (a INTEGER PRIMARY KEY, m MEMO); INSERT INTO t VALUES (1, 'kept');");
    fs::create_dir(site.file("old")).unwrap();
    fs::write(site.file("v.adi"), "in the way").unwrap();
    assert_eq!(
        code(run(&admin, "EXECUTE PROCEDURE sp_RenameDDObject('t', 'v', 1, 0)")),
        ace::AE_DD_REQUEST_NOT_COMPLETED
    );
    assert!(site.file("t.adt").exists() && !site.file("v.adt").exists());
    run(&admin, "EXECUTE PROCEDURE sp_RenameDDObject('t', 'u', 1, 0); EXECUTE PROCEDURE sp_MoveDDObjectFile(1, 'u', 'old', NULL, NULL, 0);").unwrap();
    assert!(["old/u.adt", "old/u.adm", "old/u.adi"].iter().all(|name| site.file(name).exists()));
    assert_eq!(run(&admin, "SELECT m FROM u").unwrap(), ["kept"]);
    assert_eq!(code(run(&admin, "INSERT INTO u (a) VALUES (1)")), ace::AE_UPDATE_REFUSED);
}

#[test]
fn a_cascade_that_fails_late_is_taken_back() {
    let (_site, admin) = Site::new(
        "CREATE TABLE p (id INTEGER PRIMARY KEY, x INTEGER); CREATE TABLE c (pid INTEGER, most INTEGER); CREATE INDEX fk ON c (pid);
        INSERT INTO p VALUES (1, 1); INSERT INTO c VALUES (1, 9); INSERT INTO c VALUES (1, 2);
        EXECUTE PROCEDURE sp_ModifyTableProperty('c', 'TABLE_VALIDATION_EXPR', 'pid <= most', 'NO_VALIDATE', NULL);
        EXECUTE PROCEDURE sp_CreateReferentialIntegrity('r', 'p', 'c', 'fk', 1, 1, NULL, NULL, NULL);",
    );
    assert_eq!(code(run(&admin, "UPDATE p SET id = 5, x = 5")), ace::AE_RECORD_CONSTRAINT_VIOLATION);
    assert_eq!(run(&admin, "SELECT id + x FROM p UNION ALL SELECT pid FROM c").unwrap(), ["2", "1", "1"]);
}

#[test]
fn a_query_uses_the_ntx_files_that_the_dictionary_lists() {
    let (_site, admin) = Site::new("CREATE TABLE other (n INTEGER)");
    let mut script =
        "CREATE TABLE t (id NUMERIC(7,0), amount NUMERIC(8,2), name CHAR(8)); INSERT INTO t VALUES (1, -2, 'a');"
            .to_owned();
    for count in (0..15).map(|round| 1 << round) {
        script += &format!("INSERT INTO t SELECT id + {count}, (id - 9) * 0.25, CAST(id AS SQL_CHAR(8)) FROM t;");
    }
    let mut statement = admin.statement();
    statement.tables.set_table_type(ace::ADS_NTX as u16).unwrap();
    statement.prepare(script.as_bytes()).and_then(|()| statement.execute()).unwrap();
    let conditions = ["id = 20000", "amount BETWEEN -2 AND -0.5", "amount < -1.76", "name = '77'", "id IN (1, 32768)"];
    let queries = conditions.map(|condition| format!("SELECT id FROM t WHERE {condition}"));
    let scanned = queries.each_ref().map(|query| run(&admin, query).unwrap());
    run(&admin, "CREATE INDEX a ON t (id); CREATE INDEX b ON t (amount); CREATE INDEX c ON t (name)").unwrap();
    for (query, scanned) in queries.iter().zip(scanned) {
        statement.prepare(format!("SHOW PLAN FOR {query}").as_bytes()).unwrap();
        let mut plan = statement.execute().unwrap().unwrap();
        plan.rows().unwrap().go_bottom().unwrap();
        let operator = plan.field_named(b"Operator").unwrap();
        assert_eq!(plan.get_field(operator, Trim::Both).unwrap(), FieldText::Text(b"INDEX SCAN"), "{query}");
        assert!(!scanned.is_empty() && run(&admin, query).unwrap() == scanned, "{query}");
    }
}

#[test]
fn a_delete_cascade_that_fails_late_puts_its_rows_back() {
    // The first trigger's insert takes the place of a deleted row, and its memo's blocks.
    for body in ["", "INSERT INTO c (n, note) VALUES (9, 'a new memo');"] {
        let (_site, admin) = Site::new(&format!(
            "CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (id AUTOINC, pid INTEGER, n INTEGER, note MEMO);
            CREATE INDEX fk ON c (pid); INSERT INTO p VALUES (1);
            INSERT INTO c (pid, n, note) VALUES (1, 1, 'first'), (1, 2, NULL), (1, 3, 'third');
            EXECUTE PROCEDURE sp_CreateReferentialIntegrity('r', 'p', 'c', 'fk', 1, 1, NULL, NULL, NULL);
            CREATE TRIGGER g ON c BEFORE DELETE BEGIN
                IF (SELECT n FROM __old) = 1 THEN {body} RAISE stop(1, 'stop'); ENDIF; END;"
        ));
        let rows = "SELECT id * 10 + n FROM c WHERE pid = 1 ORDER BY 1";
        assert!(run(&admin, "DELETE FROM p").unwrap_err().detail().contains("stop"));
        assert_eq!(run(&admin, rows).unwrap(), ["11", "22", "33"]);
        assert_eq!(run(&admin, "SELECT note FROM c WHERE pid = 1 ORDER BY n").unwrap(), ["first", "", "third"]);
        assert_eq!(run(&admin, "DROP TRIGGER c.g; DELETE FROM p; SELECT n FROM c WHERE n < 9").unwrap(), [""; 0]);
    }
}

#[test]
fn a_cascade_is_taken_back_when_a_trigger_fails_after_a_childs_write() {
    let (_site, admin) = Site::new(
        "CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (pid INTEGER); CREATE INDEX fk ON c (pid);
        INSERT INTO p VALUES (1); INSERT INTO c VALUES (1), (1);
        EXECUTE PROCEDURE sp_CreateReferentialIntegrity('r', 'p', 'c', 'fk', 1, 1, NULL, NULL, NULL);
        CREATE TRIGGER u ON c AFTER UPDATE BEGIN RAISE stop(1, 'stop'); END;
        CREATE TRIGGER d ON c AFTER DELETE BEGIN RAISE stop(1, 'stop'); END;",
    );
    for change in ["UPDATE p SET id = 2", "DELETE FROM p"] {
        assert!(run(&admin, change).unwrap_err().detail().contains("stop"));
        assert_eq!(run(&admin, "SELECT id FROM p UNION ALL SELECT pid FROM c").unwrap(), ["1", "1", "1"], "{change}");
    }
}

#[test]
fn a_replicated_table_is_written_only_by_a_program_that_asks_for_the_local_server() {
    let site = Site(TempDir::new().unwrap());
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../../compat-tests/fixtures/dd-replicated");
    for file in fs::read_dir(fixture).unwrap().map(|file| file.unwrap()) {
        fs::copy(file.path(), site.0.path().join(file.file_name())).unwrap();
    }
    let server_types = ace::ADS_LOCAL_SERVER as u16;
    let local = Connection::open(ConnectOptions { server_types, ..options(site.file("app.add"), "ADSSYS") }).unwrap();
    run(&local, "INSERT INTO sent VALUES (1)").unwrap();
    let any = site.log_in("ADSSYS").unwrap();
    for write in ["INSERT INTO sent VALUES (2)", "UPDATE sent SET id = 2", "DELETE FROM sent"] {
        let error = run(&any, write).unwrap_err();
        assert!(error.detail().contains("subscription branch"), "{write}: {error}");
    }
    let others = "INSERT INTO resting VALUES (1); INSERT INTO plain VALUES (1); SELECT id FROM sent";
    assert_eq!(run(&any, others).unwrap(), ["1"]);
}
