//! Evaluates an expression for all rows of a batch.
//!
//! Only the *active* rows count: the others may get any value, and never cause an error. An operation takes a
//! vector path where its lanes allow one, then runs once per dictionary entry, and otherwise once per row.

mod arithmetic;
mod batch_function;
mod compare;
mod logic;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use apace_expr::{Expr, Function, Node, Op, Row, Slot, Type, Value};
use apace_simd::Isa;
use apace_value::Result;

use batch_function::Adapter;
pub use batch_function::{BatchFunction, call_on_batches};
pub(crate) use compare::{texts_where, with_constant};

use crate::vector::{Batch, Bitmap, Builder, Column, Data, Texts};

#[derive(Clone)]
enum Operand<'a> {
    Constant(&'a Value<'static>),
    Column(Arc<Column>),
}

impl Operand<'_> {
    fn column(&self) -> Option<&Column> {
        if let Self::Column(column) = self { Some(column) } else { None }
    }

    #[inline]
    fn value(&self, row: usize) -> Value<'_> {
        match self {
            Self::Constant(value) => value.borrowed(),
            Self::Column(column) => column.value(row),
        }
    }
}

/// One operation over some rows.
struct Call<'a> {
    op: &'a Op,
    exprs: &'a [Expr],
    ty: Type,
    operands: Vec<Operand<'a>>,
    rows: usize,
    active: Option<&'a Bitmap>,
}

struct BatchRow<'a>(&'a Batch, usize);

impl Row for BatchRow<'_> {
    fn value(&self, slot: Slot) -> Result<Value<'_>> {
        Ok(self.0.column(slot).value(self.1))
    }
}

impl Batch {
    /// For the selected rows.
    pub fn evaluate(&self, expr: &Expr) -> Result<Arc<Column>> {
        self.evaluate_active(expr, self.selection.as_ref())
    }

    /// The selected rows for which the condition is true.
    pub fn rows_where(&self, condition: &Expr) -> Result<Bitmap> {
        Ok(logic::Truth::of(self.evaluate(condition)?).yes.and(&self.selection))
    }

    fn evaluate_active(&self, expr: &Expr, active: Option<&Bitmap>) -> Result<Arc<Column>> {
        Ok(Arc::new(match &expr.node {
            Node::Column(slot) => return Ok(self.column(*slot).clone()),
            Node::Constant(value) => Column::repeated(expr.ty, value, self.rows),
            Node::And(terms) => logic::until(false, terms, self, active)?,
            Node::Or(terms) => logic::until(true, terms, self, active)?,
            Node::Case(parts) => logic::case(parts, self, active)?,
            Node::Call(op, exprs) if let Some(adapter) = Adapter::of(op) => {
                let columns = exprs
                    .iter()
                    .map(|operand| self.evaluate_active(operand, active).map(Some))
                    .collect::<Result<_>>()?;
                return adapter.function.apply(&Batch { rows: self.rows, selection: active.cloned(), columns });
            }
            // Row by row, only one memo is in memory at a time.
            Node::Call(_, exprs) if exprs.iter().any(|operand| operand.ty.kind.is_in_memo_file()) => {
                row_by_row(expr.ty, self.rows, active, |row, column| {
                    expr.evaluate(&BatchRow(self, row)).map(|value| column.push(&value))
                })?
            }
            Node::Call(op, exprs) => {
                let mut operands = Vec::with_capacity(exprs.len());
                for operand in exprs {
                    operands.push(match operand.as_constant() {
                        Some(value) => Operand::Constant(value),
                        None => Operand::Column(self.evaluate_active(operand, active)?),
                    });
                }
                Call { op, exprs, ty: expr.ty, operands, rows: self.rows, active }.run()?
            }
        }))
    }
}

impl Call<'_> {
    #[inline(never)]
    fn run(&self) -> Result<Column> {
        self.by_dictionary().or_else(|| self.by_vector()).map_or_else(|| self.by_row(), Ok)
    }

    fn by_vector(&self) -> Option<Column> {
        if self.operands.iter().any(|operand| matches!(operand, Operand::Constant(Value::Null))) {
            return None;
        }
        let nulls = Bitmap::union(self.operands.iter().map(|operand| operand.column()?.nulls.as_ref()));
        let data = match self.op {
            Op::IsNull => {
                return Some(Column::new(
                    self.ty,
                    Data::Bits(nulls.unwrap_or_else(|| Bitmap::filled(self.rows, false))),
                ));
            }
            Op::IsEmpty => return Some(Column::new(self.ty, Data::Bits(compare::is_empty(self)?.or(&nulls)))),
            Op::Not => match &self.operands[0].column()?.data {
                Data::Bits(bits) => Data::Bits(bits.clone().inverted()),
                _ => return None,
            },
            Op::Compare(_) | Op::Collated(..) | Op::Between | Op::In(_) | Op::Like(_) => {
                Data::Bits(compare::test(self)?)
            }
            Op::Arithmetic(_) | Op::Negate | Op::Convert => arithmetic::compute(self, nulls.as_ref())?,
            Op::Function(function) => self.by_lanes(&**function)?,
            Op::Concatenate => return None,
        };
        Some(Column::new(self.ty, data).with_nulls(nulls))
    }

    fn by_lanes(&self, function: &dyn Function) -> Option<Data> {
        let column = self.operands.first()?.column()?;
        match &column.data {
            Data::F64(lanes) => {
                let (map, mut lanes) = (function.map_doubles()?, lanes.clone());
                map(&mut lanes).then_some(Data::F64(lanes))
            }
            Data::I32(..) | Data::I64(..) => {
                let (map, mut lanes) = (function.map_units()?, column.widened().into_owned());
                map(&mut lanes).then(|| Data::from_i64(lanes))
            }
            _ => None,
        }
    }

    fn by_dictionary(&self) -> Option<Column> {
        let mut columns = self.operands.iter().filter_map(Operand::column);
        let (Some(source), None) = (columns.next(), columns.next()) else { return None };
        let Data::Coded { codes, dictionary, uses_every_code } = &source.data else { return None };
        if source.nulls.is_some() && self.op.takes_null() || self.op.has_effects() {
            return None;
        }
        let entries = Operand::Column(Arc::new(Column::new(source.ty, Data::Text(Texts::clone(dictionary)))));
        let operands =
            self.operands.iter().map(|operand| operand.column().map_or(operand, |_| &entries).clone()).collect();
        // An entry that fails may belong to no active row.
        let answers = Call { operands, rows: dictionary.count, active: None, ..*self }.run().ok()?;
        let column = match answers.data {
            Data::Bits(bits) if answers.nulls.is_none() => {
                let passed = bits.ones().map(|code| code as u8).collect();
                Column::new(
                    self.ty,
                    Data::Bits(Bitmap::from_kernel(self.rows, |out| Isa::best().in_set(codes, &passed, out))),
                )
            }
            Data::Text(texts) if answers.nulls.is_none() => Column::new(
                self.ty,
                Data::Coded { codes: codes.clone(), dictionary: texts.into(), uses_every_code: *uses_every_code },
            ),
            _ => answers.gather(&codes.iter().map(|&code| code.into()).collect::<Vec<_>>()),
        };
        let nulls = Bitmap::union([column.nulls.as_ref(), source.nulls.as_ref()]);
        Some(column.with_nulls(nulls))
    }

    fn by_row(&self) -> Result<Column> {
        let mut values = Vec::with_capacity(self.operands.len());
        row_by_row(self.ty, self.rows, self.active, |row, column| {
            values.clear();
            values.extend(self.operands.iter().map(|operand| operand.value(row)));
            self.op.apply(&values, self.exprs, self.ty).map(|value| column.push(&value))
        })
    }
}

fn row_by_row(
    ty: Type,
    rows: usize,
    active: Option<&Bitmap>,
    mut push: impl FnMut(usize, &mut Builder) -> Result<()>,
) -> Result<Column> {
    let mut column = Builder::new(ty, rows);
    for row in 0..rows {
        if active.is_none_or(|active| active.get(row)) { push(row, &mut column)? } else { column.push(&Value::Null) }
    }
    Ok(column.finish())
}
