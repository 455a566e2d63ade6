//! Traces a C program, and replays its trace.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use compat_tests::{Case, Runner};
use tempfile::TempDir;

/// A folder with `data/orders.dbf`.
fn site() -> TempDir {
    let site = tempfile::tempdir().unwrap();
    fs::create_dir(site.path().join("data")).unwrap();
    fs::copy("../samples/orders.dbf", site.path().join("data/orders.dbf")).unwrap();
    site
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

/// The exit status and all output. The data must stay as it is.
fn replay(site: &Path, trace: &Path, options: &[&str]) -> (i32, String) {
    let before = contents(&site.join("data"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_run-cases"));
    command.arg(ace_loader::built_library().unwrap()).arg(trace).args(["--replay", "data"]).args(options);
    let output = command.current_dir(site).output().unwrap();
    assert!(contents(&site.join("data")) == before, "the originals changed");
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn replay_steps(site: &Path, steps: &str, options: &[&str]) -> (i32, String) {
    fs::write(site.join("t.cases"), format!("case trace\n{steps}")).unwrap();
    replay(site, "t.cases".as_ref(), options)
}

fn totals(report: &str) -> Vec<usize> {
    let line = report.lines().find_map(|line| line.strip_prefix("all ")).expect(report);
    line.split_whitespace().map(|count| count.parse().unwrap()).collect()
}

#[test]
fn a_program_that_crashes_leaves_a_trace_that_replays_elsewhere() {
    let (first, second, library) = (site(), site(), ace_loader::built_library().unwrap());
    let (program, trace) = (first.path().join("traced"), first.path().join("run.cases"));
    let mut compiler = Command::new("cc");
    compiler
        .args(["tests/traced.c", "-pthread", "-o"])
        .arg(&program)
        .arg(&library)
        .arg("-I")
        .arg(library.ancestors().nth(2).unwrap());
    assert!(compiler.status().unwrap().success());
    std::os::unix::fs::symlink(&library, first.path().join("libace.so.11.10")).unwrap();
    let mut command = Command::new(program);
    command.arg(first.path().join("data")).args(["50", "crash"]).current_dir(&first);
    let output = command.env("LD_LIBRARY_PATH", first.path()).env("APACE_TRACE", "run.cases").output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stdout)), (None, "".into()));

    let text = fs::read_to_string(&trace).unwrap();
    assert!(text.ends_with("AdsSetEpoch 1950 => 0\n") && !text.contains("Sesame") && !text.contains("AdsSetDecimals"));
    assert!(text.contains("# not replayed: AdsRegisterProgressCallback => 0\n"));
    assert!(
        fs::read_to_string(first.path().join("run-2.cases")).unwrap().ends_with("case trace\nAdsSetDecimals 3 => 0\n")
    );
    let calls = text.lines().filter(|line| !line.starts_with('#') && line.contains(" => ")).count() + 1;
    assert!(calls > 4 * 50 * 3);

    let (status, report) = replay(second.path(), &trace, &[]);
    assert_eq!((status, totals(&report)), (0, vec![calls, 0, 1]), "{report}");
    let Some(vendor) = ace_loader::vendor_library().unwrap() else {
        return println!("skipped the vendor: no ACE_VENDOR_DIR");
    };
    let (status, report) = replay(second.path(), &trace, &["--diff", vendor.to_str().unwrap()]);
    assert_eq!((status, totals(&report)), (0, vec![calls, 0, 1]), "{report}");
}

#[test]
fn a_traced_case_has_the_answers_that_the_runner_sees() {
    let (site, library) = (site(), ace_loader::built_library().unwrap());
    let cases =
        compat_tests::load_cases(&["cases/api/drivers.cases".into(), "cases/api/unpublished.cases".into()]).unwrap();
    for case in cases {
        let mut runner = Runner::new(env!("CARGO_BIN_EXE_run-cases")).unwrap();
        let trace = site.path().join(&case.name).with_extension("cases");
        runner.environment.push(("APACE_TRACE", trace.to_str().unwrap().into()));
        assert_eq!(case.first_difference(&runner.run(&case, &library).unwrap()), None);
        let (status, report) = replay(site.path(), &trace, &[]);
        // Nothing gives the size of that call's array.
        let unsized_calls = case.steps.iter().filter(|step| step.text.starts_with("AdsGetSegmentFieldNumbers")).count();
        assert!(
            status == 0 && totals(&report)[0] > case.steps.len() && totals(&report)[2] == unsized_calls,
            "{report}"
        );
    }
}

#[test]
fn every_difference_is_reported_under_its_area() {
    let steps = "AdsGetEpoch >u16 => 0 1\nAdsGetDecimals >u16 => 0 2\nAdsGotoTop 0 => 0\nAdsGetEpoch >u16 => 0 2\n";
    let (status, report) = replay_steps(site().path(), steps, &[]);
    let places: Vec<_> = report.lines().filter(|line| line.starts_with("t.cases:")).collect();
    assert_eq!((status, places), (1, vec!["t.cases:2", "t.cases:4", "t.cases:5"]), "{report}");
    assert!(report.lines().any(|line| line.split_whitespace().eq(["settings", "3", "2", "0"])), "{report}");
}

fn with_dictionary(site: &Path, steps: &[String]) {
    let runner = Runner::new(env!("CARGO_BIN_EXE_run-cases")).unwrap();
    let create = [r#"AdsDDCreate "{dir}/d.add" 0 null >h:d"#.to_owned()];
    let case = Case::new("make", create.iter().chain(steps));
    let answers =
        runner.run_process(&ace_loader::built_library().unwrap(), &site.join("data"), case.steps.iter()).unwrap();
    assert!(answers.iter().all(|answer| answer[0].starts_with('0')), "{answers:?}");
}

#[test]
fn passwords_come_from_a_file() {
    let (site, library) = (site(), ace_loader::built_library().unwrap());
    with_dictionary(site.path(), &[r#"AdsDDCreateUser $d null "ann" "Sesame42" null"#.into()]);
    fs::write(site.path().join("passwords"), "\r\nSesame42\r\n").unwrap();
    let step = r#"AdsConnect60 "{dir}/d.add" 1 "ann" "{password2}" 0 >h:c => 0 handle"#;
    assert_eq!(replay_steps(site.path(), step, &["--passwords", "passwords"]).0, 0);
    let (status, report) = replay_steps(site.path(), step, &["--diff", library.to_str().unwrap()]);
    assert!(status == 1 && report.contains("fail in both libraries: 1;"), "{report}");
}

#[test]
fn absolute_paths_do_not_reach_the_originals() {
    let site = site();
    let table = site.path().join("data/orders.dbf").display().to_string();
    let steps = format!(
        "AdsDeleteFile $conn \"{table}\" => 0\nAdsStmtSetTableType $stmt ADS_CDX => 0\n\
         AdsExecuteSQLDirect $stmt \"delete from [{table}]\" null => 0\n"
    );
    assert_eq!(totals(&replay_steps(site.path(), &steps, &[]).1), [3, 0, 2]);

    let outside = site.path().join("outside.dbf");
    fs::copy(&table, &outside).unwrap();
    with_dictionary(site.path(), &[format!("AdsDDAddTable $d \"t\" {outside:?} ADS_CDX 1 null null")]);
    let (status, report) = replay_steps(site.path(), &steps, &[]);
    assert!(status == 2 && report.contains("points outside the data folder"), "{report}");
}
