//! Binds calls of functions.

use apace_expr::{Expr, Value};
use apace_table::TableType;
use apace_value::{Error, Result, ace};

use super::Binder;
use super::expr::Place;
use super::scope::Scope;
use crate::functions::{self, Call, Cursor, Written};
use crate::syntax::{self, Kind, Name, Operator};

impl Binder<'_> {
    #[inline(never)]
    pub(super) fn scalar_call(
        &mut self,
        scope: &mut Scope,
        name: Name,
        written: &[syntax::Expr],
        mut arguments: Vec<Expr>,
    ) -> Result<Expr> {
        if !functions::is_known(name.text)
            && let Some(stored) = self.catalog.function(name.text)?
        {
            return self.user_function((name, stored), written, arguments);
        }
        let mut forms: Vec<_> =
            written.iter().zip(&arguments).map(|(own, bound)| self.form(scope, own, bound)).collect();
        let capitals = name.to_string().to_ascii_uppercase();
        match (&capitals[..], &arguments[..]) {
            ("SCORE" | "SCOREDISTINCT", [number]) => {
                let nth = usize::try_from(number.as_constant().map_or(0, Value::units) - 1).ok();
                arguments = nth.and_then(|nth| scope.searches.get(nth)).cloned().ok_or_else(|| {
                    Error::new(ace::AE_SQL_BAD_ARGUMENT, format!("{name} does not number a CONTAINS of the WHERE"))
                })?;
                forms = vec![Written::Other; arguments.len()];
            }
            ("RECNO" | "DELETED", _) => return self.record_fact(scope, name, written),
            ("ROWNUM", []) => return self.row_number(scope),
            // The one thing that an xBase filter can do with a memo.
            ("CONTAINS", [text, _]) if matches!(written[0].kind, Kind::Column { .. }) => {
                self.inexpressible -= usize::from(text.ty.kind.is_in_memo_file());
            }
            _ => {}
        }
        let size: usize = arguments.iter().map(Expr::size).sum();
        let (date_format, now) = (self.options.date_format, *self.now.get_or_insert_with(apace_storage::local_time));
        let counts_characters = functions::counts(name) && self.wants_utf8();
        let call = Call {
            counts_characters,
            catalog: self.catalog,
            arguments,
            written: forms,
            date_format,
            collation: self.collation(),
            shows_oem_text: self.is_in_result && self.charset() == apace_value::Charset::Oem,
            now,
            name: capitals,
            at: name.at,
        };
        let (expr, cursor) = functions::call(name, call)?;
        let expr = if functions::gives_client_text(name) { self.stored_constant(expr) } else { expr };
        self.inexpressible += usize::from(cursor == Cursor::Static);
        self.count_copies(expr.size().saturating_sub(size + 1), 1).map(|()| expr)
    }

    fn form(&self, scope: &Scope, written: &syntax::Expr, bound: &Expr) -> Written {
        let is_adt = || {
            let mut tables = scope.scans.iter().filter(|scan| scan.table.options().table_type == TableType::Adt);
            tables.any(|scan| scan.inputs.iter().any(|input| bound.any(&|part| part.as_column() == Some(input.0))))
        };
        match written.kind {
            Kind::Null | Kind::Number(_) | Kind::Text(_) => Written::Literal,
            Kind::Parameter(_) => Written::Parameter,
            Kind::Column { .. } if self.has_blanks_for_null(scope, bound) => Written::BlankableField,
            Kind::Column { .. } if bound.as_constant().is_none() && !is_adt() => Written::NullableField,
            _ => Written::Other,
        }
    }

    /// Notes the arguments of each CONTAINS in a WHERE, since `SCORE(n)` before it may refer to them.
    pub(super) fn note_searches(&mut self, scope: &mut Scope, condition: &syntax::Expr) -> Result<()> {
        match condition.kind {
            Kind::Apply(Operator::Function(name), written) if name.is(b"CONTAINS") => {
                // Binding a subquery twice would double the work at each level.
                let simple = written.iter().filter(|argument| argument.height <= 3);
                let arguments = simple.map(|argument| self.expr(scope, argument, Place::Row)).collect::<Result<_>>()?;
                scope.searches.push(arguments);
                Ok(())
            }
            Kind::Apply(_, operands) => operands.iter().try_for_each(|operand| self.note_searches(scope, operand)),
            _ => Ok(()),
        }
    }
}
