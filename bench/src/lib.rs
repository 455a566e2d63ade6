//! The benchmark. It times ACE libraries through the C ABI, and verifies every answer that it times.

mod answer;
mod chart;
mod child;
mod contacts;
mod data;
mod duckdb;
mod footprint;
mod library;
mod network;
mod report;
mod sales;
mod schema;
mod table;
mod workloads;

pub use child::{CHILD_FLAG, serve};
pub use data::{Data, install};
pub use duckdb::DuckDb;
pub use library::{Library, Times};
pub use report::Report;
pub use table::Table;
pub use workloads::{Dialect, WORKLOADS, Workload};
