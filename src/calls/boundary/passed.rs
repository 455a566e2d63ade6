//! In a client: a program's arguments as values for a server, and the server's answer in the program's outputs.

use std::{ptr, slice};

use apace_remote::protocol::{Answer, Bytes, Value, Write};
use apace_session::NOT_MIRRORED;
use apace_value::{Error, ace};

use super::{Argument, Bookmark, Failure, Field, call, floats, invalid_pointer, raw, stop_panics};
use crate::export::{self, Export, Route};
use crate::far::{self, Link};
use crate::handles::Handle;
use crate::last_error;

/// In bytes, of an output that the ABI gives no size: the numbers of a key's fields.
pub const LONGEST_UNMEASURED: u32 = 512;
const LONGEST_INPUT: usize = 1 << 30;

/// The size of an item.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Bytes(usize),
    Handle,
}

impl Unit {
    pub fn of_text(options: u32) -> Self {
        Self::Bytes(if options & ace::ADS_ENCODE_UTF16 == 0 { 1 } else { 2 })
    }

    fn on_wire(self) -> usize {
        if let Self::Bytes(size) = self { size } else { 4 }
    }
}

#[derive(Clone, Copy)]
pub enum Passed {
    Number(i64),
    Handle(usize),
    Field(*mut u8),
    /// Terminated.
    Text(*mut u8, Unit),
    /// With the number of its items.
    Input(*mut u8, u32, Unit),
    Bookmark(*mut u8),
    Out(*mut u8, Unit),
    InOut(*mut u32),
    /// With its in-out length, and that one's size.
    Buffer(*mut u8, Unit, *mut u8, usize),
    Room(*mut u8, u32),
}

impl Passed {
    /// A handle is still the client's.
    unsafe fn value(self, position: u32) -> Result<Value, Failure> {
        let bytes = |data: *mut u8, length| Value::from(unsafe { slice::from_raw_parts(data, length) });
        Ok(match self {
            Self::Number(number) => Value::Number(number),
            Self::Handle(handle) => Value::Handle(handle.try_into().unwrap_or(u32::MAX)),
            Self::Field(field) => match unsafe { Field::from_raw(raw::Field(field), position) }? {
                Field::Number(number) => Value::Number(number as i64),
                Field::Name(name) => name.into(),
            },
            Self::Input(_, 0, Unit::Bytes(2)) => Value::Bytes(Bytes::new()),
            Self::Input(data, count, _) if data.is_null() => Value::Null(count),
            Self::Text(data, _) | Self::Bookmark(data) | Self::Out(data, _) | Self::Room(data, _) if data.is_null() => {
                Value::Null(0)
            }
            Self::Text(data, unit) => {
                let size = unit.on_wire();
                let is_end =
                    |at: &usize| unsafe { slice::from_raw_parts(data.add(*at), size) }.iter().all(|&byte| byte == 0);
                bytes(data, (0..).step_by(size).find(is_end).unwrap_or_default())
            }
            // The server refuses so many records without a look at them, so the caller need not have them.
            Self::Input(data, count, Unit::Bytes(4)) if count > crate::api::filter::MOST_CUSTOMIZED => bytes(data, 0),
            Self::Input(data, count, unit) => {
                let length = (count as usize).checked_mul(unit.on_wire()).filter(|&length| length <= LONGEST_INPUT);
                bytes(data, length.ok_or_else(|| invalid_pointer(position))?)
            }
            Self::Bookmark(data) => {
                Value::Number(unsafe { Bookmark::from_raw(raw::Pointer(data), position) }?.record.into())
            }
            Self::Out(..) => Value::Out,
            Self::InOut(data) if data.is_null() => Value::Null(0),
            Self::InOut(data) => Value::Number(unsafe { data.read_unaligned() }.into()),
            Self::Buffer(data, _, length, size) => {
                let mut capacity = [0; 4];
                let read = || {
                    unsafe { ptr::copy(length, capacity.as_mut_ptr(), size) };
                    u32::from_le_bytes(capacity)
                };
                Value::Buffer { exists: !data.is_null(), capacity: (!length.is_null()).then(read) }
            }
            Self::Room(_, size) => Value::Buffer { exists: true, capacity: Some(size) },
        })
    }

    /// Where a write goes, if it lies within what the program has passed.
    fn target(self, sent: &Value, write: &Write) -> Option<(*mut u8, Unit)> {
        let capacity = if let Value::Buffer { capacity, .. } = *sent { capacity? as usize } else { 1 };
        let (data, unit, count) = match (self, write.is_length) {
            (Self::Out(data, unit) | Self::Buffer(data, unit, ..), false) => (data, unit, capacity),
            (Self::Buffer(.., length, size), true) => (length, Unit::Bytes(size), 1),
            (Self::InOut(data), false) => (data.cast(), Unit::Bytes(4), 1),
            (Self::Room(data, _), false) => (data, Unit::Bytes(1), capacity),
            _ => return None,
        };
        let fits = u64::from(write.offset) + write.bytes.len() as u64 <= count as u64 * unit.on_wire() as u64;
        (fits && !data.is_null() && (unit != Unit::Handle || write.offset == 0)).then_some((data, unit))
    }
}

fn target(passed: &[Passed], values: &[Value], write: &Write) -> Option<(*mut u8, Unit)> {
    passed.iter().zip(values).nth(write.value.into()).and_then(|(passed, sent)| passed.target(sent, write))
}

unsafe fn deliver(answer: Answer, passed: &[Passed], values: &[Value], link: &Link) -> Result<(), Failure> {
    for write in &answer.writes {
        match target(passed, values, write).ok_or_else(far::nonsense)? {
            (data, Unit::Handle) => {
                for (nth, &handle) in write.bytes.as_chunks().0.iter().enumerate() {
                    unsafe {
                        data.cast::<usize>().add(nth).write_unaligned(link.own_handle(u32::from_le_bytes(handle)).0)
                    }
                }
            }
            (data, _) => unsafe { ptr::copy(write.bytes.as_ptr(), data.add(write.offset as usize), write.bytes.len()) },
        }
    }
    answer.failure.map_or(Ok(()), |failure| Err(Error::from(failure).into()))
}

/// Runs a call where it belongs, and gives its code. `here` runs it in this process.
///
/// # Safety
/// `passed` are the export's arguments, and valid as the ABI says.
#[inline]
pub unsafe fn route(export: Export, passed: &[Passed], here: &dyn Fn() -> u32) -> u32 {
    match *passed {
        [Passed::Handle(order), Passed::Number(rows)] if export == export::AdsSkip => {
            if let Ok(true) = stop_panics(export.name, || Ok(far::step(Handle(order), rows))) {
                last_error::clear();
                return 0;
            }
        }
        [_, Passed::Number(option), _]
            if export == export::AdsGetRecordNum && option == ace::ADS_IGNOREFILTERS.into() =>
        {
            return here();
        }
        _ => {}
    }
    unsafe { route_slowly(export, passed, here) }
}

#[inline(never)]
unsafe fn route_slowly(export: Export, passed: &[Passed], here: &dyn Fn() -> u32) -> u32 {
    let first = if let [Passed::Handle(first), ..] = *passed { Handle(first) } else { Handle::ROOT };
    if export.route == Route::Memo {
        loop {
            match call(export.name, || floats::guarded(|| Ok(far::fetch_missed_memo(first)?))).map(|()| here()) {
                Ok(NOT_MIRRORED) => {}
                Ok(code) | Err(code) => return code,
            }
        }
    }
    let handles = passed
        .iter()
        .filter_map(|passed| if let Passed::Handle(handle) = *passed { Some(Handle(handle)) } else { None });
    let link = handles.into_iter().find_map(far::link_of);
    if link.is_none() && !matches!(export.route, Route::Connect | Route::Named) {
        return here();
    }
    let send = || {
        let values = passed.iter().zip(1..).map(|(passed, position)| unsafe { passed.value(position) });
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let link = link.map_or_else(|| far::link_by_path(export, &values), |link| Ok(Some(link)));
        // As a local call does, one that fails gives 0 for its new handle.
        let clear_handles = |_: &Error| {
            for passed in passed {
                if let Passed::Out(data, Unit::Handle) = *passed
                    && !data.is_null()
                {
                    unsafe { data.cast::<usize>().write_unaligned(0) };
                }
            }
        };
        let Some(link) = link.inspect_err(clear_handles)? else { return Ok(false) };
        if far::names_own_file(&link, export, &values)? {
            return Ok(false);
        }
        let fits = |answer: &Answer| answer.writes.iter().all(|write| target(passed, &values, write).is_some());
        let answer = far::answer(&link, export, &values, &fits, &|| here() == 0).inspect_err(clear_handles)?;
        unsafe { deliver(answer, passed, &values, &link) }.map(|()| true)
    };
    match stop_panics(export.name, || floats::guarded(send)) {
        Ok(false) => here(),
        outcome => call(export.name, || outcome).err().unwrap_or(0),
    }
}
