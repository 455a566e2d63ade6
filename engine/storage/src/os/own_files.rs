//! Making the files that Apace keeps beside a program's own.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

pub(crate) fn create_hidden(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(windows)]
    {
        const HIDDEN: u32 = 2;
        std::os::windows::fs::OpenOptionsExt::attributes(&mut options, HIDDEN);
    }
    options.write(true).create_new(true).open(path)
}

/// Gives a new file the owner and the permissions of another. On Windows it has those of its folder.
pub fn copy_access(model: &Path, file: &File) -> io::Result<()> {
    let model = model.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but any member may choose its group.
        _ = fchown(file, Some(model.uid()), Some(model.gid())).or_else(|_| fchown(file, None, Some(model.gid())));
    }
    file.set_permissions(model.permissions())
}

/// On Windows a file's own sync covers its name. Some network file systems sync no folder.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput || crate::file::is_forbidden(&error) => Ok(()),
        synced => synced,
    }
}
