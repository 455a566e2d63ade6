//! From the names that programs pass to files, and back.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use apace_storage::{find_path, path_from_bytes, path_to_bytes};
use apace_value::ace::AE_INVALID_PATH;
use apace_value::{Error, Result};

use crate::{Caller, Settings, configuration};

pub fn host_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let name = if cfg!(windows) {
            env::var("COMPUTERNAME").ok()
        } else {
            fs::read_to_string("/proc/sys/kernel/hostname").ok()
        };
        name.map_or("localhost".into(), |name| name.trim().into())
    });
    &NAME
}

/// An absolute path as programs are shown it: on Linux, `//host/folder/file`.
pub fn to_client(path: &Path) -> Vec<u8> {
    if let Some(Some(shown)) = Caller::with(|caller| caller.spelling(path)) {
        return shown;
    }
    let host = if cfg!(windows) { String::new() } else { format!("//{}", host_name()) };
    [host.into_bytes(), path_to_bytes(path)].concat()
}

/// The path that `name` means, perhaps still relative. It takes back what [`to_client`] gave.
pub fn from_client(name: &[u8]) -> PathBuf {
    match Caller::with(|caller| caller.mounted(name)) {
        Some(Some(path)) => return path,
        // Another machine's drive or another server must not pass for a relative path.
        Some(None)
            if cfg!(unix)
                && name.split(|byte| b"/\\".contains(byte)).next().is_some_and(|first| first.ends_with(b":")) =>
        {
            return Path::new("/").join(path_from_bytes(name));
        }
        _ => {}
    }
    let on_drive = through_drive(name);
    let name = on_drive.as_deref().unwrap_or(name);
    let path = path_from_bytes(name);
    if cfg!(unix) && matches!(name, [b'/' | b'\\', b'/' | b'\\', ..]) {
        let mut parts = path.components().skip(1);
        let is_ours =
            |host: Component| [host_name(), "localhost"].iter().any(|ours| host.as_os_str().eq_ignore_ascii_case(ours));
        let root = parts.next().and_then(|host| {
            let mount = host.as_os_str().to_str().and_then(|host| configuration::value("REPLACE_UNC_SERVER", host));
            mount.or(is_ours(host).then_some("/"))
        });
        if let Some(root) = root {
            return Path::new(root).join(parts.collect::<PathBuf>());
        }
    }
    path
}

/// The same path without a drive letter that `ads.ini` explains.
pub fn through_drive(name: &[u8]) -> Option<Vec<u8>> {
    let [letter, b':', rest @ ..] = name else { return None };
    configuration::value("DRIVES", &format!("{}:", char::from(*letter)))
        .map(|share| [share.as_bytes(), b"/", rest].concat())
}

/// Fixes a path against the working folder as it is now.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    let absolute =
        std::path::absolute(Caller::with(|caller| caller.working_folder.join(path)).as_deref().unwrap_or(path));
    absolute
        .map(|path| path.components().collect())
        .map_err(|error| Error::new(AE_INVALID_PATH, format!("{}: {error}", path.display())))
}

/// A name without a folder stays so, for the table's.
pub(crate) fn of_index(name: &[u8]) -> Result<PathBuf> {
    let path = from_client(name);
    if path.components().count() > 1 { absolute(&path) } else { Ok(path) }
}

/// Where a table that is opened by `name` may be, in order. The connection's folder plays no part.
pub(crate) fn candidates(name: &[u8], settings: &Settings) -> Result<Vec<PathBuf>> {
    let path = from_client(name);
    let mut folders = Vec::new();
    if !name.iter().any(|byte| b"/\\".contains(byte)) {
        folders.push(&settings.default_path[..]);
        folders.extend(settings.search_path.split(|&byte| byte == b';').map(<[u8]>::trim_ascii));
        folders.retain(|folder| !folder.is_empty());
    }
    if folders.is_empty() {
        return Ok(vec![absolute(&path)?]);
    }
    folders.into_iter().map(|folder| absolute(&from_client(folder).join(&path))).collect()
}

pub fn exists(name: &[u8]) -> Result<bool> {
    Ok(find_path(&candidates(name, &Settings::current())?[0]).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_shown_to_a_program_can_be_passed_back() {
        let path = absolute(Path::new("data/t.dbf")).unwrap();
        assert_eq!(from_client(&to_client(&path)), path);
    }

    #[test]
    fn only_a_bare_name_follows_the_default_and_search_paths() {
        let mut settings = Settings::default();
        settings.set_default_path(b"default");
        settings.search_path = b"one; two;".to_vec();
        let here = env::current_dir().unwrap();
        let expected = ["default/t", "one/t", "two/t"].map(|path| here.join(path));
        assert_eq!(candidates(b"t", &settings).unwrap(), expected);
        assert_eq!(candidates(b"sub\\t", &settings).unwrap(), [here.join("sub/t")]);
    }
}
