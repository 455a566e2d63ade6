//! A call's inputs: taking them before it runs, and spelling them as a step.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr::with_exposed_provenance_mut;

use apace_value::ace::{A_NCHAR, A_STRING, AE_SQL_FAILED};

use super::file::Memory;
use super::secrets::{is_secret_name, is_secret_property, is_secret_sql};
use super::text::{Units, lower_case, quoted, units, units_at};
use super::{Arg, Call, Extent, Role, Scalar, Unit, read};
use crate::boundary::dbcapi::BoundValue;
use crate::boundary::{Argument, Bookmark, Field, raw};
use crate::handles::{FromHandle, Handle, Statement, Table};
use crate::last_error;

/// What was behind a pointer before the call.
pub(super) enum Taken {
    Nothing,
    Number(i64),
    Text(Units),
    /// The type and the value of an `a_ads_bind_param`.
    Parameter(u32, Option<Vec<u8>>),
    Word(String),
}

pub struct Step<'a> {
    pub(super) call: &'static Call,
    pub(super) args: &'static [Arg],
    pub(super) words: &'a [i64],
    pub(super) taken: Vec<Taken>,
    /// The call reads or sets a property or a field that holds a password.
    pub(super) is_secret: bool,
    /// Its value is for a statement, not for a table.
    is_parameter: bool,
}

/// A bookmark's name comes from its bytes, because a program may keep it anywhere.
pub(super) fn bookmark_name(bytes: &[u16]) -> String {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    format!("k{:x}", hasher.finish())
}

impl<'a> Step<'a> {
    /// # Safety
    /// As for `around`.
    pub unsafe fn before(call: &'static Call, words: &'a [i64]) -> Self {
        let mut step = Self {
            call,
            args: call.args.unwrap_or_default(),
            words,
            taken: Vec::new(),
            is_secret: false,
            is_parameter: false,
        };
        step.taken = (0..step.args.len()).map(|at| unsafe { step.take(at) }).collect();
        step.is_secret = step.args.iter().zip(words).zip(&step.taken).any(|((arg, &word), taken)| match (arg, taken) {
            (Arg::Property, _) => is_secret_property(call.name, word as u32),
            (Arg::Field, Taken::Text(name)) => is_secret_name(name),
            (Arg::Field, _) => step.table().is_some_and(|table| {
                table.field_numbered(word as usize).is_ok_and(|nth| is_secret_name(&units(&table.field(nth).name)))
            }),
            _ => false,
        });
        step.is_parameter = step.has_value() && Statement::from_handle(Handle(words[0] as usize)).is_ok();
        step
    }

    fn has_value(&self) -> bool {
        self.args.iter().any(|arg| matches!(arg, Arg::Input(Role::Value, _) | Arg::Parameter))
    }

    fn table(&self) -> Option<Table> {
        Table::from_handle(Handle(self.words[0] as usize)).ok()
    }

    pub(super) fn is_wide(&self, unit: Unit) -> bool {
        match unit {
            Unit::WideIf(at, bits) => self.words[at] as u32 & bits != 0,
            _ => unit == Unit::Wide,
        }
    }

    unsafe fn take(&self, at: usize) -> Taken {
        let (word, pointer) = (self.words[at], with_exposed_provenance_mut::<u8>(self.words[at] as usize));
        if word == 0 {
            return Taken::Nothing;
        }
        let text = |is_wide| unsafe { units_at(word, is_wide) };
        let terminated = |is_wide| text(is_wide).take_while(|&unit| unit != 0);
        let counted = |is_wide, count: usize| Taken::Text(text(is_wide).take(count).collect());
        match self.args[at] {
            Arg::Field => match unsafe { Field::from_raw(raw::Field(pointer), 0) } {
                Ok(Field::Name(name)) => Taken::Text(units(name)),
                _ => Taken::Nothing,
            },
            Arg::Text(_, unit) => Taken::Text(terminated(self.is_wide(unit)).collect()),
            Arg::Input(_, unit) if self.words[at + 1] <= i32::MAX.into() => {
                counted(self.is_wide(unit), self.words[at + 1] as usize)
            }
            Arg::Rewritten(Extent::Given) => counted(false, self.words[at + 1] as usize),
            Arg::Rewritten(Extent::Record) => {
                counted(false, self.table().map_or(0, |table| table.layout().record_length))
            }
            Arg::Rewritten(Extent::Statement) => Taken::Text(terminated(false).chain([0]).collect()),
            Arg::Numbers if self.words[at - 1] > 0 => {
                let numbers = (0..self.words[at - 1] as usize).map(|nth| unsafe { read::<u32>(word, nth) }.to_string());
                Taken::Word(format!("&u32={}", numbers.collect::<Vec<_>>().join(",")))
            }
            Arg::Bookmark => match unsafe { Bookmark::from_raw(raw::Pointer(pointer), 0) } {
                Ok(bookmark) => Taken::Word(format!("@{}", bookmark_name(&units(bookmark.to_bytes())))),
                Err(_) => counted(false, Bookmark::length_with(0)),
            },
            Arg::Parameter => match unsafe { BoundValue::from_raw(raw::Pointer(pointer), 0) } {
                Ok(value) => Taken::Parameter(value.kind, value.bytes.map(<[u8]>::to_vec)),
                Err(_) => Taken::Nothing,
            },
            Arg::InOut(scalar) | Arg::Size(scalar) => Taken::Number(unsafe { scalar.read(word) }),
            _ => Taken::Nothing,
        }
    }

    pub(super) fn succeeded(&self, result: i64) -> bool {
        if self.call.name.starts_with("ads_") { result > 0 || self.call.name == "ads_error" } else { result == 0 }
    }

    /// The step with its answer, after any lines that it needs before it.
    ///
    /// # Safety
    /// As for `around`. The call has just returned `result`.
    pub unsafe fn line(mut self, result: i64, memory: &mut Memory) -> String {
        let name = self.call.name;
        let status = match last_error::get() {
            _ if self.call.gives_handle => u8::from(result != 0).to_string(),
            Some((AE_SQL_FAILED, text)) if result == AE_SQL_FAILED.into() && name.starts_with("Ads") => {
                let native = text.split_once("NativeError = ").and_then(|(_, rest)| rest.split(';').next());
                format!("{result}/{}", native.unwrap_or("?"))
            }
            _ => result.to_string(),
        };
        if self.call.args.is_none() {
            return format!("# not replayed: {name} => {status}");
        }
        self.note_statement(result, memory);
        let (mut step, mut answer) = (vec![name.to_owned()], vec![status]);
        let outputs = unsafe { self.outputs(result, memory) };
        for (at, output) in outputs.into_iter().enumerate() {
            let (word, value) = output.unwrap_or_else(|| (self.input(at, memory), None));
            step.push(word);
            answer.extend(value);
        }
        if self.call.gives_handle {
            step.push(format!(">result:{}{result}", if name == "ads_new_connection" { 'c' } else { 'h' }));
        } else if name == "ads_connect" && self.succeeded(result) {
            step.push(format!(">inner:h{}", unsafe { read::<usize>(self.words[0], 0) }));
        }
        format!("{}{} => {}", std::mem::take(&mut memory.folders.preparations), step.join(" "), answer.join(" "))
    }

    /// The parameters of a statement about passwords are secret. So is a value that a statement refuses: its text
    /// may be yet to come.
    fn note_statement(&mut self, result: i64, memory: &mut Memory) {
        let statement = if self.call.gives_handle { result } else { self.words.first().copied().unwrap_or(0) };
        let is_sql = |(arg, _): &(&Arg, _)| matches!(arg, Arg::Text(Role::Sql, _));
        if let Some((_, Taken::Text(sql))) = self.args.iter().zip(&self.taken).find(is_sql) {
            let known = &mut memory.secrets.statements;
            _ = if is_secret_sql(sql) { known.insert(statement) } else { known.remove(&statement) };
        } else if self.is_parameter {
            self.is_secret |= !self.succeeded(result) || memory.secrets.statements.contains(&statement);
        }
    }

    fn input(&self, at: usize, memory: &mut Memory) -> String {
        let word = self.words[at];
        match (self.args[at], &self.taken[at]) {
            (Arg::Double, _) => format!("f64={}", Scalar::F64.spell(word)),
            (Arg::Handle(letter), _) if word != 0 => format!("${letter}{word}"),
            (Arg::Length, _) if matches!(self.taken[at - 1], Taken::Text(_)) => "len".into(),
            (Arg::Number | Arg::Property | Arg::Length | Arg::Handle(_) | Arg::Field, Taken::Nothing) => {
                word.to_string()
            }
            (Arg::Text(role, unit) | Arg::Input(role, unit), Taken::Text(text)) => {
                self.text(text, role, self.is_wide(unit), memory)
            }
            (_, Taken::Text(text)) => quoted(text, false),
            (_, Taken::Word(word)) => word.clone(),
            (_, Taken::Parameter(kind, None)) => format!("&bind={kind}:null"),
            (_, Taken::Parameter(A_NCHAR, Some(bytes))) => {
                let text: Units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
                let (mark, text) = text.split_at(usize::from(text.first() == Some(&0xfeff)));
                let text = self.changed(text, Role::Value, true, memory);
                format!("&bind={A_NCHAR}:{}", quoted(&[mark, &text].concat(), true))
            }
            (_, Taken::Parameter(kind, Some(bytes))) => {
                let role = if *kind <= A_STRING { Role::Value } else { Role::Plain };
                format!("&bind={kind}:{}", self.text(&units(bytes), role, false, memory))
            }
            _ => "null".into(),
        }
    }

    fn text(&self, text: &[u16], role: Role, is_wide: bool, memory: &mut Memory) -> String {
        quoted(&self.changed(text, role, is_wide, memory), is_wide)
    }

    /// Without passwords, and with paths that start from the data folder.
    pub(super) fn changed(&self, text: &[u16], role: Role, is_wide: bool, memory: &mut Memory) -> Units {
        let Memory { folders, secrets } = memory;
        let text = match role {
            Role::Password => return secrets.password(text),
            Role::Property if self.is_secret => return secrets.password(text),
            Role::Value if self.is_secret => return secrets.hidden(text),
            Role::Property | Role::Sql => folders.named(&secrets.sql(text), false),
            Role::Value if self.is_parameter => folders.named(text, false),
            Role::Path | Role::Folder => {
                let names = text.split(|&unit| unit == b';'.into());
                names
                    .map(|name| folders.path(name, is_wide, role == Role::Folder))
                    .collect::<Vec<_>>()
                    .join(&u16::from(b';'))
            }
            Role::Expression => secrets.expression(text),
            Role::Options => connection_string(text, memory),
            Role::Plain | Role::Value => text.into(),
        };
        memory.secrets.scrubbed(&text)
    }
}

/// A malformed rest is hidden whole.
fn connection_string(mut text: &[u16], memory: &mut Memory) -> Units {
    let (mut result, is) = (Units::new(), |wanted: u8| move |unit: &u16| *unit == wanted.into());
    let is_gap = |unit: &&u16| b"; \t\r\n".iter().any(|&gap| **unit == gap.into());
    loop {
        let gap = text.iter().take_while(is_gap).count();
        result.extend(&text[..gap]);
        text = &text[gap..];
        let Some(equals) = text.iter().position(is(b'=')).filter(|&at| !text[..at].iter().any(is(b';'))) else {
            return [result, memory.secrets.hidden(text)].concat();
        };
        let mut start = equals + 1 + text[equals + 1..].iter().take_while(|unit| is(b' ')(unit)).count();
        let quote = text.get(start).and_then(|&first| [b'"', b'\''].into_iter().find(|&quote| first == quote.into()));
        start += usize::from(quote.is_some());
        let mut end = text[start..].iter().position(is(quote.unwrap_or(b';'))).map_or(text.len(), |at| start + at);
        end -= text[start..end].iter().rev().take_while(|unit| quote.is_none() && is(b' ')(unit)).count();
        let (name, value) = (&text[..equals], &text[start..end]);
        result.extend(&text[..start]);
        result.extend(match lower_case(name).replace(' ', "").as_str() {
            "datasource" => memory.folders.path(value, false, true),
            _ if is_secret_name(name) => memory.secrets.password(value),
            _ => value.into(),
        });
        let after = (end + usize::from(quote.is_some())).min(text.len());
        result.extend(&text[end..after]);
        text = &text[after..];
    }
}
