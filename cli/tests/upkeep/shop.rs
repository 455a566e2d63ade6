//! A small table with a memo and two orders, and the means to damage it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use apace_session::{ConnectOptions, Connection, Cursor, FieldText, TableOptions, TableType, Trim, paths};
use apace_value::Result;
use tempfile::TempDir;

pub const ROWS: usize = 40;

pub struct Shop {
    pub folder: TempDir,
    pub table_type: TableType,
}

pub struct Outcome(pub i32, pub String);

impl Outcome {
    #[track_caller]
    pub fn says(&self, status: i32, parts: &[&str]) {
        assert!(self.0 == status && parts.iter().all(|part| self.1.contains(part)), "{}: {}", self.0, self.1);
    }
}

pub fn apace(folder: &Path, arguments: &[&str]) -> Outcome {
    let output = Command::new(env!("CARGO_BIN_EXE_apace")).current_dir(folder).args(arguments).output().unwrap();
    Outcome(output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub fn connect(path: &Path, table_type: TableType) -> Connection {
    let tables = TableOptions { table_type, ..Default::default() };
    Connection::open(ConnectOptions {
        path: paths::to_client(path),
        tables,
        has_transactions: true,
        ..Default::default()
    })
    .unwrap()
}

/// The first column of the last statement's rows.
pub fn sql(connection: &Connection, text: &str) -> Result<Vec<String>> {
    let mut statement = connection.statement();
    statement.prepare(text.as_bytes())?;
    let (Some(mut cursor), mut values) = (statement.execute()?, Vec::new()) else { return Ok(Vec::new()) };
    while !cursor.is_at_eof() {
        let (FieldText::Text(text) | FieldText::Binary(text)) = cursor.get_field(0, Trim::Both)?;
        values.push(String::from_utf8_lossy(text).into_owned());
        cursor.rows()?.skip(1)?;
    }
    Ok(values)
}

pub fn note(id: usize) -> String {
    format!("note {id}. ").repeat(12) + "end"
}

pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    files.map(|path| (path.file_name().unwrap().into(), fs::read(path).unwrap())).collect()
}

/// A copy of a folder that the vendor's engine wrote.
pub fn fixture(name: &str) -> TempDir {
    let (copy, source) =
        (TempDir::new().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../compat-tests/fixtures"));
    files_in(&source.join(name)).iter().for_each(|(name, bytes)| fs::write(copy.path().join(name), bytes).unwrap());
    copy
}

impl Shop {
    pub fn new(table_type: TableType) -> Self {
        let shop = Self { folder: TempDir::new().unwrap(), table_type };
        let mut script = "CREATE TABLE t (id NUMERIC(6,0), name CHAR(60), n NUMERIC(8,0), note MEMO);".to_owned();
        for id in 1..=ROWS {
            let name = format!("{:x}", (id as u128).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835));
            script += &format!("INSERT INTO t VALUES ({id}, '{name}', 100, '{}');", note(id));
        }
        script += match table_type {
            TableType::Ntx => "CREATE INDEX t ON t (name); CREATE INDEX tid ON t (id)",
            _ => "CREATE INDEX name ON t (name); CREATE INDEX id ON t (id)",
        };
        shop.sql(&script);
        shop
    }

    pub fn connect(&self) -> Connection {
        connect(self.folder.path(), self.table_type)
    }

    #[track_caller]
    pub fn sql(&self, text: &str) -> Vec<String> {
        sql(&self.connect(), text).unwrap()
    }

    pub fn open(&self) -> Cursor {
        self.connect().open_own_table(b"t").unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        apace(self.folder.path(), arguments)
    }

    /// The table's file, its memo file and the index file of its names.
    pub fn names(&self) -> [&'static str; 3] {
        match self.table_type {
            TableType::Adt => ["t.adt", "t.adm", "t.adi"],
            TableType::Ntx => ["t.dbf", "t.dbt", "t.ntx"],
            _ => ["t.dbf", "t.fpt", "t.cdx"],
        }
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    pub fn change(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.read(name);
        change(&mut bytes);
        self.write(name, &bytes);
    }

    pub fn put(&self, name: &str, at: usize, new: &[u8]) {
        self.change(name, |bytes| bytes[at..at + new.len()].copy_from_slice(new));
    }

    /// Of a field in the table's file, or with `None` of the record.
    pub fn offset(&self, record: usize, field: Option<usize>) -> usize {
        let (bytes, at) = (self.read(self.names()[0]), if self.table_type == TableType::Adt { 32 } else { 8 });
        let file =
            apace_storage::TableFile::open(&self.folder.path().join(self.names()[0]), Default::default()).unwrap();
        let within = field.map_or(0, |field| file.layout().fields[field].offset);
        usize::from(u16::from_le_bytes([bytes[at], bytes[at + 1]]))
            + (record - 1) * file.layout().record_length
            + within
    }

    /// A check finds these faults and changes nothing. A repair says that, keeps the files, and leaves no fault.
    #[track_caller]
    pub fn mend(&self, faults: &[&str], report: &[&str]) {
        let before = files_in(self.folder.path());
        self.run(&["verify", "."]).says(1, faults);
        assert!(files_in(self.folder.path()) == before);
        let repaired = self.run(&["repair", "."]);
        repaired.says(0, report);
        let kept =
            repaired.1.lines().find_map(|line| line.strip_prefix("The originals and a full report are in ")).unwrap();
        let mut kept = files_in(&self.folder.path().join(kept));
        assert!(!kept.remove(Path::new("repair.txt")).unwrap().is_empty() && kept == before);
        self.run(&["verify", "."]).says(0, &["Faults: 0"]);
    }
}
