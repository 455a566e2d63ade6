//! A header row, then the rows.

use std::io::{self, Write};

use crate::failure::Failure;
use crate::values::Rows;

pub fn write(mut rows: Rows, output: impl Write) -> Result<(), Failure> {
    let mut writer = csv::Writer::from_writer(output);
    writer.write_record(rows.names()).map_err(cause)?;
    while let Some(row) = rows.next_row()? {
        writer.write_record(row.iter().map(|value| &value.text)).map_err(cause)?;
    }
    Ok(writer.flush()?)
}

/// Keeps the error's kind, by which a closed pipe is known.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
