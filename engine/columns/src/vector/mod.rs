//! Columns of values, and batches of columns.

mod batch;
mod bitmap;
mod builder;
mod column;
mod concat;
mod gather;
mod serial;
mod texts;

pub use batch::Batch;
pub use bitmap::Bitmap;
pub(crate) use builder::Builder;
pub use column::Column;
pub(crate) use column::{Bounds, Data};
pub(crate) use gather::Pick;
pub(crate) use texts::Texts;

/// The most rows of a batch: its widest lanes still fit the second-level cache.
pub(crate) const BATCH_ROWS: usize = 32_768;
/// Batches of wide rows have fewer, to stay near this size.
const BATCH_BYTES: usize = 2 << 20;

/// A power of two, and a whole number of bitmap words.
pub(crate) fn batch_rows_for(row_bytes: usize) -> usize {
    1 << (BATCH_BYTES / row_bytes.max(1)).clamp(64, BATCH_ROWS).ilog2()
}
