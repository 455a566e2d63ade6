//! Runs cases, each in an empty folder and in processes of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::case::{Answer, Case, Step};
use crate::compare::{Difference, Outcome};
use crate::worker::Job;

/// Under Wine, each file lock is a round trip to its server.
const TIMEOUT: Duration = Duration::from_secs(if cfg!(windows) { 120 } else { 20 });

#[derive(Clone)]
pub struct Runner {
    /// The `run-cases` program, which serves as the child process.
    pub worker: PathBuf,
    /// Absolute paths of the folders in which `fixture NAME` looks for NAME.
    pub fixtures: Vec<PathBuf>,
    /// Another library, for the steps before the first `restart`.
    pub writer: Option<PathBuf>,
    /// A folder that receives the files that each case leaves.
    pub keep: Option<PathBuf>,
    /// How long one process may take.
    pub timeout: Duration,
    /// Variables for the library's processes.
    pub environment: Vec<(&'static str, String)>,
    /// Whether one process may serve several cases.
    pub shares_processes: bool,
    /// `site` steps that count for every case.
    pub site: Vec<String>,
    /// Where the cases' folders are made.
    pub parent: PathBuf,
}

impl Runner {
    /// A runner with the project's fixtures. Tests pass `env!("CARGO_BIN_EXE_run-cases")`.
    pub fn new(worker: impl Into<PathBuf>) -> Result<Self> {
        let fixtures = crate::suite::fixture_folders()?;
        Ok(Self {
            worker: worker.into(),
            fixtures,
            writer: None,
            keep: None,
            timeout: TIMEOUT,
            environment: Vec::new(),
            shares_processes: false,
            site: Vec::new(),
            parent: std::env::temp_dir(),
        })
    }

    /// Runs the cases through a server. `mapping` is `FOLDER=URL`.
    pub fn served(mut self, mapping: &str) -> Result<Self> {
        self.parent = mapping.split_once('=').context("expected FOLDER=URL")?.0.into();
        // A pause of the test machine must not hide a stale row.
        self.environment.extend([(ace_loader::server::MAPPING, mapping.into()), ("APACE_CACHE_MS", "3600000".into())]);
        Ok(self)
    }

    /// The library's answer to each step of the case. A crash or a hang answers the remaining steps with `DIED`.
    pub fn run(&self, case: &Case, library: &Path) -> Result<Vec<Answer>> {
        let folder = tempfile::Builder::new().prefix("ace-").tempdir_in(&self.parent)?;
        let mut parts = case.steps.split(Step::is_restart);
        let first = case.prelude.iter().chain(parts.next().unwrap_or_default());
        let mut answers = self.run_process(self.writer.as_deref().unwrap_or(library), folder.path(), first)?;
        for steps in parts {
            answers.push(Answer::new());
            answers.extend(self.run_process(library, folder.path(), steps.iter())?);
        }
        if let Some(keep) = &self.keep {
            copy_folder(folder.path(), &keep.join(&case.name))?;
        }
        let own_answers = answers.split_off(case.prelude.len());
        let failed = case.prelude.iter().zip(&answers).find(|(_, answer)| answer[0].split(' ').next() != Some("0"));
        Ok(match failed {
            Some((step, answer)) => {
                vec![vec![format!("PRELUDE FAILED: {:.60}: {}", step.text, answer[0])]; case.steps.len()]
            }
            None => own_answers,
        })
    }

    pub fn run_all(&self, cases: &[Case], library: &Path) -> Result<Vec<Vec<Answer>>> {
        in_parallel(cases, |case| self.run(case, library))
    }

    /// Where `library` first answers otherwise than `reference`. The case's recorded answers play no part.
    pub fn diff(&self, case: &Case, reference: &Path, library: &Path) -> Result<Option<Difference>> {
        Ok(case.expecting(self.run(case, reference)?).first_difference(&self.run(case, library)?))
    }

    /// Checks a library against the answers of `reference`, or against the recorded ones without it.
    pub fn check<'a>(&self, cases: &'a [Case], library: &Path, reference: Option<&Path>) -> Result<Vec<Outcome<'a>>> {
        let check = |case: &'a Case| {
            let difference = match reference {
                Some(reference) => self.diff(case, reference, library)?,
                None => case.first_difference(&self.run(case, library)?),
            };
            Ok(Outcome { case, difference })
        };
        in_parallel(cases, check)
    }

    /// Runs steps in one new process, in a folder that other processes may be using too.
    pub fn run_process<'a>(
        &self,
        library: &Path,
        folder: &Path,
        steps: impl Iterator<Item = &'a Step>,
    ) -> Result<Vec<Answer>> {
        ensure!(library.is_file(), "no library at {}", library.display());
        let steps: Vec<_> = steps.map(|step| step.text.clone()).collect();
        let site = crate::site::prepare(&[&self.site[..], &steps].concat(), folder, &self.fixtures)?;
        let job = Job {
            library: crate::site::library_for(library, folder)?,
            folder: folder.into(),
            fixtures: self.fixtures.clone(),
            steps,
            passwords: Vec::new(),
            writable: None,
            // A library reads the site's files once.
            shares_process: self.shares_processes && site.is_empty(),
            environment: [self.environment.clone(), site].concat(),
        };
        job.run(&self.worker, self.timeout)
    }
}

fn in_parallel<'a, T: Send>(cases: &'a [Case], run: impl Fn(&'a Case) -> Result<T> + Sync) -> Result<Vec<T>> {
    // More children than cores, because the vendor's engine sleeps for most of a short case.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2 * std::thread::available_parallelism()?.get()).build()?;
    pool.install(|| cases.par_iter().with_max_len(1).map(&run).collect())
}

/// Copies a folder without the vendor's error log. The copies are writable, whatever the originals are.
pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else if !entry.file_name().to_string_lossy().starts_with("ads_err.") {
            std::io::copy(&mut fs::File::open(entry.path())?, &mut fs::File::create(copy)?)?;
        }
    }
    Ok(())
}
