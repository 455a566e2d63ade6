//! Orders against their rows.

use apace_session::TableType::{Adt, Cdx, Ntx};
use apace_session::{IndexOptions, OpenRequest, TableOptions, paths};
use apace_table::NewIndex;

use crate::shop::{ROWS, Shop, apace, files_in, fixture};

fn add_order(shop: &Shop, [tag, expression, condition, while_true]: [&str; 4], options: IndexOptions) {
    let name = paths::to_client(&shop.folder.path().join("t"));
    let table = TableOptions { table_type: shop.table_type, exclusive: true, ..Default::default() };
    let mut cursor = shop.connect().open_table(&OpenRequest { name: &name, alias: b"", options: table }).unwrap();
    let [tag, expression, condition, while_true] = [tag, expression, condition, while_true].map(str::as_bytes);
    let options = IndexOptions { is_compound: true, ..options };
    let new = NewIndex { file: "".as_ref(), tag, expression, condition, while_true, options };
    cursor.rows().unwrap().create_index(&new).unwrap();
    if options.is_custom {
        let id = cursor.rows().unwrap().orders().last().unwrap().id;
        let rows = cursor.rows().unwrap();
        rows.select_order(id).and_then(|()| rows.go_to_record(7)).and_then(|()| rows.add_custom_key()).unwrap();
    }
}

fn keys_of(shop: &Shop) -> Vec<(String, Vec<u32>)> {
    let orders = shop.open().rows().unwrap().all_orders().unwrap();
    let all = std::ops::Bound::Unbounded;
    orders
        .iter()
        .map(|order| (order.name().escape_ascii().to_string(), order.records_between(all, all).unwrap()))
        .collect()
}

#[test]
fn what_the_vendor_wrote_is_sound() {
    let names = [
        "idx-stock-adi",
        "idx-stock-cdx",
        "idx-stock-vfp",
        "shop-adt",
        "shop-cdx",
        "shop-vfp",
        "adt-binary-tag",
        "dd-shop",
        "dd-payroll",
    ];
    for folder in names.map(fixture) {
        let before = files_in(folder.path());
        apace(folder.path(), &["verify", "."]).says(0, &["Faults: 0. Unchecked: 0."]);
        apace(folder.path(), &["repair", "."]).says(0, &["Mended: 0. Losses: 0."]);
        assert!(files_in(folder.path()) == before && !folder.path().join("apace-originals").exists());
    }
}

#[test]
fn a_stale_index_has_missing_extra_and_wrong_keys() {
    for table_type in [Cdx, Adt] {
        let shop = Shop::new(table_type);
        add_order(&shop, ["RICH", "id", "n > 50", ""], IndexOptions { is_descending: true, ..Default::default() });
        let stale = shop.read(shop.names()[2]);
        shop.sql("UPDATE t SET name = 'other' WHERE id = 3; UPDATE t SET n = 0 WHERE id = 4; INSERT INTO t VALUES (41, 'new', 0, '')");
        let sound = keys_of(&shop);
        shop.write(shop.names()[2], &stale);
        let faults = [
            "order NAME, record 3, offset ",
            "should have \"other\"",
            "order RICH, record 4",
            "should have none",
            "its key \"new\" is missing",
            "Faults: 4.",
        ];
        shop.mend(&faults, &["Mended: 3. Losses: 0."]);
        assert_eq!(keys_of(&shop), sound);
    }
}

#[test]
fn unique_custom_and_partial_orders_keep_their_records() {
    let shop = Shop::new(Cdx);
    add_order(&shop, ["ONCE", "n", "", ""], IndexOptions { is_unique: true, ..Default::default() });
    add_order(&shop, ["OWN", "id", "", ""], IndexOptions { is_custom: true, ..Default::default() });
    add_order(&shop, ["SOME", "id", "", "id < 4"], IndexOptions::default());
    shop.sql("UPDATE t SET n = 5 WHERE id = 1");
    shop.run(&["verify", "t.dbf"]).says(1, &["order SOME, record 4", "Faults: 37."]);
    shop.run(&["verify", "t.dbf", "--partial", "some"]).says(0, &["order ONCE: it lacks 1 keys"]);
    shop.put("t.dbf", shop.offset(2, Some(0)), b"    99");
    shop.run(&["repair", "t.dbf", "--partial", "some"]).says(0, &["Mended: 2."]);
    assert_eq!(keys_of(&shop)[3..], [("OWN".into(), vec![7]), ("SOME".into(), vec![1, 3, 2])]);
}

#[test]
fn a_ruined_tree_is_built_anew() {
    for table_type in [Cdx, Ntx, Adt] {
        let shop = Shop::new(table_type);
        let name = shop.names()[2];
        let path = shop.folder.path().join(name);
        let tags =
            apace_storage::index::IndexFile::open(&apace_storage::Files, &path, Default::default()).unwrap().tags();
        let header = tags.unwrap()[0].header_offset() as usize;
        shop.put(name, header + 1024, &[0xee; 1024]);
        shop.put(name, header + if table_type == Ntx { 4 } else { 0 }, &[0xee; 4]);
        shop.mend(&["a page is missing"], &["built anew, with 40 keys", "Losses: 0."]);
    }
}

#[test]
fn tags_outlive_their_directory() {
    for table_type in [Cdx, Adt] {
        let shop = Shop::new(table_type);
        let sound = keys_of(&shop);
        shop.put(shop.names()[2], 0, &[0xee; 1024]);
        shop.mend(&["is no ADI, CDX"], &["built anew, with 2 orders", "order TAG2: the name of the order of "]);
        assert!(keys_of(&shop).iter().map(|order| &order.1).eq(sound.iter().map(|order| &order.1)));
    }
}

#[test]
fn an_index_file_is_found_by_its_name_or_by_the_flag() {
    let shop = Shop::new(Ntx);
    std::fs::rename(shop.folder.path().join("tid.ntx"), shop.folder.path().join("byid.ntx")).unwrap();
    shop.write("other.dbf", &shop.read("t.dbf"));
    shop.put("t.dbf", shop.offset(ROWS, Some(0)), b"    99");
    shop.run(&["verify", "t.dbf"]).says(0, &[]);
    shop.run(&["verify", "t.dbf", "--index", "byid.ntx"]).says(1, &["byid.ntx, order byid, record 40"]);
    shop.put("t.dbf", shop.offset(1, Some(1)), b"?");
    shop.run(&["verify", "t.dbf"]).says(1, &["t.ntx, order t, record 1"]);
}

#[test]
fn keys_of_another_language_are_no_fault_and_are_not_rebuilt() {
    let shop = Shop::new(Ntx);
    shop.sql("UPDATE t SET name = 'z~' WHERE id = 1; UPDATE t SET name = 'zz' WHERE id = 2");
    shop.run(&["repair", "."]).says(0, &[]);
    let swap = |from: &[u8], to: &[u8]| {
        for name in ["t.dbf", "t.ntx"] {
            shop.change(name, |bytes| {
                let places: Vec<_> = (0..bytes.len() - 2).filter(|&at| bytes[at..].starts_with(from)).collect();
                places.into_iter().for_each(|at| bytes[at..at + 2].copy_from_slice(to));
            });
        }
    };
    swap(b"z~", b"z!");
    shop.run(&["repair", "."]).says(2, &["sorted by another language", "Mended: 0."]);
    swap(b"z!", b"za");
    shop.run(&["verify", "."]).says(1, &["keys are out of order"]);
}

#[test]
fn the_keys_that_a_broken_tree_lacks_do_not_choose_the_settings() {
    let shop = Shop::new(Cdx);
    shop.sql("UPDATE t SET name = 'a' + TRIM(name)");
    add_order(&shop, ["SOME", "name", "name = 'a'", ""], IndexOptions::default());
    shop.change("t.cdx", |bytes| bytes.truncate(bytes.len() - 1100));
    shop.mend(&["order SOME", "the file ends within a page"], &["Losses: 0."]);
    assert_eq!(keys_of(&shop)[2].1.len(), ROWS);
}

#[test]
fn a_binary_index_is_checked_and_mended() {
    let folder = fixture("adt-binary-tag");
    let (index, connection) = (folder.path().join("b.adi"), crate::shop::connect(folder.path(), Adt));
    let stale = std::fs::read(&index).unwrap();
    crate::shop::sql(&connection, "DELETE FROM b").unwrap();
    drop(connection);
    apace(folder.path(), &["verify", "."]).says(0, &[]);
    std::fs::write(&index, stale).unwrap();
    apace(folder.path(), &["verify", "."]).says(1, &["order DEL", "it is deleted, and not marked so"]);
    apace(folder.path(), &["repair", "."]).says(0, &["order DEL"]);
}
