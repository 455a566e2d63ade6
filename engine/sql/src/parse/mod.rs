//! A recursive-descent parser. This file has its moves over tokens; the grammar is in the others.

mod call;
mod define;
mod expr;
mod from;
mod lexer;
mod rights;
mod routines;
mod script;
mod select;
mod split;
mod statement;
mod transactions;
mod write;

use apace_value::{Error, Result, ace};
use bumpalo::Bump;

pub use self::from::MOST_TABLES;
pub use self::lexer::literals;
use self::lexer::{Class, Lexer, Token};
pub use self::split::{first_statement_length, has_no_token, has_open_quote};
use crate::syntax::{Name, Query, Script, TypeName};

/// Bounds the memory of the tree and the plan.
const LONGEST_STATEMENT: usize = 1 << 20;
/// These keep every recursion over a statement within a stack of 1 MB, with room for the caller.
/// A chain such as `a + b + c` is not nested, but each of its operators adds to the tree's height.
const DEEPEST_NESTING: usize = 100;
const TALLEST_TREE: usize = 256;

/// The vendor's reserved words that would be ambiguous as a name. We accept the others, such as KEY and USER.
const RESERVED: [&str; 44] = [
    "ALL", "AND", "ANY", "AS", "ASC", "AVG", "BETWEEN", "BY", "CASE", "CAST", "COUNT", "DESC", "DISTINCT", "ELSE",
    "END", "ESCAPE", "EXISTS", "FALSE", "FROM", "FULL", "GROUP", "HAVING", "IN", "INNER", "INTO", "IS", "JOIN", "LEFT",
    "LIKE", "MAX", "MIN", "NOT", "NULL", "ON", "OR", "ORDER", "RIGHT", "SELECT", "SUM", "THEN", "TRUE", "UNION",
    "WHEN", "WHERE",
];

/// What a script is the body of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Body {
    Statement,
    /// Or a trigger.
    Procedure,
    Function,
}

/// `depth` is the nesting around the text, if a script runs it.
pub fn parse<'a>(text: &'a [u8], arena: &'a Bump, depth: usize) -> Result<Script<'a>> {
    parse_as(text, arena, depth, Body::Statement)
}

pub fn parse_as<'a>(text: &'a [u8], arena: &'a Bump, depth: usize, body: Body) -> Result<Script<'a>> {
    parser(text, arena, depth, body)?.script()
}

pub fn view<'a>(text: &'a [u8], arena: &'a Bump) -> Result<Query<'a>> {
    let mut parser = parser(text, arena, 0, Body::Statement)?;
    let query = parser.query()?;
    parser.accept(";")?;
    if parser.token.class == Class::End { Ok(query) } else { Err(parser.expected("the end of the view")) }
}

/// A stored function's parameters, and the type that it returns.
pub fn signature<'a>(
    parameters: &'a [u8],
    returns: &'a [u8],
    arena: &'a Bump,
) -> Result<(&'a [(Name<'a>, TypeName<'a>)], TypeName<'a>)> {
    let start = |text| parser(text, arena, 0, Body::Function);
    Ok((start(parameters)?.function_parameters()?, start(returns)?.type_name()?))
}

fn parser<'a>(text: &'a [u8], arena: &'a Bump, depth: usize, body: Body) -> Result<Parser<'a>> {
    if text.len() > LONGEST_STATEMENT {
        return Err(Error::new(
            ace::AE_SQL_TOKEN_TOO_LONG,
            format!("The statement has more than {LONGEST_STATEMENT} bytes"),
        ));
    }
    let (mut lexer, used) = (Lexer::new(text, arena), crate::routines::stack::percent_used()?);
    let (token, following) = (lexer.next()?, lexer.next()?);
    Ok(Parser {
        text,
        token,
        following,
        lexer,
        arena,
        body,
        depth: depth.max(DEEPEST_NESTING * used / 100),
        tallest_allowed: TALLEST_TREE * (100 - used) / 100,
        tables: 0,
        tallest: 0,
        parameters: 0,
        has_declarations: false,
        has_try: false,
    })
}

/// Where the parameters are. Text that cannot be cut into tokens ends the search: it fails when it runs.
pub fn markers(text: &[u8]) -> Vec<std::ops::Range<usize>> {
    let (arena, mut found, mut colons) = (Bump::new(), Vec::new(), 0..0);
    let mut lexer = Lexer::new(text, &arena);
    while let Ok(token) = lexer.next()
        && token.class != Class::End
    {
        if token.is("?") {
            found.push(token.at..token.at + 1);
        } else if token.is(":") {
            colons = if colons.end == token.at { colons.start } else { token.at }..token.at + 1;
        } else if matches!(token.class, Class::Word | Class::Number) && colons.len() == 1 && colons.end == token.at {
            found.push(colons.start..token.at + token.text.len());
        }
    }
    found
}

struct Parser<'a> {
    parameters: usize,
    text: &'a [u8],
    lexer: Lexer<'a>,
    token: Token<'a>,
    following: Token<'a>,
    arena: &'a Bump,
    depth: usize,
    /// Those of the select that is being parsed, and of the selects inside it.
    tables: usize,
    /// The height of the tallest expression in the subquery that is being parsed.
    tallest: usize,
    tallest_allowed: usize,
    body: Body,
    has_declarations: bool,
    has_try: bool,
}

impl Token<'_> {
    /// Whether it is that keyword or symbol.
    fn is(&self, word: &str) -> bool {
        matches!(self.class, Class::Word | Class::Symbol) && self.text.eq_ignore_ascii_case(word.as_bytes())
    }

    fn is_name(&self) -> bool {
        self.class == Class::Quoted || self.class == Class::Word && !RESERVED.iter().any(|word| self.is(word))
    }

    fn describe(&self) -> String {
        let text = String::from_utf8_lossy(&self.text[..self.text.len().min(40)]);
        match self.class {
            Class::End => "the end of the statement".into(),
            Class::Text => format!("'{text}'"),
            Class::Word if !self.is_name() => format!("the reserved word {text} (as a name it needs [brackets])"),
            _ => text.into(),
        }
    }
}

fn too_deep(at: usize) -> Error {
    Error::new(
        ace::AE_SQL_RECURSION_TOO_DEEP,
        format!(
            "The statement is nested more than {DEEPEST_NESTING} deep, or chains more than {TALLEST_TREE} operators"
        ),
    )
    .at(at)
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>> {
        let next = std::mem::replace(&mut self.following, self.lexer.next()?);
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn accept(&mut self, word: &str) -> Result<bool> {
        if self.token.is(word) { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.accept(word)? { Ok(()) } else { Err(self.expected(word)) }
    }

    fn expected(&self, what: &str) -> Error {
        Error::new(ace::AE_SQL_EXPECTED_TOKEN, format!("Expected {what}, but found {}", self.token.describe()))
            .at(self.token.at)
    }

    fn name(&mut self, what: &str) -> Result<Name<'a>> {
        if !self.token.is_name() {
            return Err(self.expected(what));
        }
        self.advance().map(|token| Name { text: token.text, at: token.at })
    }

    fn look_up<T: Copy>(&self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|(word, _)| self.token.is(word)).map(|&(_, meaning)| meaning)
    }

    /// Parses something that may recur, and counts it as that many levels of nesting.
    fn nested<T>(&mut self, levels: usize, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += levels;
        if self.depth > DEEPEST_NESTING {
            return Err(too_deep(self.token.at));
        }
        let parsed = parse(self);
        self.depth -= levels;
        parsed
    }

    /// One or more, between commas.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        let mut items = bumpalo::collections::Vec::new_in(self.arena);
        loop {
            items.push(item(self)?);
            if !self.accept(",")? {
                return Ok(items.into_bump_slice());
            }
        }
    }
}
