//! Inputs and outputs that the ABI gives no size of their own.

use super::outputs::{Item, Place};
use super::{Argument, Failure, invalid_pointer, raw};

/// An input whose length or encoding another parameter gives. Ask it only for what the ABI says is there.
pub struct Unmeasured<T> {
    pub(super) data: *const T,
    /// In bytes. A server knows how many it has got.
    pub(super) limit: usize,
}

impl<T> Argument<raw::Pointer<T>> for Unmeasured<T> {
    unsafe fn from_raw(raw::Pointer(data): raw::Pointer<T>, position: u32) -> Result<Self, Failure> {
        if data.is_null() { Err(invalid_pointer(position).into()) } else { Ok(Self { data, limit: usize::MAX }) }
    }
}

impl<T: Default + PartialEq> Unmeasured<T> {
    fn items(&self) -> impl Iterator<Item = T> {
        // SAFETY: the callers stop at the count or the terminator that the ABI promises.
        (0..self.limit / size_of::<T>()).map(|nth| unsafe { self.data.add(nth).read_unaligned() })
    }

    pub fn first(&self, count: usize) -> Vec<T> {
        self.items().take(count).collect()
    }

    pub fn terminated(&self) -> Vec<T> {
        self.items().take_while(|item| *item != T::default()).collect()
    }

    /// Where the caller's options say UTF-16.
    pub fn wide(&self) -> Unmeasured<u16> {
        Unmeasured { data: self.data.cast(), limit: self.limit }
    }
}

/// The same for a buffer that the call changes.
pub struct InPlace<T>(pub(super) Unmeasured<T>, pub(super) Place<T>);

impl<T> Argument<raw::Pointer<T>> for InPlace<T> {
    unsafe fn from_raw(raw: raw::Pointer<T>, position: u32) -> Result<Self, Failure> {
        let place = Place::Caller(raw.0);
        unsafe { Unmeasured::from_raw(raw, position) }.map(|input| Self(input, place))
    }
}

impl<T, L> Argument<raw::Input<T, L>> for (InPlace<T>, L) {
    unsafe fn from_raw(raw::Input(data, length): raw::Input<T, L>, position: u32) -> Result<Self, Failure> {
        Ok((unsafe { InPlace::from_raw(raw::Pointer(data), position) }?, length))
    }
}

impl<T> std::ops::Deref for InPlace<T> {
    type Target = Unmeasured<T>;

    fn deref(&self) -> &Unmeasured<T> {
        &self.0
    }
}

impl<T: Item> InPlace<T> {
    pub fn set(&self, items: &[T]) {
        // SAFETY: the callers write no more than the ABI promises room for.
        unsafe { self.1.write(0, items) }
    }
}
