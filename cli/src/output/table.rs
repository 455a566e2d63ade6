//! Aligned columns, for a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::failure::Failure;
use crate::values::{Kind, Rows, Value};

/// These rows are held back to size the columns. Later ones stream.
const MEASURED_ROWS: usize = 1000;
/// A longer value is shown whole, but does not widen its column for the other rows.
const WIDEST_COLUMN: usize = 80;

struct Column {
    width: usize,
    holds_numbers: bool,
}

pub fn write(mut rows: Rows, mut output: impl Write) -> Result<(), Failure> {
    let names: Vec<_> = rows.names().iter().map(|name| printable(name).into_owned()).collect();
    let mut columns: Vec<_> = names.iter().map(|name| Column { width: name.width(), holds_numbers: false }).collect();
    let mut measured = Vec::new();
    while measured.len() < MEASURED_ROWS
        && let Some(row) = rows.next_row()?
    {
        let texts: Vec<_> = row.iter().map(|value| shown(value).into_owned()).collect();
        for ((column, value), text) in columns.iter_mut().zip(row).zip(&texts) {
            column.width = column.width.max(text.width().min(WIDEST_COLUMN));
            column.holds_numbers |= value.kind == Kind::Number;
        }
        measured.push(texts);
    }
    let rule = columns.iter().map(|column| "-".repeat(column.width)).collect();
    for line in [names, rule].into_iter().chain(measured) {
        write_line(&mut output, &columns, line.into_iter().map(Cow::Owned))?;
    }
    while let Some(row) = rows.next_row()? {
        write_line(&mut output, &columns, row.iter().map(shown))?;
    }
    Ok(())
}

fn write_line<'t>(
    output: &mut impl Write,
    columns: &[Column],
    texts: impl Iterator<Item = Cow<'t, str>>,
) -> io::Result<()> {
    let mut line = String::new();
    for (column, text) in columns.iter().zip(texts) {
        let padding = column.width.saturating_sub(text.width());
        let before = if column.holds_numbers { padding } else { 0 };
        line.extend(std::iter::repeat_n(' ', before));
        line.push_str(&text);
        line.extend(std::iter::repeat_n(' ', padding - before + 2));
    }
    writeln!(output, "{}", line.trim_end_matches(' '))
}

fn shown(value: &Value) -> Cow<'_, str> {
    match value.kind {
        Kind::Binary => format!("({} bytes)", value.text.len() / 2).into(),
        _ => printable(&value.text),
    }
}

/// Escapes the characters by which data could steer a terminal, or reorder the rest of a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_control) {
        return text.into();
    }
    text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
