//! What a library costs a process apart from its work: the time to start, threads, and the memory of cached columns.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::child::{Reply, Task};
use crate::contacts;
use crate::library::{Library, median};

/// What a query leaves resident whatever the table, in a debug build.
const CODE_AND_BUFFERS: u64 = 16 << 20;

pub struct Start {
    /// The median, for loading the library and connecting.
    pub seconds: f64,
    /// Beside the program's own. Known on Linux only.
    pub threads: Option<u64>,
}

/// In bytes, for all columns of the wide table.
pub struct Cached {
    pub in_memory: u64,
    pub in_file: u64,
}

impl Library {
    fn reply_to(&self, task: Task, folder: &Path, budget_mb: Option<u32>) -> Result<Reply> {
        self.ask(task, folder, budget_mb)?.context("the statement is not implemented")
    }

    pub fn measure_start(&self, folder: &Path) -> Result<Start> {
        let replies = (0..self.repeats)
            .map(|_| self.reply_to(Task::Execute(Vec::new()), folder, None))
            .collect::<Result<Vec<_>>>()?;
        Ok(Start {
            seconds: median(replies.iter().map(|reply| reply.start_seconds).collect()),
            threads: replies.iter().filter_map(|reply| Some(reply.threads? - 1)).max(),
        })
    }

    /// The memory is all that a query of every column leaves resident.
    pub fn measure_cache(&self, folder: &Path) -> Result<Cached> {
        let maxima: Vec<_> = contacts::SCHEMA.fields.iter().map(|field| format!("MAX({})", field.0)).collect();
        let in_file = contacts::SCHEMA.path(folder).metadata()?.len();
        // With room to spare, nothing is evicted.
        let budget_mb = Some((in_file >> 18) as u32 + 256);
        let resident = |task| {
            self.reply_to(task, folder, budget_mb)?.resident_kb.context("resident memory is measured on Linux only")
        };
        let idle = resident(Task::Execute(Vec::new()))?;
        let full = resident(Task::Query(format!("SELECT {} FROM contacts", maxima.join(", "))))?;
        let in_memory = full.saturating_sub(idle) << 10;
        ensure!(in_memory < in_file + CODE_AND_BUFFERS, "{in_memory} bytes are resident for a file of {in_file}");
        Ok(Cached { in_memory, in_file })
    }
}
