mod dialect;
mod freshness;
mod odd_cells;
mod real_files;
#[path = "../support/mod.rs"]
mod support;
