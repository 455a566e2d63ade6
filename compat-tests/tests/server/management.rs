//! The `AdsMg*` calls and `apace status` on a server.

use crate::site::{CONNECT, OPEN, Site, user};

const ANNA: [(&str, &str); 3] = [("APACE_USER", "anna"), ("APACE_PASSWORD", "pw"), ("USER", "anna-at-her-desk")];
const REMOTE: &str = "AdsSetServerType ADS_REMOTE_SERVER";
const HOLD: [&str; 3] = [CONNECT, OPEN, "AdsLockRecord $t 2"];

fn site() -> Site {
    Site::new(&[user("anna", "pw", ""), user("boss", "secret", "manager = true")].concat())
}

#[test]
fn status_shows_a_manager_the_users_tables_and_locks() {
    let site = site();
    site.during_pause(&ANNA, [&HOLD, &["AdsGotoTop $t => 6624"]], || {
        let status = |arguments: &[&str]| {
            site.status(&[("APACE_PASSWORD", "secret")], &[&["--user", "boss"], arguments].concat())
        };
        for part in [
            "connections: 1 of 500",
            r"\anna-at-her-desk  run-cases  127.0.0.1:",
            "user: anna",
            "sales/t.adt (locked records: 2)",
        ] {
            assert!(status(&[]).contains(part), "{}", status(&[]));
        }
        assert!(site.status(&ANNA, &[]).contains("no manager"));
        let json: serde_json::Value = serde_json::from_str(&status(&["--json"])).unwrap();
        assert_eq!(json["connections"][0]["holdings"]["tables"][0]["locked_records"][0], 2);
        assert!(status(&["--kill", "999"]).contains("No connection has the number 999"));
        assert!(status(&["--kill", &json["connections"][0]["id"].to_string()]).contains("is ended"));
    });
}

#[test]
fn a_user_sees_who_has_a_lock_in_its_share_and_only_a_manager_can_end_that() {
    let site = site();
    site.during_pause(&ANNA, [&HOLD, &["AdsGotoTop $t => 6624"]], || {
        let owner = r#"AdsMgGetLockOwner $m "\\\\{server}\\sales\\T.ADT" 2 >buf:288 >u16=288 >u16"#;
        let answers = site.run(&[], &[REMOTE, r#"AdsMgConnect "\\\\{server}\\sales" "anna" "pw" >h:m"#, owner]).1;
        assert!(
            ["anna-at-her-desk", "127.0.0.1", "run-cases", "288 2"].iter().all(|part| answers[2].contains(part)),
            "{answers:?}"
        );
        site.check(
            &[],
            &[
                REMOTE,
                r#"AdsMgConnect "//{server}/staff" "anna" "pw" >h:m"#,
                "AdsMgGetServerType $m >u16 => 0 8",
                "AdsMgGetOpenTables $m null 0 ?buf:524 >u16=2 >u16=262 => 0 0 262",
                r#"AdsMgKillUser $m "*" 0"#,
                r#"AdsMgConnect "//{server}/sales" "anna" "pw" >h:m"#,
                r#"AdsMgKillUser $m "*" 0 => 7087"#,
                "AdsMgResetCommStats $m => 7087",
                r#"AdsMgConnect "//{server}/staff" "boss" "secret" >h:m"#,
                "AdsMgGetOpenTables $m null 0 >text:524 >u16=2 >u16=262 => 0 \"{dir}/sales/t.adt\" 1 262",
                r#"AdsMgKillUser $m "nobody at all" 0 => 7050"#,
                r#"AdsMgKillUser $m "*" 0"#,
                "AdsMgDumpInternalTables $m",
            ],
        );
        site.logged("status");
    });
}
