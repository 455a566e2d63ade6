use crate::site::{Site, assert_says};

const CLEAN: &str = "id,zip,city,amount,day,paid\n1,01067,Köln,1234.50,2024-01-31,true\n2,80331,\"Mün, chen\",-0.25,2024-02-01,false\n3,,Straße,,,\n";

fn imported(file: &str, bytes: impl AsRef<[u8]>, options: &[&str]) -> String {
    let site = Site::new();
    site.write(file, bytes);
    site.run(&[&["import", file, "t.dbf"], options].concat());
    site.content("t.dbf")
}

fn refused(text: &str) -> String {
    let site = Site::new();
    site.write("in.csv", text);
    let message = site.refusal(&["import", "in.csv", "t.dbf"]);
    assert_eq!(site.files("."), ["in.csv", "samples"]);
    message
}

#[test]
fn types_are_inferred_and_leading_zeros_survive() {
    let fields = "  ID      NUMERIC(1,0)\n  ZIP     CHAR(5)\n  CITY    CHAR(9)\n  AMOUNT  NUMERIC(8,2)\n  DAY     DATE\n  PAID    LOGICAL\n";
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    assert_eq!(imported("in.csv", CLEAN, &[]), format!("{fields}{}\n{rows}", header.to_uppercase()));
}

#[test]
fn a_csv_as_people_save_it_gives_the_same_table() {
    let german = "Umsätze 2024;;;;;\r\n\r\nid;zip;city;amount;day;paid\r\n1;01067;Köln;1.234,50;31.01.2024;TRUE\r\n;;;;;\r\n\
        2;80331;Mün, chen;-0,25;01.02.2024;FALSE\r\n3;;Straße;;;\r\n\r\n";
    let american = "id, zip, city, amount, day, paid,\n1, 01067, Köln,\"$1,234.50\", 1/31/2024 12:00 AM, True,\n\
        2, 80331,\"Mün, chen\", ($0.25), 2/1/2024 12:00 AM, False,\n3,, Straße, N/A,,,";
    let utf16: Vec<u8> =
        format!("\u{feff}{}", german.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        format!("\u{feff}{CLEAN}").into_bytes(),
        CLEAN.replace('\n', "\r").into(),
        format!("sep=;\n{german}\u{1a}").into(),
        encoding_rs::WINDOWS_1252.encode(german).0.into(),
        utf16,
        CLEAN.replace("2024-01-31", "31-Jan-2024").replace("2024-02-01", "\"February 1, 2024\"").into(),
        american.replace("paid,\n", "paid, \n").into(),
        american.replace("paid,\n", "paid, \n").replace(",\"", ",  \"").into(),
    ];
    let clean = imported("in.csv", CLEAN, &[]);
    for variant in variants {
        assert_eq!(imported("in.csv", &variant, &[]), clean, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn what_is_ambiguous_is_named_with_the_option_that_settles_it() {
    for (text, place, options, rows) in [
        ("a,b\nx,01/02/2024\n", "Row 2, column b", ["--date-order", "mdy"], "x,2024-01-02\n"),
        ("a;b\r\n\r\nx;1.234\r\n", "Row 3, column b", ["--decimal", "comma"], "x,1234\n"),
        ("a,b\n\"x\ny\",\nz,31.12.49\n", "Row 4, column b", ["--epoch", "1940"], "z,1949-12-31\n"),
        ("a,b\nx,1.2.10\n", "Row 2, column b", ["--text", "b"], "x,1.2.10\n"),
        ("a,2023\nx,5\n", "Row 1", ["--header-row", "1"], "x,5\n"),
        ("a;b,c\nx;y,z\n", "Both", ["--delimiter", ";"], "x,\"y,z\"\n"),
        ("a,b,c\nx,y,z\nTotal\n", "Row 3", ["--last-row", "2"], "x,y,z\n"),
        ("a,b,c\nx,y,1\n,TOTAL:,1\n", "Row 3", ["--last-row", "2"], "x,y,1\n"),
        ("a,b\nx,1\nTotal,1\nPrinted by Bob,\n", "Row 3", ["--last-row", "2"], "A,B\nx,1\n"),
        ("a\n1,5\n2,5\n", "Row 2", ["--delimiter", ";"], "A\n1.5\n2.5\n"),
        ("a,b\nSum,1\n", "Row 2", ["--last-row", "2"], "Sum,1\n"),
        ("a,b\n,kg\nx,1\ny,2\nz,3\n", "Row 2", ["--first-row", "3"], "A,B\nx,1\ny,2\nz,3\n"),
        ("a,b\n1.250,\"1,2\"\n", "Row 2, column a", ["--decimal", "point"], "1.250,\"1,2\"\n"),
        ("Sales,,Page one\na,b,c\nx,y,1\n", "Row 1 or row 2", ["--header-row", "2"], "A,B,C\nx,y,1\n"),
        ("name\nSmith, John\nDoe, Jane\n", "Row 1 or row 2", ["--header-row", "2"], "SMITH,JOHN\nDoe,Jane\n"),
    ] {
        assert_says(&refused(text), &[place, options[0]]);
        assert!(imported("in.csv", text, &options).ends_with(rows), "{text}");
    }
    assert_says(&refused("a,b\n1,\"open\n2,x\n"), &["Row 2", "quote"]);
    assert_says(&refused("a,b\n1,2\n1,2\n3,4,5\n"), &["Row 4", "3 cells"]);
    assert_says(&refused(""), &["no rows"]);
    assert_says(&refused("a,b\n1,\"x\"\"y\" \n2,\"Big\" Joe\n"), &["Row 3", "closing quote"]);
    assert_says(&refused("d\n24-05-17\n"), &["Row 2", "ymd"]);
    assert!(imported("in.csv", "d\n24-05-17\n", &["--date-order", "ymd", "--epoch", "1950"]).ends_with("2024-05-17\n"));
}

#[test]
fn a_note_tells_of_rows_passed_over_and_of_a_word_among_numbers() {
    for (text, notes) in [
        ("a,b\nx,1\n,\n\n,\ny,2\n", "note: Passed over 2 rows without any value.\n"),
        ("a\nx\n\"\"\ny\n\u{1a}", "note: Passed over 1 row without any value.\n"),
        ("a,b\n1,none yet\n2,5\n3,6\n", "note: Column b is text, because row 2 has \"none yet\".\n"),
        ("a,b\n1,Bonn\n2,5\n3,Ulm\n", ""),
    ] {
        let site = Site::new();
        site.write("in.csv", text);
        let said = String::from_utf8(site.feed(&["import", "in.csv", "t.dbf"], "").stderr).unwrap();
        let about_rows = said.split_inclusive('\n').filter(|line| line.contains(" row"));
        assert_eq!(about_rows.collect::<String>(), notes, "{text}");
    }
}

#[test]
fn a_quote_counts_after_blanks_and_other_blanks_stay_unless_the_header_has_them() {
    for (text, options, rows) in [
        ("a, b\nAnn, \"x,y,z\"\nBob, \"u,v,w\"\n", &[][..], "A,B\nAnn,\"x,y,z\"\nBob,\"u,v,w\"\n"),
        ("1, \"Lee, K\", Rome\n", &["--no-header"], "3\n1,\"Lee, K\",Rome\n"),
        ("a, \"b\", c,\n1, \"Lee, K\", Rome,\n", &[], "A,B,C\n1,\"Lee, K\",Rome\n"),
        ("a,b,c\r1,  \"Lee\",  Rome\r", &[], "A,B,C\n1,Lee,  Rome\n"),
        ("a, b\n1, \"1,234,567.50\"\n", &[], "A,B\n1,1234567.50\n"),
        ("a, b\n1, \"x,\"\n", &[], "A,B\n1,\"x,\"\n"),
    ] {
        let content = imported("in.csv", text, options);
        assert!(content.ends_with(rows), "{text}\n{content}");
    }
}

#[test]
fn no_value_changes_or_goes_unasked() {
    assert!(imported("in.csv", "a,b\n12-,1.50-\n", &[]).ends_with("12-,-1.50\n"));
    for digits in [31, 34, 50].map(|length| "1234567890".repeat(5)[..length].to_owned()) {
        assert!(imported("in.jsonl", format!("{{\"n\": {digits}}}"), &[]).ends_with(&format!("\n{digits}\n")));
    }
    let site = Site::new();
    site.script(".", "CREATE TABLE t (n NUMERIC(8,2)); CREATE TABLE [z.adt] (c CHAR(1));");
    for (file, text, table, says) in [
        ("in.csv", "n\n$5\n€6\n", "t.dbf", ["Row 3", "another currency"]),
        ("in.jsonl", "{\"n\": 1, \"n\": 2}", "t.dbf", ["Row 1", "\"n\" comes twice"]),
        ("in.jsonl", "{\"n\": 1}\n{\"N\": 2}", "t.dbf", ["Two columns", "\"N\""]),
        ("in.json", "[{\"n\": 1}, {\"n\": 2}]", "t.dbf", ["array", "a line of its own"]),
        ("in.csv", "c\nŁ\n", "z.dbf", ["z.adt", ".cpg"]),
    ] {
        site.write(file, text);
        assert_says(&site.refusal(&["import", file, table]), &says);
    }
    assert_eq!((site.rows("t.dbf"), site.path("z.cpg").exists()), ("N\n".into(), false));
}

#[test]
fn fields_of_one_name_take_their_own_export() {
    let site = Site::new();
    site.script(".", "CREATE TABLE t (aa CHAR(1), ab CHAR(1)); INSERT INTO t VALUES ('x', 'y');");
    let mut bytes = site.read("t.dbf");
    let second_name = bytes.windows(2).position(|name| name == b"AB").unwrap();
    bytes[second_name + 1] = b'A';
    site.write("t.dbf", bytes);
    site.run(&["export", "t.dbf", "t.csv"]);
    site.run(&["import", "t.csv", "t.dbf"]);
    assert!(site.rows("t.dbf").ends_with("\nx,y\nx,y\n"));
}

#[test]
fn an_index_whose_name_tells_no_table_is_known_by_its_key() {
    let site = Site::new();
    site.copy("compat-tests/fixtures/idx-stock-ntx", "stock");
    site.write("in.csv", "code\nZ1\n");
    assert_says(&site.refusal(&["import", "in.csv", "stock/stock.dbf"]), &["code.ntx", "qty.ntx", "--index"]);
    assert_says(&site.run(&["info", "stock/stock.dbf"]), &["code.ntx", "(guessed from its key)"]);

    site.write("in.csv", "city\nUlm\n");
    site.write("samples/ORDERS1.NDX", "");
    assert_says(&site.refusal(&["import", "in.csv", "samples/orders.dbf"]), &["ORDERS1.NDX", "--force"]);
    std::fs::remove_file(site.path("samples/ORDERS1.NDX")).unwrap();
    site.write("samples/other.dbf", site.read("stock/stock.dbf"));
    site.write("samples/code.ntx", site.read("stock/code.ntx"));
    site.run(&["import", "in.csv", "samples/orders.dbf"]);
}

#[test]
fn a_nameless_first_column_and_a_pound_sign_are_understood() {
    assert!(imported("in.csv", ",city\na,Bonn\nb,Ulm\n", &[]).ends_with("COLUMN1,CITY\na,Bonn\nb,Ulm\n"));
    assert!(
        imported("in.csv", b"item,price\nTea,\xa35.00\nCake,\xa36.50\nMilk,\xa31.20\n", &[]).ends_with("Milk,1.20\n")
    );
}

#[test]
fn a_double_takes_no_number_that_it_would_change() {
    assert_says(&refused("a\n9007199254740993\n1.5E+3\n"), &["Row 2", "--round"]);
    let digits = "a\n0.10000000000000001\n123000000000000000000000\n2.50\n1.5E+3\n";
    assert!(imported("in.csv", digits, &[]).ends_with("0.1\n123000000000000000000000\n2.5\n1500\n"));
}

#[test]
fn an_autoincrement_value_comes_once() {
    let site = Site::new();
    site.script(".", "CREATE TABLE [t.adt] (id AUTOINC, n INTEGER); INSERT INTO t (n) VALUES (7);");
    for rows in ["5,8\n1,9\n", "5,8\n5,9\n"] {
        site.write("in.csv", format!("id,n\n{rows}"));
        assert_says(&site.refusal(&["import", "in.csv", "t.adt"]), &["Row 3", "is taken"]);
    }
    site.write("in.csv", "id,n\n5,8\n,9\n");
    site.run(&["import", "in.csv", "t.adt"]);
    assert_eq!(site.rows("t.adt"), "id,n\n1,7\n5,8\n6,9\n");
}

#[test]
fn parquet_as_spark_writes_it_keeps_late_days_and_wide_decimals() {
    use parquet::data_type::{ByteArray, ByteArrayType, Int96, Int96Type};
    let site = Site::new();
    let schema = "message m { required int96 at; required binary n (DECIMAL(38,18)); }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap().into();
    let file = std::fs::File::create(site.path("in.parquet")).unwrap();
    let mut writer = parquet::file::writer::SerializedFileWriter::new(file, schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int96Type>().write_batch(&[Int96::from(vec![0, 0, 5_373_484])], None, None).unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let units = ByteArray::from((123_456_789_012_345 * 10i128.pow(17)).to_be_bytes().to_vec());
    column.typed::<ByteArrayType>().write_batch(&[units], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    site.run(&["import", "in.parquet", "t.dbf"]);
    assert_says(&site.content("t.dbf"), &["NUMERIC(32,17)", "9999-12-31T00:00:00,12345678901234.50000000000000000\n"]);
}

#[test]
fn one_column_settles_another() {
    assert!(
        imported("in.csv", "a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n", &[])
            .ends_with("1234,0.5,2024-02-01,2024-02-13\n")
    );
}

#[test]
fn json_keeps_digits_strings_and_late_keys() {
    assert!(imported("in.jsonl", "{\"d\": \"2024-02-29\"}\n{\"d\": \"None\"}", &[]).ends_with("2024-02-29\nNone\n"));
    let lines = "{\"n\": 12345678901234567890.12, \"s\": \"12\", \"d\": \"2024-02-29\"}\n\n{\"late\": [1, 2], \"s\": \"Łódź\"}\n";
    assert_says(
        &imported("in.jsonl", lines, &[]),
        &["NUMERIC(23,2)", "CHAR(7)", "DATE", "12345678901234567890.12,12,2024-02-29,\n,Łódź,,\"[1, 2]\""],
    );
}

#[test]
fn a_value_that_does_not_fit_is_named_and_the_table_stays_as_it_was() {
    let site = Site::new();
    site.script(".", "CREATE TABLE t (n NUMERIC(5,2), c CHAR(3), d DATE, i INTEGER); CREATE INDEX c ON t (c);");
    let before = [site.read("t.dbf"), site.read("t.cdx")];
    for (row, says) in [
        ("1000,a,,", ["column n", "\"1000\" does not fit"]),
        ("1.005,a,,", ["column n", "--round"]),
        ("1,abcd,,", ["column c", "CHAR(3)"]),
        ("1,Ł,,", ["column c", "1252"]),
        ("1,a,2023-02-29,", ["column d", "DATE"]),
        ("1,a,,2.5", ["column i", "--round"]),
        ("one,a,,", ["column n", "\"one\""]),
    ] {
        site.write("in.csv", format!("n,c,d,i\n1.50,ok,20240101,007\n{row}\n"));
        assert_says(&site.refusal(&["import", "in.csv", "t.dbf"]), &["Row 3", says[0], says[1]]);
        assert!([site.read("t.dbf"), site.read("t.cdx")] == before, "{row}");
    }
    site.write("in.csv", "I,N\n2.5,1.005\n");
    site.run(&["import", "in.csv", "t", "--round"]);
    assert_eq!(site.rows("t.dbf"), "N,C,D,I\n1.01,,,3\n");
    site.run(&["verify", "t.dbf"]);
}

#[test]
fn a_duplicate_key_takes_the_rows_before_it_back() {
    let site = Site::new();
    site.script(".", "CREATE TABLE [t.adt] (id INTEGER); CREATE UNIQUE INDEX id ON t (id); INSERT INTO t VALUES (3);");
    site.write("in.csv", "id\n1\n2\n3\n");
    assert_says(&site.refusal(&["import", "in.csv", "t.adt"]), &["Row 4"]);
    assert_eq!(site.rows("t.adt"), "id\n3\n");
    site.run(&["verify", "t.adt"]);
}

#[test]
fn an_index_in_a_file_of_its_own_is_never_left_behind_unasked() {
    let site = Site::new();
    site.script("samples", "EXECUTE PROCEDURE sp_CreateIndex('orders', 'orders1.idx', '', 'CITY', '', 0, 512);");
    site.write("in.csv", "city\nUlm\n");
    assert_says(&site.refusal(&["import", "in.csv", "samples/orders.dbf"]), &["orders1.idx", "--index"]);
    site.run(&["import", "in.csv", "samples/orders.dbf", "--index", "orders1.idx"]);
    site.run(&["verify", "samples"]);
}

#[test]
fn a_damaged_columnar_file_is_refused() {
    let site = Site::new();
    for name in ["t.parquet", "t.arrow"] {
        site.run(&["export", "samples/orders.dbf", name]);
        site.write(name, &site.read(name)[..300]);
        assert_says(&site.refusal(&["import", name, "t.dbf"]), &["Cannot read", name]);
    }
}
