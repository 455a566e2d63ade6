//! The functions that the vendor's Linux library lacks, and the vector paths.

use crate::support::Folder;

fn people() -> Folder {
    let folder = Folder::new();
    let records = [" 1 3Cy  20240229", " 2 1Al          ", "*2 9Zed 20200101", " 1-2Bo  19991231", " 1 7Cy  20240301"];
    folder.write("t", &[("G", b'N', 1, 0), ("N", b'N', 2, 0), ("NAME", b'C', 4, 0), ("D", b'D', 8, 0)], records);
    folder
}

#[test]
fn xbase_functions() {
    let folder = people();
    for (calls, answer) in [
        ("ALLTRIM(' a ') + '.', AT('b', 'abab'), RAT('b', 'abab'), LEN('a '), CHR(65)", "a.|2|4|2|A"),
        ("REVERSE('abc'), SUBSTR('abcd', -2), SUBSTRING('abcd', 2), PADL('7', 3, '0')", "cba|cd|bcd|007"),
        ("STR(1.26, 5, 1), STRZERO(-7, 4, 0), STR(123, 2), VAL(' 12.5x')", "  1.3|-007|**|12.5"),
        ("DTOS(STOD('20240229')), DTOC(CTOD('02/29/2024')), STOD('never') IS NULL", "20240229|02/29/2024|true"),
        ("TTOC(STOTS('20240229 13:04:05'), 3), HOUR(CTOT('13:04:05'))", "2024-02-29T13:04:05|13"),
        ("BASE64ENCODE('ab'), HEX2CHAR(BASE64DECODE('YWI=')), LENGTH(HEX2CHAR(NEWID()))", "YWI=|6162|32"),
        ("NULLIF(1, 1), NULLIF(1, 2), NULLIF('a', NULL), NULLIF('a ', 'a')", "|1|a|"),
    ] {
        assert_eq!(folder.row(&format!("SELECT {calls}")), answer);
    }
    assert_eq!(folder.rows("SELECT RECNO(), DELETED() FROM t WHERE n > 2"), ["1|false", "5|false"]);
    assert_eq!(folder.rows("SELECT RECNO(b) FROM t a, t b WHERE RECNO(a) = 4 AND a.n = b.n"), ["4"]);
}

#[test]
fn group_concat_joins_in_row_order_or_its_own() {
    let folder = people();
    let joined = |inside: &str| folder.rows(&format!("SELECT GROUP_CONCAT({inside}) FROM t GROUP BY g"));
    assert_eq!(joined("TRIM(name)"), ["Cy,Bo,Cy", "Al"]);
    assert_eq!(joined("DISTINCT TRIM(name) ORDER BY name SEPARATOR '; '"), ["Bo; Cy", "Al"]);
    assert_eq!(joined("TRIM(name) ORDER BY g, n * 1e0 DESC SEPARATOR ''"), ["CyCyBo", "Al"]);
    assert_eq!(joined("CAST(YEAR(d) AS SQL_VARCHAR) ORDER BY d MAX_LENGTH 14"), ["1999,2024,2024", ""]);
    assert_eq!(folder.row("SELECT GROUP_CONCAT(name) IS NULL, COUNT(name) FROM t WHERE n > 50"), "true|0");
    assert_eq!(folder.fault("SELECT GROUP_CONCAT(name MAX_LENGTH 18) FROM t").0, 2102);
}

#[test]
fn only_the_clock_is_one_value_for_a_statement() {
    let query = "SELECT COUNT(DISTINCT RAND()), COUNT(DISTINCT NEWIDSTRING()), COUNT(DISTINCT NOW()) FROM t";
    assert_eq!(people().row(query), "4|4|1");
}

#[test]
fn extreme_arguments_are_refused_or_harmless() {
    let folder = people();
    for call in ["SPACE(2000000000)", "REPEAT('ab', 99999999999999999999)", "STR(1, 999999999)", "PADL('a', -1)"] {
        assert_eq!(folder.fault(&format!("SELECT {call}")).0, 2159, "{call}");
    }
    assert_eq!(folder.fault("SELECT TIMESTAMPADD(SQL_TSI_WEEK, 99999999999999999999, NOW())").0, 5095);
    assert_eq!(folder.fault("SELECT SUM(ROWNUM()) FROM t").0, 2159);
    assert_eq!(folder.row("SELECT TRIM('' FROM 'a'), ROUND(1.5, -99999999999), REPEAT('', 2000000000)"), "a|0.0|");
    let nested = (0..40).fold("n".to_owned(), |inner, _| format!("IFNULL({inner}, 1)"));
    assert_eq!(folder.fault(&format!("SELECT {nested} FROM t")).0, apace_value::ace::AE_SQL_RECURSION_TOO_DEEP);
}

/// A call on constants is computed by the row version, as the statement is bound.
#[test]
fn vector_paths_agree_with_single_rows() {
    let folder = Folder::new();
    let row = |nth: i32| {
        (format!("{:.2}", f64::from(nth * 125 - 15_005) / 100.0), (2023 + nth / 200, 1 + nth % 12, 1 + nth % 28))
    };
    let rows: Vec<_> = (0..240).map(row).collect();
    let records = rows.iter().map(|(number, (year, month, day))| format!(" {number:>7}{year}{month:02}{day:02}"));
    folder.write("t", &[("N", b'N', 7, 2), ("D", b'D', 8, 0)], records);
    let calls = "ROUND(#n, 1), ROUND(#n, -1), TRUNCATE(#n, 1), FLOOR(#n), CEILING(#n), ABS(#n), ROUND(#n * 1e0, 1), \
        ABS(#n * 1e0), CAST(#n AS SQL_NUMERIC(5,1)), CAST(#n AS SQL_MONEY), ROUND(CAST(FLOOR(#n) AS SQL_INTEGER), -1), \
        YEAR(#d), MONTH(#d), DAY(#d), QUARTER(#d), WEEK(CAST(#d AS SQL_TIMESTAMP))";
    let select = |number: &str, date: &str| format!("SELECT {}", calls.replace("#n", number).replace("#d", date));
    let singly = rows
        .iter()
        .map(|(number, (year, month, day))| folder.row(&select(number, &format!("DATE'{year}-{month:02}-{day:02}'"))));
    assert_eq!(folder.rows(&(select("n", "d") + " FROM t")), singly.collect::<Vec<_>>());
    assert_eq!(folder.fault("SELECT CAST(n AS SQL_INTEGER) FROM t").0, 2236);
    assert_eq!(folder.fault("SELECT CAST(n AS SQL_NUMERIC(3,1)) FROM t").0, 2236);
}

#[test]
fn the_deepest_calls_fit_a_small_stack() {
    let run = || {
        let folder = people();
        for (before, after) in [("TRIM(BOTH 'x' FROM ", ")"), ("CAST(", " AS SQL_CHAR(4))"), ("UPPER(", ")")] {
            let query =
                |depth| format!("SELECT TOP 1 LENGTH({}name{}) FROM t", before.repeat(depth), after.repeat(depth));
            assert_eq!(folder.row(&query(90)), "2");
            assert_eq!(folder.fault(&query(5000)).0, apace_value::ace::AE_SQL_RECURSION_TOO_DEEP);
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
}
