//! Builds small tables, and shows their values as text.

use std::fs;
use std::path::{Path, PathBuf};

use apace_storage::Cell;
use apace_table::{Cursor, OpenOptions, Table};
use apace_value::Result;
use tempfile::TempDir;

/// Name, type letter, length, decimals and Visual FoxPro's flags.
pub type Column = (&'static str, u8, u8, u8, u8);

/// Each record starts with its deletion flag.
pub fn dbf(version: u8, columns: &[Column], records: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let is_dbase7 = version & 7 == 4;
    let mut bytes = vec![0; if is_dbase7 { 68 } else { 32 }];
    for &(name, letter, length, decimals, flags) in columns {
        let (size, letter_at, length_at) = if is_dbase7 { (48, 32, 33) } else { (32, 11, 16) };
        let mut entry = vec![0; size];
        entry[..name.len()].copy_from_slice(name.as_bytes());
        entry[letter_at] = letter;
        entry[length_at..][..3].copy_from_slice(&[length, decimals, flags]);
        bytes.extend(entry);
    }
    bytes.push(0x0d);
    let header_length = bytes.len() as u16;
    bytes[..4].copy_from_slice(&[version, 124, 5, 17]);
    bytes[4..8].copy_from_slice(&(records.len() as u32).to_le_bytes());
    bytes[8..10].copy_from_slice(&header_length.to_le_bytes());
    bytes[10..12].copy_from_slice(&(records[0].as_ref().len() as u16).to_le_bytes());
    bytes.extend(records.iter().flat_map(|record| record.as_ref()));
    bytes.push(0x1a);
    bytes
}

/// Two rows, `bolt|12` and `nut|-7`, after a header of 97 bytes.
pub fn stock() -> Vec<u8> {
    dbf(3, &[("ITEM", b'C', 4, 0, 0), ("QTY", b'N', 3, 0, 0)], &[" bolt 12", " nut  -7"])
}

pub fn patched(mut bytes: Vec<u8>, at: usize, patch: &[u8]) -> Vec<u8> {
    bytes[at..][..patch.len()].copy_from_slice(patch);
    bytes
}

/// A memo file's header of 512 bytes, then its values.
pub fn memo_file(at: usize, block_size: [u8; 2], values: &[u8]) -> Vec<u8> {
    [&patched(vec![0; 512], at, &block_size), values].concat()
}

/// A temporary folder that holds `t.dbf`.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(table: &[u8]) -> Self {
        Self(TempDir::new().unwrap()).and("t.dbf", table)
    }

    pub fn and(self, name: &str, bytes: &[u8]) -> Self {
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn table(&self) -> Result<Table> {
        Table::open(&self.path("t"), OpenOptions::default())
    }

    pub fn cursor(&self) -> Cursor {
        Cursor::for_table(self.table().unwrap(), true).unwrap()
    }

    /// Each row as its values between bars.
    pub fn rows(&self) -> Vec<String> {
        let mut cursor = self.cursor();
        let mut rows = Vec::new();
        while !cursor.is_at_eof() {
            let values: Vec<_> = (0..cursor.layout().fields.len()).map(|field| show(&mut cursor, field)).collect();
            rows.push(values.join("|"));
            cursor.skip(1).unwrap();
        }
        rows
    }
}

pub fn show(cursor: &mut Cursor, field: usize) -> String {
    let date = |(year, month, day)| format!("{year:04}-{month:02}-{day:02}");
    match cursor.cell(field).unwrap() {
        Cell::Bytes(bytes) => bytes.trim_ascii_end().escape_ascii().to_string(),
        Cell::Number(value) => value.to_string(),
        Cell::Integer(value) => value.to_string(),
        Cell::Double(value) => value.to_string(),
        Cell::Logical(value) => value.to_string(),
        Cell::Date(value) => date(value.ymd()),
        Cell::Timestamp(value) => {
            let seconds = value.time() / 1000;
            format!("{}T{:02}:{:02}:{:02}", date(value.date().ymd()), seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Cell::Memo(_) => match cursor.memo_bytes(field) {
            Ok(bytes) => bytes.escape_ascii().to_string(),
            Err(error) => format!("!{}", error.code()),
        },
        other => format!("{other:?}"),
    }
}
