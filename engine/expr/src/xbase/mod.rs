//! The xBase expression language: index keys and conditions, filters, and what `AdsEval...` evaluates.
//!
//! Text is [`parse`]d to a [`Syntax`] tree, which [`bind`] checks and turns into the typed tree that SQL shares.

mod bind;
mod comparisons;
mod functions;
mod key_width;
mod letter_case;
mod operators;
mod parse;
mod syntax;
mod tokens;

use apace_value::{Charset, Collation, DateFormat, Error, Result, Timestamp, ace};
pub use key_width::{descended, joined_parts, key_width};
pub use letter_case::ignores_case;
pub use syntax::{Operator, Syntax};
pub use tokens::{is_plain_name, odd_name_length};

use crate::{Expr, Slot, Type};

/// The longest expression, and the longest text that a function makes, in bytes.
pub const LONGEST: usize = 65_535;
/// How deep parentheses, calls and operators may nest.
pub const DEEPEST: usize = 100;

/// What an expression is for. It decides the hundreds of its error codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Key,
    Filter,
    /// Also takes `BETWEEN`, `IN` and SQL's `NOT`, and reads the clock just once.
    OptimizedFilter,
    Condition,
    While,
    Evaluation,
}

impl Purpose {
    /// Gives an error of compiling or evaluating the code that it has for this purpose.
    pub fn recode(self, error: Error) -> Error {
        let (compiling, evaluating) = match self {
            Self::Key => (3000, 4000),
            Self::Filter | Self::OptimizedFilter => (3100, 4100),
            Self::Condition => (3200, 4200),
            Self::While => (3300, 4300),
            Self::Evaluation => (3500, 4400),
        };
        match error.code() {
            code @ 3500..3600 => Error::new(compiling + code % 100, error.detail()),
            code @ 4400..4500 => Error::new(evaluating + code % 100, error.detail()),
            ace::AE_SQL_DIVISION_BY_ZERO => Error::new(evaluating + 20, error.detail()),
            _ => error,
        }
    }
}

/// The last two digits of an error code.
#[derive(Clone, Copy)]
enum Fault {
    Incomplete = 1,
    ArgumentCount = 2,
    OpenString = 3,
    TooLong = 4,
    Operator = 6,
    Function = 7,
    Delimiter = 8,
    Types = 9,
    Alias = 10,
    Operand = 11,
    FieldType = 15,
    TooDeep = 16,
    OpenParenthesis = 18,
    Collation = 24,
}

impl Fault {
    fn compiling(self, detail: impl Into<String>) -> Error {
        Error::new(3500 + self as u32, detail)
    }

    fn evaluating(self, detail: impl Into<String>) -> Error {
        Error::new(4400 + self as u32, detail)
    }

    fn too_deep() -> Error {
        Self::TooDeep.compiling(format!("The expression nests more than {DEEPEST} levels deep"))
    }
}

/// A field as an expression sees it.
#[derive(Clone, Debug)]
pub struct NamedField {
    /// Its value. For a memo, a call whose one operand is the memo's address.
    pub value: Expr,
    pub length: u32,
    pub decimals: u16,
}

/// The table that an expression speaks of.
pub trait Names {
    fn field(&self, name: &[u8]) -> Option<NamedField>;
    fn is_alias(&self, name: &[u8]) -> bool;
    /// Holds a [`Type::LOGICAL`].
    fn deleted_slot(&self) -> Slot;
    /// Holds a [`Type::LONG`], from 1.
    fn record_number_slot(&self) -> Slot;
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub purpose: Purpose,
    /// `AdsSetExact`: `=` compares whole texts, not a prefix.
    pub exact: bool,
    pub date_format: DateFormat,
    /// `AdsSetDecimals`: what `STR` shows of a quotient.
    pub decimals: u16,
    /// Literals are turned into the table's stored text.
    pub charset: Charset,
    pub collation: Collation,
    /// The table's type has the `;` operator.
    pub joins: bool,
    /// On an ADT, `EMPTY` and `= NULL` test for NULL, `IIF` of NULL is NULL, and `DESCEND` keeps more types.
    pub is_adt: bool,
    /// Gives the local time.
    pub clock: fn() -> Timestamp,
}

/// A compiled expression.
#[derive(Clone, Debug)]
pub struct Term {
    pub expr: Expr,
    /// For a number, the width and decimals that `STR` gives it by itself. Width 0 is just as wide as it needs.
    pub shown: (u32, u16),
}

impl Term {
    pub fn ty(&self) -> Type {
        self.expr.ty
    }
}

/// `odd_names` are those of the fields that are not [plain](is_plain_name).
pub fn parse(text: &[u8], purpose: Purpose, odd_names: &[&[u8]]) -> Result<Syntax> {
    parse::parse(text, purpose == Purpose::OptimizedFilter, odd_names).map_err(|error| purpose.recode(error))
}

pub fn bind(syntax: &Syntax, names: &dyn Names, options: &Options) -> Result<Term> {
    bind::Binder { names, options }.whole(syntax).map_err(|error| options.purpose.recode(error))
}
