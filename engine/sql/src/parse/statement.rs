//! The grammar of the statements that work on tables.

use apace_value::Result;

use super::Parser;
use crate::syntax::{Statement, TypeName};

impl<'a> Parser<'a> {
    pub(super) fn statement(&mut self) -> Result<&'a Statement<'a>> {
        self.tables = 0;
        let statement = match () {
            () if self.token.is("SELECT") => Statement::Query(self.query()?),
            () => return Err(self.expected("a statement")),
        };
        Ok(self.arena.alloc(statement))
    }

    pub(super) fn type_name(&mut self) -> Result<TypeName<'a>> {
        let name = self.name("a type")?;
        if !self.accept("(")? {
            return Ok(TypeName { name, arguments: &[] });
        }
        let arguments = self.list(Self::count)?;
        self.expect(")").map(|()| TypeName { name, arguments })
    }
}
