//! A table's index orders: their keys, building them, keeping them up to date, and moving a cursor along one.

mod adi_key;
mod build;
mod collated;
mod counts;
mod field_numbers;
mod files;
mod key;
mod lookup;
mod maintain;
mod moves;
mod ntx_width;
mod order;
mod plan;
mod progress;
mod raw_key;
mod rebuild;
mod reload;
mod renames;
mod segments;
mod statement_order;
mod walk;

pub use build::{IndexOptions, NewIndex};
pub use collated::KeyRange;
pub use counts::Counted;
pub use field_numbers::{with_field_names, with_field_numbers};
pub(crate) use files::Orders;
pub use key::SeekKey;
pub use moves::Seek;
pub use order::IndexOrder;
pub use progress::{ProgressCallback, is_in_callback, report_progress, set_progress_callback};
pub use raw_key::RawKeyLength;
pub(crate) use renames::Renames;
pub use renames::renamed;
pub use walk::{OpenOrder, OrderId, ScopeEnd};
