//! Rows that were read ahead, beside other users' writes; and pending changes in transactions.

use crate::site::{CONNECT, OPEN, Site, run_locally};

const LASTING: [(&str, &str); 1] = [("APACE_CACHE_MS", "600000")];
const TOP: &str = "AdsGotoTop $t";
const SKIP: &str = "AdsSkip $t 1";

fn n_is(value: u32) -> String {
    format!(r#"AdsGetLong $t "n" >i32 => 0 {value}"#)
}

#[test]
fn a_change_of_a_row_that_is_no_longer_the_one_shown_is_refused_once() {
    for change in [r#"AdsSetLong $t "n" 3"#, "AdsDeleteRecord $t"] {
        let site = Site::new("");
        let after = [SKIP, &n_is(2), &format!("{change} => 5035"), &n_is(20), change];
        site.during_pause(&LASTING, [&[CONNECT, OPEN, TOP], &after], || {
            run_locally(&site.path("sales"), "UPDATE t SET n = 20 WHERE n = 2")
        });
    }
}

#[test]
fn a_programs_own_change_is_no_obstacle() {
    let update = r#"sql "UPDATE t SET n = 20 WHERE n = 2""#;
    Site::new("").check(&LASTING, &[CONNECT, OPEN, TOP, SKIP, update, r#"AdsSetLong $t "n" 3"#]);
}

#[test]
fn a_long_memo_is_whole_after_its_row_has_changed() {
    let site = Site::new("");
    let fill = |pieces| {
        format!("UPDATE t SET m = ''; {}", "UPDATE t SET m = IFNULL(m, '') + REPEAT('x', 1000);".repeat(pieces))
    };
    run_locally(&site.path("sales"), &format!("ALTER TABLE t ADD m MEMO; {}", fill(40)));
    let after = [SKIP, r#"AdsGetMemoLength $t "m" >u32 => 0 60000"#];
    site.during_pause(&LASTING, [&[CONNECT, OPEN, TOP], &after], || run_locally(&site.path("sales"), &fill(60)));
}

#[test]
fn a_lock_drops_what_was_read_ahead_of_any_table() {
    let site = Site::new("");
    let (guard, count) =
        (OPEN.replace(">h:t", ">h:guard"), "AdsGetRecordCount $t ADS_IGNOREFILTERS|ADS_REFRESHCOUNT >u32");
    let after = ["AdsLockRecord $guard 1", &format!("{count} => 0 3"), SKIP, &n_is(20)];
    site.during_pause(&LASTING, [&[CONNECT, &guard, OPEN, TOP, count], &after], || {
        run_locally(&site.path("sales"), "UPDATE t SET n = 20 WHERE n = 2; INSERT INTO t VALUES (3)");
    });
}

#[test]
fn a_statement_that_begins_or_commits_writes_pending_changes_first() {
    let set = |value| format!(r#"AdsSetLong $t "n" {value}"#);
    let [begin, commit, roll_back] = ["BEGIN TRANSACTION", "COMMIT", "ROLLBACK"].map(|text| format!(r#"sql "{text}""#));
    let steps = [
        CONNECT,
        OPEN,
        &set(5),
        &begin,
        &roll_back,
        TOP,
        &n_is(5),
        &begin,
        &set(6),
        &commit,
        &begin,
        &roll_back,
        TOP,
        &n_is(6),
    ];
    Site::new("").check(&[], &steps);
}

#[test]
fn two_cursors_of_a_transaction_cannot_both_be_changing_a_row() {
    let (other, set) = (OPEN.replace(">h:t", ">h:u"), r#"AdsSetLong $u "n" 9"#);
    Site::new("").check(
        &[],
        &[
            CONNECT,
            OPEN,
            &other,
            "AdsBeginTransaction $conn",
            r#"AdsSetLong $t "n" 5"#,
            "AdsWriteRecord $t",
            r#"AdsSetLong $t "n" 6"#,
            &format!("{set} => 5035"),
            "AdsWriteRecord $t",
            set,
            "AdsCommitTransaction $conn",
            TOP,
            &n_is(9),
        ],
    );
}
