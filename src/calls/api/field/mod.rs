//! Fields: their descriptions, and their values in the current record.

mod getters;
mod metadata;
mod setters;
mod special;

use apace_session::Cursor;
use apace_value::Result;
pub use getters::*;
pub use metadata::*;
pub use setters::*;
pub use special::*;

use crate::boundary::Field;

#[inline(always)]
fn index(cursor: &Cursor, field: Field) -> Result<usize> {
    match field {
        Field::Number(number) => cursor.field_numbered(number),
        Field::Name(name) => cursor.field_named(name),
    }
}
