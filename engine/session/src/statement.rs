//! An SQL statement: its text, and the options for the tables that it names.

use apace_table::Catalog;
use apace_value::ace::AE_INVALID_VALUE;
use apace_value::{Error, Result};

use crate::catalog::Folder;
use crate::{Connection, TableOptions};

pub struct Statement {
    pub tables: TableOptions,
    connection: Connection,
    text: Vec<u8>,
    has_given_rows: bool,
}

impl Statement {
    pub(crate) fn new(connection: Connection, tables: TableOptions) -> Self {
        Self { tables, connection, text: Vec::new(), has_given_rows: false }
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

    /// The tables that its text can name.
    pub fn catalog(&self) -> impl Catalog {
        Folder { path: self.connection.folder(), options: self.tables }
    }

    /// How many rows the last run changed. `None` after a query.
    pub fn changed_rows(&self) -> Option<u32> {
        (!self.has_given_rows).then_some(0)
    }
}
