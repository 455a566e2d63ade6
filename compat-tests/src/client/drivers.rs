//! The structures of the `ads_*` calls.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ptr::with_exposed_provenance_mut as at;

use ace_loader::bindings::*;
use anyhow::{Context, Result};

use super::Client;
use super::memory::Memory;
use crate::syntax::quote;

/// The size of a value of this type, unless its length gives that.
fn fixed_size(kind: i64) -> Option<usize> {
    let sizes = [("A_DOUBLE", 8), ("A_VAL64", 8), ("A_UVAL64", 8), ("A_VAL32", 4), ("A_UVAL32", 4)];
    let mut sizes = sizes.into_iter().chain([("A_VAL16", 2), ("A_UVAL16", 2), ("A_VAL8", 1), ("A_UVAL8", 1)]);
    sizes.find(|(name, _)| ace_loader::constant(name) == Some(kind)).map(|(_, size)| size)
}

/// # Safety
/// The memory holds a `T`.
unsafe fn read<T>(memory: &Memory) -> T {
    unsafe { at::<T>(memory.address()).read_unaligned() }
}

impl Client {
    /// An `a_ads_bind_param` from `TYPE:"bytes"` or `TYPE:null`.
    pub(super) fn bound_parameter(&mut self, word: &str) -> Result<Memory> {
        let (kind, value) = word.split_once(':').with_context(|| format!("{word} has no type"))?;
        let bytes = if value == "null" { Vec::new() } else { self.any_string(value)? };
        let length = u32::try_from(bytes.len())?;
        let parts =
            [[bytes, vec![0; 8]].concat(), length.to_le_bytes().into(), vec![(value == "null").into(), 0, 0, 0]];
        let parts = parts.map(|bytes| Memory::holding(&bytes));
        let value = a_ads_data_value {
            buffer: at(parts[0].address()),
            buffer_size: length,
            length: at(parts[1].address()),
            type_: self.integer(kind)? as _,
            is_null: at(parts[2].address()),
        };
        let parameter = a_ads_bind_param { direction: self.integer("DD_INPUT")? as _, value, name: at(0) };
        let memory = Memory::unwritten(size_of_val(&parameter));
        // SAFETY: the memory has its size.
        unsafe { at::<a_ads_bind_param>(memory.address()).write_unaligned(parameter) };
        self.bound.extend(parts);
        Ok(memory)
    }

    /// `TYPE:"bytes"` or `NULL`, from an `a_ads_data_value` that the library has filled.
    pub(super) fn spell_value(&self, memory: &Memory) -> String {
        // SAFETY: the library's word. A wrong pointer ends only this child.
        unsafe {
            let value: a_ads_data_value = read(memory);
            if !value.is_null.is_null() && value.is_null.read_unaligned() != 0 {
                return "NULL".into();
            }
            let length = fixed_size(value.type_ as i64).unwrap_or_else(|| value.length.read_unaligned() as usize);
            let bytes = if length == 0 { &[] } else { std::slice::from_raw_parts(value.buffer.cast(), length) };
            format!("{}:{}", value.type_, self.quote_with_variables(bytes))
        }
    }
}

/// `"name":type:native type:precision:scale:size:nullable`, from an `a_ads_column_info` that the library has filled.
pub(super) fn spell_column(memory: &Memory) -> String {
    // SAFETY: as above.
    let a_ads_column_info { name, type_, native_type, precision, scale, max_size, nullable } = unsafe { read(memory) };
    let name = quote(unsafe { CStr::from_ptr(name.cast()) }.to_bytes());
    format!("{name}:{type_}:{native_type}:{precision}:{scale}:{max_size}:{nullable}")
}

/// The handle inside an `a_ads_connection`.
pub(super) fn handle_inside(connection: i64) -> i64 {
    // SAFETY: the library has just connected through this pointer.
    unsafe { at::<a_ads_connection>(connection as usize).read_unaligned() }.handle as i64
}
