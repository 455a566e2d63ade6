//! Writing tables: faults, refusals, locks and freshness. The recorded cases cover the answers to each call.

mod adt;
mod faults;
mod refusals;
mod sharing;
mod stock;

use apace_storage::Sharing;
use apace_table::{FieldChanges, TableType};
use apace_value::DateFormat;

use crate::stock::{ROWS, Stock, change};

#[test]
fn a_pack_or_a_restructure_can_change_the_memo_block_size() {
    let stock = Stock::new(TableType::Cdx);
    let block_size = || stock.open(Sharing::Shared).table().unwrap().file().memo_block_size().unwrap();
    let mut cursor = stock.open(Sharing::Exclusive);
    cursor.pack(100).unwrap();
    cursor.append_record().and_then(|()| change(&mut cursor, "cog", "four")).unwrap();
    drop(cursor);
    assert_eq!(block_size(), 100);
    let changes = FieldChanges { memo_size: 2, ..FieldChanges::default() };
    stock.open(Sharing::Exclusive).restructure(changes, &DateFormat::default()).unwrap();
    assert_eq!(block_size(), 1024);
    assert_eq!(stock.rows(), [ROWS[0], ROWS[2], " cog|four"]);
}
