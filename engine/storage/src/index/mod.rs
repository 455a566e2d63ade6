//! Index files: one B-tree, under a page codec for each format. `docs/formats/indexes.md` describes them.

mod adi;
mod bits;
mod bulk;
mod cdx;
mod codec;
mod directory;
mod edit;
mod file;
mod format;
mod key_order;
mod node;
mod ntx;
mod pages;
mod tag;
mod tree;

pub use bulk::Entries;
pub use edit::TreeEdit;
pub use file::{Freshness, IndexFile};
pub use format::IndexFormat;
pub use tag::{Content, Definition, Tag};
pub use tree::{Position, Tree};
