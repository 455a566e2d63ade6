//! A small table with memos, and ways to change and show it.

use std::fs;
use std::path::PathBuf;

use apace_storage::{Disk, FileSystem, Sharing, TableFile};
use apace_table::{Cursor, Input, OpenOptions, Table, TableType, Trim, design_table, parse_fields};
use apace_value::{DateFormat, Result};
use tempfile::TempDir;

pub const TYPES: [TableType; 3] = [TableType::Ntx, TableType::Cdx, TableType::Vfp];
pub const ROWS: [&str; 3] = [" bolt|one", "*nut|two", " pin|three"];

pub struct Stock {
    folder: TempDir,
    table_type: TableType,
}

impl Stock {
    /// Holds [`ROWS`]. In an ADT the deleted one is hidden, and the next append takes it.
    pub fn new(table_type: TableType) -> Self {
        let stock = Self { folder: TempDir::new().unwrap(), table_type };
        let options = stock.options(Sharing::Exclusive);
        let design = design_table(options, parse_fields(b"ITEM,Char,6;NOTE,Memo").unwrap(), 0).unwrap();
        let mut cursor = Cursor::for_table(Table::create(&stock.path(), &design, options).unwrap(), true).unwrap();
        for row in ROWS {
            let (item, note) = row[1..].split_once('|').unwrap();
            cursor.append_record().unwrap();
            change(&mut cursor, item, note).unwrap();
        }
        cursor.go_to_record(2).and_then(|()| cursor.set_deleted(true)).unwrap();
        stock
    }

    pub fn path(&self) -> PathBuf {
        self.table_type.complete(&self.folder.path().join("t"))
    }

    fn options(&self, sharing: Sharing) -> OpenOptions {
        OpenOptions { table_type: self.table_type, sharing, ..OpenOptions::default() }
    }

    pub fn open_on(&self, system: &dyn FileSystem, sharing: Sharing) -> Result<Cursor> {
        let file = TableFile::open_on(system, &self.path(), sharing)?;
        apace_table::recover(&file)?;
        Cursor::for_table(Table::over(file, self.options(sharing))?, true)
    }

    pub fn open(&self, sharing: Sharing) -> Cursor {
        self.open_on(&Disk, sharing).unwrap()
    }

    /// Each row's deletion flag, then its values between bars.
    pub fn rows(&self) -> Vec<String> {
        let (mut cursor, mut rows) = (self.open(Sharing::Shared), Vec::new());
        while !cursor.is_at_eof() {
            let values: Vec<_> = (0..cursor.layout().fields.len()).map(|field| text(&mut cursor, field)).collect();
            rows.push(format!(
                "{}{}",
                if cursor.layout().is_adt { ' ' } else { char::from(cursor.record().unwrap()[0]) },
                values.join("|")
            ));
            cursor.skip(1).unwrap();
        }
        rows
    }

    /// The name and bytes of each file.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let paths = fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
        files.sort();
        files
    }
}

pub fn text(cursor: &mut Cursor, field: usize) -> String {
    cursor.get_string(field, Trim::Right).unwrap().escape_ascii().to_string()
}

pub fn set(cursor: &mut Cursor, field: usize, text: &str) -> Result<()> {
    cursor.set(field, Input::String(text.as_bytes()), &DateFormat::default())
}

pub fn change(cursor: &mut Cursor, item: &str, note: &str) -> Result<()> {
    set(cursor, 0, item)?;
    set(cursor, 1, note)?;
    cursor.write_record()
}
