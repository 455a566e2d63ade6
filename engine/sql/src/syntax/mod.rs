//! The syntax tree. It borrows from the statement's text and arena. Each `at` is an offset in that text.

mod query;
mod script;
mod write;

pub use query::*;
pub use script::*;
pub use write::*;
