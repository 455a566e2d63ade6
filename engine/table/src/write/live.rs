//! Keeps a live SQL cursor's rows in step with this process's writes, and its own writes within its WHERE.

use apace_columns::{Input, Order};
use apace_expr::{Expr, Row, Slot, Value};
use apace_value::{Error, Result, ace};

use crate::compiled::Record;
use crate::cursor::Position;
use crate::filter::Listener;
use crate::order::{Members, RowList};
use crate::{Cursor, RowSet, Table};

/// Finding all rows again costs about as much as placing one in this many.
const ROWS_PER_PLACING: u32 = 256;

/// Finds the rows of a statement.
pub type RowQuery = Box<dyn Fn() -> Result<RowSet> + Send>;

/// What a statement says of any one row.
#[derive(Default)]
pub struct RowRules {
    /// What the slots of the expressions hold.
    pub inputs: Vec<(Slot, Input)>,
    pub hides_deleted: bool,
    pub conditions: Vec<Expr>,
    /// With an expression for each key.
    pub order: Option<(Order, Vec<Expr>)>,
}

pub(super) struct Live {
    query: RowQuery,
    rules: RowRules,
    is_constrained: bool,
    /// The file's count of writes when the rows were found.
    write_count: u64,
    listener: Listener,
}

struct Inputs<'a>(Record<'a>, &'a [(Slot, Input)]);

impl Row for Inputs<'_> {
    fn value(&self, slot: Slot) -> Result<Value<'_>> {
        let field = self.1.iter().find(|input| input.0 == slot).and_then(|input| input.1.field());
        field.map_or(Ok(Value::integer(self.0.number.into())), |field| self.0.value(field))
    }
}

impl RowRules {
    fn inputs<'a>(&'a self, table: &'a Table, bytes: &'a [u8], row: u32) -> Inputs<'a> {
        Inputs(Record { layout: table.layout(), bytes, number: row + 1, nulls_are_blank: false }, &self.inputs)
    }

    fn holds(&self, table: &Table, record: &[u8], row: u32) -> Result<bool> {
        let inputs = self.inputs(table, record, row);
        self.conditions.iter().try_fold(true, |holds, condition| Ok(holds && condition.evaluate(&inputs)?.is_true()))
    }

    fn admits(&self, table: &Table, record: &[u8], row: u32) -> Result<bool> {
        let is_hidden = (self.hides_deleted || table.layout().is_adt) && table.layout().is_deleted(record);
        Ok(!is_hidden && self.holds(table, record, row)?)
    }

    /// Rows sort as these do.
    fn key(&self, table: &Table, record: &[u8], row: u32) -> Result<(Vec<u64>, u32)> {
        let Some((order, keys)) = &self.order else { return Ok((Vec::new(), row)) };
        let inputs = self.inputs(table, record, row);
        let values = keys.iter().map(|key| key.evaluate(&inputs)).collect::<Result<_>>()?;
        Ok((order.key_of(values)?, if order.reverses_ties { !row } else { row }))
    }

    /// How many rows of the list come before this record.
    fn place_in(&self, list: &RowList, table: &Table, record: &[u8], row: u32) -> Result<u32> {
        let (wanted, mut other) = (self.key(table, record, row)?, vec![0; record.len()]);
        // Most changes leave a row where it was.
        let near = list.place_of(row).unwrap_or(list.place_of_last_change());
        let (mut guesses, mut places) = ([near.wrapping_sub(1), near].into_iter(), 0..list.count());
        while !places.is_empty() {
            let middle = places.start + (places.end - places.start) / 2;
            let place = guesses.find(|guess| places.contains(guess)).unwrap_or(middle);
            table.file().read_records(list.row_at(place), &mut other)?;
            match self.key(table, &other, list.row_at(place))? < wanted {
                true => places.start = place + 1,
                false => places.end = place,
            }
        }
        Ok(places.start)
    }
}

impl Cursor {
    /// A cursor as [`Self::live`] gives it, which follows writes.
    pub fn following(table: Table, columns: Vec<(Vec<u8>, usize)>, query: RowQuery, rules: RowRules) -> Result<Self> {
        let (listener, write_count) = (Listener::new(table.file().id()), table.file().write_count());
        let mut cursor = Self::live(table, columns, query()?)?;
        cursor.edit.live = Some(Box::new(Live { query, rules, is_constrained: false, write_count, listener }));
        Ok(cursor)
    }

    pub(crate) fn row_rules(&self) -> Option<&RowRules> {
        self.edit.live.as_ref().map(|live| &live.rules)
    }

    /// From now on, a change that would take a row out of a live cursor is refused.
    pub fn constrain_updates(&mut self) {
        self.edit.live.iter_mut().for_each(|live| live.is_constrained = true);
    }

    /// A cancelled append is written as a deleted row, which must always succeed.
    pub(super) fn check_constraint(&self, row: u32) -> Result<()> {
        let (Some(live), Some(table)) = (self.edit.live.as_ref().filter(|live| live.is_constrained), self.table())
        else {
            return Ok(());
        };
        if self.layout.is_deleted(&self.record) || live.rules.holds(table, &self.record, row)? {
            return Ok(());
        }
        Err(Error::new(ace::AE_LEAVES_CONSTRAINED_CURSOR, "The changed row does not satisfy the statement's WHERE"))
    }

    fn write_count(&self) -> u64 {
        self.table().map_or(0, |table| table.file().write_count())
    }

    #[inline(always)]
    pub(crate) fn has_writes_to_follow(&self) -> bool {
        self.edit.live.as_ref().is_some_and(|live| live.listener.has_rows())
    }

    /// Whether the next filtered count would find the rows again.
    pub fn has_outdated_rows(&self) -> bool {
        self.edit.live.as_ref().is_some_and(|live| live.write_count != self.write_count())
    }

    /// Finds all rows again if this process has written to the table.
    #[inline]
    pub(crate) fn follow_writes(&mut self) -> Result<()> {
        if self.has_outdated_rows() { self.find_rows_again() } else { Ok(()) }
    }

    fn find_rows_again(&mut self) -> Result<()> {
        let write_count = self.write_count();
        let Some(live) = &mut self.edit.live else { return Ok(()) };
        live.listener.take_rows();
        self.order.set = (live.query)()?.into();
        live.write_count = write_count;
        self.find_place_again()
    }

    /// Judges only the rows that were written, so that a loop that changes each row does not scan the table for each.
    #[inline]
    pub(crate) fn follow_written_rows(&mut self) -> Result<()> {
        if self.has_writes_to_follow() { self.place_written_rows() } else { Ok(()) }
    }

    #[cold]
    fn place_written_rows(&mut self) -> Result<()> {
        let table = self.own_table()?.clone();
        let Some(live) = &self.edit.live else { return Ok(()) };
        let most = (self.order.source_rows / ROWS_PER_PLACING + 16) as usize;
        let written: Vec<_> = live.listener.take_rows().into_iter().flatten().take(most + 1).collect();
        let mut record = vec![0; self.record.len()];
        let mut place_rows = || {
            if let Members::Ordered(list) = &mut self.order.set {
                written.iter().for_each(|&row| list.remove(row));
            }
            written.iter().try_for_each(|&row| {
                table.file().read_records(row, &mut record)?;
                match (&mut self.order.set, live.rules.admits(&table, &record, row)?) {
                    (Members::Bitmap(bits), is_member) => bits.set(row, is_member),
                    (Members::Ordered(list), true) => {
                        list.insert(live.rules.place_in(list, &table, &record, row)?, row)
                    }
                    _ => {}
                }
                Ok::<_, Error>(())
            })
        };
        if written.len() > most || place_rows().is_err() {
            self.position_outside_list();
            self.find_rows_again()?;
        } else {
            self.find_place_again()?;
        }
        // A walk goes on from the row as it was read, wherever another cursor has moved it.
        if let Position::On { row, .. } = self.position
            && matches!(self.order.set, Members::Ordered(_))
            && (table.file().read_records(row, &mut record).is_err() || record != self.record)
        {
            self.position_outside_list();
        }
        Ok(())
    }

    fn position_outside_list(&mut self) {
        if let (Position::On { place, .. }, Members::Ordered(list)) = (&mut self.position, &self.order.set) {
            *place = list.count();
        }
    }

    /// The place to skip from, for a current row that has none in a sorted set.
    #[cold]
    pub(crate) fn start_from_outside(&self, row: u32, is_forward: bool) -> Result<i64> {
        let (Some(live), Members::Ordered(list)) = (&self.edit.live, &self.order.set) else { return Ok(row.into()) };
        let place = live.rules.place_in(list, self.own_table()?, &self.record, row)?;
        Ok(i64::from(place) - i64::from(is_forward && list.place_of(row) != Some(place)))
    }
}
