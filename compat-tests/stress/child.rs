//! The processes that load a library. Each gets its role as an argument, and reports in lines of JSON.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use ace_loader::client::Connection;
use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{ledger, transfers};

pub const FLAG: &str = "--child";
/// After this a child counts as hung.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Role {
    MakeLedger,
    WriteLedger {
        is_exclusive: bool,
        first_id: u32,
        seed: u64,
    },
    /// Opens the table, and reads it once it is told to.
    ReadLedger,
    MakeAccounts {
        writers: u32,
    },
    Transfer {
        writer: u32,
        writers: u32,
        seed: u64,
    },
    /// Sums until it is told to stop.
    Audit {
        writers: u32,
    },
}

/// Where children work, and with what.
#[derive(Clone, Serialize, Deserialize)]
pub struct Site {
    pub library: PathBuf,
    pub folder: PathBuf,
    pub table_type: u32,
    pub environment: Vec<(String, String)>,
}

pub struct Child {
    process: process::Child,
    lines: Receiver<String>,
}

impl Site {
    pub fn new(library: &Path, folder: &Path, table_type: u32) -> Self {
        Self { library: library.into(), folder: folder.into(), table_type, environment: Vec::new() }
    }

    pub fn start(&self, role: Role) -> Result<Child> {
        let mut command = ace_loader::child_command(&std::env::current_exe()?, &self.library)?;
        command.args([FLAG, &serde_json::to_string(&(self, role))?]).current_dir(&self.folder);
        let mut process =
            command.envs(self.environment.clone()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (output, (sender, lines)) = (process.stdout.take().context("the child has no pipe")?, mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Child { process, lines })
    }
}

impl Child {
    pub fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => Ok(serde_json::from_str(&line)?),
            Err(RecvTimeoutError::Timeout) => bail!("a child hangs"),
            Err(RecvTimeoutError::Disconnected) => bail!("a child has failed: {}", self.process.wait()?),
        }
    }

    /// Closes its input, which tells it to go on, and gives its last report.
    pub fn finish<T: DeserializeOwned>(mut self) -> Result<T> {
        drop(self.process.stdin.take());
        let report = self.next()?;
        ensure!(self.process.wait()?.success(), "a child has failed at its end");
        Ok(report)
    }

    /// With SIGKILL. Gives the reports that were not read.
    pub fn kill<T: DeserializeOwned>(mut self) -> Result<Vec<T>> {
        ensure!(self.process.try_wait()?.is_none(), "a child has failed before it was killed");
        self.process.kill().and_then(|()| self.process.wait())?;
        self.reports_until_end()
    }

    pub fn reports_until_end<T: DeserializeOwned>(self) -> Result<Vec<T>> {
        let mut reports = Vec::new();
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => reports.push(serde_json::from_str(&line)?),
                Err(RecvTimeoutError::Timeout) => bail!("a child hangs"),
                Err(RecvTimeoutError::Disconnected) => return Ok(reports),
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// In one write, so that a kill leaves no half line.
pub fn report(what: &impl Serialize) -> Result<()> {
    Ok(std::io::stdout().write_all((serde_json::to_string(what)? + "\n").as_bytes())?)
}

pub fn wait_for_parent() {
    std::io::stdin().lines().next();
}

pub fn serve() -> Result<()> {
    let (site, role): (Site, Role) = serde_json::from_str(&std::env::args().nth(2).context("no role")?)?;
    let connect = || Connection::for_tables_of(site.table_type, ace_loader::load(&site.library)?, &site.folder);
    let outcome = match role {
        Role::MakeLedger => ledger::make(&connect()?, site.table_type),
        Role::WriteLedger { is_exclusive, first_id, seed } => {
            ledger::write(&connect()?, site.table_type, is_exclusive, first_id, seed)
        }
        Role::ReadLedger => ledger::read(&connect()?, site.table_type),
        Role::MakeAccounts { writers } => transfers::make(&connect()?, writers),
        Role::Transfer { writer, writers, seed } => transfers::transfer(&connect()?, writer, writers, seed),
        Role::Audit { writers } => transfers::audit(&connect()?, writers),
    };
    outcome.with_context(|| format!("{role:?} on {}", site.library.display()))
}
