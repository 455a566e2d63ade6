mod dialect;
mod freshness;
mod functions;
mod odd_cells;
mod planner;
mod real_files;
mod stopping;
#[path = "../support/mod.rs"]
mod support;
