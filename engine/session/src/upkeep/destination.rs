//! The folder of a backup. It is filled under another name, and gets its own when it is whole.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use apace_storage::{FileSystem, Files};
use apace_table::upkeep::cannot_write;
use apace_value::{Error, Result, ace};

use super::inventory::is_journal;

const LIST: &str = "apace-backup.txt";
const LIST_HEAD: &str = "Apace backup, version 1";

pub(super) struct Destination {
    path: PathBuf,
    may_replace: bool,
    pub draft: PathBuf,
}

/// Absolute, and without `..`.
pub(super) fn plain(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or(path.into()).components().fold(PathBuf::new(), |mut plain, part| {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
        plain
    })
}

/// With links followed, as far as it exists.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real(folder).join(name),
        _ => path.into(),
    })
}

fn line_for(file: &Path) -> String {
    let parts: Vec<_> = file.iter().map(|part| part.to_string_lossy().replace(char::is_control, "?")).collect();
    parts.join("/")
}

/// At any depth, from the folder on.
fn files_below(folder: &Path, within: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in folder.join(within).read_dir()? {
        let entry = entry?;
        let path = within.join(entry.file_name());
        if entry.file_type()?.is_dir() { files_below(folder, &path, files)? } else { files.push(path) }
    }
    Ok(())
}

impl Destination {
    pub fn new(path: &Path, source: &Path, may_replace: bool) -> Result<Self> {
        let (path, source) = (real(&plain(path)), real(&plain(source)));
        if path.starts_with(&source) || source.starts_with(&path) {
            return Err(refusal(&path, "and what is to be copied lie one within the other"));
        }
        check_vacant(&path, may_replace)?;
        let parent = path.parent().unwrap_or(&path);
        let mut drafts = (1u32..).map(|number| path.with_added_extension(format!("unfinished-{number}")));
        let draft = drafts.find(|draft| draft.symlink_metadata().is_err()).unwrap_or_default();
        fs::create_dir_all(parent).and_then(|()| fs::create_dir(&draft)).map_err(cannot_write(&draft))?;
        Ok(Self { path, may_replace, draft })
    }

    /// An earlier backup goes only once this one is on the disk.
    pub fn finish(self) -> Result<()> {
        self.write_list().map_err(cannot_write(&self.draft))?;
        check_vacant(&self.path, self.may_replace)?;
        let earlier = self.draft.with_extension(
            self.draft.extension().unwrap_or_default().to_string_lossy().replace("unfinished", "replaced"),
        );
        let is_taken = self.path.exists();
        if is_taken {
            fs::rename(&self.path, &earlier).map_err(cannot_write(&self.path))?;
        }
        let named =
            fs::rename(&self.draft, &self.path).inspect_err(|_| _ = is_taken.then(|| fs::rename(&earlier, &self.path)));
        named.and_then(|()| Files.sync_name(&self.path)).map_err(cannot_write(&self.path))?;
        if is_taken { fs::remove_dir_all(&earlier).map_err(cannot_write(&earlier)) } else { Ok(()) }
    }

    fn write_list(&self) -> io::Result<()> {
        let mut files = Vec::new();
        files_below(&self.draft, "".as_ref(), &mut files)?;
        files.sort();
        let text: String = [LIST_HEAD.into()]
            .into_iter()
            .chain(files.iter().map(|file| line_for(file)))
            .map(|line| line + "\n")
            .collect();
        let mut list = fs::File::create(self.draft.join(LIST))?;
        list.write_all(text.as_bytes()).and_then(|()| list.sync_all())?;
        files.push(LIST.into());
        let mut folders = HashSet::new();
        let mut named = files
            .iter()
            .flat_map(|file| file.ancestors())
            .filter(|path| path.parent().is_some_and(|folder| folders.insert(folder)));
        named.try_for_each(|path| Files.sync_name(&self.draft.join(path)))
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.draft);
    }
}

/// The list of an earlier backup, which is no part of the data.
pub(super) fn is_list(file: &Path) -> bool {
    file.ends_with(LIST)
}

fn refusal(path: &Path, why: &str) -> Error {
    Error::new(ace::AE_CANNOT_CREATE_FILE, format!("{} {why}", path.display()))
}

/// Nothing is ever replaced but the files that an earlier backup wrote.
fn check_vacant(path: &Path, may_replace: bool) -> Result<()> {
    if path.symlink_metadata().is_err() || path.read_dir().is_ok_and(|mut listing| listing.next().is_none()) {
        return Ok(());
    }
    let list = fs::read_to_string(path.join(LIST)).unwrap_or_default();
    if list.lines().next() != Some(LIST_HEAD) {
        return Err(refusal(path, "exists, and is no backup. Name a new folder"));
    } else if !may_replace {
        return Err(refusal(path, "holds an earlier backup. Give --force to replace it"));
    }
    let (listed, mut files) = (list.lines().collect::<HashSet<_>>(), Vec::new());
    files_below(path, "".as_ref(), &mut files).map_err(cannot_write(path))?;
    match files.iter().find(|file| !is_list(file) && !is_journal(file) && !listed.contains(&*line_for(file))) {
        Some(file) => Err(refusal(path, &format!("holds {}, which is no part of its backup", file.display()))),
        None => Ok(()),
    }
}
