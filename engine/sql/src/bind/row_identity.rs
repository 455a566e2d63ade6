//! What tells of a row and not of its values: ROWID, RECNO, DELETED and ROWNUM.

use apace_columns::Input;
use apace_expr::{Expr, Slot, Type, Value};
use apace_table::Table;
use apace_value::{Error, FieldType, Result, ace};

use super::Binder;
use super::expr::convert;
use super::scope::{Origin, Scope};
use crate::functions::Scalar;
use crate::plan::Plan;
use crate::syntax::{self, Kind, Name};

/// A ROWID has three numbers of this many digits: of the folder, the table and the record.
const DIGITS: usize = 6;
const ROW_ID: Type = Type::sized(FieldType::Char, 3 * DIGITS as u32);

fn base64_digits(number: u32) -> [u8; DIGITS] {
    const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array::from_fn(|place| ALPHABET[(number >> (6 * (DIGITS - 1 - place)) & 63) as usize])
}

/// Holds the part of a ROWID that all rows of a table share.
pub struct RowIds([[u8; DIGITS]; 2]);

impl RowIds {
    pub fn of(table: &Table) -> Self {
        let path = table.file().path();
        let parts = [path.parent().map(|folder| folder.as_os_str()), path.file_name()].map(Option::unwrap_or_default);
        Self(parts.map(|part| base64_digits(crc32fast::hash(part.to_ascii_lowercase().as_encoded_bytes()))))
    }

    pub fn of_record(&self, number: u32) -> Vec<u8> {
        [self.0[0], self.0[1], base64_digits(number)].concat()
    }
}

/// The scan of the named table, or of the only one.
fn scan_of(scope: &Scope, table: Option<Name>, wanted: Name) -> Result<usize> {
    let relation = match (table, &scope.relations[..]) {
        (Some(table), _) => scope.relation(table),
        (None, [only]) => Some(only),
        (None, []) => None,
        (None, _) => {
            return Err(Error::new(ace::AE_SQL_AMBIGUOUS_COLUMN, format!("{wanted} must name its table")).at(wanted.at));
        }
    };
    match relation.and_then(|relation| relation.columns.first()) {
        Some((_, Origin::Field(field))) => Ok(field.scan),
        _ => Err(Error::new(ace::AE_SQL_COLUMN_NOT_FOUND, format!("{wanted} needs a table")).at(wanted.at)),
    }
}

impl Binder<'_> {
    /// `None` unless the name is ROWID, and no column has it.
    pub(super) fn row_id(&mut self, scope: &mut Scope, table: Option<Name>, name: Name) -> Result<Option<Expr>> {
        if !name.is(b"ROWID") || self.resolve(scope, table, name).is_ok() {
            return Ok(None);
        }
        let has_table = |scope: &Scope| table.is_none_or(|table| scope.relation(table).is_some());
        let outer = self.enclosing.iter().rposition(|outer| has_table(&outer.scope)).filter(|_| !has_table(scope));
        let Some(level) = outer else { return self.own_row_id(scope, table, name).map(Some) };
        let mut owner = std::mem::take(&mut self.enclosing[level].scope);
        let value = self.own_row_id(&mut owner, table, name);
        self.enclosing[level].scope = owner;
        Ok(Some((level..self.enclosing.len()).fold(value?, |value, level| self.parameter(level, value))))
    }

    fn own_row_id(&mut self, scope: &mut Scope, table: Option<Name>, name: Name) -> Result<Expr> {
        let scan = scan_of(scope, table, name)?;
        let ids = RowIds::of(&scope.scans[scan].table);
        let number = Expr::column(self.input(&mut scope.scans[scan], Input::RecordNumber), Type::LONG);
        let function = Scalar::new("ROWID", move |values| Ok(ids.of_record(values[0].units() as u32).into()));
        self.inexpressible += 1;
        Ok(function.call(vec![number], ROW_ID))
    }

    /// RECNO or DELETED, whose argument is a table's name if there is one.
    pub(super) fn record_fact(&mut self, scope: &mut Scope, name: Name, written: &[syntax::Expr]) -> Result<Expr> {
        let table = match *written {
            [] => None,
            [syntax::Expr { kind: Kind::Text(text), at, .. }] => Some(Name { text, at }),
            _ => return Err(Error::new(ace::AE_SQL_BAD_ARGUMENT, format!("{name} takes one table at most"))),
        };
        let scan = scan_of(scope, table, name)?;
        let scan = &mut scope.scans[scan];
        Ok(match name.is(b"RECNO") {
            true => convert(Expr::column(self.input(scan, Input::RecordNumber), Type::LONG), Type::INTEGER),
            false => Expr::column(self.input(scan, Input::Deleted), Type::LOGICAL),
        })
    }

    pub(super) fn row_number(&mut self, scope: &mut Scope) -> Result<Expr> {
        if !scope.has_rows {
            return Err(misplaced_row_number());
        }
        self.inexpressible += 1;
        let slot = *scope.row_number.get_or_insert_with(|| self.new_slot());
        self.row_numbers.push(slot);
        Ok(Expr::column(slot, Type::INTEGER))
    }

    /// The rows that pass. A row that fails takes no number, so if the first fails the terms on ROWNUM, all do.
    pub(super) fn filter_numbered(&mut self, plan: Plan, condition: Option<Expr>, number: Option<Slot>) -> Plan {
        let Some(condition) = condition else { return plan };
        if !reads(&condition, number) {
            return plan.filter(Some(condition));
        }
        let (mut terms, slot) = (Vec::new(), self.new_slot());
        condition.into_terms(&mut terms);
        let (on_number, others): (Vec<_>, _) = terms.into_iter().partition(|term| reads(term, number));
        let with = |value: Expr| on_number.iter().map(move |term| with_number(term, number, &value));
        let terms =
            with(Expr::constant(Value::integer(1), Type::INTEGER)).chain(with(Expr::column(slot, Type::INTEGER)));
        Plan::Numbered(plan.filter(Expr::all(others)).into(), slot).filter(Expr::all(terms.collect()))
    }
}

pub fn misplaced_row_number() -> Error {
    Error::new(ace::AE_SQL_BAD_ARGUMENT, "ROWNUM belongs in a select, outside its ON, GROUP BY and aggregates")
}

pub fn reads(expr: &Expr, number: Option<Slot>) -> bool {
    number.is_some() && expr.any(&|part| part.as_column() == number)
}

pub fn with_number(expr: &Expr, number: Option<Slot>, value: &Expr) -> Expr {
    let mut expr = expr.clone();
    expr.replace(&|part| (number.is_some() && part.as_column() == number).then(|| value.clone()));
    expr
}

impl Plan {
    pub fn numbered(self, number: Option<Slot>) -> Self {
        match number {
            Some(slot) => Self::Numbered(self.into(), slot),
            None => self,
        }
    }
}
