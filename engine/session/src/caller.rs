//! The program on another machine that a server's thread works for. Its settings and paths stand in for the process's.

use std::path::{Path, PathBuf};

use apace_storage::{path_from_bytes, path_to_bytes};

use crate::Settings;

pub struct Caller {
    pub settings: Settings,
    /// How it spells folders of the server. It is shown the first that fits.
    pub mounts: Vec<(Vec<u8>, PathBuf)>,
    /// Where its relative paths start.
    pub working_folder: PathBuf,
    pub program: Vec<u8>,
    /// In bytes. A bookmark's layout depends on it.
    pub pointer_size: usize,
}

apace_storage::per_thread! {
    static CALLER: Option<Caller> = None;
}

fn is_slash(byte: &u8) -> bool {
    b"/\\".contains(byte)
}

/// What follows a folder in a path, in any letter case and with either slash.
pub fn path_within<'p>(path: &'p [u8], folder: &[u8]) -> Option<&'p [u8]> {
    let folder = &folder[..folder.len() - folder.iter().rev().take_while(|byte| is_slash(byte)).count()];
    let (start, rest) = path.split_at_checked(folder.len())?;
    let is_same = |(one, other): (&u8, &u8)| one.eq_ignore_ascii_case(other) || is_slash(one) && is_slash(other);
    (start.iter().zip(folder).all(is_same) && rest.first().is_none_or(is_slash))
        .then(|| &rest[rest.iter().take_while(|byte| is_slash(byte)).count()..])
}

impl Caller {
    /// For the rest of this thread.
    pub fn install(self) {
        CALLER.set(Some(self));
    }

    /// `None` on any thread but a server's.
    pub fn with<T>(action: impl FnOnce(&mut Self) -> T) -> Option<T> {
        CALLER.with_borrow_mut(|caller| caller.as_mut().map(action))
    }

    pub fn is_present() -> bool {
        CALLER.with_borrow(Option::is_some)
    }

    pub fn mounted(&self, name: &[u8]) -> Option<PathBuf> {
        let fitting = self.mounts.iter().filter_map(|(spelling, folder)| Some((folder, path_within(name, spelling)?)));
        fitting.min_by_key(|(_, rest)| rest.len()).map(|(folder, rest)| match rest {
            [] => folder.clone(),
            _ => folder.join(path_from_bytes(rest)),
        })
    }

    pub(crate) fn spelling(&self, path: &Path) -> Option<Vec<u8>> {
        let (spelling, rest) =
            self.mounts.iter().find_map(|(spelling, folder)| Some((spelling, path.strip_prefix(folder).ok()?)))?;
        let slash = if spelling.contains(&b'/') { b'/' } else { b'\\' };
        let mut shown =
            spelling[..spelling.len() - spelling.iter().rev().take_while(|byte| is_slash(byte)).count()].to_vec();
        rest.iter().for_each(|part| shown.extend([slash].into_iter().chain(path_to_bytes(part.as_ref()))));
        shown.extend(path.as_os_str().as_encoded_bytes().last().filter(|last| is_slash(last)).map(|_| slash));
        Some(shown)
    }
}
