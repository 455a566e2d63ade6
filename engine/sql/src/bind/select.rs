//! One SELECT: binds its clauses, decides between a live and a static cursor, and orders its steps.

use apace_columns::{Aggregate, Grouping, Input, KeyRule, Measure};
use apace_expr::{Class, Expr, Op, Type, Value};
use apace_value::{Error, Result, ace};

use super::expr::{Place, call};
use super::from::Tree;
use super::grouping::over_groups;
use super::order::{Method, SortKey, fits_table_index};
use super::row_identity::{misplaced_row_number, reads, with_number};
use super::scope::{Field, Origin, Scope};
use super::{Binder, filter};
use crate::plan::{Answer, Output, Plan};
use crate::syntax::{Item, Kind, Limit, Operator, OrderItem, Query, Select};

pub const UNNAMED: &[u8] = b"EXPR";
/// As many as a table of the vendor's can have, about.
const MOST_COLUMNS: usize = 4096;

/// A column of the select list.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: Vec<u8>,
    pub is_alias: bool,
    pub expr: Expr,
    /// The table's field, if the column is nothing but that.
    pub field: Option<Field>,
    /// Whether it could be an xBase index key.
    pub is_expressible: bool,
}

/// A plan, and the slots in which it gives the result.
pub struct Rows {
    pub plan: Plan,
    pub outputs: Vec<Output>,
    pub is_grouped: bool,
}

pub struct Clauses<'a> {
    select: &'a Select<'a>,
    scope: Scope,
    pub columns: Vec<Column>,
    filter: Option<Expr>,
    /// Whether the filter could be an xBase expression over one table.
    is_expressible: bool,
    grouping: Option<Grouping>,
    having: Option<Expr>,
    order: Vec<SortKey>,
}

impl Clauses<'_> {
    /// Whether the column is a field of a table that has blanks in place of NULLs.
    pub fn is_blankable(&self, column: &Column) -> bool {
        column.field.is_some_and(|field| self.scope.scans[field.scan].table.layout().blank_is_null)
    }
}

impl Binder<'_> {
    pub(super) fn lone_select(&mut self, select: &Select, query: &Query) -> Result<Answer> {
        if let Some(Item::Expr { expr, .. }) = select
            .items
            .iter()
            .find(|item| matches!(item, Item::Expr { expr, .. } if matches!(expr.kind, Kind::Parameter(_))))
        {
            return Err(Error::new(
                ace::AE_SQL_UNTYPED_PARAMETER,
                "A column cannot be a bare parameter: CAST it to a type",
            )
            .at(expr.at));
        }
        let mut clauses = self.clauses(select, query.order)?;
        if select.top.is_none()
            && query.limit.is_none()
            && let Some(live) = self.live_answer(&mut clauses)
        {
            return Ok(live);
        }
        self.limited_rows(clauses, query).map(|rows| self.static_answer(rows))
    }

    pub(super) fn limited_rows(&mut self, clauses: Clauses, query: &Query) -> Result<Rows> {
        let top = clauses.select.top;
        let rows = self.static_rows(clauses, top.or(query.limit))?;
        Ok(Rows { plan: rows.plan.limit(top.and(query.limit)), ..rows })
    }

    pub(super) fn clauses<'a>(&mut self, select: &'a Select<'a>, order: &[OrderItem]) -> Result<Clauses<'a>> {
        let (mut scope, mut terms, before) = (Scope::default(), Vec::new(), self.inexpressible);
        let mut tree = select.from.map(|from| self.from(&mut scope, from)).transpose()?;
        while let Some(Tree::Filter(input, condition)) = tree {
            tree = Some(*input);
            terms.insert(0, condition);
        }
        scope.tree = tree;
        scope.has_rows = true;
        let in_from = self.inexpressible - before;
        select.filter.map(|filter| self.note_searches(&mut scope, filter)).transpose()?;
        let columns = self.for_result(|binder| binder.columns(&mut scope, select))?;
        let before = self.inexpressible;
        terms.extend(select.filter.map(|filter| self.condition(&mut scope, filter, Place::Row)).transpose()?);
        let (filter, is_expressible) =
            (Expr::all(terms), in_from == 0 && self.inexpressible == before && scope.table().is_some());
        let mut grouping = self.for_result(|binder| binder.group_keys(&mut scope, select.group, &columns))?;
        let is_grouped = !select.group.is_empty() || !scope.measures.is_empty() || select.having.is_some();
        let order = self.without_hidden(|binder| binder.sort_keys(&mut scope, order, &columns))?;
        if !is_grouped && !scope.measures.is_empty() {
            return Err(
                Error::new(ace::AE_SQL_NOT_SORTABLE, "Cannot sort by an aggregate without grouping").at(select.at)
            );
        }
        let aliased =
            select.items.iter().filter_map(|item| if let Item::Expr { alias, .. } = item { *alias } else { None });
        scope.aliases = aliased
            .zip(columns.iter().filter(|column| column.is_alias))
            .map(|(alias, column)| (alias.text.to_vec(), column.expr.clone()))
            .collect();
        let having = select.having.map(|having| self.condition(&mut scope, having, Place::Output)).transpose()?;
        grouping.measures = std::mem::take(&mut scope.measures);
        let arguments = grouping.measures.iter().filter_map(|(_, measure)| measure.argument.as_ref());
        if grouping.keys.iter().map(|key| &key.1).chain(arguments).any(|expr| reads(expr, scope.row_number)) {
            return Err(misplaced_row_number().at(select.at));
        }
        Ok(Clauses {
            select,
            scope,
            columns,
            filter,
            is_expressible,
            grouping: is_grouped.then_some(grouping),
            having,
            order,
        })
    }

    fn columns(&mut self, scope: &mut Scope, select: &Select) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        for item in select.items {
            match *item {
                Item::Star { table, at } => {
                    for (name, origin) in scope.star(table, at)? {
                        columns.push(Column {
                            name,
                            is_alias: false,
                            is_expressible: true,
                            field: field_of(&origin),
                            expr: self.value_of(scope, origin),
                        });
                    }
                }
                Item::Expr { expr: written, alias } => {
                    let before = self.inexpressible;
                    let mut expr = self.expr(scope, written, Place::Output)?;
                    let is_expressible = self.inexpressible == before;
                    let (own_name, field) = match written.kind {
                        Kind::Column { table, name } => {
                            (Some(name), self.resolve(scope, table, name).ok().as_ref().and_then(field_of))
                        }
                        Kind::Apply(Operator::Function(function), [first, _])
                            if let Kind::Column { name, .. } = first.kind
                                && function.is(b"COLLATE") =>
                        {
                            (Some(name), None)
                        }
                        Kind::SystemVariable { name, .. } => (Some(name), None),
                        _ => (None, None),
                    };
                    if expr.ty.class() == Class::Date && own_name.is_none() {
                        expr = call(Op::Convert, vec![expr], Type::DATE);
                    }
                    let name = alias.or(own_name).map_or(UNNAMED, |name| name.text).to_vec();
                    columns.push(Column { name, is_alias: alias.is_some(), expr, field, is_expressible });
                }
            }
            check_column_count(columns.len(), select.at)?;
        }
        Ok(columns)
    }

    /// A live cursor needs plain columns of one table, and a WHERE and an ORDER BY that xBase can say.
    fn live_answer(&mut self, clauses: &mut Clauses) -> Option<Answer> {
        let Clauses { select, scope, filter, order, .. } = clauses;
        let table = scope.table()?.clone();
        let columns = clauses
            .columns
            .iter()
            .map(|column| Some((column.name.clone(), column.field?.index)))
            .collect::<Option<_>>()?;
        let is_plain = !select.is_static && !select.is_distinct && clauses.grouping.is_none();
        if !is_plain || !clauses.is_expressible || !fits_table_index(order, &table) {
            return None;
        }
        if filter.is_none() && order.is_empty() && (self.options.show_deleted || table.layout().is_adt) {
            return Some(Answer::Live { table, columns, rows: None });
        }
        let slot = self.input(&mut scope.scans[0], Input::RecordNumber);
        scope.keep_blank_dates();
        let plan = self.source(scope).filter(filter.take().map(filter::in_doubles));
        let plan = self.arrange(plan, order, Method::TableIndex, None, &[&Expr::column(slot, Type::LONG)]);
        Some(Answer::Live { table, columns, rows: Some((plan, slot)) })
    }

    pub(super) fn static_rows(&mut self, clauses: Clauses, limit: Option<Limit>) -> Result<Rows> {
        let Clauses { select, mut scope, mut columns, filter, is_expressible, grouping, mut having, mut order } =
            clauses;
        let stops_early = matches!(limit, Some(Limit::Rows { .. }))
            && is_expressible
            && order.windows(2).all(|pair| pair[0].descending == pair[1].descending);
        // As in the vendor's engine, an ADT's header answers for its deleted rows, unless it has some.
        if grouping.as_ref().is_some_and(|grouping| is_lone_count(grouping, &columns))
            && filter.is_none()
            && scope.table().is_some_and(|table| table.layout().is_adt)
        {
            scope.scans[0].hides_deleted = false;
        }
        let filter = filter.and_then(|filter| match &grouping {
            // The vendor's engine answers a lone COUNT(*) from the filter alone.
            Some(grouping) if is_lone_count(grouping, &columns) && having.is_none() && is_expressible => {
                scope.keep_blank_dates();
                Some(filter::in_doubles(filter))
            }
            _ => filter::for_static_cursor(filter),
        });

        let is_selected = order.iter().all(|key| columns.iter().any(|column| column.expr == key.expr));
        let can_index = grouping.is_none()
            && !select.is_distinct
            && scope.table().is_some_and(|table| fits_table_index(&order, table));
        let mut method = match (can_index && (stops_early || !is_selected), is_selected) {
            (true, _) => Method::TableIndex,
            (false, true) => Method::ResultIndex,
            (false, false) => Method::Sort,
        };
        for column in columns
            .iter_mut()
            .filter(|column| grouping.is_none() && !select.is_distinct && column.expr.ty.class() == Class::Text)
        {
            column.field.into_iter().for_each(|field| column.expr = self.copy_of(&mut scope, field));
        }
        let is_grouped = grouping.is_some();
        let (source, number) = (self.source(&scope), scope.row_number);
        let mut plan = self.filter_numbered(source, filter, number);
        if let Some(mut grouping) = grouping {
            if !select.is_distinct && take_order(&mut grouping, &order) {
                order.clear();
            }
            let exprs = columns
                .iter_mut()
                .map(|column| &mut column.expr)
                .chain(&mut having)
                .chain(order.iter_mut().map(|key| &mut key.expr));
            for expr in exprs {
                over_groups(expr, &grouping, self).map_err(|slot| {
                    Error::new(
                        ace::AE_SQL_NOT_GROUPED,
                        format!("Column {} is neither in GROUP BY nor in an aggregate", scope.name_in(slot)),
                    )
                    .at(select.at)
                })?;
            }
            self.group_missing_rows_as_blank(&scope, &mut grouping);
            plan = self.filter_numbered(Plan::Group(plan.into(), grouping), having, number);
        }
        if select.is_distinct {
            let keys = columns.iter().map(|column| column.expr.clone()).filter(|key| !reads(key, number));
            let mut distinct = self.distinct(keys.collect(), select.at)?;
            for key in &mut order {
                // Of the rows that become one, the first in the order decides its place.
                if method != Method::ResultIndex && distinct.keys.iter().all(|known| known.1 != key.expr) {
                    let (slot, ty) = (self.new_slot(), key.expr.ty);
                    let aggregate = if key.descending { Aggregate::Max } else { Aggregate::Min };
                    distinct.measures.push((
                        slot,
                        Measure {
                            aggregate,
                            argument: Some(std::mem::replace(&mut key.expr, Expr::column(slot, ty))),
                            ty,
                        },
                    ));
                    method = Method::Sort;
                }
            }
            for expr in
                columns.iter_mut().map(|column| &mut column.expr).chain(order.iter_mut().map(|key| &mut key.expr))
            {
                over_groups(expr, &distinct, self).map_err(|_| {
                    Error::new(ace::AE_SQL_ORDER_NOT_SELECTED, "Cannot sort by what DISTINCT leaves out")
                })?;
            }
            self.group_missing_rows_as_blank(&scope, &mut distinct);
            plan = Plan::Group(plan.into(), distinct);
        }
        // The vendor's engine numbers rows as it adds them to the result, which it may sort afterwards.
        let is_sorted_last = method == Method::ResultIndex && !order.is_empty();
        let is_early = is_sorted_last || order.iter().any(|key| reads(&key.expr, number));
        let (early, late) = if is_early { (number, None) } else { (None, number) };
        let unknown = Expr::constant(Value::Null, Type::INTEGER);
        let outputs: Vec<_> = columns.iter().map(|column| with_number(&column.expr, late, &unknown)).collect();
        let plan = self.arrange(plan.numbered(early), &order, method, limit, &outputs.iter().collect::<Vec<_>>());
        let plan = plan.numbered(late);
        Ok(Rows { is_grouped, ..self.output(plan, columns) })
    }

    pub(super) fn source(&mut self, scope: &Scope) -> Plan {
        scope.tree.as_ref().map_or_else(|| Plan::OneRow(self.new_slot()), |tree| tree.plan(&scope.scans))
    }

    /// Computes the columns, unless the plan has just made them.
    pub(super) fn output(&mut self, plan: Plan, columns: Vec<Column>) -> Rows {
        let is_ready = matches!(plan, Plan::Group(..) | Plan::Sort(..) | Plan::Limit(..))
            && columns.iter().all(|column| self.own_slot(&column.expr).is_some());
        let (mut outputs, mut projection) = (Vec::new(), Vec::new());
        for Column { name, expr, .. } in columns {
            let slot = self.own_slot(&expr).unwrap_or_else(|| self.new_slot());
            outputs.push(Output { name, slot, ty: expr.ty });
            projection.push((slot, expr));
        }
        Rows { plan: if is_ready { plan } else { Plan::Project(plan.into(), projection) }, outputs, is_grouped: false }
    }
}

fn field_of(origin: &Origin) -> Option<Field> {
    if let Origin::Field(field) = *origin { Some(field) } else { None }
}

pub fn check_column_count(count: usize, at: usize) -> Result<()> {
    if count > MOST_COLUMNS {
        return Err(Error::new(
            ace::AE_SQL_BAD_COLUMN_NUMBER,
            format!("A select has more than {MOST_COLUMNS} columns"),
        )
        .at(at));
    }
    Ok(())
}

fn is_lone_count(grouping: &Grouping, columns: &[Column]) -> bool {
    matches!((&grouping.keys[..], &grouping.measures[..], columns), ([], [(slot, Measure { argument: None, .. })], [only]) if only.expr.as_column() == Some(*slot))
}

/// Groups come in the order of their keys, so an ORDER BY of keys alone needs no sort of its own.
fn take_order(grouping: &mut Grouping, order: &[SortKey]) -> bool {
    if !order.iter().all(|wanted| grouping.keys.iter().any(|key| key.1 == wanted.expr)) {
        return false;
    }
    let place = |key: &Expr| order.iter().position(|wanted| wanted.expr == *key);
    grouping.keys.sort_by_key(|key| place(&key.1).unwrap_or(order.len()));
    for (_, key, rule) in &mut grouping.keys {
        let descending = place(key).is_some_and(|place| order[place].descending);
        *rule = KeyRule { descending, nulls_first: !descending, ..*rule };
    }
    true
}
