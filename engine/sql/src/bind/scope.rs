//! The table that a select reads, and its columns by name.

use apace_columns::{Input, Measure, field_type, read_memo};
use apace_expr::{Class, Expr, Slot, Type};
use apace_table::Table;
use apace_value::{Charset, Error, FieldType, Result, ace};

use super::{Binder, TextCoding};
use crate::functions;
use crate::plan::{Plan, Scan};
use crate::syntax::{Name, TableName};

/// What the expressions of one select can name.
pub struct Scope<'a> {
    /// `None` without a FROM clause.
    from: Option<TableName<'a>>,
    rows: Rows,
    /// Those of the table's columns, in the client's text.
    names: Vec<Vec<u8>>,
    pub measures: Vec<(Slot, Measure)>,
    /// Select-list aliases, which HAVING can name where no column has that name.
    pub aliases: Vec<(Name<'a>, Expr)>,
}

enum Rows {
    Table(Scan),
    OneRow(Slot),
}

impl Binder<'_> {
    pub(super) fn scope<'a>(&mut self, from: Option<TableName<'a>>) -> Result<Scope<'a>> {
        let (rows, names) = match from {
            None => (Rows::OneRow(self.new_slot()), Vec::new()),
            Some(from) if from.name.is(b"system.iota") => (Rows::OneRow(self.new_slot()), vec![b"iota".to_vec()]),
            Some(from) => {
                let table = self.catalog.open_table(from.name.text)?;
                self.meet_charset(*table.charset());
                let names = table
                    .layout()
                    .fields
                    .iter()
                    .map(|field| table.charset().to_client(&field.name).into_owned())
                    .collect();
                (Rows::Table(Scan { table, inputs: Vec::new(), hides_deleted: !self.options.show_deleted }), names)
            }
        };
        Ok(Scope { from, rows, names, measures: Vec::new(), aliases: Vec::new() })
    }

    /// The slot in which the scan gives that input.
    pub(super) fn input(&mut self, scope: &mut Scope, input: Input) -> Slot {
        match &mut scope.rows {
            Rows::OneRow(slot) => *slot,
            Rows::Table(scan) => {
                scan.inputs.iter().find(|known| known.1 == input).map(|known| known.0).unwrap_or_else(|| {
                    scan.inputs.push((self.new_slot(), input));
                    self.slots - 1
                })
            }
        }
    }

    pub(super) fn column_at(&mut self, scope: &mut Scope, index: usize) -> Expr {
        self.field(scope, index, Input::SqlField(index))
    }

    /// A text that is only copied keeps what follows a NUL.
    pub(super) fn copy_of(&mut self, scope: &mut Scope, index: usize) -> Expr {
        self.field(scope, index, Input::Field(index))
    }

    fn field(&mut self, scope: &mut Scope, index: usize, input: Input) -> Expr {
        let slot = self.input(scope, input);
        let Some(table) = scope.table() else { return Expr::column(slot, Type::LOGICAL) };
        let field = &table.layout().fields[index];
        let value = if field.kind.is_in_memo_file() {
            read_memo(table.file(), field, slot, field.kind == FieldType::Memo && input == Input::SqlField(index))
        } else {
            Expr::column(slot, field_type(field))
        };
        let is_converted =
            self.text == TextCoding::Client && value.ty.class() == Class::Text && *table.charset() != Charset::Ansi;
        if is_converted { functions::to_client(value, *table.charset()) } else { value }
    }

    pub(super) fn column(&mut self, scope: &mut Scope, table: Option<Name>, name: Name) -> Result<Expr> {
        scope.check_qualifier(table)?;
        if let Some(index) = scope.names.iter().position(|known| name.is(known)) {
            return Ok(self.column_at(scope, index));
        }
        match scope.aliases.iter().find(|(alias, _)| table.is_none() && name.is(alias.text)) {
            Some((_, expr)) => Ok(expr.clone()),
            None if scope.from.is_none() => Err(no_from(name.at)),
            None => Err(Error::new(ace::AE_SQL_COLUMN_NOT_FOUND, format!("Column not found: {name}")).at(name.at)),
        }
    }
}

fn no_from(at: usize) -> Error {
    Error::new(ace::AE_SQL_EXPECTED_TOKEN, "Expected FROM and a table, since the select names a column").at(at)
}

impl Scope<'_> {
    pub fn table(&self) -> Option<&Table> {
        if let Rows::Table(scan) = &self.rows { Some(&scan.table) } else { None }
    }

    /// The names that `*` or `table.*` stands for.
    pub fn star(&self, table: Option<Name>, at: usize) -> Result<Vec<Vec<u8>>> {
        self.check_qualifier(table)?;
        self.from.map(|_| self.names.clone()).ok_or_else(|| no_from(at))
    }

    fn check_qualifier(&self, qualifier: Option<Name>) -> Result<()> {
        let Some(qualifier) = qualifier else { return Ok(()) };
        let from = self.from.ok_or_else(|| no_from(qualifier.at))?;
        let stem = from.name.text.rsplitn(2, |&byte| byte == b'.').last().unwrap_or_default();
        let is_known =
            from.alias.map_or(qualifier.is(from.name.text) || qualifier.is(stem), |alias| qualifier.is(alias.text));
        if is_known {
            Ok(())
        } else {
            Err(Error::new(ace::AE_SQL_TABLE_NOT_FOUND, format!("Table or alias not found: {qualifier}"))
                .at(qualifier.at))
        }
    }

    /// The field that the scan gives in that slot.
    pub fn field_in(&self, slot: Slot) -> Option<usize> {
        let Rows::Table(scan) = &self.rows else { return None };
        scan.inputs.iter().find(|(own, _)| *own == slot)?.1.field()
    }

    pub fn name_in(&self, slot: Slot) -> String {
        String::from_utf8_lossy(&self.names[self.field_in(slot).unwrap_or(0)]).into_owned()
    }

    /// Whether IS NULL means empty for this table's fields.
    pub fn blank_is_null(&self) -> bool {
        self.table().is_some_and(|table| table.layout().blank_is_null)
    }

    /// From now on, blank dates are as an xBase filter or index sees them.
    pub fn keep_blank_dates(&mut self) {
        let Rows::Table(Scan { table, inputs, .. }) = &mut self.rows else { return };
        for (_, input) in inputs {
            let is_date = |field: &usize| {
                matches!(field_type(&table.layout().fields[*field]).class(), Class::Date | Class::Timestamp)
            };
            *input = input.field().filter(is_date).map_or(*input, Input::Field);
        }
    }

    pub fn source(&self) -> Plan {
        match &self.rows {
            Rows::OneRow(slot) => Plan::OneRow(*slot),
            Rows::Table(scan) => Plan::Scan(scan.clone()),
        }
    }
}
