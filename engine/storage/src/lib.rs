//! Internal to Apace: table, memo and index files.

mod adt;
mod cell;
mod dbf;
mod design;
mod draft;
mod file;
mod header;
pub mod index;
mod layout;
mod lock_scheme;
mod memo;
mod memo_writes;
mod names;
mod number;
mod os;
mod range_lock;
mod replace;
mod result_layout;
mod shared_file;
mod short_number;
mod table_file;
mod table_writes;

pub use adt::Membership;
pub use cell::{ADT_NULL_DOUBLE, Cell};
pub use dbf::dialect_of;
pub use design::{Counter, FieldDefinition, TableDesign};
pub use draft::Draft;
pub use file::{Disk, FileId, FileStatus, FileSystem, RawFile, Sharing, Stamp};
pub use header::Dialect;
pub use layout::{CellFormat, Field, Layout, RecordBit};
pub use lock_scheme::LockScheme;
pub use memo::{Memo, MemoRef};
pub use memo_writes::Overwritten;
pub use names::{find_path, path_from_bytes, path_to_bytes};
pub use number::{parse_number, write_number};
#[cfg(windows)]
pub use os::windows::pin_library;
pub use os::{local_time, stack_end};
pub use range_lock::RangeLock;
pub use result_layout::ResultColumn;
pub use shared_file::SharedFile;
pub use table_file::{Snapshot, TableFile};
pub use table_writes::Appended;
