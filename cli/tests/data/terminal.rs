//! The shell in a real pseudo-terminal.

use std::process::Command;

use rexpect::session::{PtySession, spawn_command};

use crate::site::Site;

const ENDLESS: &str = "SELECT COUNT(*) FROM orders a, orders b, orders c, orders d, orders e, orders f, orders g, orders h, \
    orders i, orders j, orders k WHERE a.id + b.id + c.id + d.id + e.id + f.id + g.id + h.id + i.id + j.id + k.id = 0;";

struct Terminal(PtySession);

impl Terminal {
    fn open(site: &Site, path: &str, columns: u32) -> Self {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!("stty cols {columns} rows 24 && exec \"$0\" shell \"$1\""),
            env!("CARGO_BIN_EXE_apace"),
            path,
        ]);
        command.current_dir(site.path(".")).env("TERM", "xterm").env("APACE_HISTORY", site.path("history"));
        let mut terminal = Self(spawn_command(command, Some(30_000)).unwrap());
        terminal.0.exp_string("apace> ").unwrap();
        terminal
    }

    /// Types the keys, and gives what comes before the awaited text.
    fn answer(&mut self, keys: &str, awaited: &str) -> String {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
        self.0.exp_string(awaited).unwrap()
    }

    /// Waits for a statement's time, and for the prompt after it.
    fn result(&mut self, keys: &str) -> String {
        let result = self.answer(keys, " ms)");
        self.0.exp_string("apace> ").unwrap();
        result
    }

    fn quit(mut self) {
        self.0.send_control('d').unwrap();
        self.0.exp_eof().unwrap();
        assert!(format!("{:?}", self.0.process().wait().unwrap()).ends_with(", 0)"));
    }
}

#[test]
fn lines_are_edited_completed_joined_and_remembered() {
    let site = Site::new();
    let mut terminal = Terminal::open(&site, "samples", 200);
    terminal.answer("ELECT SUM(amou\t) total\x01S\r", "... ");
    assert!(terminal.result("FROM ord\t WHERE id = 1 OR id = 1;\r").contains("1 row"));
    terminal.result("SELECT 'password' FROM system.iota;\r");
    terminal.quit();

    let mut terminal = Terminal::open(&site, "samples", 200);
    let recalled = terminal.result("\x1b[A\r");
    assert!(recalled.contains("SELECT SUM(AMOUNT) total") && recalled.contains("FROM orders"), "{recalled}");
    terminal.quit();
}

#[test]
fn ctrl_c_ends_the_query_or_the_line_and_not_the_shell() {
    let site = Site::new();
    let server = site.serve("samples");
    for path in ["samples", &server.1] {
        let mut terminal = Terminal::open(&site, path, 400);
        terminal.answer(&format!("SELECT 1 FROM system.iota; {ENDLESS}\r"), " ms)");
        for keys in ["\x03", "SELECT\x03"] {
            terminal.answer(keys, "Cancelled.");
            terminal.0.exp_string("apace> ").unwrap();
        }
        assert!(terminal.result("SELECT COUNT(*) * 1000 FROM orders;\r").contains("11000"));
        terminal.quit();
    }
}

#[test]
fn a_table_fits_the_terminal() {
    let site = Site::new();
    let mut terminal = Terminal::open(&site, "samples", 40);
    let result = terminal.result("SELECT id, REPEAT('x', 70) long, amount FROM orders;\r");
    let rows: Vec<_> = result.lines().filter(|line| line.contains("xxx")).collect();
    // The library gives each byte as a character, and the ellipsis has three.
    assert!(rows.len() == 11 && rows.iter().all(|row| row.trim_end().chars().count() <= 42), "{result}");
    assert!(terminal.result("SELECT * FROM orders WHERE id = 1;\r").contains("\nAMOUNT  "));
    terminal.quit();
}

#[test]
fn long_work_shows_a_bar() {
    let site = Site::new();
    let mut command = site.command(&["export", "samples/orders.dbf", "out.csv"]);
    command.env("TERM", "xterm");
    let shown = spawn_command(command, Some(30_000)).unwrap().exp_eof().unwrap();
    assert!(shown.contains("out.csv") && shown.contains('%'), "{shown}");
}
