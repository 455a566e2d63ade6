//! A step that calls one export, and its `>` and `?` outputs.

use anyhow::{Result, bail};

use super::Client;
use super::memory::{Memory, Scalar};
use crate::syntax;

const INSUFFICIENT_BUFFER: u32 = 5005;

#[derive(Clone, Copy)]
enum Kind<'a> {
    Scalar(Scalar),
    Handle { name: &'a str },
    Same { name: &'a str },
    Handles { prefix: &'a str },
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

impl Client {
    pub(super) fn direct_call(&mut self, name: &str, words: &[&str]) -> Result<String> {
        let (mut values, mut outputs) = (Vec::new(), Vec::new());
        for (position, word) in words.iter().enumerate() {
            if word.starts_with(['>', '?']) {
                let output = self.output(position, word)?;
                values.push((&output.memory).into());
                outputs.push(output);
            } else {
                values.push(self.value(word)?);
            }
        }
        let code = self.call(name, &values)?;
        let mut answer = vec![self.status(code)?];
        for output in &outputs {
            if output.memory.is_overrun() {
                answer.push("OVERRUN".into());
            } else if code == 0 || code == INSUFFICIENT_BUFFER && output.count().is_some() {
                let distance =
                    |other: &&Output| (other.position.abs_diff(output.position), other.position < output.position);
                let nearest = outputs.iter().filter(|other| other.count().is_some()).min_by_key(distance);
                let word = self.read(output, nearest.and_then(Output::count).unwrap_or(output.memory.size()))?;
                answer.extend(output.compared.then_some(word));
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
            ([buffer, size, names @ ..], _, None) => {
                let kind = match *buffer {
                    "text" => Kind::Text,
                    "wtext" => Kind::WideText,
                    "bytes" => Kind::Bytes,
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
            Kind::Text => self.quote_with_folder(&output.memory.text()),
            Kind::Bytes => self.quote_with_folder(&output.memory.first(count)),
        })
    }

    /// Quotes bytes with `{dir}` in place of the case's folder, and `/` after it on every platform.
    fn quote_with_folder(&self, bytes: &[u8]) -> String {
        let inside = [self.folder_bytes(), std::path::MAIN_SEPARATOR_STR.as_bytes()].concat();
        syntax::quote(&syntax::replace(&syntax::replace(bytes, &inside, b"{dir}/"), self.folder_bytes(), b"{dir}"))
    }
}
