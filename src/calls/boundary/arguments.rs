//! Turns the caller's inputs into Rust types.

use std::ffi::{CStr, c_void};
use std::slice;

use apace_value::{Error, ace};

use super::{Failure, floats, invalid_pointer, raw};
use crate::handles::{FromHandle, Handle};

/// A parameter type of the safe functions, made from the raw form `R`.
pub trait Argument<R>: Sized {
    /// # Safety
    /// Each pointer in `raw` is null, or is valid as the ABI describes it for as long as the result lives.
    unsafe fn from_raw(raw: R, position: u32) -> Result<Self, Failure>;
}

impl<T: FromHandle> Argument<raw::Handle> for T {
    #[inline(always)]
    unsafe fn from_raw(raw::Handle(value): raw::Handle, _: u32) -> Result<Self, Failure> {
        match T::from_handle(Handle(value)) {
            Ok(object) => Ok(object),
            Err(error) if value == 0 => Err(Failure::Unrecorded(error.code())),
            Err(error) => Err(error.into()),
        }
    }
}

impl Argument<raw::Terminated<u8>> for Option<&[u8]> {
    unsafe fn from_raw(raw::Terminated(text): raw::Terminated<u8>, _: u32) -> Result<Self, Failure> {
        Ok((!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_bytes()))
    }
}

impl Argument<raw::Terminated<u8>> for &[u8] {
    unsafe fn from_raw(raw: raw::Terminated<u8>, position: u32) -> Result<Self, Failure> {
        Ok(unsafe { Option::from_raw(raw, position) }?.ok_or_else(|| invalid_pointer(position))?)
    }
}

impl<L: Into<u32>> Argument<raw::Input<u8, L>> for &[u8] {
    unsafe fn from_raw(raw::Input(data, length): raw::Input<u8, L>, position: u32) -> Result<Self, Failure> {
        let length = length.into() as usize;
        if data.is_null() || length > isize::MAX as usize {
            return Err(invalid_pointer(position).into());
        }
        Ok(unsafe { slice::from_raw_parts(data, length) })
    }
}

#[derive(Clone, Copy)]
pub enum Field<'a> {
    /// From 1.
    Number(usize),
    Name(&'a [u8]),
}

/// The vendor takes any pointer below this for a field's number.
const LOWEST_ADDRESS: usize = 10_000;

impl Argument<raw::Field> for Field<'_> {
    #[inline(always)]
    unsafe fn from_raw(raw::Field(field): raw::Field, _: u32) -> Result<Self, Failure> {
        Ok(match field.addr() {
            number @ ..LOWEST_ADDRESS => Self::Number(number),
            _ => Self::Name(unsafe { CStr::from_ptr(field.cast()) }.to_bytes()),
        })
    }
}

/// UTF-16 text, copied because the caller's may be unaligned.
pub struct Wide(pub Vec<u16>);

impl Argument<raw::Input<u16, u32>> for Wide {
    unsafe fn from_raw(raw::Input(data, length): raw::Input<u16, u32>, position: u32) -> Result<Self, Failure> {
        let size = length.checked_mul(2).ok_or_else(|| invalid_pointer(position))?;
        let Text(bytes) = unsafe { Argument::from_raw(raw::Input(data.cast::<u8>(), size), position) }?;
        Ok(Self(bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect()))
    }
}

impl Argument<raw::Terminated<u16>> for Wide {
    unsafe fn from_raw(raw::Terminated(text): raw::Terminated<u16>, position: u32) -> Result<Self, Failure> {
        if text.is_null() {
            return Err(invalid_pointer(position).into());
        }
        Ok(Self((0..).map(|at| unsafe { text.add(at).read_unaligned() }).take_while(|&unit| unit != 0).collect()))
    }
}

/// A value for a field. One of no length may be a null pointer.
pub struct Text<'a>(pub &'a [u8]);

impl Argument<raw::Input<u8, u32>> for Text<'_> {
    #[inline]
    unsafe fn from_raw(raw: raw::Input<u8, u32>, position: u32) -> Result<Self, Failure> {
        if raw.1 == 0 { Ok(Self(&[])) } else { unsafe { Argument::from_raw(raw, position) }.map(Self) }
    }
}

/// A buffer that may be null if its length is 0.
pub struct MaybeEmpty<'a>(pub &'a [u8]);

impl Argument<raw::Input<u8, u16>> for MaybeEmpty<'_> {
    unsafe fn from_raw(raw: raw::Input<u8, u16>, position: u32) -> Result<Self, Failure> {
        Ok(Self(if raw.1 == 0 { &[] } else { unsafe { <&[u8]>::from_raw(raw, position) }? }))
    }
}

/// A program's function of a percentage. The call that registered it says what else it takes.
#[derive(Clone, Copy)]
pub struct Callback(*mut c_void);

impl Callback {
    pub fn call(self, percent: u16) -> u32 {
        // SAFETY: the program promised a function of this type for as long as it is registered.
        let function: extern "system" fn(u16) -> u32 = unsafe { std::mem::transmute(self.0) };
        floats::as_caller(|| function(percent))
    }

    pub fn call_bare(self) -> u32 {
        // SAFETY: as above.
        let function: extern "system" fn() -> u32 = unsafe { std::mem::transmute(self.0) };
        floats::as_caller(|| function())
    }

    pub fn call_with<Id>(self, percent: u16, id: Id) -> u32 {
        // SAFETY: as above.
        let function: extern "system" fn(u16, Id) -> u32 = unsafe { std::mem::transmute(self.0) };
        floats::as_caller(|| function(percent, id))
    }
}

impl Argument<raw::Pointer<c_void>> for Callback {
    unsafe fn from_raw(raw::Pointer(function): raw::Pointer<c_void>, position: u32) -> Result<Self, Failure> {
        if function.is_null() { Err(invalid_pointer(position).into()) } else { Ok(Self(function)) }
    }
}

/// A record number and a key's length, 32 bits each. Unless that is 0, a word as wide as a pointer and the key follow.
pub struct Bookmark<'a> {
    pub record: u32,
    pub is_descending: bool,
    pub key: &'a [u8],
}

impl Bookmark<'_> {
    fn key_at() -> usize {
        8 + apace_session::Caller::with(|caller| caller.pointer_size).unwrap_or(size_of::<usize>())
    }

    pub fn length_with(key_length: usize) -> usize {
        if key_length == 0 { 8 } else { Self::key_at() + key_length }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let words = [self.record, self.key.len() as u32, self.is_descending.into(), 0].map(u32::to_le_bytes);
        [&words.as_flattened()[..Self::key_at()], self.key].concat()[..Self::length_with(self.key.len())].to_vec()
    }
}

impl Argument<raw::Pointer<u8>> for Bookmark<'_> {
    unsafe fn from_raw(raw::Pointer(data): raw::Pointer<u8>, position: u32) -> Result<Self, Failure> {
        if data.is_null() {
            return Err(invalid_pointer(position).into());
        }
        let word = |nth: usize| u32::from_le(unsafe { data.cast::<u32>().add(nth).read_unaligned() });
        match word(1) {
            0 => Ok(Self { record: word(0), is_descending: false, key: &[] }),
            length @ ..=ace::ADS_MAX_KEY_LENGTH => {
                let key = unsafe { slice::from_raw_parts(data.add(Self::key_at()), length as usize) };
                Ok(Self { record: word(0), is_descending: word(2) != 0, key })
            }
            _ => Err(Error::new(ace::AE_INVALID_BOOKMARK, "These bytes are no bookmark.").into()),
        }
    }
}

/// A property's value. A null pointer has none, whatever the length.
pub struct Nullable<'a>(pub &'a [u8]);

impl Argument<raw::Input<u8, u16>> for Nullable<'_> {
    unsafe fn from_raw(raw: raw::Input<u8, u16>, position: u32) -> Result<Self, Failure> {
        Ok(Self(if raw.0.is_null() { &[] } else { unsafe { <&[u8]>::from_raw(raw, position) }? }))
    }
}
