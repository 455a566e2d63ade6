//! Runs the benchmark on small tables for its verification. No test looks at a time.

use std::io::Write;
use std::process::Command;

use bench::{Data, Dialect, DuckDb, Library, Table, WORKLOADS, install};

const BENCH: &str = env!("CARGO_BIN_EXE_bench");

fn bench(arguments: &[&str]) -> String {
    let output = Command::new(BENCH).args(["--rows", "3000"]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn apace() -> Library {
    let path = ace_loader::built_library().unwrap();
    Library { name: "apace".into(), path, dialect: Dialect::Apace, repeats: 1, program: BENCH.into(), mapping: None }
}

fn assert_timed_every_query(csv: &str, engine: &str) {
    for query in WORKLOADS.iter().filter(|workload| engine == "apace" || DuckDb::runs(workload)) {
        let row = csv.lines().find(|row| row.starts_with(&format!("{engine},{},", query.name)));
        let warm = row.and_then(|row| row.split(',').nth(3)?.parse::<f64>().ok());
        assert!(warm.is_some(), "{engine} has no time for {}:\n{csv}", query.name);
    }
}

#[test]
fn every_query_is_answered_rightly() {
    assert_timed_every_query(&bench(&["--repeats", "2", "--csv"]), "apace");
}

#[test]
fn duckdb_gives_the_same_answers() {
    if DuckDb::is_installed() {
        assert_timed_every_query(&bench(&["--repeats", "1", "--csv", "--duckdb"]), "duckdb");
    } else {
        // Past the test harness, which hides what a passing test prints.
        writeln!(std::io::stderr(), "skipped DuckDB: the packages of bench/requirements.txt are missing").unwrap();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_check_reports_each_query() {
    let queries = WORKLOADS.iter().filter(|workload| workload.is_query() && workload.data == Data::Plain).count();
    assert_eq!(bench(&["--memory-check"]).matches("verified, peak resident memory").count(), queries);
}

#[test]
fn a_wrong_answer_is_caught() {
    let folder = tempfile::tempdir().unwrap();
    let installed = Table { rows: 3000, seed: 1 };

    let apace = apace();
    install(&[], installed, &apace, folder.path()).unwrap();
    let sums = WORKLOADS.iter().find(|workload| workload.name == "group-by").unwrap();

    assert!(apace.measure(sums, installed, folder.path()).unwrap().is_some());
    let error = apace.measure(sums, Table { seed: 2, ..installed }, folder.path()).unwrap_err();
    assert!(format!("{error:#}").starts_with("group-by on apace: wrong answer"), "{error:#}");
}

#[test]
fn a_grid_takes_few_round_trips_and_a_crowd_gets_right_answers() {
    let (folder, table) = (tempfile::tempdir().unwrap(), Table { rows: 3000, seed: 1 });
    install(&[Data::Keyed], table, &apace(), folder.path()).unwrap();
    let server = ace_loader::server::Server::start([folder.path()]).unwrap();
    let costs = apace().measure_grid(&server, 6, folder.path()).unwrap();
    let found: Vec<_> = costs.iter().map(|cost| (&cost.action, cost.most_round_trips)).collect();
    let allowed = [2, 2, 2, 2, 2, 2, 1, 3];
    assert!(
        found.len() == allowed.len() && found.iter().zip(allowed).all(|(own, most)| (1..=most).contains(&own.1)),
        "{found:?}"
    );
    assert_eq!(apace().measure_crowd(&server, 16, 0.5, table, folder.path()).unwrap().len(), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn loading_and_connecting_start_no_thread() {
    let report = bench(&["--footprint", "--repeats", "1"]);
    assert!(report.contains("and starts 0 threads") && report.contains("of a 2 MB table"), "{report}");
}
