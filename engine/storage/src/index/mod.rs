//! Index files: one B-tree, under a page codec for each format. `docs/formats/indexes.md` describes them.

mod bulk;
mod cdx;
mod codec;
mod edit;
mod file;
mod node;
mod ntx;
mod pages;
mod tag;
mod tree;

pub use bulk::Entries;
pub use edit::TreeEdit;
pub use file::{Freshness, IndexFile};
pub use tag::{Content, Definition, IndexFormat, Tag};
pub use tree::{Position, Tree};
