//! The cursor against a plain list of the rows that it should visit.

use apace_table::{Cursor, RowSet};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::any_bytes::seeded;
use crate::build::{Folder, dbf};

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn skips_follow_the_row_set(
        rows in vec((any::<bool>(), any::<bool>(), 0..4u8), 1..300),
        kind in 0..3,
        shows_deleted: bool,
        skips in vec((prop_oneof![Just(1), Just(-1), -70..70], 1..60), 1..12),
    ) {
        let record = |(row, &(is_deleted, ..)): (usize, &(bool, bool, u8))| {
            format!("{}{row:3}", if is_deleted { '*' } else { ' ' })
        };
        let records: Vec<_> = rows.iter().enumerate().map(record).collect();
        let folder = Folder::with(&dbf(3, &[("ROW", b'N', 3, 0, 0)], &records));

        let mut members: Vec<u32> = (0..rows.len() as u32).filter(|&row| kind == 0 || rows[row as usize].1).collect();
        let set = match kind {
            0 => RowSet::All,
            1 => {
                let mut words = vec![0; rows.len().div_ceil(64)];
                members.iter().for_each(|&row| words[row as usize / 64] |= 1 << (row % 64));
                RowSet::Bitmap(words)
            }
            _ => {
                members.sort_by_key(|&row| rows[row as usize].2);
                RowSet::Ordered(members.clone())
            }
        };
        let mut cursor = Cursor::live(folder.table().unwrap(), vec![(b"r".to_vec(), 0)], set).unwrap();
        prop_assert_eq!(cursor.record_count() as usize, members.len());
        members.retain(|&row| shows_deleted || !rows[row as usize].0);
        cursor.set_show_deleted(shows_deleted);
        prop_assert_eq!(cursor.visible_record_count().unwrap() as usize, members.len());

        cursor.go_bof().unwrap();
        let (mut index, end) = (-1, members.len() as i32);
        for (step, times) in skips {
            for _ in 0..times {
                cursor.skip(step).unwrap();
                index = (index + step).clamp(-1, end);
                prop_assert_eq!((cursor.is_at_bof(), cursor.is_at_eof()), (index == -1, index == end));
                if let Some(&row) = members.get(index as usize) {
                    prop_assert_eq!((cursor.record_number(), cursor.get_long(0).unwrap()), (row + 1, row as i32));
                }
            }
            if (0..end).contains(&index) {
                prop_assert_eq!(cursor.visible_record_number().unwrap() as i32, index + 1);
                let bookmark = cursor.record_number();
                cursor.go_top().unwrap();
                cursor.go_to_record(bookmark).unwrap();
            }
        }
    }
}
