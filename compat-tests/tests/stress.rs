//! Short runs of the `stress` command.

use std::io::Write;
use std::process::Command;

fn stress(arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stress"));
    let output = command.arg(ace_loader::built_library().unwrap()).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    // Past the test harness, which hides what a passing test prints.
    std::io::stderr().write_all(&output.stdout).unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn killed_writers_lose_no_finished_write() {
    assert!(stress("kills --rounds 40").starts_with("40 kills"));
}

#[test]
fn killed_transfers_keep_the_total() {
    assert_eq!(stress("transfers --kills 20").lines().count(), 3);
}

#[test]
fn killed_clients_and_a_killed_server_lose_no_commit() {
    assert!(stress("server --clients 12 --seconds 3").starts_with("12 clients"));
}
