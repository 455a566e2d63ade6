//! Resolves names, checks types, and makes the plan.

mod expr;
mod filter;
mod from;
mod grouping;
mod literal;
mod order;
mod scope;
mod select;
mod subquery;
mod typing;
mod union;

use apace_expr::Slot;
use apace_table::Catalog;
use apace_value::{Charset, Error, Result, ace};

use crate::Options;
use crate::plan::Answer;
use crate::syntax::Query;

const MOST_COPIED_NODES: usize = 200_000;

pub fn bind(query: &Query, catalog: &dyn Catalog, options: &Options) -> Result<Answer> {
    let mut binder = Binder::new(catalog, options, TextCoding::Undecided);
    let answer = binder.statement(query);
    if binder.text != TextCoding::Conflict {
        return answer;
    }
    Binder::new(catalog, options, TextCoding::Client).statement(query)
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
    slots: usize,
    text: TextCoding,
    enclosing: Vec<scope::Enclosing>,
    /// How many things were bound so far that an xBase filter or index key cannot say.
    inexpressible: usize,
    copied_nodes: usize,
    full_joins: usize,
}

impl<'a> Binder<'a> {
    fn new(catalog: &'a dyn Catalog, options: &'a Options, text: TextCoding) -> Self {
        Self {
            catalog,
            options,
            slots: 0,
            text,
            enclosing: Vec::new(),
            inexpressible: 0,
            copied_nodes: 0,
            full_joins: 0,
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

    fn meet_charset(&mut self, charset: Charset) {
        self.text = match self.text {
            TextCoding::Undecided => TextCoding::Stored(charset),
            TextCoding::Stored(known) if known != charset => TextCoding::Conflict,
            same => same,
        };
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
