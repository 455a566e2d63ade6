//! A connection's `#name` tables, in a private folder that goes with it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use apace_table::TableType;
use apace_value::{Error, Result, ace};
use tempfile::TempDir;

const PREFIX: &str = "apace-tables-";
/// The folder's owner keeps this file locked.
const LOCK_FILE: &str = "in-use";
/// An owner has locked its file by this age.
const SETTLED: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct TemporaryTables {
    tables: HashMap<Vec<u8>, (PathBuf, TableType)>,
    made: u64,
    folder: Option<PrivateFolder>,
}

/// A temporary folder that is removed with this value, or after its process has died.
pub(crate) struct PrivateFolder {
    /// Dropped first: Windows may not remove an open file.
    _lock: File,
    folder: TempDir,
    process: u32,
}

impl Drop for PrivateFolder {
    /// A forked child leaves it to its parent.
    fn drop(&mut self) {
        apace_storage::fence::dismiss(self.folder.path());
        self.folder.disable_cleanup(self.process != std::process::id());
    }
}

impl PrivateFolder {
    pub fn new() -> Result<Self> {
        let failed = |error| Error::new(ace::AE_WRITE_FAILED, format!("Cannot make a temporary folder: {error}"));
        new_folder().map(|(_lock, folder)| Self { _lock, folder, process: std::process::id() }).map_err(failed)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub(crate) fn is_temporary(name: &[u8]) -> bool {
    name.starts_with(b"#")
}

impl TemporaryTables {
    pub fn find(&self, name: &[u8]) -> Result<(PathBuf, TableType)> {
        let missing = || Error::new(ace::AE_NO_TEMPORARY_TABLE, format!("Table name: {}", name.escape_ascii()));
        self.tables.get(&name.to_ascii_uppercase()).cloned().ok_or_else(missing)
    }

    /// The file's name owes nothing to the table's.
    pub fn new_path(&mut self, table_type: TableType) -> Result<PathBuf> {
        let folder = match &mut self.folder {
            Some(folder) => folder,
            empty => empty.insert(PrivateFolder::new()?),
        };
        self.made += 1;
        Ok(folder.path().join(format!("t{}.{}", self.made, table_type.extension())))
    }

    /// For a routine's own table.
    pub fn unused_name(&mut self) -> Vec<u8> {
        self.made += 1;
        format!("#routine {}", self.made).into()
    }

    pub fn add(&mut self, name: &[u8], path: PathBuf, table_type: TableType) {
        self.tables.insert(name.to_ascii_uppercase(), (path, table_type));
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.folder.as_ref().is_some_and(|folder| path.starts_with(folder.path()))
    }

    pub fn forget(&mut self, name: &[u8]) {
        self.tables.remove(&name.to_ascii_uppercase());
    }
}

fn new_folder() -> io::Result<(File, TempDir)> {
    remove_abandoned(&env::temp_dir());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix(PREFIX).tempdir()?;
    let lock = File::create(folder.path().join(LOCK_FILE))?;
    apace_storage::fence::admit(folder.path());
    lock.lock().map(|()| (lock, folder))
}

/// Removes the folders of processes that ended without disconnecting.
fn remove_abandoned(parent: &Path) {
    let is_abandoned = |lock: File| {
        let age = lock.metadata().and_then(|status| status.modified()).ok().and_then(|made| made.elapsed().ok());
        age.is_some_and(|age| age > SETTLED) && lock.try_lock().is_ok()
    };
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let lock = entry.path().join(LOCK_FILE);
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && lock.is_file()
            && File::open(lock).is_ok_and(is_abandoned)
        {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_a_folder_without_an_owner_is_removed() {
        let parent = TempDir::new().unwrap();
        let [(owned, lock), (abandoned, _)] = ["owned", "abandoned"].map(|name| {
            let folder = parent.path().join(format!("{PREFIX}{name}"));
            fs::create_dir(&folder).unwrap();
            let lock = File::create(folder.join(LOCK_FILE)).unwrap();
            lock.set_modified(SystemTime::now() - 2 * SETTLED).unwrap();
            (folder, lock)
        });
        lock.lock().unwrap();
        remove_abandoned(parent.path());
        assert_eq!((owned.exists(), abandoned.exists()), (true, false));
    }
}
