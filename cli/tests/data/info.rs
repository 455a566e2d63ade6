use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::site::{Site, assert_says};

fn site() -> Site {
    let site = Site::new();
    site.script(
        "samples",
        "CREATE INDEX city ON orders (city DESC); CREATE TABLE [notes.adt] (id AUTOINC, text MEMO);",
    );
    site
}

#[test]
fn a_folder_as_text() {
    assert_snapshot!(site().run(&["info", "samples"]).replace('\\', "/"));
}

#[test]
fn a_table_as_json() {
    let all: Value = serde_json::from_str(&site().run(&["info", "samples/orders.dbf", "--json"])).unwrap();
    let table = &all["tables"][0];
    assert_eq!(
        json!([table["rows"], table["deleted_rows"], table["code_page"], table["memo_file"]]),
        json!([11, 1, 1252, null])
    );
    assert_eq!(json!([table["fields"][0]["name"], table["indexes"][0]["descending"]]), json!(["ID", true]));
}

#[test]
fn a_damaged_table_fails_the_command_but_hides_no_other() {
    let site = site();
    site.write("samples/broken.dbf", "no table");
    let output = site.feed(&["info", "samples"], "");
    assert_says(&String::from_utf8_lossy(&output.stdout), &["broken.dbf", "error", "orders.dbf"]);
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn the_keys_of_an_adt_show_the_names_of_their_fields() {
    let site = Site::new();
    site.script(".", "CREATE TABLE [t.adt] (a INTEGER, city CHAR(9)); CREATE INDEX k ON t (city, a);");
    assert_says(&site.run(&["info", "t.adt"]), &["K: city;a"]);
    assert_says(&site.script(".", ".indexes t"), &["K: city;a"]);
}

#[test]
fn a_dictionary_gives_its_names_its_index_files_and_its_lost_tables() {
    let site = Site::new();
    site.copy("compat-tests/fixtures/dd-library", "library");
    site.copy("compat-tests/fixtures/dd-depot", "depot");
    assert_says(&site.run(&["info", "library/library.add"]), &["name       Book Catalogue"]);
    assert_says(&site.script("library/library.add", ".indexes members"), &["memnum.ntx"]);
    let output = site.feed(&["info", "depot/depot.add"], "");
    assert_says(&String::from_utf8_lossy(&output.stdout), &["name       lost\n  error"]);
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn files_that_are_cut_short_or_missing_are_mentioned() {
    let site = site();
    let bytes = site.read("samples/orders.dbf");
    site.write("samples/orders.dbf", &bytes[..bytes.len() - 54]);
    ["samples/orders.cdx", "samples/notes.adm"].iter().for_each(|name| std::fs::remove_file(site.path(name)).unwrap());
    let warnings = site.feed(&["info", "samples/orders.dbf"], "").stderr;
    assert_says(&String::from_utf8_lossy(&warnings), &["11 of 12 rows", "index file, which is missing"]);
    assert_says(&site.refusal(&["export", "samples/notes.adt", "n.csv"]), &["notes.adm", "--ignore-missing-memo"]);
}
