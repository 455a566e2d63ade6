//! Open a folder of DBF and ADT tables or a data dictionary, run SQL on it, and read the rows.
//!
//! ```
//! use apace_api::{Database, Value};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
//! let database = Database::open("samples")?;
//! let mut rows = database.query("SELECT city, SUM(amount) AS total FROM orders WHERE city = ? GROUP BY city", &["Köln".into()])?;
//! assert_eq!(rows.columns(), ["city", "total"]);
//!
//! let row = rows.next().unwrap()?;
//! assert_eq!(row[0], Value::Text("Köln".into()));
//! assert_eq!(row[1].to_string(), "4780.44");
//! # Ok::<(), apace_api::Error>(())
//! ```
//!
//! What is documented here keeps working in later releases.
#![warn(missing_docs)]

mod database;
mod error;
#[doc(hidden)]
pub mod internal;
mod rows;
mod value;

pub use database::{Database, Options};
pub use error::{Error, Result};
pub use rows::Rows;
pub use value::{Date, Decimal, Time, Value};
