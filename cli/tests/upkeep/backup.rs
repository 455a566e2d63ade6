//! What a backup copies, and what it will not replace.

use std::fs;
use std::path::Path;

use apace_session::TableType::{Adt, Ntx};
use tempfile::TempDir;

use crate::shop::{Shop, apace, connect, files_in, sql};

#[test]
fn a_table_comes_with_its_memos_and_indexes() {
    let shop = Shop::new(Ntx);
    let sound = files_in(shop.folder.path());
    shop.write("other.txt", b"");
    shop.run(&["backup", "t.dbf", "copy"]).says(0, &["Tables: 1. Files: 4."]);
    let mut copied = files_in(&shop.folder.path().join("copy"));
    let list = copied.remove(Path::new("apace-backup.txt")).unwrap();
    assert_eq!(list, b"Apace backup, version 1\nt.dbf\nt.dbt\nt.ntx\ntid.ntx\n");
    assert!(copied == sound);
}

#[test]
fn only_an_earlier_backup_is_replaced_and_only_by_force() {
    let shop = Shop::new(Adt);
    let back_up = |more: &[&str]| shop.run(&[&["backup", "t.adt"], more].concat());
    back_up(&["copy"]).says(0, &[]);
    shop.sql("DELETE FROM t WHERE id = 1");
    back_up(&["copy"]).says(2, &["--force"]);
    assert_ne!(shop.read("copy/t.adt"), shop.read("t.adt"));
    back_up(&["copy", "--force"]).says(0, &[]);
    assert_eq!(shop.read("copy/t.adt"), shop.read("t.adt"));
    shop.write("copy/letter.txt", b"");
    back_up(&["copy", "--force"]).says(2, &["letter.txt, which is no part"]);
    back_up(&["t.adm", "--force"]).says(2, &["is no backup"]);
    back_up(&[".", "--force"]).says(2, &["one within the other"]);
    shop.run(&["backup", ".", "inner"]).says(2, &["one within the other"]);
    assert_eq!(fs::read_dir(shop.folder.path()).unwrap().count(), 4);
}

#[test]
fn a_backup_that_fails_leaves_nothing() {
    let shop = Shop::new(Adt);
    shop.write(".t.adt.apace", &[b'x'; 600]);
    shop.run(&["backup", "t.adt", "copy"]).says(2, &["apace repair"]);
    assert!(fs::read_dir(shop.folder.path()).unwrap().all(|entry| entry.unwrap().path().is_file()));
}

#[test]
fn a_dictionary_comes_with_its_security_and_its_tables_elsewhere() {
    let folder = TempDir::new().unwrap();
    let dictionary = folder.path().join("site/app/shop.add");
    fs::create_dir_all(folder.path().join("site/data")).unwrap();
    apace_dictionary::Dictionary::create(&dictionary, b"", b"secret").unwrap();
    let log_in = |path: &Path, password: &[u8]| {
        let (path, user) = (apace_session::paths::to_client(path), b"ADSSYS".to_vec());
        apace_session::Connection::open(apace_session::ConnectOptions {
            path,
            user,
            password: password.into(),
            ..Default::default()
        })
    };
    sql(&connect(&folder.path().join("site/data"), Adt), "CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (5)")
        .unwrap();
    sql(
        &log_in(&dictionary, b"secret").unwrap(),
        "EXECUTE PROCEDURE sp_AddTableToDatabase('t', '../data/t.adt', 3, 1, '', '')",
    )
    .unwrap();
    apace(folder.path(), &["backup", "site/app/shop.add", "copy"]).says(0, &["Tables: 2."]);
    fs::remove_dir_all(folder.path().join("site")).unwrap();
    let copy = folder.path().join("copy/app/shop.add");
    assert_eq!(sql(&log_in(&copy, b"secret").unwrap(), "SELECT id FROM t").unwrap(), ["5"]);
    assert!(log_in(&copy, b"wrong").is_err());
}
