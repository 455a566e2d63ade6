//! Runs a script, step by step. Each statement is bound when it is reached, with the variables as constants.

mod stored;
mod variables;

use std::sync::atomic::Ordering;

use apace_columns::check_watch;
use apace_expr::{Type, Value};
use apace_table::{Catalog, Cursor, without_commits};
use apace_value::{Error, FieldType, Result, ace};
use bumpalo::Bump;

pub use self::stored::{Stored, check_assignments, forget_raised, run_stored};
use self::variables::{Entry, OpenCursor};
pub use self::variables::{Variables, assigned, current_row, declared_type, passed, zero};
use crate::bind::{self, Context};
use crate::statement::{self, Outcome};
use crate::syntax::{Action, Block, Condition, Declared, Expr, Name, Script, Statement, Step};
use crate::{Options, Parameter, explain, parse};

/// How deep EXECUTE IMMEDIATE may nest. Each level also takes from the nesting that its text may have.
const DEEPEST_IMMEDIATE: usize = 8;
const ENGINE_CLASS: &[u8] = b"ADS_SCRIPT_EXCEPTION";
const EXCEPTION_TEXT: Type = Type::sized(FieldType::Varchar, 1024);
const EXCEPTION_VARIABLES: [(&[u8], Type); 3] =
    [(b"__errclass", EXCEPTION_TEXT), (b"__errcode", Type::INTEGER), (b"__errtext", EXCEPTION_TEXT)];

#[derive(Clone)]
enum Exception {
    Engine(Error),
    Raised(Box<Raised>),
}

#[derive(Clone)]
struct Raised {
    class: Vec<u8>,
    code: i64,
    text: Vec<u8>,
    at: usize,
}

impl Raised {
    fn uncaught(&self) -> Error {
        let [class, text] = [&self.class, &self.text].map(|bytes| String::from_utf8_lossy(bytes));
        let detail = format!("The script raised an exception. {{[{class}] {} : {text}}}", self.code);
        Error::new(ace::AE_SQL_UNCAUGHT_RAISE, detail).at(self.at)
    }
}

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Onward,
    Leave,
    Continue,
    Return,
}

type Ended = std::result::Result<Flow, Exception>;

struct Run<'a> {
    catalog: &'a dyn Catalog,
    options: &'a Options,
    script: &'a Script<'a>,
    variables: Variables,
    cursor: Option<Cursor>,
    /// The exception of the CATCH that is running.
    caught: Option<Exception>,
    /// The blocks and the EXECUTE IMMEDIATEs around the current step.
    blocks: usize,
    immediates: usize,
    /// The type of a function, and the value of its RETURN.
    returns: Option<Type>,
    returned: Value<'static>,
}

pub fn verify(text: &[u8], catalog: &dyn Catalog, options: &Options) -> Result<()> {
    let arena = Bump::new();
    let script = parse::parse(text, &arena, 0)?;
    // A later step may name what an earlier one makes.
    match script.body {
        [Step { action: Action::Run(only), .. }] => {
            statement::verify(only, &Context { catalog, options, variables: &declare(&script)? })
        }
        _ => declare(&script).map(drop),
    }
}

pub fn run(text: &[u8], parameters: &[Option<Parameter>], catalog: &dyn Catalog, options: &Options) -> Result<Outcome> {
    if let Some(unset) = parameters.iter().position(Option::is_none) {
        return Err(Error::new(ace::AE_SQL_PARAMETER_NOT_SET, format!("Parameter {} has no value", unset + 1)));
    }
    run_text(text, parameters, catalog, options, 0, 0).map_err(|exception| match exception {
        Exception::Engine(error) => error,
        Exception::Raised(raised) => raised.uncaught(),
    })
}

fn run_text(
    text: &[u8],
    parameters: &[Option<Parameter>],
    catalog: &dyn Catalog,
    options: &Options,
    blocks: usize,
    immediates: usize,
) -> std::result::Result<Outcome, Exception> {
    let arena = Bump::new();
    let script = parse::parse(text, &arena, 2 * blocks)?;
    let mut variables = declare(&script)?;
    variables.parameters = Some(parameters.to_vec());
    let mut run = Run { blocks, immediates, ..Run::new(catalog, options, &script, variables) };
    if script.shows_plan {
        return Ok(Outcome { cursor: Some(explain::show_plan(script.body, &run.context())?), changed: None });
    }
    run.block(script.body)?;
    Ok(Outcome { cursor: run.cursor, changed: run.variables.changed })
}

pub fn declare(script: &Script) -> Result<Variables> {
    let mut variables = Variables::default();
    for &(name, declared) in script.declarations {
        let entry = if let Declared::Variable(ty) = declared {
            Entry::Scalar(declared_type(ty)?, Value::Null)
        } else {
            Entry::Cursor(None)
        };
        variables.declare(name, entry)?;
    }
    for (text, ty) in EXCEPTION_VARIABLES.into_iter().filter(|_| script.has_try) {
        variables.declare(Name { text, at: 0 }, Entry::Scalar(Some(ty), Value::Null))?;
    }
    Ok(variables)
}

impl<'a> Run<'a> {
    fn new(catalog: &'a dyn Catalog, options: &'a Options, script: &'a Script<'a>, variables: Variables) -> Self {
        let (cursor, caught, blocks, immediates, returns) = Default::default();
        Self { catalog, options, script, variables, cursor, caught, blocks, immediates, returns, returned: Value::Null }
    }

    fn context(&self) -> Context<'_> {
        Context { catalog: self.catalog, options: self.options, variables: &self.variables }
    }

    fn count(&mut self, changed: Option<u32>) {
        self.variables.changed = changed
            .map(|changed| changed.saturating_add(self.variables.changed.unwrap_or(0)))
            .or(self.variables.changed);
    }

    fn statement(&mut self, statement: &Statement) -> Result<Option<Cursor>> {
        let outcome = without_commits(|| statement::run(statement, &self.context()))?;
        self.count(outcome.changed);
        // The vendor's engine adds the -1 of a procedure that counts nothing.
        if let (Statement::Call(_), None, None) = (statement, &outcome.cursor, outcome.changed) {
            self.variables.changed = self.variables.changed.map(|changed| changed.saturating_sub(1));
        }
        Ok(outcome.cursor)
    }

    fn block(&mut self, block: Block) -> Ended {
        self.blocks += 1;
        let mut ended = check_watch().map(|()| Flow::Onward).map_err(Exception::from);
        for step in block {
            if !matches!(ended, Ok(Flow::Onward)) {
                break;
            }
            // An open cursor would keep its table from the steps that follow.
            self.cursor = None;
            ended = self.action(&step.action, step.at);
            let by_functions = self.variables.changed_by_functions.swap(0, Ordering::Relaxed);
            self.count(Some(by_functions).filter(|&changed| changed > 0));
        }
        self.blocks -= 1;
        ended
    }

    fn action(&mut self, action: &Action, at: usize) -> Ended {
        match *action {
            Action::If(branches) => {
                for (condition, body) in branches {
                    if condition.map_or(Ok(true), |condition| self.holds(condition))? {
                        return self.block(body);
                    }
                }
            }
            Action::While(condition, body) => {
                while self.holds(condition)? {
                    match self.block(body)? {
                        Flow::Onward | Flow::Continue => self.cursor = None,
                        Flow::Leave => break,
                        Flow::Return => return Ok(Flow::Return),
                    }
                }
            }
            Action::Try { body, catches, finally } => return self.attempt(body, catches, finally),
            Action::Leave => return Ok(Flow::Leave),
            Action::Continue => return Ok(Flow::Continue),
            Action::Return(value) => {
                let ty = self.returns.unwrap_or(Type::MEMO);
                let returned = |value| passed(without_commits(|| bind::value(value, ty, &self.context()))?, ty);
                self.returned = value.map_or(Ok(Value::Null), returned)?;
                return Ok(Flow::Return);
            }
            Action::Raise(class, [code, text]) => {
                let (code, text) =
                    (self.value(code, Some(Type::INTEGER))?.units() as i64, self.value(text, None)?.bytes().to_vec());
                return Err(Exception::Raised(Raised { class: class.text.to_vec(), code, text, at: class.at }.into()));
            }
            Action::RaiseAgain => return self.caught.clone().map_or(Ok(Flow::Onward), Err),
            Action::ExecuteImmediate(text) => self.immediate(text, at)?,
            Action::Run(statement) => self.cursor = self.statement(statement)?,
            Action::Assign(name, value) => self.assign(name, value)?,
            Action::Open(name, statement) => self.open(name, statement)?,
            Action::Fetch(name) => drop(self.holds(Condition::Fetches(name))?),
            Action::Close(name) => drop(self.cursor_named(name)?.take().ok_or_else(|| closed(name))?),
            Action::Control(control) => self.catalog.control(control).map_err(|error| error.at(at))?,
            Action::Advice => {}
        }
        Ok(Flow::Onward)
    }

    /// As a variable of that type would hold it; `None` is for STRING.
    fn value(&self, expr: &Expr, ty: Option<Type>) -> Result<Value<'static>> {
        let ty = ty.unwrap_or(Type::MEMO);
        assigned(without_commits(|| bind::value(expr, ty, &self.context()))?, ty).map_err(|error| error.at(expr.at))
    }

    fn assign(&mut self, name: Name, expr: &Expr) -> Result<()> {
        let Some(&mut Entry::Scalar(ty, _)) = self.variables.entry(name) else { return Err(undeclared(name)) };
        let entry = Entry::Scalar(ty, self.value(expr, ty)?);
        *self.variables.entry(name).ok_or_else(|| undeclared(name))? = entry;
        Ok(())
    }

    fn holds(&mut self, condition: Condition) -> Result<bool> {
        match condition {
            Condition::Holds(expr) => Ok(self.value(expr, Some(Type::LOGICAL))?.is_true()),
            Condition::Fetches(name) => self.cursor_named(name)?.as_mut().ok_or_else(|| closed(name))?.fetch(),
        }
    }

    fn cursor_named(&mut self, name: Name) -> Result<&mut Option<Box<OpenCursor>>> {
        if let Some(Entry::Cursor(open)) = self.variables.entry(name) { Ok(open) } else { Err(undeclared(name)) }
    }

    fn open(&mut self, name: Name, statement: Option<&Statement>) -> Result<()> {
        let fault = |code, why: &str| Error::new(code, format!("Cursor {name} {why}")).at(name.at);
        if self.cursor_named(name)?.is_some() {
            return Err(fault(ace::AE_SQL_CURSOR_ALREADY_OPEN, "is open already"));
        }
        let declared = self.script.declarations.iter().find(|(known, _)| name.is(known.text));
        let declared = declared
            .and_then(|(_, declared)| if let Declared::Cursor(statement) = *declared { statement } else { None });
        let cursor = statement.or(declared).map(|statement| self.statement(statement)).transpose()?.flatten();
        let cursor = cursor.ok_or_else(|| fault(ace::AE_SQL_SCRIPT_FAILED, "has no statement that gives rows"))?;
        *self.cursor_named(name)? = Some(OpenCursor { cursor, has_fetched: false, row: None }.into());
        Ok(())
    }

    fn immediate(&mut self, text: &Expr, at: usize) -> std::result::Result<(), Exception> {
        if self.immediates == DEEPEST_IMMEDIATE {
            return Err(Error::new(
                ace::AE_SQL_RECURSION_TOO_DEEP,
                format!("EXECUTE IMMEDIATE is nested more than {DEEPEST_IMMEDIATE} deep"),
            )
            .at(at)
            .into());
        }
        // Places in that text mean nothing in this one.
        let outcome = run_text(
            self.value(text, None)?.bytes(),
            &[],
            self.catalog,
            self.options,
            self.blocks,
            self.immediates + 1,
        )
        .map_err(|exception| match exception {
            Exception::Engine(error) => Error::new(error.code(), error.detail()).at(at).into(),
            Exception::Raised(raised) => Exception::Raised(Raised { at, ..*raised }.into()),
        })?;
        self.count(outcome.changed);
        Ok(())
    }

    fn attempt(&mut self, body: Block, catches: &[(Option<Name>, Block)], finally: Block) -> Ended {
        let mut ended = self.block(body);
        if let Err(exception) = &ended {
            // A statement that was cancelled stays cancelled.
            check_watch()?;
            let escaped = if let Exception::Engine(error) = exception { stored::raised_as(error) } else { None };
            let escaped = escaped.map(Exception::Raised);
            let (class, code, text) = match escaped.as_ref().unwrap_or(exception) {
                Exception::Engine(error) => (ENGINE_CLASS, error.code().into(), error.detail().as_bytes()),
                Exception::Raised(raised) => (&raised.class[..], raised.code, &raised.text[..]),
            };
            if let Some((_, handler)) = catches.iter().find(|(name, _)| name.is_none_or(|name| name.is(class))) {
                let before = self.describe([class.to_vec().into(), Value::integer(code), text.to_vec().into()]);
                let caught_before = self.caught.replace(exception.clone());
                ended = self.block(handler);
                self.caught = caught_before;
                self.describe(before);
            }
        }
        match self.block(finally)? {
            Flow::Onward => ended,
            jump => Ok(jump),
        }
    }

    /// Sets the variables that describe an exception, and returns what they held.
    fn describe(&mut self, mut values: [Value<'static>; 3]) -> [Value<'static>; 3] {
        for ((text, _), value) in EXCEPTION_VARIABLES.into_iter().zip(&mut values) {
            if let Some(Entry::Scalar(_, held)) = self.variables.entry(Name { text, at: 0 }) {
                std::mem::swap(held, value);
            }
        }
        values
    }
}

fn undeclared(name: Name) -> Error {
    Error::new(ace::AE_SQL_UNDECLARED_VARIABLE, format!("{name} is not declared as what it is used for")).at(name.at)
}

fn closed(name: Name) -> Error {
    Error::new(ace::AE_SQL_CURSOR_CLOSED, format!("Cursor {name} is not open")).at(name.at)
}
