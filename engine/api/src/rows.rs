use std::fmt;

use apace_session::Cursor;
use apace_value::CodePage;

use crate::{Error, Result, Value, internal};

/// The result of a query: an iterator over its rows, which ends after an error.
pub struct Rows {
    columns: Vec<String>,
    /// `None` if there are no more.
    cursor: Option<Cursor>,
    has_started: bool,
}

impl Rows {
    pub(crate) fn new(cursor: Option<Cursor>) -> Self {
        let columns = cursor.as_ref().map(|cursor| internal::column_names(cursor, CodePage::UTF_8));
        Self { columns: columns.unwrap_or_default(), cursor, has_started: false }
    }

    /// The names. There are none if the statement gives no rows.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    fn read(&mut self) -> apace_value::Result<Option<Vec<Value>>> {
        let Some(cursor) = &mut self.cursor else { return Ok(None) };
        cursor.rows()?.skip(std::mem::replace(&mut self.has_started, true).into())?;
        internal::current_row(cursor, CodePage::UTF_8)
    }
}

impl Iterator for Rows {
    type Item = Result<Vec<Value>>;

    fn next(&mut self) -> Option<Self::Item> {
        let row = self.read().map_err(Error).transpose();
        if !matches!(row, Some(Ok(_))) {
            self.cursor = None;
        }
        row
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows").field("columns", &self.columns).finish_non_exhaustive()
    }
}
