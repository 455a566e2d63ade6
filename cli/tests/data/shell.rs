use crate::site::{Site, assert_says, failed};

#[test]
fn a_script_stops_at_its_first_error_and_names_its_line() {
    let site = Site::new();
    let script = "CREATE TABLE t (c CHAR(9));\n-- a; comment\nINSERT INTO t\n VALUES ('a;\n.b');\nSELECT nothing FROM t;\nDELETE FROM t;";
    assert_says(&failed(site.feed(&["shell", "."], script)), &["6 | SELECT nothing"]);
    assert_eq!(site.rows("t"), "C\n\"a;\n.b\"\n");
    assert_says(&failed(site.feed(&["shell", "."], ".nothing\n")), &[".help"]);
    assert_says(&failed(site.feed(&["shell", ".", "--read-only"], "DELETE FROM t;")), &["Only queries"]);
}

#[test]
fn blocks_declarations_and_other_scripts_run_whole() {
    let site = Site::new();
    site.write("count.sql", "\u{feff}DECLARE n INTEGER;\r\nn = 2;\r\nSELECT n * 2 x FROM system.iota;\r\nGO\r\n");
    let script = "IF 1 = 1 THEN\n SELECT 1 x FROM system.iota;\nEND IF;\n.read count.sql\nSELECT 5 x FROM system.iota";
    assert_eq!(site.script(".", script), "x\n1\nx\n4\nx\n5\n");
    site.write("self.sql", ".read self.sql");
    assert_says(&failed(site.feed(&["shell", "."], ".read self.sql")), &["deep"]);
}

#[test]
fn an_open_transaction_is_rolled_back_with_a_warning() {
    let site = Site::new();
    let before = site.rows("samples/orders.dbf");
    let output = site.feed(&["shell", "samples"], "BEGIN TRANSACTION; UPDATE orders SET city = 'x';");
    assert_says(&String::from_utf8_lossy(&output.stderr), &["rolled back"]);
    assert_eq!(site.rows("samples/orders.dbf"), before);
}

#[test]
fn a_server_answers_as_the_files_do() {
    let site = Site::new();
    site.script(
        "samples",
        "CREATE INDEX city ON orders (city); CREATE TABLE n (m MEMO); INSERT INTO n VALUES ('Köln');",
    );
    let script =
        ".tables\n.schema orders\nSELECT * FROM orders WHERE city <> 'Köln';\nUPDATE n SET m = m;\nSELECT * FROM n;";
    let (local, server) = (site.script("samples", script), site.serve("samples"));
    assert_says(&local, &["n\norders\n", "CITY", "Köln"]);
    assert_eq!(site.script(&server.1, script), local);
    for path in ["samples", &server.1] {
        assert_says(&site.script(path, ".indexes orders").to_uppercase(), &["CITY: CITY"]);
    }
    assert_says(&failed(site.feed(&["shell", &server.1], "SELECT nothing FROM orders;")), &["nothing"]);
}

#[test]
fn a_script_runs_to_its_end_without_a_reader_and_keeps_a_cr_in_a_string() {
    let site = Site::new();
    site.write(
        "s.sql",
        "CREATE TABLE t (m MEMO);\r\n.tables\r\nSELECT * FROM t;\r\nINSERT INTO t VALUES ('a\r\nb');\r\n",
    );
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let script = std::fs::File::open(site.path("s.sql")).unwrap();
    let output = site.command(&["shell", "."]).stdin(script).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    assert_eq!(site.rows("t"), "M\n\"a\r\nb\"\n");
}
