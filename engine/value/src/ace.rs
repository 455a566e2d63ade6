//! The interface's constants and error codes, generated from `spec/`.

include!(concat!(env!("OUT_DIR"), "/ace.rs"));

#[derive(Clone, Copy, Debug)]
pub struct ErrorInfo {
    pub code: u32,
    pub text: &'static str,
    /// The SQLSTATE of a statement that fails with this native code.
    pub state: &'static str,
    /// Whether `AdsGetErrorString` knows the code.
    pub listed: bool,
}

pub fn error_info(code: u32) -> Option<&'static ErrorInfo> {
    ERRORS.binary_search_by_key(&code, |error| error.code).ok().map(|index| &ERRORS[index])
}
