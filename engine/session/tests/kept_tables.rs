//! A statement keeps its tables open between runs. That must never show in an answer, or be in anyone's way.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::time::Duration;

use apace_session::{ConnectOptions, Connection, FieldText, Input, Statement, TableOptions, TableType, Trim, paths};
use apace_storage::{Interceptor, RawFile, Sharing, TableFile, journal_path};
use tempfile::TempDir;

const EXTENSIONS: [&str; 3] = ["dbf", "fpt", "cdx"];
const FIND_SEVEN: &str = "SELECT note FROM t WHERE id = 7";

type Change<'a> = &'a dyn Fn(&Path);

#[derive(Clone)]
struct WithoutWriteAccess;

impl Interceptor for WithoutWriteAccess {
    fn is_writable(&self, _: &dyn RawFile) -> bool {
        false
    }
}

fn connect(folder: &Path) -> Statement {
    let tables = TableOptions { table_type: TableType::Cdx, ..Default::default() };
    let options = ConnectOptions { path: paths::to_client(folder), tables, ..Default::default() };
    Connection::open(options).unwrap().statement()
}

/// The first column.
fn run(statement: &mut Statement, text: &str) -> Vec<String> {
    statement.prepare(text.as_bytes()).unwrap();
    let (Some(mut cursor), mut values) = (statement.execute().unwrap(), Vec::new()) else { return Vec::new() };
    while !cursor.is_at_eof() {
        let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(0, Trim::Both).unwrap();
        values.push(String::from_utf8_lossy(text).into_owned());
        cursor.rows().unwrap().skip(1).unwrap();
    }
    values
}

fn open_files(folder: &Path) -> usize {
    let targets = fs::read_dir("/proc/self/fd").unwrap().flatten().flat_map(|entry| entry.path().read_link());
    targets.filter(|target| target.starts_with(folder)).count()
}

fn copy(from: &Path, to: &Path, extensions: &[&str]) {
    fs::create_dir_all(to).unwrap();
    for name in extensions.iter().map(|extension| format!("t.{extension}")) {
        fs::copy(from.join(&name), to.join(&name)).unwrap();
    }
}

/// The old files stay whole, as they do for whoever has them open.
fn replace(from: &Path, folder: &Path, extensions: &[&str]) {
    copy(from, &folder.join("new"), extensions);
    for name in extensions.iter().map(|extension| format!("t.{extension}")) {
        fs::rename(folder.join("new").join(&name), folder.join(&name)).unwrap();
    }
}

/// One test, since all idle files give way at once, and files take two seconds to settle.
#[test]
fn kept_tables_follow_every_change_and_give_way() {
    let top = TempDir::new().unwrap();
    let at = |name: &str| top.path().canonicalize().unwrap().join(name);
    let [first, moved, reworded] = ["first", "moved", "reworded"].map(at);
    fs::create_dir(&first).unwrap();
    // Enough rows for the index to be worth opening.
    let doubling = "INSERT INTO t (id) SELECT 0 FROM t;".repeat(14);
    let setup = "CREATE TABLE t (id INTEGER, note MEMO); INSERT INTO t VALUES (7, 'seven'), (8, 'eight');";
    run(&mut connect(&first), &format!("{setup} {doubling} CREATE INDEX id ON t (id)"));
    copy(&first, &moved, &EXTENSIONS);
    run(&mut connect(&moved), "UPDATE t SET id = 15 - id WHERE id > 0");
    copy(&first, &reworded, &EXTENSIONS);
    run(&mut connect(&reworded), "UPDATE t SET note = 'SEVEN' WHERE id = 7");

    let by_another = |text: &'static str| move |folder: &Path| _ = run(&mut connect(folder), text);
    let renamed_away = |folder: &Path| {
        fs::rename(folder, folder.with_extension("old")).unwrap();
        copy(&moved, folder, &EXTENSIONS);
    };
    let changes: [(Change, &str); 8] = [
        (&|_| {}, "seven"),
        (&|folder| copy(&moved, folder, &EXTENSIONS), "eight"),
        (&|folder| replace(&moved, folder, &EXTENSIONS), "eight"),
        (&|folder| replace(&reworded, folder, &["fpt"]), "SEVEN"),
        (&renamed_away, "eight"),
        (&by_another("UPDATE t SET id = 15 - id WHERE id > 0"), "eight"),
        (&by_another("ALTER TABLE t ADD COLUMN more CHAR(3) POSITION 1"), "seven"),
        (
            &by_another("DROP TABLE t; CREATE TABLE t (note CHAR(3), id INTEGER); INSERT INTO t VALUES ('new', 7)"),
            "new",
        ),
    ];
    let folders: Vec<_> = (0..changes.len()).map(|nth| at(&nth.to_string())).collect();
    let others = ["index", "renamed", "written"].map(at);
    folders.iter().chain(&others).for_each(|folder| copy(&first, folder, &EXTENSIONS));
    std::thread::sleep(Duration::from_millis(2100));

    let keeping = |folder: &Path| {
        let mut statement = connect(folder);
        (0..2).for_each(|_| assert_eq!(run(&mut statement, FIND_SEVEN), ["seven"]));
        assert_eq!(open_files(folder), EXTENSIONS.len());
        statement
    };
    for (folder, (change, note)) in folders.iter().zip(changes) {
        let mut statement = keeping(folder);
        change(folder);
        assert_eq!(run(&mut statement, FIND_SEVEN), [note], "{}", folder.display());
        drop(statement);
        assert_eq!(open_files(folder), 0);
    }

    // This index points to a row that has another value, so a statement that uses it finds nothing.
    let mut statement = keeping(&at("index"));
    replace(&moved, &at("index"), &["cdx"]);
    assert_eq!(run(&mut statement, FIND_SEVEN), [""; 0]);

    let (_statement, folder) = (keeping(&at("renamed")), at("renamed"));
    let [new, old] = ["t", "old"].map(|stem| EXTENSIONS.map(|extension| folder.join(stem).with_extension(extension)));
    new.iter().zip(&old).for_each(|(from, to)| fs::rename(from, to).unwrap());
    assert_eq!(TableFile::open(&old[0], Sharing::Shared).unwrap().paths(), old[..2]);

    let mut statement = keeping(&at("written"));
    let mut cursor = statement.execute().unwrap().unwrap();
    cursor.set(0, Input::String(b"changed")).and_then(|()| cursor.rows()?.write_record()).unwrap();
    assert!(journal_path(&at("written/t.dbf")).exists());
    drop(cursor);
    assert_eq!((open_files(&at("written")), journal_path(&at("written/t.dbf")).exists()), (0, false));

    let _statement = keeping(&first);
    let read_only = TableFile::open_on(&WithoutWriteAccess, &first.join("t.dbf"), Sharing::Shared).unwrap();
    assert_eq!(read_only.check_writable().unwrap_err().code(), apace_value::ace::AE_TABLE_READONLY);
    drop(read_only);

    let mut statement = keeping(&first);
    run(&mut statement, "SELECT 1 FROM system.iota");
    assert_eq!(open_files(&first), 0);
    let mut statement = keeping(&first);
    apace_session::close_idle_files();
    assert_eq!(open_files(&first), 0);
    apace_storage::set_trust_in_stamps(false);
    run(&mut statement, FIND_SEVEN);
    assert_eq!(open_files(&first), 0);
}
