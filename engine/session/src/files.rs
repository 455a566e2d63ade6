//! Finding and deleting files by name.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use apace_storage::{find_path, path_to_bytes};
use apace_value::ace::{AE_ACCESS_REFUSED, AE_NO_FILE_FOUND};
use apace_value::{Error, Result};
use wildmatch::WildMatch;

use crate::{Settings, paths};

/// The names of the files that match a path whose last part may have `*` and `?`, in order.
pub fn find(mask: &[u8]) -> Result<Vec<Vec<u8>>> {
    let path = paths::candidates(mask, &Settings::current())?.swap_remove(0);
    let pattern = path.file_name().unwrap_or_default().to_string_lossy();
    let pattern = WildMatch::new_case_insensitive(if pattern == "*.*" { "*" } else { &pattern });
    let listing = path.parent().and_then(find_path).and_then(|folder| folder.read_dir().ok());
    let files = listing.into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    let matches = files.map(|entry| entry.file_name()).filter(|name| pattern.matches(&name.to_string_lossy()));
    let mut names: Vec<_> = matches.map(|name| path_to_bytes(name.as_ref())).collect();
    names.sort();
    Ok(names)
}

pub fn delete_named(name: &[u8]) -> Result<()> {
    let path = paths::candidates(name, &Settings::current())?.swap_remove(0);
    delete(&find_path(&path).unwrap_or(path))
}

pub fn delete(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(|error| {
        let code = if error.kind() == ErrorKind::NotFound { AE_NO_FILE_FOUND } else { AE_ACCESS_REFUSED };
        Error::new(code, format!("Cannot delete {}: {error}", path.display()))
    })
}
