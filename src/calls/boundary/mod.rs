//! What every export does around its safe function: stop panics, check arguments, and keep the last error.

mod arguments;
pub mod dbcapi;
pub mod desktop;
pub mod floats;
mod outputs;
mod passed;
pub mod raw;
mod sent;
pub mod structures;
mod unmeasured;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use apace_value::Error;
use apace_value::ace::{AE_INVALID_POINTER, AE_NOT_IMPLEMENTED, AE_UNKNOWN_ERRCODE};
pub use arguments::{Argument, Bookmark, Callback, Field, MaybeEmpty, Nullable, Text, Wide};
pub use outputs::{Buffer, InOut, Out, Room};
pub use passed::{LONGEST_UNMEASURED, Passed, Unit, route};
pub(crate) use sent::{Sent, malformed, take_writes};
pub use unmeasured::{InPlace, Unmeasured};

use crate::last_error;

pub enum Failure {
    Error(Error),
    /// A code that is returned without becoming the last error.
    Unrecorded(u32),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Runs the body of an export. The error is the code for the caller.
#[inline(always)]
pub fn call<T>(export: &'static str, body: impl FnOnce() -> Result<T, Failure>) -> Result<T, u32> {
    match stop_panics(export, body) {
        Ok(value) => {
            last_error::clear();
            Ok(value)
        }
        Err(Failure::Error(error)) => Err(last_error::record(error)),
        Err(Failure::Unrecorded(code)) => Err(code),
    }
}

/// As `call`, for the exports that programs use to look at the last error. Only a bad pointer replaces it.
pub fn call_keeping_last_error<T>(export: &'static str, body: impl FnOnce() -> Result<T, Failure>) -> Result<T, u32> {
    stop_panics(export, body).map_err(|failure| match failure {
        Failure::Error(error) if error.code() == AE_INVALID_POINTER => last_error::record(error),
        Failure::Error(error) => error.code(),
        Failure::Unrecorded(code) => code,
    })
}

#[cold]
#[inline(never)]
pub fn not_implemented<T>(export: &'static str) -> Result<T, u32> {
    Err(last_error::record(Error::new(AE_NOT_IMPLEMENTED, export)))
}

#[inline(always)]
pub(crate) fn stop_panics<T>(export: &'static str, body: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(internal_error(export, panic).into()))
}

#[cold]
fn internal_error(export: &str, panic: Box<dyn Any + Send>) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Error::new(AE_UNKNOWN_ERRCODE, format!("Internal error in {export}: {}", message.unwrap_or("no message")))
}

/// `position` counts the export's parameters from 1.
#[cold]
pub fn invalid_pointer(position: u32) -> Error {
    Error::new(AE_INVALID_POINTER, format!("Parameter {position}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_names_the_export() {
        assert_eq!(call::<()>("AdsSkip", || panic!("row {}", 7)), Err(AE_UNKNOWN_ERRCODE));
        assert!(last_error::get().unwrap().1.ends_with("Internal error in AdsSkip: row 7"));
    }
}
