//! Binds what a dictionary stores: views, user functions, and procedures in FROM.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use apace_expr::{Class, Expr, Op, Type};
use apace_table::{Listing, StoredFunction, StoredView};
use apace_value::{Error, Result, ace};
use bumpalo::Bump;

use super::from::{Columns, Tree};
use super::scope::Scope;
use super::{Binder, Context};
use crate::routines::function::UserFunction;
use crate::script::declared_type;
use crate::syntax::{self, Call, Name};
use crate::{parse, procedures};

const DEEPEST_VIEWS: usize = 16;
/// Counting each use. Views that name another twice would double the statement at each level.
const MOST_VIEWS: usize = 256;

#[derive(Default)]
pub(super) struct Routines {
    view_depth: usize,
    views: usize,
    /// What the procedures in FROM gave, in order.
    results: VecDeque<Rc<Listing>>,
    earlier_results: VecDeque<Rc<Listing>>,
}

impl Routines {
    /// For binding the statement a second time, which must not run its procedures again.
    pub fn again(self) -> Self {
        Self { earlier_results: self.results, ..Self::default() }
    }
}

impl<'a> Binder<'a> {
    fn context(&self) -> Context<'a> {
        Context { catalog: self.catalog, options: self.options, variables: self.variables }
    }

    pub(super) fn procedure_rows(&mut self, call: &Call) -> Result<Rc<Listing>> {
        let rows = match self.routines.earlier_results.pop_front() {
            Some(rows) => rows,
            None => procedures::listing(call, &self.context())?.into(),
        };
        self.routines.results.push_back(rows.clone());
        Ok(rows)
    }

    #[inline(never)]
    pub(super) fn view(&mut self, scope: &mut Scope, name: Name, view: &StoredView) -> Result<(Tree, Columns)> {
        let too_deep = |why: String| Err(Error::new(ace::AE_SQL_RECURSION_TOO_DEEP, why));
        self.routines.views += 1;
        if self.routines.view_depth == DEEPEST_VIEWS {
            return too_deep(format!("View {name} names itself, or views are nested more than {DEEPEST_VIEWS} deep"));
        } else if self.routines.views > MOST_VIEWS {
            return too_deep(format!("The statement uses views more than {MOST_VIEWS} times"));
        }
        let (arena, around) = (Bump::new(), self.context());
        let bound = view.definer.with(|catalog| {
            let query = parse::view(&view.sql, &arena)?;
            let outer = std::mem::replace(self, Binder::new(&around, self.text));
            let mut inner = Binder { catalog, ..outer };
            let target = inner.rights.target.take();
            inner.routines.view_depth += 1;
            let bound = inner.derived_table(scope, &query);
            inner.routines.view_depth -= 1;
            inner.rights.target = target;
            *self = Binder { catalog: around.catalog, options: around.options, variables: around.variables, ..inner };
            bound
        });
        if scope.scans.len() > parse::MOST_TABLES {
            return too_deep(format!("With its views, a select joins more than {} tables", parse::MOST_TABLES));
        }
        // A place in the view's text means nothing in the statement's.
        bound.map_err(|error| Error::new(error.code(), error.detail()).at(name.at))
    }

    #[inline(never)]
    pub(super) fn user_function(
        &mut self,
        (name, stored): (Name, StoredFunction),
        written: &[syntax::Expr],
        arguments: Vec<Expr>,
    ) -> Result<Expr> {
        let arena = Bump::new();
        let (declared, returns) = parse::signature(&stored.parameters, &stored.returns, &arena)?;
        if declared.len() != arguments.len() {
            let detail = format!("{name} takes {} arguments", declared.len());
            return Err(Error::new(ace::AE_SQL_TYPE_ARGUMENT_COUNT, detail));
        }
        let (mut parameters, mut operands) = (Vec::new(), Vec::new());
        for ((&(parameter, ty), written), argument) in declared.iter().zip(written).zip(arguments) {
            let declared = declared_type(ty)?;
            let (ty, given) = (declared.unwrap_or(Type::MEMO), argument.ty.kind);
            let unfit = |_| Error::new(ace::AE_SQL_BAD_ARGUMENT, format!("{parameter} of {name} cannot be {given:?}"));
            operands.push(self.comparable(self.adapted(written, argument, ty)?, &Expr::column(0, ty)).map_err(unfit)?);
            parameters.push((parameter.text.to_vec(), declared));
        }
        let ty = declared_type(returns)?.unwrap_or(Type::MEMO);
        // Text goes to the script as the client has it, and what comes back may fit no table's code page.
        let has_text = operands.iter().map(|operand| operand.ty).chain([ty]).any(|ty| ty.class() == Class::Text);
        if has_text && !self.is_in_unicode {
            self.meet_charset(apace_value::Charset::Ansi);
        }
        apace_columns::stay_on_this_thread();
        self.inexpressible += 1;
        let (name, changed) = (name.to_string().to_ascii_uppercase(), self.variables.changed_by_functions.clone());
        let function = UserFunction { name, stored, parameters, options: *self.options, changed };
        Ok(Expr::call(Op::Function(Arc::new(function)), operands, ty))
    }
}
