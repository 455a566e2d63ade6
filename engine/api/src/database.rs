use std::fmt;
use std::path::Path;

use apace_expr::Value as Inner;
use apace_session::{ConnectOptions, Connection, Overrides, Statement, TableOptions, TableType, TextMode};
use apace_sql::Parameter;
use apace_storage::{find_path, has_extension};
use apace_value::{CodePage, Timestamp, ace};

use crate::internal::to_ansi;
use crate::{Error, Result, Rows, Value};

/// How to open a [`Database`]. By default: for queries only, without a login, and with deleted rows hidden.
#[derive(Clone, Default)]
pub struct Options {
    encoding: Option<String>,
    user: String,
    password: String,
    is_writable: bool,
    shows_deleted: bool,
    ignores_missing_memo: bool,
}

/// A connection to a folder of tables or to a data dictionary. An open transaction is rolled back when it is dropped.
pub struct Database {
    pub(crate) connection: Connection,
    is_writable: bool,
    pub(crate) on_open: fn(&apace_table::Table),
}

fn refusal(code: u32, cause: String) -> Error {
    Error(apace_value::Error::new(code, cause))
}

impl Options {
    /// The tables' encoding, such as `cp850` or `utf-8`, in place of what each is marked with.
    pub fn encoding(self, name: &str) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// For a data dictionary.
    pub fn login(self, user: &str, password: &str) -> Self {
        Self { user: user.into(), password: password.into(), ..self }
    }

    /// Allows statements that change data, and transactions.
    pub fn writable(self, is_writable: bool) -> Self {
        Self { is_writable, ..self }
    }

    /// Includes a DBF's rows that are marked as deleted.
    pub fn show_deleted(self, shows_deleted: bool) -> Self {
        Self { shows_deleted, ..self }
    }

    /// Opens a table whose memo file is missing. Its memos read as NULL.
    pub fn ignore_missing_memo(self, ignores_missing_memo: bool) -> Self {
        Self { ignores_missing_memo, ..self }
    }

    /// The path is a folder, a table that stands for its folder, or a dictionary's `.add` file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Database> {
        let path = path.as_ref();
        let missing = |error| refusal(ace::AE_FILE_NOT_FOUND, format!("Cannot open {}: {error}", path.display()));
        let found = std::path::absolute(find_path(path).as_deref().unwrap_or(path)).map_err(missing)?;
        let is_table = !found.metadata().map_err(missing)?.is_dir() && !has_extension(&found, &["add"]);
        let page = |name: &String| {
            CodePage::from_name(name)
                .ok_or_else(|| refusal(ace::AE_INVALID_OPTION, format!("{name} is no known encoding.")))
        };
        let tables = TableOptions {
            table_type: if has_extension(&found, &["adt"]) { TableType::Adt } else { TableType::Cdx },
            finds_either_format: true,
            text: TextMode::Utf8(self.encoding.as_ref().map(page).transpose()?),
            read_only: !self.is_writable,
            allow_missing_memo: self.ignores_missing_memo,
            ..Default::default()
        };
        let mut overrides = Overrides::default();
        overrides.show_deleted = Some(self.shows_deleted);
        let (user, password) = (to_ansi(&self.user), to_ansi(&self.password));
        let options =
            ConnectOptions { tables, overrides, user, password, has_transactions: true, ..Default::default() };
        let connection =
            Connection::open_at(found.parent().filter(|_| is_table).unwrap_or(&found), options).map_err(Error)?;
        Ok(Database { connection, is_writable: self.is_writable, on_open: |_| {} })
    }
}

impl Database {
    /// With the default [`Options`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Options::default().open(path)
    }

    /// Runs a statement or a script, with a value for each `?`.
    pub fn query(&self, sql: &str, parameters: &[Value]) -> Result<Rows> {
        Ok(Rows::new(self.prepare(sql, parameters)?.execute().map_err(Error)?))
    }

    /// As [`Self::query`], but gives the number of rows that were inserted, updated or deleted.
    pub fn execute(&self, sql: &str, parameters: &[Value]) -> Result<u64> {
        let mut statement = self.prepare(sql, parameters)?;
        statement.execute().map_err(Error)?;
        Ok(statement.changed_rows().unwrap_or(0).into())
    }

    /// The names of a dictionary's tables, or of a folder's table files with their extensions.
    pub fn tables(&self) -> Result<Vec<String>> {
        self.query(crate::internal::LIST_TABLES, &[])?.map(|row| Ok(row?[0].to_string())).collect()
    }

    pub(crate) fn prepare(&self, sql: &str, parameters: &[Value]) -> Result<Statement> {
        let mut statement = self.connection.statement();
        (statement.only_reads, statement.on_open) = (!self.is_writable, self.on_open);
        statement.prepare(sql.as_bytes()).map_err(Error)?;
        statement.set_parameters(parameters.iter().map(parameter).collect()).map_err(Error)?;
        Ok(statement)
    }
}

fn parameter(value: &Value) -> Parameter {
    Parameter::Value(match *value {
        Value::Null => Inner::Null,
        Value::Logical(value) => Inner::Logical(value),
        Value::Decimal(number) => Inner::Number(number.0),
        Value::Double(value) => Inner::Double(value),
        Value::Date(date) => Inner::Date(date.0),
        Value::Time(time) => Inner::Time(time.0),
        Value::Timestamp(date, time) => Inner::Timestamp(Timestamp::new(date.0, time.0)),
        Value::Text(ref text) => text.as_bytes().to_vec().into(),
        Value::Bytes(ref bytes) => return Parameter::Binary(bytes.clone()),
    })
}

impl Drop for Database {
    fn drop(&mut self) {
        // Nothing that is not committed has reached the tables.
        _ = self.connection.transactions().reset();
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.connection.path()).finish()
    }
}
