//! `apace doctor`: what a program or its data needs that Apace lacks. It changes no file.

mod data;
mod imports;
mod program;

use std::io::{self, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use apace_storage::has_extension;

use crate::failure::Failure;
use crate::output::printable;

const PROBLEMS_FOUND: u8 = 1;
const CANNOT_CHECK: u8 = 2;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  apace doctor app.exe
  apace doctor /srv/app /srv/data --all")]
pub struct Arguments {
    /// A Windows or Linux program or library, a table, a dictionary, or a folder of any of these
    #[arg(value_name = "PROGRAM_OR_FOLDER", required = true)]
    paths: Vec<PathBuf>,
    /// Also list the ACE functions that Apace supports
    #[arg(long)]
    all: bool,
}

#[derive(Default)]
struct Report {
    text: String,
    /// The file that the last line was about.
    file: PathBuf,
    problems: usize,
    programs: usize,
    tables: usize,
    dictionaries: usize,
}

impl Report {
    fn note(&mut self, file: &Path, line: impl AsRef<str>) {
        if self.file != file {
            self.text += &format!("{}\n", printable(&file.to_string_lossy()));
            self.file = file.into();
        }
        self.text += &format!("  {}\n", printable(line.as_ref()));
    }

    fn problem(&mut self, file: &Path, line: impl AsRef<str>) {
        self.problems += 1;
        self.note(file, format!("problem: {}", line.as_ref()));
    }

    /// One file's failure does not end the check of the others.
    fn attempt(&mut self, file: &Path, check: impl FnOnce(&mut Self) -> apace_value::Result<()>) {
        match catch_unwind(AssertUnwindSafe(|| check(self))) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => self.problem(file, error.to_string()),
            Err(_) => self.problem(file, "Apace failed while it read this file."),
        }
    }

    /// Links to folders are not followed: they may form a circle.
    fn check_folder(&mut self, folder: &Path, lists_all: bool) -> io::Result<()> {
        let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        let (folders, mut files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
        files.retain(|path| path.is_file());
        for file in files.iter().filter(|file| program::may_be_client(file)) {
            if let Err(why) = program::check(self, file, lists_all, false) {
                self.problem(file, why);
            }
        }
        data::check(self, &files);
        for inner in folders {
            if inner.is_symlink() {
                self.note(&inner, "a link to a folder, which was not checked");
            } else if let Err(error) = self.check_folder(&inner, lists_all) {
                self.problem(&inner, format!("The folder cannot be read: {error}"));
            }
        }
        Ok(())
    }

    fn check(&mut self, path: &Path, lists_all: bool) -> Result<(), Failure> {
        let unreadable = |error| Failure::Path(path.into(), error);
        let status = path.metadata().map_err(unreadable)?;
        if status.is_dir() {
            self.check_folder(path, lists_all).map_err(unreadable)
        } else if !status.is_file() {
            Err(Failure::Input(format!("{} is no file or folder.", path.display())))
        } else if has_extension(path, &["dbf", "adt", "add"]) {
            data::check(self, &[path.into()]);
            Ok(())
        } else {
            program::check(self, path, lists_all, true)
                .map_err(|why| Failure::Input(format!("{}: {why}", path.display())))
        }
    }
}

fn examine(arguments: &Arguments) -> Result<Report, Failure> {
    // This reads the site's settings, on which collations depend.
    apace_session::Connection::open(Default::default())?;
    let mut report = Report::default();
    arguments.paths.iter().try_for_each(|path| report.check(path, arguments.all))?;
    let Report { text, problems, programs, tables, dictionaries, .. } = &report;
    let summary =
        format!("Programs: {programs}. Tables: {tables}. Dictionaries: {dictionaries}. Problems: {problems}.");
    match writeln!(io::stdout(), "{text}{summary}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ if problems + programs + tables + dictionaries == 0 => {
            Err(Failure::Input("Found no table, no dictionary and no program that uses ACE.".into()))
        }
        _ => Ok(report),
    }
}

pub fn run(arguments: &Arguments) -> ExitCode {
    match examine(arguments) {
        Ok(report) => ExitCode::from(if report.problems == 0 { 0 } else { PROBLEMS_FOUND }),
        Err(failure) => {
            crate::report("error", &failure.to_string());
            ExitCode::from(CANNOT_CHECK)
        }
    }
}
