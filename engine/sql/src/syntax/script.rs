//! Scripts. A single statement is a script too.

use super::{Call, Expr, Name, Query, Write};

#[derive(Clone, Copy, Debug)]
pub struct Script<'a> {
    /// `SHOW PLAN FOR` came first.
    pub shows_plan: bool,
    pub declarations: &'a [(Name<'a>, Declared<'a>)],
    pub body: Block<'a>,
    /// Whether it has a TRY, and so the variables that describe an exception.
    pub has_try: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Declared<'a> {
    Variable(TypeName<'a>),
    Cursor(Option<&'a Statement<'a>>),
}

/// As in `NUMERIC(8, 2)`.
#[derive(Clone, Copy, Debug)]
pub struct TypeName<'a> {
    pub name: Name<'a>,
    pub arguments: &'a [u64],
}

pub type Block<'a> = &'a [Step<'a>];

#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub action: Action<'a>,
    pub at: usize,
    pub text: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    Run(&'a Statement<'a>),
    Assign(Name<'a>, &'a Expr<'a>),
    /// The last branch may have no condition.
    If(&'a [(Option<Condition<'a>>, Block<'a>)]),
    While(Condition<'a>, Block<'a>),
    Leave,
    Continue,
    /// A function's has a value.
    Return(Option<&'a Expr<'a>>),
    Open(Name<'a>, Option<&'a Statement<'a>>),
    Fetch(Name<'a>),
    Close(Name<'a>),
    /// A catch without a name is `CATCH ALL`.
    Try {
        body: Block<'a>,
        catches: &'a [(Option<Name<'a>>, Block<'a>)],
        finally: Block<'a>,
    },
    /// The exception's class, and its code and text.
    Raise(Name<'a>, &'a [Expr<'a>; 2]),
    RaiseAgain,
    ExecuteImmediate(&'a Expr<'a>),
    Control(apace_table::Control<'a>),
    /// `CACHE PREPARE`, which changes nothing: no bound statement is kept.
    Advice,
}

#[derive(Clone, Copy, Debug)]
pub enum Condition<'a> {
    Holds(&'a Expr<'a>),
    Fetches(Name<'a>),
}

/// What works on tables, in or out of a script.
#[derive(Clone, Copy, Debug)]
pub enum Statement<'a> {
    Query(Query<'a>),
    Write(Write<'a>),
    Call(Call<'a>),
}
