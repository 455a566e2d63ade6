//! The grammar of scripts. The whole text is parsed before any of it runs.

use apace_value::{Error, Result, ace};
use bumpalo::collections::Vec;

use super::{Body, Class, Parser};
use crate::syntax::{Action, Block, Condition, Declared, Name, Script, Statement, Step};

/// A block takes as much stack as this many levels of an expression.
const BLOCK_LEVELS: usize = 2;
const BLOCK_ENDS: [&str; 8] = ["END", "ENDIF", "ENDWHILE", "ENDTRY", "ELSE", "ELSEIF", "CATCH", "FINALLY"];

/// What surrounds a step.
#[derive(Clone, Copy, Default)]
struct Within {
    a_loop: bool,
    a_catch: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn script(&mut self) -> Result<Script<'a>> {
        let shows_plan = self.token.is("SHOW") && self.following.is("PLAN");
        if shows_plan {
            ["SHOW", "PLAN", "FOR"].into_iter().try_for_each(|word| self.expect(word))?;
        }
        let script = self.declarations_and_steps()?;
        if self.token.class == Class::End {
            Ok(Script { shows_plan, ..script })
        } else {
            Err(self.expected("a statement"))
        }
    }

    pub(super) fn declarations_and_steps(&mut self) -> Result<Script<'a>> {
        let mut declarations = Vec::new_in(self.arena);
        while self.accept("DECLARE")? {
            declarations.extend_from_slice_copy(self.list(Self::declaration)?);
            self.expect(";")?;
        }
        self.has_declarations = !declarations.is_empty() || self.body != Body::Statement;
        let body = self.steps(Within::default())?;
        if body.is_empty() && declarations.is_empty() {
            return Err(self.expected("a statement"));
        }
        Ok(Script { shows_plan: false, declarations: declarations.into_bump_slice(), body, has_try: self.has_try })
    }

    fn declaration(&mut self) -> Result<(Name<'a>, Declared<'a>)> {
        let name = self.name("a variable")?;
        Ok((
            name,
            if self.accept("CURSOR")? {
                Declared::Cursor(self.cursor_statement()?)
            } else {
                Declared::Variable(self.type_name()?)
            },
        ))
    }

    fn cursor_statement(&mut self) -> Result<Option<&'a Statement<'a>>> {
        if !self.accept("AS")? {
            return Ok(None);
        }
        let gives_rows = self.token.is("SELECT") || self.token.is("EXECUTE") && self.following.is("PROCEDURE");
        if gives_rows { self.statement().map(Some) } else { Err(self.expected("SELECT or EXECUTE PROCEDURE")) }
    }

    pub(super) fn fault(&self, code: u32, detail: &str) -> Error {
        Error::new(code, detail).at(self.token.at)
    }

    fn steps(&mut self, within: Within) -> Result<Block<'a>> {
        let mut steps: Vec<Step> = Vec::new_in(self.arena);
        while self.token.class != Class::End && !BLOCK_ENDS.iter().any(|word| self.token.is(word)) {
            if steps.last().is_some_and(|step| {
                matches!(
                    step.action,
                    Action::Leave | Action::Continue | Action::Return(_) | Action::Raise(..) | Action::RaiseAgain
                )
            }) {
                return Err(self.fault(ace::AE_SQL_SCRIPT_FAILED, "This statement can never be reached"));
            }
            let at = self.token.at;
            let action = self.action(within)?;
            let end = if self.token.class == Class::End { self.text.len() } else { self.token.at };
            if !self.accept(";")? && self.token.class != Class::End {
                return Err(self.fault(ace::AE_SQL_UNEXPECTED_TOKEN, &format!("Unexpected {}", self.token.describe())));
            }
            steps.push(Step { action, at, text: self.text[at..end].trim_ascii_end() });
        }
        Ok(steps.into_bump_slice())
    }

    fn block(&mut self, within: Within) -> Result<Block<'a>> {
        self.nested(BLOCK_LEVELS, |parser| parser.steps(within))
    }

    /// `END`, `END IF` or `ENDIF`.
    fn end_of(&mut self, kind: &str) -> Result<()> {
        match () {
            () if self.accept("END")? => self.accept(kind).map(drop),
            () if self.token.class == Class::End => {
                Err(self.fault(ace::AE_SQL_SCRIPT_UNEXPECTED_END, &format!("The script ends before END {kind}")))
            }
            () => self.expect(&format!("END{kind}")),
        }
    }

    fn action(&mut self, within: Within) -> Result<Action<'a>> {
        let is_set = self.token.is("SET") && self.following.is_name() && self.lexer.clone().next()?.is("=");
        if self.has_declarations && (is_set && self.accept("SET")? || self.token.is_name() && self.following.is("=")) {
            let name = self.name("a variable")?;
            return self
                .expect("=")
                .and_then(|()| self.expr())
                .map(|value| Action::Assign(name, self.arena.alloc(value)));
        }
        let is_immediate = self.token.is("EXECUTE") && self.following.is("IMMEDIATE");
        match () {
            () if self.token.is("DECLARE") => Err(self.fault(ace::AE_SQL_BAD_DECLARE, "Declarations must come first")),
            () if (self.token.is("LEAVE") || self.token.is("CONTINUE")) && !within.a_loop => {
                Err(self.fault(ace::AE_SQL_SCRIPT_FAILED, "There is no loop around this"))
            }
            () if self.accept("LEAVE")? => Ok(Action::Leave),
            () if self.accept("CONTINUE")? => Ok(Action::Continue),
            () if self.accept("RETURN")? => match self.body {
                Body::Function => self.expr().map(|value| Action::Return(Some(self.arena.alloc(value)))),
                _ => Ok(Action::Return(None)),
            },
            () if self.accept("IF")? => self.branches(within),
            () if self.accept("WHILE")? => {
                let condition = self.script_condition("DO")?;
                let body = self.block(Within { a_loop: true, ..within })?;
                self.end_of("WHILE").map(|()| Action::While(condition, body))
            }
            () if self.accept("OPEN")? => Ok(Action::Open(self.name("a cursor")?, self.cursor_statement()?)),
            () if self.accept("FETCH")? => self.name("a cursor").map(Action::Fetch),
            () if self.accept("CLOSE")? => self.name("a cursor").map(Action::Close),
            () if self.accept("TRY")? => self.attempt(within),
            () if self.accept("RAISE")? => self.raise(within),
            () if is_immediate => self
                .advance()
                .and_then(|_| self.advance())
                .and_then(|_| self.expr())
                .map(|text| Action::ExecuteImmediate(self.arena.alloc(text))),
            () if let Some(control) = self.control()? => Ok(Action::Control(control)),
            () if self.accept("CACHE")? => {
                self.expect("PREPARE")?;
                if self.accept("ON")? || self.accept("OFF")? {
                    Ok(Action::Advice)
                } else {
                    self.expect("DEFAULT").map(|()| Action::Advice)
                }
            }
            () => self.statement().map(Action::Run),
        }
    }

    fn script_condition(&mut self, then: &str) -> Result<Condition<'a>> {
        let condition = if self.accept("FETCH")? {
            Condition::Fetches(self.name("a cursor")?)
        } else {
            Condition::Holds(self.arena.alloc(self.expr()?))
        };
        self.expect(then).map(|()| condition)
    }

    fn branches(&mut self, within: Within) -> Result<Action<'a>> {
        let mut branches = Vec::new_in(self.arena);
        while branches.is_empty() || self.accept("ELSEIF")? {
            branches.push((Some(self.script_condition("THEN")?), self.block(within)?));
        }
        if self.accept("ELSE")? {
            branches.push((None, self.block(within)?));
        }
        self.end_of("IF").map(|()| Action::If(branches.into_bump_slice()))
    }

    fn attempt(&mut self, within: Within) -> Result<Action<'a>> {
        self.has_try = true;
        let (body, mut catches) = (self.block(within)?, Vec::new_in(self.arena));
        while self.accept("CATCH")? {
            let class = if self.accept("ALL")? { None } else { Some(self.name("ALL or an exception")?) };
            catches.push((class, self.block(Within { a_catch: true, ..within })?));
        }
        let finally = match self.accept("FINALLY")? {
            true => self.block(within)?,
            false if catches.is_empty() && self.token.class != Class::End => {
                return Err(self.fault(ace::AE_SQL_SCRIPT_FAILED, "TRY needs a CATCH or a FINALLY"));
            }
            false => &[],
        };
        self.end_of("TRY").map(|()| Action::Try { body, catches: catches.into_bump_slice(), finally })
    }

    fn raise(&mut self, within: Within) -> Result<Action<'a>> {
        if !self.token.is_name() {
            return if within.a_catch {
                Ok(Action::RaiseAgain)
            } else {
                Err(self.fault(ace::AE_SQL_SCRIPT_FAILED, "Outside a CATCH, RAISE needs an exception"))
            };
        }
        let class = self.name("an exception")?;
        let code = self.expect("(").and_then(|()| self.expr())?;
        let text = self.expect(",").and_then(|()| self.expr())?;
        self.expect(")").map(|()| Action::Raise(class, self.arena.alloc([code, text])))
    }
}
