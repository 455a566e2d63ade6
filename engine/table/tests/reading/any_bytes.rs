//! No bytes make the reader panic.

use apace_table::{Cursor, Trim};
use apace_value::DateFormat;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::build::{Column, Folder, dbf};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Mostly bytes that mean something in a field.
pub fn byte() -> impl Strategy<Value = u8> {
    prop_oneof![any::<u8>(), select(&b"\0\0\x01\xff\x80\x7f 0199.-e"[..])]
}

fn column() -> impl Strategy<Value = Column> {
    let usual = b"C\x05N\x2dL\x01D\x08V\x03Q\x01I\x04+\x04O\x08B\x08Y\x08@\x08T\x08M\x0aM\x04W\x04\x1a\x03\x1b\x05\x1c\x040\x01";
    let shapes: Vec<_> = usual.chunks(2).map(|pair| (pair[0], pair[1])).collect();
    (select(shapes), byte(), 0..16u8)
        .prop_map(|((letter, length), decimals, flags)| ("F", letter, length, decimals, flags))
}

pub fn read_every_way(cursor: &mut Cursor, field: usize) {
    let dates = DateFormat::default();
    let _ = cursor.get_field(field, Trim::Both, &dates);
    let _ = cursor.get_field_wide(field, Trim::Both, &dates);
    let _ = cursor.get_string(field, Trim::None);
    let _ = cursor.get_binary(field, 1);
    let _ = (cursor.get_long(field), cursor.get_money(field), cursor.get_double(field), cursor.get_julian(field));
    let _ = (cursor.is_null(field), cursor.is_empty(field), cursor.data_length(field));
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_file_is_read_or_refused_by_name(
        version in select(&[0x03u8, 0x83, 0x8b, 0x8c, 0xf5, 0x32][..]),
        columns in vec(column(), 0..5),
        data in vec(byte(), 200),
        memos in vec(byte(), 0..40),
        damage in vec((any::<Index>(), byte()), 0..3),
    ) {
        let length = 1 + columns.iter().map(|column| usize::from(column.2)).sum::<usize>();
        let mut bytes = dbf(version, &columns, &data.chunks_exact(length).collect::<Vec<_>>());
        let header_length = usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
        for (at, byte) in damage {
            bytes[at.index(header_length)] = byte;
        }
        match Folder::with(&bytes).and("t.fpt", &memos.repeat(30)).table() {
            Err(error) => prop_assert!(error.detail().contains("t.dbf"), "{error}"),
            Ok(table) => {
                let mut cursor = Cursor::for_table(table, true).unwrap();
                for _ in 0..cursor.record_count() {
                    (0..cursor.layout().fields.len()).for_each(|field| read_every_way(&mut cursor, field));
                    cursor.skip(1).unwrap();
                }
                prop_assert!(cursor.is_at_eof());
            }
        }
    }
}
