//! A repair that stops at any of its writes can be run again. `cli/tests/upkeep` has the kinds of damage.

use std::path::Path;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};

use apace_session::upkeep::{Hints, repair, verify};
use apace_session::{ConnectOptions, Connection, FieldText, TableOptions, TableType, Trim, paths};
use apace_storage::{Interceptor, RawFile, with_file_system};
use tempfile::TempDir;

static WRITES_LEFT: AtomicIsize = AtomicIsize::new(0);

#[derive(Clone)]
struct Stopping;

impl Interceptor for Stopping {
    fn write_at(&self, file: &dyn RawFile, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        if WRITES_LEFT.fetch_sub(1, Relaxed) > 0 {
            file.write_at(offset, bytes)
        } else {
            Err(io::Error::other("stopped"))
        }
    }
}

/// The first column of the last statement's rows.
fn run(folder: &Path, table_type: TableType, text: &str) -> Vec<String> {
    let (path, tables) = (paths::to_client(folder), TableOptions { table_type, ..Default::default() });
    let mut statement = Connection::open(ConnectOptions { path, tables, ..Default::default() }).unwrap().statement();
    statement.prepare(text.as_bytes()).unwrap();
    let (Some(mut cursor), mut values) = (statement.execute().unwrap(), Vec::new()) else { return Vec::new() };
    while !cursor.is_at_eof() {
        let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(0, Trim::Both).unwrap();
        values.push(String::from_utf8_lossy(text).into_owned());
        cursor.rows().unwrap().skip(1).unwrap();
    }
    values
}

#[test]
fn a_second_repair_finishes_one_that_was_stopped() {
    for (table_type, names) in
        [(TableType::Cdx, ["t.dbf", "t.fpt", "t.cdx"]), (TableType::Adt, ["t.adt", "t.adm", "t.adi"])]
    {
        let sound = TempDir::new().unwrap();
        let script = "CREATE TABLE t (id NUMERIC(6,0), note MEMO); CREATE INDEX id ON t (id);
            INSERT INTO t VALUES (1, 'first'), (2, 'second'), (3, 'third, cut here'), (4, 'fourth'), (5, 'fifth')";
        run(sound.path(), table_type, script);
        let [mut rows, mut memos, index] = names.map(|name| fs::read(sound.path().join(name)).unwrap());
        rows.truncate(rows.len() - 4);
        memos.truncate(memos.windows(5).position(|own| own == b" here").unwrap());
        memos[..4].fill(0);
        let damaged = [rows, memos, index];
        for writes in 0.. {
            let folder = TempDir::new().unwrap();
            let (path, hints) = (folder.path(), Hints::default());
            names.iter().zip(&damaged).for_each(|(name, bytes)| fs::write(path.join(name), bytes).unwrap());
            WRITES_LEFT.store(writes, Relaxed);
            let first = with_file_system(&Stopping, || repair(path, &hints, Default::default(), &())).unwrap();
            assert!(names.map(|name| fs::read(first.originals[0].join(name)).unwrap()) == damaged);
            let was_stopped = WRITES_LEFT.load(Relaxed) < 0;
            assert_eq!(first.left.0.is_empty(), !was_stopped, "{:?}", first.left);
            repair(path, &hints, Default::default(), &()).unwrap();
            assert!(verify(path, &hints, &()).unwrap().is_sound());
            assert_eq!(run(path, table_type, "SELECT note FROM t WHERE id > 0"), ["first", "second", "third, cut", ""]);
            if !was_stopped {
                assert!(writes > 5);
                break;
            }
        }
    }
}
