//! The grammar of the statements that work on tables.

use apace_value::Result;

use super::Parser;
use crate::syntax::{Statement, TypeName, Write};

impl<'a> Parser<'a> {
    pub(super) fn statement(&mut self) -> Result<&'a Statement<'a>> {
        self.tables = 0;
        let statement = match () {
            () if self.token.is("SELECT") => match self.query_into()? {
                query if let Some(table) = query.selects[0].into => Statement::Write(Write::SelectInto(table, query)),
                query => Statement::Query(query),
            },
            () if self.token.is("EXECUTE") => Statement::Call(self.procedure_call()?),
            () if self.accept("INSERT")? => Statement::Write(self.insert()?),
            () if self.accept("UPDATE")? => Statement::Write(self.update()?),
            () if self.accept("DELETE")? => Statement::Write(self.delete()?),
            () if self.accept("MERGE")? => Statement::Write(self.merge()?),
            () if self.accept("CREATE")? => Statement::Write(self.create()?),
            () if self.accept("ALTER")? => Statement::Write(self.alter()?),
            () if self.accept("DROP")? => Statement::Write(self.drop_object()?),
            () if self.accept("GRANT")? => Statement::Write(self.grant(false)?),
            () if self.accept("REVOKE")? => Statement::Write(self.grant(true)?),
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
