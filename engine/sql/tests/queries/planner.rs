//! An index changes how rows are found, and never which.

use std::path::Path;

use apace_table::{Catalog, Cursor, IndexOptions, NewIndex};

use crate::support::Folder;

const ROWS: u64 = 36_000;

/// The same rows in `plain`, and in `indexed` with an order on each field.
fn twins() -> Folder {
    let mut folder = Folder::new();
    let record = |id: u64| {
        let random = id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
        let (flag, name) = (if id.is_multiple_of(5) { '*' } else { ' ' }, format!("n{}", random % 3000));
        let (amount, day) = (
            format!("{:.2}", (random % 9000) as f64 / 100.0 - 1.0),
            format!("{}0{}15", 1900 + random % 120, 1 + random % 7),
        );
        let is_blank = random.is_multiple_of(401);
        format!("{flag}{id:6}{name:6}{:>7}{:8}", if is_blank { "" } else { &amount }, if is_blank { "" } else { &day })
    };
    for table in ["plain", "indexed"] {
        folder.write(
            table,
            &[("ID", b'N', 6, 0), ("NAME", b'C', 6, 0), ("AMT", b'N', 7, 2), ("DAY", b'D', 8, 0)],
            (1..=ROWS).map(record),
        );
    }
    folder.open.sharing = apace_storage::Sharing::Exclusive;
    let mut cursor = Cursor::for_table(folder.open_table(b"indexed").unwrap(), true).unwrap();
    for (tag, expression, is_descending) in
        [("ID", "ID", false), ("NAME", "NAME+DTOS(DAY)", false), ("AMT", "AMT", false), ("DAY", "DAY", true)]
    {
        let options = IndexOptions { is_compound: true, is_descending, ..Default::default() };
        let index = NewIndex {
            file: Path::new(""),
            tag: tag.as_bytes(),
            expression: expression.as_bytes(),
            condition: b"",
            while_true: b"",
            options,
        };
        cursor.create_index(&index).unwrap();
    }
    folder.open.sharing = Default::default();
    folder
}

#[test]
fn an_index_finds_the_rows_that_a_scan_finds() {
    let folder = twins();
    let conditions = [
        "id = 17001",
        "id = 17000",
        "id = 1.5",
        "17003 > id AND id >= 16990.5",
        "id IN (36000, 1, 2, 99999)",
        "id BETWEEN 9 AND 3",
        "id > 35990",
        "amt = 0",
        "amt < -0.985",
        "amt BETWEEN -0.015 AND 0.015",
        "amt > 88.9e0",
        "name = 'n12'",
        "name = 'n12      '",
        "name = 'n1234567'",
        "name LIKE 'n29_9%'",
        "name > 'n998'",
        "name <= 'n0z'",
        "day = '1950-03-15'",
        "day < '1901-01-01'",
        "day >= '2019-02-15' AND amt > 40",
    ];
    let mut queries: Vec<String> = conditions
        .iter()
        .flat_map(|condition| {
            ["*", "COUNT(*), SUM(amt)"].map(|columns| format!("SELECT {columns} FROM # WHERE {condition}"))
        })
        .collect();
    queries.extend(
        [
            "TOP 40 * FROM # ORDER BY amt",
            "TOP 9 START AT 3 id FROM # ORDER BY amt DESC",
            "TOP 3 id FROM # WHERE name <> 'n5' ORDER BY id DESC",
        ]
        .map(|rest| format!("SELECT {rest}")),
    );
    queries.push("SELECT a.id, b.name FROM # a, # b WHERE b.id = a.id AND a.id = 77".into());
    for query in queries {
        let plan = folder.row(&format!("SHOW PLAN FOR {}", query.replace('#', "indexed")));
        assert!(plan.contains("INDEX SCAN") && !plan.contains("TABLE SCAN"), "{plan}");
        assert_eq!(folder.rows(&query.replace('#', "indexed")), folder.rows(&query.replace('#', "plain")), "{query}");
    }
}

#[test]
fn plans() {
    let folder = twins();
    let script = "SHOW PLAN FOR
        SELECT * FROM indexed WHERE id = 5;
        SELECT COUNT(*) FROM indexed WHERE id > 5;
        SELECT TOP 3 a.name, SUM(b.amt) FROM indexed a JOIN plain b ON b.day = a.day LEFT JOIN plain c ON c.id < a.id WHERE a.id < 9 GROUP BY a.name ORDER BY 2";
    insta::assert_snapshot!(folder.row(script));
}
