//! Random sequences of calls, against the model and against the vendor's library.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use compat_tests::{Runner, check_sequences};

fn assert_no_difference(seeds: Range<u64>, reference: Option<&Path>) -> Result<()> {
    let runner = Runner::new(env!("CARGO_BIN_EXE_run-cases"))?;
    let differences = check_sequences(&runner, seeds, &ace_loader::built_library()?, reference)?;
    let differences: Vec<_> = differences.iter().map(ToString::to_string).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}

#[test]
fn apace_answers_as_the_model_does() -> Result<()> {
    assert_no_difference(0..150, None)
}

#[test]
fn apace_answers_as_the_vendor_does() -> Result<()> {
    match ace_loader::vendor_library()? {
        Some(vendor) => assert_no_difference(0..60, Some(&vendor)),
        None => Ok(writeln!(std::io::stderr(), "skipped sequences against the vendor: ACE_VENDOR_DIR is not set")?),
    }
}
