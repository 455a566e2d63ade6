//! The sound files that a run starts from.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use apace_session::{IndexOptions, IndexRequest, Input, OpenRequest, TableOptions, TableType, paths};
use apace_value::Result;

use crate::{Scratch, connect, run_sql};

pub(crate) const SECURITY: &str = ".d.add.security";
const ROWS: u32 = 14;
/// The names are those that the recorded cases use most. The long one makes a few rows fill several index pages.
const COMMON_FIELDS: &str = "NAME,Char,120;ID,Numeric,4,0;CITY,Char,6;AMT,Numeric,8,2;BORN,Date;OK,Logical;NOTE,Memo";
const VFP_FIELDS: &str = ";GRP,Integer;PAY,Money;RATE,Double,2;SEEN,Timestamp;TAG,VarCharFox,5;WIDE,NChar,3";
const ADT_FIELDS: &str = ";GRP,Short;PAY,Money;RATE,Double,2;SEEN,Timestamp;TAG,VarCharFox,5;WIDE,NVarChar,3;\
    AT,Time;SERIAL,AutoInc;VERSION,RowVersion;PHOTO,Binary";
/// Name, key and condition.
const ORDERS: [[&str; 3]; 3] = [["NAME", "NAME", ""], ["AMT", "AMT", "OK"], ["BORN", "BORN", ""]];

#[derive(Clone)]
pub struct Stage {
    pub files: BTreeMap<String, Vec<u8>>,
    /// The file that a run opens: a table, or a dictionary.
    pub main: String,
    pub table_type: TableType,
}

pub(crate) fn compat_tests() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

impl Stage {
    pub(crate) fn of_folder(folder: &Path, main: &str, table_type: TableType) -> Self {
        let read = |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap());
        let files = fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap())).collect();
        Self { files, main: main.into(), table_type }
    }

    pub fn of_fixture(fixture: &str, main: &str, table_type: TableType) -> Self {
        Self::of_folder(&compat_tests().join("fixtures").join(fixture), main, table_type)
    }

    /// Without the fixture's other tables.
    pub(crate) fn of_one_table(fixture: &str, table: &str, table_type: TableType) -> Self {
        let mut stage = Self::of_fixture(fixture, table, table_type);
        stage.files.retain(|name, _| Path::new(name).file_stem() == Path::new(table).file_stem());
        stage
    }

    /// The table `t`, with memos, a deleted row and three orders. Beside a CDX, it has the order `name.idx` too.
    pub fn small(table_type: TableType) -> &'static Self {
        static ALL: LazyLock<[Stage; 4]> = LazyLock::new(|| {
            [TableType::Ntx, TableType::Cdx, TableType::Vfp, TableType::Adt].map(|own| Stage::make(own).unwrap())
        });
        ALL.iter().find(|stage| stage.table_type == table_type).unwrap()
    }

    fn make(table_type: TableType) -> Result<Self> {
        let (scratch, main) = (Scratch::empty(), format!("t.{}", table_type.extension()));
        let connection = connect(scratch.path(), table_type, false)?;
        let (name, options) = (scratch.path().join(&main), TableOptions { table_type, ..Default::default() });
        let more_fields = match table_type {
            TableType::Adt => ADT_FIELDS,
            TableType::Vfp => VFP_FIELDS,
            _ => ";GRP,Numeric,2,0",
        };
        let request = OpenRequest { name: &paths::to_client(&name), alias: b"", options };
        let mut table = connection.create_table(&request, [COMMON_FIELDS, more_fields].concat().as_bytes(), 0, true)?;
        let mut random = fastrand::Rng::with_seed(1);
        for row in 1..=ROWS {
            let name: String = (0..110).map(|_| random.uppercase()).collect();
            let (amount, born) = (format!("{}.25", random.i32(-99..99)), format!("01/{row:02}/1990"));
            let (city, ok) = (["Oslo", "Lima", ""][row as usize % 3], ["T", "T", "F"][row as usize % 3]);
            let note = if row % 4 == 1 { "note ".repeat(row as usize * 9) } else { String::new() };
            table.rows()?.append_record()?;
            for (field, text) in [&name, &row.to_string(), city, &amount, &born, ok, &note].into_iter().enumerate() {
                table.set(field, Input::Field(text.as_bytes()))?;
            }
            table.rows()?.write_record()?;
        }
        let (is_compound, idx) = (table_type != TableType::Ntx, (table_type == TableType::Cdx).then_some(ORDERS[0]));
        let orders = ORDERS.map(|order| (order, is_compound)).into_iter().chain(idx.map(|order| (order, false)));
        for (order, is_compound) in orders {
            let [tag, expression, condition] = order.map(str::as_bytes);
            let file = &if is_compound { Vec::new() } else { tag.to_ascii_lowercase() };
            let options = IndexOptions { is_compound, is_descending: tag == b"BORN", ..Default::default() };
            let (while_true, collation) = Default::default();
            table.create_index(&IndexRequest { file, tag, expression, condition, while_true, collation, options })?;
        }
        let rows = table.rows()?;
        rows.go_to_record(5).and_then(|()| rows.set_deleted(true)).and_then(|()| rows.write_record())?;
        drop((table, connection));
        Ok(Self::of_folder(scratch.path(), &main, table_type))
    }

    /// A dictionary with an object of each kind that has text or rights, and so with a security file.
    pub fn dictionary() -> &'static Self {
        const STATEMENTS: [&str; 13] = [
            "CREATE TABLE t (id INTEGER PRIMARY KEY, name CHAR(8) DEFAULT 'none', pay MONEY, note MEMO)",
            "CREATE TABLE c (id INTEGER, k INTEGER); CREATE INDEX fk ON c (k)",
            "INSERT INTO t VALUES (1, 'Ada', 10, 'x'); INSERT INTO t VALUES (2, 'Ben', 30, NULL); INSERT INTO c VALUES (1, 1)",
            "EXECUTE PROCEDURE sp_CreateReferentialIntegrity('r', 't', 'c', 'fk', 1, 1, NULL, NULL, NULL)",
            "EXECUTE PROCEDURE sp_ModifyTableProperty('t', 'TABLE_VALIDATION_EXPR', 'id < 99', 'NO_VALIDATE', NULL)",
            "EXECUTE PROCEDURE sp_ModifyFieldProperty('t', 'pay', 'FIELD_MAX_VALUE', '900', 'NO_VALIDATE', NULL)",
            "CREATE VIEW v AS SELECT id, name FROM t WHERE pay > 20",
            "CREATE FUNCTION f (n INTEGER) RETURNS INTEGER BEGIN RETURN n * n; END",
            "CREATE PROCEDURE p (n INTEGER, m INTEGER OUTPUT) BEGIN INSERT INTO __output SELECT f(n) FROM __input; END",
            "CREATE TRIGGER g ON t AFTER UPDATE BEGIN UPDATE c SET id = id + 1 WHERE k = (SELECT id FROM __old); END",
            "EXECUTE PROCEDURE sp_CreateUser('ann', NULL, NULL); EXECUTE PROCEDURE sp_CreateGroup('staff', NULL)",
            "EXECUTE PROCEDURE sp_AddUserToGroup('ann', 'staff'); GRANT ALL ON t TO staff; GRANT SELECT (k) ON c TO ann",
            "EXECUTE PROCEDURE sp_ModifyDatabase('VERIFY_ACCESS_RIGHTS', 'TRUE')",
        ];
        static STAGE: LazyLock<Stage> = LazyLock::new(|| {
            let scratch = Scratch::empty();
            let path = paths::to_client(&scratch.path().join("d.add"));
            let options = apace_session::ConnectOptions { path, ..Default::default() };
            let connection = apace_session::Connection::create_dictionary(options).unwrap();
            STATEMENTS.iter().for_each(|text| drop(run_sql(&connection, text.as_bytes()).expect(text)));
            drop(connection);
            Stage::of_folder(scratch.path(), "d.add", TableType::Adt).with_fixed_token()
        });
        &STAGE
    }

    /// A random one ties a dictionary to its security file, and no input would fit another process's files.
    fn with_fixed_token(mut self) -> Self {
        let security = String::from_utf8(self.files[SECURITY].clone()).unwrap();
        let token = security.split_whitespace().nth(3).unwrap().as_bytes();
        for bytes in self.files.values_mut() {
            while let Some(at) = bytes.windows(token.len()).position(|own| own == token) {
                bytes[at..at + token.len()].fill(b'0');
            }
        }
        self
    }

    pub fn put_in(&self, folder: &Path) {
        self.files.iter().for_each(|(name, bytes)| fs::write(folder.join(name), bytes).unwrap());
    }
}
