//! Tables that other programs wrote, against the values recorded beside them in `../shared/real-files`.

use std::fs;
use std::path::Path;

use apace_storage::Cell;
use apace_table::{Cursor, OpenOptions, Table, TableType, TextMode, Trim};
use apace_value::FieldType;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::build::show;

#[test]
fn every_table_gives_its_expected_values() {
    let Ok(folders) = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/real-files").read_dir() else {
        return eprintln!("skipped: there is no ../shared/real-files");
    };
    let mut checked = 0;
    for folder in folders.map(|entry| entry.unwrap().path()) {
        if let Ok(expected) = fs::read(folder.join("expected.json")) {
            let expected: Value = serde_json::from_slice(&expected).unwrap();
            for table_type in [TableType::Ntx, TableType::Cdx, TableType::Vfp] {
                check(&folder.join(expected["table"].as_str().unwrap()), table_type, &expected);
            }
            checked += 1;
        }
    }
    assert!(checked > 0);
}

fn check(path: &Path, table_type: TableType, expected: &Value) {
    let options = OpenOptions { table_type, text: TextMode::Utf8(None), ..Default::default() };
    let mut cursor = Cursor::for_table(Table::open(path, options).unwrap(), true).unwrap();
    let fields = cursor.layout().fields.clone();
    let names = fields.iter().map(|field| json!(String::from_utf8_lossy(&cursor.charset().to_client(&field.name))));
    let shapes: Vec<_> = names.zip(fields.iter().map(|field| json!(field.length))).collect();
    let expected_shapes =
        expected["fields"].as_array().unwrap().iter().map(|f| (f["name"].clone(), f["length"].clone()));
    assert_eq!(shapes, expected_shapes.collect::<Vec<_>>(), "{path:?}");
    assert_eq!(cursor.record_count(), expected["row_count"], "{path:?}");

    let mut deleted = Vec::new();
    while !cursor.is_at_eof() {
        let number = cursor.record_number();
        deleted.extend(cursor.is_deleted().unwrap().then_some(number));
        for (field, value) in expected["first_rows"][number as usize - 1].as_array().into_iter().flatten().enumerate() {
            assert!(holds(&mut cursor, field, value), "{path:?} {number}: {value} is {}", show(&mut cursor, field));
        }
        cursor.skip(1).unwrap();
    }
    assert_eq!(json!(deleted), expected["deleted"], "{path:?}");
}

fn holds(cursor: &mut Cursor, field: usize, expected: &Value) -> bool {
    let is_text = matches!(cursor.layout().fields[field].kind, FieldType::Char | FieldType::Varchar | FieldType::Memo);
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    match expected {
        Value::Null => matches!(cursor.cell(field).unwrap(), Cell::Null | Cell::Blank | Cell::Invalid),
        Value::Bool(value) => cursor.get_logical(field) == Ok(*value),
        Value::Number(value) => cursor.get_double(field).ok() == value.as_f64(),
        Value::String(text) if is_text => {
            let is_padded = cursor.layout().fields[field].kind == FieldType::Char;
            let value = str::from_utf8(cursor.get_string(field, Trim::None).unwrap()).unwrap();
            text == if is_padded { value.trim_end_matches([' ', '\0']) } else { value }
        }
        Value::String(text) => *text == show(cursor, field),
        _ if expected["unreadable"].is_string() => cursor.memo_bytes(field).is_err(),
        _ if expected["hex"].is_string() => hex(cursor.get_raw(field).trim_ascii_end()) == expected["hex"],
        _ => hex(&Sha256::digest(cursor.get_binary(field, 0).unwrap())) == expected["sha256"],
    }
}
