//! Internal to Apace: open tables, and one cursor for tables and results.

mod administration;
mod catalog;
pub mod collations;
mod compiled;
mod cursor;
mod definitions;
mod filter;
mod getters;
mod hooks;
mod index;
mod kept;
mod order;
mod read_ahead;
mod recovery;
mod routines;
mod table;
mod transaction;
pub mod upkeep;
mod write;

pub use administration::{ColumnRule, Grant, Listing, NewDatabase, Placement, Privilege, SystemProcedure};
pub use catalog::{Autocommit, Catalog, Control, Unit, WritableCatalog};
pub use compiled::{Compiled, ExpressionSettings, Purpose};
pub use cursor::{Cursor, Mirror, NOT_MIRRORED, ResultRows, Settable, Shape, Spot, Window};
pub use definitions::{design_table, parse_fields};
pub use filter::{AofOptions, Customization, Level, Membership};
pub use getters::{FieldText, Trim};
pub use hooks::{Action, Event, Hooks};
pub use index::{
    Counted, IndexOptions, IndexOrder, KeyRange, NewIndex, OpenOrder, OrderId, ProgressCallback, RawKeyLength,
    ScopeEnd, Seek, SeekKey, has_progress_callback, is_in_callback, renamed, report_progress, set_progress_callback,
    structural_changes, with_field_names, with_field_numbers,
};
pub use kept::KeptTables;
pub use order::RowSet;
pub use recovery::{Standstill, recover};
pub use routines::{Container, Definer, Definition, Routine, RoutineName, StoredFunction, StoredProcedure, StoredView};
pub use table::{OpenOptions, Table, TableType, TextMode};
pub use transaction::{Durability, Mark, Transaction, let_commits_pass, without_commits};
pub use write::{CopiedRows, FieldChanges, FieldEdits, Input, KeptRow, RowQuery, RowRules, RowWrite, store_value};
