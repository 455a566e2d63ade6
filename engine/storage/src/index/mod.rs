//! Index files: one B-tree, under a page codec for each format. `docs/formats/indexes.md` describes them.

mod adi;
mod audit;
mod bit_audit;
mod bits;
mod bulk;
mod cdx;
mod codec;
mod directory;
mod edit;
mod file;
mod format;
mod key_bytes;
mod key_order;
mod node;
mod ntx;
mod own_keys;
mod pages;
mod parked;
mod salvage;
mod skeleton;
mod tag;
mod tree;

pub use audit::TreeFault;
pub use bulk::Entries;
pub use edit::TreeEdit;
pub use file::{Freshness, IndexFile, Sentry};
pub use format::IndexFormat;
pub use own_keys::OwnKeys;
pub use salvage::Salvage;
pub use tag::{Content, Definition, Tag};
pub use tree::{Position, Tree};
