use std::io::Write;
use std::process::{Command, Stdio};

use crate::site::{Site, assert_says, succeeded};

const EVERY_ADT_TYPE: &str = "
CREATE TABLE [every.adt] (l LOGICAL, n NUMERIC(25,3), d DATE, c CHAR(12), m MEMO, b BLOB, f DOUBLE(4), i INTEGER, s SHORT, t TIME,
  ts TIMESTAMP, a AUTOINC, r RAW(3), cd CURDOUBLE, mo MONEY, ci CICHAR(5), v VARCHAR(9), vb VARBINARY(4), nc NCHAR(5), nv NVARCHAR(7),
  nm NMEMO, rv ROWVERSION, mt MODTIME);
INSERT INTO every (l, n, d, c, m, b, f, i, s, t, ts, r, cd, mo, ci, v, vb, nc, nv, nm) VALUES (TRUE, -1234567890123456789.012,
  '1899-12-29', ' \"Köln\", ;', 'two
lines  ', X'00ff10', 0.1, -2147483647, 32767, '23:59:59.999', '1969-12-31 23:59:59.001', X'000102', 1.25, -12345678.1234,
  'aBc', 'end ', X'ff00', 'Łódź', '日本😀', 'Ελλάδα');
INSERT INTO every (l) VALUES (NULL);
INSERT INTO every (l, n, i) VALUES (FALSE, 0, 0);
";

/// Each table with its columns whose values the table does not give itself.
fn site_of_every_type() -> (Site, [(&'static str, &'static str); 4]) {
    let site = Site::new();
    site.script(".", EVERY_ADT_TYPE);
    site.copy("compat-tests/fixtures/field-types", ".");
    let own = "l, n, d, c, m, b, f, i, s, t, ts, a, r, cd, mo, ci, v, vb, nc, nv, nm";
    (site, [("every.adt", own), ("vfp.dbf", "*"), ("cdx.dbf", "*"), ("ntx.dbf", "*")])
}

/// In the second row of `vfp.dbf`, the blank number comes back as 0 and the blank logical as false.
fn with_fox_blanks_filled(rows: String) -> String {
    rows.replace("\n,,,,,,0,0,,2,", "\n,0.00,,false,,,0,0,,2,")
}

#[test]
fn parquet_and_arrow_give_back_every_field_type_and_value() {
    let (site, tables) = site_of_every_type();
    for ((table, _), format) in tables.into_iter().flat_map(|table| [(table, "parquet"), (table, "arrow")]) {
        let (file, copy) = (format!("{table}.{format}"), format!("{format}-{table}"));
        site.run(&["export", table, &file]);
        site.run(&["import", &file, &copy]);
        assert_eq!(site.content(&copy), with_fox_blanks_filled(site.content(table)), "{file}");
    }
    assert_says(
        &site.rows("parquet-every.adt"),
        &["-1234567890123456789.012,1899-12-29", "1969-12-31T23:59:59.001", "日本😀"],
    );
    assert_eq!(
        site.script(".", "INSERT INTO [arrow-every] (i) VALUES (1); SELECT MAX(a) a FROM [arrow-every];"),
        "a\n4\n"
    );
}

#[test]
fn every_format_gives_back_every_value_in_a_table_of_the_same_fields() {
    let (site, tables) = site_of_every_type();
    for ((table, columns), format) in
        tables.into_iter().flat_map(|table| ["csv", "jsonl", "parquet"].map(|format| (table, format)))
    {
        let (file, rows) =
            (format!("{table}.{format}"), || site.script(".", &format!("SELECT {columns} FROM [{table}]")));
        let before = with_fox_blanks_filled(rows());
        site.run(&["export", table, &file]);
        site.script(".", &format!("EXECUTE PROCEDURE sp_ZapTable('{table}')"));
        site.run(&["import", &file, table, "--force"]);
        // In CSV, a row without any value is an empty row.
        assert_eq!(rows(), if format == "csv" { before.replace("\n,,\n", "\n") } else { before }, "{file}");
    }
    site.run(&["verify", "every.adt"]);
}

#[test]
fn a_dbf_takes_the_values_of_every_adt_type() {
    let (site, _) = site_of_every_type();
    site.run(&["export", "every.adt", "t.parquet"]);
    site.run(&["import", "t.parquet", "t.dbf"]);
    let first_row = |table| {
        site.script(
            ".",
            &format!("SELECT TOP 1 l, n, d, c, m, b, f, i, s, t, ts, r, cd, mo, ci, v, vb, nc, nv FROM {table}"),
        )
    };
    assert_eq!(first_row("t").to_lowercase(), first_row("every").to_lowercase());
}

#[test]
fn nothing_is_replaced_unasked_and_a_failure_leaves_no_file() {
    let site = Site::new();
    site.write("out.csv", "mine");
    assert_says(&site.refusal(&["export", "samples/orders.dbf", "out.csv"]), &["--force"]);
    let failing = "SELECT 1 / (id - 9) FROM orders";
    site.refusal(&["export", "samples", "out.csv", "--force", "--query", failing]);
    assert_says(&site.refusal(&["export", "samples", "x.csv", "--query", "DELETE FROM orders"]), &["SELECT"]);
    site.refusal(&["export", "samples/orders.dbf", "samples/orders.dbf", "--force", "--format", "csv"]);
    site.refusal(&["export", "samples/orders.dbf", "samples", "--force", "--rows-per-file", "5"]);
    assert_eq!(
        (site.read("out.csv"), site.files(".")),
        (b"mine".to_vec(), ["out.csv", "samples"].map(String::from).into())
    );
    site.run(&["export", "samples/orders.dbf", "out.csv", "--force"]);
    assert_eq!(site.read("out.csv"), site.rows("samples/orders.dbf").into_bytes());
}

#[test]
fn only_text_is_kept_from_being_a_formula() {
    let query = "SELECT '=1+1' [@a], -5 b, ' -x' c, 'a=b' d FROM system.iota";
    let csv = Site::new().run(&["export", ".", "-", "--format", "csv", "--escape-formulas", "--query", query]);
    assert_eq!(csv, "'@a,b,c,d\n'=1+1,-5,' -x,a=b\n");
}

#[test]
fn a_folder_gives_a_file_for_each_table_and_names_stay_text() {
    let site = Site::new();
    site.script("samples", "CREATE TABLE [orders.adt] (a INTEGER); CREATE TABLE [it's [odd]]] (a INTEGER);");
    site.run(&["export", "samples", "all", "--format", "jsonl"]);
    assert_eq!(site.files("all"), ["it's [odd].jsonl", "orders.adt.jsonl", "orders.dbf.jsonl"]);
    assert_says(&site.refusal(&["export", "samples", "all", "--format", "jsonl"]), &["--force"]);
}

#[test]
fn a_closed_pipe_ends_every_format_quietly() {
    let site = Site::new();
    site.copy("compat-tests/fixtures/scan-dbf", ".");
    let exports =
        ["csv", "jsonl", "parquet", "arrow"].map(|format| vec!["export", "ledger.dbf", "-", "--format", format]);
    for arguments in exports.into_iter().chain([vec!["info", "."], vec!["completions", "bash"]]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = site.command(&arguments).stdout(Stdio::from(writer)).output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stderr).unwrap()),
            (Some(0), String::new()),
            "{arguments:?}"
        );
    }
}

/// 70,000 rows, which are three chunks, in four files.
fn data_set() -> Site {
    let site = Site::new();
    let row = |id: u32| {
        if id.is_multiple_of(7) {
            format!("{id},,,\n")
        } else {
            format!("{id},T{},{}.{:02},2024-01-{:02}\n", id % 26, id % 977, id % 100, id % 28 + 1)
        }
    };
    site.write("in.csv", format!("id,tag,amount,day\n{}", (1..=70_000).map(row).collect::<String>()));
    site.run(&["import", "in.csv", "t.dbf"]);
    site.run(&["export", "t.dbf", "set.parquet", "--rows-per-file", "3", "--query", "SELECT TOP 20 * FROM t"]);
    site.run(&["export", "t.dbf", "set.parquet", "--rows-per-file", "20000", "--force"]);
    site
}

#[test]
fn a_data_set_has_every_row_once_and_duckdb_gets_the_same_sums() {
    let site = data_set();
    assert_eq!(site.files("set.parquet"), [0, 1, 2, 3].map(|nth| format!("part-0000{nth}.parquet")));
    site.run(&["import", "set.parquet", "back.dbf"]);
    assert!(site.content("back.dbf") == site.content("t.dbf"));

    let python = |program: &str| Command::new("python3").args(["-c", program]).current_dir(site.path(".")).output();
    if !python("import duckdb").is_ok_and(|output| output.status.success()) {
        // Past the test harness, which hides what a passing test prints.
        return writeln!(std::io::stderr(), "skipped DuckDB: the packages of bench/requirements.txt are missing")
            .unwrap();
    }
    let sums = "SELECT tag, COUNT(*), SUM(id), SUM(amount), MAX(day) FROM t WHERE tag <> '' GROUP BY tag ORDER BY tag";
    let program = format!(
        "import duckdb\nt = duckdb.read_parquet('set.parquet/*.parquet')\n\
         for row in duckdb.sql(\"{sums}\").fetchall(): print(*row, sep=',')\n\
         print(*duckdb.sql('SELECT COUNT(*), COUNT(amount), COUNT(day) FROM t').fetchall()[0])"
    );
    let own = site.script(".", sums);
    assert_eq!(succeeded(python(&program).unwrap()), format!("{}70000 60000 60000\n", own.split_once('\n').unwrap().1));
}

#[test]
fn a_meaningless_timestamp_is_null() {
    let site = Site::new();
    site.script(".", "CREATE TABLE [t.adt] (id SHORT, at TIMESTAMP); INSERT INTO t VALUES (1, '2024-01-01 00:00:00');");
    let mut bytes = site.read("t.adt");
    let at = bytes.len() - 8;
    bytes[at..].copy_from_slice(&[0, 0, 0, 0, 0xfe, 0xff, 0xff, 0xff]);
    site.write("t.adt", bytes);
    assert_eq!(site.run(&["export", "t.adt", "-", "--format", "csv"]), "id,at\n1,\n");
    site.run(&["export", "t.adt", "t.parquet"]);
    site.run(&["import", "t.parquet", "copy.adt"]);
    assert_eq!(site.rows("copy.adt"), "id,at\n1,\n");
}

#[test]
fn tables_in_an_inner_folder_are_said_to_be_left_out() {
    let site = Site::new();
    site.copy("samples", "samples/old");
    let output = site.feed(&["export", "samples", "all"], "");
    assert_says(&String::from_utf8_lossy(&output.stderr), &["old", "left out"]);
    assert_eq!(site.files("all"), ["orders.parquet"]);
}
