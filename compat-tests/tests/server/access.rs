//! Logins and TLS.

use std::fs;

use crate::site::{SHARES, Site, apace, folder, text_of, user};

fn connect(url: &str, login: &str, answer: &str) -> String {
    format!(r#"AdsConnect60 "{url}" ADS_REMOTE_SERVER {login} 0 >h:conn => {answer}"#)
}

#[test]
fn a_server_does_not_start_with_a_door_open_or_a_bad_config() {
    let (top, anna) = (folder(), user("anna", "pw", ""));
    for (config, cause) in [
        (String::new(), "needs users"),
        ("allow_network_without_tls = true".into(), "needs users"),
        (anna.clone(), "needs a certificate"),
        ("allow_network_without_login = true".into(), "needs a certificate"),
        ("alow_network_without_tls = true".into(), "line 1: unknown field"),
        ("[users]\nanna = 'hunter2'".into(), "invalid type: text, expected"),
        ("listen = 'localhost'".into(), "a numeric address and a port"),
        ("[users.anna]\npassword_hash = 'pw'".into(), "not one that `apace password` has printed"),
        (anna + "shares = ['salse']", "salse, which is not under [shares]"),
    ] {
        fs::write(top.path().join("c.toml"), format!("{config}\n{SHARES}")).unwrap();
        // No machine has this address.
        let output = apace()
            .args(["serve", "--listen", "192.0.2.1:0", "--config"])
            .arg(top.path().join("c.toml"))
            .output()
            .unwrap();
        assert!(!output.status.success() && text_of(output.clone()).contains(cause), "{}", text_of(output));
    }
}

#[test]
fn a_login_comes_from_the_call_or_from_ads_ini_and_opens_its_own_shares() {
    let site = Site::new(&user("anna", "pw", "shares = ['sales']"));
    let sales = |login, answer| connect("tcp://{server}/sales", login, answer);
    site.check(
        &[],
        &[
            &sales("null null", "7078"),
            &sales(r#""anna" "PW""#, "7078"),
            &sales(r#""bert" "pw""#, "7078"),
            &connect("tcp://{server}/staff", r#""anna" "pw""#, "5020"),
            &connect("tcp://{server}/sales/../staff", r#""anna" "pw""#, "5020"),
            &sales(r#""ANNA" "pw""#, "0 handle"),
            r#"sql "SELECT SUM(n) s FROM t" => 0 "s""#,
        ],
    );
    site.check(&[], &[r#"site ads.ini "[127.0.0.1]\nUSER=anna\nPASSWORD=pw\n""#, &sales("null null", "0 handle")]);
    assert!(site.server.log.lock().unwrap().try_iter().all(|line| !line.to_lowercase().contains("pw")));
}

#[test]
fn an_address_that_keeps_failing_is_turned_away() {
    let site = Site::new(&format!("[limits]\nfailed_logins = 2\n{}", user("anna", "pw", "")));
    let [wrong, right] =
        [r#""anna" "x""#, r#""anna" "pw""#].map(|login| move |answer| connect("tcp://{server}/sales", login, answer));
    site.check(&[], &[&wrong("7078"), &right("0"), &wrong("7078"), &right("7078")]);
}

#[test]
fn a_stored_login_hides_no_wrong_password() {
    let site = Site::new(&[user("anna", "pw", ""), user("boss", "secret", "")].concat());
    let sales = |login, answer| connect("tcp://{server}/sales", login, answer);
    let stored = [("APACE_USER", "anna"), ("APACE_PASSWORD", "pw")];
    site.check(&stored, &[&sales(r#""boss" "guess""#, "7078"), &sales(r#""adssys" """#, "0 handle")]);
}

#[test]
fn tls_needs_the_pinned_fingerprint_or_the_ca() {
    let top = folder();
    let make = |name: &str| {
        let files = [format!("{name}.pem"), format!("{name}.key"), "127.0.0.1".into()];
        text_of(apace().current_dir(&top).arg("certificate").args(files).output().unwrap())
            .trim()
            .replace("FINGERPRINT = ", "")
    };
    let (own, other) = (make("own"), make("other"));
    assert!(make("own").contains("Cannot make"));
    let site = Site::of(top, "apace.toml", &format!("certificate = 'own.pem'\nkey = 'own.key'\n{SHARES}"));
    for (variable, value, url, answer) in [
        ("APACE_FINGERPRINT", &*own, "tls://{server}/sales", "0 handle"),
        ("APACE_CA_FILE", "{top}/own.pem", "tls://{server}/sales", "0 handle"),
        ("APACE_FINGERPRINT", &other, "tls://{server}/sales", "6324"),
        ("APACE_FINGERPRINT", &other, "//{server}/sales", "6324"),
        ("APACE_CA_FILE", "{top}/other.pem", "tls://{server}/sales", "6324"),
        ("APACE_FINGERPRINT", "", "tls://{server}/sales", "6332"),
    ] {
        let query = r#"sql "SELECT n a FROM t" => 0 "a""#;
        let steps = [&*connect(url, "null null", answer), query];
        site.check(&[(variable, value)], &steps[..if answer == "0 handle" { 2 } else { 1 }]);
    }
    // A program that wants TLS never goes on without it.
    Site::new("").check(&[("APACE_FINGERPRINT", &own)], &[&connect("//{server}/sales", "null null", "6324")]);
}
