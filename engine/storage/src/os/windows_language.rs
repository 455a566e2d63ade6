//! What Windows says of the user's language, asked as the vendor's engine asks it, and where the library lies.
#![allow(unsafe_code)]

use std::ffi::{OsString, c_char};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;

use apace_value::{ByteMap, Language};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleFileNameW(module: usize, name: *mut u16, size: u32) -> u32;
    fn GetModuleHandleExW(flags: u32, address: *const (), module: &mut usize) -> i32;
    fn GetProfileStringA(
        section: *const c_char,
        key: *const c_char,
        default: *const c_char,
        value: *mut u8,
        size: u32,
    ) -> u32;
    fn lstrcmpA(left: *const u8, right: *const u8) -> i32;
}

#[link(name = "user32")]
unsafe extern "system" {
    fn CharLowerA(text: *mut u8) -> *mut u8;
    fn CharUpperA(text: *mut u8) -> *mut u8;
    fn CharToOemBuffA(from: *const u8, to: *mut u8, length: u32) -> i32;
    fn OemToCharBuffA(from: *const u8, to: *mut u8, length: u32) -> i32;
}

pub(crate) fn library_folder() -> Option<PathBuf> {
    const BY_ADDRESS_UNCOUNTED: u32 = 4 | 2;
    let (mut module, mut name) = (0, vec![0; 1 << 15]);
    // SAFETY: the address is only looked up, and the name's buffer has the size that is given.
    let length = unsafe {
        (GetModuleHandleExW(BY_ADDRESS_UNCOUNTED, library_folder as *const (), &mut module) != 0)
            .then(|| GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32))?
    };
    Some(PathBuf::from(OsString::from_wide(&name[..length as usize])).parent()?.to_owned())
}

/// American, British and Canadian English go by bytes. Any other language sorts single characters as the system does.
pub fn system_language() -> Language {
    let mut name = [0; 50];
    // SAFETY: the texts are terminated, and the buffer has the size that is given.
    unsafe { GetProfileStringA(c"intl".as_ptr(), c"sLanguage".as_ptr(), c"enu".as_ptr(), name.as_mut_ptr(), 50) };
    if [b"enu", b"eng", b"enc"].iter().any(|english| name[..3].eq_ignore_ascii_case(*english)) {
        return Language::ASCII;
    }
    // SAFETY: both texts are terminated.
    let follows = |one: u8, other: u8| unsafe { lstrcmpA([one, 0].as_ptr(), [other, 0].as_ptr()) > 0 };
    let mut sorted = Vec::with_capacity(256);
    for byte in 0..=u8::MAX {
        sorted.insert(sorted.partition_point(|&known| !follows(known, byte)), byte);
    }
    let mut weights = [0; 256];
    sorted.iter().zip(0..=u8::MAX).for_each(|(&byte, weight)| weights[usize::from(byte)] = weight);
    let [upper, lower] = [CharUpperA, CharLowerA].map(|change: unsafe extern "system" fn(*mut u8) -> *mut u8| {
        std::array::from_fn(|byte| {
            let mut text = [byte as u8, 0];
            // SAFETY: the text is terminated, and is changed in place.
            unsafe { change(text.as_mut_ptr()) };
            text[0]
        })
    });
    Language::new(weights, upper, lower)
}

/// To the ANSI code page, and to the OEM one.
pub fn system_oem_translation() -> [ByteMap; 2] {
    [OemToCharBuffA, CharToOemBuffA].map(|translate: unsafe extern "system" fn(*const u8, *mut u8, u32) -> i32| {
        std::array::from_fn(|byte| {
            let (from, mut to) = (byte as u8, 0);
            // SAFETY: each points at the one byte that is given.
            unsafe { translate(&from, &mut to, 1) };
            to
        })
    })
}
