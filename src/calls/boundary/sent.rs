//! In a server: a client's values as the safe functions' arguments, and their outputs as the reply's writes.
//! No value can make a function touch memory that is not its own.

use std::ptr;

use apace_remote::protocol::{Bytes, Value, Write};
use apace_value::{Error, ace};

use super::outputs::{Item, Length, Place};
use super::{
    Bookmark, Buffer, Failure, Field, InOut, InPlace, MaybeEmpty, Nullable, Out, Room, Text, Unmeasured, Wide,
    invalid_pointer,
};
use crate::handles::{FromHandle, ledger};

apace_session::per_thread! {
    static WRITES: Vec<Write> = Vec::new();
}

/// Which value an output is, and whether it is that one's length.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slot(u8, bool);

#[cold]
pub(super) fn note_write<T: Item>(slot: Slot, at: usize, items: &[T]) {
    let (offset, mut bytes) = ((at * size_of::<T>()) as u32, Vec::with_capacity(size_of_val(items)));
    items.iter().for_each(|item| item.put_on_wire(&mut bytes));
    WRITES.with_borrow_mut(|writes| match writes.last_mut().filter(|last| Slot(last.value, last.is_length) == slot) {
        Some(last) if last.offset + last.bytes.len() as u32 == offset => last.bytes.extend(bytes),
        _ => writes.push(Write { value: slot.0, is_length: slot.1, offset, bytes: Bytes::from(bytes) }),
    });
}

pub fn take_writes() -> Vec<Write> {
    WRITES.take()
}

pub fn malformed() -> Failure {
    Error::new(ace::AE_PROTOCOL_MISMATCH, "The server takes no such call.").into()
}

pub struct Sent<'a>(pub &'a [Value]);

/// One value, with its place among the values, and among the export's parameters from 1.
#[derive(Clone, Copy)]
pub struct One<'a>(&'a Value, u8, u32);

impl<'a> Sent<'a> {
    pub fn take<T: FromWire<'a>>(&self, nth: u8, position: u32) -> Result<T, Failure> {
        T::from_wire(One(self.0.get(usize::from(nth)).ok_or_else(malformed)?, nth, position))
    }
}

impl<'a> One<'a> {
    fn refusal(self) -> Failure {
        if let Value::Null(_) = self.0 { invalid_pointer(self.2).into() } else { malformed() }
    }

    fn bytes(self) -> Result<&'a [u8], Failure> {
        if let Value::Bytes(bytes) = self.0 { Ok(bytes) } else { Err(self.refusal()) }
    }

    fn bytes_or_none(self) -> Result<&'a [u8], Failure> {
        if *self.0 == Value::Null(0) { Ok(&[]) } else { self.bytes() }
    }

    fn unless_null<T: FromWire<'a>>(self) -> Result<Option<T>, Failure> {
        if let Value::Null(_) = self.0 { Ok(None) } else { T::from_wire(self).map(Some) }
    }

    fn place<T>(self) -> Place<T> {
        Place::Reply(Slot(self.1, false))
    }
}

pub trait FromWire<'a>: Sized {
    fn from_wire(one: One<'a>) -> Result<Self, Failure>;
}

macro_rules! from_wire {
    ($($type:ty = |$one:ident| $body:expr;)*) => {$(
        impl<'a> FromWire<'a> for $type {
            fn from_wire($one: One<'a>) -> Result<Self, Failure> {
                $body
            }
        }
    )*};
}

impl<T: FromHandle> FromWire<'_> for T {
    fn from_wire(one: One) -> Result<Self, Failure> {
        let Value::Handle(handle) = *one.0 else { return Err(malformed()) };
        Ok(T::from_handle(ledger::own_or_invalid(handle))?)
    }
}

impl FromWire<'_> for i64 {
    fn from_wire(one: One) -> Result<Self, Failure> {
        if let Value::Number(number) = *one.0 { Ok(number) } else { Err(malformed()) }
    }
}

from_wire! {
    u16 = |one| i64::from_wire(one).map(|number| number as u16);
    u32 = |one| i64::from_wire(one).map(|number| number as u32);
    i16 = |one| i64::from_wire(one).map(|number| number as i16);
    i32 = |one| i64::from_wire(one).map(|number| number as i32);
    f64 = |one| i64::from_wire(one).map(|bits| f64::from_bits(bits as u64));
    &'a [u8] = |one| one.bytes();
    Option<&'a [u8]> = |one| one.unless_null();
    Text<'a> = |one| one.bytes_or_none().map(Text);
    MaybeEmpty<'a> = |one| one.bytes_or_none().map(MaybeEmpty);
    Nullable<'a> = |one| one.unless_null().map(|bytes| Nullable(bytes.unwrap_or_default()));
    Wide = |one| Ok(Wide(one.bytes()?.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect()));
    Field<'a> = |one| match *one.0 {
        Value::Number(number) => Ok(Field::Number(number as usize)),
        _ => one.bytes().map(Field::Name),
    };
    Bookmark<'a> = |one| match one.0 {
        Value::Number(record) => Ok(Bookmark { record: *record as u32, is_descending: false, key: &[] }),
        _ => Err(one.refusal()),
    };
    InOut<u32> = |one| match *one.0 {
        Value::Number(given) => Ok(InOut(given as u32, Out(one.place()))),
        _ => Err(one.refusal()),
    };
    Room = |one| match *one.0 {
        Value::Buffer { exists: true, capacity: Some(size) } => Ok(Room(one.place(), size as usize)),
        _ => Err(one.refusal()),
    };
    InPlace<u16> = |one| Room::from_wire(one).map(|_| InPlace(Unmeasured { data: ptr::null(), limit: 0 }, one.place()));
}

// The bytes last for the call, and no function keeps an argument.
impl<T: Item> FromWire<'_> for Unmeasured<T> {
    fn from_wire(one: One) -> Result<Self, Failure> {
        one.bytes().map(|bytes| Self { data: bytes.as_ptr().cast(), limit: bytes.len() })
    }
}

impl<T> FromWire<'_> for Out<T> {
    fn from_wire(one: One) -> Result<Self, Failure> {
        if *one.0 == Value::Out { Ok(Self(one.place())) } else { Err(one.refusal()) }
    }
}

impl<T> FromWire<'_> for Option<Out<T>> {
    fn from_wire(one: One) -> Result<Self, Failure> {
        one.unless_null()
    }
}

impl<T, L: Length> FromWire<'_> for Buffer<T, L> {
    fn from_wire(one: One) -> Result<Self, Failure> {
        let Value::Buffer { exists, capacity } = *one.0 else { return Err(malformed()) };
        let capacity = capacity.ok_or_else(|| invalid_pointer(one.2 + 1))? as usize;
        let data = match exists {
            true => one.place(),
            false if capacity == 0 => Place::Caller(ptr::null_mut()),
            false => return Err(invalid_pointer(one.2).into()),
        };
        Ok(Self { data, capacity, length: Out(Place::Reply(Slot(one.1, true))) })
    }
}

impl<T, L: Length> FromWire<'_> for Option<Buffer<T, L>> {
    fn from_wire(one: One) -> Result<Self, Failure> {
        if *one.0 == (Value::Buffer { exists: false, capacity: None }) {
            Ok(None)
        } else {
            Buffer::from_wire(one).map(Some)
        }
    }
}
