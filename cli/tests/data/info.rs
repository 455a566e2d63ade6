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
