//! Two small tables with memos and orders, and what a program can see of them.

use std::fs;
use std::path::{Path, PathBuf};

use apace_session::{
    ConnectOptions, Connection, Cursor, FieldText, IndexOptions, Input, OpenRequest, TableOptions, TableType, Trim,
    paths,
};
use apace_storage::index::{Freshness, IndexFile};
use apace_storage::{Files, Sharing};
use apace_table::NewIndex;
use apace_value::{DateFormat, Result};
use tempfile::TempDir;

pub const TABLES: [&str; 2] = ["items", "sales"];
/// Long keys make a few rows fill several levels of pages, and let records cross sectors.
const FIELDS: &[u8] = b"NAME,Char,150;CODE,Char,4;NOTE,Memo";
const ORDERS: [&str; 2] = ["NAME", "CODE"];
const ROWS: [u32; 2] = [23, 3];

pub struct Shop {
    folder: TempDir,
    pub table_type: TableType,
}

/// Of each table's rows that are not deleted: name, code and note.
pub type Contents = Vec<Vec<[String; 3]>>;

pub fn name(seed: u32) -> String {
    let mut random = fastrand::Rng::with_seed(seed.into());
    (0..140).map(|_| random.uppercase()).collect()
}

impl Shop {
    pub fn new(table_type: TableType) -> Self {
        let shop = Self { folder: TempDir::new().unwrap(), table_type };
        let connection = shop.connect(false).unwrap();
        for (table, rows) in TABLES.into_iter().zip(ROWS) {
            let path = shop.path_of(table);
            let request = OpenRequest { name: &paths::to_client(&path), alias: b"", options: shop.options(true) };
            let mut cursor = connection.create_table(&request, FIELDS, 0, true).unwrap();
            ORDERS.into_iter().for_each(|order| shop.create_order(&mut cursor, table, order).unwrap());
            for row in 0..rows {
                add(&mut cursor, [&name(row), &format!("c{}", row % 7), &format!("note {row} ").repeat(70)]).unwrap();
            }
            cursor.rows().and_then(|rows| rows.go_to_record(2).and_then(|()| rows.set_deleted(true))).unwrap();
        }
        shop
    }

    pub fn copy(&self) -> Self {
        let copy = Self { folder: TempDir::new().unwrap(), ..*self };
        for file in self.files() {
            fs::copy(&file, copy.folder().join(file.file_name().unwrap())).unwrap();
        }
        copy
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn files(&self) -> Vec<PathBuf> {
        fs::read_dir(self.folder()).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    pub fn path_of(&self, table: &str) -> PathBuf {
        self.table_type.complete(&self.folder().join(table))
    }

    pub fn options(&self, exclusive: bool) -> TableOptions {
        TableOptions { table_type: self.table_type, exclusive, ..Default::default() }
    }

    pub fn connect(&self, has_transactions: bool) -> Result<Connection> {
        let (path, tables) = (paths::to_client(self.folder()), self.options(false));
        Connection::open(ConnectOptions { path, tables, has_transactions, ..Default::default() })
    }

    pub fn create_order(&self, cursor: &mut Cursor, table: &str, field: &str) -> Result<()> {
        let is_compound = self.table_type != TableType::Ntx;
        let file = if is_compound { PathBuf::new() } else { format!("{table}-{field}.ntx").into() };
        let (tag, options) = (field.as_bytes(), IndexOptions { is_compound, ..Default::default() });
        let new = NewIndex { file: &file, tag, expression: tag, condition: b"", while_true: b"", options };
        cursor.rows()?.create_index(&new).map(drop)
    }

    pub fn open(&self, connection: &Connection, table: &str, exclusive: bool) -> Result<Cursor> {
        let name = paths::to_client(&self.path_of(table));
        let mut cursor =
            connection.open_table(&OpenRequest { name: &name, alias: b"", options: self.options(exclusive) })?;
        for order in ORDERS.into_iter().filter(|_| self.table_type == TableType::Ntx) {
            cursor.rows()?.open_index(format!("{table}-{order}").as_ref())?;
        }
        Ok(cursor)
    }

    pub fn open_all(&self, exclusive: bool) -> Result<Vec<Cursor>> {
        let connection = self.connect(false)?;
        TABLES.into_iter().map(|table| self.open(&connection, table, exclusive)).collect()
    }

    /// Fails unless every tree's pages are sound.
    pub fn audit(&self) -> std::result::Result<(), String> {
        let is_index = |path: &PathBuf| {
            path.extension().is_some_and(|own| ["cdx", "ntx", "adi"].iter().any(|index| own == *index))
        };
        for path in self.files().into_iter().filter(is_index) {
            let file = IndexFile::open(&Files, &path, Sharing::Shared).map_err(|error| error.to_string())?;
            for tag in file.tags().map_err(|error| error.to_string())? {
                let fault = file.read(&tag, Freshness::Latest, |tree| tree.audit(|_, _| Ok(())));
                fault
                    .map_err(|error| error.to_string())?
                    .map_or(Ok(()), |fault| Err(format!("{path:?}: {fault:?}")))?;
            }
        }
        Ok(())
    }
}

pub fn set(cursor: &mut Cursor, values: [&str; 3]) -> Result<()> {
    let rows = cursor.rows()?;
    let mut given = values.into_iter().enumerate().filter(|(_, value)| !value.is_empty());
    let stored =
        given.try_for_each(|(field, value)| rows.set(field, Input::String(value.as_bytes()), &DateFormat::default()));
    stored.and_then(|()| rows.write_record()).inspect_err(|_| _ = rows.cancel_update())
}

pub fn add(cursor: &mut Cursor, values: [&str; 3]) -> Result<()> {
    cursor.rows()?.append_record()?;
    set(cursor, values)
}

fn text(cursor: &mut Cursor, field: usize) -> Result<String> {
    let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(field, Trim::Right)?;
    Ok(String::from_utf8_lossy(text).into_owned())
}

/// The number of each row that a walk comes to, and what `read` finds there.
fn walk<T>(cursor: &mut Cursor, read: impl Fn(&mut Cursor) -> Result<T>) -> Result<Vec<(u32, T)>> {
    let mut rows = Vec::new();
    cursor.rows()?.go_top()?;
    while !cursor.is_at_eof() {
        rows.push((cursor.record_number(), read(cursor)?));
        cursor.rows()?.skip(1)?;
    }
    Ok(rows)
}

/// Fails unless each order has each row once, under its key.
pub fn contents(cursors: &mut [Cursor]) -> std::result::Result<Contents, String> {
    let of_table = |cursor: &mut Cursor| -> Result<std::result::Result<_, String>> {
        let rows = walk(cursor, |row| Ok((row.is_deleted()?, [text(row, 0)?, text(row, 1)?, text(row, 2)?])))?;
        let orders: Vec<_> = cursor.rows()?.orders().map(|open| open.id).collect();
        if orders.len() < ORDERS.len() || cursor.rows()?.unfiltered_count() as usize != rows.len() {
            return Ok(Err(format!("there are {} orders, or the rows are miscounted", orders.len())));
        }
        for id in orders {
            cursor.rows()?.select_order(id)?;
            let keys = walk(cursor, |row| {
                let key = row.current_key()?;
                Ok((row.rows()?.has_key(&key)?, key))
            })?;
            let mut numbers: Vec<_> = keys.iter().map(|key| key.0).collect();
            numbers.sort();
            if !numbers.iter().eq(rows.iter().map(|row| &row.0))
                || !keys.is_sorted_by_key(|key| &key.1)
                || !keys.iter().all(|key| key.1.0)
            {
                return Ok(Err(format!("an order has {numbers:?} of {} records, or a wrong key", rows.len())));
            }
        }
        cursor.select_natural_order();
        Ok(Ok(rows.into_iter().filter(|row| !row.1.0).map(|row| row.1.1).collect()))
    };
    cursors.iter_mut().map(|cursor| of_table(cursor).map_err(|error| error.to_string())?).collect()
}

/// Sorted. Each order must lead to the same rows.
pub fn live_rows(cursors: &mut [Cursor]) -> Contents {
    let in_selected_order = |cursor: &mut Cursor| {
        let rows = walk(cursor, |row| Ok((row.is_deleted()?, [text(row, 0)?, text(row, 1)?, text(row, 2)?]))).unwrap();
        let mut rows: Vec<_> = rows.into_iter().filter(|row| !row.1.0).map(|row| row.1.1).collect();
        rows.sort();
        rows
    };
    let of_table = |cursor: &mut Cursor| {
        let rows = in_selected_order(cursor);
        for id in cursor.rows().unwrap().orders().map(|open| open.id).collect::<Vec<_>>() {
            cursor.rows().unwrap().select_order(id).unwrap();
            assert!(in_selected_order(cursor) == rows);
        }
        cursor.select_natural_order();
        rows
    };
    cursors.iter_mut().map(of_table).collect()
}
