//! Aligned columns, for a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use apace_api::Value;
use unicode_width::UnicodeWidthStr;

use super::Rows;
use crate::failure::Failure;

/// These rows are held back to size the columns. Later ones stream.
const MEASURED_ROWS: usize = 1000;
/// A longer value does not widen its column for the other rows.
const WIDEST_COLUMN: usize = 80;
/// Text is not cut to less, to fit a terminal.
const NARROWEST_TEXT: usize = 8;
const GAP: usize = 2;

struct Column {
    width: usize,
    holds_numbers: bool,
    holds_text: bool,
}

/// With a terminal's width, long texts are cut. Rows that are still too wide get a line for each value.
pub fn write(names: &[String], rows: &mut Rows, mut output: impl Write, width: Option<usize>) -> Result<(), Failure> {
    let measured: Vec<_> = rows.take(MEASURED_ROWS).collect::<Result<_, _>>()?;
    let column = |(nth, name): (usize, &String)| {
        let values = || measured.iter().map(|row| &row[nth]);
        Column {
            width: values()
                .map(|value| shown(value).width().min(WIDEST_COLUMN))
                .fold(printable(name).width(), usize::max),
            holds_numbers: values().any(|value| matches!(value, Value::Decimal(_) | Value::Double(_))),
            holds_text: values().all(|value| matches!(value, Value::Text(_) | Value::Null)),
        }
    };
    let mut columns: Vec<_> = names.iter().enumerate().map(column).collect();
    let (is_empty, mut rows) = (measured.is_empty(), measured.into_iter().map(Ok).chain(rows));
    if width.is_some_and(|width| !narrow(&mut columns, width)) && !is_empty {
        return write_lines(names, &mut rows, output);
    }
    let mut line = |texts: Vec<Cow<str>>| write_line(&mut output, &columns, texts, width.is_some());
    line(names.iter().map(|name| printable(name)).collect())?;
    line(columns.iter().map(|column| "-".repeat(column.width).into()).collect())?;
    rows.try_for_each(|row| Ok(line(row?.iter().map(shown).collect())?))
}

/// Takes from the widest text first. Says whether they fit then.
fn narrow(columns: &mut [Column], width: usize) -> bool {
    let needed = columns.iter().map(|column| column.width + GAP).sum::<usize>().saturating_sub(GAP);
    (width..needed).all(|_| {
        let may_give = columns.iter_mut().filter(|column| column.holds_text && column.width > NARROWEST_TEXT);
        may_give.max_by_key(|column| column.width).map(|widest| widest.width -= 1).is_some()
    })
}

pub fn write_lines(names: &[String], rows: &mut Rows, mut output: impl Write) -> Result<(), Failure> {
    let names: Vec<_> = names.iter().map(|name| printable(name)).collect();
    let width = names.iter().map(|name| name.width()).max().unwrap_or(0);
    for (nth, row) in rows.enumerate() {
        let row = row?;
        write!(output, "{}", if nth == 0 { "" } else { "\n" })?;
        for (name, value) in names.iter().zip(&row) {
            let line = format!("{name}{}{}", " ".repeat(width - name.width() + GAP), shown(value));
            writeln!(output, "{}", line.trim_end_matches(' '))?;
        }
    }
    Ok(())
}

fn write_line(output: &mut impl Write, columns: &[Column], texts: Vec<Cow<str>>, cuts: bool) -> io::Result<()> {
    let mut line = String::new();
    for (column, text) in columns.iter().zip(&texts) {
        let is_cut = cuts && column.holds_text && text.width() > column.width;
        let text = if is_cut { cut(text, column.width).into() } else { Cow::from(&**text) };
        let padding = column.width.saturating_sub(text.width());
        let before = if column.holds_numbers { padding } else { 0 };
        line.extend(std::iter::repeat_n(' ', before));
        line.push_str(&text);
        line.extend(std::iter::repeat_n(' ', padding - before + GAP));
    }
    writeln!(output, "{}", line.trim_end_matches(' '))
}

fn cut(text: &str, width: usize) -> String {
    let ends = text.char_indices().map(|(at, _)| at).take_while(|&at| text[..at].width() < width);
    format!("{}…", &text[..ends.last().unwrap_or(0)])
}

fn shown(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Bytes(bytes) => format!("({} bytes)", bytes.len()).into(),
        Value::Text(text) => printable(text),
        _ => value.to_string().into(),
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
