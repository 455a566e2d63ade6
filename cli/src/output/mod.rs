//! The formats in which rows are written.

mod csv;
mod json;
mod table;

use std::io::{BufWriter, Write};

pub use table::printable;

use crate::failure::Failure;
use crate::values::Rows;

const BUFFER: usize = 64 << 10;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
}

impl Format {
    pub fn write(self, rows: Rows, output: impl Write) -> Result<(), Failure> {
        let mut output = BufWriter::with_capacity(BUFFER, output);
        match self {
            Self::Table => table::write(rows, &mut output),
            Self::Csv => csv::write(rows, &mut output),
            Self::Json => json::write(rows, &mut output),
        }?;
        Ok(output.flush()?)
    }
}
