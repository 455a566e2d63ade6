//! The FROM clause: tables, derived tables and joins.

use std::sync::Arc;

use apace_expr::{Expr, Op, Slot, Type, Value};
use apace_table::Listing;
use apace_value::{Charset, Error, Result, ace};

use super::Binder;
use super::expr::Place;
use super::scope::{Field, Origin, Relation, Scope};
use crate::blanks::blank_as_null;
use crate::plan::{Plan, Scan};
use crate::procedures;
use crate::result::unique_names;
use crate::routines::frames;
use crate::syntax::{From, Item, JoinKind, Kind, Name, Query, Select};

/// A full join runs each of its sides twice, so nesting them doubles the work each time.
const MOST_FULL_JOINS: usize = 6;
const SYSTEM: &[u8] = b"system.";

/// A plan whose scans are not complete yet.
pub enum Tree {
    Scan(usize),
    Ready(Plan),
    Filter(Box<Tree>, Expr),
    Product(Box<[Tree; 2]>),
    Left(Box<[Tree; 2]>, Expr),
    /// The slot is for a mark on the rows of the first side.
    Full(Box<[Tree; 2]>, Expr, Slot),
}

impl Tree {
    fn filter(self, condition: Option<Expr>) -> Self {
        match condition {
            Some(condition) => Self::Filter(self.into(), condition),
            None => self,
        }
    }

    pub fn plan(&self, scans: &[Scan]) -> Plan {
        let both = |sides: &[Tree; 2]| sides.each_ref().map(|side| side.plan(scans));
        match self {
            Self::Scan(scan) => Plan::Scan(scans[*scan].clone()),
            Self::Ready(plan) => plan.clone(),
            Self::Filter(input, condition) => input.plan(scans).filter(Some(condition.clone())),
            Self::Product(sides) => Plan::Product(both(sides).into()),
            Self::Left(sides, on) => Plan::LeftJoin(both(sides).into(), on.clone()),
            Self::Full(sides, on, mark) => full_join(both(sides), on, *mark),
        }
    }
}

/// A left join, and then the right side's rows that it left out.
fn full_join([left, right]: [Plan; 2], on: &Expr, mark: Slot) -> Plan {
    let passed =
        |plan: &Plan| plan.slots().into_iter().map(|(slot, ty)| (slot, Expr::column(slot, ty))).collect::<Vec<_>>();
    let mut marked = passed(&left);
    marked.push((mark, Expr::constant(Value::Logical(true), Type::LOGICAL)));
    let unmatched = Plan::LeftJoin([right.clone(), Plan::Project(left.clone().into(), marked)].into(), on.clone())
        .filter(Some(Expr::call(Op::IsNull, vec![Expr::column(mark, Type::LOGICAL)], Type::LOGICAL)));
    let matched = Plan::LeftJoin([left, right].into(), on.clone());
    let outputs = passed(&matched);
    Plan::Chain([matched, unmatched].map(|rows| Plan::Project(rows.into(), outputs.clone())).into())
}

/// The select, if a derived table only picks rows and columns. It then reads the tables as if they stood in its place.
fn as_window<'a>(query: &Query<'a>) -> Option<(&'a Select<'a>, &'a From<'a>)> {
    let ([select], [], None) = (query.selects, query.order, query.limit) else { return None };
    let is_plain = |item: &Item| !matches!(item, Item::Expr { expr, .. } if !matches!(expr.kind, Kind::Column { .. }));
    let is_whole = select.top.is_none()
        && !select.is_distinct
        && !select.is_static
        && select.group.is_empty()
        && select.having.is_none();
    Some((select, select.from?)).filter(|_| is_whole && select.items.iter().all(is_plain))
}

impl Binder<'_> {
    /// Adds the relations to the scope.
    pub(super) fn from(&mut self, scope: &mut Scope, from: &From) -> Result<Tree> {
        let (tree, name, alias, columns) = match *from {
            From::Join { kind, left, right, on } => {
                let sides = [self.from(scope, left)?, self.from(scope, right)?];
                let on = on.map(|on| self.condition(scope, on, Place::Row)).transpose()?;
                scope.has_outer_join |= kind != JoinKind::Inner;
                return self.join(kind, sides, on);
            }
            From::Table { name, alias } => {
                self.table(scope, name).map(|(tree, columns)| (tree, name, alias, columns))?
            }
            From::Call { call, alias } => self
                .procedure_rows(&call)
                .and_then(|rows| self.listed(&rows))
                .map(|(tree, columns)| (tree, alias, Some(alias), columns))?,
            From::Derived { query, alias } => {
                self.derived_table(scope, query).map(|(tree, columns)| (tree, alias, Some(alias), columns))?
            }
        };
        let shown = alias.unwrap_or(name);
        if scope.relation(shown).is_some() {
            return Err(Error::new(
                ace::AE_SQL_DUPLICATE_ALIAS,
                format!("Two tables are called {shown}: give one an alias"),
            )
            .at(shown.at));
        }
        // `orders.dbf` and `link.orders` both answer to `orders`.
        let stem = name.text.rsplitn(2, |&byte| byte == b'.').filter(|_| alias.is_none());
        scope
            .relations
            .push(Relation { names: [shown.text].into_iter().chain(stem).map(<[u8]>::to_vec).collect(), columns });
        Ok(tree)
    }

    pub(super) fn derived_table(&mut self, scope: &mut Scope, query: &Query) -> Result<(Tree, Columns)> {
        let (tree, mut columns) = match as_window(query) {
            Some((select, from)) => self.window(scope, select, from)?,
            None => self.derived(query)?,
        };
        let names = unique_names(columns.iter().map(|(name, _)| &name[..]));
        columns.iter_mut().zip(names).for_each(|(column, name)| column.0 = name);
        Ok((tree, columns))
    }

    fn join(&mut self, kind: JoinKind, [left, right]: [Tree; 2], on: Option<Expr>) -> Result<Tree> {
        self.full_joins += usize::from(kind == JoinKind::Full);
        if self.full_joins > MOST_FULL_JOINS {
            return Err(Error::new(
                ace::AE_SQL_RECURSION_TOO_DEEP,
                format!("A statement has more than {MOST_FULL_JOINS} full joins"),
            ));
        }
        Ok(match (kind, on) {
            (JoinKind::Left, Some(on)) => Tree::Left([left, right].into(), on),
            (JoinKind::Right, Some(on)) => Tree::Left([right, left].into(), on),
            (JoinKind::Full, Some(on)) => Tree::Full([left, right].into(), on, self.new_slot()),
            (_, on) => Tree::Product([left, right].into()).filter(on),
        })
    }

    fn table(&mut self, scope: &mut Scope, name: Name) -> Result<(Tree, Columns)> {
        if name.is(b"system.iota") {
            let slot = self.new_slot();
            return Ok((
                Tree::Ready(Plan::OneRow(slot)),
                vec![(b"iota".to_vec(), Origin::Computed(Expr::column(slot, Type::LOGICAL)))],
            ));
        }
        if let Some((prefix, rest)) = name.text.split_at_checked(SYSTEM.len())
            && prefix.eq_ignore_ascii_case(SYSTEM)
            && let Some(listing) = self.catalog.system_table(rest)?
        {
            return self.listed(&listing);
        }
        let (event, scan) = (self.event_on(name), scope.scans.len());
        let table = match frames::local(name) {
            Some(ref local) if let (Some(rows), None) = (local.rows_in_memory(), event) => return self.listed(rows),
            Some(local) => local.table(self.catalog)?,
            None if let Some(view) = self.catalog.view(name.text, event)? => return self.view(scope, name, &view),
            None => self.open_table(name)?,
        };
        self.meet_table(&table);
        let names = table.layout().fields.iter().map(|field| table.charset().to_client(&field.name).into_owned());
        let columns = names.enumerate().map(|(index, name)| (name, Origin::Field(Field { scan, index }))).collect();
        let hides_deleted = !self.options.show_deleted || table.layout().is_adt;
        scope.scans.push(Scan::new(table, hides_deleted));
        Ok((Tree::Scan(scan), columns))
    }

    fn listed(&mut self, listing: &Listing) -> Result<(Tree, Columns)> {
        self.meet_charset(Charset::Ansi);
        let (rows, mut slots, mut columns) = (procedures::spool(listing, self.slots)?, Vec::new(), Vec::new());
        for (name, ty) in listing.columns.iter().cloned() {
            let slot = self.new_slot();
            slots.push((slot, ty));
            columns.push((name, Origin::Computed(Expr::column(slot, ty))));
        }
        Ok((Tree::Ready(Plan::Given(Arc::new(rows), slots)), columns))
    }

    fn window(&mut self, scope: &mut Scope, select: &Select, from: &From) -> Result<(Tree, Columns)> {
        let around = std::mem::take(&mut scope.relations);
        let tree = self.from(scope, from)?;
        let filter = select.filter.map(|filter| self.condition(scope, filter, Place::Row)).transpose()?;
        let mut columns = Vec::new();
        for item in select.items {
            match *item {
                Item::Star { table, at } => columns.extend(scope.star(table, at)?),
                Item::Expr { expr, alias } => {
                    if let Kind::Column { table, name } = expr.kind {
                        columns.push((alias.unwrap_or(name).text.to_vec(), self.resolve(scope, table, name)?));
                    }
                }
            }
            super::select::check_column_count(columns.len(), select.at)?;
        }
        scope.relations = around;
        Ok((tree.filter(filter), columns))
    }

    fn derived(&mut self, query: &Query) -> Result<(Tree, Columns)> {
        let rows = self.query_rows(query)?;
        // The vendor's engine copies these rows to a table that has NULLs in place of blanks.
        let is_copied = !matches!(query.selects, [only] if only.top.is_none() && !only.is_distinct && !rows.is_grouped);
        let (mut outputs, mut columns) = (Vec::new(), Vec::new());
        for output in rows.outputs {
            let (slot, value) = (self.new_slot(), Expr::column(output.slot, output.ty));
            outputs.push((slot, if is_copied { blank_as_null(value) } else { value }));
            columns.push((output.name, Origin::Computed(Expr::column(slot, output.ty))));
        }
        Ok((Tree::Ready(Plan::Project(rows.plan.into(), outputs)), columns))
    }
}

pub type Columns = Vec<(Vec<u8>, Origin)>;
