//! The grammar. From loosest to tightest: OR, AND, comparisons, `;`, `+ -`, `* / %`, `^`, NOT.

use apace_value::{Error, Result, ace};

use super::tokens::Tokens;
use super::{DEEPEST, Fault, LONGEST, Operator, Syntax};
use crate::Comparison;

/// How many bytes BETWEEN and IN may add, once they are spelled out as comparisons.
const MOST_COPIED: usize = 1 << 20;

struct Parser<'a> {
    tokens: Tokens<'a>,
    takes_sql: bool,
    odd_names: &'a [&'a [u8]],
    depth: usize,
    copied: usize,
}

pub(super) fn parse(text: &[u8], takes_sql: bool, odd_names: &[&[u8]]) -> Result<Syntax> {
    if text.is_empty() {
        return Err(Error::new(ace::AE_INVALID_EXPRESSION, "The expression is empty"));
    }
    if text.len() > LONGEST {
        return Err(Fault::TooLong.compiling(format!("The expression is longer than {LONGEST} bytes")));
    }
    let mut parser = Parser { tokens: Tokens(text), takes_sql, odd_names, depth: 0, copied: 0 };
    let syntax = parser.disjunction()?;
    match parser.tokens.peek() {
        None => Ok(syntax),
        Some(b')' | b',') => Err(parser.fault(Fault::Incomplete, "The expression should end")),
        Some(_) => Err(parser.missing_operator()),
    }
}

fn joined(mut terms: Vec<Syntax>, join: fn(Vec<Syntax>) -> Syntax) -> Syntax {
    if terms.len() == 1 { terms.remove(0) } else { join(terms) }
}

/// Drops the blanks outside strings, and puts the letters there in upper case.
fn squeezed(source: &[u8]) -> Vec<u8> {
    let (mut tokens, mut text) = (Tokens(source), Vec::new());
    while let Some(byte) = tokens.peek() {
        match tokens.string() {
            Ok(Some(string)) => text.extend(string),
            _ => {
                text.push(byte.to_ascii_uppercase());
                tokens.0 = &tokens.0[1..];
            }
        }
    }
    text
}

/// A piece of syntax with its source.
type Piece<'a> = (Syntax, &'a [u8]);

fn compared((left, left_source): &Piece, how: Comparison, (right, right_source): Piece) -> Syntax {
    let operator = Operator::Compare(how);
    let text = squeezed(&[left_source, operator.symbol().as_bytes(), right_source].concat());
    Syntax::Written(Syntax::Chain(left.clone().into(), vec![(operator, right)]).into(), text)
}

impl<'a> Parser<'a> {
    fn fault(&self, fault: Fault, what: &str) -> Error {
        fault.compiling(format!("{what} {}", self.tokens.place()))
    }

    fn missing_operator(&self) -> Error {
        self.fault(Fault::Operator, "An operator is missing or unknown")
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEEPEST {
            return Err(Fault::too_deep());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn disjunction(&mut self) -> Result<Syntax> {
        let mut alternatives = Vec::new();
        loop {
            let mut terms = vec![self.predicate()?];
            while self.and() {
                terms.push(self.predicate()?);
            }
            alternatives.push(joined(terms, Syntax::And));
            if !self.tokens.symbol(".OR.") && !self.tokens.word("OR") {
                return Ok(joined(alternatives, Syntax::Or));
            }
        }
    }

    fn and(&mut self) -> bool {
        self.tokens.symbol(".AND.") || self.tokens.word("AND")
    }

    fn predicate(&mut self) -> Result<Syntax> {
        if self.takes_sql && self.tokens.word("NOT") {
            return Ok(Syntax::Not(self.nested(Self::predicate)?.into()));
        }
        let copied = self.copied;
        let value = self.piece(|parser| parser.chain(0))?;
        if self.takes_sql { self.sql_test(value, self.copied - copied) } else { Ok(value.0) }
    }

    fn piece(&mut self, parse: impl FnOnce(&mut Self) -> Result<Syntax>) -> Result<Piece<'a>> {
        let start = self.tokens.0;
        Ok((parse(self)?, &start[..start.len() - self.tokens.0.len()]))
    }

    fn written(&self, (syntax, source): Piece) -> Syntax {
        match syntax {
            Syntax::And(_) | Syntax::Or(_) | Syntax::Not(_) | Syntax::Written(..) => syntax,
            _ if self.takes_sql => Syntax::Written(syntax.into(), squeezed(source)),
            _ => syntax,
        }
    }

    /// `[NOT] BETWEEN` and `[NOT] IN`, as the comparisons that they stand for.
    fn sql_test(&mut self, value: Piece, copied_inside: usize) -> Result<Syntax> {
        let before = self.tokens;
        let negates = self.tokens.word("NOT");
        let (tests, join): (Vec<_>, fn(_) -> _) = if self.tokens.word("BETWEEN") {
            let low = self.piece(|parser| parser.chain(1))?;
            if !self.and() {
                return Err(self.fault(Fault::Operator, "BETWEEN lacks its AND"));
            }
            (vec![(Comparison::AtLeast, low), (Comparison::AtMost, self.piece(|parser| parser.chain(1))?)], Syntax::And)
        } else if self.tokens.word("IN") && self.tokens.symbol("(") {
            (self.nested(Self::arguments)?.into_iter().map(|item| (Comparison::Equal, item)).collect(), Syntax::Or)
        } else {
            self.tokens = before;
            return Ok(self.written(value));
        };
        if tests.is_empty() {
            return Err(self.fault(Fault::Operand, "IN has an empty list"));
        }
        // The value is copied for each test.
        self.copied = self.copied.saturating_add((value.1.len() + copied_inside).saturating_mul(tests.len()));
        if self.copied > MOST_COPIED {
            return Err(Fault::TooLong.compiling("The expression's BETWEEN and IN tests are too large"));
        }
        let test = joined(tests.into_iter().map(|(how, bound)| compared(&value, how, bound)).collect(), join);
        Ok(if negates { Syntax::Not(test.into()) } else { test })
    }

    /// Operands joined by operators of this rank or higher.
    fn chain(&mut self, lowest: u8) -> Result<Syntax> {
        let mut left = self.operand()?;
        while let Some(operator) = self.tokens.operator(|operator| operator.rank() >= lowest) {
            let rank = operator.rank();
            let mut rest = vec![(operator, self.chain(rank + 1)?)];
            while let Some(operator) = self.tokens.operator(|operator| operator.rank() == rank) {
                rest.push((operator, self.chain(rank + 1)?));
            }
            left = Syntax::Chain(left.into(), rest);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Syntax> {
        if let Some(name) = self.tokens.odd_name(self.odd_names) {
            return Ok(Syntax::Field { alias: None, name: name.to_ascii_uppercase() });
        }
        if self.tokens.symbol("!") || self.tokens.symbol(".NOT.") || self.tokens.word("NOT") {
            let operand = self.piece(|parser| parser.nested(Self::operand))?;
            return Ok(Syntax::Not(self.written(operand).into()));
        }
        if self.tokens.symbol("(") {
            let inner = self.nested(Self::disjunction)?;
            return match self.tokens.peek() {
                Some(b')') if self.tokens.symbol(")") => Ok(inner),
                None | Some(b',') => Err(self.fault(Fault::OpenParenthesis, "A closing parenthesis is missing")),
                _ => Err(self.missing_operator()),
            };
        }
        if let Some(literal) = self.literal()? {
            return Ok(literal);
        }
        match self.tokens.name() {
            Some(name) if self.tokens.clone().symbol("(") => {
                self.tokens.symbol("(");
                let arguments = self.nested(Self::arguments)?.into_iter().map(|(argument, _)| argument);
                Ok(Syntax::Call(name.escape_ascii().to_string().to_uppercase(), arguments.collect()))
            }
            Some(name) => self.field(name.to_ascii_uppercase()),
            None => Err(match self.tokens.peek() {
                Some(b'+' | b'-') => self.fault(Fault::Operator, "A sign belongs to a number alone"),
                Some(b'.') => self.fault(Fault::Incomplete, "An operand is missing"),
                _ => self.fault(Fault::Operand, "An operand is missing"),
            }),
        }
    }

    fn literal(&mut self) -> Result<Option<Syntax>> {
        let tokens = &mut self.tokens;
        Ok(if tokens.symbol(".T.") || tokens.symbol(".Y.") || tokens.word("TRUE") {
            Some(Syntax::Logical(true))
        } else if tokens.symbol(".F.") || tokens.symbol(".N.") || tokens.word("FALSE") {
            Some(Syntax::Logical(false))
        } else if tokens.symbol(".NULL.") || tokens.word("NULL") {
            Some(Syntax::Null)
        } else if let Some(digits) = tokens.number() {
            Some(Syntax::Number(digits.escape_ascii().to_string()))
        } else {
            tokens.string()?.map(|text| Syntax::Text(text.into()))
        })
    }

    fn field(&mut self, first: Vec<u8>) -> Result<Syntax> {
        if !self.tokens.adjoining("->") && !self.tokens.takes_alias_point() {
            return Ok(Syntax::Field { alias: None, name: first });
        }
        let name = self.tokens.odd_name(self.odd_names).or_else(|| self.tokens.name());
        let name = name.filter(|_| !self.tokens.clone().symbol("(") && !self.tokens.adjoining("->"));
        let name = name.ok_or_else(|| self.fault(Fault::Operand, "An alias lacks its field"))?;
        Ok(Syntax::Field { alias: Some(first), name: name.to_ascii_uppercase() })
    }

    /// What follows an opening parenthesis, through the closing one.
    fn arguments(&mut self) -> Result<Vec<Piece<'a>>> {
        let mut arguments = Vec::new();
        while !self.tokens.symbol(")") {
            if self.tokens.symbol("*") {
                return Err(Fault::Operand.compiling("Name a field: * stands for those with a full-text index"));
            }
            arguments.push(self.piece(Self::disjunction)?);
            match self.tokens.peek() {
                Some(b')') => {}
                Some(b',') if self.tokens.symbol(",") => {}
                None => return Err(self.fault(Fault::Delimiter, "A call lacks its closing parenthesis")),
                _ => return Err(self.missing_operator()),
            }
        }
        Ok(arguments)
    }
}
