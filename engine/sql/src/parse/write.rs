//! The grammar of the statements that change rows, and of procedure calls.

use apace_value::{Error, Result, ace};

use super::Parser;
use crate::syntax::{Call, Change, Expr, Insert, Merge, Name, NewRows, Setting, Write};

impl<'a> Parser<'a> {
    pub(super) fn insert(&mut self) -> Result<Write<'a>> {
        self.expect("INTO")?;
        Ok(Write::Insert(self.table_name()?, self.new_rows()?))
    }

    pub(super) fn update(&mut self) -> Result<Write<'a>> {
        let (table, change) = (self.table_name()?, self.change()?);
        let from = if self.accept("FROM")? { Some(self.from()?) } else { None };
        Ok(Write::Update { table, change, from, filter: self.clause("WHERE")? })
    }

    pub(super) fn delete(&mut self) -> Result<Write<'a>> {
        self.expect("FROM")?;
        let (table, change) = (self.table_name()?, Change { is_deleted: Some(true), settings: &[] });
        Ok(Write::Update { table, change, from: None, filter: self.clause("WHERE")? })
    }

    pub(super) fn merge(&mut self) -> Result<Write<'a>> {
        self.accept("INTO")?;
        let table = self.table_name()?;
        let alias = if self.token.is("USING") { None } else { self.alias()? };
        let source = if self.accept("USING")? { Some(self.table()?) } else { None };
        let on = self.clause("ON")?.ok_or_else(|| self.expected("ON"))?;
        let (mut matched, mut unmatched) = (None, None);
        while self.accept("WHEN")? {
            if unmatched.is_none() && self.accept("NOT")? {
                self.expect_all(&["MATCHED", "THEN", "INSERT"])?;
                unmatched = Some(self.new_rows()?);
            } else if matched.is_none() {
                self.expect_all(&["MATCHED", "THEN", "UPDATE"])?;
                matched = Some(self.change()?);
            } else {
                return Err(self.expected("at most one WHEN MATCHED and one WHEN NOT MATCHED"));
            }
        }
        if matched.is_none() && unmatched.is_none() {
            return Err(self.expected("WHEN"));
        }
        Ok(Write::Merge(Merge { table, alias, source, on, matched, unmatched }))
    }

    pub(super) fn procedure_call(&mut self) -> Result<Call<'a>> {
        self.expect_all(&["EXECUTE", "PROCEDURE"])?;
        let name = self.name("a procedure")?;
        self.expect("(")?;
        let arguments = if self.token.is(")") { &[] } else { self.list(Self::expr)? };
        self.expect(")").map(|()| Call { name, arguments })
    }

    pub(super) fn expect_all(&mut self, words: &[&str]) -> Result<()> {
        words.iter().try_for_each(|word| self.expect(word))
    }

    /// A list in parentheses.
    pub(super) fn enclosed<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        self.expect("(")?;
        let items = self.list(item)?;
        self.expect(")").map(|()| items)
    }

    fn new_rows(&mut self) -> Result<Insert<'a>> {
        let is_deleted = self.accept("WITH")? && self.expect("DELETE").map(|()| true)?;
        let has_columns = self.token.is("(") && !self.following.is("SELECT");
        let columns = if has_columns { self.enclosed(|parser| Ok(parser.column_name()?.1))? } else { &[] };
        let rows = if !has_columns && self.accept("DEFAULT")? {
            self.expect("VALUES").map(|()| NewRows::Default)?
        } else if self.accept("VALUES")? {
            NewRows::Values(self.list(|parser| parser.enclosed(Self::value_or_default))?)
        } else {
            let query = if self.token.is("(") { self.subquery()? } else { &*self.arena.alloc(self.query()?) };
            if let [first, ..] = query.order {
                return Err(Error::new(ace::AE_SQL_UNEXPECTED_TOKEN, "INSERT takes no ORDER BY").at(first.expr.at));
            }
            NewRows::Query(query)
        };
        Ok(Insert { is_deleted, columns, rows })
    }

    fn value_or_default(&mut self) -> Result<Option<Expr<'a>>> {
        self.tables = 0;
        if self.accept("DEFAULT")? { Ok(None) } else { self.expr().map(Some) }
    }

    fn change(&mut self) -> Result<Change<'a>> {
        let is_deleted = match self.accept("WITH")? {
            true if self.accept("RECALL")? => Some(false),
            true => self.expect("DELETE").map(|()| Some(true))?,
            false => None,
        };
        self.expect("SET")?;
        let settings = self.list(|parser| {
            let (table, column) = parser.column_name()?;
            parser.expect("=")?;
            if parser.token.is("DEFAULT") {
                return Err(parser.expected("a value"));
            }
            Ok(Setting { table, column, value: parser.expr()? })
        })?;
        Ok(Change { is_deleted, settings })
    }

    /// With its table, if that is given.
    fn column_name(&mut self) -> Result<(Option<Name<'a>>, Name<'a>)> {
        let first = self.name("a column")?;
        Ok(if self.accept(".")? { (Some(first), self.name("a column")?) } else { (None, first) })
    }
}
