//! Columns that the user may not read. They are NULL, and may not choose, sort or change rows.

use apace_columns::field_type;
use apace_expr::{Expr, Value};
use apace_storage::Field;
use apace_table::{Event, Table};
use apace_value::{Error, Result, ace};

use super::Binder;
use crate::syntax::Name;

#[derive(Default)]
pub(super) struct Rights {
    /// The table that the statement changes, which the user need not be able to read.
    pub target: Option<(Vec<u8>, Event)>,
    /// Why the hidden column that was bound last may not be searched.
    refusal: Option<Error>,
}

impl Binder<'_> {
    pub(super) fn event_on(&self, name: Name) -> Option<Event> {
        self.rights.target.as_ref().filter(|(target, _)| name.is(target)).map(|&(_, event)| event)
    }

    pub(super) fn open_table(&self, name: Name) -> Result<Table> {
        match self.event_on(name) {
            Some(event) => self.catalog.open_target(name.text, event),
            None => self.catalog.open_table(name.text),
        }
    }

    /// What stands in for the field, if it is hidden.
    pub(super) fn in_place_of_hidden(&mut self, table: &Table, field: &Field) -> Option<Expr> {
        let hooks = table.hooks().filter(|hooks| hooks.hides(field))?;
        let is_readable = hooks.rights(None) & ace::ADS_PERMISSION_READ != 0;
        let code = if is_readable { ace::AE_COLUMN_PERMISSION_DENIED } else { ace::AE_PERMISSION_DENIED };
        let detail = format!("The user lacks the right to read column {}", field.name.escape_ascii());
        self.rights.refusal = Some(Error::new(code, detail));
        Some(Expr::constant(Value::Null, field_type(field)))
    }

    /// Fails if what is bound reads a hidden column.
    pub(super) fn without_hidden<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.rights.refusal = None;
        let bound = bind(self)?;
        self.rights.refusal.take().map_or(Ok(bound), Err)
    }
}
