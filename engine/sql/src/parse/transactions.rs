//! The transaction statements.

use apace_table::{Autocommit, Control};
use apace_value::Result;

use super::Parser;

impl<'a> Parser<'a> {
    pub(super) fn control(&mut self) -> Result<Option<Control<'a>>> {
        Ok(Some(match () {
            () if self.token.is("SET") && self.following.is("TRANSACTION") => {
                self.advance().and_then(|_| self.advance())?;
                Control::Set(self.autocommit()?)
            }
            () if self.accept("BEGIN")? => {
                if !self.accept("TRAN")? {
                    self.expect("TRANSACTION")?;
                }
                Control::Begin
            }
            () if self.accept("COMMIT")? => self.accept("WORK").map(|_| Control::Commit)?,
            () if self.accept("ROLLBACK")? => {
                self.accept("WORK")?;
                let has_savepoint = self.accept("TO")?;
                let name = has_savepoint.then(|| self.expect("SAVEPOINT").and_then(|()| self.name("a savepoint")));
                Control::Rollback(name.transpose()?.map(|name| name.text))
            }
            () if self.accept("SAVEPOINT")? => Control::Savepoint(self.name("a savepoint")?.text),
            () => return Ok(None),
        }))
    }

    fn autocommit(&mut self) -> Result<Autocommit> {
        match () {
            () if self.accept("AUTOCOMMIT_ON")? => Ok(Autocommit::On),
            () if self.accept("AUTOCOMMIT_OFF")? => Ok(Autocommit::Off),
            () if self.accept("EXPLICIT")? => Ok(Autocommit::Explicit),
            () => Err(self.expected("AUTOCOMMIT_ON, AUTOCOMMIT_OFF or EXPLICIT")),
        }
    }
}
