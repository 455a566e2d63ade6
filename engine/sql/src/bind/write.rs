//! Binds the statements that change rows.

use apace_columns::{Input, field_type};
use apace_expr::{Class, Expr, Slot, Type};
use apace_table::Table;
use apace_value::{Charset, Error, Result, ace};

use super::expr::Place;
use super::from::Tree;
use super::scope::{Field, Origin, Scope};
use super::select::Rows;
use super::{Binder, Context, filter, with_binder};
use crate::plan::Plan;
use crate::syntax::{self, From, Kind, Name, NewRows, Query};

/// The values that a statement gives to the fields of a row.
#[derive(Clone)]
pub struct Values {
    pub fields: Vec<Assignment>,
    pub is_deleted: Option<bool>,
    /// Of the values' text.
    pub charset: Charset,
}

#[derive(Clone)]
pub struct Assignment {
    pub field: usize,
    pub slot: Slot,
    pub value: Expr,
    /// A parameter's surplus decimals are cut, where others are rounded.
    pub is_parameter: bool,
}

/// What is done to the rows of a table that a plan finds.
pub struct Update {
    pub table: Table,
    /// The slot of the record numbers.
    pub number: Slot,
    /// The fields that the statement reads, as it found them.
    pub seen: Vec<Assignment>,
    /// The slot of the deletion marks, if it reads them.
    pub mark: Option<Slot>,
    pub values: Values,
}

pub struct Merge {
    pub source: Plan,
    pub target: Plan,
    pub on: Expr,
    /// It sets nothing if the statement has no WHEN MATCHED.
    pub update: Update,
    /// For each source row without a match.
    pub inserts: Vec<Insertion>,
}

/// Rows, and what to store for each. Without a plan there is one row.
pub type Insertion = (Option<Plan>, Values);

pub fn insert(table: &Table, insert: &syntax::Insert, context: &Context) -> Result<Vec<Insertion>> {
    with_binder(context, |binder| binder.insertions(&mut Scope { is_bare: true, ..Default::default() }, table, insert))
}

/// A query whose columns become the fields of a new table.
pub struct Copy {
    pub plan: Plan,
    /// Each name, and whether the column is nothing but a table's field.
    pub columns: Vec<(Vec<u8>, bool)>,
    pub values: Values,
}

pub fn copy(query: &Query, context: &Context) -> Result<Copy> {
    with_binder(context, |binder| {
        let clauses = binder.clauses(&query.selects[0], if query.selects.len() == 1 { query.order } else { &[] })?;
        let are_fields: Vec<bool> = clauses.columns.iter().map(|column| column.field.is_some()).collect();
        let Rows { plan, outputs, .. } =
            if query.selects.len() == 1 { binder.limited_rows(clauses, query)? } else { binder.query_rows(query)? };
        let values = outputs.iter().map(|output| Expr::column(output.slot, output.ty));
        let fields = values.enumerate().map(|(field, value)| binder.in_new_slot(field, value)).collect();
        let columns = outputs.into_iter().map(|output| output.name).zip(are_fields).collect();
        Ok(Copy { plan, columns, values: binder.values(fields, None) })
    })
}

pub fn update(
    name: Name,
    change: &syntax::Change,
    from: Option<&From>,
    condition: Option<&syntax::Expr>,
    context: &Context,
) -> Result<(Plan, Update)> {
    with_binder(context, |binder| {
        let mut scope = Scope::default();
        binder.rights.target = Some((name.text.to_vec(), change.event()));
        let others = from.map(|from| binder.from(&mut scope, from)).transpose()?;
        let aliased = from.and_then(|from| only_alias(from, name)).filter(|_| scope.relation(name).is_none());
        let shown = aliased.unwrap_or(name);
        scope.tree = Some(match others {
            Some(tree) if scope.relation(shown).is_some() => tree,
            others => {
                let own = binder.from(&mut scope, &From::Table { name, alias: None })?;
                others.into_iter().fold(own, |own, others| Tree::Product([own, others].into()))
            }
        });
        let (scan, before) = (scan_of(&scope, shown)?, binder.inexpressible);
        let mut condition = condition.map(|written| binder.condition(&mut scope, written, Place::Row)).transpose()?;
        // These are the rows that a live cursor with this WHERE shows. SET gets slots of its own for dates.
        if from.is_none() && binder.inexpressible == before {
            scope.keep_blank_dates();
            condition = condition.map(filter::in_doubles);
        }
        let update = binder.update(&mut scope, scan, &[name, shown], change)?;
        Ok((binder.source(&scope).filter(condition), update))
    })
}

pub fn merge(merge: &syntax::Merge, context: &Context) -> Result<Merge> {
    with_binder(context, |binder| {
        let mut scope = Scope::default();
        let target = binder.from(&mut scope, &From::Table { name: merge.table, alias: merge.alias })?;
        let shown = merge.alias.unwrap_or(merge.table);
        let scan = scan_of(&scope, shown)?;
        scope.tree = merge.source.map(|source| binder.from(&mut scope, source)).transpose()?;
        let on = binder.condition(&mut scope, merge.on, Place::Row)?;
        let change = merge.matched.unwrap_or(syntax::Change { is_deleted: None, settings: &[] });
        let update = binder.update(&mut scope, scan, &[merge.table, shown], &change)?;
        scope.relations.remove(0);
        scope.is_bare = true;
        let inserts = merge.unmatched.map(|insert| binder.insertions(&mut scope, &update.table, &insert));
        let inserts = inserts.transpose()?.unwrap_or_default();
        Ok(Merge { source: binder.source(&scope), target: target.plan(&scope.scans), on, update, inserts })
    })
}

impl Binder<'_> {
    fn values(&self, fields: Vec<Assignment>, is_deleted: Option<bool>) -> Values {
        Values { fields, is_deleted, charset: self.charset() }
    }

    fn in_new_slot(&mut self, field: usize, value: Expr) -> Assignment {
        Assignment { field, slot: self.new_slot(), value, is_parameter: false }
    }

    fn insertions(&mut self, scope: &mut Scope, table: &Table, insert: &syntax::Insert) -> Result<Vec<Insertion>> {
        let (fields, is_deleted) = (inserted_fields(table, insert)?, insert.is_deleted.then_some(true));
        let rows = match insert.rows {
            NewRows::Default => return Ok(vec![(None, self.values(Vec::new(), is_deleted))]),
            NewRows::Values(rows) => rows,
            NewRows::Query(query) => {
                let (rows, mut assignments) = (self.query_rows(query)?, Vec::new());
                for (nth, (&field, output)) in fields.iter().zip(&rows.outputs).enumerate() {
                    let value = constant_in(&rows, nth).unwrap_or(Expr::column(output.slot, output.ty));
                    assignments.push(self.assignment(table, field, value)?);
                }
                check_count(fields.len(), rows.outputs.len())?;
                return Ok(vec![(Some(rows.plan), self.values(assignments, is_deleted))]);
            }
        };
        let row = |row: &&[Option<syntax::Expr>]| {
            check_count(fields.len(), row.len())?;
            let given = fields.iter().zip(*row).filter_map(|(&field, value)| Some((field, value.as_ref()?)));
            let fields = given.map(|(field, value)| self.written_value(scope, table, field, value));
            fields.collect::<Result<_>>().map(|fields| (None, self.values(fields, is_deleted)))
        };
        rows.iter().map(row).collect()
    }

    /// `names` are those by which SET may call the table.
    fn update(&mut self, scope: &mut Scope, scan: usize, names: &[Name], change: &syntax::Change) -> Result<Update> {
        let (table, mut fields) = (scope.scans[scan].table.clone(), Vec::new());
        for setting in change.settings {
            if let Some(other) = setting.table.filter(|given| !names.iter().any(|name| name.is(given.text))) {
                let detail = format!("{other} is not the table that is updated");
                return Err(Error::new(ace::AE_SQL_TABLE_NOT_FOUND, detail).at(other.at));
            }
            let field = field_named(&table, setting.column)?;
            fields.push(self.without_hidden(|binder| binder.written_value(scope, &table, field, &setting.value))?);
        }
        let mut read: Vec<usize> = scope.scans[scan].inputs.iter().filter_map(|(_, input)| input.field()).collect();
        read.sort_unstable();
        read.dedup();
        let mut seen = Vec::new();
        for field in read {
            let value = self.copy_of(scope, Field { scan, index: field });
            seen.push(self.in_new_slot(field, value));
        }
        let number = self.input(&mut scope.scans[scan], Input::RecordNumber);
        let mark = scope.scans[scan].inputs.iter().find(|(_, input)| *input == Input::Deleted).map(|(slot, _)| *slot);
        Ok(Update { table, number, seen, mark, values: self.values(fields, change.is_deleted) })
    }

    fn written_value(
        &mut self,
        scope: &mut Scope,
        table: &Table,
        field: usize,
        written: &syntax::Expr,
    ) -> Result<Assignment> {
        let value = self.expr(scope, written, Place::Row)?;
        let is_temporary = || self.catalog.writable().is_ok_and(|tables| tables.is_temporary(table));
        check_adt_value(table, field, written, &value, is_temporary).map_err(|error| error.at(written.at))?;
        let value = self.adapted(written, value, field_type(&table.layout().fields[field]))?;
        let assignment = self.assignment(table, field, value).map_err(|error| error.at(written.at))?;
        Ok(Assignment { is_parameter: matches!(written.kind, Kind::Parameter(_)), ..assignment })
    }

    fn assignment(&mut self, table: &Table, field: usize, value: Expr) -> Result<Assignment> {
        let description = &table.layout().fields[field];
        let (ty, given): (Type, _) = (field_type(description), value.ty);
        let is_binary_text = given.class() == Class::Binary && ty.class() == Class::Text
            || given.class() == Class::Text && ty.kind.is_unicode();
        let value = if is_binary_text { Ok(value) } else { self.comparable(value, &Expr::column(0, ty)) };
        let value = value.map_err(|error| {
            let name = description.name.escape_ascii();
            let detail = format!("Column {name} is of type {:?}, and cannot take this {:?}", ty.kind, given.kind);
            Error::new(error.code(), detail)
        })?;
        Ok(self.in_new_slot(field, value))
    }
}

/// Two values that the vendor's engine refuses, though other places here take them.
fn check_adt_value(
    table: &Table,
    field: usize,
    written: &syntax::Expr,
    value: &Expr,
    is_temporary: impl Fn() -> bool,
) -> Result<()> {
    let has_short_part = |time: &[u8]| {
        time.trim_ascii().split(|&byte| byte == b':').any(|part| !part.get(1).is_some_and(u8::is_ascii_digit))
    };
    match (field_type(&table.layout().fields[field]).class(), written.kind) {
        (Class::Time, Kind::Text(time)) if has_short_part(time) => {
            Err(Error::new(ace::AE_SQL_BAD_OPERAND, "Each part of a time has two digits: HH:MM:SS"))
        }
        (Class::Timestamp, Kind::Parameter(_))
            if table.layout().is_adt && value.ty == Type::DATE && !is_temporary() =>
        {
            Err(Error::new(ace::AE_SQL_CANNOT_CONVERT, "A date parameter is no timestamp"))
        }
        _ => Ok(()),
    }
}

/// A literal in the select list may be NULL, or a date or a logical in disguise.
fn constant_in(rows: &Rows, column: usize) -> Option<Expr> {
    let mut plan = &rows.plan;
    while let Plan::Limit(input, _) = plan {
        plan = input;
    }
    let Plan::Project(_, outputs) = plan else { return None };
    let (_, value) = outputs.iter().find(|(slot, _)| *slot == rows.outputs[column].slot)?;
    value.as_constant().map(|_| value.clone())
}

/// The alias of the one place where FROM names the table.
fn only_alias<'a>(from: &From<'a>, table: Name) -> Option<Name<'a>> {
    match *from {
        From::Table { name, alias } if name.is(table.text) => alias,
        From::Join { left, right, .. } => only_alias(left, table).xor(only_alias(right, table)),
        _ => None,
    }
}

fn scan_of(scope: &Scope, name: Name) -> Result<usize> {
    let scan = |(_, origin): &(_, Origin)| if let Origin::Field(field) = origin { Some(field.scan) } else { None };
    let columns = scope.relation(name).map_or(&[][..], |relation| &relation.columns);
    let only = columns.first().and_then(scan).filter(|&first| columns.iter().all(|column| scan(column) == Some(first)));
    only.ok_or_else(|| Error::new(ace::AE_TABLE_READONLY, format!("{name} cannot be changed")).at(name.at))
}

pub fn field_named(table: &Table, name: Name) -> Result<usize> {
    let field = table.layout().field_named(&table.charset().to_stored(name.text));
    field.ok_or_else(|| Error::new(ace::AE_SQL_COLUMN_NOT_FOUND, format!("Column not found: {name}")).at(name.at))
}

fn inserted_fields(table: &Table, insert: &syntax::Insert) -> Result<Vec<usize>> {
    let mut fields = Vec::new();
    for &name in insert.columns {
        let field = field_named(table, name)?;
        if fields.contains(&field) {
            return Err(Error::new(ace::AE_SQL_DUPLICATE_COLUMN, format!("Column {name} is listed twice")).at(name.at));
        }
        fields.push(field);
    }
    Ok(if fields.is_empty() { (0..table.layout().fields.len()).collect() } else { fields })
}

fn check_count(columns: usize, values: usize) -> Result<()> {
    if columns == values {
        return Ok(());
    }
    Err(Error::new(ace::AE_SQL_INSERT_COUNT_MISMATCH, format!("There are {values} values for {columns} columns")))
}
