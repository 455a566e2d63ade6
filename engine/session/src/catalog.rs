//! Opens table files, for the API and for SQL.

use std::path::Path;

use apace_storage::Dialect;
use apace_table::{Catalog, OpenOptions, Table, TableType};
use apace_value::ace::{AE_DAMAGED_TABLE, AE_FILE_NOT_FOUND, AE_NO_SUCH_FILE, AE_NOT_A_DBF, AE_NOT_IMPLEMENTED};
use apace_value::{Error, Result};

use crate::{TableOptions, paths};

pub(crate) fn open_file(path: &Path, options: &TableOptions) -> Result<Table> {
    let is_adt = options.table_type == TableType::Adt;
    match Table::open(path, options.for_open()) {
        // The vendor's client looks for the file itself when it checks rights, and has its own code for a miss.
        Err(error) if error.code() == AE_NO_SUCH_FILE && options.checks_rights => {
            Err(Error::new(AE_FILE_NOT_FOUND, error.detail()))
        }
        Err(error) if is_adt && error.code() == AE_NOT_A_DBF => {
            Err(Error::new(AE_NOT_IMPLEMENTED, format!("Reading {} as an ADT table.", path.display())))
        }
        Ok(_) if is_adt => Err(Error::new(AE_DAMAGED_TABLE, format!("{} is a DBF, not an ADT.", path.display()))),
        outcome => outcome,
    }
}

/// The tables that a statement can name.
pub(crate) struct Folder<'a> {
    pub path: &'a Path,
    pub options: TableOptions,
}

impl Catalog for Folder<'_> {
    fn open_table(&self, name: &[u8]) -> Result<Table> {
        let path = self.path.join(paths::from_client(name));
        let has_extension = |wanted: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
        let is_unannounced_dbf = self.options.table_type == TableType::Adt && has_extension("dbf");
        let table_type = match self.options.table_type {
            _ if has_extension("adt") => TableType::Adt,
            _ if is_unannounced_dbf => TableType::Cdx,
            announced => announced,
        };
        let table =
            open_file(&path, &TableOptions { table_type, checks_rights: true, ..self.options }).map_err(|error| {
                Error::new(error.code(), format!("{} Table name: {}", error.detail(), String::from_utf8_lossy(name)))
            })?;
        if is_unannounced_dbf && table.file().dialect() == Dialect::VisualFoxPro {
            return Table::over(table.file().clone(), OpenOptions { table_type: TableType::Vfp, ..table.options() });
        }
        Ok(table)
    }
}
