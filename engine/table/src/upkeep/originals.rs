//! The folder in which a repair keeps a table's files as they were, and its report.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use apace_storage::survey::duplicate;
use apace_storage::{FileSystem, Files};
use apace_value::{Error, Result, ace};

use super::{Finding, Findings};

/// Beside the table.
pub const ORIGINALS: &str = "apace-originals";
const REPORT: &str = "repair.txt";

pub fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::new(ace::AE_WRITE_FAILED, format!("Cannot write {}: {error}", path.display()))
}

/// What a repair has done.
#[derive(Debug, Default)]
pub struct Repaired {
    /// Without a loss.
    pub mended: Findings,
    pub lost: Findings,
    /// What a check finds afterwards.
    pub left: Findings,
    /// The folders that have the originals.
    pub originals: Vec<PathBuf>,
}

/// Nothing is changed until this has the originals, and a line about the change.
pub(super) struct Minutes {
    /// The table is the first.
    pub files: Vec<PathBuf>,
    pub done: Repaired,
    report: Option<File>,
}

impl Minutes {
    pub fn new() -> Self {
        Self { files: Vec::new(), done: Repaired::default(), report: None }
    }

    pub fn keep_originals(&mut self) -> Result<&mut File> {
        let report = self.report.take().map_or_else(|| self.copy_files(), Ok)?;
        Ok(self.report.insert(report))
    }

    pub fn announce(&mut self, finding: Finding, outcome: &str, is_loss: bool) -> Result<()> {
        let finding = Finding { what: format!("{}. {outcome}", finding.what.trim_end_matches('.')), ..finding };
        let line =
            format!("{}: {finding}", if is_loss { "lost" } else { "mended" }).replace(char::is_control, "?") + "\n";
        self.keep_originals()?.write_all(line.as_bytes()).map_err(cannot_write(REPORT.as_ref()))?;
        if is_loss { &mut self.done.lost } else { &mut self.done.mended }.add(finding);
        Ok(())
    }

    fn copy_files(&mut self) -> Result<File> {
        let (parent, name) = (self.files[0].with_file_name(ORIGINALS), self.files[0].file_name().unwrap_or_default());
        fs::create_dir_all(&parent).map_err(cannot_write(&parent))?;
        let mut number = 0u32;
        let (folder, unfinished) = loop {
            number += 1;
            let folder = parent.join(name).with_added_extension(number.to_string());
            let unfinished = folder.with_added_extension("unfinished");
            match if folder.exists() { Err(ErrorKind::AlreadyExists.into()) } else { fs::create_dir(&unfinished) } {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => break made.map(|()| (folder, unfinished)).map_err(cannot_write(&parent))?,
            }
        };
        let copy = |(nth, file): (usize, &PathBuf)| {
            let to = unfinished.join(file.file_name().unwrap_or_default());
            // Index files in two folders may have one name.
            duplicate(file, &if to.exists() { to.with_added_extension(nth.to_string()) } else { to })
        };
        self.files
            .iter()
            .enumerate()
            .filter(|file| file.1.is_file())
            .try_for_each(copy)
            .inspect_err(|_| _ = fs::remove_dir_all(&unfinished))?;
        let report = folder.join(REPORT);
        let named = fs::rename(&unfinished, &folder)
            .and_then(|()| [&report, &folder, &parent].into_iter().try_for_each(|path| Files.sync_name(path)));
        let report = named.and_then(|()| File::create_new(&report)).map_err(cannot_write(&folder))?;
        // It quotes what the table holds.
        _ = apace_storage::copy_access(&self.files[0], &report);
        self.done.originals.push(folder);
        Ok(report)
    }
}
