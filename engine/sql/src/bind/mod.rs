//! Resolves names, checks types, and makes the plan.

mod call;
pub mod expr;
mod filter;
mod from;
mod grouping;
pub mod literal;
mod order;
mod parameter;
mod rights;
mod routines;
pub mod row_identity;
mod scope;
mod select;
mod subquery;
pub mod typing;
mod unicode;
mod union;
pub mod write;

use apace_expr::{Expr, Slot, Type, Value};
use apace_table::Catalog;
use apace_value::{Charset, Collation, Error, Result, ace};

use crate::Options;
use crate::plan::Answer;
use crate::script::Variables;
use crate::syntax::{self, Query};

pub use self::literal::text as text_literal;

const MOST_COPIED_NODES: usize = 200_000;

/// What a statement can name.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub catalog: &'a dyn Catalog,
    pub options: &'a Options,
    pub variables: &'a Variables,
}

pub fn query(query: &Query, context: &Context) -> Result<Answer> {
    with_binder(context, |binder| binder.statement(query))
}

/// With `as_stored`, text does not end at a NUL, and a blank date of Visual FoxPro stays blank.
pub fn static_query(query: &Query, as_stored: bool, context: &Context) -> Result<Answer> {
    with_binder(context, |binder| {
        binder.reads_as_stored = as_stored;
        binder.query_rows(query).map(|rows| binder.static_answer(rows))
    })
}

/// The value of an expression outside any select. It must suit that type, but is not converted. Text is the client's.
pub fn value(expr: &syntax::Expr, ty: Type, context: &Context) -> Result<Value<'static>> {
    let mut binder = Binder::new(context, TextCoding::Client);
    let bound = binder.expr(&mut scope::Scope { is_bare: true, ..Default::default() }, expr, expr::Place::Row)?;
    let bound = binder.adapted(expr, bound, ty)?;
    let bound = binder.comparable(bound, &Expr::constant(Value::Null, ty)).map_err(|error| error.at(expr.at))?;
    bound.evaluate::<[Value]>(&[]).map(Value::into_owned)
}

pub fn negated(number: Expr) -> Expr {
    let ty = number.ty;
    expr::call(apace_expr::Op::Negate, vec![number], ty)
}

pub use self::expr::convert as converted;

fn with_binder<T>(context: &Context, bind: impl Fn(&mut Binder) -> Result<T>) -> Result<T> {
    let mut binder = Binder::new(context, TextCoding::Undecided);
    let bound = bind(&mut binder);
    if binder.text != TextCoding::Conflict {
        return bound;
    }
    bind(&mut Binder { routines: binder.routines.again(), ..Binder::new(context, TextCoding::Client) })
}

/// How the text inside one statement is coded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TextCoding {
    Undecided,
    /// As its tables store it, so only the literals need converting.
    Stored(Charset),
    /// Tables or literals do not fit one code page. The statement is bound again, as `Client`.
    Conflict,
    /// As the client sees it: every cell is converted.
    Client,
}

struct Binder<'a> {
    catalog: &'a dyn Catalog,
    options: &'a Options,
    variables: &'a Variables,
    slots: usize,
    text: TextCoding,
    client_has_utf8: bool,
    reads_as_stored: bool,
    /// Those of the tables met so far, each once.
    collations: Vec<Collation>,
    /// The operator at hand has its text as UTF-8, because an operand is Unicode.
    is_in_unicode: bool,
    /// A select list or a GROUP BY is being bound.
    is_in_result: bool,
    enclosing: Vec<scope::Enclosing>,
    /// How many things were bound so far that an xBase filter or index key cannot say.
    inexpressible: usize,
    copied_nodes: usize,
    full_joins: usize,
    rights: rights::Rights,
    routines: routines::Routines,
    /// The clock is read once for a statement.
    now: Option<apace_value::Timestamp>,
    /// The slots of ROWNUM, which no table or grouping gives.
    row_numbers: Vec<Slot>,
}

impl<'a> Binder<'a> {
    fn new(&Context { catalog, options, variables }: &Context<'a>, text: TextCoding) -> Self {
        Self {
            catalog,
            options,
            variables,
            slots: 0,
            text,
            client_has_utf8: false,
            reads_as_stored: false,
            collations: Vec::new(),
            is_in_unicode: false,
            is_in_result: false,
            enclosing: Vec::new(),
            inexpressible: 0,
            copied_nodes: 0,
            full_joins: 0,
            rights: Default::default(),
            routines: Default::default(),
            now: None,
            row_numbers: Vec::new(),
        }
    }

    /// The rows of a query that is part of another.
    fn query_rows(&mut self, query: &Query) -> Result<select::Rows> {
        match query.selects {
            [only] => self.clauses(only, query.order).and_then(|clauses| self.limited_rows(clauses, query)),
            _ => self.union(query),
        }
    }

    /// Some forms are bound by repeating a part, and nesting them would double the statement each time.
    fn count_copies(&mut self, nodes: usize, copies: usize) -> Result<()> {
        self.copied_nodes = self.copied_nodes.saturating_add(nodes.saturating_mul(copies));
        if self.copied_nodes > MOST_COPIED_NODES {
            return Err(Error::new(ace::AE_SQL_RECURSION_TOO_DEEP, "The statement is too complex"));
        }
        Ok(())
    }

    fn statement(&mut self, query: &Query) -> Result<Answer> {
        match query.selects {
            [only] => self.lone_select(only, query),
            _ => self.union(query).map(|rows| self.static_answer(rows)),
        }
    }

    fn static_answer(&self, rows: select::Rows) -> Answer {
        Answer::Static { plan: rows.plan, outputs: rows.outputs, charset: self.charset() }
    }

    fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    fn charset(&self) -> Charset {
        if let TextCoding::Stored(charset) = self.text { charset } else { Charset::Ansi }
    }

    /// By which the statement's text compares.
    fn collation(&self) -> Collation {
        match (self.text, &self.collations[..]) {
            _ if self.is_in_unicode || self.client_has_utf8 => Collation::BYTES,
            _ if self.options.collation.name().is_some() => self.options.collation,
            (TextCoding::Undecided, _) => self.options.collation,
            (TextCoding::Stored(_), &[only]) => only,
            (TextCoding::Stored(Charset::Oem), _) => Collation::site_oem(),
            _ => Collation::site_ansi(),
        }
    }

    fn for_result<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_in_result, true);
        let bound = bind(self);
        self.is_in_result = outer;
        bound
    }

    fn meet_table(&mut self, table: &apace_table::Table) {
        self.meet_charset(*table.charset());
        let collation = table.collation();
        self.collations.extend(Some(collation).filter(|own| !self.collations.contains(own)));
    }

    /// Whether a character may take several bytes. If so, the statement ends up bound in UTF-8.
    fn wants_utf8(&mut self) -> bool {
        if matches!(self.charset(), Charset::Utf8(page) if page.has_wide_characters()) {
            self.text = TextCoding::Conflict;
        }
        self.is_in_unicode || self.client_has_utf8 && self.text == TextCoding::Client
    }

    fn meet_charset(&mut self, charset: Charset) {
        self.client_has_utf8 |= matches!(charset, Charset::Utf8(_));
        self.text = match self.text {
            TextCoding::Undecided => TextCoding::Stored(charset),
            TextCoding::Stored(known) if known != charset => TextCoding::Conflict,
            same => same,
        };
    }

    /// A constant from outside the statement, whose text is the client's.
    fn stored_constant(&mut self, constant: Expr) -> Expr {
        match constant.as_constant() {
            Some(Value::Bytes(text)) if constant.ty.class() == apace_expr::Class::Text => {
                let stored = self.stored_text(text);
                let width =
                    if constant.ty.kind.is_in_memo_file() { 0 } else { constant.ty.width.max(stored.len() as u32) };
                Expr::constant(stored.into(), Type { width, ..constant.ty })
            }
            _ => constant,
        }
    }

    fn stored_text(&mut self, client: &[u8]) -> Vec<u8> {
        let charset = self.charset();
        let stored = charset.to_stored(client).into_owned();
        if matches!(charset, Charset::Utf8(_)) && *charset.to_client(&stored) != *client {
            self.text = TextCoding::Conflict;
        }
        if !client.is_ascii() {
            self.meet_charset(charset);
        }
        stored
    }
}
