//! The runner itself, on a mock library.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use compat_tests::{Case, Runner};
use tempfile::TempDir;

const RUN_CASES: &str = env!("CARGO_BIN_EXE_run-cases");

/// Builds `mock.c`, whose `AdsGetEpoch` starts at `epoch`.
fn mock(folder: &TempDir, epoch: u16) -> PathBuf {
    let library = folder.path().join(format!("libmock{epoch}.so"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mock.c");
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", &format!("-DEPOCH={epoch}"), source, "-o"]).arg(&library);
    assert!(compiler.status().unwrap().success());
    library
}

fn answers_of(runner: &Runner, steps: &[&str]) -> Vec<String> {
    let folder = TempDir::new().unwrap();
    let answers = runner.run(&Case::new("case", steps), &mock(&folder, 1900)).unwrap();
    answers.iter().map(|answer| answer.join("|")).collect()
}

fn answers(steps: &[&str]) -> Vec<String> {
    answers_of(&Runner::new(RUN_CASES).unwrap(), steps)
}

#[test]
fn a_death_answers_the_rest_of_its_process() {
    let steps = ["AdsSetEpoch 1950", "AdsGotoTop 0", "AdsGetEpoch >u16", "restart", "AdsGetEpoch >u16"];
    assert_eq!(answers(&steps), ["0", "DIED: exit status: 3", "DIED: exit status: 3", "", "0 1900"]);
}

#[test]
fn a_death_on_the_way_out_fails_the_last_step() {
    assert_eq!(answers(&["AdsSetEpoch 1", "AdsGetEpoch >u16"]), ["0", "DIED: exit status: 4"]);
}

#[test]
fn a_hang_is_ended() {
    let runner = Runner { timeout: Duration::from_millis(200), ..Runner::new(RUN_CASES).unwrap() };
    assert_eq!(answers_of(&runner, &["AdsGotoBottom 0"]), ["DIED: timed out"]);
}

#[test]
fn a_write_past_a_buffer_is_seen() {
    let steps = ["AdsGetDateFormat >text:11 >u16=11", "AdsGetDateFormat >text:10 >u16=10"];
    assert_eq!(answers(&steps), ["0 \"MM/DD/CCYY\" 10", "0 OVERRUN 10"]);
}

#[test]
fn a_wrong_step_is_named_and_not_called() {
    assert_eq!(
        answers(&["AdsSetEpoch", "AdsSetEpoch 1.5", "AdsSetEpoch NOPE", "AdsSkip 0 1", "fixture nope", "jump"]),
        [
            "BAD SCRIPT: AdsSetEpoch: it takes 1 arguments",
            "BAD SCRIPT: AdsSetEpoch: Double(1.5) does not suit its parameter",
            "BAD SCRIPT: unknown argument NOPE",
            "not exported",
            "BAD SCRIPT: no fixture nope",
            "BAD SCRIPT: no step jump with 0 arguments",
        ]
    );
}

#[test]
fn two_libraries_are_diffed_live() {
    let (folder, runner) = (TempDir::new().unwrap(), Runner::new(RUN_CASES).unwrap());
    let (one, other) = (mock(&folder, 1900), mock(&folder, 2000));
    let case = Case::new("epoch", ["AdsGetEpoch >u16"]);
    assert_eq!(runner.diff(&case, &one, &one).unwrap(), None);
    let difference = runner.diff(&case, &one, &other).unwrap().unwrap();
    assert_eq!([difference.expected, difference.got], ["0 1900", "0 2000"]);
}

#[test]
fn a_writer_runs_the_steps_before_the_restart() {
    let folder = TempDir::new().unwrap();
    let runner = Runner { writer: Some(mock(&folder, 2000)), ..Runner::new(RUN_CASES).unwrap() };
    assert_eq!(answers_of(&runner, &["AdsGetEpoch >u16", "restart", "AdsGetEpoch >u16"]), ["0 2000", "", "0 1900"]);
}

#[test]
fn recorded_answers_pass_on_their_library_alone() {
    let folder = TempDir::new().unwrap();
    let (one, other, file) = (mock(&folder, 1900), mock(&folder, 2000), folder.path().join("new.cases"));
    let exit_code = |library: &PathBuf, flags: &[&str]| {
        Command::new(RUN_CASES).args([library, &file]).args(flags).output().unwrap().status.code().unwrap()
    };
    fs::write(&file, "# kept\ncase epoch\nAdsGetEpoch >u16 => 5\n | stale\nrestart\nfiles\n").unwrap();
    assert_eq!(exit_code(&one, &[]), 1);
    assert_eq!(exit_code(&one, &["--record"]), 0);
    let recorded = "# kept\ncase epoch\n  AdsGetEpoch >u16 => 0 1900\nrestart\n  files =>\n";
    assert_eq!(fs::read_to_string(&file).unwrap(), recorded);
    assert_eq!([exit_code(&one, &[]), exit_code(&other, &[])], [0, 1]);
    assert_eq!(exit_code(&file, &[]), 2, "a file that is no library");
}
