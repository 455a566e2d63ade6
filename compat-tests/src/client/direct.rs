//! A step that calls one export, and its `>` and `?` outputs.

use ace_loader::bindings::{AE_INDEX_ALREADY_OPEN, a_ads_column_info, a_ads_data_value};
use anyhow::{Context, Result, bail};

use super::arguments::Value;
use super::memory::{Memory, Scalar};
use super::{Client, drivers};
use crate::syntax;

const INSUFFICIENT_BUFFER: u32 = 5005;
/// A shorter password occurs in data by chance.
const SHORTEST_NAMED: usize = 4;

#[derive(Clone, Copy)]
enum Kind<'a> {
    Scalar(Scalar),
    Handle { name: &'a str },
    Same { name: &'a str },
    Handles { prefix: &'a str },
    NamedHandles { names: &'a str },
    Whole,
    Value,
    Column,
    Text,
    WideText,
    Bytes,
    U32s,
}

struct Output<'a> {
    /// Its place among the call's arguments.
    position: usize,
    kind: Kind<'a>,
    memory: Memory,
    preset: bool,
    compared: bool,
}

impl Output<'_> {
    /// Its value, if it is of a type that counts the contents of a buffer.
    fn count(&self) -> Option<usize> {
        match self.kind {
            Kind::Scalar(scalar @ (Scalar::U16 | Scalar::U32)) => Some(scalar.integer(&self.memory.bytes()) as usize),
            _ => None,
        }
    }
}

/// Takes off a last word that names something which is no argument.
fn split_name<'w, 'a>(words: &'w [&'a str], prefix: &str) -> (Option<&'a str>, &'w [&'a str]) {
    let name = words.last().and_then(|last| last.strip_prefix(prefix));
    (name, &words[..words.len() - usize::from(name.is_some())])
}

impl Client {
    pub(super) fn direct_call(&mut self, name: &str, words: &[&str]) -> Result<String> {
        let (mut values, mut outputs) = (Vec::new(), Vec::new());
        let (result_name, words) = split_name(words, ">result:");
        let (inner_name, words) = split_name(words, ">inner:");
        for (position, word) in words.iter().enumerate() {
            if word.starts_with(['>', '?']) {
                let output = self.output(position, word)?;
                values.push((&output.memory).into());
                outputs.push(output);
            } else if *word == "len" {
                let text = words[..position].last().context("len follows no string")?;
                let unit = if text.starts_with('w') { 2 } else { 1 };
                values.push(Value::Integer(self.any_string(text)?.len() as i64 / unit));
            } else {
                values.push(self.value(word)?);
            }
        }
        let result = self.call_for_result(name, &values)?;
        // An `ads_*` call succeeds with a positive result. `ads_error` gives a code, and always fills its buffer.
        let (code, status) = match name.starts_with("ads_") {
            true if result_name.is_some() => (0, u8::from(result != 0).to_string()),
            true => (u32::from(result <= 0 && name != "ads_error"), result.to_string()),
            false => (result as u32, self.status(result as u32)?),
        };
        self.handles.extend(result_name.map(|name| (name.into(), result)));
        if let (Some(name), 0, [Value::Integer(connection), ..]) = (inner_name, code, &values[..]) {
            self.handles.insert(name.into(), drivers::handle_inside(*connection));
        }
        let mut answer = vec![status];
        for output in &outputs {
            if output.memory.is_overrun() {
                answer.push("OVERRUN".into());
                continue;
            }
            let distance =
                |other: &&Output| (other.position.abs_diff(output.position), other.position < output.position);
            let nearest = outputs.iter().filter(|other| other.count().is_some()).min_by_key(distance);
            let whole = if name == "ads_get_data" { result as usize } else { output.memory.size() };
            let count = nearest.and_then(Output::count).unwrap_or(whole);
            if code == 0 || code == INSUFFICIENT_BUFFER && output.count().is_some() {
                let word = self.read(output, count)?;
                answer.extend(output.compared.then_some(word));
            } else if let (Kind::NamedHandles { .. }, INSUFFICIENT_BUFFER | AE_INDEX_ALREADY_OPEN) = (output.kind, code)
            {
                self.read(output, count)?;
            }
        }
        Ok(answer.join(" "))
    }

    fn output<'a>(&mut self, position: usize, word: &'a str) -> Result<Output<'a>> {
        let (shape, preset) = word[1..].split_once('=').map_or((&word[1..], None), |(shape, n)| (shape, Some(n)));
        let parts: Vec<_> = shape.split(':').collect();
        let handles = |count: usize| Memory::unwritten(count * Scalar::HANDLE.size());
        let (kind, memory) = match (&parts[..], Scalar::named(shape), preset) {
            (_, Some(scalar), Some(preset)) => (Kind::Scalar(scalar), self.scalars(scalar, preset)?),
            (_, Some(scalar), None) => (Kind::Scalar(scalar), Memory::unwritten(scalar.size())),
            (["h", name], _, None) => (Kind::Handle { name }, handles(1)),
            (["same", name], _, None) => (Kind::Same { name }, handles(1)),
            (["hs", count, prefix], _, None) => (Kind::Handles { prefix }, handles(count.parse::<u16>()?.into())),
            (["handles", count, names], _, None) => {
                (Kind::NamedHandles { names }, handles(count.parse::<u16>()?.into()))
            }
            (["value"], _, None) => (Kind::Value, Memory::holding(&[0; size_of::<a_ads_data_value>()])),
            (["column"], _, None) => (Kind::Column, Memory::holding(&[0; size_of::<a_ads_column_info>()])),
            (["buf"], _, Some(bytes)) => (Kind::Whole, Memory::holding(&self.string(bytes)?)),
            ([buffer, size, names @ ..], _, None) => {
                let kind = match *buffer {
                    "text" => Kind::Text,
                    "wtext" => Kind::WideText,
                    "bytes" => Kind::Bytes,
                    "buf" => Kind::Whole,
                    "u32s" => Kind::U32s,
                    _ => bail!("unknown output {word}"),
                };
                let memory = Memory::unwritten(size.parse()?);
                self.buffers.extend(names.first().map(|name| (name.to_string(), memory.clone())));
                (kind, memory)
            }
            _ => bail!("unknown output {word}"),
        };
        Ok(Output { position, kind, memory, preset: preset.is_some(), compared: word.starts_with('>') })
    }

    /// Spells an output, and remembers the handles in it. `count` is the length of a buffer or an array.
    fn read(&mut self, output: &Output, count: usize) -> Result<String> {
        let bytes = output.memory.bytes();
        Ok(match output.kind {
            Kind::Handles { prefix } => {
                let names = (1..).map(|number| format!("{prefix}{number}"));
                self.handles.extend(names.zip(Scalar::HANDLE.integers(&bytes).take(count)));
                "handles".into()
            }
            Kind::NamedHandles { names } => {
                self.handles
                    .extend(names.split(',').map(str::to_owned).zip(Scalar::HANDLE.integers(&bytes).take(count)));
                "handles".into()
            }
            _ if !output.preset && output.memory.is_unwritten() => "untouched".into(),
            Kind::Scalar(scalar) => scalar.spell(&bytes),
            Kind::Handle { name } => {
                let handle = Scalar::HANDLE.integer(&bytes);
                self.handles.insert(name.into(), handle);
                if handle == 0 { "0" } else { "handle" }.into()
            }
            Kind::Same { name } => match Scalar::HANDLE.integer(&bytes) {
                handle if handle == self.handle(name)? => "same".into(),
                0 => "0".into(),
                _ => "other".into(),
            },
            Kind::U32s => {
                let numbers: Vec<_> = Scalar::U32.integers(&bytes).take(count).map(|n| n.to_string()).collect();
                format!("[{}]", numbers.join(" "))
            }
            Kind::WideText => {
                let units = Scalar::U16.integers(&bytes).map(|unit| unit as u16).take_while(|&unit| unit != 0);
                syntax::quote_wide(&units.collect::<Vec<_>>())
            }
            Kind::Whole => self.quote_with_variables(&bytes),
            Kind::Value => self.spell_value(&output.memory),
            Kind::Column => drivers::spell_column(&output.memory),
            Kind::Text => self.quote_with_variables(&output.memory.text()),
            Kind::Bytes => self.quote_with_variables(&output.memory.first(count)),
        })
    }

    /// Quotes bytes with `{dir}` in place of the case's folder, with `/` after it on every platform, and likewise for passwords.
    pub(super) fn quote_with_variables(&self, bytes: &[u8]) -> String {
        let inside = [self.folder_bytes(), std::path::MAIN_SEPARATOR_STR.as_bytes()].concat();
        let named = self.variables.iter().filter(|(_, value)| value.len() >= SHORTEST_NAMED);
        let name = |bytes: Vec<u8>, (name, value): &(String, Vec<u8>)| syntax::replace(&bytes, value, name.as_bytes());
        syntax::quote(&named.fold(syntax::replace(bytes, &inside, b"{dir}/"), name))
    }
}
