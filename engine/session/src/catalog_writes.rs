//! Making, changing and removing the tables that a statement names.

use apace_storage::{FieldDefinition, find_path};
use apace_table::{Catalog, Cursor, OpenOptions, Table, TableType, WritableCatalog, design_table};
use apace_value::{Error, Result, ace};

use crate::catalog::Folder;
use crate::temporary::is_temporary;
use crate::{TableOptions, files};

impl WritableCatalog for Folder<'_> {
    fn cursor_on(&self, table: &Table) -> Result<Cursor> {
        let table = Table::over(table.file().clone(), OpenOptions { read_only: false, ..table.options() })?;
        let mut cursor = crate::Cursor::for_table(self.connection.clone(), table, b"", self.options)?;
        cursor.rows()?;
        Ok(cursor.into_rows())
    }

    fn open_exclusively(&self, name: &[u8]) -> Result<Cursor> {
        self.cursor_on(&Self { options: TableOptions { exclusive: true, ..self.options }, ..*self }.open_table(name)?)
    }

    fn type_of_new(&self, name: &[u8]) -> Result<TableType> {
        let taken = |code| Err(Error::new(code, format!("Table name: {}", String::from_utf8_lossy(name))));
        if is_temporary(name) {
            let is_taken = self.connection.state().temporary.find(name).is_ok();
            return if is_taken { taken(ace::AE_TABLE_FOUND) } else { Ok(self.options.table_type) };
        }
        match self.locate(name)? {
            (path, table_type) if find_path(&table_type.complete(&path)).is_some() => taken(ace::AE_SQL_TABLE_EXISTS),
            (_, table_type) => Ok(table_type),
        }
    }

    fn create_table(&self, name: &[u8], fields: Vec<FieldDefinition>, memo_size: u16) -> Result<Table> {
        let table_type = self.type_of_new(name)?;
        let options = TableOptions { table_type, ..self.options }.for_open();
        let design = design_table(options, fields, memo_size)?;
        if !is_temporary(name) {
            return Table::create(&self.locate(name)?.0, &design, options);
        }
        let temporary = &mut self.connection.state().temporary;
        let path = temporary.new_path(table_type)?;
        Table::create(&path, &design, options).inspect(|_| temporary.add(name, path, table_type))
    }

    fn drop_table(&self, name: &[u8]) -> Result<()> {
        let options = TableOptions { allow_missing_memo: true, ..self.options };
        let paths = Self { options, ..*self }.open_exclusively(name)?.paths();
        let mut found = paths.iter().filter_map(|path| find_path(path));
        found.try_for_each(|path| files::delete(&path))?;
        self.connection.state().temporary.forget(name);
        Ok(())
    }

    fn note_autoincrement(&self, value: i32) {
        self.last_autoincrement.set(value);
        self.connection.state().last_autoincrement = value;
    }

    fn note_row_version(&self, version: i64) {
        self.last_row_version.set(Some(version));
    }

    fn note_row_id(&self, id: Vec<u8>) {
        self.connection.state().last_row_id = id;
    }

    fn set_application_id(&self, id: &[u8]) {
        self.connection.state().application_id = Some(id.to_vec());
    }
}
