//! Making, copying and restructuring tables, and moving binary values between fields and files.

use std::fs;
use std::path::{Path, PathBuf};

use apace_table::{CopiedRows, FieldChanges, OpenOptions, Placement, Table, TableType, design_table, parse_fields};
use apace_value::ace::{AE_BINARY_FILE_ERROR, AE_DATA_TOO_LONG, AE_IS_CURSOR_HANDLE, AE_TABLE_FOUND};
use apace_value::{Error, Result};

use crate::{Connection, Cursor, OpenRequest, TableOptions, paths};

impl Connection {
    /// The new table is open exclusively. It joins the dictionary, under its alias, unless it is to be free.
    /// `fields` and `memo_size` are as `AdsCreateTable` takes them.
    pub fn create_table(&self, request: &OpenRequest, fields: &[u8], memo_size: u16, is_free: bool) -> Result<Cursor> {
        let options = TableOptions { exclusive: true, is_created: true, ..self.with_own_collation(request.options) };
        if crate::temporary::is_temporary(request.name) {
            return self.create_temporary(&OpenRequest { options, ..*request }, fields, memo_size);
        }
        if let Ok(database) = self.database()
            && database.takes_table(if is_free { Placement::Free } else { Placement::Usual })?
        {
            let name = database.create_table(
                [request.name, request.alias],
                options,
                (parse_fields(fields)?, memo_size),
                &[],
            )?;
            return self.open_member(&OpenRequest { name: &name, alias: b"", options });
        }
        request.check_alias()?;
        let design = design_table(options.for_open(), parse_fields(fields)?, memo_size)?;
        let table = Table::create(&self.place_for(request.name, options.table_type)?, &design, options.for_open())?;
        Cursor::for_table(self.clone(), self.transactions().join(table), request.alias, options)
    }

    fn create_temporary(&self, request: &OpenRequest, fields: &[u8], memo_size: u16) -> Result<Cursor> {
        let OpenRequest { name, alias, options } = *request;
        request.check_alias()?;
        if self.check_temporary(name).is_ok() {
            return Err(Error::new(AE_TABLE_FOUND, format!("Table name: {}", name.escape_ascii())));
        }
        let design = design_table(options.for_open(), parse_fields(fields)?, memo_size)?;
        let path = self.state().temporary.new_path(options.table_type)?;
        let table = Table::create(&path, &design, options.for_open())?;
        self.state().temporary.add(name, path, options.table_type);
        Cursor::for_table(self.clone(), table, alias, options)
    }

    /// Fails unless the connection has a temporary table of that name, `#` included.
    pub fn check_temporary(&self, name: &[u8]) -> Result<()> {
        self.state().temporary.find(name).map(drop)
    }

    pub fn restructure_table(&self, name: &[u8], options: TableOptions, changes: FieldChanges) -> Result<()> {
        self.transactions().refuse("restructure")?;
        let request = OpenRequest { name, alias: b"", options: TableOptions { exclusive: true, ..options } };
        if let Ok(database) = self.database()
            && database.has_table(name)?
        {
            let edits = apace_table::Cursor::for_table(database.open_whole(name, options, false)?, true)?
                .edits_from(changes)?;
            return database.alter_table(name, edits, &[]);
        }
        let cursor = self.open_table(&request)?;
        self.check_vacant(cursor.path())?;
        cursor.into_rows().restructure(changes, &self.settings()?.date_format)
    }

    /// Where a new file of that name goes.
    pub(crate) fn place_for(&self, name: &[u8], table_type: TableType) -> Result<PathBuf> {
        let path = table_type.complete(&paths::candidates(name, &self.settings()?)?.swap_remove(0));
        self.check_vacant(&path).map(|()| path)
    }

    /// Fails for the file of a table of the dictionary.
    pub(crate) fn check_vacant(&self, path: &Path) -> Result<()> {
        self.login().map_or(Ok(()), |_| self.database()?.check_vacant(path))
    }
}

impl Cursor {
    /// The rows, for a call that no SQL cursor takes.
    pub fn whole_table(&mut self) -> Result<&mut apace_table::Cursor> {
        if self.is_from_sql() {
            return Err(Error::new(AE_IS_CURSOR_HANDLE, "This call needs a table, not an SQL cursor."));
        }
        self.rows()
    }

    /// `None` keeps the table type.
    pub fn copy_to_new(&mut self, name: &[u8], table_type: Option<TableType>, rows: CopiedRows) -> Result<()> {
        let own = self.options().for_open();
        let options = OpenOptions { table_type: table_type.unwrap_or(own.table_type), ..own };
        let (path, dates) =
            (self.connection().place_for(name, options.table_type)?, self.connection().settings()?.date_format);
        let rows = self.own_rows(rows);
        self.rows()?.copy_to_new(&path, options, rows, &dates)
    }

    pub fn copy_into(&mut self, target: &mut Cursor, rows: CopiedRows) -> Result<()> {
        let (rows, dates) = (self.own_rows(rows), self.connection().settings()?.date_format);
        self.rows()?.copy_into(target.rows()?, rows, &dates)
    }

    /// A statement's WHERE is no filter that a copy could ignore.
    fn own_rows(&self, rows: CopiedRows) -> CopiedRows {
        if rows != CopiedRows::None && self.is_from_sql() { CopiedRows::Visible } else { rows }
    }

    pub fn binary_to_file(&mut self, field: usize, path: &Path) -> Result<()> {
        fs::write(path, self.rows()?.get_binary(field, 0)?).map_err(|error| unusable(path, &error))
    }
}

fn unusable(path: &Path, error: &std::io::Error) -> Error {
    Error::new(AE_BINARY_FILE_ERROR, format!("{}: {error}", path.display()))
}

/// For `AdsFileToBinary`, with its length.
pub fn read_value(path: &Path) -> Result<(Vec<u8>, u32)> {
    let bytes = fs::read(path).map_err(|error| unusable(path, &error))?;
    let length = u32::try_from(bytes.len()).map_err(|_| Error::new(AE_DATA_TOO_LONG, "A value has at most 4 GB."))?;
    Ok((bytes, length))
}
