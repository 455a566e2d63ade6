//! The cache never gives a stale answer, whatever another program does to the file.

use std::fs;
use std::io::{self, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use apace_storage::{Interceptor, RawFile, Sharing, TableFile};
use apace_table::{Catalog, Table};

use crate::support::{Field, Folder, rows};

const FIELDS: [Field; 2] = [("A", b'N', 2, 0), ("B", b'N', 2, 0)];
const ROWS: usize = 40_000;
const TOTALS: &str = "SELECT COUNT(*), SUM(a), SUM(b) FROM t";

fn ones() -> Folder {
    let folder = Folder::new();
    folder.write("t", &FIELDS, vec!["  1 1"; ROWS]);
    folder
}

fn settle() {
    std::thread::sleep(Duration::from_millis(2100));
}

#[test]
fn sees_each_update_in_place_at_once() {
    let folder = ones();
    for value in 2..50 {
        folder.patch("t", SeekFrom::End(-2), format!("{value:2}").as_bytes());
        assert_eq!(folder.row(TOTALS), format!("40000|40000|{}", 39_999 + value));
    }
}

#[test]
fn sees_an_update_that_keeps_size_header_and_time_of_a_settled_file() {
    let folder = ones();
    settle();
    assert_eq!(folder.row("SELECT SUM(a) FROM t"), "40000");
    let modified = fs::metadata(folder.file("t")).unwrap().modified().unwrap();
    folder.patch("t", SeekFrom::End(-5), b"  5 7");
    fs::File::options().write(true).open(folder.file("t")).unwrap().set_modified(modified).unwrap();
    settle();
    assert_eq!(folder.row("SELECT SUM(b) FROM t"), "40006");
    assert_eq!(folder.row(TOTALS), "40000|40004|40006");
}

#[test]
fn sees_appends_deletions_truncation_and_a_new_structure() {
    let folder = ones();
    assert_eq!(folder.row(TOTALS), "40000|40000|40000");
    folder.patch("t", SeekFrom::End(0), b"  2 3");
    assert_eq!(folder.row(TOTALS), "40001|40002|40003");
    folder.patch("t", SeekFrom::End(-5), b"*");
    assert_eq!(folder.row(TOTALS), "40000|40000|40000");
    folder.write("t", &FIELDS, ["  1 1"]);
    assert_eq!(folder.row(TOTALS), "1|1|1");
    folder.write("t", &[("B", b'N', 3, 0), ("A", b'C', 1, 0)], ["  1 1"]);
    assert_eq!(folder.row("SELECT b, a + 'x' FROM t"), "1|1x");
}

/// Counts the large reads, and spoils the last record of one of them as a racing write would.
#[derive(Clone)]
struct Watched {
    path: std::path::PathBuf,
    reads: Arc<AtomicUsize>,
    torn_read: usize,
}

impl Interceptor for Watched {
    fn read_at(&self, file: &dyn RawFile, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let length = file.read_at(offset, buffer)?;
        if offset > 64 && length > 10_000 && self.reads.fetch_add(1, Ordering::Relaxed) == self.torn_read {
            buffer[length - 1] = b'9';
        }
        Ok(length)
    }
}

impl Catalog for Watched {
    fn open_table(&self, _: &[u8]) -> apace_value::Result<Table> {
        Table::over(TableFile::open_on(self, &self.path, Sharing::Shared)?, Default::default())
    }
}

impl Watched {
    /// The totals, and whether they took any read.
    fn totals(&self) -> (String, bool) {
        let before = self.reads.load(Ordering::Relaxed);
        let options =
            apace_sql::Options { show_deleted: true, date_format: Default::default(), collation: Default::default() };
        let totals = rows(apace_sql::execute(TOTALS.as_bytes(), self, &options).unwrap().cursor.unwrap()).concat();
        (totals, self.reads.load(Ordering::Relaxed) > before)
    }
}

#[test]
fn a_torn_read_is_read_again() {
    for torn_read in 0..9 {
        let folder = ones();
        let watched = Watched { path: folder.file("t"), reads: Arc::default(), torn_read };
        assert_eq!([watched.totals().0, watched.totals().0], ["40000|40000|40000"; 2]);
    }
}

#[test]
fn only_a_trusted_stamp_saves_the_read() {
    let folder = ones();
    let watched = Watched { path: folder.file("t"), reads: Arc::default(), torn_read: usize::MAX };
    let has_stamps = watched.open_table(b"t").unwrap().file().stamp().unwrap().is_some();
    settle();
    assert_eq!([watched.totals().1, watched.totals().1], [true, !has_stamps]);
    folder.patch("t", SeekFrom::End(-1), b"1");
    assert!(watched.totals().1);
}
