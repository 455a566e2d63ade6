//! Every case, against the library that cargo has just built.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use compat_tests::{Outcome, Runner, Suite, totals};

/// Writes past the test harness, which hides what a passing test prints.
fn say(text: &str) {
    writeln!(std::io::stderr(), "{text}").expect("standard error is open");
}

fn check<'a>(suite: &'a Suite, library: &Path, reference: Option<&Path>) -> Result<Vec<Outcome<'a>>> {
    Runner::new(env!("CARGO_BIN_EXE_run-cases"))?.check(&suite.cases, library, reference)
}

fn assert_as_expected(suite: &Suite, outcomes: &[Outcome]) {
    let violations = suite.expectations.violations(outcomes);
    assert!(violations.is_empty(), "{}\n{} cases are not as expected", violations.join("\n"), violations.len());
}

#[test]
fn apace_gives_the_recorded_answers() -> Result<()> {
    let suite = Suite::load()?;
    suite.skipped().inspect(|skipped| say(skipped));
    let outcomes = check(&suite, &ace_loader::built_library()?, None)?;
    say(&totals(&outcomes));
    say(&format!("pending: {}", suite.expectations.pending().collect::<Vec<_>>().join(", ")));
    assert_as_expected(&suite, &outcomes);
    Ok(())
}

#[test]
fn a_server_gives_the_recorded_answers() -> Result<()> {
    let (mut suite, folder) = (Suite::load()?, tempfile::tempdir()?);
    suite.cases.retain(|case| suite.expectations.can_be_served(case));
    let server = ace_loader::server::Server::start([folder.path()])?;
    let runner = Runner::new(env!("CARGO_BIN_EXE_run-cases"))?.served(&server.mapping(folder.path()))?;
    let outcomes =
        Runner { shares_processes: true, ..runner }.check(&suite.cases, &ace_loader::built_library()?, None)?;
    say(&format!("through a server: {}", totals(&outcomes)));
    assert_as_expected(&suite, &outcomes);
    Ok(())
}

#[test]
fn the_windows_answers_belong_to_cases() -> Result<()> {
    Suite::load()?.validate_platform_answers()
}

#[test]
fn apace_answers_as_the_vendor_does_now() -> Result<()> {
    let Some(vendor) = ace_loader::vendor_library()? else {
        say("skipped the live diff with the vendor's library: ACE_VENDOR_DIR is not set");
        return Ok(());
    };
    let suite = Suite::load()?;
    let outcomes = check(&suite, &ace_loader::built_library()?, Some(&vendor))?;
    say(&format!("live against the vendor: {}", totals(&outcomes)));
    assert_as_expected(&suite, &outcomes);
    Ok(())
}
