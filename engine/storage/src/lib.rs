//! Internal to Apace: table and memo files.

mod cell;
mod dbf;
mod file;
mod layout;
mod memo;
mod names;
mod number;
mod os;
mod range_lock;
mod result_layout;
mod shared_file;
mod table_file;

pub use cell::Cell;
pub use dbf::{Dialect, dialect_of};
pub use file::{Disk, FileId, FileStatus, FileSystem, RawFile, Sharing, Stamp};
pub use layout::{CellFormat, Field, Layout, RecordBit, is_deleted_flag};
pub use memo::{Memo, MemoRef};
pub use names::{find_path, path_from_bytes, path_to_bytes};
pub use number::{parse_number, write_number};
pub use range_lock::RangeLock;
pub use result_layout::ResultColumn;
pub use shared_file::SharedFile;
pub use table_file::{Snapshot, TableFile};
