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
    /// The units of a quoted string, with the values of `{dir}` and the passwords put in.
    pub(super) fn units(&self, word: &str, is_wide: bool) -> Result<Vec<u16>> {
        let mut units = syntax::unquote(word)?;
        for (name, value) in self.variables.iter().filter(|(name, _)| word.contains(name)) {
            let value: Vec<u16> = match is_wide {
                true => String::from_utf8_lossy(value).encode_utf16().collect(),
                false => value.iter().map(|&byte| byte.into()).collect(),
            };
            units = syntax::replace(&units, &name.encode_utf16().collect::<Vec<_>>(), &value);
        }
        Ok(units)
    }

    /// The bytes of a `"…"` or `w"…"` word, without a terminator.
    pub(super) fn any_string(&self, word: &str) -> Result<Vec<u8>> {
        match word.strip_prefix('w') {
            Some(word) => Ok(self.units(word, true)?.into_iter().flat_map(u16::to_le_bytes).collect()),
            None => self.string(word),
        }
    }

    pub(super) fn value(&mut self, word: &str) -> Result<Value> {
        if word.starts_with('"') {
            Ok(Value::text(&self.string(word)?))
        } else if word.starts_with("w\"") {
            Ok(Value::Pointer(Memory::holding(&[self.any_string(word)?, vec![0, 0]].concat())))
        } else if let Some(parameter) = word.strip_prefix("&bind=") {
            self.bound_parameter(parameter).map(Value::Pointer)
        } else if let Some(number) = word.strip_prefix("f64=") {
            Ok(Value::Double(number.parse()?))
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

    pub(super) fn string(&self, word: &str) -> Result<Vec<u8>> {
        let bytes: Result<Vec<_>, _> = self.units(word, false)?.into_iter().map(u8::try_from).collect();
        bytes.with_context(|| format!("{word} needs a w before it"))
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
