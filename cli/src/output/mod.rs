//! The formats in which rows are written.

pub mod csv;
pub mod json;
mod table;

use std::io::{BufWriter, Write};

use apace_api::Value;
pub use table::printable;

use crate::failure::Failure;

const BUFFER: usize = 64 << 10;

pub type Rows<'a> = dyn Iterator<Item = Result<Vec<Value>, Failure>> + 'a;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    /// A line for each value
    Lines,
    Csv,
    Json,
}

impl Format {
    /// A table is cut to `width` columns of a terminal.
    pub fn write(
        self,
        names: &[String],
        rows: &mut Rows,
        output: impl Write,
        width: Option<usize>,
    ) -> Result<(), Failure> {
        let mut output = BufWriter::with_capacity(BUFFER, output);
        match self {
            Self::Table => table::write(names, rows, &mut output, width),
            Self::Lines => table::write_lines(names, rows, &mut output),
            Self::Csv => {
                let mut writer = csv::Writer::new(&mut output, names, false)?;
                for row in rows {
                    writer.write(&row?)?;
                }
                Ok(writer.finish()?)
            }
            Self::Json => json::write_array(names, rows, &mut output),
        }?;
        Ok(output.flush()?)
    }
}

/// "1 row", "2 rows".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
