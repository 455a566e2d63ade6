//! The grammar of expressions, by precedence climbing.

use apace_expr::{Arithmetic, Comparison};
use apace_value::{Error, Result, ace};
use bumpalo::collections::Vec;

use super::{Class, DEEPEST_NESTING, Parser, too_deep};
use crate::syntax::{Expr, Kind, Name, Operator, Subquery, Temporal};

/// From the loosest binding to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Or,
    And,
    Not,
    Test,
    Bits,
    Sum,
    Product,
    Sign,
}

/// Running a subquery, and each table in it, takes as much stack as this many operators.
const SUBQUERY_HEIGHT: usize = 6;

const COMPARISONS: [(&str, Comparison); 7] = [
    ("=", Comparison::Equal),
    ("<>", Comparison::NotEqual),
    ("!=", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::AtMost),
    (">", Comparison::Greater),
    (">=", Comparison::AtLeast),
];
/// Each with its level, and that of its right operand.
const ARITHMETIC: [(&str, (Arithmetic, Level, Level)); 5] = [
    ("+", (Arithmetic::Add, Level::Sum, Level::Product)),
    ("-", (Arithmetic::Subtract, Level::Sum, Level::Product)),
    ("*", (Arithmetic::Multiply, Level::Product, Level::Sign)),
    ("/", (Arithmetic::Divide, Level::Product, Level::Sign)),
    ("%", (Arithmetic::Remainder, Level::Product, Level::Sign)),
];
const BIT_OPERATORS: [&str; 5] = ["&", "|", "^", "<<", ">>"];
const TEMPORAL_WORDS: [(&str, Temporal); 3] =
    [("DATE", Temporal::Date), ("TIME", Temporal::Time), ("TIMESTAMP", Temporal::Timestamp)];
const TEMPORAL_ESCAPES: [(&str, Temporal); 3] =
    [("d", Temporal::Date), ("t", Temporal::Time), ("ts", Temporal::Timestamp)];

pub(super) fn leaf(kind: Kind, at: usize) -> Expr {
    Expr { kind, at, height: 1 }
}

impl<'a> Parser<'a> {
    pub(super) fn expr(&mut self) -> Result<Expr<'a>> {
        self.expr_from(Level::Or)
    }

    /// What may stand beside a comparison.
    pub(super) fn operand(&mut self) -> Result<Expr<'a>> {
        self.expr_from(Level::Bits)
    }

    pub(super) fn apply(&mut self, operator: Operator<'a>, operands: &[Expr<'a>], at: usize) -> Result<Expr<'a>> {
        let height = 1 + operands.iter().map(|operand| operand.height).max().unwrap_or(0);
        self.tallest = self.tallest.max(height);
        if height > self.tallest_allowed {
            return Err(too_deep(at));
        }
        Ok(Expr { kind: Kind::Apply(operator, self.arena.alloc_slice_copy(operands)), at, height })
    }

    /// An expression whose operators bind at least that tightly.
    fn expr_from(&mut self, level: Level) -> Result<Expr<'a>> {
        if self.depth >= DEEPEST_NESTING {
            return Err(too_deep(self.token.at));
        }
        self.depth += 1;
        let mut expr = self.prefixed()?;
        while let Some((operator, _, right)) = self.look_up(&ARITHMETIC).filter(|&(_, own, _)| own >= level) {
            expr = self.binary(Operator::Arithmetic(operator), &expr, right)?;
        }
        if level <= Level::Bits {
            self.bits_and_collation(&mut expr)?;
        }
        if level <= Level::Test {
            expr = self.test(&expr)?;
        }
        for (word, operator, own, terms) in
            [("AND", Operator::And, Level::And, Level::Not), ("OR", Operator::Or, Level::Or, Level::And)]
        {
            if level <= own && self.token.is(word) {
                expr = self.series(word, operator, &expr, terms)?;
            }
        }
        self.depth -= 1;
        Ok(expr)
    }

    fn binary(&mut self, operator: Operator<'a>, left: &Expr<'a>, right: Level) -> Result<Expr<'a>> {
        self.advance()?;
        let right = self.expr_from(right)?;
        self.apply(operator, &[*left, right], left.at)
    }

    fn bits_and_collation(&mut self, expr: &mut Expr<'a>) -> Result<()> {
        loop {
            let is_collation = self.token.is("COLLATE") && matches!(self.following.class, Class::Word | Class::Text);
            if !is_collation && !BIT_OPERATORS.iter().any(|symbol| self.token.is(symbol)) {
                return Ok(());
            }
            let name = self.advance()?.text;
            let right = if is_collation { self.keyword()? } else { self.expr_from(Level::Sum)? };
            *expr = self.call_of(name, &[*expr, right], expr.at)?;
        }
    }

    /// A long series stays flat, so it does not count as nesting.
    fn series(&mut self, word: &str, operator: Operator<'a>, first: &Expr<'a>, level: Level) -> Result<Expr<'a>> {
        let mut terms = vec![*first];
        while self.accept(word)? {
            terms.push(self.expr_from(level)?);
        }
        self.apply(operator, &terms, first.at)
    }

    fn test(&mut self, value: &Expr<'a>) -> Result<Expr<'a>> {
        if let Some(comparison) = self.look_up(&COMPARISONS) {
            let quantifiers = [
                ("ANY", Subquery::Any(comparison)),
                ("SOME", Subquery::Any(comparison)),
                ("ALL", Subquery::All(comparison)),
            ];
            return match quantifiers.into_iter().find(|(word, _)| self.following.is(word)) {
                Some((_, kind)) if self.lexer.clone().next()?.is("(") => {
                    self.advance().and_then(|_| self.advance())?;
                    self.subquery_expr(kind, &[*value], value.at)
                }
                _ => self.binary(Operator::Compare(comparison), value, Level::Bits),
            };
        }
        if !["IS", "NOT", "BETWEEN", "IN", "LIKE"].iter().any(|word| self.token.is(word)) {
            return Ok(*value);
        }
        let (is_null_test, is_negated) = (self.accept("IS")?, self.accept("NOT")?);
        let mut operands = Vec::from_iter_in([*value], self.arena);
        let operator = if is_null_test {
            self.expect("NULL").map(|()| Operator::IsNull)?
        } else if self.accept("BETWEEN")? {
            operands.push(self.operand()?);
            self.expect("AND")?;
            operands.push(self.operand()?);
            Operator::Between
        } else if self.accept("IN")? {
            if self.following.is("SELECT") {
                let kind =
                    if is_negated { Subquery::All(Comparison::NotEqual) } else { Subquery::Any(Comparison::Equal) };
                return self.subquery_expr(kind, &operands, value.at);
            }
            self.expect("(")?;
            operands.extend_from_slice_copy(self.list(Self::expr)?);
            self.expect(")").map(|()| Operator::In)?
        } else if self.accept("LIKE")? {
            operands.push(self.operand()?);
            Operator::Like { escape: self.escape_character()? }
        } else {
            return Err(self.expected("BETWEEN, IN or LIKE"));
        };
        let test = self.apply(operator, &operands, value.at)?;
        if is_negated { self.apply(Operator::Not, &[test], value.at) } else { Ok(test) }
    }

    fn escape_character(&mut self) -> Result<Option<u8>> {
        match (self.accept("ESCAPE")?, self.token.class, self.token.text) {
            (false, ..) => Ok(None),
            (true, Class::Text, &[escape]) => self.advance().map(|_| Some(escape)),
            _ => Err(self.expected("one character in quotes")),
        }
    }

    fn prefixed(&mut self) -> Result<Expr<'a>> {
        let at = self.token.at;
        let prefixes = [
            ("NOT", (Some(Operator::Not), Level::Not)),
            ("-", (Some(Operator::Negate), Level::Sign)),
            ("~", (Some(Operator::Function(Name { text: b"~", at })), Level::Sign)),
            ("+", (None, Level::Sign)),
        ];
        if let Some((operator, level)) = self.look_up(&prefixes) {
            let operand = self.advance().and_then(|_| self.expr_from(level))?;
            return operator.map_or(Ok(operand), |operator| self.apply(operator, &[operand], at));
        }
        if self.token.is("(") && self.following.is("SELECT") || self.token.is("EXISTS") {
            let kind = if self.accept("EXISTS")? { Subquery::Exists } else { Subquery::Scalar };
            return self.subquery_expr(kind, &[], at);
        }
        if self.token.is("CASE") {
            return self.case();
        }
        if self.accept("(")? {
            let inner = self.expr()?;
            return self.expect(")").map(|()| inner);
        }
        match self.token.class {
            Class::Word if self.following.is("(") || self.is_at_packaged_call() => self.call(),
            Class::Word if self.token.is("x") && self.following.class == Class::Text && self.following.at == at + 1 => {
                self.advance().and_then(|_| self.keyword()).and_then(|digits| self.call_of(b"X'", &[digits], at))
            }
            _ if self.token.is("{") => self.escape(),
            _ => self.atom().map(|kind| leaf(kind, at)),
        }
    }

    /// Its expressions run under those around it, so their heights add up.
    fn subquery_expr(&mut self, kind: Subquery, operands: &[Expr<'a>], at: usize) -> Result<Expr<'a>> {
        let (tallest_around, tables_around) = (std::mem::take(&mut self.tallest), self.tables);
        let query = self.subquery()?;
        let inner_height = self.tallest + SUBQUERY_HEIGHT * (self.tables - tables_around + 1);
        let mut expr = self.apply(Operator::Subquery(kind, query), operands, at)?;
        expr.height = expr.height.max(inner_height);
        (self.tallest, self.tables) = (tallest_around.max(expr.height), tables_around);
        if expr.height > self.tallest_allowed { Err(too_deep(at)) } else { Ok(expr) }
    }

    fn case(&mut self) -> Result<Expr<'a>> {
        let at = self.advance()?.at;
        let has_value = !self.token.is("WHEN");
        let mut parts = if has_value { vec![self.expr()?] } else { vec![] };
        while parts.len() < 2 || self.token.is("WHEN") {
            for word in ["WHEN", "THEN"] {
                self.expect(word)?;
                parts.push(self.expr()?);
            }
        }
        parts.push(if self.accept("ELSE")? { self.expr()? } else { leaf(Kind::Null, at) });
        self.expect("END")?;
        self.apply(Operator::Case { has_value }, &parts, at)
    }

    fn atom(&mut self) -> Result<Kind<'a>> {
        if let Some(kind) =
            self.look_up(&[("NULL", Kind::Null), ("TRUE", Kind::Logical(true)), ("FALSE", Kind::Logical(false))])
        {
            return self.advance().map(|_| kind);
        }
        if let Some(temporal) = self.look_up(&TEMPORAL_WORDS).filter(|_| self.following.class == Class::Text) {
            return self.advance().and_then(|_| self.advance()).map(|token| Kind::Temporal(temporal, token.text));
        }
        match self.token.class {
            Class::Number => Ok(Kind::Number(self.advance()?.text)),
            Class::Text => Ok(Kind::Text(self.advance()?.text)),
            _ if self.token.is(":") && self.following.is(":") => {
                let owner =
                    self.advance().and_then(|_| self.advance()).and_then(|_| self.name("conn, stmt or server"))?;
                Ok(Kind::SystemVariable {
                    owner,
                    name: self.expect(".").and_then(|()| self.name("a system variable"))?,
                })
            }
            _ if self.token.is("?") => {
                self.advance()?;
                self.parameters += 1;
                Ok(Kind::Parameter(self.parameters - 1))
            }
            _ => {
                let name = self.name("a column or a value")?;
                Ok(if self.accept(".")? {
                    Kind::Column { table: Some(name), name: self.name("a column")? }
                } else {
                    Kind::Column { table: None, name }
                })
            }
        }
    }

    /// ODBC's `{d '2024-01-31'}`, and its kin.
    fn escape(&mut self) -> Result<Expr<'a>> {
        let at = self.advance()?.at;
        let expr = match self.look_up(&TEMPORAL_ESCAPES) {
            Some(temporal) if self.following.class == Class::Text => self
                .advance()
                .and_then(|_| self.advance())
                .map(|token| leaf(Kind::Temporal(temporal, token.text), at))?,
            _ if self.accept("fn")? => self.expr_from(Level::Sign)?,
            _ => {
                return Err(Error::new(
                    ace::AE_SQL_BAD_ESCAPE,
                    "Expected {d '...'}, {t '...'}, {ts '...'} or {fn ...}",
                )
                .at(at));
            }
        };
        self.expect("}").map(|()| expr)
    }
}
