//! A bound function: what it does for one row, and for many at once if it can.

use std::sync::Arc;

use apace_expr::{Expr, Function, MapLanes, Op, Type, Value};
use apace_value::{Error, Result, ace};

use crate::bind::expr::call;

type ForRow = dyn for<'a> Fn(&[Value<'a>]) -> Result<Value<'a>> + Send + Sync;

pub struct Scalar {
    name: String,
    row: Box<ForRow>,
    units: Option<Box<MapLanes<i64>>>,
    doubles: Option<Box<MapLanes<f64>>>,
    takes_null: bool,
}

impl Scalar {
    /// The name must tell apart functions that differ in what they captured.
    pub fn new(
        name: impl Into<String>,
        row: impl for<'a> Fn(&[Value<'a>]) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), row: Box::new(row), units: None, doubles: None, takes_null: false }
    }

    /// See [`Function::map_units`].
    pub fn with_units(self, map: impl Fn(&mut [i64]) -> bool + Send + Sync + 'static) -> Self {
        Self { units: Some(Box::new(map)), ..self }
    }

    pub fn with_doubles(self, map: impl Fn(&mut [f64]) -> bool + Send + Sync + 'static) -> Self {
        Self { doubles: Some(Box::new(map)), ..self }
    }

    pub fn taking_null(self) -> Self {
        Self { takes_null: true, ..self }
    }

    pub fn call(self, operands: Vec<Expr>, ty: Type) -> Expr {
        call(Op::Function(Arc::new(self)), operands, ty)
    }

    /// For what differs from row to row even with constant operands.
    pub fn call_each_time(self, operands: Vec<Expr>, ty: Type) -> Expr {
        Expr::call(Op::Function(Arc::new(self)), operands, ty)
    }
}

impl std::fmt::Debug for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name.fmt(f)
    }
}

impl Function for Scalar {
    fn name(&self) -> &str {
        &self.name
    }

    fn apply<'a>(&self, operands: &[Value<'a>], ty: Type) -> Result<Value<'a>> {
        let value = (self.row)(operands)?;
        if value.bytes().len() > ty.width as usize && !ty.kind.is_in_memo_file() {
            let detail = format!("A result of {} is longer than its {} bytes", self.name, ty.width);
            return Err(Error::new(ace::AE_SQL_BAD_ARGUMENT, detail));
        }
        Ok(value)
    }

    fn takes_null(&self) -> bool {
        self.takes_null
    }

    fn map_units(&self) -> Option<&MapLanes<i64>> {
        self.units.as_deref()
    }

    fn map_doubles(&self) -> Option<&MapLanes<f64>> {
        self.doubles.as_deref()
    }
}

/// Maps every lane, and tells whether all had a result.
#[inline(always)]
pub fn map_all<T: Copy>(lanes: &mut [T], map: impl Fn(T) -> Option<T>) -> bool {
    lanes.iter_mut().all(|lane| map(*lane).map(|mapped| *lane = mapped).is_some())
}
