//! Each kind of damage to rows and memos is named, and mended.

use apace_session::TableType::{Adt, Cdx, Ntx};

use crate::shop::{ROWS, Shop, note};

const NOTE: Option<usize> = Some(3);

#[test]
fn a_wrong_count_is_corrected() {
    for (table_type, at) in [(Cdx, 4), (Adt, 24)] {
        let shop = Shop::new(table_type);
        shop.put(shop.names()[0], at, &[7]);
        shop.mend(&[&format!("offset {at}: the header counts 7 records, and the file holds 40")], &["Losses: 0"]);
        assert_eq!(shop.sql("SELECT id FROM t").len(), ROWS);
    }
}

#[test]
fn a_table_that_is_cut_off_loses_its_last_records_and_their_keys() {
    for table_type in [Cdx, Ntx, Adt] {
        let shop = Shop::new(table_type);
        let end = shop.offset(39, None);
        shop.change(shop.names()[0], |bytes| bytes.truncate(end + 9));
        let faults = [&format!("record 39, offset {end}: it is cut off after 9"), "and the table has no such record"];
        shop.mend(&faults, &["Records 39 to 40 are gone", "These 9 bytes are dropped", "built anew, with 38 keys"]);
        assert_eq!(shop.sql("INSERT INTO t (id) VALUES (99); SELECT id FROM t WHERE id > 37"), ["38", "99"]);
    }
}

#[test]
fn bad_cells_and_flags_are_named_and_a_flood_is_counted() {
    let shop = Shop::new(Cdx);
    (1..=25).for_each(|record| shop.put("t.dbf", shop.offset(record, Some(2)), b"\x1b[2J"));
    shop.put("t.dbf", shop.offset(30, None), b"x");
    shop.put("t.dbf", shop.offset(31, Some(2)), b"********");
    let faults = [r#"holds "\x1b[2J 100""#, "(and 15 more of this kind)", "flag is 0x78", "note: ", "Faults: 26."];
    shop.mend(&faults, &["The field is empty now", "Mended: 1. Losses: 25."]);
    assert_eq!(shop.sql("SELECT SUM(n) FROM t"), ["1400"]);
    assert_eq!(String::from_utf8(shop.read("apace-originals/t.dbf.1/repair.txt")).unwrap().lines().count(), 26);
}

#[test]
fn a_memo_file_that_is_cut_off_keeps_what_it_has() {
    for table_type in [Cdx, Ntx, Adt] {
        let shop = Shop::new(table_type);
        shop.change(shop.names()[1], |bytes| {
            bytes.truncate(bytes.windows(8).position(|own| own == b"note 39.").unwrap() + 17)
        });
        shop.mend(&["record 39", "is cut short", "record 40", "where no value starts"], &["Losses: 2."]);
        assert_eq!(shop.sql("SELECT note FROM t WHERE id > 37"), [&note(38), "note 39. note 39.", ""]);
    }
}

#[test]
fn memos_that_share_blocks_are_parted() {
    for (table_type, width) in [(Cdx, 10), (Ntx, 10), (Adt, 9)] {
        let shop = Shop::new(table_type);
        let address = shop.read(shop.names()[0])[shop.offset(2, NOTE)..][..width].to_vec();
        shop.put(shop.names()[0], shop.offset(5, NOTE), &address);
        shop.mend(&["record 5", "shares its bytes with field", "of record 2"], &["its own copy"]);
        let notes = shop.sql("UPDATE t SET note = 'new' WHERE id = 5; SELECT note FROM t WHERE id IN (2, 5)");
        assert_eq!(notes, [&note(2), "new"]);
    }
}

#[test]
fn a_memo_header_that_offers_used_blocks_is_corrected() {
    for (table_type, block) in [(Cdx, [0, 0, 0, 9]), (Ntx, [2, 0, 0, 0]), (Adt, [0, 0, 2, 9])] {
        let shop = Shop::new(table_type);
        shop.put(shop.names()[1], 0, &block);
        shop.mend(&["blocks that the header takes for free"], &["Losses: 0"]);
        let notes = shop.sql("INSERT INTO t (id, note) VALUES (41, 'new'); SELECT note FROM t");
        assert_eq!(notes, (1..=ROWS).map(note).chain(["new".into()]).collect::<Vec<_>>());
    }
}

#[test]
fn a_missing_memo_file_is_replaced_only_on_request() {
    for table_type in [Cdx, Adt] {
        let shop = Shop::new(table_type);
        std::fs::remove_file(shop.folder.path().join(shop.names()[1])).unwrap();
        shop.run(&["repair", "."]).says(1, &["is missing", "Losses: 0"]);
        shop.run(&["repair", ".", "--new-memo-file"]).says(0, &["Losses: 41"]);
        assert_eq!(shop.sql("UPDATE t SET note = 'a' WHERE id = 1; SELECT note FROM t WHERE id < 3"), ["a", ""]);
    }
}

#[test]
fn a_broken_list_of_free_rows_is_made_anew() {
    for (link, fault) in [(5, "runs in a circle"), (0, "not on the list"), (200, "names record 200, of 40")] {
        let shop = Shop::new(Adt);
        shop.sql("DELETE FROM t WHERE id = 3; DELETE FROM t WHERE id = 5");
        shop.run(&["verify", "."]).says(0, &[]);
        shop.put("t.adt", shop.offset(5, None) + 1, &[link]);
        shop.mend(&[fault], &["Losses: 0"]);
        let size = shop.read("t.adt").len();
        shop.sql("INSERT INTO t (id) VALUES (98); INSERT INTO t (id) VALUES (99)");
        assert_eq!(shop.read("t.adt").len(), size);
    }
}

#[test]
fn a_damaged_journal_is_dropped() {
    let shop = Shop::new(Cdx);
    shop.write(".t.dbf.apace", &[b'x'; 600]);
    shop.mend(&[".t.dbf.apace is damaged at offset 0"], &["It is dropped"]);
    assert_eq!(shop.sql("UPDATE t SET id = 77 WHERE id = 1; SELECT n FROM t WHERE id = 77"), ["100"]);
}

#[test]
fn random_damage_ends_in_a_sound_table() {
    let mut random = fastrand::Rng::with_seed(7);
    for table_type in [Cdx, Ntx, Adt] {
        let shop = Shop::new(table_type);
        let (sound, first_record) = (crate::shop::files_in(shop.folder.path()), shop.offset(1, None));
        for _ in 0..12 {
            sound.iter().for_each(|(name, bytes)| shop.write(name.to_str().unwrap(), bytes));
            // The headers that say what the files hold stay whole.
            for (name, spared) in
                shop.names().into_iter().zip([first_record, 16, if table_type == Ntx { 1024 } else { 0 }])
            {
                shop.change(name, |bytes| {
                    let at = random.usize(spared..bytes.len());
                    let is_header = spared == 0
                        && (at < 2560 || bytes[at / 512 * 512..][..512].iter().filter(|&&byte| byte != 0).count() < 40);
                    let end = if is_header {
                        at
                    } else {
                        (at + random.usize(1..200)).min(at / 512 * 512 + 512).min(bytes.len())
                    };
                    random.fill(&mut bytes[at..end]);
                });
            }
            shop.run(&["repair", "."]).says(0, &["Faults left: 0"]);
            shop.sql("SELECT note FROM t");
        }
    }
}

#[test]
fn an_adt_has_no_day_after_the_calendar_and_no_hour_after_midnight() {
    let shop = Shop::new(Adt);
    shop.sql(
        "DROP TABLE t; CREATE TABLE t (d DATE, h TIME, s TIMESTAMP, v VARCHAR(5)); INSERT INTO t (v) VALUES ('a')",
    );
    shop.put("t.adt", shop.offset(1, Some(0)), &[0x77; 23]);
    shop.mend(&["field d", "field h", "field s", "field v"], &["Losses: 4."]);
}

#[test]
fn a_chain_of_free_blocks_must_stay_in_the_file() {
    let shop = Shop::new(Adt);
    shop.put("t.adm", 1028, &[0, 0, 1, 0]);
    shop.mend(&["a chain of free blocks leaves the file"], &["Losses: 0."]);
}

#[test]
fn sectors_that_were_never_written_are_found() {
    let shop = Shop::new(Cdx);
    shop.put("t.dbf", shop.offset(20, None), &vec![0; shop.offset(22, None) - shop.offset(20, None)]);
    shop.put("t.fpt", 512, &[0; 8]);
    shop.mend(&["record 21, ", "all its bytes are 0", "where no value starts"], &["It is blank now"]);
}

#[test]
fn a_counter_that_is_behind_is_raised() {
    let shop = Shop::new(Adt);
    shop.sql("CREATE TABLE c (id AUTOINC, n INTEGER); INSERT INTO c (n) SELECT id FROM t");
    shop.put("c.adt", 80, &[2]);
    shop.run(&["repair", "c.adt"]).says(0, &["has 40, and its counter would give 2 next"]);
    assert_eq!(shop.sql("INSERT INTO c (n) VALUES (0); SELECT id FROM c WHERE n = 0"), ["41"]);
}
