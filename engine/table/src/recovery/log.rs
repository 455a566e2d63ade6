//! The record of recoveries, in the table's folder.

use std::fs::OpenOptions;
use std::io::Write;

use apace_storage::{TableFile, local_time};
use apace_value::DateFormat;

const NAME: &str = "apace-recovery.log";

/// A log that cannot be written must not stop a recovery.
pub(super) fn note(table: &TableFile, what: &str) {
    let (mut line, mut format) = (Vec::new(), DateFormat::default());
    _ = format.set_pattern(b"CCYY-MM-DD");
    format.write_timestamp(local_time(), &mut line);
    let name = table.path().file_name().unwrap_or_default().to_string_lossy();
    line.extend(format!("  {name}: {what}.").replace(char::is_control, "?").bytes().chain(*b"\n"));
    let path = table.path().with_file_name(NAME);
    let log = apace_storage::fence::check(&path).and_then(|()| OpenOptions::new().append(true).create(true).open(path));
    _ = log.and_then(|mut log| log.write_all(&line));
}
