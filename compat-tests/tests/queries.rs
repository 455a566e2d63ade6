//! Random queries: with and without indexes and threads, and against the vendor's library.

use std::io::Write;

use anyhow::Result;
use compat_tests::{Difference, Runner, check_queries, diff_queries};

fn assert_none(differences: &[Difference]) {
    let differences: Vec<_> = differences.iter().map(ToString::to_string).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn neither_indexes_nor_threads_change_an_answer() -> Result<()> {
    let found = check_queries(&Runner::new(env!("CARGO_BIN_EXE_run-cases"))?, 0..150, &ace_loader::built_library()?)?;
    assert_none(&found.differences);
    assert!(found.with_rows > 100, "only {} queries gave rows", found.with_rows);
    assert!(found.with_index > 10, "only {} queries used an index", found.with_index);
    Ok(())
}

#[test]
fn apace_and_the_vendor_give_the_same_rows() -> Result<()> {
    let Some(vendor) = ace_loader::vendor_library()? else {
        return Ok(writeln!(std::io::stderr(), "skipped queries against the vendor: ACE_VENDOR_DIR is not set")?);
    };
    let runner = Runner::new(env!("CARGO_BIN_EXE_run-cases"))?;
    assert_none(&diff_queries(&runner, 0..600, &ace_loader::built_library()?, &vendor)?);
    Ok(())
}
