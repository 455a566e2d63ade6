//! Finding and deleting files by name.

use std::io::ErrorKind;
use std::path::Path;

use apace_storage::{FileSystem, Files, fence, find_path, path_to_bytes};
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
    let files = listing.into_iter().flatten().flatten().filter(|entry| is_usable_file(&entry.path()));
    let matches = files.map(|entry| entry.file_name()).filter(|name| pattern.matches(&name.to_string_lossy()));
    let mut names: Vec<_> = matches.map(|name| path_to_bytes(name.as_ref())).collect();
    names.sort();
    Ok(names)
}

pub(crate) fn is_usable_file(path: &Path) -> bool {
    fence::check(path).is_ok() && path.is_file()
}

pub fn delete_named(name: &[u8]) -> Result<()> {
    let path = paths::candidates(name, &Settings::current())?.swap_remove(0);
    let path = find_path(&path).unwrap_or(path);
    let is_apaces =
        path.extension().is_some_and(|own| own.to_ascii_lowercase().as_encoded_bytes().starts_with(b"apace"));
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    if (is_apaces || is_hidden) && fence::is_confined() {
        return Err(Error::new(AE_ACCESS_REFUSED, format!("Cannot delete {}: it is the server's own", path.display())));
    }
    delete(&path)
}

pub fn delete(path: &Path) -> Result<()> {
    Files.remove(path).map_err(|error| {
        let code = if error.kind() == ErrorKind::NotFound { AE_NO_FILE_FOUND } else { AE_ACCESS_REFUSED };
        Error::new(code, format!("Cannot delete {}: {error}", path.display()))
    })
}

pub(crate) fn rename(from: &Path, to: &Path) -> std::io::Result<()> {
    fence::check(from).and(fence::check(to)).and_then(|()| std::fs::rename(from, to))
}
