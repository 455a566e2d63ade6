//! A dictionary's views, procedures, functions and triggers, as SQL finds and defines them.

use std::sync::Arc;

use apace_storage::FieldDefinition;
use apace_value::{Error, Result, ace};

use crate::{Catalog, Hooks};

type Lend = dyn Fn(&mut dyn FnMut(&dyn Catalog)) + Send + Sync;

/// The catalog in which stored text finds its names. It needs none of the user's rights.
#[derive(Clone)]
pub struct Definer(Arc<Lend>);

impl Definer {
    /// `lend` calls its argument once.
    pub fn new(lend: impl Fn(&mut dyn FnMut(&dyn Catalog)) + Send + Sync + 'static) -> Self {
        Self(Arc::new(lend))
    }

    pub fn with<T>(&self, work: impl FnOnce(&dyn Catalog) -> Result<T>) -> Result<T> {
        let (mut work, mut outcome) = (Some(work), None);
        (self.0)(&mut |catalog| outcome = work.take().map(|work| work(catalog)));
        outcome.unwrap_or_else(|| Err(Error::new(ace::AE_SQL_INTERNAL, "No catalog was lent")))
    }
}

pub struct StoredView {
    pub sql: Vec<u8>,
    pub definer: Definer,
    /// If it has triggers: hooks that fire them, for a copy of its rows.
    pub triggers: Option<Arc<dyn Hooks>>,
}

pub struct StoredProcedure {
    pub inputs: Vec<FieldDefinition>,
    pub outputs: Vec<FieldDefinition>,
    /// Its rows are those of its last statement.
    pub has_varying_output: bool,
    pub script: Vec<u8>,
    pub definer: Definer,
}

/// All three texts are SQL.
pub struct StoredFunction {
    pub parameters: Vec<u8>,
    pub returns: Vec<u8>,
    pub script: Vec<u8>,
    pub definer: Definer,
}

#[derive(Clone, Copy, Debug)]
pub struct RoutineName<'a> {
    /// An `ADS_DD_..._OBJECT`.
    pub object_type: u32,
    /// A trigger's table or a function's package; or empty.
    pub owner: &'a [u8],
    pub name: &'a [u8],
}

/// CREATE or ALTER.
#[derive(Clone, Copy, Debug)]
pub struct Definition<'a> {
    pub name: RoutineName<'a>,
    pub comment: &'a [u8],
    pub replaces: bool,
    pub routine: Routine<'a>,
}

/// The texts and numbers are as the dictionary stores them.
#[derive(Clone, Copy, Debug)]
pub enum Routine<'a> {
    View(&'a [u8]),
    Procedure { inputs: &'a [u8], outputs: &'a [u8], has_varying_output: bool, container: Container<'a> },
    Function { parameters: &'a [u8], parameter_count: u16, returns: &'a [u8], script: &'a [u8] },
    Package,
    Trigger { event: u32, timing: u32, priority: u32, options: u32, container: Container<'a> },
}

#[derive(Clone, Copy, Debug)]
pub enum Container<'a> {
    Script(&'a [u8]),
    Library { is_com: bool, library: &'a [u8], function: &'a [u8] },
}
