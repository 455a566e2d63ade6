//! A user function, as an operation of the expression tree.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use apace_expr::{Function, Type, Value};
use apace_table::StoredFunction;
use apace_value::{Error, Result};

use crate::Options;
use crate::parse::Body;
use crate::script::{self, Stored, passed};

pub struct UserFunction {
    /// In capitals, with its package.
    pub name: String,
    pub stored: StoredFunction,
    /// No type is STRING.
    pub parameters: Vec<(Vec<u8>, Option<Type>)>,
    pub options: Options,
    /// The calling script's count of the rows that its functions changed.
    pub changed: Arc<AtomicU32>,
}

impl std::fmt::Debug for UserFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name.fmt(f)
    }
}

impl Function for UserFunction {
    fn name(&self) -> &str {
        &self.name
    }

    fn takes_null(&self) -> bool {
        true
    }

    fn has_effects(&self) -> bool {
        true
    }

    fn apply<'a>(&self, operands: &[Value<'a>], ty: Type) -> Result<Value<'a>> {
        let mut arguments = Vec::new();
        for ((name, ty), value) in self.parameters.iter().zip(operands) {
            arguments.push((name.clone(), *ty, passed(value.clone().into_owned(), ty.unwrap_or(Type::MEMO))?));
        }
        let script = Stored { text: &self.stored.script, body: Body::Function, arguments, returns: Some(ty) };
        let ended = self.stored.definer.with(|catalog| script::run_stored(script, catalog, &self.options));
        // A place in the function's text means nothing in the caller's.
        let (outcome, value) = ended.map_err(|error| Error::new(error.code(), error.detail()))?;
        self.changed.fetch_add(outcome.changed.unwrap_or(0), Ordering::Relaxed);
        Ok(value)
    }
}
