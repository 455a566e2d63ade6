//! Changes that must be whole or absent after any fault.

use apace_session::{Cursor, FieldChanges, TableType};
use apace_value::Result;

use crate::shop::{Shop, TABLES, add, name, set};

#[derive(Clone, Copy, PartialEq)]
pub enum Promise {
    /// Nothing is promised of a power failure while it runs.
    SurvivesKill,
    SurvivesPowerLoss,
}

#[derive(Clone, Copy)]
pub struct Workload {
    /// The flag says whether to open the tables exclusively.
    pub run: fn(&Shop, bool) -> Result<()>,
    pub promise: Promise,
    /// Whether an error may come after the change has been made.
    pub may_fail_late: bool,
    pub can_share: bool,
}

const fn write(run: fn(&Shop, bool) -> Result<()>) -> Workload {
    Workload { run, promise: Promise::SurvivesKill, may_fail_late: false, can_share: true }
}

const fn rebuild(promise: Promise, run: fn(&Shop, bool) -> Result<()>) -> Workload {
    Workload { run, promise, may_fail_late: true, can_share: false }
}

fn items(shop: &Shop, exclusive: bool, number: u32) -> Result<Cursor> {
    let mut cursor = shop.open(&shop.connect(false)?, TABLES[0], exclusive)?;
    cursor.rows()?.go_to_record(number).map(|()| cursor)
}

fn delete(cursor: &mut Cursor, is_deleted: bool) -> Result<()> {
    let rows = cursor.rows()?;
    rows.set_deleted(is_deleted).and_then(|()| rows.write_record()).inspect_err(|_| _ = rows.cancel_update())
}

/// Its key splits pages in every format.
pub const APPEND: Workload =
    write(|shop, exclusive| add(&mut items(shop, exclusive, 1)?, [&name(SPLITTING), "new", "a new note"]));
const SPLITTING: u32 = 100;

pub const UPDATE: Workload =
    write(|shop, exclusive| set(&mut items(shop, exclusive, 3)?, [&name(SPLITTING), "up", &"longer ".repeat(200)]));

pub const MEMO_IN_PLACE: Workload =
    write(|shop, exclusive| set(&mut items(shop, exclusive, 4)?, ["", "", &"shorter ".repeat(60)]));

pub const DELETE: Workload = write(|shop, exclusive| delete(&mut items(shop, exclusive, 5)?, true));

pub const RECALL: Workload = write(|shop, exclusive| {
    let mut cursor = items(shop, exclusive, 1)?;
    if !exclusive {
        cursor.rows()?.lock_record(2)?;
    }
    cursor.rows()?.go_to_record(2)?;
    delete(&mut cursor, false)
});

fn transfer(shop: &Shop, exclusive: bool, commits: bool) -> Result<()> {
    let connection = shop.connect(true)?;
    let [items, sales] = TABLES.map(|table| shop.open(&connection, table, exclusive));
    let (mut items, mut sales) = (items?, sales?);
    connection.transactions().begin_explicitly();
    set(&mut items, [&name(SPLITTING), "", "changed"])?;
    add(&mut sales, [&name(101), "sold", "a sale"])?;
    sales.rows()?.go_to_record(1)?;
    delete(&mut sales, true)?;
    if commits { connection.transactions().commit() } else { connection.transactions().roll_back() }
}

pub const COMMIT: Workload =
    Workload { promise: Promise::SurvivesPowerLoss, ..write(|shop, exclusive| transfer(shop, exclusive, true)) };

pub const ROLLBACK: Workload = write(|shop, exclusive| transfer(shop, exclusive, false));

pub const PACK: Workload = rebuild(Promise::SurvivesPowerLoss, |shop, _| items(shop, true, 1)?.rows()?.pack(0));

pub const ZAP: Workload = rebuild(Promise::SurvivesKill, |shop, _| items(shop, true, 1)?.rows()?.zap());

pub const REINDEX: Workload = rebuild(Promise::SurvivesKill, |shop, _| items(shop, true, 1)?.rows()?.reindex(0));

pub const REPLACE_ORDER: Workload =
    rebuild(Promise::SurvivesKill, |shop, _| shop.create_order(&mut items(shop, true, 1)?, TABLES[0], "NAME"));

/// An NTX does not follow a restructure.
pub const RESTRUCTURE: Workload = rebuild(Promise::SurvivesPowerLoss, |shop, _| {
    let change: &[u8] = if shop.table_type == TableType::Ntx { b"" } else { b"CODE,KIND,Char,1" };
    let changes = FieldChanges { add: b"MORE,Char,30", change, ..Default::default() };
    let name = apace_session::paths::to_client(&shop.path_of(TABLES[0]));
    shop.connect(false)?.restructure_table(&name, shop.options(true), changes)
});
