//! The message box and the clipboard, which the vendor's library has on Windows alone.

pub use system::*;

#[cfg(not(windows))]
mod system {
    use apace_value::{Error, Result, ace};

    pub fn require() -> Result<()> {
        Err(Error::new(ace::AE_NOT_IMPLEMENTED, "This call exists only on Windows."))
    }

    pub fn show_message(_title: &[u8], _text: &[u8]) -> Result<()> {
        require()
    }

    pub fn copy_bitmap(_bitmap: &[u8]) -> Result<()> {
        require()
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::{CStr, c_char, c_void};
    use std::{io, mem, ptr};

    use apace_value::{Error, Result, ace};

    type Pointer = *mut c_void;

    const ERROR_ICON: u32 = 0x10;
    const MOVEABLE: u32 = 2;
    const DEVICE_INDEPENDENT_BITMAP: u32 = 8;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn LoadLibraryA(name: *const c_char) -> Pointer;
        fn GetProcAddress(library: Pointer, name: *const c_char) -> Pointer;
        fn GlobalAlloc(flags: u32, size: usize) -> Pointer;
        fn GlobalLock(memory: Pointer) -> Pointer;
        fn GlobalUnlock(memory: Pointer) -> i32;
        fn GlobalFree(memory: Pointer) -> Pointer;
    }

    fn failure(what: &CStr) -> Error {
        Error::new(ace::AE_UNKNOWN_ERRCODE, format!("{}: {}", what.to_string_lossy(), io::Error::last_os_error()))
    }

    /// Found at the call, so that a service which never makes one does not load user32.dll.
    ///
    /// # Safety
    /// `F` is the function's type.
    unsafe fn user32<F>(name: &CStr) -> Result<F> {
        let function = unsafe { GetProcAddress(LoadLibraryA(c"user32.dll".as_ptr()), name.as_ptr()) };
        if function.is_null() { Err(failure(name)) } else { Ok(unsafe { mem::transmute_copy(&function) }) }
    }

    pub fn require() -> Result<()> {
        Ok(())
    }

    pub fn show_message(title: &[u8], text: &[u8]) -> Result<()> {
        let [title, text] = [title, text].map(|text| [text, b"\0"].concat());
        // SAFETY: that is its type, and both texts are terminated.
        let show: extern "system" fn(usize, *const u8, *const u8, u32) -> i32 = unsafe { user32(c"MessageBoxA") }?;
        show(0, text.as_ptr(), title.as_ptr(), ERROR_ICON);
        Ok(())
    }

    /// `bitmap` is a BMP file without its file header.
    pub fn copy_bitmap(bitmap: &[u8]) -> Result<()> {
        // SAFETY: those are their types. The memory has the bitmap's size, and is ours until the clipboard takes it.
        unsafe {
            let open: extern "system" fn(usize) -> i32 = user32(c"OpenClipboard")?;
            let empty: extern "system" fn() -> i32 = user32(c"EmptyClipboard")?;
            let set: extern "system" fn(u32, Pointer) -> Pointer = user32(c"SetClipboardData")?;
            let close: extern "system" fn() -> i32 = user32(c"CloseClipboard")?;
            if open(0) == 0 {
                return Err(failure(c"OpenClipboard"));
            }
            let memory = GlobalAlloc(MOVEABLE, bitmap.len());
            let bytes = GlobalLock(memory);
            let is_taken = !bytes.is_null() && {
                ptr::copy_nonoverlapping(bitmap.as_ptr(), bytes.cast(), bitmap.len());
                GlobalUnlock(memory);
                empty() != 0 && !set(DEVICE_INDEPENDENT_BITMAP, memory).is_null()
            };
            let outcome = if is_taken { Ok(()) } else { Err(failure(c"SetClipboardData")) };
            if !is_taken {
                GlobalFree(memory);
            }
            close();
            outcome
        }
    }
}
