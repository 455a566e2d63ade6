//! The one error type of the engine: a code that programs test, and a cause that people read.

use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// Boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Parts {
    code: u32,
    detail: String,
    sql: Option<SqlFault>,
}

/// Marks an error of an SQL statement. Callers get 7200 for it, with the error's own code as the native one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SqlFault {
    /// Where in the statement's text, in bytes from 0.
    pub offset: Option<usize>,
}

impl Error {
    #[cold]
    pub fn new(code: u32, detail: impl Into<String>) -> Self {
        Self(Box::new(Parts { code, detail: detail.into(), sql: None }))
    }

    /// The code of the cause: for an SQL error, the native one.
    pub fn code(&self) -> u32 {
        self.0.code
    }

    pub fn detail(&self) -> &str {
        &self.0.detail
    }

    pub fn sql(&self) -> Option<SqlFault> {
        self.0.sql
    }

    /// Marks this as the failure of an SQL statement.
    pub fn in_sql(mut self) -> Self {
        self.0.sql.get_or_insert_default();
        self
    }

    /// Places the error in an SQL statement, unless it has a place already.
    pub fn at(mut self, offset: usize) -> Self {
        self.0.sql.get_or_insert_default().offset.get_or_insert(offset);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (error {})", self.0.detail, self.0.code)
    }
}

impl std::error::Error for Error {}
