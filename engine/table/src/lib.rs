//! Internal to Apace: open tables, and one cursor for tables and results.

mod cursor;
mod getters;
mod order;
mod read_ahead;
mod table;

pub use cursor::{Cursor, ResultRows};
pub use getters::{FieldText, Trim};
pub use order::RowSet;
pub use table::{Catalog, OpenOptions, Table, TableType, TextMode};
