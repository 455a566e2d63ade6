//! Random sequences of calls, against the model and against the vendor's library.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use compat_tests::{Runner, check_sequences};

fn assert_no_difference(
    seeds: Range<u64>,
    writer: Option<&Path>,
    library: &Path,
    reference: Option<&Path>,
) -> Result<()> {
    let runner = Runner { writer: writer.map(Path::to_owned), ..Runner::new(env!("CARGO_BIN_EXE_run-cases"))? };
    let differences = check_sequences(&runner, seeds, library, reference)?;
    let differences: Vec<_> = differences.iter().map(ToString::to_string).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}

#[test]
fn apace_answers_as_the_model_does() -> Result<()> {
    assert_no_difference(0..150, None, &ace_loader::built_library()?, None)
}

#[test]
fn apace_and_the_vendor_agree_and_go_on_with_each_others_files() -> Result<()> {
    let Some(vendor) = ace_loader::vendor_library()? else {
        return Ok(writeln!(std::io::stderr(), "skipped sequences against the vendor: ACE_VENDOR_DIR is not set")?);
    };
    let own = ace_loader::built_library()?;
    assert_no_difference(0..60, None, &own, Some(&vendor))?;
    assert_no_difference(60..120, Some(&own), &vendor, None)?;
    assert_no_difference(120..180, Some(&vendor), &own, None)
}

#[test]
fn a_server_answers_as_the_model_does() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let server = ace_loader::server::Server::start([folder.path()])?;
    let runner = Runner::new(env!("CARGO_BIN_EXE_run-cases"))?.served(&server.mapping(folder.path()))?;
    let differences = check_sequences(&runner, 150..250, &ace_loader::built_library()?, None)?;
    assert!(differences.is_empty(), "{}", differences.iter().map(|one| format!("{one}\n")).collect::<String>());
    Ok(())
}
