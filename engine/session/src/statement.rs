//! An SQL statement: its text and parameters, and the options for the tables that it names.

use std::cell::Cell;
use std::time::{Duration, Instant};

use apace_columns::Poll;
use apace_sql::Parameter;
use apace_table::{Input, KeptTables, report_progress};
use apace_value::ace::{
    ADS_ANSI, AE_INVALID_SQL_PARAM_NAME, AE_INVALID_SQL_PARAM_NUMBER, AE_INVALID_VALUE, AE_NOT_PREPARED,
    AE_SQL_CANCELLED,
};
use apace_value::{Error, Result};

use crate::catalog::Folder;
use crate::{Connection, Cursor, TableOptions, parameters};

/// The vendor's engine calls back about this often, and not at all for a quicker statement.
const CALLBACK_INTERVAL: Duration = Duration::from_secs(2);

pub struct Statement {
    pub tables: TableOptions,
    /// Whether statements that change anything are refused. [`TableOptions::read_only`] concerns cursors only.
    pub only_reads: bool,
    /// Sees each table that the text names, perhaps more than once.
    pub on_open: fn(&apace_table::Table),
    /// Whether a live cursor refuses a change that its WHERE would hide.
    pub constrains_updates: bool,
    /// The number of a collation that is still to be loaded. As in the vendor's engine, running the statement does so.
    char_type: Option<u16>,
    last_autoincrement: Cell<i32>,
    last_row_version: Cell<Option<i64>>,
    /// In seconds. 0 is none, and `None` is the connection's.
    pub timeout: Option<u32>,
    connection: Connection,
    text: Vec<u8>,
    /// One for each marker in the text.
    parameter_names: Vec<Vec<u8>>,
    /// By position. They outlive a run, and the text too.
    parameters: Vec<Option<Parameter>>,
    changed: Option<u32>,
    kept: KeptTables,
}

impl Statement {
    pub(crate) fn new(connection: Connection, tables: TableOptions) -> Self {
        let (text, parameter_names, parameters, last_autoincrement) = Default::default();
        Self {
            tables,
            only_reads: false,
            on_open: |_| {},
            constrains_updates: false,
            char_type: None,
            last_autoincrement,
            last_row_version: Cell::default(),
            timeout: None,
            connection,
            text,
            parameter_names,
            parameters,
            changed: Some(0),
            kept: KeptTables::default(),
        }
    }

    /// As in the vendor's engine, a fault in the text shows only when it runs.
    pub fn prepare(&mut self, text: &[u8]) -> Result<()> {
        if text.is_empty() {
            return Err(Error::new(AE_INVALID_VALUE, "The SQL statement is empty."));
        }
        text.clone_into(&mut self.text);
        self.parameter_names = apace_sql::find_parameters(&mut self.text);
        self.parameters.resize(self.parameter_names.len(), None);
        Ok(())
    }

    /// With `?` for each named parameter.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn parameter_count(&self) -> usize {
        self.parameters.len()
    }

    /// From 1.
    pub fn set_parameter(&mut self, number: usize, input: Input) -> Result<()> {
        let (dates, count) = (self.connection.settings()?.date_format, self.parameters.len());
        let parameter = number.checked_sub(1).and_then(|index| self.parameters.get_mut(index));
        let parameter = parameter
            .ok_or_else(|| Error::new(AE_INVALID_SQL_PARAM_NUMBER, format!("Parameter {number} of {count}.")))?;
        *parameter = Some(parameters::from_input(input, parameter.take(), &dates)?);
        Ok(())
    }

    /// Sets every marker of that name.
    pub fn set_named_parameter(&mut self, name: &[u8], input: Input) -> Result<()> {
        let is_named = |number: &usize| !name.is_empty() && self.parameter_names[number - 1].eq_ignore_ascii_case(name);
        let numbers: Vec<usize> = (1..=self.parameters.len()).filter(is_named).collect();
        if numbers.is_empty() {
            return Err(Error::new(AE_INVALID_SQL_PARAM_NAME, name.escape_ascii().to_string()));
        }
        numbers.into_iter().try_for_each(|number| self.set_parameter(number, input))
    }

    /// In place of the setters: a value for each marker, in order.
    pub fn set_parameters(&mut self, values: Vec<Parameter>) -> Result<()> {
        if values.len() != self.parameters.len() {
            let cause = format!("The statement has {} parameters, and got {}.", self.parameters.len(), values.len());
            return Err(Error::new(AE_INVALID_SQL_PARAM_NUMBER, cause));
        }
        self.parameters = values.into_iter().map(Some).collect();
        Ok(())
    }

    pub fn clear_parameters(&mut self) {
        self.parameters.fill(None);
    }

    pub fn set_char_type(&mut self, number: u16) -> Result<()> {
        let is_collation = crate::options::is_collation_number(number);
        self.tables.set_char_type(if is_collation { ADS_ANSI as u16 } else { number })?;
        (self.tables.collation, self.char_type) = (None, is_collation.then_some(number));
        Ok(())
    }

    pub fn set_collation(&mut self, name: &[u8]) -> Result<()> {
        self.tables.set_collation(name)?;
        self.char_type = None;
        Ok(())
    }

    fn with_context<T>(&mut self, run: impl FnOnce(&Self, &Folder, &apace_sql::Options) -> Result<T>) -> Result<T> {
        if self.text.is_empty() {
            return Err(Error::new(AE_NOT_PREPARED, ""));
        }
        if let Some(number) = self.char_type {
            self.tables.set_char_type(number).map_err(Error::in_sql)?;
            self.char_type = None;
        }
        run(self, &self.catalog(), &self.options()?).map_err(Error::in_sql)
    }

    pub(crate) fn options(&self) -> Result<apace_sql::Options> {
        let settings = self.connection.settings()?;
        let collation = self.connection.with_own_collation(self.tables).collation_of_text();
        Ok(apace_sql::Options { show_deleted: settings.show_deleted, date_format: settings.date_format, collation })
    }

    /// Checks the prepared text without running it.
    pub fn verify(&mut self) -> Result<()> {
        self.with_context(|this, catalog, options| apace_sql::verify(&this.text, catalog, options))
    }

    /// Runs the prepared text. A fault of the statement itself has [`Error::sql`] set.
    pub fn execute(&mut self) -> Result<Option<Cursor>> {
        self.connection.state().truncation = None;
        let mut kept = std::mem::take(&mut self.kept);
        let outcome = self.with_context(|this, catalog, options| {
            let run = || apace_sql::execute_with(&this.text, &this.parameters, catalog, options);
            kept.during(|| apace_columns::watched(this.poll(), run))
        });
        self.kept = kept;
        let mut outcome = outcome?;
        self.changed = outcome.changed;
        if let Some(warning) = self.connection.state().truncation.take() {
            return Err(warning.in_sql());
        }
        if let Some(rows) = outcome.cursor.as_mut().filter(|_| self.constrains_updates) {
            rows.constrain_updates();
        }
        outcome.cursor.iter_mut().for_each(apace_table::Cursor::hide_fields);
        Ok(outcome.cursor.map(|rows| {
            Cursor::for_result(self.connection.clone(), rows, self.connection.with_own_collation(self.tables))
        }))
    }

    /// As [`apace_sql::stream`], for the prepared text.
    pub fn stream<T>(&mut self, as_stored: bool, read: impl FnOnce(apace_sql::Stream) -> T) -> Result<T> {
        self.with_context(|this, catalog, options| {
            apace_columns::watched(this.poll(), || apace_sql::stream(&this.text, as_stored, catalog, options, read))
        })
    }

    pub(crate) fn catalog(&self) -> Folder<'_> {
        let Self { connection, last_autoincrement, .. } = self;
        Folder {
            connection,
            acting: None,
            options: connection.with_own_collation(self.tables),
            is_writable: !self.only_reads,
            on_open: self.on_open,
            last_row_version: &self.last_row_version,
            last_autoincrement,
        }
    }

    /// The value that the statement's last INSERT gave an autoincrement field, or 0.
    pub fn last_autoincrement(&self) -> i32 {
        self.last_autoincrement.get()
    }

    pub(crate) fn poll(&self) -> Poll {
        let connection = self.connection.clone();
        let (timeout, cancels) = (self.timeout.unwrap_or(connection.sql_timeout()), connection.cancel_count());
        let started = Instant::now();
        let mut reported = started;
        Box::new(move |percent| {
            if timeout > 0 && started.elapsed().as_secs() >= timeout.into() {
                return Err(Error::new(
                    AE_SQL_CANCELLED,
                    format!("The statement ran past its timeout of {timeout} seconds."),
                ));
            }
            let is_due = reported.elapsed() >= CALLBACK_INTERVAL;
            if connection.cancel_count() != cancels || is_due && report_progress(percent) {
                return Err(Error::new(AE_SQL_CANCELLED, "The program cancelled the statement."));
            }
            reported = if is_due { Instant::now() } else { reported };
            Ok(())
        })
    }

    /// How many rows the last run changed. `None` if it ran no statement that counts them.
    pub fn changed_rows(&self) -> Option<u32> {
        self.changed
    }
}
