//! No bytes in an ADT or its ADM make a reader, a scan or a writer panic, and a scan gives what the cursor gives.

use std::fs;
use std::sync::Arc;

use apace_columns::{Input as Scanned, Source, TableScan, cell_value, lane_type};
use apace_expr::Value;
use apace_storage::Cell;
use apace_table::{Cursor, Input, OpenOptions, Table, TableType, design_table, parse_fields};
use apace_value::DateFormat;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use tempfile::TempDir;

use crate::any_bytes::{byte, read_every_way, seeded};

const FIELDS: &[u8] =
    b"M,Memo;C,Char,2;K,CIChar,3;V,VarCharFox,3;W,VarBinaryFox,2;R,Raw,2;N,Numeric,5,1;G,Numeric,14,2;\
    I,Integer;S,ShortInt;X,Double,2;Y,Money;L,Logical;D,Date;T,Time;Z,TimeStamp;A,AutoInc;RV,RowVersion;MT,ModTime;\
    B,Binary;NC,NChar,2;NV,NVarChar,2;NM,NMemo;O,VarChar,7";

fn options() -> OpenOptions {
    OpenOptions { table_type: TableType::Adt, ..OpenOptions::default() }
}

/// A table of every type whose rows are NULL but for `changes`.
fn table_with(rows: usize, changes: &[(Index, u8)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let (path, design) =
        (folder.path().join("t.adt"), design_table(options(), parse_fields(FIELDS).unwrap(), 0).unwrap());
    let mut record = Table::create(&path, &design, options()).unwrap().layout().blank_record();
    record[0] = 4;
    let mut records = record.repeat(rows);
    for (at, byte) in changes {
        records[at.index(rows * record.len())] = *byte;
    }
    fs::write(&path, [fs::read(&path).unwrap(), records].concat()).unwrap();
    folder
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_damaged_table_is_used_or_refused_by_name(
        changes in vec((any::<Index>(), byte()), 0..300),
        in_header in vec((prop_oneof![16..92usize, 356..368usize, 529..541usize, 1129..1141usize], byte()), 0..3),
        in_memos in vec((prop_oneof![0..32usize, 1024..1056usize], byte()), 0..4),
    ) {
        let folder = table_with(3, &changes);
        for (name, damage) in [("t.adt", in_header), ("t.adm", in_memos)] {
            let mut bytes = fs::read(folder.path().join(name)).unwrap();
            damage.into_iter().for_each(|(at, byte)| bytes[at] = byte);
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        match Table::open(&folder.path().join("t.adt"), options()).and_then(|table| Cursor::for_table(table, true)) {
            Err(error) => prop_assert!(error.detail().contains("t.adt"), "{error}"),
            Ok(mut cursor) => {
                let write = |cursor: &mut Cursor| {
                    cursor.set(0, Input::Field(b"a memo of three blocks"), &DateFormat::default())?;
                    cursor.write_record().inspect_err(|_| _ = cursor.cancel_update())
                };
                for number in 1..=3 {
                    _ = cursor.go_to_record(number);
                    (0..cursor.layout().fields.len()).for_each(|field| read_every_way(&mut cursor, field));
                    _ = write(&mut cursor).and_then(|()| cursor.set_deleted(true));
                    _ = cursor.append_record().and_then(|()| write(&mut cursor));
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    /// With enough changes, a chunk's texts outgrow their dictionary.
    #[test]
    fn a_scan_gives_each_cells_value(changes in vec((any::<Index>(), byte()), 0..60_000)) {
        let folder = table_with(1500, &changes);
        let table = Table::open(&folder.path().join("t.adt"), options()).unwrap();
        let (file, layout) = (table.file(), table.layout());
        let inputs = (0..layout.fields.len()).map(|field| (field, Scanned::Field(field))).collect();
        let mut records = vec![0; 1500 * layout.record_length];
        file.read_records(0, &mut records).unwrap();
        let mut live: Vec<_> = records.chunks(layout.record_length).filter(|record| !layout.is_deleted(record)).collect();
        live.reverse();
        Arc::new(TableScan::new(file, layout, inputs, false).unwrap()).run(0, &mut |batch| {
            for row in batch.selected_rows() {
                let record = live.pop().unwrap();
                for (slot, field) in layout.fields.iter().enumerate().filter(|(_, field)| field.name != b"O") {
                    let (cell, ty) = (field.cell(record), lane_type(field));
                    let meaningless = if cell == Cell::Blank { ty.value_of(0) } else { Value::Null };
                    let expected = cell_value(field, ty, cell)?.unwrap_or(meaningless);
                    assert_eq!(batch.column(slot).value(row as usize), expected, "{field:?}: {:?}", field.bytes(record));
                }
            }
            Ok(())
        }).unwrap();
        prop_assert!(live.is_empty());
    }
}
