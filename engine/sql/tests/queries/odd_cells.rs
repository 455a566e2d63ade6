//! Cells that leave the vector path.

use crate::support::Folder;

#[test]
fn odd_numbers_count_among_the_usual_ones() {
    let folder = Folder::new();
    let odd = ["********", "1.5e2   ", "    2,25", "3\0\0\0\0\0\0\0", "        ", "99999999", "   1e+15"];
    let cells = odd.into_iter().chain(["   -1.00"; 100]);
    folder.write("t", &[("N", b'N', 8, 2)], cells.map(|cell| format!(" {cell}")));
    assert_eq!(folder.row("SELECT SUM(n), COUNT(n), MAX(n) FROM t"), "1000000100000054.25|107|1000000000000000.00");
    assert_eq!(folder.rows("SELECT TOP 6 n FROM t"), ["", "150.00", "2.25", "3.00", "", "99999999.00"]);
    assert_eq!(folder.row("SELECT COUNT(*) FROM t WHERE n BETWEEN 2.25 AND 150"), "3");
}

#[test]
fn a_day_that_does_not_exist_is_blank() {
    let folder = Folder::new();
    folder.write("t", &[("D", b'D', 8, 0)], [" 20240229", " 20230229", " NOTADATE", " 2024 1 5"].repeat(5));
    assert_eq!(folder.row("SELECT COUNT(*) FROM t WHERE d IS NULL"), "10");
    assert_eq!(folder.row("SELECT COUNT(*) FROM t WHERE d = '2024-01-05'"), "5");
}

#[test]
fn text_padded_with_nul_equals_text_padded_with_blanks() {
    let folder = Folder::new();
    folder.write("t", &[("C", b'C', 4, 0)], [" ab\0\0", " ab  ", " ab\0x"]);
    assert_eq!(folder.row("SELECT c, COUNT(*) FROM t WHERE c = 'ab' GROUP BY c"), "ab|3");
}
