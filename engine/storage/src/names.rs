//! File names as DOS and Windows programs spell them: in any letter case, and with either slash.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{fence, os};

static NEW_NAMES_ARE_LOWER_CASE: AtomicBool = AtomicBool::new(false);

pub fn make_new_names_lower_case() {
    NEW_NAMES_ARE_LOWER_CASE.store(true, Ordering::Relaxed);
}

pub const INDEX_EXTENSIONS: &[&str] = &["cdx", "idx", "ntx", "adi"];
/// A dictionary is a table too.
pub const TABLE_EXTENSIONS: &[&str] = &["dbf", "adt", "add"];
/// Memo files, and a dictionary's index.
pub const COMPANION_EXTENSIONS: &[&str] = &["fpt", "dbt", "adm", "am", "ai"];

/// In any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The path that a client's bytes name.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    os::path_from_bytes(bytes)
}

pub fn path_to_bytes(path: &Path) -> Vec<u8> {
    os::path_to_bytes(path)
}

/// The existing path that differs from this one only in letter case. An exact name wins, then the lowest by bytes.
pub fn find_path(path: &Path) -> Option<PathBuf> {
    let found = fence::may_look_at(path).then(|| find_anywhere(path))?;
    found.filter(|found| !fence::is_confined() || fence::check(found).is_ok())
}

fn find_anywhere(path: &Path) -> Option<PathBuf> {
    if path.as_os_str().is_empty() || path.exists() {
        return Some(path.to_owned());
    }
    let mut found = PathBuf::new();
    for component in path.components() {
        let exact = found.join(component);
        found = if exact.exists() { exact } else { find_in_folder(&found, component.as_os_str())? };
    }
    Some(found)
}

/// The path of a file to be made, with as much of it as exists spelt as it is on disk.
pub(crate) fn spelling_on_disk(path: &Path) -> PathBuf {
    find_path(path).unwrap_or_else(|| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if NEW_NAMES_ARE_LOWER_CASE.load(Ordering::Relaxed) => {
            spelling_on_disk(folder).join(name.to_ascii_lowercase())
        }
        (Some(folder), Some(name)) => spelling_on_disk(folder).join(name),
        _ => path.to_owned(),
    })
}

fn find_in_folder(folder: &Path, name: &OsStr) -> Option<PathBuf> {
    let lower_case = |name: &OsStr| name.to_str().map(str::to_lowercase);
    let wanted = lower_case(name).filter(|name| !name.is_ascii());
    let listing = if folder.as_os_str().is_empty() { Path::new(".") } else { folder }.read_dir().ok()?;
    let names = listing.filter_map(|entry| Some(entry.ok()?.file_name()));
    let matches =
        names.filter(|other| other.eq_ignore_ascii_case(name) || wanted.is_some() && lower_case(other) == wanted);
    Some(folder.join(matches.min()?))
}

/// The file beside a table that has one of these lower-case extensions, and which of them it has.
pub(crate) fn find_companion<'e>(table: &Path, extensions: &[&'e str]) -> Option<(PathBuf, &'e str)> {
    extensions.iter().find_map(|&extension| {
        let usual = [table.with_extension(extension), table.with_extension(extension.to_ascii_uppercase())];
        let path = usual.iter().find(|path| path.exists()).cloned().or_else(|| find_path(&usual[0]))?;
        Some((path, extension))
    })
}
