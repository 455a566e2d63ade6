//! Internal to Apace: the column cache, and parallel scans over it.
//!
//! A [`Source`] gives [`Batch`]es of columns, part by part, and parts run in parallel. A [`TableScan`] is one;
//! [`filter`] and [`project`] make one from another; [`group`] and [`sort`] consume one and fill a [`Spool`].

mod budget;
mod cache;
mod evaluate;
mod group;
mod join;
mod key_table;
mod keys;
mod limits;
mod parallel;
mod sort;
mod source;
mod spool;
mod vector;
mod watch;

pub use budget::Reservation;
pub use cache::{Input, TableScan, cell_value, field_type, forget_rows, lane_type, read_memo};
pub use evaluate::{BatchFunction, call_on_batches};
pub use group::{Aggregate, Concatenation, Grouping, Measure, group};
pub use join::{FirstMatches, Join, JoinKey, JoinTable, join};
pub use keys::{Blanks, KeyRule};
pub use limits::{Limits, budget, configure, threads};
pub use sort::{Order, sort};
pub use source::{Source, chain, filter, for_each_in_order, project};
pub use spool::Spool;
pub use vector::{Batch, Bitmap, Column};
pub use watch::{Poll, check_watch, is_watched, stay_on_this_thread, watched};
