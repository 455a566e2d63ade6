//! What SQL needs of its connection.

use apace_expr::Value;
use apace_storage::FieldDefinition;
use apace_value::{Error, Result, ace};

use crate::{
    ColumnRule, Cursor, Definition, Event, FieldEdits, Grant, Listing, NewDatabase, Placement, RoutineName,
    StoredFunction, StoredProcedure, StoredView, SystemProcedure, Table, TableType,
};

/// One of SQL's transaction statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control<'a> {
    Begin,
    Commit,
    /// Wholly, or to a savepoint.
    Rollback(Option<&'a [u8]>),
    Savepoint(&'a [u8]),
    Set(Autocommit),
}

/// What a statement that changes rows does outside a transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Autocommit {
    /// It writes through.
    #[default]
    Explicit,
    /// It is a transaction.
    On,
    /// It begins one.
    Off,
}

/// Work that a transaction treats as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A statement that changes rows.
    Change,
    /// The body of a procedure, function or trigger.
    Routine,
}

/// Finds tables by the names that SQL gives.
pub trait Catalog {
    fn open_table(&self, name: &[u8]) -> Result<Table>;

    fn control(&self, _control: Control) -> Result<()> {
        Ok(())
    }

    fn transaction_count(&self) -> u32 {
        0
    }

    fn run_unit(&self, _unit: Unit, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        work()
    }

    /// For a statement that changes its rows. The user need not be able to read them.
    fn open_target(&self, name: &[u8], _event: Event) -> Result<Table> {
        self.open_table(name)
    }

    /// The rows of a dictionary's table whose name starts with `system.`, by the rest of it.
    fn system_table(&self, _name: &[u8]) -> Result<Option<Listing>> {
        Ok(None)
    }

    /// One of a dictionary's. It goes before any of the same name for free tables.
    fn system_procedure(&self, _name: &[u8]) -> Option<SystemProcedure> {
        None
    }

    /// Runs one that [`Self::system_procedure`] knows.
    fn call_system_procedure(&self, name: &[u8], _arguments: &[Value]) -> Result<Option<Listing>> {
        Err(Error::new(ace::AE_SQL_UNKNOWN_PROCEDURE, name.escape_ascii().to_string()))
    }

    /// For reading, or with an event for changing rows. Like the next two, it fails if the user lacks the right.
    fn view(&self, _name: &[u8], _event: Option<Event>) -> Result<Option<StoredView>> {
        Ok(None)
    }

    fn procedure(&self, _name: &[u8]) -> Result<Option<StoredProcedure>> {
        Ok(None)
    }

    /// By its name, or by `package.name`.
    fn function(&self, _name: &[u8]) -> Result<Option<StoredFunction>> {
        Ok(None)
    }

    /// Who is logged in to the dictionary.
    fn user(&self) -> Option<Vec<u8>> {
        None
    }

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

    /// For `::conn.Name`.
    fn connection_name(&self) -> Vec<u8> {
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

    /// Exclusively, for a user who may alter the table.
    fn open_to_alter(&self, name: &[u8]) -> Result<Cursor>;
    /// A name without a folder stays so.
    fn index_path(&self, name: &[u8]) -> Result<std::path::PathBuf>;
    /// Fails if the name is taken, or no such table can be made.
    fn type_of_new(&self, name: &[u8], placement: Placement) -> Result<TableType>;
    /// The table is open exclusively. It never replaces another.
    fn create_table(&self, name: &[u8], fields: Vec<FieldDefinition>, memo_size: u16) -> Result<Table>;
    /// As [`Self::create_table`] if the table is to be a free one. Gives the name by which it opens.
    fn create_placed(
        &self,
        name: &[u8],
        placement: Placement,
        design: (Vec<FieldDefinition>, u16),
        rules: &[ColumnRule],
    ) -> Result<Vec<u8>>;

    /// The cursor is from [`Self::open_to_alter`].
    fn alter_table(&self, cursor: Cursor, edits: FieldEdits, rules: &[ColumnRule]) -> Result<()>;

    /// Tells the dictionary, if the table is in one.
    fn note_primary_key(&self, table: &[u8], key: &[u8]) -> Result<()>;

    fn drop_table(&self, name: &[u8]) -> Result<()>;

    /// Takes a table out of the dictionary.
    fn remove_member(&self, name: &[u8], deletes_files: bool) -> Result<()>;

    /// Makes a temporary ADT, and gives its name.
    fn create_scratch(&self, fields: Vec<FieldDefinition>) -> Result<Vec<u8>>;

    fn define(&self, definition: &Definition) -> Result<()>;

    fn drop_routine(&self, name: RoutineName) -> Result<()>;

    fn grant(&self, grant: &Grant) -> Result<()>;

    fn create_database(&self, new: &NewDatabase) -> Result<()>;
    fn is_temporary(&self, table: &Table) -> bool;

    fn note_autoincrement(&self, value: i32);
    fn note_row_version(&self, version: i64);
    fn note_row_id(&self, id: Vec<u8>);
    /// A value was cut to fit. The script goes on, and fails with this when it has ended.
    fn note_truncation(&self, warning: Error);
    fn set_application_id(&self, id: &[u8]);
}
