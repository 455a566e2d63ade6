//! Opens table files, for the API and for SQL.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use apace_expr::Value;
use apace_storage::{Dialect, has_extension, path_to_bytes};
use apace_table::{
    Catalog, Control, Event, Listing, OpenOptions, StoredFunction, StoredProcedure, StoredView, SystemProcedure, Table,
    TableType, Unit, WritableCatalog,
};
use apace_value::ace::{
    AE_CANNOT_OPEN_DATABASE_TABLE, AE_DAMAGED_TABLE, AE_FILE_NOT_FOUND, AE_INVALID_PATH, AE_LINK_ACTIVATION_FAILED,
    AE_NO_SUCH_FILE, AE_NOT_A_DBF, AE_TABLE_READONLY,
};
use apace_value::{Error, Result};

use crate::dictionary::{Database, system_procedure};
use crate::temporary::is_temporary;
use crate::{Connection, TableOptions, paths};

/// A free table. A dictionary's ADT opens only through its dictionary.
pub(crate) fn open_file(path: &Path, options: &TableOptions) -> Result<Table> {
    let table = open_any_file(path, options)?;
    table.file().membership()?.map_or(Ok(table), |membership| {
        let dictionary = String::from_utf8_lossy(&membership.dictionary);
        let detail = format!("{} belongs to the data dictionary {dictionary}. Connect to that.", path.display());
        Err(Error::new(AE_CANNOT_OPEN_DATABASE_TABLE, detail))
    })
}

pub(crate) fn open_any_file(path: &Path, options: &TableOptions) -> Result<Table> {
    let is_adt = options.table_type == TableType::Adt;
    match Table::open(path, options.for_open()) {
        // The vendor's client looks for the file itself when it checks rights, and has its own code for a miss.
        Err(error) if error.code() == AE_NO_SUCH_FILE && options.checks_rights => {
            Err(Error::new(AE_FILE_NOT_FOUND, error.detail()))
        }
        Err(error) if is_adt && error.code() == AE_NOT_A_DBF => {
            Err(Error::new(AE_DAMAGED_TABLE, format!("{} is no ADT. {}", path.display(), error.detail())))
        }
        Ok(table) if table.file().is_dictionary() => Err(Error::new(
            AE_DAMAGED_TABLE,
            format!("{} is a data dictionary, not a table (offset 0).", path.display()),
        )),
        outcome => outcome,
    }
}

/// The tables that a statement can name.
pub(crate) struct Folder<'a> {
    pub connection: &'a Connection,
    /// Inside a view, procedure, function or trigger: the rights with which it names tables and routines.
    pub acting: Option<&'a Database>,
    pub options: TableOptions,
    pub is_writable: bool,
    pub on_open: fn(&Table),
    /// The statement's own.
    pub last_autoincrement: &'a Cell<i32>,
    pub last_row_version: &'a Cell<Option<i64>>,
}

impl Folder<'_> {
    /// The connection's dictionary, with the statement's rights.
    pub fn database(&self) -> Result<Database> {
        self.connection.database()
    }

    pub fn authority(&self) -> Result<Database> {
        self.acting.cloned().map_or_else(|| self.database(), Ok)
    }

    pub fn has_dictionary(&self) -> bool {
        self.connection.login().is_some()
    }

    /// The dictionary that has a table or view of that name, and its name there. `None` if it means a free table.
    pub fn member<'n>(&self, name: &'n [u8]) -> Result<Option<(Database, &'n [u8])>> {
        if !self.has_dictionary() || is_temporary(name) {
            return Ok(None);
        }
        let database = self.authority()?;
        if database.has_table(name)? { Ok(Some((database, name))) } else { database.follow_link(name) }
    }

    fn open(&self, name: &[u8], event: Option<Event>) -> Result<Table> {
        let table = match self.member(name)? {
            Some((database, name)) => database
                .open_table(name, TableOptions { checks_rights: false, ..self.options }, event)
                .inspect(self.on_open),
            None => self.open_free(name),
        }?;
        if self.options.collation.is_some() && !self.has_dictionary() {
            table.options().table_type.check_takes_collation()?;
        }
        table.check_one_collation()?;
        if is_temporary(name) {
            return Ok(table);
        }
        match event {
            None => table.hold_still()?,
            // The write reports a failure.
            Some(_) => _ = table.file().make_journal(),
        }
        self.connection.transactions().keep_journal(&table);
        Ok(table)
    }

    pub fn open_free(&self, name: &[u8]) -> Result<Table> {
        let (path, table_type) = self.locate(name)?;
        let is_unannounced_dbf = self.options.table_type == TableType::Adt && table_type == TableType::Cdx;
        let table =
            open_file(&path, &TableOptions { table_type, checks_rights: true, ..self.options }).map_err(|error| {
                let is_link = self.has_dictionary() && error.code() == AE_FILE_NOT_FOUND && looks_linked(name);
                Error::new(
                    if is_link { AE_LINK_ACTIVATION_FAILED } else { error.code() },
                    format!("{}. Table name: {}", error.detail().trim_end_matches('.'), String::from_utf8_lossy(name)),
                )
            })?;
        self.connection.check_free(&table)?;
        (self.on_open)(&table);
        let table = if is_temporary(name) { table } else { self.connection.transactions().join(table) };
        if is_unannounced_dbf && table.file().dialect() == Dialect::VisualFoxPro {
            return Table::over(table.file().clone(), OpenOptions { table_type: TableType::Vfp, ..table.options() });
        }
        Ok(table)
    }

    pub fn locate(&self, name: &[u8]) -> Result<(PathBuf, TableType)> {
        if is_temporary(name) {
            return self.connection.state().temporary.find(name);
        }
        let path = self.connection.folder().join(paths::from_client(name));
        let table_type = match self.options.table_type {
            _ if has_extension(&path, &["adt"]) => TableType::Adt,
            TableType::Adt if has_extension(&path, &["dbf"]) => TableType::Cdx,
            announced => announced,
        };
        let other = if table_type == TableType::Adt { TableType::Cdx } else { TableType::Adt };
        let exists = |table_type: TableType| apace_storage::find_path(&table_type.complete(&path)).is_some();
        if self.options.finds_either_format && !exists(table_type) && exists(other) {
            return Ok((path, other));
        }
        Ok((path, table_type))
    }
}

/// Whether the name has a dot that starts no table's extension.
fn looks_linked(name: &[u8]) -> bool {
    let path = paths::from_client(name);
    path.extension().is_some()
        && !has_extension(&path, &["adt"])
        && !has_extension(&path, &["dbf"])
        && !name.to_ascii_lowercase().starts_with(b"system.")
}

impl Catalog for Folder<'_> {
    fn table_files(&self) -> Result<(Vec<u8>, Vec<Vec<u8>>)> {
        if self.has_dictionary() {
            return Ok((self.folder(), self.database()?.table_names()?));
        }
        let folder = self.connection.folder();
        let unlisted = |error| Error::new(AE_INVALID_PATH, format!("Cannot list {}: {error}", folder.display()));
        let files = folder.read_dir().map_err(unlisted)?.flatten().map(|entry| entry.path());
        let tables = files.filter(|path| {
            let is_either = self.options.finds_either_format && has_extension(path, &["adt", "dbf"]);
            (is_either || has_extension(path, &[self.options.table_type.extension()]))
                && crate::files::is_usable_file(path)
        });
        let mut names: Vec<_> = tables.filter_map(|path| Some(path_to_bytes(path.file_name()?.as_ref()))).collect();
        names.sort_by_key(|name| name.to_ascii_lowercase());
        Ok((paths::to_client(folder), names))
    }

    fn last_autoincrement(&self, of_connection: bool) -> i32 {
        if of_connection { self.connection.state().last_autoincrement } else { self.last_autoincrement.get() }
    }

    fn last_row_version(&self) -> Option<i64> {
        self.last_row_version.get()
    }

    fn folder(&self) -> Vec<u8> {
        paths::to_client(self.connection.path())
    }

    fn last_row_id(&self) -> Vec<u8> {
        self.connection.state().last_row_id.clone()
    }

    /// The program's name, until a statement sets another.
    fn connection_name(&self) -> Vec<u8> {
        self.connection.name()
    }

    fn application_id(&self) -> Vec<u8> {
        let program = || Some(path_to_bytes(std::env::current_exe().ok()?.file_name()?.as_ref()));
        let program = || crate::Caller::with(|caller| caller.program.clone()).or_else(program);
        self.connection.state().application_id.clone().or_else(program).unwrap_or_default()
    }

    fn writable(&self) -> Result<&dyn WritableCatalog> {
        if self.is_writable { Ok(self) } else { Err(Error::new(AE_TABLE_READONLY, "Only queries can run here.")) }
    }

    fn open_table(&self, name: &[u8]) -> Result<Table> {
        self.open(name, None)
    }

    fn open_target(&self, name: &[u8], event: Event) -> Result<Table> {
        self.open(name, Some(event))
    }

    fn control(&self, control: Control) -> Result<()> {
        self.connection.transactions().control(control)
    }

    fn transaction_count(&self) -> u32 {
        self.connection.transactions().count()
    }

    fn run_unit(&self, unit: Unit, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.connection.transactions().run_unit(unit, work)
    }

    fn system_table(&self, name: &[u8]) -> Result<Option<Listing>> {
        let is_file = ["adt", "dbf"].iter().any(|extension| extension.as_bytes().eq_ignore_ascii_case(name));
        if is_file { Ok(None) } else { self.database()?.system_table(name) }
    }

    fn system_procedure(&self, name: &[u8]) -> Option<SystemProcedure> {
        let on_folders = ["sp_GetTables", "sp_GetPrimaryKeys", "sp_GetIndexInfo"];
        let works_on_folders = on_folders.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()));
        system_procedure(name).filter(|_| self.has_dictionary() || !works_on_folders)
    }

    fn call_system_procedure(&self, name: &[u8], arguments: &[Value]) -> Result<Option<Listing>> {
        if system_procedure(name).is_some_and(|procedure| !procedure.gives_rows) {
            self.writable()?;
        }
        if !self.has_dictionary() && name.eq_ignore_ascii_case(b"sp_GetProcedureColumns") {
            return Ok(Some(crate::dictionary::no_procedure_columns()));
        }
        self.database()?.call(name, arguments)
    }

    fn view(&self, name: &[u8], event: Option<Event>) -> Result<Option<StoredView>> {
        self.find_view(name, event)
    }

    fn procedure(&self, name: &[u8]) -> Result<Option<StoredProcedure>> {
        self.find_procedure(name)
    }

    fn function(&self, name: &[u8]) -> Result<Option<StoredFunction>> {
        self.find_function(name)
    }

    fn user(&self) -> Option<Vec<u8>> {
        self.database().ok().map(|database| database.user_name())
    }
}
