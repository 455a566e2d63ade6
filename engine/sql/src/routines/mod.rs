//! Runs a dictionary's procedures, functions and triggers, on the caller's thread.

pub mod frames;
pub mod function;
pub mod procedure;
pub mod stack;
pub mod trigger;

use apace_columns::check_watch;
use apace_value::Error;

/// How the caller hears of any fault inside. A statement that was cancelled says just that.
fn failure(code: u32, routine: impl std::fmt::Display, cause: Error) -> Error {
    match check_watch() {
        Err(cancelled) => cancelled,
        Ok(()) if cause.code() == code => Error::new(code, cause.detail()),
        Ok(()) => Error::new(code, format!("{routine} failed with error {}: {}", cause.code(), cause.detail())),
    }
}
