//! Work that would never end, or not soon, stops when the caller says so.

use apace_columns::watched;
use apace_value::Error;

use crate::support::Folder;

#[test]
fn a_runaway_statement_is_cancelled() {
    let folder = Folder::new();
    folder.write("t", &[("N", b'N', 6, 0)], (0..70_000).map(|n| format!(" {n:6}")));
    let runaways = [
        "SELECT COUNT(*) FROM t a, t b, t c WHERE a.n + b.n + c.n < 0",
        "SELECT a.n FROM t a, t b, t c ORDER BY 1",
        "SELECT n FROM t a WHERE EXISTS (SELECT 1 FROM t b, t c WHERE b.n + c.n < -a.n)",
        "WHILE TRUE DO END WHILE;",
        "WHILE TRUE DO TRY WHILE TRUE DO END; CATCH ALL END TRY; END WHILE;",
    ];
    for sql in runaways {
        assert_eq!(watched(Box::new(|_| Err(Error::new(7209, "cancelled"))), || folder.fault(sql)).0, 7209, "{sql}");
    }
    assert_eq!(folder.row("SELECT TOP 1 a.n + c.n FROM t a, t b, t c"), "0");
}

#[test]
fn nested_scripts_and_subqueries_fit_a_small_stack_or_are_refused() {
    let check = || {
        let folder = Folder::new();
        folder.write("t", &[("N", b'N', 1, 0)], [" 1"]);
        let shapes = [
            ("IF TRUE THEN ", "SELECT 1;", " END;"),
            ("SELECT (", "SELECT n FROM t", ") FROM t"),
            ("SELECT n + 0 n FROM (", "SELECT n FROM t", ") d"),
            ("SELECT n FROM t WHERE n IN (", "SELECT n FROM t", ")"),
            ("SELECT n FROM t UNION ALL ", "SELECT n FROM t", ""),
        ];
        for ((before, core, after), depth) in
            shapes.into_iter().flat_map(|shape| [3, 14, 19, 45, 2000].map(|depth| (shape, depth)))
        {
            let outcome = folder
                .run(&format!("{}{core}{}", before.repeat(depth), after.repeat(depth)))
                .map(drop)
                .map_err(|error| error.code());
            assert!(outcome == Ok(()) || depth > 3 && outcome == Err(2013), "{before} {depth}: {outcome:?}");
        }
        let joined = |tables: usize| {
            format!(
                "SELECT COUNT(*) FROM t{}",
                (1..tables).map(|nth| format!(" LEFT JOIN t t{nth} ON t{nth}.n = t.n")).collect::<String>()
            )
        };
        assert_eq!((folder.row(&joined(64)), folder.fault(&joined(65)).0), ("1".into(), 2013));
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}
