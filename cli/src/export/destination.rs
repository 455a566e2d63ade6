//! Output that gets its name only once it is whole, and replaces nothing unasked.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use apace_storage::{COMPANION_EXTENSIONS, INDEX_EXTENSIONS, TABLE_EXTENSIONS, has_extension};
use tempfile::{Builder, NamedTempFile, TempDir};

use crate::data::entries_of;
use crate::failure::Failure;

pub fn check_vacant(path: &Path, may_replace: bool) -> Result<(), Failure> {
    match path.symlink_metadata() {
        // A slip of the hand must not cost a table, even with --force.
        _ if has_extension(path, &[TABLE_EXTENSIONS, INDEX_EXTENSIONS, COMPANION_EXTENSIONS].concat()) => {
            Err(Failure::Input(format!("{} is the name of a table's file.", path.display())))
        }
        Ok(_) if !may_replace => Err(Failure::Input(format!("{} exists. --force replaces it.", path.display()))),
        _ => Ok(()),
    }
}

/// For each table, a file name without its extension that no other has.
pub fn stems(tables: &[String]) -> Vec<String> {
    let short = |name: &String| match name.rsplit_once('.') {
        Some((stem, _)) if has_extension(name.as_ref(), &["dbf", "adt"]) => stem.to_owned(),
        _ => name.clone(),
    };
    let mut taken = std::collections::HashSet::new();
    let stem = |name: &String| {
        let is_shared = tables.iter().filter(|other| short(other).eq_ignore_ascii_case(&short(name))).count() > 1;
        let mut stem = if is_shared { name.clone() } else { short(name) }
            .replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "_");
        while !taken.insert(stem.to_lowercase()) {
            stem.push('_');
        }
        stem
    };
    tables.iter().map(stem).collect()
}

fn beside<T>(path: &Path, mode: u32, make: impl FnOnce(&Builder, &Path) -> io::Result<T>) -> Result<T, Failure> {
    let mut builder = Builder::new();
    // As for any new file, the umask decides who may read it.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    folder
        .metadata()
        .and_then(|_| make(builder.prefix(".apace-"), folder))
        .map_err(|error| Failure::Path(folder.into(), error))
}

/// A folder for files that will be moved to the path, or beside it.
pub fn work_folder(path: &Path) -> Result<TempDir, Failure> {
    beside(path, 0o777, |builder, folder| builder.tempdir_in(folder))
}

pub struct NewFile {
    file: NamedTempFile,
    path: PathBuf,
    may_replace: bool,
}

impl NewFile {
    pub fn new(path: &Path, may_replace: bool) -> Result<Self, Failure> {
        check_vacant(path, may_replace)?;
        if path.metadata().is_ok_and(|status| !status.is_file()) {
            return Err(Failure::Input(format!("{} is no plain file, and is not replaced.", path.display())));
        }
        Ok(Self {
            file: beside(path, 0o666, |builder, folder| builder.tempfile_in(folder))?,
            path: path.into(),
            may_replace,
        })
    }

    pub fn as_file(&self) -> &File {
        self.file.as_file()
    }

    pub fn finish(self) -> Result<(), Failure> {
        let Self { file, path, may_replace } = self;
        let moved = if may_replace { file.persist(&path) } else { file.persist_noclobber(&path) };
        moved.map(drop).map_err(|error| Failure::Path(path, error.error))
    }
}

pub struct DataSet {
    folder: TempDir,
    path: PathBuf,
}

impl DataSet {
    pub fn new(path: &Path, may_replace: bool) -> Result<Self, Failure> {
        check_vacant(path, may_replace)?;
        earlier_parts(path)?;
        Ok(Self { folder: work_folder(path)?, path: path.into() })
    }

    pub fn part(&self, nth: usize) -> io::Result<BufWriter<File>> {
        File::create(self.folder.path().join(format!("part-{nth:05}.parquet"))).map(BufWriter::new)
    }

    pub fn finish(self) -> Result<(), Failure> {
        let earlier = earlier_parts(&self.path)?;
        let replace = || {
            if let Some(parts) = earlier {
                parts.iter().try_for_each(fs::remove_file).and_then(|()| fs::remove_dir(&self.path))?;
            }
            fs::rename(self.folder.path(), &self.path)
        };
        replace().map_err(|error| Failure::Path(self.path.clone(), error))
    }
}

/// `None` if nothing is there. Anything but an earlier data set is an error.
fn earlier_parts(path: &Path) -> Result<Option<Vec<PathBuf>>, Failure> {
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let is_part = |file: &PathBuf| {
        has_extension(file, &["parquet"])
            && file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"part-"))
    };
    let refusal = || Failure::Input(format!("{} is no earlier data set, and is not replaced.", path.display()));
    entries_of(path).ok().filter(|files| files.iter().all(is_part)).map(Some).ok_or_else(refusal)
}
