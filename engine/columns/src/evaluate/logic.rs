//! Three-valued AND and OR, and CASE, over bitmaps.

use std::sync::Arc;

use apace_expr::{Expr, Type};
use apace_value::Result;

use crate::vector::{Batch, Bitmap, Column, Data, Pick};

pub(super) struct Truth {
    pub yes: Bitmap,
    unknown: Option<Bitmap>,
}

impl Truth {
    pub fn of(column: Arc<Column>) -> Self {
        let column = Arc::unwrap_or_clone(column);
        let yes = match column.data {
            Data::Bits(bits) => bits,
            _ => Bitmap::from_fn(column.rows(), |row| column.value(row).is_true()),
        };
        Self { yes, unknown: column.nulls }
    }
}

/// Each term sees only the rows that no earlier one has decided.
pub(super) fn until(decisive: bool, terms: &[Expr], batch: &Batch, active: Option<&Bitmap>) -> Result<Column> {
    let mut open: Option<Bitmap> = None;
    let mut any_unknown = None;
    for term in terms {
        let active = open.as_ref().or(active);
        let Truth { yes, unknown } = Truth::of(batch.evaluate_active(term, active)?);
        let undecided = if decisive { yes.inverted() } else { yes.or(&unknown) }.and(active);
        any_unknown = Bitmap::union([any_unknown.as_ref(), unknown.as_ref()]);
        if open.insert(undecided).is_clear() {
            break;
        }
    }
    let open = open.unwrap_or_else(|| Bitmap::filled(batch.rows, true));
    let nulls = any_unknown.map(|unknown| unknown.and(&open));
    Ok(Column::new(Type::LOGICAL, Data::Bits(if decisive { open.inverted() } else { open })).with_nulls(nulls))
}

/// Each result is evaluated for its own rows only.
pub(super) fn case(parts: &[Expr], batch: &Batch, active: Option<&Bitmap>) -> Result<Column> {
    let mut open = Bitmap::filled(batch.rows, true).and(active);
    let mut picks: Vec<_> = (0..batch.rows as u32).map(|row| Pick { batch: 0, row }).collect();
    let mut results = Vec::new();
    for branch in parts.chunks(2) {
        let chosen = match branch {
            [condition, _] => Truth::of(batch.evaluate_active(condition, Some(&open))?).yes.and(&open),
            _ => open.clone(),
        };
        if !chosen.is_clear() || branch.len() == 1 && results.is_empty() {
            if !results.is_empty() {
                chosen.positions().into_iter().for_each(|row| picks[row as usize].batch = results.len() as u32);
            }
            results.push(batch.evaluate_active(&branch[branch.len() - 1], Some(&chosen))?);
            open = open.without(&chosen);
        }
    }
    Ok(Column {
        blanks: None,
        ..Column::interleave(&results.iter().map(|result| &**result).collect::<Vec<_>>(), &picks)
    })
}
