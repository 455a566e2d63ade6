//! Which files may be used: by a server's thread only those of its client's share, and by a program none of those that
//! it is to reach through a server.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

pub struct Fence {
    /// Each as it is spelt, and without links.
    folders: Vec<[PathBuf; 2]>,
    secrets: Vec<PathBuf>,
}

crate::per_thread! {
    static FENCE: Option<Fence> = None;
}

static BARRED: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// For the rest of this thread. `folder` is absolute.
pub fn confine_to(folder: &Path, secrets: &[PathBuf]) {
    FENCE.set(Some(Fence { folders: Vec::new(), secrets: secrets.iter().flat_map(|path| real(path)).collect() }));
    admit(folder);
}

/// Lets a confined thread use a temporary folder of its own.
pub fn admit(folder: &Path) {
    FENCE.with_borrow_mut(|fence| {
        fence.iter_mut().for_each(|fence| fence.folders.extend(real(folder).map(|real| [folder.to_owned(), real])))
    });
}

pub fn dismiss(folder: &Path) {
    FENCE.with_borrow_mut(|fence| fence.iter_mut().for_each(|fence| fence.folders.retain(|own| own[0] != folder)));
}

/// For the rest of the process.
pub fn bar(folders: impl IntoIterator<Item = PathBuf>) {
    _ = BARRED.set(folders.into_iter().flat_map(|folder| folder.canonicalize()).collect());
}

/// For the site's own files, which no client names.
pub fn lifted<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Fence>);
    impl Drop for Restore {
        fn drop(&mut self) {
            FENCE.set(self.0.take());
        }
    }
    let _restore = Restore(FENCE.take());
    work()
}

pub fn is_confined() -> bool {
    FENCE.with_borrow(Option::is_some)
}

/// Judges by spelling alone. On Windows, even a look at another path could contact another machine.
pub(crate) fn may_look_at(path: &Path) -> bool {
    FENCE.with_borrow(|fence| {
        fence.as_ref().is_none_or(|fence| {
            let path = without_dots(path);
            fence.folders.iter().flatten().any(|folder| starts_in_any_case(&path, &without_dots(folder)))
        })
    })
}

pub fn check(path: &Path) -> io::Result<()> {
    let refusal = if is_confined() {
        let is_inside = |fence: &Fence, real: &PathBuf| {
            fence.folders.iter().any(|own| real.starts_with(&own[1])) && !fence.secrets.contains(real)
        };
        let real = may_look_at(path).then(|| real(path)).flatten();
        FENCE
            .with_borrow(|fence| !fence.as_ref().zip(real).is_some_and(|(fence, real)| is_inside(fence, &real)))
            .then_some("it is outside the share")
    } else {
        let barred = BARRED.get().filter(|barred| !barred.is_empty());
        barred
            .is_some_and(|barred| real(path).is_some_and(|real| barred.iter().any(|folder| real.starts_with(folder))))
            .then_some("its folder is mapped to a server, and this connection is local")
    };
    refusal.map_or(Ok(()), |cause| Err(io::Error::new(io::ErrorKind::PermissionDenied, cause)))
}

/// Where the file is or would be made. `None` behind a link that leads nowhere, or a `..` after what does not exist.
fn real(path: &Path) -> Option<PathBuf> {
    match path.canonicalize() {
        Ok(real) => Some(real),
        Err(_) if path.symlink_metadata().is_ok() => None,
        Err(_) => Some(real(path.parent()?)?.join(path.file_name()?)),
    }
}

pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    path.components().for_each(|part| if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) });
    plain
}

fn starts_in_any_case(path: &Path, start: &Path) -> bool {
    let mut parts = path.iter();
    start.iter().all(|wanted| parts.next().is_some_and(|part| part.eq_ignore_ascii_case(wanted)))
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_spelling_or_link_leaves_the_folder() {
        let top = tempfile::tempdir().unwrap();
        let share = top.path().join("share");
        ["share/sub", "share2", "other"].iter().for_each(|folder| fs::create_dir_all(top.path().join(folder)).unwrap());
        ["share/key", "other/t"].iter().for_each(|file| fs::write(top.path().join(file), "").unwrap());
        for (link, target) in [("out", "../other"), ("dangling", "../other/new"), ("in", "sub"), ("alias", "key")] {
            symlink(target, share.join(link)).unwrap();
        }
        confine_to(&share, &[share.join("key")]);
        for inside in ["t", "sub/../t", "in/t", "new/folder/t", "."] {
            assert!(check(&share.join(inside)).is_ok(), "{inside}");
        }
        for outside in [
            "..",
            "../share2/t",
            "/etc/passwd",
            "out/t",
            "out/new/t",
            "out/../t",
            "dangling",
            "new/../out/t",
            "key",
            "alias",
        ] {
            assert!(check(&share.join(outside)).is_err(), "{outside}");
        }
        assert!(lifted(|| check(&share.join("out/t"))).is_ok() && check(&share.join("out/t")).is_err());
    }
}
