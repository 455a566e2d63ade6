//! Tables that can be read but not written, and those that are encrypted.

use std::fs;

use apace_storage::{Disk, Sharing};
use apace_table::TableType;

use crate::stock::{Stock, set, text};

fn altered(alter: impl FnOnce(&mut Vec<u8>)) -> Stock {
    let stock = Stock::new(TableType::Ntx);
    let mut bytes = fs::read(stock.path()).unwrap();
    alter(&mut bytes);
    fs::write(stock.path(), bytes).unwrap();
    stock
}

fn assert_refused(stock: &Stock, code: u32, reason: &str) {
    let (before, mut cursor) = (stock.files(), stock.open(Sharing::Exclusive));
    assert_eq!(text(&mut cursor, 0), "bolt");
    for outcome in
        [cursor.append_record(), set(&mut cursor, 0, "x"), cursor.set_deleted(true), cursor.pack(0), cursor.zap()]
    {
        let error = outcome.unwrap_err();
        assert!(error.code() == code && error.detail().contains(reason), "{error}");
    }
    drop(cursor);
    assert_eq!(stock.files(), before);
}

#[test]
fn a_malformed_table_is_left_alone() {
    assert_refused(&altered(|bytes| bytes.truncate(bytes.len() - 5)), 7016, "cut short");
    assert_refused(&altered(|bytes| bytes.extend([7; 100])), 7016, "no records");
    assert_refused(&altered(|bytes| bytes[10] -= 1), 7016, "misstates");
}

#[test]
fn another_dialect_is_left_alone() {
    assert_refused(&altered(|bytes| bytes[0] = 0x8b), 5072, "only dBase III");
}

#[test]
fn a_damaged_memo_file_is_left_alone() {
    let stock = altered(|_| {});
    fs::write(stock.path().with_extension("dbt"), [0x7f; 3000]).unwrap();
    assert_refused(&stock, 7072, "far past its end");
}

#[test]
fn a_flagged_index_that_would_not_follow_stops_writes_while_it_is_there() {
    let stock = altered(|bytes| bytes[28] = 1);
    let index = stock.path().with_extension("mdx");
    fs::write(&index, b"keys").unwrap();
    assert_refused(&stock, 5072, "t.mdx");
    fs::remove_file(index).unwrap();
    stock.open(Sharing::Shared).append_record().unwrap();
}

#[test]
fn an_encrypted_table_does_not_open() {
    let whole = |version| altered(move |bytes| bytes[0] = version);
    let some_records = altered(|bytes| bytes[12..22].copy_from_slice(b"\x02gV\x83(f\xd5\xac\xc5\xfa"));
    for stock in [whole(0x87), whole(0xf8), some_records] {
        assert_eq!(stock.open_on(&Disk, Sharing::Shared).err().unwrap().code(), 5098);
    }
}
