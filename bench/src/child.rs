//! The child process in which a library runs. It reads a job and writes a reply, both as JSON.

use std::ffi::CString;
use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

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
    Time {
        workload: String,
        dialect: Dialect,
        table: Table,
        variants: Range<Variant>,
    },
    Execute(Vec<String>),
    /// Its rows are not read.
    Query(String),
    Network(std::net::SocketAddr, crate::network::Test),
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub samples: Vec<Sample>,
    /// For loading the library and connecting.
    pub start_seconds: f64,
    /// Once connected. This and the sizes are known on Linux only.
    pub threads: Option<u64>,
    pub resident_kb: Option<u64>,
    pub peak_resident_kb: Option<u64>,
}

/// The whole life of a child process. It replies `null` for a workload that the library does not implement.
pub fn serve() -> Result<()> {
    let job: Job = serde_json::from_reader(io::stdin())?;
    let reply = match &job.task {
        Task::Network(server, test) => crate::network::run(ace_loader::load(&job.library)?, *server, test)?.to_string(),
        Task::Time { workload, dialect, table, variants } => {
            connected(&job, |connection| time(connection, workload, *dialect, *table, variants.clone()))?
        }
        Task::Execute(statements) => connected(&job, |connection| {
            statements.iter().try_for_each(|text| connection.execute(&CString::new(&**text)?)).map(|()| Vec::new())
        })?,
        Task::Query(text) => {
            connected(&job, |connection| connection.query(&CString::new(&**text)?)?.close().map(|()| Vec::new()))?
        }
    };
    Ok(writeln!(io::stdout(), "{reply}")?)
}

fn connected(job: &Job, work: impl FnOnce(&Connection) -> Result<Vec<Sample>>) -> Result<String> {
    ace_loader::leave_network();
    let start = Instant::now();
    let connection = Connection::open(ace_loader::load_in_place(&job.library)?, &job.folder)?;
    let (start_seconds, threads) = (start.elapsed().as_secs_f64(), status("Threads:"));
    let samples = match work(&connection) {
        Err(error) if Refusal::is(&error, ace_loader::bindings::AE_NOT_IMPLEMENTED) => return Ok("null".into()),
        samples => samples?,
    };
    let reply =
        Reply { samples, start_seconds, threads, resident_kb: status("VmRSS:"), peak_resident_kb: status("VmHWM:") };
    connection.close()?;
    Ok(serde_json::to_string(&reply)?)
}

fn time(
    connection: &Connection,
    name: &str,
    dialect: Dialect,
    table: Table,
    variants: Range<Variant>,
) -> Result<Vec<Sample>> {
    let workload = WORKLOADS.iter().find(|known| known.name == name).context("no such workload")?;
    match workload.data {
        Data::Adt => connection.expect_adt()?,
        Data::Wide => connection.hide_deleted()?,
        _ => {}
    }
    variants.map(|variant| workload.run(connection, dialect, table, variant)).collect()
}

/// A figure that Linux keeps about this process.
fn status(name: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once(name)?.1.split_whitespace().next()?.parse().ok()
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
