//! The grammar of calls. The forms with keywords become plain calls, which get the keywords as text.

use apace_columns::Aggregate;
use apace_value::{Error, Result};

use super::expr::leaf;
use super::{Class, Parser};
use crate::syntax::{Expr, Kind, Name, Operator};

/// The vendor's header has no name for it.
const NO_TEXT_INDEX: u32 = 7102;

const AGGREGATES: [(&str, Aggregate); 5] = [
    ("COUNT", Aggregate::Count),
    ("SUM", Aggregate::Sum),
    ("AVG", Aggregate::Average),
    ("MIN", Aggregate::Min),
    ("MAX", Aggregate::Max),
];

type Arguments<'a> = Result<Vec<Expr<'a>>>;

impl<'a> Parser<'a> {
    pub(super) fn call(&mut self) -> Result<Expr<'a>> {
        let (aggregate, arguments) = (self.look_up(&AGGREGATES), self.grammar_of_arguments());
        let name = match self.following.is(".") {
            true => self.table_name()?,
            false => self.advance().map(|token| Name { text: token.text, at: token.at })?,
        };
        self.expect("(")?;
        let (operator, operands) = match aggregate {
            None => (Operator::Function(name), if self.token.is(")") { Vec::new() } else { arguments(self)? }),
            Some(Aggregate::Count) if self.accept("*")? => (Operator::Aggregate(Aggregate::Count), Vec::new()),
            Some(aggregate) => {
                let is_distinct = !self.accept("ALL")? && aggregate == Aggregate::Count && self.accept("DISTINCT")?;
                let aggregate = if is_distinct { Aggregate::CountDistinct } else { aggregate };
                (Operator::Aggregate(aggregate), vec![self.expr()?])
            }
        };
        self.expect(")")?;
        self.apply(operator, &operands, name.at)
    }

    /// `package.function(`.
    #[inline(never)]
    pub(super) fn is_at_packaged_call(&self) -> bool {
        let mut ahead = self.lexer.clone();
        self.following.is(".") && ahead.next().and_then(|_| ahead.next()).is_ok_and(|token| token.is("("))
    }

    /// An operator or a literal that a function of that name computes.
    pub(super) fn call_of(&mut self, text: &'a [u8], operands: &[Expr<'a>], at: usize) -> Result<Expr<'a>> {
        self.apply(Operator::Function(Name { text, at }), operands, at)
    }

    #[inline(never)]
    fn grammar_of_arguments(&self) -> fn(&mut Self) -> Arguments<'a> {
        match &self.token.text.to_ascii_uppercase()[..] {
            b"CAST" => |parser| parser.cast("AS"),
            b"CONVERT" => |parser| parser.cast(","),
            b"TRIM" => Self::trim,
            b"POSITION" => Self::position,
            b"EXTRACT" => |parser| Ok(vec![parser.keyword()?, parser.expect("FROM").and_then(|()| parser.expr())?]),
            b"CHAR_LENGTH" | b"CHARACTER_LENGTH" => Self::measured_text,
            b"TIMESTAMPADD" | b"TIMESTAMPDIFF" | b"NEWIDSTRING" | b"LASTAUTOINC" | b"RECNO" | b"DELETED" => {
                |parser| parser.keyword().and_then(|first| parser.more_arguments(first))
            }
            b"CONTAINS" | b"SCORE" | b"SCOREDISTINCT" => Self::searched,
            b"GROUP_CONCAT" => Self::concatenated,
            _ => Self::arguments,
        }
    }

    fn arguments(&mut self) -> Arguments<'a> {
        self.expr().and_then(|first| self.more_arguments(first))
    }

    fn more_arguments(&mut self, first: Expr<'a>) -> Arguments<'a> {
        let mut arguments = vec![first];
        while self.accept(",")? {
            arguments.push(self.expr()?);
        }
        Ok(arguments)
    }

    pub(super) fn keyword(&mut self) -> Result<Expr<'a>> {
        match self.token.class {
            Class::Word | Class::Quoted | Class::Text => {
                self.advance().map(|word| leaf(Kind::Text(word.text), word.at))
            }
            _ => Err(self.expected("a keyword")),
        }
    }

    /// The value, the type's name, and its sizes.
    fn cast(&mut self, before_type: &str) -> Arguments<'a> {
        let mut arguments = vec![self.expr()?];
        arguments.push(self.expect(before_type).and_then(|()| self.keyword())?);
        if self.accept("(")? {
            arguments.extend(self.arguments()?);
            self.expect(")")?;
        }
        Ok(arguments)
    }

    /// The text alone; or the side, the text, and what to remove if that is given.
    fn trim(&mut self) -> Arguments<'a> {
        let is_side = ["LEADING", "TRAILING", "BOTH"].iter().any(|side| self.token.is(side)) && !self.following.is(")");
        let side = if is_side { self.keyword()? } else { leaf(Kind::Text(b"BOTH"), self.token.at) };
        let first = if self.token.is("FROM") { None } else { Some(self.expr()?) };
        if !is_side && !self.token.is("FROM") {
            return Ok(first.into_iter().collect());
        }
        self.expect("FROM")?;
        Ok([side, self.expr()?].into_iter().chain(first).collect())
    }

    fn position(&mut self) -> Arguments<'a> {
        let wanted = self.operand()?;
        Ok(vec![wanted, self.expect("IN").and_then(|()| self.expr())?])
    }

    /// All units are the same in text of one byte a character.
    fn measured_text(&mut self) -> Arguments<'a> {
        let arguments = self.arguments()?;
        if self.accept("USING")? && !(self.accept("CHARACTERS")? || self.accept("OCTETS")?) {
            self.expect("CODE_POINTS")?;
        }
        Ok(arguments)
    }

    fn searched(&mut self) -> Arguments<'a> {
        if self.token.is("*") {
            return Err(Error::new(NO_TEXT_INDEX, "Searching * needs a full-text index").at(self.token.at));
        }
        self.arguments()
    }

    /// DISTINCT, the separator, the greatest length, the value, and each sort key with whether it descends.
    fn concatenated(&mut self) -> Arguments<'a> {
        let at = self.token.at;
        let is_distinct = Kind::Logical(self.accept("DISTINCT")?);
        let mut arguments = [is_distinct, Kind::Text(b","), Kind::Number(b"1024")].map(|kind| leaf(kind, at)).to_vec();
        arguments.push(self.expr()?);
        let mut has_key = self.accept("ORDER")? && self.expect("BY").map(|()| true)?;
        while has_key {
            arguments.push(self.expr()?);
            arguments.push(leaf(Kind::Logical(!self.accept("ASC")? && self.accept("DESC")?), at));
            has_key = self.accept(",")?;
        }
        for (nth, word) in [(1, "SEPARATOR"), (2, "MAX_LENGTH")] {
            if self.accept(word)? {
                arguments[nth] = self.expr()?;
            }
        }
        Ok(arguments)
    }
}
