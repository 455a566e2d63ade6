//! The grammar of CREATE, ALTER and DROP.

use apace_table::{ColumnRule, Placement};
use apace_value::{Error, Result, ace};
use bumpalo::collections::Vec;

use super::Parser;
use crate::syntax::{ColumnDesign, Index, Name, Part, Write};

impl<'a> Parser<'a> {
    pub(super) fn create(&mut self) -> Result<Write<'a>> {
        if self.is_at_routine() {
            return self.define_routine(false);
        }
        if self.accept("DATABASE")? {
            return self.create_database();
        }
        if !self.accept("TABLE")? {
            return self.create_index();
        }
        let (table, mut parts) = (self.table_name()?, Vec::new_in(self.arena));
        self.enclosed(|parser| parser.column_or_key(None, &mut parts))?;
        loop {
            match () {
                () if self.accept("AS")? => {
                    parts.push(self.expect_all(&["FREE", "TABLE"]).map(|()| Part::Place(Placement::Free))?)
                }
                () if self.accept("IGNORE")? => {
                    parts.push(self.expect("TRANSACTIONS").map(|()| Part::TransactionFree)?)
                }
                () if self.accept("MEMOBLOCKSIZE")? => parts.push(Part::MemoSize(self.count()?)),
                () if self.accept("IN")? => {
                    parts.push(self.expect("DATABASE").map(|()| Part::Place(Placement::InDatabase))?)
                }
                () => return Ok(Write::CreateTable(table, parts.into_bump_slice())),
            }
        }
    }

    pub(super) fn alter(&mut self) -> Result<Write<'a>> {
        if self.is_at_routine() {
            return self.define_routine(true);
        }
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
                    match self.accept("DROP")? {
                        true => parts.push(Part::Rule(ColumnRule {
                            column: old.text,
                            property: self.rule_kind()?,
                            value: None,
                        })),
                        false => self.column_or_key(Some(old), &mut parts)?,
                    }
                }
                () if self.accept("DROP")? => parts.push(self.dropped_part()?),
                () if self.accept("MEMOBLOCKSIZE")? => parts.push(Part::MemoSize(self.count()?)),
                () if parts.is_empty() => return Err(self.expected("ADD, ALTER or DROP")),
                () => return Ok(Write::AlterTable(table, parts.into_bump_slice())),
            }
        }
    }

    pub(super) fn drop_object(&mut self) -> Result<Write<'a>> {
        if self.is_at_routine() {
            return self.drop_routine();
        }
        if self.accept("INDEX")? {
            let table = self.name("a table")?;
            return Ok(Write::DropIndex { table, index: self.expect(".").and_then(|()| self.name("an index"))? });
        }
        let table = self.expect("TABLE").and_then(|()| self.table_name())?;
        if !self.accept("FROM")? {
            return Ok(Write::DropTable(table));
        }
        self.expect("DATABASE")?;
        Ok(Write::RemoveTable(table, !self.accept("NO_DELETE")?))
    }

    fn create_index(&mut self) -> Result<Write<'a>> {
        let is_unique = self.accept("UNIQUE")?;
        let name = self.expect("INDEX").and_then(|()| self.name("an index"))?;
        let table = self.expect("ON").and_then(|()| self.table_name())?;
        let columns =
            self.enclosed(|parser| Ok((parser.name("a column")?, !parser.accept("ASC")? && parser.accept("DESC")?)))?;
        let mut index =
            Index { name, columns, is_unique, is_candidate: false, file: None, omits_deleted: false, page_size: 0 };
        loop {
            match () {
                () if self.accept("CANDIDATE")? => index.is_candidate = true,
                () if self.accept("NOTDELETED")? => index.omits_deleted = true,
                () if self.accept("PAGESIZE")? => index.page_size = self.count()?.try_into().unwrap_or(u32::MAX),
                () if self.accept("IN")? => index.file = Some(self.expect("FILE").and_then(|()| self.table_name())?),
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
            if self.is_at_primary_key() {
                return self.dropped_part();
            }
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
                () if self.accept("CONSTRAINT")? || self.token.is("DEFAULT") => {
                    let property = self.rule_kind()?;
                    let value = if property == ace::ADS_DD_FIELD_CAN_NULL { &[] } else { self.text_literal()? };
                    parts.push(Part::Rule(ColumnRule { column: name.text, property, value: Some(value) }));
                }
                () => break,
            }
        }
        parts.push(Part::Column(old, column));
        Ok(())
    }

    /// The property of a column that these words name.
    fn rule_kind(&mut self) -> Result<u32> {
        match () {
            () if self.accept("DEFAULT")? => Ok(ace::ADS_DD_FIELD_DEFAULT_VALUE),
            () if self.accept("MINIMUM")? => Ok(ace::ADS_DD_FIELD_MIN_VALUE),
            () if self.accept("MAXIMUM")? => Ok(ace::ADS_DD_FIELD_MAX_VALUE),
            () if self.accept("NOT")? => self.expect("NULL").map(|()| ace::ADS_DD_FIELD_CAN_NULL),
            () if self.accept("ERROR")? => self.expect("MESSAGE").map(|()| ace::ADS_DD_FIELD_VALIDATION_MSG),
            () => Err(self.expected("NOT NULL, MINIMUM, MAXIMUM, ERROR MESSAGE or DEFAULT")),
        }
    }
}
