//! Nothing leads out of a share, or to the server's secrets.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::site::{CONNECT, OPEN, Site, folder, run_locally};

/// With `{to}` for a folder. Each works in a folder of the share.
const ATTEMPTS: [&str; 23] = [
    r#"AdsOpenTable $conn "{to}/t" null ADS_ADT ADS_ANSI 1 1 ADS_SHARED >h:x"#,
    r#"AdsCreateTable $conn "{to}/made" null ADS_CDX ADS_ANSI 1 1 0 "N,Numeric,3" >h:x"#,
    r#"AdsCopyTable $t ADS_IGNOREFILTERS "{to}/copy""#,
    r#"AdsCopyTableStructure $t "{to}/structure""#,
    r#"AdsConvertTable $t ADS_IGNOREFILTERS "{to}/converted" ADS_VFP"#,
    r#"AdsCreateIndex $own "{to}/new" "N" "N" null null ADS_COMPOUND >h:x"#,
    r#"AdsOpenIndex $own "{to}/extra.adi" >hs:4:i >u16=4"#,
    r#"AdsRestructureTable $conn "{to}/u" null ADS_ADT ADS_ANSI 1 1 "M,Integer" "" """#,
    r#"AdsFindFirstTable $conn "{to}/*.adt" >text:99 >u16=99 >h:x"#,
    r#"AdsDeleteFile $conn "{to}/note.txt""#,
    r#"sql "SELECT * FROM \"{to}/t\"""#,
    r#"sql "UPDATE \"{to}/t\" SET n = 9""#,
    r#"sql "SELECT * INTO \"{to}/into\" FROM t""#,
    r#"sql "CREATE TABLE \"{to}/created\" (n INTEGER)""#,
    r#"sql $s "CREATE INDEX i ON member (n) IN FILE \"{to}/filed\"""#,
    r#"sql "EXECUTE PROCEDURE sp_ZapTable('{to}/v')""#,
    r#"sql "EXECUTE PROCEDURE sp_CreateIndex('spare', '{to}/called', 'c', 'n', NULL, 2, 512)""#,
    r#"sql "DROP TABLE \"{to}/w\"""#,
    r#"AdsDDCreate "tcp://{server}/sales/{to}/new.add" 0 null >h:x"#,
    r#"AdsConnect60 "tcp://{server}/sales/{to}" ADS_REMOTE_SERVER null null 0 >h:x"#,
    r#"AdsDDAddTable $dictionary "far" "{to}/x.adt" ADS_ADT ADS_ANSI null null"#,
    r#"AdsDDCreateLink $dictionary "linked" "{to}/d.add" "adssys" "" ADS_LINK_GLOBAL"#,
    r#"AdsDDMoveObjectFile $dictionary ADS_DD_TABLE_OBJECT "member" "{to}" null null 0"#,
];

fn furnish(folder: &Path) {
    let tables = ["u", "v", "w", "x"].map(|name| format!("SELECT * INTO {name} FROM t;")).concat();
    run_locally(folder, &(tables + "CREATE INDEX e ON u (n)"));
    fs::copy(folder.join("u.adi"), folder.join("extra.adi")).unwrap();
    fs::write(folder.join("note.txt"), "x").unwrap();
}

fn contents(folder: &Path) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    fs::read_dir(folder)
        .unwrap()
        .map(Result::unwrap)
        .map(|file| (file.file_name(), fs::read(file.path()).unwrap()))
        .collect()
}

/// Those that work, and those that fail.
fn attempt(site: &Site, to: &str, nth: usize) -> (Vec<String>, Vec<String>) {
    let dictionary = format!(r#"AdsDDCreate "tcp://{{server}}/sales/own{nth}.add" 0 null >h:dictionary"#);
    let member = format!(r#"sql $s "CREATE TABLE member{nth} (n INTEGER)""#);
    let own = format!(r#"AdsCreateTable $conn "own{nth}" null ADS_ADT ADS_ANSI 1 1 0 "N,Integer" >h:own"#);
    let start = [CONNECT, OPEN, &own, &dictionary, "AdsCreateSQLStatement $dictionary >h:s", &member];
    let attempts = ATTEMPTS.map(|step| step.replace("{to}", to).replace("member", &format!("member{nth}")));
    let (_, answers) = site.run(&[], &[&start[..], &attempts.each_ref().map(|step| &**step)].concat());
    assert!(answers[..start.len()].iter().all(|answer| answer.starts_with('0')), "{answers:?}");
    let outcomes = attempts.iter().zip(&answers[start.len()..]).map(|(step, answer)| format!("{answer} from {step}"));
    outcomes.partition(|outcome| outcome.starts_with('0'))
}

#[test]
fn no_call_statement_or_link_leaves_the_share() {
    let site = Site::new("");
    fs::create_dir(site.path("sales/inner")).unwrap();
    fs::copy(site.path("staff/t.adt"), site.path("sales/inner/t.adt")).unwrap();
    for folder in ["sales/inner", "staff"] {
        furnish(&site.path(folder));
        site.check(&[], &[&format!(r#"AdsDDCreate "tcp://{{server}}/{folder}/d.add" 0 null >h:d"#)]);
    }
    fs::copy(site.path("staff/t.adt"), site.path("sales/spare.adt")).unwrap();
    symlink("../staff", site.path("sales/link")).unwrap();
    assert_eq!(attempt(&site, "inner", 0).1, [""; 0]);

    let before = contents(&site.path("staff"));
    for (to, nth) in ["../staff", r"inner\\..\\..\\staff", "link", "{top}/staff"].into_iter().zip(1..) {
        let mut worked = attempt(&site, to, nth).0;
        // After the share's name, a full path is one more folder of the share.
        worked.retain(|step| !step.contains("/sales/{top}"));
        assert_eq!(worked, [""; 0]);
    }
    assert!(contents(&site.path("staff")) == before);
}

#[test]
fn a_linked_file_and_the_config_are_out_of_reach() {
    let site = Site::of(folder(), "sales/apace.toml", "[shares]\nsales = '.'");
    symlink("../staff/t.adt", site.path("sales/alias.adt")).unwrap();
    symlink("apace.toml", site.path("sales/config.dbf")).unwrap();
    symlink("../staff/planted.adi", site.path("sales/t.adi")).unwrap();
    site.check(
        &[],
        &[
            CONNECT,
            r#"sql "SELECT * FROM alias" => 7200"#,
            r#"sql "CREATE INDEX n ON t (n)" => 7200"#,
            r#"AdsCreateTable $conn "apace.toml" null ADS_CDX ADS_ANSI 1 1 0 "N,Numeric,3" >h:x => 7"#,
            r#"AdsCreateTable $conn "config" null ADS_CDX ADS_ANSI 1 1 0 "N,Numeric,3" >h:x => 7"#,
        ],
    );
    site.run(&[], &[CONNECT, r#"AdsDeleteFile $conn "apace.toml""#]);
    assert_eq!(fs::read_to_string(site.path("sales/apace.toml")).unwrap(), "[shares]\nsales = '.'");
    assert!(!site.path("staff/planted.adi").exists());
}
