//! A header row, then the rows.

use std::fmt::Write as _;
use std::io::{self, Write};

use apace_api::Value;

/// A spreadsheet takes a cell that starts so for a formula.
const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\n'];

pub struct Writer<W: Write> {
    writer: csv::Writer<W>,
    escapes_formulas: bool,
    cell: String,
}

impl<W: Write> Writer<W> {
    pub fn new(output: W, names: &[String], escapes_formulas: bool) -> io::Result<Self> {
        let mut writer = Self { writer: csv::Writer::from_writer(output), escapes_formulas, cell: String::new() };
        writer.write(&names.iter().map(|name| name.as_str().into()).collect::<Vec<_>>()).map(|()| writer)
    }

    pub fn write(&mut self, row: &[Value]) -> io::Result<()> {
        for value in row {
            self.cell.clear();
            let is_formula =
                matches!(value, Value::Text(text) if text.trim_start_matches(' ').starts_with(FORMULA_STARTS));
            let mark = if is_formula && self.escapes_formulas { "'" } else { "" };
            write!(self.cell, "{mark}{value}").map_err(io::Error::other)?;
            self.writer.write_field(&self.cell).map_err(cause)?;
        }
        self.writer.write_record(None::<&[u8]>).map_err(cause)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Keeps the error's kind, by which a closed pipe is known.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
