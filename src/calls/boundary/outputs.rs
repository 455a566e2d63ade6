//! The caller's outputs. They are never Rust references: they may be unaligned, uninitialised or overlapping.

use std::ptr::{self, NonNull};

use apace_value::ace::AE_INSUFFICIENT_BUFFER;
use apace_value::{Error, Result};

use super::sent::{self, Slot};
use super::{Argument, Failure, invalid_pointer, raw};
use crate::handles::Handle;

/// What an output can hold.
pub trait Item: Copy + Default {
    fn put_on_wire(self, bytes: &mut Vec<u8>);
}

macro_rules! items {
    ($($type:ty as $on_wire:ty),*) => {$(
        impl Item for $type {
            fn put_on_wire(self, bytes: &mut Vec<u8>) {
                bytes.extend((self as $on_wire).to_le_bytes());
            }
        }
    )*};
}

items!(u8 as u8, u16 as u16, u32 as u32, i16 as i16, i32 as i32, i64 as i64, f64 as f64, usize as u32);

/// The program's memory, or in a server the reply.
#[derive(Clone, Copy)]
pub(super) enum Place<T> {
    Caller(*mut T),
    Reply(Slot),
}

impl<T: Item> Place<T> {
    /// # Safety
    /// The caller's memory has room for the items.
    #[inline(always)]
    pub(super) unsafe fn write(self, at: usize, items: &[T]) {
        match self {
            Self::Caller(data) => unsafe {
                ptr::copy(items.as_ptr().cast(), data.add(at).cast::<u8>(), size_of_val(items))
            },
            Self::Reply(slot) => sent::note_write(slot, at, items),
        }
    }
}

pub struct Out<T>(pub(super) Place<T>);

impl<T: Item> Out<T> {
    /// Never fails: the `Result` lets a function end with this call.
    #[inline(always)]
    pub fn set(&self, value: impl Into<T>) -> Result<()> {
        // SAFETY: `from_raw` was promised a valid pointer.
        unsafe { self.0.write(0, &[value.into()]) };
        Ok(())
    }
}

impl Out<usize> {
    /// Gives the caller a new handle, or 0 on failure.
    pub fn set_handle(&self, open: impl FnOnce() -> Result<Handle>) -> Result<()> {
        self.set(0usize)?;
        self.set(open()?)
    }
}

impl<T> Argument<raw::Pointer<T>> for Out<T> {
    #[inline(always)]
    unsafe fn from_raw(raw::Pointer(pointer): raw::Pointer<T>, position: u32) -> std::result::Result<Self, Failure> {
        Ok(Self(Place::Caller(NonNull::new(pointer).ok_or_else(|| invalid_pointer(position))?.as_ptr())))
    }
}

impl<T> Argument<raw::Pointer<T>> for Option<Out<T>> {
    unsafe fn from_raw(raw::Pointer(pointer): raw::Pointer<T>, _: u32) -> std::result::Result<Self, Failure> {
        Ok((!pointer.is_null()).then_some(Out(Place::Caller(pointer))))
    }
}

/// An output, after what the caller had put in it.
pub struct InOut<T>(pub T, pub Out<T>);

impl<T> Argument<raw::Pointer<T>> for InOut<T> {
    unsafe fn from_raw(raw: raw::Pointer<T>, position: u32) -> std::result::Result<Self, Failure> {
        let (pointer, out) = (raw.0, unsafe { Out::from_raw(raw, position) }?);
        Ok(Self(unsafe { pointer.read_unaligned() }, out))
    }
}

pub trait Length: Item + Into<u32> + TryFrom<usize> {
    const MAX: Self;
}

impl Length for u16 {
    const MAX: Self = Self::MAX;
}

impl Length for u32 {
    const MAX: Self = Self::MAX;
}

/// A buffer of `T` with its in-out length of type `L`.
pub struct Buffer<T, L> {
    pub(super) data: Place<T>,
    pub(super) capacity: usize,
    pub(super) length: Out<L>,
}

impl<T: Item, L: Length> Buffer<T, L> {
    pub fn exists(&self) -> bool {
        !matches!(self.data, Place::Caller(data) if data.is_null())
    }

    /// Where the caller's options say UTF-16, and so its length counts such units.
    pub fn wide(self) -> Buffer<u16, L> {
        let data = match self.data {
            Place::Caller(data) => Place::Caller(data.cast()),
            Place::Reply(slot) => Place::Reply(slot),
        };
        Buffer { data, capacity: self.capacity, length: self.length }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Writes text and a terminator. The length is the text's, or after 5005 the size needed with the terminator.
    #[inline]
    pub fn set_text(&self, text: &[T]) -> Result<()> {
        self.fill(text);
        if text.len() >= self.capacity {
            return self.too_small(text.len() + 1);
        }
        // SAFETY: the index is below the capacity.
        unsafe { self.data.write(text.len(), &[T::default()]) };
        self.set_length(text.len())
    }

    /// Writes binary data or an array, with no terminator.
    pub fn set(&self, items: &[T]) -> Result<()> {
        self.fill(items);
        if items.len() > self.capacity { self.too_small(items.len()) } else { self.set_length(items.len()) }
    }

    /// Writes as much as fits, and leaves the length alone.
    #[inline]
    pub fn fill(&self, items: &[T]) {
        let count = items.len().min(self.capacity);
        if count > 0 {
            // SAFETY: no more than the capacity, which is 0 for a null buffer.
            unsafe { self.data.write(0, &items[..count]) };
        }
    }

    #[inline]
    fn set_length(&self, length: usize) -> Result<()> {
        self.length.set(L::try_from(length).unwrap_or(L::MAX))
    }

    #[cold]
    fn too_small(&self, needed: usize) -> Result<()> {
        self.set_length(needed)?;
        Err(too_small(self.capacity, needed))
    }
}

impl<T, L: Length> Argument<raw::Output<T, L>> for Buffer<T, L> {
    #[inline(always)]
    unsafe fn from_raw(
        raw::Output(data, length): raw::Output<T, L>,
        position: u32,
    ) -> std::result::Result<Self, Failure> {
        let length = NonNull::new(length).ok_or_else(|| invalid_pointer(position + 1))?;
        let capacity = unsafe { length.read_unaligned() }.into() as usize;
        // A null buffer of no size asks for the size needed.
        if data.is_null() && capacity > 0 {
            return Err(invalid_pointer(position).into());
        }
        Ok(Self { data: Place::Caller(data), capacity, length: Out(Place::Caller(length.as_ptr())) })
    }
}

impl<T, L: Length> Argument<raw::Output<T, L>> for Option<Buffer<T, L>> {
    unsafe fn from_raw(raw: raw::Output<T, L>, position: u32) -> std::result::Result<Self, Failure> {
        if raw.0.is_null() && raw.1.is_null() { Ok(None) } else { unsafe { Buffer::from_raw(raw, position) }.map(Some) }
    }
}

/// A buffer whose size the caller passes by value.
pub struct Room(pub(super) Place<u8>, pub(super) usize);

impl Room {
    /// As much of the text as fits with a terminator.
    pub fn set_cut(&self, text: &[u8]) {
        let Some(most) = self.1.checked_sub(1) else { return };
        _ = self.set(&[&text[..text.len().min(most)], b"\0"].concat());
    }

    /// As many of the bytes as fit, and their number.
    pub fn set_start(&self, bytes: &[u8]) -> usize {
        let count = bytes.len().min(self.1);
        _ = self.set(&bytes[..count]);
        count
    }

    pub fn set(&self, bytes: &[u8]) -> Result<()> {
        if bytes.len() > self.1 {
            return Err(too_small(self.1, bytes.len()));
        }
        // SAFETY: no more than the size that the caller gave.
        unsafe { self.0.write(0, bytes) };
        Ok(())
    }
}

impl Argument<raw::Input<u8, u32>> for Room {
    unsafe fn from_raw(
        raw::Input(data, size): raw::Input<u8, u32>,
        position: u32,
    ) -> std::result::Result<Self, Failure> {
        Ok(Self(Place::Caller(NonNull::new(data).ok_or_else(|| invalid_pointer(position))?.as_ptr()), size as usize))
    }
}

fn too_small(capacity: usize, needed: usize) -> Error {
    Error::new(AE_INSUFFICIENT_BUFFER, format!("It holds {capacity} and needs {needed}."))
}
