//! Making, changing and removing the tables that a statement names.

use apace_storage::{FieldDefinition, find_path};
use apace_table::{
    ColumnRule, Cursor, Definition, FieldEdits, Grant, NewDatabase, OpenOptions, Placement, RoutineName, Table,
    TableType, WritableCatalog, design_table,
};
use apace_value::{Error, Result, ace};

use crate::catalog::Folder;
use crate::temporary::is_temporary;
use crate::{TableOptions, dictionary, files};

impl Folder<'_> {
    fn open_whole(&self, name: &[u8], may_only_use: bool) -> Result<Cursor> {
        let options = TableOptions { exclusive: true, checks_rights: true, ..self.options };
        self.cursor_on(&match self.member(name)? {
            // A member's path is no way to drop or alter it behind the dictionary's back.
            None => Self { options, ..*self }
                .open_free(name)
                .and_then(|table| self.connection.check_vacant(table.file().path()).map(|()| table))?,
            Some((_, there)) if there != name && !may_only_use => {
                return Err(Error::new(ace::AE_PERMISSION_DENIED, "A table cannot be altered through a link."));
            }
            Some((database, name)) => database.open_whole(name, options, may_only_use)?,
        })
    }

    fn takes_table(&self, name: &[u8], placement: Placement) -> Result<bool> {
        match self.has_dictionary() && !is_temporary(name) {
            true => self.database()?.takes_table(placement),
            false if placement == Placement::InDatabase => {
                Err(Error::new(ace::AE_INVALID_CONSTRAINT, "IN DATABASE needs a data dictionary"))
            }
            false => Ok(false),
        }
    }

    fn check_no_rules(&self, rules: &[ColumnRule]) -> Result<()> {
        let code = if self.has_dictionary() { ace::AE_INVALID_OBJECT_NAME } else { ace::AE_INVALID_CONSTRAINT };
        if rules.is_empty() {
            Ok(())
        } else {
            Err(Error::new(code, "A constraint or default needs a table of a data dictionary"))
        }
    }
}

impl WritableCatalog for Folder<'_> {
    fn cursor_on(&self, table: &Table) -> Result<Cursor> {
        let options = OpenOptions { read_only: false, ..table.options() };
        let table = Table::over(table.file().clone(), options)?.with_hooks(table.hooks().cloned());
        let mut cursor = crate::Cursor::for_table(self.connection.clone(), table, b"", self.options)?;
        cursor.rows()?;
        Ok(cursor.into_rows())
    }

    fn open_exclusively(&self, name: &[u8]) -> Result<Cursor> {
        self.open_whole(name, true)
    }

    fn index_path(&self, name: &[u8]) -> Result<std::path::PathBuf> {
        crate::paths::of_index(name)
    }

    fn open_to_alter(&self, name: &[u8]) -> Result<Cursor> {
        self.open_whole(name, false)
    }

    fn type_of_new(&self, name: &[u8], placement: Placement) -> Result<TableType> {
        let taken = |code| Err(Error::new(code, format!("Table name: {}", String::from_utf8_lossy(name))));
        if is_temporary(name) {
            let is_taken = self.connection.state().temporary.find(name).is_ok();
            return if is_taken { taken(ace::AE_TABLE_FOUND) } else { Ok(self.options.table_type) };
        }
        let (mut path, table_type) = self.locate(name)?;
        if self.takes_table(name, placement)? {
            path = self.database()?.place_for(name, table_type)?;
        }
        match (path, table_type) {
            _ if self.has_dictionary() && self.database()?.has_view(name)? => taken(ace::AE_INVALID_OBJECT_NAME),
            _ if self.has_dictionary() && self.database()?.has_table(name)? => taken(ace::AE_SQL_TABLE_EXISTS),
            (path, table_type) if find_path(&table_type.complete(&path)).is_some() => taken(ace::AE_SQL_TABLE_EXISTS),
            (_, table_type) => Ok(table_type),
        }
    }

    fn create_table(&self, name: &[u8], fields: Vec<FieldDefinition>, memo_size: u16) -> Result<Table> {
        let table_type = self.type_of_new(name, Placement::Free)?;
        let options = TableOptions { table_type, ..self.options }.for_open();
        let design = design_table(options, fields, memo_size)?;
        if !is_temporary(name) {
            return Table::create(&self.locate(name)?.0, &design, options);
        }
        let temporary = &mut self.connection.state().temporary;
        let path = temporary.new_path(table_type)?;
        Table::create(&path, &design, options).inspect(|_| temporary.add(name, path, table_type))
    }

    fn create_placed(
        &self,
        name: &[u8],
        placement: Placement,
        design: (Vec<FieldDefinition>, u16),
        rules: &[ColumnRule],
    ) -> Result<Vec<u8>> {
        if self.takes_table(name, placement)? {
            let options =
                TableOptions { table_type: self.type_of_new(name, placement)?, read_only: false, ..self.options };
            return self.database()?.create_table([name, b""], options, design, rules);
        }
        self.check_no_rules(rules)?;
        let table_type = if placement == Placement::Strict { TableType::Vfp } else { self.options.table_type };
        let options = TableOptions { table_type, ..self.options };
        Self { options, ..*self }.create_table(name, design.0, design.1).map(|_| name.to_vec())
    }

    fn alter_table(&self, cursor: Cursor, edits: FieldEdits, rules: &[ColumnRule]) -> Result<()> {
        let Some(name) = cursor.hooks().map(|hooks| hooks.name().to_vec()) else {
            self.check_no_rules(rules)?;
            return if edits.is_empty() {
                Ok(())
            } else {
                cursor.edit_fields(edits, &self.connection.settings()?.date_format)
            };
        };
        drop(cursor);
        self.database()?.alter_table(&name, edits, rules)
    }

    fn note_primary_key(&self, table: &[u8], key: &[u8]) -> Result<()> {
        self.member(table)?.map_or(Ok(()), |(database, table)| database.set_primary_key(table, key))
    }

    fn remove_member(&self, name: &[u8], deletes_files: bool) -> Result<()> {
        if !self.has_dictionary() {
            return Err(Error::new(ace::AE_INVALID_CONSTRAINT, "FROM DATABASE needs a data dictionary"));
        }
        self.database()?.remove_table(name, deletes_files)
    }

    fn create_scratch(&self, fields: Vec<FieldDefinition>) -> Result<Vec<u8>> {
        let name = self.connection.state().temporary.unused_name();
        let options = TableOptions { table_type: TableType::Adt, ..self.options };
        Self { options, ..*self }.create_table(&name, fields, 0).map(|_| name)
    }

    fn define(&self, definition: &Definition) -> Result<()> {
        self.database()?.define(definition)
    }

    fn drop_routine(&self, name: RoutineName) -> Result<()> {
        self.database()?.drop_routine(name)
    }

    fn grant(&self, grant: &Grant) -> Result<()> {
        self.database()?.run_grant(grant)
    }

    fn create_database(&self, new: &NewDatabase) -> Result<()> {
        if self.has_dictionary() {
            self.database()?.require_administrator("create a database")?;
        }
        dictionary::create(self.connection.folder(), new).map(drop)
    }

    fn drop_table(&self, name: &[u8]) -> Result<()> {
        self.connection.transactions().release_journals();
        if let Some((database, name)) = self.member(name)? {
            return database.remove_table(name, true);
        }
        let options = TableOptions { allow_missing_memo: true, ..self.options };
        let paths = Self { options, ..*self }.open_exclusively(name)?.paths();
        let mut found = paths.iter().filter_map(|path| find_path(path));
        found.try_for_each(|path| files::delete(&path))?;
        self.connection.state().temporary.forget(name);
        Ok(())
    }

    fn is_temporary(&self, table: &Table) -> bool {
        self.connection.state().temporary.has_file(table.file().path())
    }

    fn note_autoincrement(&self, value: i32) {
        self.last_autoincrement.set(value);
        self.connection.state().last_autoincrement = value;
    }

    fn note_row_version(&self, version: i64) {
        self.last_row_version.set(Some(version));
    }

    fn note_truncation(&self, warning: Error) {
        self.connection.state().truncation.get_or_insert(warning);
    }

    fn note_row_id(&self, id: Vec<u8>) {
        self.connection.state().last_row_id = id;
    }

    fn set_application_id(&self, id: &[u8]) {
        self.connection.state().application_id = Some(id.to_vec());
    }
}
