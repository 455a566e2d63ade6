//! What we accept beyond the vendor, and how bad SQL is refused.

use apace_table::TextMode;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::Folder;

fn digits() -> Folder {
    let folder = Folder::new();
    folder.write(
        "t",
        &[("N", b'N', 1, 0), ("LIMIT", b'C', 1, 0)],
        (1..=9).map(|n| format!(" {n}{}", ["a", "b"][n % 2])),
    );
    folder
}

#[test]
fn limit_and_offset_apply_last() {
    let folder = digits();
    assert_eq!(folder.rows("SELECT n FROM t.dbf LIMIT 2 OFFSET 3"), ["4", "5"]);
    assert_eq!(folder.rows("SELECT t.n FROM t.dbf ORDER BY n DESC LIMIT 2 OFFSET 1"), ["8", "7"]);
    assert_eq!(folder.rows("SELECT TOP 3 n FROM t LIMIT 5 OFFSET 2"), ["3"]);
    assert_eq!(folder.rows("SELECT n FROM t WHERE n > 8 UNION ALL SELECT n FROM t LIMIT 2"), ["9", "1"]);
    assert_eq!(folder.rows("SELECT limit, COUNT(*) FROM t GROUP BY limit LIMIT 1"), ["a|4"]);
    assert!(folder.rows("SELECT n FROM t ORDER BY n LIMIT 0").is_empty());
    assert!(folder.rows("SELECT n FROM t LIMIT 99999999999999999999999 OFFSET 99999999999999999999999").is_empty());
}

#[test]
fn unions_group_from_the_left_and_widen_where_a_value_needs_it() {
    let folder = digits();
    assert_eq!(folder.rows("SELECT 1 UNION ALL SELECT 1 UNION SELECT 2 UNION ALL SELECT 2"), ["1", "2", "2"]);
    assert_eq!(folder.rows("SELECT 1000 UNION ALL SELECT NULL UNION ALL SELECT 1.55"), ["1000.00", "", "1.55"]);
}

#[test]
fn only_rows_that_count_can_fail() {
    let folder = digits();
    assert_eq!(folder.row("SELECT COUNT(n) FROM t WHERE n <> 5 AND 10 / (n - 5) > 4"), "2");
    assert_eq!(folder.row("SELECT TOP 1 8 / (5 - n) FROM t ORDER BY n"), "2.00");
    assert_eq!(folder.fault("SELECT 8 / (5 - n) FROM t").0, 2153);
}

#[test]
fn faults_have_their_place() {
    let folder = digits();
    assert_eq!(folder.fault("SELECT n, nope FROM t"), (2121, Some(10)));
    assert_eq!(folder.fault("SELECT n FROM t WHERE n = 'a'"), (2124, Some(22)));
    assert_eq!(folder.fault("SELECT n FROM t WHERE"), (2115, Some(20)));
    assert_eq!(folder.fault("SELECT 'n FROM t"), (2113, Some(7)));
    assert_eq!(folder.fault("SELECT n FROM t x y"), (2117, Some(18)));
}

#[test]
fn text_of_different_code_pages_meets_as_the_client_sees_it() {
    let mut folder = Folder::new();
    folder.open.text = TextMode::Utf8(None);
    for (table, mark, record) in [("latin", 0x03, b" \xe9"), ("cyrillic", 0xc9, b" \xe9"), ("unknown", 0x03, b" ?")] {
        folder.write(table, &[("C", b'C', 1, 0)], [record]);
        folder.patch(table, std::io::SeekFrom::Start(29), &[mark]);
    }
    assert_eq!(folder.rows("SELECT c FROM latin UNION SELECT c FROM cyrillic"), ["é", "й"]);
    assert_eq!(folder.row("SELECT c + 'Ж' FROM latin"), "éЖ");
    assert_eq!(folder.row("SELECT COUNT(*) FROM unknown WHERE c = 'Ж'"), "0");
}

#[test]
fn any_nesting_fits_a_small_stack_or_is_refused() {
    let check = || {
        let folder = digits();
        let shapes = [
            ("(", ")"),
            ("- ", ""),
            ("", " + n"),
            ("n + (", ")"),
            ("LENGTH(", ")"),
            ("NOT ", ""),
            ("n = 1 OR (", ")"),
            ("{fn ", "}"),
        ];
        for (before, after) in shapes {
            let sql =
                |depth: usize| format!("SELECT {}n{} FROM t GROUP BY n", before.repeat(depth), after.repeat(depth));
            assert_eq!(folder.fault(&sql(50_000)).0, 2013);
            for depth in [48, 98, 254] {
                assert!(matches!(
                    folder.run(&sql(depth)).map(drop).map_err(|error| error.code()),
                    Ok(()) | Err(2013 | 2124 | 2159)
                ));
            }
        }
        assert_eq!(folder.row(&format!("SELECT n{} FROM t WHERE n = 1", " + n".repeat(190))), "191");
        assert_eq!(folder.row(&format!("SELECT COUNT(*) FROM t WHERE n = 1{}", " OR n = 2".repeat(20_000))), "2");
        assert_eq!(folder.fault(&format!("SELECT 1{}", " ".repeat(1 << 20))).0, 2114);
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

proptest! {
    #![proptest_config(Config { cases: 30, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
    #[test]
    fn a_mangled_statement_runs_or_names_its_fault(edits in prop::collection::vec(prop::collection::vec((0..60usize, 0..60usize), 1..3), 100)) {
        let folder = digits();
        let words: Vec<_> = "SELECT TOP 3 DISTINCT limit , - SUM ( n / 0.5 ) , COUNT ( * ) , NULL FROM t WHERE n BETWEEN 1 AND 9e0 OR NOT limit LIKE 'a' \
            AND n IN ( 1 , 2 ) GROUP BY 1 HAVING MAX ( n ) IS NOT NULL ORDER BY 2 DESC".split(' ').collect();
        prop_assert_eq!(folder.rows(&words.join(" ")).len(), 2);
        for edits in edits {
            let mut mangled = words.clone();
            edits.iter().for_each(|&(at, with)| mangled[at % words.len()] = words.get(with).unwrap_or(&""));
            if let Err(error) = folder.run(&mangled.join(" ")) {
                prop_assert!(!error.detail().is_empty() && error.code() != 2119);
            }
        }
    }
}
