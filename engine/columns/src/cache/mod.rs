//! The column cache: tables cut into chunks, whose columns are decoded at first use.
//!
//! Other programs write to the files while we read. A cached chunk is used only while the file is held exclusively,
//! or its stamp is trusted and unchanged, or its bytes were read again and hash the same.

mod adt;
mod cells;
mod decode;
mod picked;
mod read;
mod scan;
mod sql_view;
mod store;

pub use cells::{cell_value, field_type, lane_type, read_memo};
pub use scan::{Input, TableScan};
pub(crate) use store::evict;
pub use store::forget_rows;
