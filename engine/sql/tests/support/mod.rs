//! Tables that the tests write, and results as text.
#![allow(dead_code, reason = "each test program uses a part")]

use std::fs::{self, OpenOptions as FileOptions};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use apace_sql::Options;
use apace_storage::{Cell, path_from_bytes};
use apace_table::{Catalog, Cursor, OpenOptions, Table};
use apace_value::Result;
use tempfile::TempDir;

/// Name, type letter, width and decimals.
pub type Field = (&'static str, u8, u8, u8);

pub fn header(fields: &[Field], rows: usize) -> Vec<u8> {
    let mut bytes = vec![0; 32];
    bytes[..4].copy_from_slice(&[3, 124, 1, 1]);
    bytes[4..8].copy_from_slice(&(rows as u32).to_le_bytes());
    bytes[8..10].copy_from_slice(&(33 + 32 * fields.len() as u16).to_le_bytes());
    bytes[10..12].copy_from_slice(&(1 + fields.iter().map(|field| u16::from(field.2)).sum::<u16>()).to_le_bytes());
    for &(name, letter, width, decimals) in fields {
        let mut entry = [0; 32];
        entry[..name.len()].copy_from_slice(name.as_bytes());
        (entry[11], entry[16], entry[17]) = (letter, width, decimals);
        bytes.extend(entry);
    }
    bytes.push(0x0d);
    bytes
}

pub struct Folder {
    path: PathBuf,
    pub open: OpenOptions,
    _scratch: Option<TempDir>,
}

impl Catalog for Folder {
    fn open_table(&self, name: &[u8]) -> Result<Table> {
        Table::open(&self.path.join(path_from_bytes(name)), self.open)
    }
}

impl Folder {
    pub fn new() -> Self {
        let scratch = TempDir::new().unwrap();
        Self { path: scratch.path().into(), open: OpenOptions::default(), _scratch: Some(scratch) }
    }

    pub fn at(path: &Path) -> Self {
        Self { path: path.into(), open: OpenOptions::default(), _scratch: None }
    }

    pub fn file(&self, table: &str) -> PathBuf {
        self.path.join(table).with_extension("dbf")
    }

    /// Each record starts with its deletion flag.
    pub fn write<R: AsRef<[u8]>>(&self, table: &str, fields: &[Field], records: impl IntoIterator<Item = R>) {
        let records: Vec<_> = records.into_iter().collect();
        let mut bytes = header(fields, records.len());
        records.iter().for_each(|record| bytes.extend(record.as_ref()));
        fs::write(self.file(table), bytes).unwrap();
    }

    /// Writes as another program would, through a descriptor of its own.
    pub fn patch(&self, table: &str, at: SeekFrom, bytes: &[u8]) {
        let mut file = FileOptions::new().write(true).open(self.file(table)).unwrap();
        file.seek(at).unwrap();
        file.write_all(bytes).unwrap();
    }

    pub fn run(&self, sql: &str) -> Result<Cursor> {
        apace_sql::execute(
            sql.as_bytes(),
            self,
            &Options { show_deleted: false, date_format: Default::default(), collation: Default::default() },
        )
        .map(|outcome| outcome.cursor.expect("it gives rows"))
    }

    pub fn rows(&self, sql: &str) -> Vec<String> {
        rows(self.run(sql).unwrap_or_else(|error| panic!("{sql}: {error}")))
    }

    pub fn row(&self, sql: &str) -> String {
        self.rows(sql).join("\n")
    }

    /// The native code, and the offset if there is one.
    pub fn fault(&self, sql: &str) -> (u32, Option<usize>) {
        let error = self.run(sql).err().unwrap_or_else(|| panic!("{sql} succeeded"));
        (error.code(), error.sql().and_then(|fault| fault.offset))
    }
}

pub fn rows(mut cursor: Cursor) -> Vec<String> {
    let mut rows = Vec::new();
    while !cursor.is_at_eof() {
        let cells: Vec<_> = (0..cursor.layout().fields.len()).map(|field| show(&mut cursor, field)).collect();
        rows.push(cells.join("|"));
        cursor.skip(1).unwrap();
    }
    rows
}

pub fn show(cursor: &mut Cursor, field: usize) -> String {
    match cursor.cell(field).unwrap() {
        Cell::Null | Cell::Blank | Cell::Invalid => String::new(),
        Cell::Number(number) => number.to_string(),
        Cell::Integer(value) => value.to_string(),
        Cell::Double(value) => value.to_string(),
        Cell::Logical(value) => value.to_string(),
        Cell::Bytes(text) => String::from_utf8_lossy(&cursor.charset().to_client(text)).trim_end().into(),
        Cell::Memo(_) => String::from_utf8_lossy(cursor.memo_bytes(field).unwrap()).into(),
        other => format!("{other:?}"),
    }
}
