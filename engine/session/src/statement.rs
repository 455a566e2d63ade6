//! An SQL statement: its text, and the options for the tables that it names.

use apace_value::ace::{AE_INVALID_VALUE, AE_NOT_PREPARED};
use apace_value::{Error, Result};

use crate::catalog::Folder;
use crate::{Connection, Cursor, TableOptions};

pub struct Statement {
    pub tables: TableOptions,
    connection: Connection,
    text: Vec<u8>,
    changed: Option<u32>,
}

impl Statement {
    pub(crate) fn new(connection: Connection, tables: TableOptions) -> Self {
        Self { tables, connection, text: Vec::new(), changed: Some(0) }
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
        let catalog = Folder { path: self.connection.folder(), options: self.tables };
        let outcome = apace_sql::execute(&self.text, &catalog, &options).map_err(Error::in_sql)?;
        self.changed = outcome.changed;
        Ok(outcome.cursor.map(|rows| Cursor::for_result(self.connection.clone(), rows, self.tables)))
    }

    /// How many rows the last run changed. `None` if it ran no statement that counts them.
    pub fn changed_rows(&self) -> Option<u32> {
        self.changed
    }
}
