//! Checks and backups beside programs that write.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use apace_session::TableType::{Adt, Cdx};
use tempfile::TempDir;

use crate::shop::{ROWS, Shop, apace, connect, sql};

/// Stops the writers, also when an assertion fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn appends_that_are_under_way_are_no_fault_and_are_not_copied() {
    for table_type in [Cdx, Adt] {
        let (shop, copies) = (Shop::new(table_type), TempDir::new().unwrap());
        let (mut appender, connection) = (shop.open(), shop.connect());
        appender.rows().unwrap().append_record().unwrap();
        sql(&connection, "BEGIN TRANSACTION; INSERT INTO t VALUES (50, 'a', 1, 'b'); UPDATE t SET n = 0 WHERE id = 1")
            .unwrap();
        shop.run(&["verify", "."]).says(0, &[]);
        shop.run(&["backup", ".", copies.path().to_str().unwrap()]).says(0, &[]);
        apace(copies.path(), &["verify", "."]).says(0, &[]);
        assert_eq!(
            sql(&connect(copies.path(), table_type), "SELECT n FROM t WHERE NOT DELETED()").unwrap(),
            ["100"; ROWS]
        );
        sql(&connection, "COMMIT").unwrap();
        assert_eq!(shop.sql("SELECT note FROM t WHERE id = 50"), ["b"]);
    }
}

#[test]
fn busy_writers_raise_no_alarm_and_each_backup_has_whole_transactions() {
    let rounds = std::env::var("APACE_TEST_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    for table_type in [Cdx, Adt] {
        let (shop, copies, is_over) = (Shop::new(table_type), TempDir::new().unwrap(), AtomicBool::new(false));
        shop.sql("CREATE TABLE bank (n NUMERIC(8,0)); INSERT INTO bank VALUES (0); CREATE TABLE log (n NUMERIC(8,0), m MEMO)");
        let write = |script: &dyn Fn(usize, String) -> String| {
            let connection = shop.connect();
            for round in (0..).take_while(|_| !is_over.load(Relaxed)) {
                sql(&connection, &script(round, "x".repeat(1 + round * 37 % 900))).unwrap();
            }
        };
        let transfer = |round, text| {
            let take =
                format!("UPDATE t SET n = n - 1, name = 'n{round}', note = '{text}' WHERE id = {}", 1 + round % 20);
            format!("BEGIN TRANSACTION; {take}; INSERT INTO log VALUES (0, 'a'); UPDATE bank SET n = n + 1; COMMIT")
        };
        let churn = |round, text| {
            let (id, old) = (100 + round, 95 + round);
            format!(
                "INSERT INTO t VALUES ({id}, 'c{round}', 0, '{text}'); UPDATE t SET note = '{text}' WHERE id = 30; DELETE FROM t WHERE id = {old}"
            )
        };
        let mut totals = Vec::new();
        thread::scope(|scope| {
            let _stop = Stop(&is_over);
            scope.spawn(|| write(&transfer));
            scope.spawn(|| write(&churn));
            while totals.len() < rounds {
                shop.run(&["verify", "."]).says(0, &[]);
                shop.run(&["backup", ".", copies.path().to_str().unwrap(), "--force"]).says(0, &[]);
                apace(copies.path(), &["verify", "."]).says(0, &[]);
                let copy = connect(copies.path(), table_type);
                let number = |query| sql(&copy, query).unwrap()[0].parse::<i64>().unwrap();
                let banked = number("SELECT n FROM bank");
                assert_eq!(number("SELECT SUM(n) FROM t") + banked, 100 * ROWS as i64);
                assert_eq!(number("SELECT COUNT(*) FROM log WHERE n = 0 AND m = 'a'"), banked);
                totals.push(banked);
            }
        });
        assert!(totals.first() < totals.last());
    }
}

#[test]
fn a_table_that_is_open_exclusively_is_neither_checked_nor_copied() {
    let shop = Shop::new(Cdx);
    let _alone =
        apace_storage::TableFile::open(&shop.folder.path().join("t.dbf"), apace_storage::Sharing::Exclusive).unwrap();
    shop.run(&["verify", "t.dbf"]).says(2, &["unchecked: t.dbf"]);
    shop.run(&["backup", "t.dbf", "copy"]).says(2, &["t.dbf"]);
}
