//! A copy of a file that can catch up with it, by writing only the pieces that have changed.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;

use apace_storage::{Files, SharedFile, Sharing, Stamp, copy_access};
use apace_table::upkeep::{Watcher, cannot_write};
use apace_value::Result;
use twox_hash::XxHash3_128;

const PIECE: usize = 64 << 10;

pub(super) struct Mirror {
    pub from: PathBuf,
    pub to: PathBuf,
    pub size: u64,
    hashes: Vec<u128>,
    /// While the file has this one, it is as it was copied.
    stamp: Option<Stamp>,
}

impl Mirror {
    /// The copy is empty, and its owner's alone until it is finished.
    pub fn new(from: PathBuf, to: PathBuf) -> Result<Self> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let made = to
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| options.write(true).create_new(true).open(&to));
        made.map_err(cannot_write(&to))?;
        Ok(Self { from, to, size: 0, hashes: Vec::new(), stamp: None })
    }

    /// Says whether anything had changed.
    pub fn catch_up(&mut self, watcher: &dyn Watcher) -> Result<bool> {
        let (source, _) = SharedFile::open(&Files, &self.from, Sharing::Shared)?;
        let stamp = source.status()?.stamp.filter(|stamp| stamp.is_settled());
        if stamp.is_some() && stamp == self.stamp {
            return Ok(false);
        }
        let failed = cannot_write(&self.to);
        let mut copy = File::options().write(true).open(&self.to).map_err(&failed)?;
        let (mut piece, mut size, mut hashes, mut has_changed) = (vec![0; PIECE], 0, Vec::new(), false);
        loop {
            let count = source.read_up_to(size, &mut piece)?;
            let hash = XxHash3_128::oneshot(&piece[..count]);
            if self.hashes.get(hashes.len()) != Some(&hash) {
                copy.seek(SeekFrom::Start(size)).and_then(|_| copy.write_all(&piece[..count])).map_err(&failed)?;
                has_changed = true;
            }
            hashes.push(hash);
            size += count as u64;
            watcher.advance(count as u64);
            if count < PIECE {
                break;
            }
        }
        if size < self.size {
            copy.set_len(size).map_err(&failed)?;
        }
        (self.size, self.hashes, self.stamp) = (size, hashes, stamp);
        Ok(has_changed)
    }

    /// Gives the copy the file's permissions, and returns once the disk has it.
    pub fn finish(&self) -> Result<()> {
        let copy = File::options().write(true).open(&self.to).map_err(cannot_write(&self.to))?;
        // Some file systems have no permissions to set.
        _ = copy_access(&self.from, &copy);
        copy.sync_all().map_err(cannot_write(&self.to))
    }
}
