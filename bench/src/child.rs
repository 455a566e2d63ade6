//! The child process in which a library runs. It reads a job and writes a reply, both as JSON.

use std::ffi::CString;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::answer::Sample;
use crate::data::Data;
use crate::table::Table;
use crate::workloads::{Dialect, Variant, WORKLOADS};
use ace_loader::client::{Connection, Refusal};

/// The only argument of a child process.
pub const CHILD_FLAG: &str = "--child";

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub library: PathBuf,
    pub folder: PathBuf,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Time { workload: String, dialect: Dialect, table: Table, variants: Range<Variant> },
    Execute(Vec<String>),
    Network(std::net::SocketAddr, crate::network::Test),
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub samples: Vec<Sample>,
    pub peak_resident_kb: Option<u64>,
}

/// The whole life of a child process. It replies `null` for a workload that the library does not implement.
pub fn serve() -> Result<()> {
    let job: Job = serde_json::from_reader(io::stdin())?;
    if let Task::Network(server, test) = &job.task {
        return Ok(writeln!(io::stdout(), "{}", crate::network::run(ace_loader::load(&job.library)?, *server, test)?)?);
    }
    let reply = match run(&job) {
        Err(error) if Refusal::is(&error, ace_loader::bindings::AE_NOT_IMPLEMENTED) => None,
        samples => Some(Reply { samples: samples?, peak_resident_kb: peak_resident_kb() }),
    };
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&reply)?)?)
}

fn run(job: &Job) -> Result<Vec<Sample>> {
    let connection = Connection::open(ace_loader::load(&job.library)?, &job.folder)?;
    let samples = match &job.task {
        Task::Time { workload, dialect, table, variants } => {
            let workload = WORKLOADS.iter().find(|known| known.name == workload).context("no such workload")?;
            if workload.data == Data::Adt {
                connection.expect_adt()?;
            }
            let run = |variant| workload.run(&connection, *dialect, *table, variant);
            variants.clone().map(run).collect::<Result<_>>()?
        }
        Task::Execute(statements) => {
            statements.iter().try_for_each(|text| connection.execute(&CString::new(&**text)?))?;
            Vec::new()
        }
        Task::Network(..) => Vec::new(),
    };
    connection.close()?;
    Ok(samples)
}

/// Known on Linux only.
fn peak_resident_kb() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// Runs a command that reads a job and writes a reply.
pub fn ask<R: DeserializeOwned>(command: &mut Command, job: &impl Serialize) -> Result<R> {
    let program = command.get_program().display().to_string();
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    let sent = child.stdin.take().context("the child has no pipe")?.write_all(&serde_json::to_vec(job)?);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{program} failed ({})", output.status);
    sent?;
    Ok(serde_json::from_slice(&output.stdout)?)
}
