//! Past a limit, and with bytes that are no request.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use crate::site::{CONNECT, OPEN, Site};

#[test]
fn connections_and_handles_are_counted() {
    let site = Site::new("[limits]\nconnections = 1\nhandles = 3");
    let [another_connection, another_table] =
        [(CONNECT, "7033"), (OPEN, "7004")].map(|(step, code)| step.replace("0 handle", code).replace(">h:", ">h:no"));
    site.check(&[], &[CONNECT, &another_connection, OPEN, OPEN, &another_table, "AdsCloseTable $t", OPEN]);
}

#[test]
fn a_long_frame_ends_only_its_own_connection() {
    let site = Site::new("[limits]\nframe_mb = 1");
    let long = format!(r#"sql "SELECT '{}' FROM t" => 6624"#, "x".repeat(1 << 20));
    site.check(&[], &[CONNECT, &long, CONNECT, OPEN]);
    assert!(site.logged("refused")["cause"].as_str().unwrap().contains("the limit is 1048576"));
}

#[test]
fn an_idle_connection_is_ended_and_told_why() {
    let site = Site::new("[limits]\nidle_seconds = 2");
    site.during_pause(&[], [&[CONNECT, OPEN], &["AdsGotoTop $t => 6624"]], || {
        assert!(site.logged("refused")["cause"].as_str().unwrap().contains("idle for 2 seconds"));
    });
}

#[test]
fn what_is_no_client_is_logged_and_dropped() {
    let site = Site::new("");
    for (bytes, event) in [
        (&b"GET / HT"[..], "not-a-client"),
        (b"APACE\n\x09\0", "other-version"),
        (b"APACE\n\x01\0\xff\xff\xff\xff", "refused"),
        (b"APACE\n\x01\0\x02\0\0\0\x63\x63", "refused"),
        (b"APACE\n\x01\0\x02\0\0\0\x03\0", "refused"),
    ] {
        let mut socket = TcpStream::connect(site.server.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).and_then(|()| socket.write_all(bytes)).unwrap();
        socket.read_to_end(&mut Vec::new()).unwrap();
        site.logged(event);
    }
    site.check(&[], &[CONNECT, OPEN]);
}

#[test]
fn a_server_of_another_version_gives_a_clear_error() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let connect = CONNECT.replace("{server}", &listener.local_addr().unwrap().to_string()).replace("0 handle", "6316");
    thread::spawn(move || {
        let mut socket = listener.accept().unwrap().0;
        socket.read_exact(&mut [0; 8]).and_then(|()| socket.write_all(b"APACE\n\x09\0")).unwrap();
    });
    let text = r#"AdsGetLastError >u32 >text:200 ?u16=200"#;
    let answers = Site::new("").run(&[], &[&connect, text]).1;
    assert!(answers[0] == "6316" && answers[1].contains("speaks version 9 of the protocol"), "{answers:?}");
}
