//! The folder of one run, and what keeps the run inside it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use std::{env, fs, thread};

use apace_session::Connection;
use tempfile::TempDir;

/// A script may loop for ever by right. One that does not stop when it is cancelled is a hang.
const PATIENCE: Duration = Duration::from_millis(100);

/// Holds each run's folder, and the engine's temporary files.
static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let base = Some(PathBuf::from("/dev/shm")).filter(|memory| memory.is_dir()).unwrap_or_else(env::temp_dir);
    let root = base.join(format!("apace-fuzzing-{}", env::var("USER").unwrap_or_default()));
    fs::create_dir_all(&root).unwrap();
    tempfile::env::override_temp_dir(&root).unwrap();
    root
});

pub struct Scratch {
    folder: TempDir,
    watched: Mutex<Option<Box<dyn Fn() + Send>>>,
}

impl Scratch {
    pub fn empty() -> Self {
        Self { folder: TempDir::new_in(&*ROOT).unwrap(), watched: Mutex::default() }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn cancel_slow_statements_of(&self, connection: &Connection) {
        let connection = connection.clone();
        self.when_slow(move || connection.cancel());
    }

    pub(crate) fn when_slow(&self, cancel: impl Fn() + Send + 'static) {
        *self.watched.lock().unwrap() = Some(Box::new(cancel));
    }

    pub(crate) fn confine(work: impl FnOnce(&Self) + Send) -> thread::Result<()> {
        let (scratch, (running, end)) = (&Self::empty(), mpsc::channel::<()>());
        thread::scope(|scope| {
            let worker = scope.spawn(move || {
                let _running = running;
                confine_this_thread();
                work(scratch);
                drop(scratch.watched.lock().unwrap().take());
            });
            while end.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                scratch.watched.lock().iter().flat_map(|watched| watched.iter()).for_each(|cancel| cancel());
            }
            worker.join()
        })
    }
}

pub fn can_confine() -> bool {
    thread::spawn(confine_this_thread).join().unwrap()
}

/// Landlock refuses this thread, and those that it starts, every read and write outside the root.
#[cfg(target_os = "linux")]
fn confine_this_thread() -> bool {
    use landlock::{
        ABI, Access, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    };
    let all = AccessFs::from_all(ABI::V3);
    let rules = Ruleset::default().handle_access(all).and_then(Ruleset::create).unwrap();
    let rules = rules.add_rule(PathBeneath::new(PathFd::new(&*ROOT).unwrap(), all)).unwrap();
    rules.restrict_self().unwrap().ruleset == RulesetStatus::FullyEnforced
}

#[cfg(not(target_os = "linux"))]
fn confine_this_thread() -> bool {
    false
}
