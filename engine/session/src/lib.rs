//! Internal to Apace: connections and statements, the API that all front ends use.

mod caller;
mod catalog;
mod catalog_writes;
mod collations;
pub mod configuration;
mod connection;
mod connection_properties;
mod connection_string;
mod cursor;
pub mod dictionary;
mod expressions;
pub mod files;
mod options;
mod orders;
mod parameters;
pub mod paths;
mod settings;
mod statement;
mod temporary;
mod transactions;
pub mod upkeep;
mod writing;

pub use apace_storage::index::IndexFormat;
pub use apace_storage::{Cell, CellFormat, Field, Layout, close_idle_files, forks, local_time, per_thread};
pub use apace_storage::{Memo, fence};
pub use apace_table::{AofOptions, Customization, Membership};
pub use apace_table::{
    CopiedRows, Counted, FieldChanges, FieldText, IndexOptions, IndexOrder, Input, OpenOrder, OrderId, RawKeyLength,
    ScopeEnd, Seek, SeekKey, TableType, TextMode, Trim, is_in_callback, set_progress_callback,
};
pub use apace_table::{
    Mirror, NOT_MIRRORED, Settable, Shape, Spot, Window, has_progress_callback, report_progress, structural_changes,
};
pub use apace_table::{with_field_names, with_field_numbers};
pub use caller::{Caller, path_within};
pub use collations::OnMismatch;
pub use connection::{ConnectOptions, Connection, OpenRequest};
pub use connection_properties::disable_local_connections;
pub use cursor::Cursor;
pub use options::{TableOptions, check_server_types};
pub use orders::{IndexRequest, RelatedKey, Relation};
pub use parameters::{from_wide, statement_from_wide};
pub use settings::{Overrides, Settings, revision as settings_revision};
pub use statement::Statement;
pub use transactions::Transactions;
pub use writing::read_value;
