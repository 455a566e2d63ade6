//! Keeps a live SQL cursor's rows in step with this process's writes, and its own writes within its WHERE.

use apace_columns::Input;
use apace_expr::{Expr, Row, Slot, Value};
use apace_value::{Error, Result, ace};

use crate::compiled::Record;
use crate::{Cursor, RowSet};

/// Finds the rows of a statement.
pub type RowQuery = Box<dyn Fn() -> Result<RowSet> + Send>;

/// A statement's WHERE, and what its slots hold.
pub type RowCondition = (Expr, Vec<(Slot, Input)>);

pub(super) struct Live {
    query: RowQuery,
    condition: Option<RowCondition>,
    is_constrained: bool,
    /// The file's count of writes when the rows were found.
    write_count: u64,
}

/// What the cursor has written since its rows were found.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Written {
    #[default]
    Nothing,
    Updates,
    Appends,
}

struct Inputs<'a>(Record<'a>, &'a [(Slot, Input)]);

impl Row for Inputs<'_> {
    fn value(&self, slot: Slot) -> Result<Value<'_>> {
        let field = self.1.iter().find(|input| input.0 == slot).and_then(|input| input.1.field());
        field.map_or(Ok(Value::integer(self.0.number.into())), |field| self.0.value(field))
    }
}

impl Cursor {
    pub fn set_row_query(&mut self, query: RowQuery, condition: Option<RowCondition>) {
        self.edit.live = Some(Live { query, condition, is_constrained: false, write_count: self.write_count() });
    }

    /// From now on, a change that would take a row out of a live cursor is refused.
    pub fn constrain_updates(&mut self) {
        self.edit.live.iter_mut().for_each(|live| live.is_constrained = true);
    }

    /// A cancelled append is written as a deleted row, which must always succeed.
    pub(super) fn check_constraint(&self, row: u32) -> Result<()> {
        let (Some(Live { is_constrained: true, condition: Some((condition, inputs)), .. }), Some(table)) =
            (&self.edit.live, self.table())
        else {
            return Ok(());
        };
        let record = Record { layout: table.layout(), bytes: &self.record, number: row + 1, nulls_are_blank: false };
        if self.layout.is_deleted(&self.record) || condition.evaluate(&Inputs(record, inputs))?.is_true() {
            return Ok(());
        }
        Err(Error::new(ace::AE_LEAVES_CONSTRAINED_CURSOR, "The changed row does not satisfy the statement's WHERE"))
    }

    fn write_count(&self) -> u64 {
        self.table().map_or(0, |table| table.file().write_count())
    }

    /// Finds the rows again if at least that was written. A skip does so only after its own append, so that a loop
    /// over the rows that updates each one does not scan the table for each.
    #[inline]
    pub(crate) fn follow_writes(&mut self, least: Written) -> Result<()> {
        let is_stale = |live: &&Live| {
            self.edit.written >= least || least == Written::Updates && live.write_count != self.write_count()
        };
        let Some(live) = self.edit.live.as_ref().filter(is_stale) else { return Ok(()) };
        let (write_count, rows) = (self.write_count(), (live.query)()?);
        self.edit.live.iter_mut().for_each(|live| live.write_count = write_count);
        self.edit.written = Written::Nothing;
        self.replace_rows(rows)
    }
}
