//! A folder to run commands in, with a copy of the samples.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub struct Site(TempDir);

/// Ends with the test.
pub struct Server(Child, pub String);

impl Site {
    pub fn new() -> Self {
        let site = Self(TempDir::new().unwrap());
        site.copy("samples", "samples");
        site
    }

    pub fn copy(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to)).unwrap();
        for file in Path::new(ROOT).join(from).read_dir().unwrap().map(Result::unwrap) {
            fs::write(self.path(to).join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn files(&self, folder: &str) -> Vec<String> {
        let names = self.path(folder).read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_apace"));
        command.current_dir(self.0.path()).env("APACE_HISTORY", self.path("history")).args(arguments);
        command
    }

    pub fn feed(&self, arguments: &[&str], input: &str) -> Output {
        let mut child = self
            .command(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // It may end before it has read all.
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap()
    }

    /// Standard output, of a run that must succeed.
    pub fn run(&self, arguments: &[&str]) -> String {
        succeeded(self.feed(arguments, ""))
    }

    /// Standard error, of a run that must fail.
    pub fn refusal(&self, arguments: &[&str]) -> String {
        failed(self.feed(arguments, ""))
    }

    pub fn script(&self, path: &str, script: &str) -> String {
        succeeded(self.feed(&["shell", path, "--format", "csv"], script))
    }

    pub fn rows(&self, table: &str) -> String {
        self.run(&["sql", ".", &format!("SELECT * FROM [{table}]"), "--format", "csv"])
    }

    /// The fields' types and the rows, without the table's name.
    pub fn content(&self, table: &str) -> String {
        let schema = self.script(".", &format!(".schema {table}"));
        format!("{}{}", schema.split_once('\n').unwrap().1, self.rows(table))
    }

    pub fn serve(&self, folder: &str) -> Server {
        let mut child =
            self.command(&["serve", folder, "--listen", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
        let port = lines.by_ref().find_map(|line| {
            Some(line.unwrap().split_once("127.0.0.1:")?.1.chars().take_while(char::is_ascii_digit).collect::<String>())
        });
        std::thread::spawn(move || lines.count());
        Server(child, format!("tcp://127.0.0.1:{}/", port.unwrap()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn failed(output: Output) -> String {
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in:\n{text}");
}
