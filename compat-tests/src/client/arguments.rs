//! The input arguments of a step.

use ace_loader::Argument;
use anyhow::{Context, Result, bail};

use super::Client;
use super::memory::{Memory, Scalar};
use crate::syntax;

#[derive(Clone)]
pub enum Value {
    Integer(i64),
    Double(f64),
    Pointer(Memory),
}

impl Value {
    pub fn text(bytes: &[u8]) -> Self {
        Self::Pointer(Memory::holding(&[bytes, &[0]].concat()))
    }

    pub fn argument(&self) -> Argument {
        match self {
            Self::Integer(value) => Argument::Integer(*value),
            Self::Double(value) => Argument::Double(*value),
            Self::Pointer(memory) => Argument::Integer(memory.address() as i64),
        }
    }
}

macro_rules! values_from_integers {
    ($($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::Integer(value.into())
            }
        }
    )*};
}

values_from_integers!(i32, u32, i64);

impl From<&Memory> for Value {
    fn from(memory: &Memory) -> Self {
        Self::Pointer(memory.clone())
    }
}

impl Client {
    pub(super) fn value(&mut self, word: &str) -> Result<Value> {
        if word.starts_with('"') {
            Ok(Value::text(&self.string(word)?))
        } else if word.starts_with("w\"") {
            let units = syntax::unquote(&word[1..])?.into_iter().chain([0]);
            Ok(Value::Pointer(Memory::holding(&units.flat_map(u16::to_le_bytes).collect::<Vec<_>>())))
        } else if let Some((kind, list)) = word.strip_prefix('&').and_then(|rest| rest.split_once('=')) {
            let scalar = if kind == "h" { Some(Scalar::HANDLE) } else { Scalar::named(kind) };
            Ok(Value::Pointer(self.scalars(scalar.with_context(|| format!("unknown type in {word}"))?, list)?))
        } else if let Some(name) = word.strip_prefix('@') {
            Ok(self.buffers.get(name).with_context(|| format!("no buffer named {name}"))?.into())
        } else if let (true, Ok(value)) = (word.contains('.'), word.parse()) {
            Ok(Value::Double(value))
        } else {
            self.integer(word).map(Value::Integer)
        }
    }

    /// The bytes of a quoted string, with the case's folder in place of `{dir}`.
    pub(super) fn string(&self, word: &str) -> Result<Vec<u8>> {
        let bytes: Result<Vec<_>, _> = syntax::unquote(word)?.into_iter().map(u8::try_from).collect();
        let bytes = bytes.with_context(|| format!("{word} needs a w before it"))?;
        Ok(syntax::replace(&bytes, b"{dir}", self.folder_bytes()))
    }

    pub(super) fn integer(&mut self, word: &str) -> Result<i64> {
        match word.strip_prefix('$') {
            Some(name) => self.handle(name),
            None if word == "null" => Ok(0),
            None => word.split('|').try_fold(0, |flags, part| Ok(flags | number_or_constant(part)?)),
        }
    }

    /// Memory that holds a comma-separated list of values.
    pub(super) fn scalars(&mut self, scalar: Scalar, list: &str) -> Result<Memory> {
        let mut bytes = Vec::new();
        for word in list.split(',') {
            let wide = match scalar {
                Scalar::Double => word.parse::<f64>().with_context(|| format!("{word} is no double"))?.to_le_bytes(),
                _ => self.integer(word)?.to_le_bytes(),
            };
            bytes.extend(&wide[..scalar.size()]);
        }
        Ok(Memory::holding(&bytes))
    }
}

fn number_or_constant(word: &str) -> Result<i64> {
    let number = word.strip_prefix("0x").map_or_else(|| word.parse(), |digits| i128::from_str_radix(digits, 16));
    match (number, ace_loader::constant(word)) {
        (Ok(number), _) => Ok(number as i64),
        (_, Some(constant)) => Ok(constant),
        _ => bail!("unknown argument {word}"),
    }
}
