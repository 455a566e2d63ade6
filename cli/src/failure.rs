//! Why a command failed, in words for a terminal.

use std::io;
use std::path::PathBuf;

use unicode_width::UnicodeWidthStr;

use crate::output::printable;

pub enum Failure {
    Engine(apace_value::Error),
    Path(PathBuf, io::Error),
    Output(io::Error),
    /// The input is not as it must be.
    Input(String),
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
    pub fn describe(&self, query: &str) -> String {
        match self {
            Self::Path(path, error) => format!("Cannot open {}: {error}", printable(&path.to_string_lossy())),
            Self::Input(why) => printable(why).into_owned(),
            Self::Output(error) => format!("Cannot write the output: {error}"),
            Self::Engine(error) => {
                let place = error.sql().and_then(|fault| fault.offset).map(|offset| point_at(query, offset));
                format!("{}{}", printable(&error.to_string()), place.unwrap_or_default())
            }
        }
    }
}

/// The query's line that holds a byte offset, and a caret under that place.
fn point_at(query: &str, offset: usize) -> String {
    let (before, after) = query.split_at(query.floor_char_boundary(offset));
    let number = (before.matches('\n').count() + 1).to_string();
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
        assert_eq!(point_at(query, query.find('?').unwrap()), "\n  2 |     '阿é' ?\n    |           ^");
        assert_eq!(point_at("ab", 99), "\n  1 | ab\n    |   ^");
    }
}
