//! Internal to Apace: types, exact decimals, dates, code pages and errors.

pub mod ace;
mod date;
mod decimal;
mod error;
mod field_type;

pub use date::{Date, MILLISECONDS_A_DAY, Timestamp};
pub use decimal::{Decimal, POWERS_OF_TEN};
pub use error::{Error, Result, SqlFault};
pub use field_type::FieldType;
