//! How a program's path leads to a server.

use crate::site::Site;

fn connect(path: &str, server_types: &str, connection_type: u32) -> [String; 2] {
    [
        format!(r#"AdsConnect60 "{path}" {server_types} null null 0 >h:conn"#),
        format!("AdsGetConnectionType $conn >u16 => 0 {connection_type}"),
    ]
}

#[test]
fn unc_paths_drives_and_ads_ini_lead_to_the_server() {
    let site = Site::new("");
    let ini = r#"site ads.ini "[db1]\nLAN_IP=127.0.0.1\nLAN_PORT={port}\n[DRIVES]\nQ:=\\\\db1\\sales\n[APACE_SERVERS]\nZ:\\old=tcp://{server}/sales\n{top}/staff=tcp://{server}/staff\n""#;
    for (path, server_types) in [
        (r"\\\\{server}\\SALES", "ADS_REMOTE_SERVER"),
        ("//{server}/sales/", "ADS_REMOTE_SERVER|ADS_LOCAL_SERVER"),
        (r"\\\\db1\\sales", "ADS_REMOTE_SERVER|ADS_LOCAL_SERVER"),
        (r"Q:\\", "ADS_REMOTE_SERVER"),
        ("tcp://db1/sales", "ADS_LOCAL_SERVER"),
        (r"Z:\\old", "ADS_LOCAL_SERVER"),
        ("{top}/staff", "ADS_LOCAL_SERVER"),
    ] {
        let [connect, ask] = connect(path, server_types, 2);
        let open = format!(r#"AdsOpenTable 0 "{path}/t" null ADS_ADT ADS_ANSI 1 1 ADS_SHARED >h:t"#);
        site.check(
            &[],
            &[ini, &connect, &ask, r#"sql "SELECT * FROM t""#, &open, "AdsGetConnectionHandle $t >same:conn => 0 same"],
        );
    }
    let [connect, ask] = connect("{top}/sales", "ADS_REMOTE_SERVER|ADS_LOCAL_SERVER", 1);
    site.check(&[], &[ini, &connect, &ask]);
}

#[test]
fn a_mapped_folders_files_are_never_opened_in_place_of_its_server() {
    let site = Site::new("");
    std::os::unix::fs::symlink("sales", site.path("alias")).unwrap();
    let mapping = [("APACE_SERVERS", "{top}/sales=tcp://{server}/sales")];
    site.during_pause(
        &mapping,
        [
            &[],
            &[
                r#"AdsConnect60 "{top}/sales" ADS_LOCAL_SERVER null null 0 >h:c => 6097"#,
                r#"AdsOpenTable 0 "sales/t" null ADS_ADT ADS_ANSI 1 1 ADS_SHARED >h:t => 6097"#,
                r#"AdsOpenTable $conn "alias/t" null ADS_ADT ADS_ANSI 1 1 ADS_SHARED >h:t => 7"#,
                r#"sql "SELECT * FROM \"sales/t\"" => 7200"#,
                r#"sql "SELECT * FROM \"staff/t\"""#,
            ],
        ],
        || {
            site.kill_server();
        },
    );
}

#[test]
fn a_program_that_takes_all_for_local_can_mix_mapped_files_and_its_own() {
    let (site, mapping) = (Site::new(""), [("APACE_SERVERS", "{top}/sales=tcp://{server}/sales")]);
    let open = |connection, folder, name| {
        format!(r#"AdsOpenTable ${connection} "{{top}}/{folder}/t" null ADS_ADT ADS_ANSI 1 1 ADS_SHARED >h:{name}"#)
    };
    site.check(
        &mapping,
        &[
            r#"AdsConnect "{top}/sales" >h:mapped"#,
            &open("mapped", "staff", "own"),
            r#"AdsSetLong $own "n" 5"#,
            &open("conn", "sales", "t"),
            "AdsBeginTransaction $mapped",
            r#"AdsSetLong $t "n" 7"#,
            "AdsWriteRecord $t",
            "AdsRollbackTransaction $mapped",
            "AdsLockRecord $t 1",
            "AdsDisconnect $conn",
            &open("mapped", "sales", "t"),
            "AdsLockRecord $t 1",
            r#"AdsGetLong $t "n" >i32 => 0 7"#,
            "AdsDisconnect $mapped",
            &open("none", "staff", "own").replace("$none", "0"),
            r#"AdsGetLong $own "n" >i32 => 0 5"#,
        ],
    );
}
