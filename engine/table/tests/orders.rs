//! What the recorded cases cannot show of index orders: key ranges, refusals, callbacks and undoing.

use std::cell::RefCell;
use std::fs;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use apace_expr::Value;
use apace_storage::Sharing;
use apace_table::{
    Counted, Cursor, IndexOptions, NewIndex, OpenOptions, OrderId, Table, TableType, design_table, parse_fields,
    set_progress_callback,
};
use apace_value::{Result, ace};
use tempfile::TempDir;

const COMPOUND: IndexOptions = IndexOptions {
    collation: None,
    is_compound: true,
    is_unique: false,
    is_descending: false,
    is_custom: false,
    is_candidate: false,
    page_size: 0,
};

struct Parts(TempDir, TableType);

impl Parts {
    /// Records 1 to 4 hold 30, 10, 40 and 20.
    fn new(table_type: TableType) -> Self {
        let parts = Self(tempfile::tempdir().unwrap(), table_type);
        let design = design_table(parts.options(), parse_fields(b"QTY,N,4,0").unwrap(), 0).unwrap();
        let table = Table::create(&parts.path("dbf"), &design, parts.options()).unwrap();
        let mut cursor = Cursor::for_table(table, true).unwrap();
        [30, 10, 40, 20].into_iter().for_each(|quantity| add(&mut cursor, quantity).unwrap());
        parts
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.0.path().join("parts").with_extension(extension)
    }

    fn options(&self) -> OpenOptions {
        OpenOptions { table_type: self.1, sharing: Sharing::Shared, ..OpenOptions::default() }
    }

    fn open(&self) -> Cursor {
        Cursor::for_table(Table::open(&self.path("dbf"), self.options()).unwrap(), true).unwrap()
    }
}

fn add(cursor: &mut Cursor, quantity: i64) -> Result<()> {
    cursor.append_record()?;
    cursor.set_value(0, &Value::integer(quantity))?;
    cursor.write_record()
}

fn index(cursor: &mut Cursor, file: &str, options: IndexOptions) -> Result<OrderId> {
    let (file, tag, expression) = (Path::new(file), b"QTY", b"ABS(QTY)");
    cursor.create_index(&NewIndex { file, tag, expression, condition: b"", while_true: b"", options })
}

fn key_count(cursor: &mut Cursor, order: OrderId) -> u32 {
    cursor.select_order(order).unwrap();
    let count = cursor.key_count(Counted::All).unwrap();
    cursor.select_natural_order();
    count
}

#[test]
fn a_key_range_rises_whatever_the_direction() {
    for (table_type, is_descending) in
        [TableType::Cdx, TableType::Ntx].map(|kind| [(kind, false), (kind, true)]).concat()
    {
        let parts = Parts::new(table_type);
        let mut cursor = parts.open();
        index(&mut cursor, "", IndexOptions { is_descending, is_compound: table_type == TableType::Cdx, ..COMPOUND })
            .unwrap();
        let order = &cursor.orders().next().unwrap().order;
        let [low, high] = [20, 40].map(Value::integer);
        assert_eq!(order.records_between(Included(&low), Excluded(&high)).unwrap(), [4, 1]);
        assert_eq!(order.records_between(Excluded(&low), Unbounded).unwrap(), [1, 3]);
        assert_eq!(order.rows_between(Unbounded, Included(&low), 4).unwrap(), [0b1010]);
    }
}

#[test]
fn an_index_that_cannot_follow_stops_writes_and_not_reads() {
    const TAG: usize = 1536;
    let changes: [(usize, &[u8], &str); 5] = [
        (TAG + 512, b"UDF", "UDF"),
        (TAG + 494, b"GENERAL", "collation GENERAL"),
        (TAG + 14, &[0x70], "full-text"),
        (TAG + 15, &[5], "binary"),
        (0, &[0xff; 4], "damaged"),
    ];
    for (offset, patch, reason) in changes {
        let parts = Parts::new(TableType::Cdx);
        index(&mut parts.open(), "", COMPOUND).unwrap();
        let mut bytes = fs::read(parts.path("cdx")).unwrap();
        bytes[offset..][..patch.len()].copy_from_slice(patch);
        fs::write(parts.path("cdx"), bytes).unwrap();

        let mut cursor = parts.open();
        let refusal = add(&mut cursor, 50).unwrap_err();
        assert!(refusal.code() == ace::AE_TABLE_READONLY && refusal.detail().contains(reason), "{refusal}");
        cursor.go_bottom().unwrap();
        assert_eq!(cursor.record().unwrap(), b"   20");
    }
}

#[test]
fn a_cancelled_build_leaves_no_file() {
    let parts = Parts::new(TableType::Cdx);
    set_progress_callback(Some(Rc::new(|percent| percent == 100)));
    assert_eq!(index(&mut parts.open(), "", COMPOUND).unwrap_err().code(), ace::AE_INDEX_BUILD_CANCELLED);
    assert!(!parts.path("cdx").exists());
}

#[test]
fn a_refusal_by_one_file_takes_back_the_keys_of_another() {
    let parts = Parts::new(TableType::Vfp);
    let mut cursor = parts.open();
    let plain = index(&mut cursor, "", COMPOUND).unwrap();
    index(&mut cursor, "other", IndexOptions { is_candidate: true, ..COMPOUND }).unwrap();
    assert_eq!(add(&mut cursor, 10).unwrap_err().code(), ace::AE_UPDATE_REFUSED);
    cursor.set_value(0, &Value::integer(11)).unwrap();
    assert_eq!(key_count(&mut cursor, plain), 5);
}

#[test]
fn a_cursor_maintains_a_structural_order_made_after_it_opened() {
    let parts = Parts::new(TableType::Cdx);
    let (mut writer, mut maker) = (parts.open(), parts.open());
    add(&mut writer, 50).unwrap();
    let order = index(&mut maker, "", COMPOUND).unwrap();
    assert_eq!(key_count(&mut maker, order), 5);
    add(&mut writer, 60).unwrap();
    assert_eq!(key_count(&mut maker, order), 6);
}

#[test]
fn a_shared_build_of_a_structural_order_keeps_writers_out() {
    let parts = Parts::new(TableType::Cdx);
    let (mut builder, writer) = (parts.open(), Rc::new(RefCell::new((parts.open(), Vec::new()))));
    let inner = writer.clone();
    set_progress_callback(Some(Rc::new(move |_| {
        let (cursor, outcomes) = &mut *inner.borrow_mut();
        outcomes.push(cursor.set_value(0, &Value::integer(99)).map_err(|error| error.code()));
        false
    })));
    index(&mut builder, "", COMPOUND).unwrap();
    set_progress_callback(None);
    let (cursor, outcomes) = &mut *writer.borrow_mut();
    assert!(!outcomes.is_empty() && outcomes.iter().all(|outcome| *outcome == Err(ace::AE_LOCK_FAILED)));
    add(cursor, 5).unwrap();
}
