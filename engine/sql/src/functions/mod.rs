//! Scalar functions. Each family has a table, and a function is one entry in it and what binds it.

mod cast;
pub mod characters;
mod choice;
mod clock;
mod connection;
mod date_parts;
mod dates;
mod encoding;
pub mod fraction;
pub mod group_concat;
mod math;
mod operators;
mod rounding;
mod scalar;
mod search;
mod text;
mod xbase;

use apace_expr::{Class, Expr, Type, Value};
use apace_table::Catalog;
use apace_value::{DateFormat, Error, FieldType, Result, Timestamp, ace};

pub use self::operators::{Like, check_collations, fold_case, to_client};
pub use self::scalar::Scalar;
use crate::bind::expr::is_null_literal;
use crate::bind::literal::LONGEST_VARCHAR;
use crate::syntax::Name;

/// The width of text whose length the statement does not tell, and the most that REPEAT and SPACE make.
const USUAL_WIDTH: u32 = 1024;

/// Most short results count as three digits in arithmetic.
const SMALL: Type = Type::sized(FieldType::Short, 3);

/// The cursor that a WHERE with the function can have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cursor {
    Live,
    Static,
}

/// Its names, its arguments, the cursor that it allows, and what binds it.
///
/// Each argument is a word of the types that it takes: `c` text, `i` exact number, `f` double, `d` date, `t` time,
/// `s` timestamp, `l` logical, `b` binary, `_` any. A last `?` makes it optional, and a last `*` lets it repeat.
type Definition = (&'static str, &'static str, Cursor, Bind);
type Bind = fn(Call) -> Result<Expr>;

const TABLES: [&[Definition]; 13] = [
    text::FUNCTIONS,
    choice::FUNCTIONS,
    cast::FUNCTIONS,
    date_parts::FUNCTIONS,
    rounding::FUNCTIONS,
    math::FUNCTIONS,
    dates::FUNCTIONS,
    clock::FUNCTIONS,
    search::FUNCTIONS,
    encoding::FUNCTIONS,
    xbase::FUNCTIONS,
    connection::FUNCTIONS,
    operators::FUNCTIONS,
];

/// How an argument is written. Result widths depend on it, and so does what counts as empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    Literal,
    Parameter,
    /// Of a table without NULLs.
    BlankableField,
    /// Of a table with both NULLs and empty values.
    NullableField,
    Other,
}

pub struct Call<'a> {
    pub catalog: &'a dyn Catalog,
    pub arguments: Vec<Expr>,
    pub written: Vec<Written>,
    pub date_format: DateFormat,
    pub collation: apace_value::Collation,
    /// The call is on OEM text, and its value goes into the result.
    pub shows_oem_text: bool,
    /// The statement's local time.
    pub now: Timestamp,
    /// The text is UTF-8, and the function is one of [`characters`].
    pub counts_characters: bool,
    /// In capitals.
    pub name: String,
    pub at: usize,
}

/// Binds a call, and tells which cursor it allows.
pub fn call(name: Name, mut call: Call) -> Result<(Expr, Cursor)> {
    let tables: &[_] = if call.counts_characters { &[characters::FUNCTIONS] } else { &TABLES };
    let Some(&(_, signature, cursor, bind)) = find(tables, name) else {
        return Err(Error::new(ace::AE_SQL_UNKNOWN_FUNCTION, format!("Unknown function: {name}")));
    };
    let words: Vec<&str> = signature.split_whitespace().collect();
    let least = words.iter().filter(|word| !word.ends_with('?')).count();
    let count = call.arguments.len();
    if count < least || count > words.len() && !signature.ends_with('*') {
        return Err(bad_argument(format!("{name} does not take {count} arguments")));
    }
    for (nth, argument) in call.arguments.iter_mut().enumerate() {
        match words[nth.min(words.len() - 1)] {
            word if word.contains('_') => {}
            word if call.written[nth] == Written::Literal && is_null_literal(argument) => argument.ty = null_type(word),
            word if call.written[nth] == Written::Parameter
                && (word.starts_with('f') || !word.contains(letter(argument.ty))) =>
            {
                *argument = crate::parameters::adapted(argument.clone(), null_type(word), &call.date_format)?;
            }
            word if word.contains(letter(argument.ty)) => {}
            _ => {
                return Err(bad_argument(format!("Argument {} of {name} cannot be {:?}", nth + 1, argument.ty.kind)));
            }
        }
    }
    // An xBase filter's AT has no start.
    let cursor = if name.is(b"LOCATE") && count == 3 { Cursor::Static } else { cursor };
    bind(call).map(|expr| (expr, cursor))
}

fn find(tables: &[&'static [Definition]], name: Name) -> Option<&'static Definition> {
    tables.iter().copied().flatten().find(|definition| definition.0.split(' ').any(|known| name.is(known.as_bytes())))
}

/// Whether a function of that name is built in.
pub fn is_known(text: &[u8]) -> bool {
    find(&TABLES, Name { text, at: 0 }).is_some()
}

pub fn counts(name: Name) -> bool {
    find(&[characters::FUNCTIONS], name).is_some()
}

/// Whether the function gives text as the client has it, and not as the statement's tables do.
pub fn gives_client_text(name: Name) -> bool {
    connection::FUNCTIONS.iter().any(|definition| name.is(definition.0.as_bytes()))
}

fn letter(ty: Type) -> char {
    match ty.class() {
        Class::Text => 'c',
        Class::Exact => 'i',
        Class::Double => 'f',
        Class::Date => 'd',
        Class::Time => 't',
        Class::Timestamp => 's',
        Class::Logical => 'l',
        Class::Binary => 'b',
    }
}

/// A bare NULL has the first type that its place takes.
fn null_type(word: &str) -> Type {
    let binary = Type::sized(FieldType::Varbinary, USUAL_WIDTH);
    let types = [varchar(USUAL_WIDTH), Type::DOUBLE, Type::DATE, Type::TIME, Type::TIMESTAMP, Type::LOGICAL, binary];
    types.into_iter().find(|&ty| word.starts_with(letter(ty))).unwrap_or(Type::INTEGER)
}

impl Call<'_> {
    fn ty(&self, nth: usize) -> Type {
        self.arguments[nth].ty
    }

    fn constant(&self, nth: usize) -> Option<&Value<'static>> {
        self.arguments.get(nth)?.as_constant().filter(|value| !value.is_null())
    }

    /// A count that is written as a number. One that is computed does not size a result, even if it is constant.
    fn literal_count(&self, nth: usize) -> Option<u32> {
        self.constant(nth).filter(|_| self.written[nth] == Written::Literal).and_then(|n| integer(n).try_into().ok())
    }

    /// The parser passes a keyword as text.
    fn keyword(&self, nth: usize) -> String {
        String::from_utf8_lossy(self.constant(nth).map_or(&[], Value::bytes)).to_ascii_uppercase()
    }

    /// What the keyword means, which is taken out of the arguments and becomes part of the name.
    fn take_keyword<T: Copy>(&mut self, nth: usize, meanings: &[(&str, T)]) -> Result<T> {
        let keyword = self.keyword(nth);
        let Some(&(_, meaning)) = meanings.iter().find(|(words, _)| words.split(' ').any(|word| word == keyword))
        else {
            let words: Vec<_> = meanings.iter().map(|(words, _)| *words).collect();
            return Err(bad_argument(format!("{} takes one of {}", self.name, words.join(" "))));
        };
        self.name = format!("{} {keyword}", self.name);
        self.arguments.remove(nth);
        self.written.remove(nth);
        Ok(meaning)
    }

    fn gives(
        self,
        ty: Type,
        apply: impl for<'a> Fn(&[Value<'a>]) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> Result<Expr> {
        Ok(Scalar::new(self.name, apply).call(self.arguments, ty))
    }

    fn gives_count(self, ty: Type, count: fn(&[Value]) -> usize) -> Result<Expr> {
        self.gives(ty, move |values| ty.checked(Some(count(values) as i128)))
    }

    fn gives_logical(self, test: fn(&[u8], &[u8]) -> bool) -> Result<Expr> {
        self.gives(Type::LOGICAL, move |values| Ok(Value::Logical(test(values[0].bytes(), values[1].bytes()))))
    }
}

fn bad_argument(detail: impl Into<String>) -> Error {
    Error::new(ace::AE_SQL_BAD_ARGUMENT, detail)
}

/// Cut toward zero.
fn integer(number: &Value) -> i64 {
    number.double() as i64
}

fn varchar(width: u32) -> Type {
    if width > LONGEST_VARCHAR { Type::MEMO } else { Type::sized(FieldType::Varchar, width) }
}

/// The type of text that is made from `source`: a memo if that is one, and blind to case if that is.
fn derived_text(source: Type, width: u32) -> Type {
    match varchar(width) {
        _ if source.kind.is_in_memo_file() => Type::MEMO,
        ty if source.kind == FieldType::CiChar && ty != Type::MEMO => Type { kind: source.kind, ..ty },
        ty => ty,
    }
}
