//! The grammar of GRANT, REVOKE and CREATE DATABASE.

use apace_table::{Grant, NewDatabase, Privilege};
use apace_value::{Result, ace};

use super::{Class, Parser};
use crate::syntax::Write;

const ON_COLUMNS: [(&str, u32); 3] = [
    ("SELECT", ace::ADS_PERMISSION_READ),
    ("UPDATE", ace::ADS_PERMISSION_UPDATE),
    ("INSERT", ace::ADS_PERMISSION_INSERT),
];
const ON_OBJECTS: [(&str, u32); 7] = [
    ("DELETE", ace::ADS_PERMISSION_DELETE),
    ("EXECUTE", ace::ADS_PERMISSION_EXECUTE),
    ("ACCESS", ace::ADS_PERMISSION_LINK_ACCESS),
    ("ALTER", ace::ADS_PERMISSION_ALTER),
    ("DROP", ace::ADS_PERMISSION_DROP),
    ("INHERIT", ace::ADS_PERMISSION_INHERIT),
    ("ALL", ace::ADS_PERMISSION_ALL),
];
const CREATABLE: [(&str, u32); 9] = [
    ("TABLE", ace::ADS_DD_TABLE_OBJECT),
    ("VIEW", ace::ADS_DD_VIEW_OBJECT),
    ("USER", ace::ADS_DD_USER_OBJECT),
    ("PROCEDURE", ace::ADS_DD_PROCEDURE_OBJECT),
    ("FUNCTION", ace::ADS_DD_FUNCTION_OBJECT),
    ("PACKAGE", ace::ADS_DD_PACKAGE_OBJECT),
    ("LINK", ace::ADS_DD_LINK_OBJECT),
    ("PUBLICATION", ace::ADS_DD_PUBLICATION_OBJECT),
    ("SUBSCRIPTION", ace::ADS_DD_SUBSCRIPTION_OBJECT),
];

impl<'a> Parser<'a> {
    pub(super) fn grant(&mut self, is_revoke: bool) -> Result<Write<'a>> {
        let takes_option = is_revoke && self.accept("GRANT")? && self.expect_all(&["OPTION", "FOR"]).map(|()| true)?;
        let privileges = self.list(Self::privilege)?;
        let is_database_wide = privileges[0].1;
        if privileges.iter().any(|privilege| privilege.1 != is_database_wide) {
            return Err(self.expected("rights on one object, or rights in the database, not both"));
        }
        let object =
            if is_database_wide { None } else { Some(self.expect("ON").and_then(|()| self.name("an object"))?.text) };
        self.expect(if is_revoke { "FROM" } else { "TO" })?;
        let grantee = self.name("a user or group")?.text;
        let gives_option = !is_revoke && self.accept("WITH")? && self.expect("GRANT").map(|()| true)?;
        let privileges = self.arena.alloc_slice_fill_iter(privileges.iter().map(|privilege| privilege.0));
        Ok(Write::Grant(Grant {
            is_revoke,
            concerns_option: takes_option || gives_option,
            privileges,
            object,
            grantee,
        }))
    }

    /// With whether it is one in the whole database.
    fn privilege(&mut self) -> Result<(Privilege<'a>, bool)> {
        let plain = |bits| Privilege { bits, column: None, creates: None };
        let inherits = self.following.is("CREATE") && self.accept("INHERIT")?;
        if self.accept("CREATE")? {
            let kind = self.look_up(&CREATABLE).ok_or_else(|| self.expected("a kind of object"))?;
            let is_group = self.advance()?.is("USER") && self.accept("GROUP")?;
            let bits = if inherits { ace::ADS_PERMISSION_INHERIT } else { ace::ADS_PERMISSION_CREATE };
            return Ok((
                Privilege { creates: Some(if is_group { ace::ADS_DD_USER_GROUP_OBJECT } else { kind }), ..plain(bits) },
                true,
            ));
        }
        if let Some(bits) = self.look_up(&ON_COLUMNS) {
            if !self.advance().and_then(|_| self.accept("("))? {
                return Ok((plain(bits), false));
            }
            let column = Some(self.name("a column")?.text);
            return self.expect(")").map(|()| (Privilege { column, ..plain(bits) }, false));
        }
        let bits = self.look_up(&ON_OBJECTS).ok_or_else(|| self.expected("a right"))?;
        let may_be_wide = matches!(bits, ace::ADS_PERMISSION_ALTER | ace::ADS_PERMISSION_INHERIT);
        self.advance()?;
        Ok((plain(bits), may_be_wide && self.accept("DATABASE")?))
    }

    pub(super) fn create_database(&mut self) -> Result<Write<'a>> {
        let mut new = NewDatabase { path: self.table_name()?.text, ..Default::default() };
        loop {
            match () {
                () if self.accept("PASSWORD")? => new.password = self.text_literal()?,
                () if self.accept("DESCRIPTION")? => new.description = self.text_literal()?,
                () if self.accept("ENCRYPT")? => {
                    new.is_encrypted |= !self.accept("FALSE")? && self.expect("TRUE").map(|()| true)?;
                }
                () if self.accept("ENCRYPTIONTYPE")? => new.is_encrypted |= !self.name("a cipher")?.is(b"RC4"),
                () if self.accept("DDPASSWORD")? => new.is_encrypted |= !self.text_literal()?.is_empty(),
                () => return Ok(Write::CreateDatabase(new)),
            }
        }
    }

    pub(super) fn text_literal(&mut self) -> Result<&'a [u8]> {
        if self.token.class == Class::Text {
            self.advance().map(|token| token.text)
        } else {
            Err(self.expected("text in quotes"))
        }
    }
}
