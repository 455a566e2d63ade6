//! The copy of the data on which a library works, and what keeps the library inside it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use apace_dictionary::slot::{database, link};
use apace_dictionary::{Dictionary, Kind, resolved_path};
use tempfile::TempDir;

use crate::runner::copy_folder;

/// The copy lies this deep, so that a chain of the few `..` that the guard admits stays in the temporary folder.
const DEPTH: usize = 12;

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn with_copy_of(data: &Path) -> Result<Self> {
        ensure!(data.is_dir(), "{} is no folder", data.display());
        check_outside(&std::env::temp_dir(), data)?;
        let sandbox = Self(tempfile::Builder::new().prefix("ace-").tempdir()?);
        copy_folder(data, &sandbox.data()).with_context(|| format!("cannot copy {}", data.display()))?;
        sandbox.check_dictionaries(&sandbox.data())?;
        Ok(sandbox)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn data(&self) -> PathBuf {
        (0..DEPTH).fold(self.root().into(), |path: PathBuf, _| path.join("d"))
    }

    /// The copy of a dictionary with an absolute path would lead a library to the original table.
    fn check_dictionaries(&self, folder: &Path) -> Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                self.check_dictionaries(&path)?;
            } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("add")) {
                let name = path.strip_prefix(self.data())?.display();
                let model = Dictionary::open(&path).and_then(|dictionary| dictionary.read_unguarded());
                let model =
                    model.map_err(|error| anyhow::anyhow!("cannot tell where the files of {name} are: {error}"))?;
                let files =
                    model.all(Kind::Table).chain(model.all(Kind::IndexFile)).map(|file| (file, model.file_of(file)));
                let links = model.all(Kind::Link).map(|object| (object, link::PATH));
                let folders = [database::TABLE_PATH, database::TEMPORARY_PATH].map(|slot| (model.database(), slot));
                let others =
                    links.chain(folders).map(|(object, slot)| (object, resolved_path(folder, object.text(slot))));
                for (object, target) in files.chain(others) {
                    let advice = "replay on a folder that holds all its files, under relative paths";
                    ensure!(self.holds(&target), "in {name}, {object} points outside the data folder: {advice}");
                }
            }
        }
        Ok(())
    }

    fn holds(&self, path: &Path) -> bool {
        let step =
            |depth: usize, part| if part == Component::ParentDir { depth.checked_sub(1) } else { Some(depth + 1) };
        // On Linux, `C:/data` is a relative path, but not to the library on Windows that wrote it.
        let inside = path.strip_prefix(self.data()).ok().filter(|inside| !inside.to_string_lossy().contains(':'));
        inside.is_some_and(|inside| inside.components().try_fold(0, step).is_some())
    }
}

/// Fails if a folder that will be written is inside the data.
pub fn check_outside(folder: &Path, data: &Path) -> Result<()> {
    let existing = std::path::absolute(folder)?.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    let is_inside = existing.unwrap_or_default().starts_with(data.canonicalize()?);
    ensure!(!is_inside, "{} is inside the data folder {}", folder.display(), data.display());
    Ok(())
}

/// Has the kernel refuse this process any change outside the folder, if the kernel has Landlock.
#[cfg(target_os = "linux")]
pub fn confine_writes(folder: &Path) -> Result<()> {
    use landlock::{ABI, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr};
    let writes = AccessFs::from_write(ABI::V3);
    let rules = Ruleset::default().handle_access(writes)?.create()?;
    rules.add_rule(PathBeneath::new(PathFd::new(folder)?, writes))?.restrict_self()?;
    Ok(())
}

/// Other systems rely on the guard and on the check of dictionaries.
#[cfg(not(target_os = "linux"))]
pub fn confine_writes(_: &Path) -> Result<()> {
    Ok(())
}
