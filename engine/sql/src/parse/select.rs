//! The grammar of queries.

use apace_value::Result;
use bumpalo::collections::Vec;

use super::{Class, Parser};
use crate::syntax::{Expr, Item, Limit, Name, OrderItem, Query, Select};

/// A subquery takes as much stack as this many levels of an expression.
pub const SUBQUERY_LEVELS: usize = 5;

impl<'a> Parser<'a> {
    pub(super) fn query(&mut self) -> Result<Query<'a>> {
        self.query_of(false)
    }

    /// Its first select may have an INTO clause.
    pub(super) fn query_into(&mut self) -> Result<Query<'a>> {
        self.query_of(true)
    }

    fn query_of(&mut self, takes_into: bool) -> Result<Query<'a>> {
        let mut selects = Vec::new_in(self.arena);
        let mut distinct_selects = 0;
        let (tables_before, mut most_tables) = (self.tables, 0);
        selects.push(self.select(takes_into)?);
        while self.accept("UNION")? {
            most_tables = most_tables.max(std::mem::replace(&mut self.tables, tables_before));
            if !self.accept("ALL")? {
                distinct_selects = selects.len() + 1;
            }
            selects.push(self.select(false)?);
        }
        self.tables = self.tables.max(most_tables);
        let order =
            if self.accept("ORDER")? { self.expect("BY").and_then(|()| self.list(Self::order_item))? } else { &[] };
        Ok(Query { selects: selects.into_bump_slice(), distinct_selects, order, limit: self.limit()? })
    }

    fn select(&mut self, takes_into: bool) -> Result<Select<'a>> {
        let at = self.token.at;
        self.expect("SELECT")?;
        let is_static = self.token.is("{") && self.following.is("static");
        if is_static {
            ["{", "static", "}"].into_iter().try_for_each(|word| self.expect(word))?;
        }
        let top = self.top()?;
        let is_distinct = !self.accept("ALL")? && self.accept("DISTINCT")?;
        let top = if top.is_none() { self.top()? } else { top };
        let items = self.list(Self::item)?;
        let into = if takes_into && self.accept("INTO")? { Some(self.table_name()?) } else { None };
        let from = if self.accept("FROM")? { Some(self.from()?) } else { None };
        let filter = self.clause("WHERE")?;
        let group = if self.accept("GROUP")? { self.expect("BY").and_then(|()| self.list(Self::expr))? } else { &[] };
        Ok(Select { at, is_static, top, is_distinct, items, into, from, filter, group, having: self.clause("HAVING")? })
    }

    pub(super) fn clause(&mut self, keyword: &str) -> Result<Option<&'a Expr<'a>>> {
        Ok(if self.accept(keyword)? { Some(self.arena.alloc(self.expr()?)) } else { None })
    }

    /// TOP and LIMIT are not reserved: only a number after them makes them keywords.
    fn is_at_counted(&self, keyword: &str) -> bool {
        self.token.is(keyword) && self.following.class == Class::Number
    }

    pub(super) fn count(&mut self) -> Result<u64> {
        if self.token.class != Class::Number || !self.token.text.iter().all(u8::is_ascii_digit) {
            return Err(self.expected("a whole number"));
        }
        Ok(self
            .advance()?
            .text
            .iter()
            .fold(0u64, |count, digit| count.saturating_mul(10).saturating_add((digit - b'0').into())))
    }

    fn top(&mut self) -> Result<Option<Limit>> {
        if !self.is_at_counted("TOP") {
            return Ok(None);
        }
        let take = self.advance().and_then(|_| self.count())?;
        if self.accept("PERCENT")? {
            return Ok(Some(Limit::Percent(take)));
        }
        let has_start = self.token.is("START") && self.following.is("AT");
        let start =
            if has_start { self.advance().and_then(|_| self.advance()).and_then(|_| self.count())? } else { 1 };
        Ok(Some(Limit::Rows { skip: start.saturating_sub(1), take }))
    }

    fn limit(&mut self) -> Result<Option<Limit>> {
        if !self.accept("LIMIT")? {
            return Ok(None);
        }
        let take = self.count()?;
        Ok(Some(Limit::Rows { take, skip: if self.accept("OFFSET")? { self.count()? } else { 0 } }))
    }

    fn item(&mut self) -> Result<Item<'a>> {
        let at = self.token.at;
        if self.accept("*")? {
            return Ok(Item::Star { table: None, at });
        }
        if self.token.is_name() && self.following.is(".") && self.lexer.clone().next()?.is("*") {
            let table = self.name("a table")?;
            [".", "*"].into_iter().try_for_each(|symbol| self.expect(symbol))?;
            return Ok(Item::Star { table: Some(table), at });
        }
        Ok(Item::Expr { expr: self.arena.alloc(self.expr()?), alias: self.alias()? })
    }

    pub(super) fn alias(&mut self) -> Result<Option<Name<'a>>> {
        let has_alias = self.accept("AS")?
            || self.token.is_name()
                && !self.is_at_counted("LIMIT")
                && !(self.token.is("CROSS") && self.following.is("JOIN"));
        has_alias.then(|| self.name("an alias")).transpose()
    }

    /// In parentheses.
    pub(super) fn subquery(&mut self) -> Result<&'a Query<'a>> {
        self.expect("(")?;
        let query = self.nested(SUBQUERY_LEVELS, Self::query)?;
        self.expect(")")?;
        Ok(self.arena.alloc(query))
    }

    fn order_item(&mut self) -> Result<OrderItem<'a>> {
        Ok(OrderItem { expr: self.expr()?, descending: !self.accept("ASC")? && self.accept("DESC")? })
    }
}
