//! Replays a program's trace on copies of its data, and reports each call that two libraries answer differently.

mod guard;
mod report;
mod sandbox;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use self::guard::Guard;
use self::report::Report;
use self::sandbox::Sandbox;
pub(crate) use self::sandbox::confine_writes;
use crate::case::{Answer, Case, Step};
use crate::runner::copy_folder;
use crate::worker::Job;

const MOST_PASSWORDS: usize = 100_000;

pub struct Replay<'a> {
    /// The `run-cases` program, which serves as the child process.
    pub worker: &'a Path,
    pub library: &'a Path,
    /// The library whose answers count. Without it, the trace's own do.
    pub reference: Option<&'a Path>,
    pub data: &'a Path,
    pub passwords: Option<&'a Path>,
    /// A folder that receives what each library has made of its copy.
    pub keep: Option<&'a Path>,
    pub timeout: Duration,
}

impl Replay<'_> {
    /// Each trace starts from the data as it is. Gives whether all answers agreed.
    pub fn report(&self, traces: &[Case], lists_calls: bool, out: &mut dyn Write) -> Result<bool> {
        let mut report = Report::new(out, lists_calls);
        for trace in traces {
            let (mut guard, mut steps) = (Guard::default(), Vec::new());
            for step in trace.prelude.iter().chain(&trace.steps) {
                match guard.admit(&step.text) {
                    Ok(text) => steps.push(Step { text, ..step.clone() }),
                    Err(why) => report.leave_out(&trace.file, step, why)?,
                }
            }
            report.count_unrecorded(&fs::read_to_string(&trace.file)?);
            let passwords = self.passwords_for(&steps, &mut report)?;
            let run = |library, side| self.run(library, &steps, &passwords, &trace.file, side);
            let expected = self.reference.map(|reference| run(reference, "expected")).transpose()?;
            report.compare(&trace.file, &steps, expected.as_deref(), &run(self.library, "got")?)?;
        }
        report.finish()
    }

    /// One that is not given gets a stand-in, which will do for a user whom the trace itself creates.
    fn passwords_for(&self, steps: &[Step], report: &mut Report) -> Result<Vec<Vec<u8>>> {
        let placeholder = Regex::new(r"\{password(\d+)\}")?;
        let with_some = steps.iter().filter(|step| step.text.contains("{password"));
        let numbers = with_some.flat_map(|step| placeholder.captures_iter(&step.text));
        let count = numbers.filter_map(|found| found[1].parse().ok()).max().unwrap_or(0);
        ensure!(count <= MOST_PASSWORDS, "a trace has at most {MOST_PASSWORDS} passwords");
        let read = |file: &Path| fs::read(file).with_context(|| format!("cannot read {}", file.display()));
        let given = self.passwords.map(read).transpose()?.unwrap_or_default();
        let mut lines = given.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        let mut value = |number| match lines.next() {
            Some(line) if !line.is_empty() => line.to_vec(),
            _ => {
                report.stand_ins += 1;
                format!("Stand{number}in").into()
            }
        };
        Ok((1..=count).map(&mut value).collect())
    }

    fn run(
        &self,
        library: &Path,
        steps: &[Step],
        passwords: &[Vec<u8>],
        trace: &Path,
        side: &str,
    ) -> Result<Vec<Answer>> {
        ensure!(library.is_file(), "no library at {}", library.display());
        let sandbox = Sandbox::with_copy_of(self.data)?;
        let job = Job {
            library: std::path::absolute(library)?,
            folder: sandbox.data(),
            fixtures: Vec::new(),
            steps: steps.iter().map(|step| step.text.clone()).collect(),
            passwords: passwords.into(),
            writable: Some(sandbox.root().into()),
            shares_process: false,
            environment: vec![("TMPDIR", sandbox.root().to_string_lossy().into()), ("APACE_TRACE", String::new())],
        };
        let answers = job.run(self.worker, self.timeout)?;
        if let Some(keep) = self.keep {
            sandbox::check_outside(keep, self.data)?;
            copy_folder(&job.folder, &keep.join(trace.file_stem().unwrap_or_default()).join(side))?;
        }
        Ok(answers)
    }
}
