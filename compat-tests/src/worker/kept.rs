//! A child process that serves several jobs, since under Wine a new process costs more than most cases do.
//!
//! `AdsApplicationExit` closes what a job has opened. A job that may have changed a setting is its process's last.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Job;

/// The line that ends a job.
pub(super) const DONE: &str = "\x1fdone";

struct Kept {
    child: Child,
    lines: Receiver<Vec<u8>>,
    environment: Vec<(&'static str, String)>,
    library: PathBuf,
}

impl Drop for Kept {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

thread_local!(static KEPT: RefCell<Option<Kept>> = const { RefCell::new(None) });

impl Job {
    /// As [`Self::output`], from this thread's child.
    pub(super) fn output_of_kept(&self, worker: &Path, timeout: Duration) -> Result<(Vec<u8>, Option<String>)> {
        let suitable = KEPT.take().filter(|kept| kept.library == self.library && kept.environment == self.environment);
        let mut kept = suitable.map_or_else(|| self.start_kept(worker), Ok)?;
        let job = serde_json::to_string(self)?;
        kept.child.stdin.as_mut().context("the child has no pipes")?.write_all(format!("{job}\n").as_bytes())?;
        let (mut output, deadline) = (Vec::new(), Instant::now() + timeout);
        loop {
            match kept.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) if line == DONE.as_bytes() => {
                    KEPT.set(self.calls_only_on_handles().then_some(kept));
                    return Ok((output, None));
                }
                Ok(line) => output.extend(line.into_iter().chain(*b"\n")),
                Err(RecvTimeoutError::Timeout) => return Ok((output, Some("timed out".into()))),
                Err(RecvTimeoutError::Disconnected) => return Ok((output, Some(kept.child.wait()?.to_string()))),
            }
        }
    }

    fn calls_only_on_handles(&self) -> bool {
        let mut calls = self.steps.iter().filter(|step| step.starts_with("Ads"));
        calls.all(|call| call.contains(" $") && !call.starts_with("AdsSetDateFormat"))
    }

    fn start_kept(&self, worker: &Path) -> Result<Kept> {
        let mut child = self.spawn(worker)?;
        let stdout = BufReader::new(child.stdout.take().context("the child has no pipes")?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stdout.split(b'\n').map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Ok(Kept { child, lines, environment: self.environment.clone(), library: self.library.clone() })
    }
}
