//! The structures of the management calls. The caller says how large its own are, as they have grown with the versions.

use std::ptr::NonNull;

use apace_value::ace::AE_INSUFFICIENT_BUFFER;
use apace_value::{Error, Result};
use bytemuck::Pod;

pub use self::layouts::*;
use super::outputs::Place;
use super::{Argument, Failure, InOut, invalid_pointer, raw};

#[allow(non_camel_case_types, non_snake_case)]
mod layouts {
    include!(concat!(env!("OUT_DIR"), "/structs.rs"));
}

/// Room for one, or an array with its in-out length.
pub struct Structures {
    data: Place<u8>,
    count: Option<InOut<u16>>,
}

/// The same, with the size of each.
pub struct Measured(Structures, InOut<u16>);

impl Structures {
    pub fn of_size(self, size: InOut<u16>) -> Result<Measured> {
        if size.0 == 0 || self.count.as_ref().is_some_and(|count| count.0 == 0) {
            return Err(Error::new(AE_INSUFFICIENT_BUFFER, "The size of the structure, or their number, is 0."));
        }
        Ok(Measured(self, size))
    }
}

impl Measured {
    /// As many items as fit, and as much of each. After a failure there are none.
    pub fn set<T: Pod>(&self, items: Result<Vec<T>>) -> Result<()> {
        let Self(Structures { data, count }, InOut(size, own_size)) = self;
        let (size, room) = (usize::from(*size), count.as_ref().map_or(1, |count| count.0.into()));
        let fitting = items.as_deref().map_or(&[][..], |items| &items[..items.len().min(room)]);
        for (nth, item) in fitting.iter().enumerate() {
            let mut bytes = bytemuck::bytes_of(item).to_vec();
            bytes.resize(if count.is_some() { size } else { size.min(bytes.len()) }, 0);
            // SAFETY: the caller has `room` structures of `size` bytes.
            unsafe { data.write(nth * size, &bytes) };
        }
        count.iter().try_for_each(|count| count.1.set(fitting.len() as u16))?;
        own_size.set(size_of::<T>() as u16).and(items.map(drop))
    }
}

impl Argument<raw::Pointer<u8>> for Structures {
    unsafe fn from_raw(raw::Pointer(data): raw::Pointer<u8>, position: u32) -> std::result::Result<Self, Failure> {
        let data = NonNull::new(data).ok_or_else(|| invalid_pointer(position))?;
        Ok(Self { data: Place::Caller(data.as_ptr()), count: None })
    }
}

impl Argument<raw::Output<u8, u16>> for Structures {
    unsafe fn from_raw(
        raw::Output(data, count): raw::Output<u8, u16>,
        position: u32,
    ) -> std::result::Result<Self, Failure> {
        let one = unsafe { Self::from_raw(raw::Pointer(data), position) }?;
        Ok(Self { count: Some(unsafe { InOut::from_raw(raw::Pointer(count), position + 1) }?), ..one })
    }
}

/// As much of the text as fits with a terminator.
pub fn terminated<const N: usize>(text: impl AsRef<[u8]>) -> [u8; N] {
    let mut field = [0; N];
    field[..N - 1].iter_mut().zip(text.as_ref()).for_each(|(own, byte)| *own = *byte);
    field
}
