//! The caller's outputs. They are never Rust references: they may be unaligned, uninitialised or overlapping.

use std::ptr::{self, NonNull};

use apace_value::ace::AE_INSUFFICIENT_BUFFER;
use apace_value::{Error, Result};

use super::{Argument, Failure, invalid_pointer, raw};
use crate::handles::Handle;

pub struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// Never fails: the `Result` lets a function end with this call.
    #[inline(always)]
    pub fn set(&self, value: impl Into<T>) -> Result<()> {
        // SAFETY: `from_raw` was promised a valid pointer.
        unsafe { self.0.write_unaligned(value.into()) };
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
        Ok(Self(NonNull::new(pointer).ok_or_else(|| invalid_pointer(position))?))
    }
}

impl<T> Argument<raw::Pointer<T>> for Option<Out<T>> {
    unsafe fn from_raw(raw::Pointer(pointer): raw::Pointer<T>, _: u32) -> std::result::Result<Self, Failure> {
        Ok(NonNull::new(pointer).map(Out))
    }
}

/// An output, after what the caller had put in it.
pub struct InOut<T>(pub T, pub Out<T>);

impl<T> Argument<raw::Pointer<T>> for InOut<T> {
    unsafe fn from_raw(raw: raw::Pointer<T>, position: u32) -> std::result::Result<Self, Failure> {
        let out = unsafe { Out::from_raw(raw, position) }?;
        Ok(Self(unsafe { out.0.read_unaligned() }, out))
    }
}

pub trait Length: Copy + Into<u32> + TryFrom<usize> {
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
    data: *mut T,
    capacity: usize,
    length: Out<L>,
}

impl<T: Copy + Default, L: Length> Buffer<T, L> {
    pub fn exists(&self) -> bool {
        !self.data.is_null()
    }

    /// Where the caller's options say UTF-16, and so its length counts such units.
    pub fn wide(self) -> Buffer<u16, L> {
        Buffer { data: self.data.cast(), capacity: self.capacity, length: self.length }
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
        unsafe { self.data.add(text.len()).write_unaligned(T::default()) };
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
        let bytes = items.len().min(self.capacity) * size_of::<T>();
        if bytes > 0 {
            // SAFETY: no more than the capacity, which is 0 for a null buffer.
            unsafe { ptr::copy(items.as_ptr().cast::<u8>(), self.data.cast::<u8>(), bytes) };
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
        Ok(Self { data, capacity, length: Out(length) })
    }
}

impl<T, L: Length> Argument<raw::Output<T, L>> for Option<Buffer<T, L>> {
    unsafe fn from_raw(raw: raw::Output<T, L>, position: u32) -> std::result::Result<Self, Failure> {
        if raw.0.is_null() && raw.1.is_null() { Ok(None) } else { unsafe { Buffer::from_raw(raw, position) }.map(Some) }
    }
}

/// A buffer whose size the caller passes by value.
pub struct Room(NonNull<u8>, usize);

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
        unsafe { ptr::copy(bytes.as_ptr(), self.0.as_ptr(), bytes.len()) };
        Ok(())
    }
}

impl Argument<raw::Input<u8, u32>> for Room {
    unsafe fn from_raw(
        raw::Input(data, size): raw::Input<u8, u32>,
        position: u32,
    ) -> std::result::Result<Self, Failure> {
        Ok(Self(NonNull::new(data).ok_or_else(|| invalid_pointer(position))?, size as usize))
    }
}

fn too_small(capacity: usize, needed: usize) -> Error {
    Error::new(AE_INSUFFICIENT_BUFFER, format!("It holds {capacity} and needs {needed}."))
}
