//! CSV as people save it: finds the delimiter and the header, and passes over titles and empty rows.

mod scan;
mod shape;

use std::num::NonZeroU64;
use std::ops::ControlFlow;
use std::path::Path;

use apace_api::Value;

use self::scan::{Row, scan};
use self::shape::{find_delimiter, find_header, is_total, sample, starts_with_units};
use super::source::{Column, Source, Texts, Visitor};
use super::text::{TextEncoding, TextFile, encoding_named};
use crate::failure::Failure;
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Layout {
    /// The file's encoding, such as utf-8, cp1252 or cp850 [default: detected]
    #[arg(long, value_name = "NAME", value_parser = encoding_named)]
    pub encoding: Option<TextEncoding>,
    /// What parts the cells: one character, or "tab" [default: detected]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter_named)]
    delimiter: Option<u8>,
    /// The line that has the columns' names. Those above it are passed over [default: detected]
    #[arg(long, value_name = "LINE")]
    header_row: Option<NonZeroU64>,
    /// No line has names: the columns are a table's fields in order
    #[arg(long, conflicts_with = "header_row")]
    no_header: bool,
    /// Pass over the lines between the header and this one, such as units
    #[arg(long, value_name = "LINE")]
    first_row: Option<u64>,
    /// Pass over the lines after this one, such as a total
    #[arg(long, value_name = "LINE")]
    last_row: Option<u64>,
    /// Take a row with too few cells, and leave the rest empty
    #[arg(long)]
    short_rows: bool,
}

fn delimiter_named(name: &str) -> Result<u8, &'static str> {
    match name.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one character, or tab"),
    }
}

pub struct Csv {
    file: TextFile,
    delimiter: u8,
    first_line: u64,
    last_line: Option<u64>,
    columns: Vec<Column>,
    takes_short_rows: bool,
    /// The file has a blank after each delimiter.
    is_spaced: bool,
}

impl Csv {
    pub fn open(path: &Path, layout: &Layout) -> Result<Self, Failure> {
        let file = TextFile::open(path, layout.encoding)?;
        // Excel's way to name the delimiter.
        let (first, _) = sample(&file, 0x1f, &(1..=1));
        let named = first.first().and_then(|row| delimiter_named(row.1[0].strip_prefix("sep=")?).ok());
        if first.iter().any(|row| row.1[0].contains('\0') || row.1[0].starts_with("PK\u{3}")) {
            return Err(Failure::Input(format!(
                "{} is no text. For UTF-16 without a BOM, give --encoding utf-16le.",
                path.display()
            )));
        }
        let lines =
            layout.header_row.map_or(1 + u64::from(named.is_some()), u64::from)..=layout.last_row.unwrap_or(u64::MAX);
        let delimiter = layout.delimiter.or(named).map_or_else(|| find_delimiter(&file, &lines), Ok)?;
        let (rows, outcome) = sample(&file, delimiter, &lines);
        outcome?;
        let (header_line, mut names) = match (rows.first(), layout.header_row) {
            (None, _) => return Err(Failure::Input(format!("{} has no rows, not even a header.", path.display()))),
            (Some(row), _) if layout.no_header => (lines.start() - 1, vec![String::new(); row.1.len()]),
            (Some(row), Some(_)) => row.clone(),
            (Some(row), None) => {
                let header = find_header(&rows)?;
                if header.0 > row.0 {
                    super::note(&format!(
                        "The header is row {}, and what is above it is passed over. See --header-row.",
                        header.0
                    ));
                }
                header.clone()
            }
        };
        let first_line = layout.first_row.unwrap_or(0).max(header_line + 1);
        let body = &rows[rows.partition_point(|row| row.0 < first_line)..];
        if layout.first_row.is_none() && starts_with_units(body) {
            let line = body[0].0;
            return Err(Failure::Input(format!(
                "Row {line} seems to belong to the header, as units do. --first-row {} passes over it, and --first-row {line} takes it.",
                line + 1
            )));
        }
        let is_spaced = names.len() > 1 && names[1..].iter().all(|name| name.starts_with(' '));
        // A delimiter at the end of each line makes no column.
        let is_unused = |nth: usize| {
            rows.iter()
                .filter(|row| row.0 >= header_line)
                .all(|row| row.1.get(nth).is_none_or(|cell| cell.trim().is_empty()))
        };
        while !layout.no_header && names.len() > 1 && is_unused(names.len() - 1) {
            names.pop();
        }
        let column = |name: &String| Column { name: plain(name, is_spaced).trim().into(), declared: None };
        let (columns, last_line) = (names.iter().map(column).collect(), layout.last_row);
        Ok(Self { file, delimiter, first_line, last_line, columns, takes_short_rows: layout.short_rows, is_spaced })
    }
}

/// Without the quotes that a blank before them has kept in, and those of Excel's `="007"`.
fn plain(cell: &str, is_spaced: bool) -> &str {
    let cell = if is_spaced { cell.trim_start_matches(' ') } else { cell };
    let quoted = cell.strip_prefix("=\"").or(cell.strip_prefix('"').filter(|_| is_spaced));
    quoted.and_then(|rest| rest.strip_suffix('"')).filter(|inside| !inside.contains('"')).unwrap_or(cell)
}

impl Source for Csv {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn texts(&self) -> Texts {
        Texts::Anything { has_comma_delimiter: self.delimiter == b',' }
    }

    fn read(&self, bar: &Bar, visit: &mut Visitor) -> Result<(), Failure> {
        let (width, mut values, mut total) = (self.columns.len(), Vec::new(), None);
        scan(&self.file, self.delimiter, bar, |Row { line, cells: record, has_text_after_quote }| {
            if self.last_line.is_some_and(|last| line > last) {
                return Ok(ControlFlow::Break(()));
            } else if line < self.first_line {
                return Ok(ControlFlow::Continue(()));
            } else if has_text_after_quote {
                let advice = "Quote the whole cell, and double the quotes inside it";
                return Err(Failure::Input(format!("Row {line} has text after a closing quote. {advice}.")));
            }
            total = (self.last_line.is_none() && is_total(record)).then_some(line);
            let advice = match record.len() {
                count if count < width && !self.takes_short_rows => {
                    "--short-rows takes it, and --last-row ends before a footer"
                }
                _ if record.iter().skip(width).any(|cell| !cell.trim().is_empty()) => {
                    "Check its quotes, or give --delimiter or --header-row"
                }
                _ => "",
            };
            if !advice.is_empty() {
                return Err(Failure::Input(format!(
                    "Row {line} has {} cells, and there are {width} columns. {advice}.",
                    record.len()
                )));
            }
            let cells = record.iter().map(|cell| plain(cell, self.is_spaced));
            values.clear();
            values.extend(cells.map(|cell| if cell.is_empty() { Value::Null } else { cell.into() }));
            values.resize(width, Value::Null);
            visit(line, &mut values).map(ControlFlow::Continue)
        })?;
        total.map_or(Ok(()), |line| {
            Err(Failure::Input(format!(
                "Row {line} seems to be a total. --last-row {} leaves it out, and --last-row {line} takes it.",
                line - 1
            )))
        })
    }
}
