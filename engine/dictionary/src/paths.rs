//! The paths that a dictionary stores. They are relative where they can be, so that its folder can move.

use std::path::{Component, Path, PathBuf};

use apace_storage::{path_from_bytes, path_to_bytes};

/// Where a stored path leads from that folder.
pub fn resolved_path(folder: &Path, stored: &[u8]) -> PathBuf {
    plain(&folder.join(path_from_bytes(stored)))
}

/// `./orders.adt`, or `../data/orders.adt`, with the platform's slash. A path on another drive stays as it is.
pub fn relative_path(folder: &Path, path: &Path) -> Vec<u8> {
    let (folder, path) = (plain(folder), plain(path));
    let is_same = |(one, other): &(Component, Component)| {
        one == other || cfg!(windows) && one.as_os_str().eq_ignore_ascii_case(other)
    };
    let shared = folder.components().zip(path.components()).take_while(is_same).count();
    if shared == 0 {
        return path_to_bytes(&path);
    }
    let mut parts: Vec<_> = folder.components().skip(shared).map(|_| b"..".to_vec()).collect();
    if parts.is_empty() {
        parts.push(b".".to_vec());
    }
    parts.extend(path.components().skip(shared).map(|part| path_to_bytes(part.as_ref())));
    parts.join(std::path::MAIN_SEPARATOR_STR.as_bytes())
}

/// Without `.` and `..`.
fn plain(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
        plain
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_leads_back() {
        let folder = Path::new("/data/app");
        for (path, stored) in [("/data/app/t.adt", "./t.adt"), ("/data/old/t.adt", "../old/t.adt")] {
            assert_eq!(relative_path(folder, Path::new(path)), stored.as_bytes());
            assert_eq!(resolved_path(folder, stored.replace('/', "\\").as_bytes()), Path::new(path));
        }
    }
}
