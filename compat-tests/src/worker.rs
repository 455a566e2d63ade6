//! The child process that loads a library, and the parent's side of it.
//!
//! A job arrives as a line of JSON on standard input. Each answer leaves at once as a line of JSON, so a crash loses none.

mod kept;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::case::Answer;
use crate::client::Client;

/// The only argument of a child process.
pub const WORKER_FLAG: &str = "--worker";

/// Sets the worker's lines apart from anything that the library prints.
const MARK: char = '\x1e';

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub library: PathBuf,
    pub folder: PathBuf,
    pub fixtures: Vec<PathBuf>,
    pub steps: Vec<String>,
    /// For `{password1}` and those after it.
    pub passwords: Vec<Vec<u8>>,
    /// The only folder in which the process may change files, where the system can enforce that.
    pub writable: Option<PathBuf>,
    /// Whether the process may serve other jobs before and after.
    pub shares_process: bool,
    #[serde(skip)]
    pub environment: Vec<(&'static str, String)>,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    Answer(Answer),
    CannotLoad(String),
}

impl Job {
    /// Runs the job in a child process, and gives one answer for each step.
    pub fn run(&self, worker: &Path, timeout: Duration) -> Result<Vec<Answer>> {
        let (output, death) =
            if self.shares_process { self.output_of_kept(worker, timeout)? } else { self.output(worker, timeout)? };
        let mut answers = Vec::new();
        for line in String::from_utf8_lossy(&output).split_inclusive('\n') {
            let (printed, reply) = line.split_once(MARK).unwrap_or((line, ""));
            eprint!("{printed}");
            // A line without its end was cut short by the child's death.
            if reply.ends_with('\n') {
                match serde_json::from_str(reply)? {
                    Reply::Answer(answer) => answers.push(answer),
                    Reply::CannotLoad(message) => bail!(message),
                }
            }
        }
        if death.is_some() && answers.len() == self.steps.len() {
            // The library crashed or hung on the way out, which fails the last step.
            answers.pop();
        }
        answers.resize(self.steps.len(), vec![format!("DIED: {}", death.as_deref().unwrap_or("exited early"))]);
        Ok(answers)
    }

    fn spawn(&self, worker: &Path) -> Result<Child> {
        let mut command = ace_loader::child_command(worker, &self.library)?;
        command.envs(self.environment.iter().cloned());
        command.arg(WORKER_FLAG).current_dir(&self.folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(windows)]
        {
            // A console for each child would cost more than the case.
            const DETACHED_PROCESS: u32 = 8;
            std::os::windows::process::CommandExt::creation_flags(&mut command, DETACHED_PROCESS);
        }
        command.spawn().with_context(|| format!("cannot start {}", worker.display()))
    }

    /// What the child printed, and what ended it unless it exited well.
    fn output(&self, worker: &Path, timeout: Duration) -> Result<(Vec<u8>, Option<String>)> {
        let job = serde_json::to_vec(self)?;
        let mut child = self.spawn(worker)?;
        let (mut stdin, mut stdout) = child.stdin.take().zip(child.stdout.take()).context("the child has no pipes")?;
        let (finished, finish) = mpsc::channel::<()>();
        let talk = thread::spawn(move || -> io::Result<Vec<u8>> {
            let _until_return = finished;
            stdin.write_all(&job)?;
            drop(stdin);
            let mut output = Vec::new();
            stdout.read_to_end(&mut output)?;
            Ok(output)
        });
        let timed_out = finish.recv_timeout(timeout) == Err(mpsc::RecvTimeoutError::Timeout);
        if timed_out {
            child.kill()?;
        }
        let status = child.wait()?;
        let output = talk.join().expect("reading a pipe does not panic").context("lost the pipe to the child")?;
        let death = if timed_out { Some("timed out".into()) } else { (!status.success()).then(|| status.to_string()) };
        Ok((output, death))
    }
}

/// The whole life of a child process.
pub fn serve() -> Result<()> {
    let send = |reply| -> Result<()> {
        Ok(io::stdout().write_all(format!("{MARK}{}\n", serde_json::to_string(&reply)?).as_bytes())?)
    };
    for line in io::stdin().lines() {
        let job: Job = serde_json::from_str(&line?)?;
        std::env::set_current_dir(&job.folder)?;
        let confined = job.writable.as_deref().map_or(Ok(()), crate::replay::confine_writes);
        let ace = match confined.and_then(|()| ace_loader::load(&job.library)) {
            Ok(ace) => ace,
            Err(error) => return send(Reply::CannotLoad(format!("{error:#}"))),
        };
        let mut client = Client::start(ace, job.folder, job.fixtures, job.passwords);
        for step in &job.steps {
            send(Reply::Answer(client.answer(step)))?;
        }
        client.finish();
        if job.shares_process {
            // Windows cannot remove a working folder.
            std::env::set_current_dir(std::env::temp_dir())?;
            writeln!(io::stdout(), "{}", kept::DONE)?;
        }
    }
    Ok(())
}
