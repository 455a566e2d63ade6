//! The grammar of CREATE, ALTER and DROP.

use apace_value::{Error, Result, ace};
use bumpalo::collections::Vec;

use super::Parser;
use crate::syntax::{ColumnDesign, Index, Name, Part, Write};

const DICTIONARY_OBJECTS: [&str; 6] = ["VIEW", "PROCEDURE", "FUNCTION", "TRIGGER", "PACKAGE", "DATABASE"];

impl<'a> Parser<'a> {
    pub(super) fn create(&mut self) -> Result<Write<'a>> {
        self.refuse_dictionary_object()?;
        if !self.accept("TABLE")? {
            return self.create_index();
        }
        let (table, mut parts) = (self.table_name()?, Vec::new_in(self.arena));
        self.enclosed(|parser| parser.column_or_key(None, &mut parts))?;
        loop {
            match () {
                () if self.accept("AS")? => self.expect_all(&["FREE", "TABLE"])?,
                () if self.accept("IGNORE")? => self.expect("TRANSACTIONS")?,
                () if self.accept("MEMOBLOCKSIZE")? => parts.push(Part::MemoSize(self.count()?)),
                () if self.token.is("IN") => return Err(self.needs_dictionary("IN DATABASE")),
                () => return Ok(Write::CreateTable(table, parts.into_bump_slice())),
            }
        }
    }

    pub(super) fn alter(&mut self) -> Result<Write<'a>> {
        self.refuse_dictionary_object()?;
        self.expect("TABLE")?;
        let (table, mut parts) = (self.table_name()?, Vec::new_in(self.arena));
        loop {
            match () {
                () if self.accept("ADD")? => {
                    self.accept("COLUMN")?;
                    self.column_or_key(None, &mut parts)?;
                }
                () if self.accept("ALTER")? => {
                    let old = self.accept("COLUMN").and_then(|_| self.name("a column"))?;
                    if self.token.is("DROP") {
                        return Err(self.needs_dictionary("A constraint or default"));
                    }
                    self.column_or_key(Some(old), &mut parts)?;
                }
                () if self.accept("DROP")? => parts.push(self.dropped_part()?),
                () if self.accept("MEMOBLOCKSIZE")? => parts.push(Part::MemoSize(self.count()?)),
                () if parts.is_empty() => return Err(self.expected("ADD, ALTER or DROP")),
                () => return Ok(Write::AlterTable(table, parts.into_bump_slice())),
            }
        }
    }

    pub(super) fn drop_object(&mut self) -> Result<Write<'a>> {
        self.refuse_dictionary_object()?;
        if self.accept("INDEX")? {
            let table = self.name("a table")?;
            return Ok(Write::DropIndex { table, index: self.expect(".").and_then(|()| self.name("an index"))? });
        }
        let table = self.expect("TABLE").and_then(|()| self.table_name())?;
        if self.token.is("FROM") { Err(self.needs_dictionary("FROM DATABASE")) } else { Ok(Write::DropTable(table)) }
    }

    fn create_index(&mut self) -> Result<Write<'a>> {
        let is_unique = self.accept("UNIQUE")?;
        let name = self.expect("INDEX").and_then(|()| self.name("an index"))?;
        let table = self.expect("ON").and_then(|()| self.table_name())?;
        let columns =
            self.enclosed(|parser| Ok((parser.name("a column")?, !parser.accept("ASC")? && parser.accept("DESC")?)))?;
        let mut index = Index { name, columns, is_unique, is_candidate: false, page_size: 0 };
        loop {
            match () {
                () if self.accept("CANDIDATE")? => index.is_candidate = true,
                () if self.accept("PAGESIZE")? => index.page_size = self.count()?.try_into().unwrap_or(u32::MAX),
                () if self.token.is("IN") => {
                    self.expect_all(&["IN", "FILE"]).and_then(|()| self.table_name())?;
                    return Err(Error::new(ace::AE_FREE_TABLE, "IN FILE needs a data dictionary. Use sp_CreateIndex."));
                }
                () if self.token.is("CONTENT") => {
                    return Err(Error::new(ace::AE_NOT_IMPLEMENTED, "A full text index.").at(self.token.at));
                }
                () => return Ok(Write::CreateIndex(table, index)),
            }
        }
    }

    fn dropped_part(&mut self) -> Result<Part<'a>> {
        if self.is_at_primary_key() {
            return self.expect_all(&["PRIMARY", "KEY"]).map(|()| Part::DropPrimaryKey(None));
        }
        if self.accept("CONSTRAINT")? {
            return self.name("a constraint").map(Some).map(Part::DropPrimaryKey);
        }
        self.accept("COLUMN").and_then(|_| self.name("a column")).map(Part::DropColumn)
    }

    fn is_at_primary_key(&self) -> bool {
        self.token.is("PRIMARY") && self.following.is("KEY")
    }

    /// `[CONSTRAINT name] PRIMARY KEY`, if that comes next.
    fn primary_key(&mut self) -> Result<Option<Option<Name<'a>>>> {
        let is_named = self.token.is("CONSTRAINT") && self.lexer.clone().next()?.is("PRIMARY");
        let name = if is_named { Some(self.advance().and_then(|_| self.name("a constraint"))?) } else { None };
        if !is_named && !self.is_at_primary_key() {
            return Ok(None);
        }
        self.expect_all(&["PRIMARY", "KEY"]).map(|()| Some(name))
    }

    fn column_or_key(&mut self, old: Option<Name<'a>>, parts: &mut Vec<'a, Part<'a>>) -> Result<()> {
        if let Some(key) = self.primary_key()? {
            parts.push(Part::PrimaryKey(key, self.enclosed(|parser| parser.name("a column"))?));
            return Ok(());
        }
        let (name, ty) = (self.name("a column")?, self.type_name()?);
        let mut column = ColumnDesign { name, ty, is_nullable: None, is_binary: false, position: None };
        loop {
            match () {
                () if self.accept("NULL")? => column.is_nullable = Some(true),
                () if self.accept("NOT")? => column.is_nullable = self.expect("NULL").map(|()| Some(false))?,
                () if self.accept("NOCPTRANS")? => column.is_binary = true,
                () if self.accept("POSITION")? => column.position = Some(self.count()?),
                () if let Some(key) = self.primary_key()? => {
                    parts.push(Part::PrimaryKey(key, self.arena.alloc([name])))
                }
                () if self.token.is("CONSTRAINT") || self.token.is("DEFAULT") => {
                    return Err(self.needs_dictionary("A constraint or default"));
                }
                () => break,
            }
        }
        parts.push(Part::Column(old, column));
        Ok(())
    }

    fn refuse_dictionary_object(&self) -> Result<()> {
        match DICTIONARY_OBJECTS.iter().find(|word| self.token.is(word)) {
            Some(word) => Err(Error::new(ace::AE_NOT_IMPLEMENTED, format!("A {word} belongs to a data dictionary."))
                .at(self.token.at)),
            None => Ok(()),
        }
    }

    fn needs_dictionary(&self, what: &str) -> Error {
        Error::new(ace::AE_INVALID_CONSTRAINT, format!("{what} needs a data dictionary")).at(self.token.at)
    }
}
