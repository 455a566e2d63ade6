//! What SQL needs of its connection.

use apace_storage::FieldDefinition;
use apace_value::{Error, Result, ace};

use crate::{Cursor, Table, TableType};

/// Finds tables by the names that SQL gives.
pub trait Catalog {
    fn open_table(&self, name: &[u8]) -> Result<Table>;

    /// The folder and the names of its table files, in order, as a client spells them.
    fn table_files(&self) -> Result<(Vec<u8>, Vec<Vec<u8>>)> {
        Err(Error::new(ace::AE_NOT_IMPLEMENTED, "Listing these tables."))
    }

    /// The value that INSERT last gave an autoincrement field, on the connection or else on this statement; or 0.
    fn last_autoincrement(&self, _of_connection: bool) -> i32 {
        0
    }

    /// The row version that this statement last wrote.
    fn last_row_version(&self) -> Option<i64> {
        None
    }

    /// The connection's, as a client spells it.
    fn folder(&self) -> Vec<u8> {
        Vec::new()
    }

    /// The ROWID of the row that the connection's INSERT added last.
    fn last_row_id(&self) -> Vec<u8> {
        Vec::new()
    }

    fn application_id(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Fails if statements may only read.
    fn writable(&self) -> Result<&dyn WritableCatalog> {
        Err(Error::new(ace::AE_TABLE_READONLY, "These tables are open for reading"))
    }
}

pub trait WritableCatalog {
    /// One that can write, even if the table was opened for reading.
    fn cursor_on(&self, table: &Table) -> Result<Cursor>;
    fn open_exclusively(&self, name: &[u8]) -> Result<Cursor>;
    /// Fails if the name is taken, or no such table can be made.
    fn type_of_new(&self, name: &[u8]) -> Result<TableType>;
    /// The table is open exclusively. It never replaces another.
    fn create_table(&self, name: &[u8], fields: Vec<FieldDefinition>, memo_size: u16) -> Result<Table>;
    fn drop_table(&self, name: &[u8]) -> Result<()>;
    fn note_autoincrement(&self, value: i32);
    fn note_row_version(&self, version: i64);
    fn note_row_id(&self, id: Vec<u8>);
    fn set_application_id(&self, id: &[u8]);
}
