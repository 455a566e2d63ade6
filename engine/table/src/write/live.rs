//! Keeps a live SQL cursor's rows in step with its own writes.

use apace_value::Result;

use crate::{Cursor, RowSet};

/// Finds the rows of a statement.
pub type RowQuery = Box<dyn Fn() -> Result<RowSet> + Send>;

/// What the cursor has written since its rows were found.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Written {
    #[default]
    Nothing,
    Updates,
    Appends,
}

impl Cursor {
    pub fn set_row_query(&mut self, query: RowQuery) {
        self.edit.row_query = Some(query);
    }

    /// Finds the rows again if at least that was written. A skip does so only after an append, so that a loop over
    /// the rows that updates each one does not scan the table for each.
    #[inline]
    pub(crate) fn follow_writes(&mut self, least: Written) -> Result<()> {
        let Some(query) = self.edit.row_query.as_ref().filter(|_| self.edit.written >= least) else { return Ok(()) };
        let rows = query()?;
        self.edit.written = Written::Nothing;
        self.replace_rows(rows)
    }
}
