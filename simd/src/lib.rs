//! Internal to Apace: SIMD kernels over slices. Nothing here knows a table.
//!
//! A kernel has a portable form on `wide` and, where it pays, an AVX2 form that [`Isa`] chooses at run time.
//! Its tests hold both to a plain scalar version. A bitmap is a slice of `u64`, with row `i` at bit `i % 64`
//! of word `i / 64`, and zeros past the last row.
#![allow(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("bitmaps and packed cells assume a little-endian processor");

mod binary;
mod by_code;
mod cells;
mod code_set;
mod date;
mod dictionary;
mod isa;
mod moment;
mod number;
mod prefetch;
mod range;
mod select;
mod summary;
#[cfg(test)]
mod testing;

pub use by_code::{count_and_sum_by_code, count_by_code, sum_by_code};
pub use cells::{Cells, Unread};
pub use code_set::CodeSet;
pub use dictionary::Dictionary;
pub use isa::Isa;
pub use moment::Moment;
pub use number::NumberShape;
pub use prefetch::prefetch;
pub use summary::Summary;

/// The length of a bitmap of that many rows.
pub const fn words_for(rows: usize) -> usize {
    rows.div_ceil(64)
}
