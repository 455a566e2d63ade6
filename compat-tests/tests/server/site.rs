//! A server with its config and shares, and programs that use it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;
use std::{fs, thread};

use ace_loader::server::{MAPPING, Server, built_command};
use compat_tests::{Case, Runner};
use tempfile::TempDir;

pub const SHARES: &str = "[shares]\nsales = 'sales'\nstaff = 'staff'\n";
pub const CONNECT: &str = r#"AdsConnect60 "tcp://{server}/sales" ADS_REMOTE_SERVER null null 0 >h:conn => 0 handle"#;
pub const OPEN: &str = r#"AdsOpenTable $conn "t" null ADS_ADT ADS_ANSI ADS_PROPRIETARY_LOCKING ADS_IGNORERIGHTS ADS_SHARED >h:t => 0 handle"#;
/// It ends only when it is cancelled.
pub const ENDLESS: &str = r#"sql "DECLARE n INTEGER; WHILE TRUE DO n = 1; END WHILE;""#;

pub fn apace() -> Command {
    Command::new(built_command().unwrap())
}

/// Its output and its errors.
pub fn text_of(Output { stdout, stderr, .. }: Output) -> String {
    String::from_utf8([stdout, stderr].concat()).unwrap()
}

/// A section of the config.
pub fn user(name: &str, password: &str, more: &str) -> String {
    let mut child = apace().arg("password").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{password}").unwrap();
    format!("[users.{name}]\n{}{more}\n", text_of(child.wait_with_output().unwrap()))
}

pub fn run_locally(folder: &Path, script: &str) {
    let (runner, case) =
        (Runner::new(env!("CARGO_BIN_EXE_run-cases")).unwrap(), Case::new("script", [format!("sql \"{script}\"")]));
    let answers = runner.run_process(&ace_loader::built_library().unwrap(), folder, case.steps.iter()).unwrap();
    assert!(answers[0][0].starts_with('0'), "{answers:?}");
}

/// Has the folders of both shares. `sales` has the table `t`, with the rows 1 and 2.
pub fn folder() -> TempDir {
    let top = tempfile::tempdir().unwrap();
    for share in ["sales", "staff"] {
        fs::create_dir(top.path().join(share)).unwrap();
        run_locally(
            &top.path().join(share),
            "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)",
        );
    }
    top
}

pub struct Site {
    pub server: Server,
    top: TempDir,
}

impl Site {
    /// With both shares, after these lines.
    pub fn new(config: &str) -> Self {
        Self::of(folder(), "apace.toml", &format!("{config}\n{SHARES}"))
    }

    pub fn of(top: TempDir, config_name: &str, config: &str) -> Self {
        let path = top.path().join(config_name);
        fs::write(&path, config).unwrap();
        Self { server: Server::start([PathBuf::from("--config"), path]).unwrap(), top }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    fn filled(&self, text: &str) -> String {
        let (address, top) = (self.server.address, self.top.path().to_str().unwrap());
        text.replace("{server}", &address.to_string())
            .replace("{port}", &address.port().to_string())
            .replace("{top}", top)
    }

    /// Runs a program of these steps. Each answer, with its lines joined, must start with what follows the step's `=>`.
    #[track_caller]
    pub fn check(&self, environment: &[(&'static str, &str)], steps: &[&str]) {
        let (case, answers) = self.run(environment, steps);
        for (step, answer) in case.steps.iter().zip(answers) {
            assert!(answer.starts_with(step.answer.first().map_or("0", |own| own)), "{}\ngave {answer}", step.text);
        }
    }

    pub fn run(&self, environment: &[(&'static str, &str)], steps: &[&str]) -> (Case, Vec<String>) {
        let mut runner = Runner::new(env!("CARGO_BIN_EXE_run-cases")).unwrap();
        runner.environment =
            [(MAPPING, "")].iter().chain(environment).map(|&(name, value)| (name, self.filled(value))).collect();
        let case = Case::new("program", steps.iter().map(|step| self.filled(step)));
        let answers = runner.run_process(&ace_loader::built_library().unwrap(), self.top.path(), case.steps.iter());
        (case, answers.unwrap().iter().map(|lines| lines.join(" ")).collect())
    }

    /// Runs `action` while a program is between its steps `meet paused 2` and `meet resumed 2`.
    pub fn during_pause(
        &self,
        environment: &[(&'static str, &str)],
        [before, after]: [&[&str]; 2],
        action: impl FnOnce(),
    ) {
        struct Resume<'a>(&'a Site);
        impl Drop for Resume<'_> {
            fn drop(&mut self) {
                self.0.run(&[], &["meet resumed 2"]);
            }
        }
        thread::scope(|scope| {
            scope.spawn(|| self.check(environment, &[before, &["meet paused 2", "meet resumed 2"], after].concat()));
            self.check(&[], &["meet paused 2"]);
            let _resume = Resume(self);
            action();
        });
    }

    pub fn status(&self, environment: &[(&str, &str)], arguments: &[&str]) -> String {
        let mut command = apace();
        command.args(["status", &self.server.address.to_string()]).args(arguments).envs(environment.iter().copied());
        text_of(command.output().unwrap())
    }

    pub fn status_with(&self, wanted: &str) -> String {
        let tries = (0..600).map(|_| (self.status(&[], &[]), thread::sleep(Duration::from_millis(25))).0);
        tries.into_iter().find(|status| status.contains(wanted)).expect(wanted)
    }

    /// The next line of the log for this event.
    pub fn logged(&self, event: &str) -> serde_json::Value {
        let lines = std::iter::repeat_with(|| {
            self.server.log.lock().unwrap().recv_timeout(Duration::from_secs(30)).expect(event)
        });
        lines
            .map(|line| serde_json::from_str::<serde_json::Value>(&line).unwrap())
            .find(|line| line["event"] == event)
            .unwrap()
    }

    pub fn kill_server(&self) {
        self.signal_server("KILL");
        self.server.log.lock().unwrap().iter().count();
    }

    pub fn signal_server(&self, signal: &str) {
        let script = format!("kill -{signal} {}", self.server.process.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }
}
