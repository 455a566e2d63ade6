//! Internal to Apace: types, exact decimals, dates, code pages, collations and errors.

pub mod ace;
mod charset;
mod code_page;
mod collation;
mod date;
mod date_format;
mod decimal;
mod error;
mod field_type;
mod fixed_point;

pub use charset::{Charset, OemTranslation};
pub use code_page::CodePage;
pub use collation::{ByteMap, Collation, CollationName, Contraction, Language, Spelling, Weight, compare_weights};
pub use date::{Date, MILLISECONDS_A_DAY, Timestamp};
pub use date_format::{DateFormat, parse_time, write_time};
pub use decimal::{Decimal, POWERS_OF_TEN};
pub use error::{Error, Result, SqlFault};
pub use field_type::FieldType;
pub use fixed_point::FixedPoint;

/// The release of the vendor's engine whose answers Apace gives.
pub const COMPATIBLE_VERSION: &str = if cfg!(windows) { "11.10.0.30" } else { "11.10.0.24" };
