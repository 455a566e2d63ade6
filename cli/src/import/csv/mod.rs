//! CSV as people save it: finds the delimiter and the header, and passes over titles and empty rows.

mod scan;
mod shape;

use std::cell::Cell;
use std::num::NonZeroU64;
use std::ops::ControlFlow;
use std::path::Path;

use apace_api::Value;

use self::scan::{Row, scan};
use self::shape::{Sampled, find_delimiter, find_header, is_spaced, is_total, sample, starts_with_units};
use super::source::{Column, Source, Texts, Visitor};
use super::text::{TextEncoding, TextFile, encoding_named};
use crate::failure::Failure;
use crate::output::counted;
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

impl Layout {
    /// Of some rows, from that line on. Without one, it has no names and lies just before them.
    fn header(&self, rows: &[Sampled], first_line: u64) -> Result<Sampled, Failure> {
        match self.header_row {
            _ if self.no_header => Ok((first_line - 1, vec![String::new(); rows[0].1.len()])),
            Some(_) => Ok(rows[0].clone()),
            None => find_header(rows).cloned(),
        }
    }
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
    /// Blanks at the start of a cell are no part of it.
    is_spaced: bool,
    first_line: u64,
    last_line: Option<u64>,
    columns: Vec<Column>,
    takes_short_rows: bool,
    was_read: Cell<bool>,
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
        if rows.is_empty() {
            return Err(Failure::Input(format!("{} has no rows, not even a header.", path.display())));
        }
        let (header_line, mut names) = layout.header(&rows, *lines.start())?;
        let is_spaced = is_spaced(&file, delimiter, header_line.max(rows[0].0))?;
        if header_line > rows[0].0 {
            let place = format!("The header is row {header_line}");
            super::note(&format!("{place}, and what is above it is passed over. See --header-row."));
        }
        let first_line = layout.first_row.unwrap_or(0).max(header_line + 1);
        let body = &rows[rows.partition_point(|row| row.0 < first_line)..];
        if layout.first_row.is_none() && starts_with_units(body) {
            let line = body[0].0;
            return Err(Failure::Input(format!(
                "Row {line} seems to belong to the header, as units do. --first-row {} passes over it, and --first-row {line} takes it.",
                line + 1
            )));
        }
        // A delimiter at the end of each line makes no column.
        let is_unused = |nth: usize| {
            rows.iter()
                .filter(|row| row.0 >= header_line)
                .all(|row| row.1.get(nth).is_none_or(|cell| cell.trim().is_empty()))
        };
        while !layout.no_header && names.len() > 1 && is_unused(names.len() - 1) {
            names.pop();
        }
        let column = |name: &String| Column { name: plain(name.trim()).trim().into(), declared: None };
        let (columns, last_line) = (names.iter().map(column).collect(), layout.last_row);
        Ok(Self {
            file,
            delimiter,
            is_spaced,
            first_line,
            last_line,
            columns,
            takes_short_rows: layout.short_rows,
            was_read: false.into(),
        })
    }
}

/// Without the marks of Excel's `="007"`.
fn plain(cell: &str) -> &str {
    let inside = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    inside.filter(|inside| !inside.contains('"')).unwrap_or(cell)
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
        let (mut empty_rows, mut last) = (0, 0);
        scan(&self.file, self.delimiter, bar, |row| {
            let Row { line, cells: record, has_text_after_quote, .. } = row;
            if self.last_line.is_some_and(|last| line > last) {
                return Ok(ControlFlow::Break(()));
            } else if line < self.first_line {
                return Ok(ControlFlow::Continue(()));
            } else if row.is_empty() {
                // A stray blank or end-of-file mark was never a row.
                empty_rows += u64::from(record.len() > 1 || record.as_slice().is_empty());
                return Ok(ControlFlow::Continue(()));
            } else if has_text_after_quote {
                let advice = "Quote the whole cell, and double the quotes inside it";
                return Err(Failure::Input(format!("Row {line} has text after a closing quote. {advice}.")));
            }
            last = line;
            // A footer of one cell may follow the total.
            if total.is_none() || record.iter().filter(|cell| !cell.trim().is_empty()).count() > 1 {
                total = (self.last_line.is_none() && is_total(record)).then_some(line);
            }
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
            let cells =
                record.iter().map(|cell| plain(if self.is_spaced { cell.trim_start_matches(' ') } else { cell }));
            values.clear();
            values.extend(cells.map(|cell| if cell.is_empty() { Value::Null } else { cell.into() }));
            values.resize(width, Value::Null);
            visit(line, &mut values).map(ControlFlow::Continue)
        })?;
        if !self.was_read.replace(true) && empty_rows > 0 {
            super::note(&format!("Passed over {} without any value.", counted(empty_rows, "row")));
        }
        total.map_or(Ok(()), |line| {
            Err(Failure::Input(format!(
                "Row {line} seems to be a total. --last-row {} leaves it out, and --last-row {last} takes it.",
                line - 1
            )))
        })
    }
}
