//! What the expressions of a select can name, and how a name becomes a slot.

use apace_columns::{Input, Measure, field_type, read_memo};
use apace_expr::{Class, Expr, Slot};
use apace_table::Table;
use apace_value::{Charset, Error, FieldType, Result, ace};

use super::from::Tree;
use super::{Binder, TextCoding};
use crate::functions;
use crate::plan::Scan;
use crate::routines::frames;
use crate::syntax::Name;

#[derive(Default)]
pub struct Scope {
    /// Their inputs grow as expressions name their fields.
    pub scans: Vec<Scan>,
    /// `None` without a FROM clause.
    pub tree: Option<Tree>,
    pub relations: Vec<Relation>,
    pub has_outer_join: bool,
    /// The expression is not part of a select.
    pub is_bare: bool,
    pub measures: Vec<(Slot, Measure)>,
    /// Select-list aliases, which HAVING can name where no column has that name.
    pub aliases: Vec<(Vec<u8>, Expr)>,
    /// The arguments of each CONTAINS in the WHERE.
    pub searches: Vec<Vec<Expr>>,
    /// The slot of ROWNUM, if the select uses it.
    pub row_number: Option<Slot>,
    /// The FROM clause of a select is bound, so that there are rows to number.
    pub has_rows: bool,
}

/// An item of the FROM clause. Names are in the client's text.
pub struct Relation {
    pub names: Vec<Vec<u8>>,
    pub columns: Vec<(Vec<u8>, Origin)>,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Field(Field),
    Computed(Expr),
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub scan: usize,
    pub index: usize,
}

/// A select around a subquery that is being bound.
pub struct Enclosing {
    pub scope: Scope,
    /// What the subquery takes from outside: the slot in which it sees each value, and that value out here.
    pub parameters: Vec<(Slot, Expr)>,
}

impl Binder<'_> {
    /// The slot in which a scan gives that input.
    pub(super) fn input(&mut self, scan: &mut Scan, input: Input) -> Slot {
        scan.inputs.iter().find(|known| known.1 == input).map(|known| known.0).unwrap_or_else(|| {
            scan.inputs.push((self.new_slot(), input));
            self.slots - 1
        })
    }

    pub(super) fn value_of(&mut self, scope: &mut Scope, origin: Origin) -> Expr {
        match origin {
            Origin::Field(field) => self.field(scope, field, Input::SqlField(field.index)),
            Origin::Computed(expr) => expr,
        }
    }

    /// A text that is only copied keeps what follows a NUL.
    pub(super) fn copy_of(&mut self, scope: &mut Scope, field: Field) -> Expr {
        self.field(scope, field, Input::Field(field.index))
    }

    fn field(&mut self, scope: &mut Scope, Field { scan, index }: Field, input: Input) -> Expr {
        let table = &scope.scans[scan].table;
        if let Some(null) = self.in_place_of_hidden(table, &table.layout().fields[index]) {
            return null;
        }
        let input = if self.reads_as_stored { Input::Field(index) } else { input };
        let slot = self.input(&mut scope.scans[scan], input);
        let table = &scope.scans[scan].table;
        let field = &table.layout().fields[index];
        let ends_at_nul = field.kind == FieldType::Memo && input == Input::SqlField(index);
        // The command has warned of it. A program gets the error, as from the vendor.
        let is_lost = matches!(table.charset(), Charset::Utf8(_)) && table.file().check_memo_file().is_err();
        let value = if field.kind.is_in_memo_file() && is_lost {
            Expr::constant(apace_expr::Value::Null, field_type(field))
        } else if field.kind.is_in_memo_file() {
            read_memo(table.file(), field, slot, ends_at_nul)
        } else {
            Expr::column(slot, field_type(field))
        };
        let is_converted =
            self.text == TextCoding::Client && value.ty.class() == Class::Text && *table.charset() != Charset::Ansi;
        if is_converted { functions::to_client(value, *table.charset()) } else { value }
    }

    /// Looks in the select's own tables, and then in those of the selects around it, from the inside out.
    pub(super) fn resolve(&mut self, scope: &Scope, table: Option<Name>, name: Name) -> Result<Origin> {
        let own = scope.find(table, name)?;
        let is_table = |table: Name| {
            self.enclosing.iter().map(|outer| &outer.scope).chain([scope]).any(|scope| scope.relation(table).is_some())
        };
        let is_table = table.is_some_and(is_table);
        let variable = match table {
            _ if is_table => None,
            Some(table) if let Some(value) = frames::trigger_value(table, name, self.catalog)? => Some(value),
            _ => self.variables.value(table, name)?,
        };
        match (own, variable) {
            (Some(_), Some(_)) if !name.text.starts_with(b"@") => {
                return Err(Error::new(
                    ace::AE_SQL_AMBIGUOUS_VARIABLE,
                    format!("{name} is both a column and a variable"),
                )
                .at(name.at));
            }
            (_, Some(value)) => return Ok(Origin::Computed(self.stored_constant(value))),
            (Some(origin), None) => return Ok(origin),
            (None, None) => {}
        }
        for level in (0..self.enclosing.len()).rev() {
            let Some(origin) = self.enclosing[level].scope.find(table, name)? else { continue };
            let mut owner = std::mem::take(&mut self.enclosing[level].scope);
            let value = self.value_of(&mut owner, origin);
            self.enclosing[level].scope = owner;
            return Ok(Origin::Computed(
                (level..self.enclosing.len()).fold(value, |value, level| self.parameter(level, value)),
            ));
        }
        Err(match table {
            _ if scope.relations.is_empty() && !scope.is_bare => no_from(name.at),
            Some(table) if !is_table => unknown_table(table),
            _ => Error::new(ace::AE_SQL_COLUMN_NOT_FOUND, format!("Column not found: {name}")).at(name.at),
        })
    }

    /// An outer value as the subquery at that level sees it.
    pub(super) fn parameter(&mut self, level: usize, outer: Expr) -> Expr {
        let (ty, known) =
            (outer.ty, self.enclosing[level].parameters.iter().find(|known| known.1 == outer).map(|known| known.0));
        let slot = known.unwrap_or_else(|| {
            let slot = self.new_slot();
            self.enclosing[level].parameters.push((slot, outer));
            slot
        });
        Expr::column(slot, ty)
    }

    /// Whether the expression is a field of a table without NULLs, here or in a select around this one.
    pub(super) fn has_blanks_for_null(&self, scope: &Scope, expr: &Expr) -> bool {
        let is_field_of = |scope: &Scope, expr: &Expr| {
            let mut slots = Vec::new();
            expr.list_slots(&mut slots);
            scope
                .scans
                .iter()
                .any(|scan| scan.table.layout().blank_is_null && scan.inputs.iter().any(|(slot, _)| slots == [*slot]))
        };
        let (mut scope, mut expr) = (scope, expr);
        for outer in self.enclosing.iter().rev() {
            let Some((_, value)) = outer.parameters.iter().find(|(slot, _)| expr.as_column() == Some(*slot)) else {
                break;
            };
            (scope, expr) = (&outer.scope, value);
        }
        is_field_of(scope, expr)
    }

    pub(super) fn is_parameter(&self, slot: Slot) -> bool {
        self.enclosing.last().is_some_and(|outer| outer.parameters.iter().any(|known| known.0 == slot))
    }

    /// The slot of an expression that is a column of the rows. A parameter is none: it becomes a constant.
    pub(super) fn own_slot(&self, expr: &Expr) -> Option<Slot> {
        expr.as_column().filter(|&slot| !self.is_parameter(slot))
    }
}

fn no_from(at: usize) -> Error {
    Error::new(ace::AE_SQL_EXPECTED_TOKEN, "Expected FROM and a table, since the select names a column").at(at)
}

fn unknown_table(table: Name) -> Error {
    Error::new(ace::AE_SQL_TABLE_NOT_FOUND, format!("Table or alias not found: {table}")).at(table.at)
}

impl Scope {
    /// The table, if the select reads nothing else.
    pub fn table(&self) -> Option<&Table> {
        if let Some(Tree::Scan(scan)) = self.tree { Some(&self.scans[scan].table) } else { None }
    }

    pub fn relation(&self, name: Name) -> Option<&Relation> {
        self.relations.iter().find(|relation| relation.names.iter().any(|known| name.is(known)))
    }

    fn find(&self, table: Option<Name>, name: Name) -> Result<Option<Origin>> {
        let relations =
            table.map_or(&self.relations[..], |table| self.relation(table).map_or(&[], std::slice::from_ref));
        let mut found =
            relations.iter().filter_map(|relation| relation.columns.iter().find(|(known, _)| name.is(known)));
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => {
                Err(Error::new(ace::AE_SQL_AMBIGUOUS_COLUMN, format!("Column {name} is in more than one table"))
                    .at(name.at))
            }
            (Some((_, origin)), _) => Ok(Some(origin.clone())),
            _ => Ok(self
                .aliases
                .iter()
                .find(|(alias, _)| table.is_none() && name.is(alias))
                .map(|(_, expr)| Origin::Computed(expr.clone()))),
        }
    }

    /// The columns that `*` or `table.*` stands for.
    pub fn star(&self, table: Option<Name>, at: usize) -> Result<Vec<(Vec<u8>, Origin)>> {
        match table {
            _ if self.relations.is_empty() => Err(no_from(at)),
            Some(table) => Ok(self.relation(table).ok_or_else(|| unknown_table(table))?.columns.clone()),
            None => Ok(self.relations.iter().flat_map(|relation| relation.columns.clone()).collect()),
        }
    }

    /// The name of the column that comes in that slot.
    pub fn name_in(&self, slot: Slot) -> String {
        let comes_in = |origin: &Origin| match origin {
            Origin::Field(field) => self.scans[field.scan]
                .inputs
                .iter()
                .any(|&(own, input)| own == slot && input.field() == Some(field.index)),
            Origin::Computed(expr) => expr.as_column() == Some(slot),
        };
        let mut columns = self.relations.iter().flat_map(|relation| &relation.columns);
        columns
            .find(|(_, origin)| comes_in(origin))
            .map(|(name, _)| String::from_utf8_lossy(name).into_owned())
            .unwrap_or_default()
    }

    /// From now on, blank dates are as an xBase filter or index sees them.
    pub fn keep_blank_dates(&mut self) {
        for Scan { table, inputs, .. } in &mut self.scans {
            let is_date = |field: &usize| {
                matches!(field_type(&table.layout().fields[*field]).class(), Class::Date | Class::Timestamp)
            };
            inputs
                .iter_mut()
                .for_each(|(_, input)| *input = input.field().filter(is_date).map_or(*input, Input::Field));
        }
    }
}
