//! A call's outputs: each one's word in the step, and its value in the answer.

use std::ffi::CStr;

use apace_value::ace::{AE_INDEX_ALREADY_OPEN, AE_INSUFFICIENT_BUFFER};

use super::file::Memory;
use super::inputs::{Step, Taken, bookmark_name};
use super::text::{Units, quoted, units, units_at};
use super::{Arg, Content, Extent, Role, Scalar, Structure, read};
use crate::boundary::dbcapi::{BoundValue, ColumnInfo, DataInfo};

/// Programs that know their buffer to be large enough pass any size. A replay has to allocate it.
const LARGEST_SPARE_ROOM: usize = 1 << 20;
/// That of an `a_ads_bind_param` on any platform.
const PARAMETER_SIZE: usize = 56;

/// The word, and the value if the answer has one.
type Output = (String, Option<String>);

/// An output before the decision whether it is compared.
struct Found {
    shape: String,
    value: Option<String>,
    is_compared: bool,
}

impl Found {
    fn new(shape: String, value: Option<String>) -> Self {
        Self { shape, value, is_compared: true }
    }

    fn unless(self, is_left_out: bool) -> Self {
        Self { is_compared: self.is_compared && !is_left_out, ..self }
    }
}

impl Step<'_> {
    /// `None` for an input or a null pointer.
    ///
    /// # Safety
    /// As for `line`.
    pub(super) unsafe fn outputs(&self, result: i64, memory: &mut Memory) -> Vec<Option<Output>> {
        let (mut outputs, mut hides_size) = (Vec::new(), false);
        for at in 0..self.args.len() {
            let found = (self.words[at] != 0).then(|| unsafe { self.output(at, result, memory) }).flatten();
            let found = found.map(|found| found.unless(!self.call.is_compared || self.is_secret));
            let found = found.map(|found| found.unless(hides_size && matches!(self.args[at], Arg::Size(_))));
            // The length of a path depends on where the copy is, and that of a password must not show.
            hides_size = found
                .as_ref()
                .and_then(|found| found.value.as_ref())
                .is_some_and(|value| value.contains("{dir}") || value.contains("{password"));
            outputs.push(found.map(|Found { shape, value, is_compared }| match is_compared {
                true => (format!(">{shape}"), value),
                false => (format!("?{shape}"), None),
            }));
        }
        outputs
    }

    unsafe fn output(&self, at: usize, result: i64, memory: &mut Memory) -> Option<Found> {
        let (address, is_done) = (self.words[at], self.succeeded(result));
        let number = |scalar: Scalar| {
            let tells_size = result == AE_INSUFFICIENT_BUFFER.into() && matches!(scalar, Scalar::U16 | Scalar::U32);
            let is_written = is_done || tells_size && self.args[at] != Arg::Out(scalar);
            is_written.then(|| scalar.spell(unsafe { scalar.read(address) }))
        };
        Some(match (self.args[at], &self.taken[at]) {
            (Arg::Out(scalar), _) => {
                Found::new(scalar.name(), number(scalar)).unless(result == AE_INSUFFICIENT_BUFFER.into())
            }
            (Arg::InOut(scalar), &Taken::Number(given)) => {
                Found::new(format!("{}={}", scalar.name(), scalar.spell(given)), number(scalar))
            }
            (Arg::Size(scalar), _) => {
                Found::new(format!("{}={}", scalar.name(), unsafe { self.sizes(at - 1, result) }.0), number(scalar))
            }
            (Arg::NewHandle(letter), _) => {
                let handle = if is_done { unsafe { read::<usize>(address, 0) } } else { 0 };
                Found::new(
                    format!("h:{letter}{handle}"),
                    is_done.then(|| if handle == 0 { "0" } else { "handle" }.into()),
                )
            }
            (Arg::Output(content), _) => unsafe { self.buffer(at, content, result, memory) },
            (Arg::Rewritten(extent), Taken::Text(given)) => {
                let role = if extent == Extent::Statement { Role::Sql } else { Role::Plain };
                let shown = self.changed(given, role, false, memory);
                let now: Units = unsafe { units_at(address, false) }.take(given.len()).collect();
                let value = is_done.then(|| quoted(&memory.secrets.scrubbed(&now), false));
                Found::new(format!("buf={}", quoted(&shown, false)), value).unless(shown != *given)
            }
            (Arg::Structure(structure), _) => unsafe { self.structure(structure, address, is_done, memory) },
            _ => return None,
        })
    }

    /// The size of the buffer at that place, and how much of it the call has filled.
    unsafe fn sizes(&self, at: usize, result: i64) -> (usize, usize) {
        let (size, filled) = match (self.args[at + 1], &self.taken[at + 1]) {
            (Arg::Size(scalar), &Taken::Number(size)) => (size, unsafe { scalar.read(self.words[at + 1]) }),
            (Arg::Size(_), _) => (0, 0),
            _ => {
                (self.words[at + 1], if self.call.name == "ads_get_data" { result.max(0) } else { self.words[at + 1] })
            }
        };
        let filled = filled.min(size) as usize;
        (
            (size as usize).min(if self.succeeded(result) { filled } else { 0 }.saturating_add(LARGEST_SPARE_ROOM)),
            filled,
        )
    }

    unsafe fn buffer(&self, at: usize, content: Content, result: i64, memory: &Memory) -> Found {
        let (address, is_done) = (self.words[at], self.succeeded(result));
        let (size, filled) = unsafe { self.sizes(at, result) };
        let filling = |is_wide| unsafe { units_at(address, is_wide) }.take(if is_done { filled } else { 0 });
        let spell = |text: Units, is_wide| {
            let is_data = is_wide || self.args.contains(&Arg::Field);
            let text = if is_data { text } else { memory.folders.named(&text, true) };
            is_done.then(|| quoted(&memory.secrets.scrubbed(&text), is_wide))
        };
        match content {
            Content::Text(unit) => {
                let is_wide = self.is_wide(unit);
                let shape = if is_wide { format!("wtext:{}", 2 * size) } else { format!("text:{size}") };
                Found::new(shape, spell(filling(is_wide).take_while(|&unit| unit != 0).collect(), is_wide))
            }
            Content::Bytes => {
                let bytes: Units = filling(false).collect();
                let is_secret = self.args.contains(&Arg::Property) && super::secrets::is_secret_sql(&bytes);
                Found::new(format!("bytes:{size}"), spell(bytes, false)).unless(is_secret)
            }
            // The buffer may be longer than the record.
            Content::Record => Found::new(format!("buf:{size}"), None).unless(true),
            Content::Bookmark => {
                Found::new(format!("bytes:{size}:{}", bookmark_name(&filling(false).collect::<Units>())), None)
            }
            Content::Handles => {
                let has_some =
                    is_done || [AE_INSUFFICIENT_BUFFER, AE_INDEX_ALREADY_OPEN].map(i64::from).contains(&result);
                let names = (0..if has_some { filled } else { 0 })
                    .map(|nth| format!("h{}", unsafe { read::<usize>(address, nth) }));
                let shape = format!("handles:{size}:{}", names.collect::<Vec<_>>().join(","));
                Found::new(shape, is_done.then(|| "handles".into()))
            }
            Content::Numbers => {
                let numbers = (0..filled).map(|nth| unsafe { read::<u32>(address, nth) }.to_string());
                Found::new(
                    format!("u32s:{}", 4 * size),
                    is_done.then(|| format!("[{}]", numbers.collect::<Vec<_>>().join(" "))),
                )
            }
        }
    }

    unsafe fn structure(&self, structure: Structure, address: i64, is_done: bool, memory: &Memory) -> Found {
        match structure {
            Structure::Parameter => Found::new(format!("buf:{PARAMETER_SIZE}"), None).unless(true),
            Structure::Info => {
                let bytes = || unsafe { units_at(address, false) }.take(size_of::<DataInfo>()).collect::<Units>();
                Found::new(format!("buf:{}", size_of::<DataInfo>()), is_done.then(|| quoted(&bytes(), false)))
            }
            Structure::Value => {
                let value = is_done.then(|| match unsafe { BoundValue::of(read(address, 0), 0) } {
                    Ok(BoundValue { kind, bytes: Some(bytes) }) => {
                        format!("{kind}:{}", quoted(&memory.secrets.scrubbed(&units(bytes)), false))
                    }
                    _ => "NULL".into(),
                });
                Found::new("value".into(), value).unless(memory.secrets.statements.contains(&self.words[0]))
            }
            Structure::Column => {
                let value = is_done.then(|| {
                    let ColumnInfo { name, kind, native_kind, precision, scale, max_size, is_nullable } =
                        unsafe { read(address, 0) };
                    let name = quoted(&units(unsafe { CStr::from_ptr(name.cast()) }.to_bytes()), false);
                    format!("{name}:{kind}:{native_kind}:{precision}:{scale}:{max_size}:{is_nullable}")
                });
                Found::new("column".into(), value)
            }
        }
    }
}
