//! The grammar of FROM clauses.

use apace_value::{Error, Result, ace};
use bumpalo::collections::Vec;

use super::select::SUBQUERY_LEVELS;
use super::{Class, Parser};
use crate::syntax::{From, JoinKind, Name};

/// Joins are planned and run by recursion, one level a table.
pub const MOST_TABLES: usize = 64;

impl<'a> Parser<'a> {
    pub(super) fn from(&mut self) -> Result<&'a From<'a>> {
        let mut from = self.joined_tables()?;
        while self.accept(",")? {
            from = self.arena.alloc(From::Join {
                kind: JoinKind::Inner,
                left: from,
                right: self.joined_tables()?,
                on: None,
            });
        }
        Ok(from)
    }

    fn joined_tables(&mut self) -> Result<&'a From<'a>> {
        let mut left = self.table()?;
        loop {
            let is_cross = self.token.is("CROSS") && self.following.is("JOIN") && self.accept("CROSS")?;
            let kinds = [
                ("INNER", JoinKind::Inner),
                ("LEFT", JoinKind::Left),
                ("RIGHT", JoinKind::Right),
                ("FULL", JoinKind::Full),
            ];
            let kind = match self.look_up(&kinds) {
                Some(kind) => self.advance().and_then(|_| self.accept("OUTER")).map(|_| kind)?,
                None if self.token.is("JOIN") => JoinKind::Inner,
                None => return Ok(left),
            };
            self.expect("JOIN")?;
            // `a JOIN b JOIN c ON x ON y` nests to the right.
            let right = if is_cross { self.table()? } else { self.nested(1, Self::joined_tables)? };
            let on =
                if is_cross { None } else { Some(&*self.arena.alloc(self.expect("ON").and_then(|()| self.expr())?)) };
            left = self.arena.alloc(From::Join { kind, left, right, on });
        }
    }

    pub(super) fn table(&mut self) -> Result<&'a From<'a>> {
        let is_escape = self.token.is("{") && self.following.is("oj");
        if is_escape || self.token.is("(") && !self.following.is("SELECT") && !self.following.is("EXECUTE") {
            self.advance().and_then(|_| self.accept(if is_escape { "oj" } else { "" }))?;
            let inner = self.nested(2, Self::joined_tables)?;
            return self.expect(if is_escape { "}" } else { ")" }).map(|()| inner);
        }
        self.tables += 1;
        if self.tables > MOST_TABLES {
            return Err(Error::new(
                ace::AE_SQL_RECURSION_TOO_DEEP,
                format!("A select joins more than {MOST_TABLES} tables"),
            )
            .at(self.token.at));
        }
        if self.following.is("EXECUTE") && self.accept("(")? {
            let call = self.nested(SUBQUERY_LEVELS, Self::procedure_call)?;
            let alias = self.expect(")").and_then(|()| self.alias())?.unwrap_or(call.name);
            return Ok(self.arena.alloc(From::Call { call, alias }));
        }
        if self.token.is("(") {
            let query = self.subquery()?;
            let alias = self.alias()?.ok_or_else(|| {
                Error::new(ace::AE_SQL_BAD_TABLE_NAME, "A derived table needs an alias").at(self.token.at)
            })?;
            return Ok(self.arena.alloc(From::Derived { query, alias }));
        }
        let name = self.table_name()?;
        Ok(self.arena.alloc(From::Table { name, alias: self.alias()? }))
    }

    /// Dotted parts make one name: `system.iota`, or `orders.dbf`.
    pub(super) fn table_name(&mut self) -> Result<Name<'a>> {
        let mut name = self.name("a table")?;
        let mut text = Vec::from_iter_in(name.text.iter().copied(), self.arena);
        while self.accept(".")? {
            if !matches!(self.token.class, Class::Word | Class::Quoted) {
                return Err(self.expected("a table or an extension"));
            }
            text.push(b'.');
            text.extend_from_slice(self.advance()?.text);
        }
        name.text = text.into_bump_slice();
        Ok(name)
    }
}
