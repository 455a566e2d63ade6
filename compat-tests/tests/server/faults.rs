//! A client or a server that is lost, slow or stopped.

use std::thread;

use crate::site::{CONNECT, ENDLESS, OPEN, Site, apace, text_of};

const CHANGE: [&str; 5] =
    [CONNECT, OPEN, "AdsBeginTransaction $conn", r#"sql "UPDATE t SET n = 7 WHERE n = 2""#, "AdsLockRecord $t 1"];

fn rows(site: &Site) -> String {
    text_of(apace().args(["sql", "--format", "csv"]).arg(site.path("sales")).arg("SELECT n FROM t").output().unwrap())
}

#[test]
fn a_lost_clients_transaction_is_rolled_back_and_its_locks_are_freed() {
    let site = Site::new("");
    site.during_pause(&[], [&CHANGE, &[]], || {
        site.check(
            &[],
            &[CONNECT, OPEN, "AdsLockRecord $t 1 => 5035", "AdsLockRecord $t 2 => 5035", "AdsDisconnect $conn"],
        );
    });
    site.status_with("connections: 0");
    site.check(&[], &[CONNECT, OPEN, "AdsLockRecord $t 1", "AdsLockRecord $t 2"]);
    assert_eq!(rows(&site), "n\n1\n2\n");
}

#[test]
fn a_lost_server_fails_every_later_call_and_nothing_is_sent_again() {
    let site = Site::new("");
    let after = [
        "AdsCommitTransaction $conn => 6624",
        "AdsIsConnectionAlive $conn >u16 => 0 0",
        "AdsGotoTop $t => 6624",
        "AdsDisconnect $conn",
        &CONNECT.replace("0 handle", "6097"),
    ];
    site.during_pause(&[], [&CHANGE, &after], || {
        site.kill_server();
    });
    assert_eq!(rows(&site), "n\n1\n2\n");
}

#[test]
fn a_silent_server_gives_an_error_and_does_the_write_at_most_once() {
    let site = Site::new("");
    let insert = r#"sql "INSERT INTO t VALUES (3)" => 6610"#;
    site.during_pause(
        &[("APACE_TIMEOUT_SECONDS", "2")],
        [&[CONNECT, r#"sql "SELECT * FROM t""#], &[insert, insert]],
        || site.signal_server("STOP"),
    );
    site.signal_server("CONT");
    site.status_with("connections: 0");
    assert!(["n\n1\n2\n", "n\n1\n2\n3\n"].contains(&&*rows(&site)));
}

#[test]
fn a_long_query_stalls_nobody_outlasts_the_timeout_and_ends_at_a_stop() {
    let mut site = Site::new("");
    thread::scope(|scope| {
        let slow = scope.spawn(|| site.run(&[("APACE_TIMEOUT_SECONDS", "2")], &[&CHANGE[..], &[ENDLESS]].concat()).1);
        assert!(site.status_with("WHILE TRUE").contains("in a transaction"));
        site.check(&[], &[CONNECT, r#"sql "INSERT INTO t VALUES (3)""#]);
        let has_run_long = |status: String| {
            status.split("running for ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok()) > Some(2500)
        };
        while !has_run_long(site.status_with("WHILE TRUE")) {}
        site.signal_server("TERM");
        assert_eq!(slow.join().unwrap().last().unwrap(), "7200/7209");
    });
    site.logged("stopped");
    assert!(site.server.process.wait().unwrap().success());
    assert_eq!(std::fs::read_dir(site.path("sales")).unwrap().count(), 1);
    assert_eq!(rows(&site), "n\n1\n2\n3\n");
}
