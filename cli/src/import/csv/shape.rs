//! Tells a CSV file's delimiter, header and total from its rows.

use std::ops::{ControlFlow, RangeInclusive};

use super::scan::scan;
use crate::failure::Failure;
use crate::import::source::shown;
use crate::import::spelling::{is_blank, looks_like_value};
use crate::import::text::TextFile;
use crate::progress::Bar;

const DELIMITERS: [u8; 4] = *b",;\t|";
const SAMPLED_ROWS: usize = 200;
const TOTALS: [&str; 11] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "gesamtsumme", "totaal", "totale", "suma", "somme"];
/// So many numbers or dates make a column one of values.
const TELLING_VALUES: usize = 3;

/// A line's number and its cells.
pub type Sampled = (u64, Vec<String>);

fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// Without the empty rows.
pub fn sample(file: &TextFile, delimiter: u8, lines: &RangeInclusive<u64>) -> (Vec<Sampled>, Result<(), Failure>) {
    let mut rows = Vec::new();
    let outcome = scan(file, delimiter, &Bar::hidden(), |row| {
        let (line, is_wanted) = (row.line, lines.contains(&row.line) && !row.is_empty());
        rows.extend(is_wanted.then(|| (line, row.cells.iter().map(String::from).collect())));
        Ok(if rows.len() < SAMPLED_ROWS && line < *lines.end() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        })
    });
    (rows, outcome)
}

/// Whether that row has several cells, and a blank after each delimiter.
pub fn is_spaced(file: &TextFile, delimiter: u8, line: u64) -> Result<bool, Failure> {
    let mut is_spaced = false;
    scan(file, delimiter, &Bar::hidden(), |row| {
        is_spaced = !row.is_tight && row.cells.iter().skip(1).any(|cell| !cell.trim().is_empty());
        Ok(if row.line < line { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    Ok(is_spaced)
}

/// How many rows have the commonest count of cells, and that count.
fn regularity(rows: &[Sampled]) -> (usize, usize) {
    let with = |width: usize| (rows.iter().filter(|row| row.1.len() == width).count(), width);
    rows.iter().map(|row| with(row.1.len())).max().unwrap_or_default()
}

pub fn find_delimiter(file: &TextFile, lines: &RangeInclusive<u64>) -> Result<u8, Failure> {
    let mut fits: Vec<_> =
        DELIMITERS.map(|delimiter| (regularity(&sample(file, delimiter, lines).0), delimiter)).into();
    fits.retain(|((_, width), _)| *width > 1);
    fits.sort_by_key(|&(fit, _)| std::cmp::Reverse(fit));
    match fits[..] {
        [(best, one), (next, other), ..] if best == next => {
            let [one, other] = [one, other].map(char::from);
            Err(Failure::Input(format!("Both {one:?} and {other:?} could part the cells. Give --delimiter.")))
        }
        [(_, delimiter), ..] => Ok(delimiter),
        [] => Ok(b','),
    }
}

fn has_value(row: &Sampled) -> bool {
    row.1.iter().any(|cell| looks_like_value(cell))
}

/// A title fills few of the cells.
pub fn find_header(rows: &[Sampled]) -> Result<&Sampled, Failure> {
    let (widest, width) = (rows.iter().map(|row| filled(&row.1)).max().unwrap_or(0), regularity(rows).1);
    // Data frames leave the column of their index without a name.
    let lacks_only_first = |cells: &[String]| cells.len() == width && filled(&cells[1..]) == width - 1;
    let nth =
        rows.iter().position(|row| 2 * filled(&row.1) > widest.min(width) || lacks_only_first(&row.1)).unwrap_or(0);
    let (above, header, below) = (rows[..nth].last(), &rows[nth], &rows[nth + 1..]);
    if let Some(cell) = header.1.iter().find(|cell| looks_like_value(cell)) {
        // Decimal commas look like delimiters.
        let or_one_column = match above {
            Some(row) if row.1.len() == 1 => " For a single column, give a --delimiter that the file lacks.",
            _ => "",
        };
        return Err(Failure::Input(format!(
            "Row {} seems to be the header, but has the value {}. Give --header-row with the line of the names, or --no-header.{or_one_column}",
            header.0,
            shown(cell)
        )));
    }
    let has_values_below = below.iter().any(has_value);
    let rivals = match (above, below.first()) {
        (Some(row), _) if row.0 + 1 == header.0 && row.1.len() == 1 && !has_values_below => [row.0, header.0],
        (_, Some(row)) if filled(&row.1) > filled(&header.1) && !has_value(row) && has_values_below => {
            [header.0, row.0]
        }
        _ => return Ok(header),
    };
    Err(Failure::Input(format!("Row {} or row {} may be the header. Give --header-row.", rivals[0], rivals[1])))
}

/// Whether the first row has no value, and a word where all the others have values.
pub fn starts_with_units(rows: &[Sampled]) -> bool {
    let Some((first, rest)) = rows.split_first() else { return false };
    let is_over_values = |nth: usize| {
        let cells = || rest.iter().filter_map(|row| row.1.get(nth)).filter(|cell| !is_blank(cell.trim()));
        cells().count() >= TELLING_VALUES && cells().all(|cell| looks_like_value(cell))
    };
    !has_value(first) && first.1.iter().enumerate().any(|(nth, cell)| !is_blank(cell.trim()) && is_over_values(nth))
}

/// One of the words for it, and numbers.
pub fn is_total(cells: &csv::StringRecord) -> bool {
    let mut filled = cells.iter().map(str::trim).filter(|cell| !is_blank(cell));
    let is_word = |cell: &str| TOTALS.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word));
    filled.next().is_some_and(is_word) && filled.next().is_some_and(looks_like_value) && filled.all(looks_like_value)
}
