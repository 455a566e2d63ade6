//! Locks as another process meets them, and what other readers see of a write.

use std::ops::Range;
use std::thread;

use apace_columns::{Input, Source, TableScan};
use apace_storage::{Disk, FileSystem, Sharing};
use apace_table::{Cursor, TableType};

use crate::stock::{Stock, TYPES, change, set, text};

const TOP: u64 = 0x7fff_fffe;

/// A descriptor of its own conflicts with ours as another process's would.
fn is_locked(stock: &Stock, byte: u64) -> bool {
    !Disk.open(&stock.path(), Sharing::Shared).unwrap().try_lock(&(byte..byte + 1)).unwrap()
}

fn assert_holds(stock: &Stock, Range { start, end }: Range<u64>) {
    assert_eq!([start - 1, start, end - 1, end].map(|byte| is_locked(stock, byte)), [false, true, true, false]);
}

#[test]
fn locks_are_on_the_vendors_bytes() {
    let cdx =
        if cfg!(windows) { (0x4000_0000 + 98 + 17, 0x4000_0000..0x7fff_ffff) } else { (TOP - 2, TOP - TOP / 18..TOP) };
    let expected = [(1_000_000_002, 1_000_000_001..2_000_000_001), cdx, (TOP - 2, TOP - TOP / 12..TOP + 1)];
    for (table_type, (second_record, table)) in TYPES.into_iter().zip(expected) {
        let stock = Stock::new(table_type);
        let mut cursor = stock.open(Sharing::Shared);
        cursor.lock_record(2).unwrap();
        assert_holds(&stock, second_record..second_record + 1);
        cursor.lock_table().unwrap();
        assert_holds(&stock, table);
        cursor.unlock_table().unwrap();
        assert!(!is_locked(&stock, second_record));
    }
}

#[test]
fn another_process_with_a_table_lock_refuses_changes_at_once() {
    let stock = Stock::new(TableType::Vfp);
    let (mut cursor, other) = (stock.open(Sharing::Shared), Disk.open(&stock.path(), Sharing::Shared).unwrap());
    assert!(other.try_lock(&(TOP - TOP / 12..TOP + 1)).unwrap());
    assert_eq!(set(&mut cursor, 0, "x").unwrap_err().code(), 5035);
    assert_eq!(cursor.append_record().unwrap_err().code(), 1024);
}

#[test]
fn appends_from_several_threads_all_arrive() {
    for table_type in TYPES {
        let stock = Stock::new(table_type);
        let names = |writer| (0..200).map(move |nth| format!("{writer}-{nth}"));
        let write = |writer| {
            let mut cursor = stock.open(Sharing::Shared);
            names(writer)
                .for_each(|name| cursor.append_record().and_then(|()| change(&mut cursor, &name, &name)).unwrap());
        };
        thread::scope(|scope| (0..4).for_each(|writer| _ = scope.spawn(move || write(writer))));
        let mut found = stock.rows().split_off(3);
        let mut expected: Vec<_> = (0..4).flat_map(names).map(|name| format!(" {name}|{name}")).collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected);
    }
}

#[test]
fn a_write_reaches_a_cursor_that_has_read_ahead() {
    let stock = Stock::new(TableType::Cdx);
    let mut writer = stock.open(Sharing::Exclusive);
    (0..100).for_each(|_| writer.append_record().unwrap());
    // The batches of an exclusive table never expire.
    let mut reader = Cursor::for_table(writer.table().unwrap().clone(), true).unwrap();
    for number in 2..100 {
        writer.go_to_record(number).unwrap();
        if number > 50 {
            change(&mut writer, "new", "").unwrap();
        }
        reader.skip(1).unwrap();
        assert_eq!(text(&mut reader, 0) == "new", number > 50);
    }
}

#[test]
fn the_column_cache_follows_the_writes_of_an_exclusive_holder() {
    let stock = Stock::new(TableType::Cdx);
    let mut cursor = stock.open(Sharing::Exclusive);
    let file = cursor.table().unwrap().file().clone();
    let live_rows = || {
        let (scan, mut count) = (TableScan::new(&file, file.layout(), vec![(0, Input::Field(0))], true).unwrap(), 0);
        scan.run(0, &mut |batch| {
            count += batch.selection.map_or(scan.rows() as usize, |live| live.count());
            Ok(())
        })
        .unwrap();
        count
    };
    assert_eq!(live_rows(), 2);
    cursor.set_deleted(true).and_then(|()| cursor.write_record()).unwrap();
    assert_eq!(live_rows(), 1);
    cursor.recall_all().unwrap();
    assert_eq!(live_rows(), 3);
}
