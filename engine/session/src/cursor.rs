//! An open table or SQL result, under its connection's settings.

use std::ops::Deref;
use std::path::Path;

use apace_storage::{Field, path_to_bytes};
use apace_table::{FieldText, Input, Table, TableType, TextMode, Trim};
use apace_value::ace::*;
use apace_value::{Date, DateFormat, Error, FieldType, Result};

use crate::temporary::PrivateFolder;
use crate::{Connection, TableOptions, paths, settings};

/// Reading calls reach the rows through `Deref`, and the others through [`Self::rows`].
pub struct Cursor {
    rows: apace_table::Cursor,
    connection: Connection,
    /// The settings' revision when they were last copied here.
    revision: u64,
    /// Those of the connection that the current row is newer than.
    rollbacks: u64,
    pub(crate) date_format: DateFormat,
    trims_text: bool,
    is_from_sql: bool,
    alias: Vec<u8>,
    options: TableOptions,
    /// Overrides the connection's setting.
    own_exact: Option<bool>,
    /// Holds a static result that has become a table. It is dropped after the rows, which keep its files open.
    result_folder: Option<PrivateFolder>,
    /// The order of a live cursor's ORDER BY, once a call has asked for it, and the folder of its file.
    statement_order: Option<apace_table::OrderId>,
    order_folder: Option<PrivateFolder>,
}

impl Deref for Cursor {
    type Target = apace_table::Cursor;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl Cursor {
    pub(crate) fn for_table(connection: Connection, table: Table, alias: &[u8], options: TableOptions) -> Result<Self> {
        let rows = apace_table::Cursor::for_table(table, connection.settings()?.show_deleted)?;
        Ok(Self {
            is_from_sql: false,
            alias: alias.to_ascii_uppercase(),
            ..Self::for_result(connection, rows, options)
        })
    }

    pub(crate) fn for_result(connection: Connection, rows: apace_table::Cursor, options: TableOptions) -> Self {
        let options = match rows.table() {
            Some(table) if table.layout().is_adt => TableOptions {
                table_type: TableType::Adt,
                proprietary_locking: true,
                text: if options.text == TextMode::Oem { TextMode::Ansi } else { options.text },
                ..options
            },
            Some(table) if table.options().collation.is_some() => {
                TableOptions { table_type: TableType::Vfp, text: table.options().text, ..options }
            }
            Some(table) => TableOptions { table_type: table.options().table_type, ..options },
            None => TableOptions { table_type: TableType::Adt, read_only: true, exclusive: true, ..options },
        };
        Self {
            rows,
            revision: 0,
            rollbacks: connection.transactions().rollbacks(),
            date_format: DateFormat::default(),
            trims_text: connection.trims_text(),
            connection,
            is_from_sql: true,
            alias: Vec::new(),
            options,
            own_exact: None,
            result_folder: None,
            statement_order: None,
            order_folder: None,
        }
    }

    pub fn mirror_of(connection: Connection, shape: apace_table::Shape, is_from_sql: bool) -> Self {
        Self {
            is_from_sql,
            ..Self::for_result(connection, apace_table::Cursor::mirror_of(shape), TableOptions::default())
        }
    }

    /// The rows as they are, for calls to which no setting matters.
    #[inline]
    pub fn plain_rows(&mut self) -> &mut apace_table::Cursor {
        &mut self.rows
    }

    /// A second cursor on the same table, at the same record.
    pub fn duplicate(&self) -> Result<Self> {
        if self.options.exclusive {
            return Err(Error::new(AE_TABLE_NOT_SHARED, "Only a shared table can be cloned."));
        }
        let table = self.table().filter(|_| !self.is_from_sql);
        let table = table.ok_or_else(|| Error::new(AE_NOT_IMPLEMENTED, "Cloning an SQL cursor."))?;
        let mut copy = Self::for_table(self.connection.clone(), table.clone(), &self.alias, self.options)?;
        copy.rows()?.open_indexes_of(self)?;
        copy.rows.hide_fields();
        match (self.is_at_bof(), self.is_at_eof()) {
            (true, false) => copy.rows.go_bof()?,
            (false, true) => copy.rows.go_eof()?,
            _ => copy.rows.go_to_record(self.record_number())?,
        }
        Ok(copy)
    }

    pub fn transactions(&self) -> &crate::Transactions {
        self.connection.transactions()
    }

    /// The rows, with the settings brought up to date.
    #[inline]
    pub fn rows(&mut self) -> Result<&mut apace_table::Cursor> {
        if !self.has_current_settings() {
            self.copy_settings()?;
        }
        Ok(&mut self.rows)
    }

    /// As [`apace_table::Cursor::step_quickly`].
    #[inline(always)]
    pub fn step_quickly(&mut self) -> bool {
        self.has_current_settings() && self.statement_order.is_none() && self.rows.step_quickly()
    }

    /// As [`apace_table::Cursor::plain_text`].
    #[inline(always)]
    pub fn plain_text(&self, field: usize) -> Option<&[u8]> {
        self.rows.plain_text(field).filter(|_| self.has_current_settings())
    }

    #[inline(always)]
    fn has_current_settings(&self) -> bool {
        self.revision == settings::revision()
    }

    #[inline]
    pub fn select_natural_order(&mut self) {
        self.rows.select_natural_order();
    }

    /// A scope on the order of an ORDER BY also limits moves through the cursor's own handle.
    #[inline]
    pub fn heed_statement_scope(&mut self) {
        if let Some(id) = self.statement_order {
            self.rows.select_order_if_scoped(id);
        }
    }

    /// The order of a live cursor's ORDER BY, which this makes if need be.
    pub fn statement_order(&mut self) -> Result<Option<apace_table::OrderId>> {
        if self.statement_order.is_none() {
            self.rows()?;
            let folder = &mut self.order_folder;
            self.statement_order =
                self.rows.statement_order(|| Ok(folder.insert(PrivateFolder::new()?).path().to_owned()))?;
        }
        Ok(self.statement_order)
    }

    /// The rows, for a call that lists or looks up their orders.
    pub fn with_all_orders(&mut self) -> Result<&mut apace_table::Cursor> {
        self.statement_order()?;
        self.rows()
    }

    #[cold]
    fn copy_settings(&mut self) -> Result<()> {
        // Read first: a change made meanwhile is then copied at the next call.
        let revision = settings::revision();
        let rollbacks = self.connection.transactions().rollbacks();
        if std::mem::replace(&mut self.rollbacks, rollbacks) != rollbacks {
            self.rows.forget_rolled_back_rows()?;
        }
        let settings = self.connection.settings()?;
        (self.revision, self.date_format) = (revision, settings.date_format);
        // A stored key expression names the table by whatever alias its maker used.
        self.rows
            .set_key_settings(apace_table::ExpressionSettings { alias: Vec::new(), ..self.expression_settings()? });
        // A statement chose its rows when it ran.
        if !self.is_from_sql {
            self.rows.set_show_deleted(settings.show_deleted);
        }
        self.rows.set_takes_autoincrements(settings.takes_autoincrements);
        self.rows.set_takes_duplicates(settings.takes_duplicates);
        self.rows.set_exact(self.own_exact.unwrap_or(settings.exact))?;
        Ok(())
    }

    pub(crate) fn into_rows(self) -> apace_table::Cursor {
        self.rows
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn is_from_sql(&self) -> bool {
        self.is_from_sql
    }

    pub fn is_static(&self) -> bool {
        self.table().is_none() || self.result_folder.is_some()
    }

    /// Gives a static result a table of its own.
    pub(crate) fn need_table(&mut self) -> Result<Table> {
        loop {
            if let Some(table) = self.rows()?.table() {
                return Ok(table.clone());
            }
            let folder = PrivateFolder::new()?;
            self.rows.store_result(&folder.path().join("result.adt"), self.options.for_open(), &self.date_format)?;
            self.result_folder = Some(folder);
        }
    }

    /// Lets a static result be changed, through those hooks.
    pub(crate) fn make_writable_copy(&mut self, hooks: std::sync::Arc<dyn apace_table::Hooks>) -> Result<()> {
        self.options.read_only = false;
        let copy = self.need_table()?.with_hooks(Some(hooks));
        (self.rows, self.revision) = (apace_table::Cursor::for_table(copy, false)?, 0);
        Ok(())
    }

    pub fn options(&self) -> &TableOptions {
        &self.options
    }

    /// As `AdsGetTableOpenOptions` reports them.
    pub fn open_mode(&self) -> u32 {
        /// The vendor's mark of a dictionary's table, and its mark of one without column limits.
        const MEMBER: u32 = 0x4000;
        const WHOLE: u32 = 0x1_0000;
        let Some(held) = self.hooks().map(|hooks| hooks.rights(None)) else { return self.options.mode() };
        let changes = [
            (ADS_PERMISSION_UPDATE, ADS_TABLE_PERM_UPDATE),
            (ADS_PERMISSION_INSERT, ADS_TABLE_PERM_INSERT),
            (ADS_PERMISSION_DELETE, ADS_TABLE_PERM_DELETE),
        ];
        let lacking = changes.into_iter().filter(|change| held & change.0 == 0).map(|change| change.1);
        let read_only = if lacking.clone().count() == changes.len() { ADS_READONLY } else { 0 };
        let limited = if self.has_column_limits() { WHOLE } else { 0 };
        self.options.mode() & !lacking.sum::<u32>() & !limited | MEMBER | read_only
    }

    /// `None` follows the connection.
    pub fn set_own_exact(&mut self, exact: Option<bool>) {
        (self.own_exact, self.revision) = (exact, 0);
    }

    pub fn is_exact(&self) -> Result<bool> {
        Ok(self.own_exact.unwrap_or(self.connection.settings()?.exact))
    }

    pub fn expression_settings(&self) -> Result<apace_table::ExpressionSettings> {
        let settings = self.connection.settings()?;
        Ok(apace_table::ExpressionSettings {
            exact: self.own_exact.unwrap_or(settings.exact),
            date_format: settings.date_format,
            decimals: settings.decimals(),
            alias: self.alias()?,
            collation: self.table().is_none().then(|| self.options.collation_of_text()),
        })
    }

    /// A static result has no file. Programs ask for its name all the same, and get this one.
    pub fn path(&self) -> &Path {
        self.table().map_or(Path::new("result.tmp"), |table| table.file().path())
    }

    pub fn file_name(&self, part: u16) -> Result<Vec<u8>> {
        self.part_of_name(self.path(), part)
    }

    pub(crate) fn part_of_name(&self, path: &Path, part: u16) -> Result<Vec<u8>> {
        let name = match part.into() {
            ADS_BASENAME => path.file_stem(),
            ADS_BASENAMEANDEXT => path.file_name(),
            ADS_FULLPATHNAME => return Ok(paths::to_client(&self.connection.folder().join(path))),
            ADS_DATADICTIONARY_NAME if let Some(hooks) = self.hooks() => return Ok(hooks.name().to_vec()),
            _ => return Err(Error::new(AE_INVALID_OPTION, format!("File name option {part}."))),
        };
        Ok(path_to_bytes(name.unwrap_or_default().as_ref()))
    }

    pub fn alias(&self) -> Result<Vec<u8>> {
        if self.alias.is_empty() { self.file_name(ADS_BASENAME as u16) } else { Ok(self.alias.clone()) }
    }

    /// Whether opening `name` would reach this table's file.
    pub fn is_named(&self, name: &[u8]) -> Result<bool> {
        let is_ours = |mut path: std::path::PathBuf| {
            if path.extension().is_none() {
                path.set_extension(self.options.table_type.extension());
            }
            path.as_os_str().eq_ignore_ascii_case(self.path())
        };
        Ok(paths::candidates(name, &self.connection.settings()?)?.into_iter().any(is_ours))
    }

    /// The day of the last change, in the date format.
    pub fn last_update(&mut self) -> Result<Vec<u8>> {
        if self.layout().is_adt {
            return Err(Error::new(AE_PERMISSION_DENIED, "An ADT does not keep the day of its last change."));
        }
        let date = self.rows()?.table().map(|table| table.file().last_update()).transpose()?;
        Ok(self.date_format.format(date.flatten().unwrap_or(Date::BLANK)))
    }

    /// The position among the visible rows: 0 at BOF, and one more than their count at EOF.
    pub fn logical_record_number(&mut self) -> Result<u32> {
        let rows = self.rows()?;
        if rows.is_at_eof() { Ok(rows.visible_record_count()? + 1) } else { rows.visible_record_number() }
    }

    /// A bookmark is a record number.
    pub fn go_to_bookmark(&mut self, bookmark: u64) -> Result<()> {
        let rows = self.rows()?;
        rows.refresh_count()?;
        let last = rows.table().map_or(Ok(rows.record_count()), |table| table.file().snapshot().map(|now| now.rows))?;
        match u32::try_from(bookmark) {
            Ok(number) if (1..=last).contains(&number) => rows.go_to_live_record(number),
            _ => Err(Error::new(AE_INVALID_BOOKMARK, format!("There is no record {bookmark}."))),
        }
    }

    /// The index of a field, from its number counted from 1.
    #[inline(always)]
    pub fn field_numbered(&self, number: usize) -> Result<usize> {
        let (index, count) = (number.wrapping_sub(1), self.layout().fields.len());
        if index < count { Ok(index) } else { Err(self.no_such_number(number)) }
    }

    #[cold]
    #[inline(never)]
    fn no_such_number(&self, number: usize) -> Error {
        let code = if self.is_from_sql { AE_INVALID_COLUMN_NUMBER } else { AE_INVALID_FIELDNUMBER };
        Error::new(code, format!("{number} is not from 1 to {}.", self.layout().fields.len()))
    }

    #[inline]
    pub fn field_named(&self, name: &[u8]) -> Result<usize> {
        self.layout().field_named(name).ok_or_else(|| {
            let code = if self.is_from_sql { AE_INVALID_COLUMN_NAME } else { AE_INVALID_FIELDNAME };
            Error::new(code, String::from_utf8_lossy(name))
        })
    }

    pub fn field(&self, index: usize) -> &Field {
        &self.layout().fields[index]
    }

    /// `trim`, widened for a connection that asked for trimmed text.
    #[inline]
    pub fn trim_for(&self, field: usize, trim: Trim) -> Trim {
        let is_padded = || matches!(self.field(field).kind, FieldType::Char | FieldType::CiChar | FieldType::NChar);
        match trim {
            Trim::None if self.trims_text && is_padded() => Trim::Right,
            Trim::Left if self.trims_text && is_padded() => Trim::Both,
            _ => trim,
        }
    }

    #[inline]
    pub fn get_field(&mut self, field: usize, trim: Trim) -> Result<FieldText<'_>> {
        self.rows()?;
        self.rows.get_field(field, trim, &self.date_format)
    }

    pub fn get_field_wide(&mut self, field: usize, trim: Trim) -> Result<&[u16]> {
        self.rows()?;
        self.rows.get_field_wide(field, trim, &self.date_format)
    }

    #[inline]
    pub fn set(&mut self, field: usize, input: Input) -> Result<()> {
        self.rows()?;
        if self.is_in_index_order() {
            return self.rows.set_in_raw_key(field, input, &self.date_format);
        }
        self.rows.set(field, input, &self.date_format)
    }

    pub fn get_date(&mut self, field: usize) -> Result<&[u8]> {
        self.rows()?;
        self.rows.get_date(field, &self.date_format)
    }
}
