//! Resolves names, checks types, and makes the plan.

mod expr;
mod filter;
mod grouping;
mod literal;
mod order;
mod scope;
mod select;
mod typing;
mod union;

use apace_expr::Slot;
use apace_table::Catalog;
use apace_value::{Charset, Result};

use crate::Options;
use crate::plan::Answer;
use crate::syntax::Query;

pub fn bind(query: &Query, catalog: &dyn Catalog, options: &Options) -> Result<Answer> {
    let mut binder = Binder { catalog, options, slots: 0, text: TextCoding::Undecided };
    let answer = binder.statement(query);
    if binder.text != TextCoding::Conflict {
        return answer;
    }
    Binder { catalog, options, slots: 0, text: TextCoding::Client }.statement(query)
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
}

impl Binder<'_> {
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
