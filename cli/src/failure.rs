//! Why a command failed, in words for a terminal.

use std::path::PathBuf;
use std::{fmt, io};

use unicode_width::UnicodeWidthStr;

use crate::output::printable;

pub enum Failure {
    Engine(apace_value::Error),
    Path(PathBuf, io::Error),
    Output(io::Error),
    /// The input is not as it must be.
    Input(String),
    /// With the lines that show its place.
    Query(apace_value::Error, String),
    Interrupted,
}

impl From<apace_api::Error> for Failure {
    fn from(error: apace_api::Error) -> Self {
        Self::Engine(apace_api::internal::cause(error))
    }
}

impl From<apace_value::Error> for Failure {
    fn from(error: apace_value::Error) -> Self {
        Self::Engine(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl Failure {
    /// `first_line` is the number of the query's first line.
    pub fn in_query(self, query: &str, first_line: usize) -> Self {
        match self {
            Self::Engine(error) if error.detail().starts_with("The memo file of") => {
                Self::Input(format!("{error}. --ignore-missing-memo reads the table without it."))
            }
            Self::Engine(error) if let Some(offset) = error.sql().and_then(|fault| fault.offset) => {
                Self::Query(error, point_at(query, offset, first_line))
            }
            other => other,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path, error) => write!(f, "Cannot open {}: {error}", printable(&path.to_string_lossy())),
            Self::Input(why) => f.write_str(&printable(why)),
            Self::Output(error) => write!(f, "Cannot write the output: {}", printable(&error.to_string())),
            Self::Engine(error) => f.write_str(&printable(&error.to_string())),
            Self::Query(error, place) => write!(f, "{}{place}", printable(&error.to_string())),
            Self::Interrupted => f.write_str("Cancelled."),
        }
    }
}

/// The query's line that holds a byte offset, and a caret under that place.
fn point_at(query: &str, offset: usize, first_line: usize) -> String {
    let (before, after) = query.split_at(query.floor_char_boundary(offset));
    let number = (before.matches('\n').count() + first_line).to_string();
    let show = |part: Option<&str>| printable(&part.unwrap_or_default().replace('\t', "    ")).into_owned();
    let (before, after) = (show(before.rsplit('\n').next()), show(after.lines().next()));
    format!("\n  {number} | {before}{after}\n  {} | {}^", " ".repeat(number.len()), " ".repeat(before.width()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_counts_columns_not_bytes() {
        let query = "SELECT *\r\n\t'阿é' ?\r\nFROM t";
        assert_eq!(point_at(query, query.find('?').unwrap(), 1), "\n  2 |     '阿é' ?\n    |           ^");
        assert_eq!(point_at("ab", 99, 1), "\n  1 | ab\n    |   ^");
    }
}
