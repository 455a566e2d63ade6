//! GROUP BY, and DISTINCT as a case of it.

use apace_columns::{Blanks, Grouping, KeyRule};
use apace_expr::{Class, Expr, Node, Op, Type};
use apace_value::{Error, FieldType, Result, ace};

use super::Binder;
use super::expr::Place;
use super::scope::Scope;
use super::select::Column;
use crate::syntax::{self, Kind};

const GROUP_ORDER: KeyRule = KeyRule::ascending(Blanks::Apart);

impl Binder<'_> {
    pub(super) fn group_keys(
        &mut self,
        scope: &mut Scope,
        written: &[syntax::Expr],
        columns: &[Column],
    ) -> Result<Grouping> {
        let mut keys = Vec::new();
        for item in written {
            let fault = |code, detail| Err(Error::new(code, detail).at(item.at));
            let key = match super::order::selected_column(item, columns)? {
                Some(column) => columns[column].expr.clone(),
                None if matches!(item.kind, Kind::Text(_) | Kind::Number(_) | Kind::Logical(_)) => {
                    return fault(ace::AE_SQL_CONSTANT_NOT_ALLOWED, "Cannot group by a constant");
                }
                None => self.expr(scope, item, Place::Row)?,
            };
            if key.any(&|part| scope.measures.iter().any(|(slot, _)| part.as_column() == Some(*slot))) {
                return fault(ace::AE_SQL_MISPLACED_AGGREGATE, "Cannot group by an aggregate");
            }
            if key.ty.kind.is_in_memo_file() {
                return fault(ace::AE_SQL_NOT_SORTABLE, "Cannot group by a memo");
            }
            keys.push(key);
        }
        Ok(self.grouping_by(keys))
    }

    /// To the vendor's grouping, the missing side of an outer join is a blank record if its table has no NULLs.
    pub(super) fn group_missing_rows_as_blank(&self, scope: &Scope, grouping: &mut Grouping) {
        for (_, key, rule) in &mut grouping.keys {
            if scope.has_outer_join && key.as_column().is_some() && self.has_blanks_for_null(scope, key) {
                // A missing date is the exception: it has a group of its own.
                if key.ty.kind != FieldType::Date {
                    rule.blanks = Blanks::AsNull;
                }
                if key.ty.kind == FieldType::Char {
                    let blank = Expr::constant(vec![b' '; key.ty.width as usize].into(), key.ty);
                    key.node =
                        Node::Case(vec![Expr::call(Op::IsNull, vec![key.clone()], Type::LOGICAL), blank, key.clone()]);
                }
            }
        }
    }

    /// Rows that are equal in all of these become one.
    pub(super) fn distinct(&mut self, keys: Vec<Expr>, at: usize) -> Result<Grouping> {
        if keys.iter().any(|key| key.ty.kind.is_in_memo_file()) {
            return Err(
                Error::new(ace::AE_SQL_BAD_DISTINCT, "DISTINCT, and UNION without ALL, cannot compare memos").at(at)
            );
        }
        Ok(self.grouping_by(keys))
    }

    fn grouping_by(&mut self, keys: Vec<Expr>) -> Grouping {
        let collation = self.collation();
        let mut grouping = Grouping { collation, ..Grouping::default() };
        // Under a language, texts that merely sort alike stay apart.
        let is_split = !collation.is_one_to_one() && !collation.has_two_levels();
        for key in keys {
            if grouping.keys.iter().all(|known| known.1 != key) {
                grouping.keys.push((self.new_slot(), key.clone(), KeyRule { collation, ..GROUP_ORDER }));
                if is_split && key.ty.class() == Class::Text && key.ty.kind != FieldType::CiChar {
                    grouping.keys.push((self.new_slot(), key, GROUP_ORDER));
                }
            }
        }
        grouping
    }
}

/// Makes an expression over rows one over their groups. Fails with a slot that the groups lack.
pub(super) fn over_groups(
    expr: &mut Expr,
    grouping: &Grouping,
    binder: &Binder,
) -> std::result::Result<(), apace_expr::Slot> {
    if let Some((slot, ..)) = grouping.keys.iter().find(|(_, key, _)| key == expr) {
        *expr = Expr::column(*slot, expr.ty);
        return Ok(());
    }
    match binder.own_slot(expr) {
        Some(slot) if binder.row_numbers.contains(&slot) => Ok(()),
        Some(slot) if grouping.measures.iter().all(|measure| measure.0 != slot) => Err(slot),
        _ => expr.operands_mut().iter_mut().try_for_each(|operand| over_groups(operand, grouping, binder)),
    }
}
