//! Functions that answer for many rows at once, such as subqueries.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use apace_expr::{Expr, Function, Op, Type, Value};
use apace_value::Result;

use crate::{Batch, Column};

pub trait BatchFunction: Debug + Send + Sync + 'static {
    /// As [`Function::name`].
    fn name(&self) -> &str;

    /// The operands are in the first slots. Only the selected rows count.
    fn apply(&self, operands: &Batch) -> Result<Arc<Column>>;
}

pub fn call_on_batches(function: impl BatchFunction, operands: Vec<Expr>, ty: Type) -> Expr {
    let adapter = Adapter { function: Box::new(function), types: operands.iter().map(|operand| operand.ty).collect() };
    Expr::call(Op::Function(Arc::new(adapter)), operands, ty)
}

#[derive(Debug)]
pub(super) struct Adapter {
    pub function: Box<dyn BatchFunction>,
    types: Vec<Type>,
}

impl Adapter {
    pub fn of(op: &Op) -> Option<&Self> {
        if let Op::Function(function) = op { (&**function as &dyn Any).downcast_ref() } else { None }
    }
}

impl Function for Adapter {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn apply<'a>(&self, operands: &[Value<'a>], _: Type) -> Result<Value<'a>> {
        let columns = operands
            .iter()
            .zip(&self.types)
            .map(|(value, &ty)| Some(Arc::new(Column::from_values(ty, [value.borrowed()]))));
        Ok(self.function.apply(&Batch { rows: 1, selection: None, columns: columns.collect() })?.value(0).into_owned())
    }

    fn takes_null(&self) -> bool {
        true
    }
}
