//! An SQL statement: its text, and the options for the tables that it names.

use std::cell::Cell;

use apace_value::ace::{AE_INVALID_VALUE, AE_NOT_PREPARED};
use apace_value::{Error, Result};

use crate::catalog::Folder;
use crate::{Connection, Cursor, TableOptions};

pub struct Statement {
    pub tables: TableOptions,
    /// Whether statements that change anything are refused. [`TableOptions::read_only`] concerns cursors only.
    pub only_reads: bool,
    last_autoincrement: Cell<i32>,
    connection: Connection,
    text: Vec<u8>,
    changed: Option<u32>,
}

impl Statement {
    pub(crate) fn new(connection: Connection, tables: TableOptions) -> Self {
        Self {
            tables,
            connection,
            text: Vec::new(),
            only_reads: false,
            last_autoincrement: Cell::new(0),
            changed: Some(0),
        }
    }

    /// As in the vendor's engine, a fault in the text shows only when it runs.
    pub fn prepare(&mut self, text: &[u8]) -> Result<()> {
        if text.is_empty() {
            return Err(Error::new(AE_INVALID_VALUE, "The SQL statement is empty."));
        }
        text.clone_into(&mut self.text);
        Ok(())
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Runs the prepared text. A fault of the statement itself has [`Error::sql`] set.
    pub fn execute(&mut self) -> Result<Option<Cursor>> {
        if self.text.is_empty() {
            return Err(Error::new(AE_NOT_PREPARED, ""));
        }
        let settings = self.connection.settings()?;
        let options = apace_sql::Options { show_deleted: settings.show_deleted, date_format: settings.date_format };
        let catalog = self.catalog();
        let outcome = apace_sql::execute(&self.text, &catalog, &options).map_err(Error::in_sql)?;
        self.changed = outcome.changed;
        Ok(outcome.cursor.map(|rows| Cursor::for_result(self.connection.clone(), rows, self.tables)))
    }

    fn catalog(&self) -> Folder<'_> {
        let Self { connection, last_autoincrement, .. } = self;
        Folder { connection, options: self.tables, is_writable: !self.only_reads, last_autoincrement }
    }

    /// The value that the statement's last INSERT gave an autoincrement field, or 0.
    pub fn last_autoincrement(&self) -> i32 {
        self.last_autoincrement.get()
    }

    /// How many rows the last run changed. `None` if it ran no statement that counts them.
    pub fn changed_rows(&self) -> Option<u32> {
        self.changed
    }
}
