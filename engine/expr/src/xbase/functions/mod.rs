//! The functions: their names, the types of their arguments, and how each is bound.

mod dates;
mod general;
mod numbers;
mod text;

use apace_value::Result;

use super::bind::{Binder, computed, wrong_types};
use super::{Fault, LONGEST, Options, Syntax, Term};
use crate::{Class, Expr, Type, Value};

/// A name may be cut to this many letters.
const SHORTEST_NAME: usize = 4;

/// A name, its arguments, and what binds it. Of two names that start alike, an abbreviation means the first.
///
/// Each argument is a word of the types that it takes: `c` text, `n` number, `d` date, `t` time, `s` timestamp,
/// `l` logical, `b` binary, `m` memo. A last `?` makes it optional, and a last `*` lets it repeat.
type Definition = (&'static str, &'static str, fn(Call) -> Result<Term>);

const TABLES: [&[Definition]; 4] = [text::FUNCTIONS, numbers::FUNCTIONS, dates::FUNCTIONS, general::FUNCTIONS];
const MOST_ARGUMENTS: usize = 26;

/// A call whose arguments have the right types.
struct Call<'a> {
    binder: &'a Binder<'a>,
    name: &'static str,
    arguments: Vec<Term>,
}

impl Call<'_> {
    fn options(&self) -> Options {
        *self.binder.options
    }

    fn constant(&self, nth: usize) -> Option<i64> {
        self.arguments.get(nth)?.expr.as_constant().map(integer)
    }

    fn operands(self) -> Vec<Expr> {
        self.arguments.into_iter().map(|argument| argument.expr).collect()
    }

    fn gives(
        self,
        ty: Type,
        apply: impl Fn(&[Value]) -> Result<Value<'static>> + Send + Sync + 'static,
    ) -> Result<Term> {
        Ok(Term::plain(computed(self.name, self.operands(), ty, apply)))
    }

    fn gives_text(
        self,
        length: Option<usize>,
        apply: impl Fn(&[Value]) -> Vec<u8> + Send + Sync + 'static,
    ) -> Result<Term> {
        self.gives(super::bind::text_type(length), move |values| Ok(apply(values).into()))
    }

    fn gives_number(self, decimals: u16, apply: impl Fn(&[Value]) -> f64 + Send + Sync + 'static) -> Result<Term> {
        let term = self.gives(Type::DOUBLE, move |values| Ok(Value::Double(apply(values))))?;
        Ok(Term::number(term.expr, decimals))
    }
}

/// Cut toward zero.
fn integer(number: &Value) -> i64 {
    number.double() as i64
}

/// A length of text to make.
fn length(count: i64) -> usize {
    count.clamp(0, LONGEST as i64) as usize
}

fn letter(term: &Term) -> char {
    match term.class() {
        _ if term.ty().kind.is_in_memo_file() => 'm',
        Class::Text => 'c',
        Class::Exact | Class::Double => 'n',
        Class::Date => 'd',
        Class::Time => 't',
        Class::Timestamp => 's',
        Class::Logical => 'l',
        Class::Binary => 'b',
    }
}

fn definition(name: &str) -> Result<&'static Definition> {
    let all = || TABLES.into_iter().flatten();
    let abbreviated = || all().find(|(full, ..)| name.len() >= SHORTEST_NAME && full.starts_with(name));
    let found = all().find(|(full, ..)| *full == name).or_else(abbreviated);
    found.ok_or_else(|| Fault::Function.compiling(format!("There is no function named {name}")))
}

impl Binder<'_> {
    pub(super) fn call(&self, name: &str, arguments: &[Syntax]) -> Result<Term> {
        let (name, ..) = definition(name)?;
        self.apply(name, arguments.iter().map(|argument| self.term(argument)).collect::<Result<_>>()?)
    }

    pub(super) fn apply(&self, name: &str, arguments: Vec<Term>) -> Result<Term> {
        let &(name, signature, bind) = definition(name)?;
        let words: Vec<&str> = signature.split_whitespace().collect();
        let least = words.iter().filter(|word| !word.ends_with('?')).count();
        let most = if signature.ends_with('*') { MOST_ARGUMENTS } else { words.len() };
        if !(least..=most).contains(&arguments.len()) {
            let wanted = if least == most { least.to_string() } else { format!("{least} to {most}") };
            return Err(Fault::ArgumentCount.compiling(format!("{name} takes {wanted} arguments")));
        }
        if (0..arguments.len()).any(|nth| !words[nth.min(words.len() - 1)].contains(letter(&arguments[nth]))) {
            return Err(wrong_types(name));
        }
        bind(Call { binder: self, name, arguments })
    }
}
