//! Measures an ACE library, in child processes, and verifies what they answer.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::child::{CHILD_FLAG, Job, Reply, Task, ask};
use crate::table::Table;
use crate::workloads::{Dialect, Variant, Workload};

/// Medians, in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Times {
    /// A new process's first run. Only queries through the C ABI have one.
    pub first: Option<f64>,
    pub warm: f64,
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[derive(Clone)]
pub struct Library {
    pub name: String,
    pub path: PathBuf,
    pub dialect: Dialect,
    /// At least 1.
    pub repeats: usize,
    /// The `bench` program, which serves as the child process.
    pub program: PathBuf,
    /// `FOLDER=URL`, if it works through a server.
    pub mapping: Option<String>,
}

impl Library {
    /// `None` if the library does not implement the workload. `folder` holds the installed `table`.
    pub fn measure(&self, workload: &Workload, table: Table, folder: &Path) -> Result<Option<Times>> {
        let seconds = |variants| -> Result<Option<Vec<f64>>> {
            let reply = self.run(workload, table, folder, variants, None)?;
            Ok(reply.map(|reply| reply.samples.iter().map(|sample| sample.seconds).collect()))
        };
        if !workload.is_query() {
            return Ok(seconds(0..self.repeats)?.map(|runs| Times { first: None, warm: median(runs) }));
        }
        // One process goes on to the warm runs; each of the others gives one more first run.
        let Some(mut firsts) = seconds(0..1 + self.repeats)? else { return Ok(None) };
        let warm = median(firsts.split_off(1));
        for variant in 1..self.repeats {
            firsts.extend(seconds(variant..variant + 1)?.context("implemented in one process, but not in the next")?);
        }
        Ok(Some(Times { first: Some(median(firsts)), warm }))
    }

    /// Runs a workload twice in one process under a memory budget, and gives that process's peak resident megabytes.
    pub fn peak_megabytes(&self, workload: &Workload, table: Table, folder: &Path, budget_mb: u32) -> Result<f64> {
        let reply = self.run(workload, table, folder, 0..2, Some(budget_mb))?;
        let reply = reply.with_context(|| format!("{} does not implement {}", self.name, workload.name))?;
        Ok(reply.peak_resident_kb.context("resident memory is measured on Linux only")? as f64 / 1024.0)
    }

    fn run(
        &self,
        workload: &Workload,
        table: Table,
        folder: &Path,
        variants: Range<Variant>,
        budget_mb: Option<u32>,
    ) -> Result<Option<Reply>> {
        let task =
            Task::Time { workload: workload.name.into(), dialect: self.dialect, table, variants: variants.clone() };
        let place = || format!("{} on {}", workload.name, self.name);
        let reply = self.ask(task, folder, budget_mb).with_context(place)?;
        for (sample, variant) in reply.iter().flat_map(|reply| &reply.samples).zip(variants) {
            workload.verify(table, variant, &sample.answer).with_context(place)?;
        }
        Ok(reply)
    }

    pub(crate) fn execute(&self, statements: Vec<String>, folder: &Path) -> Result<()> {
        self.ask(Task::Execute(statements), folder, None)?.map(drop).context("the tables cannot be made")
    }

    pub(crate) fn ask(&self, task: Task, folder: &Path, budget_mb: Option<u32>) -> Result<Option<Reply>> {
        let (mut command, job) = self.child(task, folder)?;
        ask(command.envs(budget_mb.map(|mb| ("APACE_MEMORY_MB", mb.to_string()))), &job)
    }

    pub(crate) fn child(&self, task: Task, folder: &Path) -> Result<(Command, Job)> {
        ensure!(self.path.is_file(), "no library at {}", self.path.display());
        let library = std::path::absolute(&self.path)?;
        let mut command = ace_loader::child_command(&self.program, &library)?;
        command
            .arg(CHILD_FLAG)
            .current_dir(folder)
            .envs(self.mapping.iter().map(|mapping| (ace_loader::server::MAPPING, mapping)));
        Ok((command, Job { library, folder: folder.into(), task }))
    }
}
