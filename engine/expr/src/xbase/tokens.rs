//! Cuts an expression into tokens. The parser says whether it expects an operand, since a sign belongs to a literal.

use apace_value::Result;

use super::{Fault, Operator};
use crate::{Arithmetic, Comparison};

/// The longer of two that start alike comes first.
const OPERATORS: [(&str, Operator); 19] = [
    ("**", Operator::Power),
    ("^", Operator::Power),
    ("+", Operator::Arithmetic(Arithmetic::Add)),
    ("-", Operator::Arithmetic(Arithmetic::Subtract)),
    ("*", Operator::Arithmetic(Arithmetic::Multiply)),
    ("/", Operator::Arithmetic(Arithmetic::Divide)),
    ("%", Operator::Arithmetic(Arithmetic::Remainder)),
    ("==", Operator::Identical),
    ("<>", Operator::Compare(Comparison::NotEqual)),
    ("!=", Operator::Compare(Comparison::NotEqual)),
    ("#", Operator::Compare(Comparison::NotEqual)),
    ("<=", Operator::Compare(Comparison::AtMost)),
    (">=", Operator::Compare(Comparison::AtLeast)),
    ("=>", Operator::Compare(Comparison::AtLeast)),
    ("=", Operator::Compare(Comparison::Equal)),
    ("<", Operator::Compare(Comparison::Less)),
    (">", Operator::Compare(Comparison::Greater)),
    ("$", Operator::Within),
    (";", Operator::Join),
];

#[derive(Clone, Copy)]
pub(super) struct Tokens<'a>(pub &'a [u8]);

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

pub fn is_plain_name(name: &[u8]) -> bool {
    name.iter().copied().all(is_name_byte) && !name.first().is_some_and(u8::is_ascii_digit)
}

/// An ADT's field may be called `Unit Price` or `2nd`, and is written without quotes. The longest name wins.
pub fn odd_name_length(text: &[u8], odd_names: &[&[u8]]) -> Option<usize> {
    let is_there = |name: &&&[u8]| {
        let is_whole = !text.get(name.len()).copied().is_some_and(is_name_byte);
        is_whole && text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
    };
    odd_names.iter().filter(is_there).map(|name| name.len()).max()
}

impl<'a> Tokens<'a> {
    pub fn peek(&mut self) -> Option<u8> {
        self.0 = self.0.trim_ascii_start();
        self.0.first().copied()
    }

    fn advance(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }

    fn starts_with(&self, symbol: &str) -> bool {
        self.0.get(..symbol.len()).is_some_and(|start| start.eq_ignore_ascii_case(symbol.as_bytes()))
    }

    /// Takes the symbol if it comes next, in any letter case.
    pub fn symbol(&mut self, symbol: &str) -> bool {
        self.peek();
        self.adjoining(symbol)
    }

    /// As [`Self::symbol`], with no blank before it.
    pub fn adjoining(&mut self, symbol: &str) -> bool {
        self.starts_with(symbol) && !self.advance(symbol.len()).is_empty()
    }

    /// As [`Self::symbol`], unless the word is only the start of a name.
    pub fn word(&mut self, word: &str) -> bool {
        self.peek();
        !self.0.get(word.len()).copied().is_some_and(is_name_byte) && self.adjoining(word)
    }

    /// Takes the point of `alias.field`.
    pub fn takes_alias_point(&mut self) -> bool {
        let starts_name = self.0.get(1).is_some_and(|&byte| is_name_byte(byte) && !byte.is_ascii_digit());
        let is_operator = [".AND.", ".OR."].iter().any(|operator| self.starts_with(operator));
        starts_name && !is_operator && self.adjoining(".")
    }

    pub fn operator(&mut self, is_wanted: impl Fn(Operator) -> bool) -> Option<Operator> {
        self.peek();
        let &(symbol, operator) = OPERATORS.iter().find(|(symbol, _)| self.starts_with(symbol))?;
        (is_wanted(operator) && self.adjoining(symbol)).then_some(operator)
    }

    pub fn name(&mut self) -> Option<&'a [u8]> {
        self.peek().filter(|&first| is_name_byte(first) && !first.is_ascii_digit())?;
        Some(self.advance(self.0.iter().take_while(|&&byte| is_name_byte(byte)).count()))
    }

    pub fn odd_name(&mut self, odd_names: &[&[u8]]) -> Option<&'a [u8]> {
        self.peek();
        odd_name_length(self.0, odd_names).map(|length| self.advance(length))
    }

    pub fn number(&mut self) -> Option<&'a [u8]> {
        let sign = matches!(self.peek()?, b'+' | b'-').into();
        let after_digits = |from: usize| from + self.0[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let mut end = after_digits(sign);
        let rest = Self(&self.0[end..]);
        if rest.starts_with(".") && !rest.starts_with(".AND.") && !rest.starts_with(".OR.") {
            end = after_digits(end + 1);
        }
        self.0[..end].iter().any(u8::is_ascii_digit).then(|| self.advance(end))
    }

    /// A string with its delimiters.
    pub fn string(&mut self) -> Result<Option<&'a [u8]>> {
        let closer = match self.peek() {
            Some(b'[') => b']',
            Some(quote @ (b'"' | b'\'')) => quote,
            _ => return Ok(None),
        };
        match memchr::memchr(closer, &self.0[1..]) {
            Some(length) => Ok(Some(self.advance(length + 2))),
            None => Err(Fault::OpenString.compiling(format!("A string lacks its closing {}", char::from(closer)))),
        }
    }

    /// Names the place, for a message.
    pub fn place(&self) -> String {
        match self.0 {
            [] => "at the end of the expression".into(),
            rest => format!("at \"{}\"", rest[..rest.len().min(20)].escape_ascii()),
        }
    }
}

impl Operator {
    pub(super) fn symbol(self) -> &'static str {
        OPERATORS.iter().find(|(_, operator)| *operator == self).map_or("", |(symbol, _)| symbol)
    }
}
