//! The running procedures and triggers, with their own tables, such as `__input` and `__new`. What they call sees these.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use apace_expr::{Class, Expr, Type, Value};
use apace_storage::FieldDefinition;
use apace_table::{Catalog, Cursor, Hooks, Input, Listing, Table, TableType};
use apace_value::{DateFormat, Error, Result, ace};

use crate::script::{current_row, zero};
use crate::syntax::Name;
use crate::write::holding;

/// With the statement that started them, these are the vendor's 64 levels.
const MOST_FRAMES: usize = 63;
const ERROR_TABLE: &[u8] = b"__error";

/// Its rows stay in memory until a statement writes to it, and then move to a temporary table.
pub struct Local {
    name: Vec<u8>,
    rows: Rc<Listing>,
    /// Empty if the columns' types say it all.
    fields: Vec<FieldDefinition>,
    /// Whether its NULLs stand for the blanks of a DBF.
    has_blanks: bool,
    pub hooks: OnceCell<Arc<dyn Hooks>>,
    stored: OnceCell<Vec<u8>>,
}

#[derive(Default)]
pub struct Frame {
    pub locals: Vec<Rc<Local>>,
    /// A trigger's `::stmt` variables, by their names in small letters.
    pub facts: Vec<(&'static str, Value<'static>)>,
}

apace_storage::per_thread! {
    static FRAMES: Vec<Frame> = Vec::new();
}

impl Local {
    pub fn new(name: &[u8], rows: Rc<Listing>) -> Self {
        Self {
            name: name.to_vec(),
            rows,
            fields: Vec::new(),
            has_blanks: false,
            hooks: OnceCell::new(),
            stored: OnceCell::new(),
        }
    }

    pub fn with_fields(self, fields: Vec<FieldDefinition>) -> Self {
        Self { fields, ..self }
    }

    pub fn copied_from(self, table: &Table) -> Self {
        Self { has_blanks: table.layout().blank_is_null, ..self }
    }

    pub fn for_errors() -> Self {
        Self::new(ERROR_TABLE, Listing::new(&[("errno", Type::INTEGER), ("message", Type::MEMO)], Vec::new()).into())
    }

    /// `None` once they have moved.
    pub fn rows_in_memory(&self) -> Option<&Listing> {
        self.stored.get().is_none().then_some(&self.rows)
    }

    pub fn table(&self, catalog: &dyn Catalog) -> Result<Table> {
        if let Some(name) = self.stored.get() {
            return Ok(catalog.open_table(name)?.with_hooks(self.hooks.get().cloned()));
        }
        let implied = self.rows.columns.iter().map(|(name, ty)| holding(name, *ty, true, TableType::Adt));
        let fields = if self.fields.is_empty() { implied.collect() } else { self.fields.clone() };
        let name = catalog.writable()?.create_scratch(fields)?;
        let table = catalog.open_table(self.stored.get_or_init(|| name))?;
        let mut cursor = catalog.writable()?.cursor_on(&table)?;
        for row in &self.rows.rows {
            cursor.append_record()?;
            for (nth, (value, (_, ty))) in row.iter().zip(&self.rows.columns).enumerate() {
                match value {
                    Value::Null => {}
                    Value::Bytes(text) if ty.class() == Class::Text => {
                        cursor.set(nth, Input::Field(text), &DateFormat::default())?
                    }
                    value => cursor.set_value(nth, value)?,
                }
            }
            cursor.write_record()?;
        }
        Ok(table)
    }

    fn first_row(&self, catalog: &dyn Catalog) -> Result<Option<Rc<Listing>>> {
        if self.stored.get().is_none() {
            return Ok(Some(self.rows.clone()).filter(|listing| !listing.rows.is_empty()));
        }
        let mut cursor = Cursor::for_table(self.table(catalog)?, false)?;
        if cursor.is_at_eof() { Ok(None) } else { current_row(&mut cursor, true).map(|row| Some(row.into())) }
    }
}

impl Frame {
    /// Fails also if the work leaves a row in this frame's `__error`.
    pub fn around<T>(self, catalog: &dyn Catalog, work: impl FnOnce() -> Result<T>) -> Result<T> {
        struct Leave<'a>(&'a dyn Catalog);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                let locals = FRAMES.with_borrow_mut(Vec::pop).unwrap_or_default().locals;
                for name in locals.iter().filter_map(|local| local.stored.get()) {
                    // One that a cursor keeps open goes with the connection.
                    _ = self.0.writable().and_then(|tables| tables.drop_table(name));
                }
            }
        }
        if FRAMES.with_borrow(Vec::len) == MOST_FRAMES {
            let detail = format!("Procedures and triggers are nested more than {MOST_FRAMES} deep");
            return Err(Error::new(ace::AE_SQL_RECURSION_TOO_DEEP, detail));
        }
        let errors = self.locals.iter().find(|local| local.name == ERROR_TABLE).cloned();
        FRAMES.with_borrow_mut(|frames| frames.push(self));
        let _leave = Leave(catalog);
        let outcome = work()?;
        let Some(reported) = errors.map(|errors| errors.first_row(catalog)).transpose()?.flatten() else {
            return Ok(outcome);
        };
        let (code, message) = (reported.rows[0][0].units() as u32, reported.rows[0][1].bytes());
        Err(Error::new(code, String::from_utf8_lossy(message)))
    }
}

pub fn local(name: Name) -> Option<Rc<Local>> {
    FRAMES.with_borrow(|frames| {
        frames.iter().rev().flat_map(|frame| &frame.locals).find(|local| name.is(&local.name)).cloned()
    })
}

/// Of the innermost trigger. NULL outside any.
pub fn fact(name: &[u8]) -> Value<'static> {
    FRAMES.with_borrow(|frames| {
        let mut facts = frames.iter().rev().flat_map(|frame| &frame.facts);
        facts.find(|fact| fact.0.as_bytes() == name).map_or(Value::Null, |fact| fact.1.clone())
    })
}

/// `__new.column` or `__old.column`, where no FROM names that table.
pub fn trigger_value(table: Name, column: Name, catalog: &dyn Catalog) -> Result<Option<Expr>> {
    let Some(local) = (table.is(b"__new") || table.is(b"__old")).then(|| local(table)).flatten() else {
        return Ok(None);
    };
    let fault = |code, why: String| Error::new(code, format!("{table} has no {why}")).at(column.at);
    let row = local.first_row(catalog)?.ok_or_else(|| fault(ace::AE_SQL_NO_CURRENT_ROW, "row".into()))?;
    let nth = row.columns.iter().position(|(name, _)| column.is(name));
    let nth = nth.ok_or_else(|| fault(ace::AE_SQL_COLUMN_NOT_FOUND, format!("column {column}")))?;
    let (value, ty) = (&row.rows[0][nth], row.columns[nth].1);
    let is_blank = local.has_blanks && value.is_null() && !matches!(ty.class(), Class::Text | Class::Binary);
    Ok(Some(Expr::constant(if is_blank { zero(ty) } else { value.clone() }, ty)))
}
