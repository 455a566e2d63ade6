//! An `apace serve` on a free port of the loopback address, for as long as a test or a benchmark needs it.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result};

/// The variable that maps folders to servers.
pub const MAPPING: &str = "APACE_SERVERS";

pub struct Server {
    pub process: Child,
    pub address: SocketAddr,
    /// The lines after the first.
    pub log: Mutex<Receiver<String>>,
}

/// The `apace` command that cargo has built with the running test or program.
pub fn built_command() -> Result<PathBuf> {
    let library = crate::built_library()?;
    let command = library.ancestors().nth(2).context("the program is in no folder")?.join(format!("apace{EXE_SUFFIX}"));
    command.is_file().then_some(command).context("the apace command is not built: add -p apace, or --workspace")
}

impl Server {
    pub fn start(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Self> {
        let mut command = Command::new(built_command()?);
        command.args(["serve", "--listen", "127.0.0.1:0"]).args(arguments).stdin(Stdio::null()).stderr(Stdio::piped());
        let (mut process, (sender, log)) = (command.spawn()?, mpsc::channel::<String>());
        let lines = BufReader::new(process.stderr.take().context("the server has no pipe")?).lines();
        std::thread::spawn(move || lines.map_while(Result::ok).for_each(|line| _ = sender.send(line)));
        let first = log.recv().unwrap_or_default();
        let address = first.split_once("\"address\":\"").and_then(|(_, rest)| rest.split('"').next()?.parse().ok());
        Ok(Self {
            address: address.with_context(|| format!("the server has not started: {first}"))?,
            process,
            log: log.into(),
        })
    }

    /// The value of [`MAPPING`] that sends a program's work in the served folder through this server.
    pub fn mapping(&self, folder: &Path) -> String {
        format!("{}=tcp://{}/", folder.display(), self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
