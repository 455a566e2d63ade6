//! `apace backup`.

use std::path::PathBuf;
use std::process::ExitCode;

use apace_session::upkeep::{Backup, Hints, back_up};

use super::{Bar, Target, finish, lines_of};

#[derive(clap::Args)]
#[command(after_help = "\
Apace programs may go on writing. The folder gets its name only once the copy is whole and on the disk.

Examples:
  apace backup /srv/data /mnt/backups/monday
  apace backup shop.add /mnt/backups/shop --force && apace verify /mnt/backups/shop

Exit status: 0 if the backup is whole, 2 if there is none.")]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// A new folder for the copy
    #[arg(value_name = "DEST")]
    destination: PathBuf,
    /// Replace an earlier backup in DEST
    #[arg(long)]
    force: bool,
}

pub fn run(Arguments { target, destination, force }: &Arguments) -> ExitCode {
    let hints = Hints { index_files: target.index_files.clone(), ..Hints::default() };
    let backup = back_up(&target.path, destination, *force, &hints, &Bar::new("Copying"));
    finish(backup.map(|Backup { tables, files, bytes, pause, notes }| {
        let summary =
            format!("Tables: {tables}. Files: {files}. Bytes: {bytes}. Writers waited up to {} ms.", pause.as_millis());
        (lines_of(&notes).chain([summary]).collect(), 0)
    }))
}
