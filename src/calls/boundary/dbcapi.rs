//! The pointers and structures of the `ads_*` calls.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::{ptr, slice};

use apace_session::forks::{Locked, ProcessWide};

use super::{Argument, Failure, invalid_pointer, raw};
use crate::handles::Handle;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct DataValue {
    pub buffer: *const u8,
    pub buffer_size: u32,
    pub length: *const u32,
    pub kind: u32,
    pub is_null: *const i32,
}

#[repr(C)]
pub struct ColumnInfo {
    pub name: *const u8,
    pub kind: u32,
    pub native_kind: u32,
    pub precision: u16,
    pub scale: u16,
    pub max_size: u32,
    pub is_nullable: i32,
}

#[repr(C)]
pub struct DataInfo {
    pub kind: u32,
    pub is_null: i32,
    pub size: u32,
}

#[repr(C)]
struct BindParam {
    direction: u32,
    value: DataValue,
    name: *const u8,
}

/// A structure of the caller's, to be filled.
pub struct Filled<T>(*mut u8, PhantomData<T>);

impl<T> Filled<T> {
    pub fn set(&self, value: T) {
        // SAFETY: the caller passed a structure that starts with a `T`.
        unsafe { self.0.cast::<T>().write_unaligned(value) }
    }
}

impl<T> Argument<raw::Pointer<u8>> for Filled<T> {
    unsafe fn from_raw(raw::Pointer(target): raw::Pointer<u8>, position: u32) -> Result<Self, Failure> {
        if target.is_null() { Err(invalid_pointer(position).into()) } else { Ok(Self(target, PhantomData)) }
    }
}

/// A parameter's value. The bytes are `None` for NULL.
pub struct BoundValue<'a> {
    pub kind: u32,
    pub bytes: Option<&'a [u8]>,
}

impl Argument<raw::Pointer<u8>> for BoundValue<'_> {
    unsafe fn from_raw(raw::Pointer(param): raw::Pointer<u8>, position: u32) -> Result<Self, Failure> {
        if param.is_null() {
            return Err(invalid_pointer(position).into());
        }
        unsafe { Self::of(param.cast::<BindParam>().read_unaligned().value, position) }
    }
}

impl BoundValue<'_> {
    /// # Safety
    /// The value's pointers are null or valid.
    pub unsafe fn of(value: DataValue, position: u32) -> Result<Self, Failure> {
        use apace_value::ace::*;
        if !value.is_null.is_null() && unsafe { value.is_null.read_unaligned() } != 0 {
            return Ok(Self { kind: value.kind, bytes: None });
        }
        let length = match value.kind {
            A_DOUBLE | A_VAL64 | A_UVAL64 => 8,
            A_VAL32 | A_UVAL32 => 4,
            A_VAL16 | A_UVAL16 => 2,
            A_VAL8 | A_UVAL8 => 1,
            _ if value.length.is_null() => value.buffer_size,
            _ => unsafe { value.length.read_unaligned() },
        };
        let super::Text(bytes) = unsafe { Argument::from_raw(raw::Input(value.buffer.cast_mut(), length), position) }?;
        Ok(Self { kind: value.kind, bytes: Some(bytes) })
    }
}

/// A statement's pointer is its handle, so a stale one is an error like any other.
pub struct Opaque(pub Handle);

impl Opaque {
    pub fn pointer(handle: Handle) -> *mut c_void {
        ptr::without_provenance_mut(handle.0)
    }
}

impl Argument<raw::Pointer<c_void>> for Opaque {
    unsafe fn from_raw(raw::Pointer(statement): raw::Pointer<c_void>, _: u32) -> Result<Self, Failure> {
        Ok(Self(Handle(statement.addr())))
    }
}

/// An `a_ads_connection`, which holds a handle that drivers read. Drivers also pass one that they have freed,
/// so the pointer is followed only while it is in the list of those that we made.
pub struct Link(*mut usize);

fn links() -> Locked<'static, BTreeSet<usize>> {
    static LINKS: ProcessWide<BTreeSet<usize>> = ProcessWide::new(BTreeSet::new());
    LINKS.lock()
}

impl Link {
    pub fn make() -> *mut u8 {
        let link = Box::into_raw(Box::new(0usize));
        links().insert(link.addr());
        link.cast()
    }

    /// 0 if it is not connected.
    pub fn handle(&self) -> Handle {
        let links = links();
        // SAFETY: it is listed, and stays so while the list is locked.
        Handle(if links.contains(&self.0.addr()) { unsafe { self.0.read() } } else { 0 })
    }

    /// False if this is no connection of ours.
    pub fn set_handle(&self, handle: Handle) -> bool {
        let links = links();
        // SAFETY: as above.
        links.contains(&self.0.addr()).then(|| unsafe { self.0.write(handle.0) }).is_some()
    }

    pub fn free(self) {
        if links().remove(&self.0.addr()) {
            // SAFETY: `make` boxed it, and it was listed until now.
            drop(unsafe { Box::from_raw(self.0) });
        }
    }
}

impl Argument<raw::Pointer<u8>> for Link {
    unsafe fn from_raw(raw::Pointer(link): raw::Pointer<u8>, _: u32) -> Result<Self, Failure> {
        Ok(Self(link.cast()))
    }
}

/// SQL text whose coding a later argument tells.
pub struct AnyText(*const u8);

impl AnyText {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the caller said that it is bytes, with a terminator.
        unsafe { std::ffi::CStr::from_ptr(self.0.cast()) }.to_bytes()
    }

    pub fn units(&self) -> Vec<u16> {
        // SAFETY: the caller said that it is UTF-16, with a terminator.
        let unit = |at: usize| unsafe { slice::from_raw_parts(self.0.add(2 * at), 2) };
        (0..).map(|at| u16::from_ne_bytes([unit(at)[0], unit(at)[1]])).take_while(|&unit| unit != 0).collect()
    }
}

impl Argument<raw::Pointer<u8>> for AnyText {
    unsafe fn from_raw(raw::Pointer(text): raw::Pointer<u8>, position: u32) -> Result<Self, Failure> {
        if text.is_null() { Err(invalid_pointer(position).into()) } else { Ok(Self(text)) }
    }
}

#[test]
fn structures_have_the_vendors_sizes() {
    let sizes = [size_of::<DataValue>(), size_of::<BindParam>(), size_of::<ColumnInfo>(), size_of::<DataInfo>()];
    assert_eq!(sizes, if usize::BITS == 32 { [20, 28, 24, 12] } else { [40, 56, 32, 12] });
}
