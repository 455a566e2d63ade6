//! What the readers of all formats give.

use apace_api::Value;
use apace_storage::FieldDefinition;

use crate::failure::Failure;
use crate::progress::Bar;

/// Longer values are cut in messages.
const SHOWN_CHARACTERS: usize = 40;

/// Gets a row's number, which in a text file is its line, and a value for each column.
pub type Visitor<'a> = dyn FnMut(u64, &mut [Value]) -> Result<(), Failure> + 'a;

pub struct Column {
    /// Empty if the file has none.
    pub name: String,
    /// What the file says of its type.
    pub declared: Option<FieldDefinition>,
}

/// What a source's texts may stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Texts {
    Themselves,
    /// As in JSON: dates and times, in ISO 8601.
    Moments,
    /// As in CSV. Where commas part the cells, a lone point is a decimal point.
    Anything {
        has_comma_delimiter: bool,
    },
}

pub trait Source {
    fn columns(&self) -> &[Column];

    fn texts(&self) -> Texts;

    /// One pass over all rows.
    fn read(&self, bar: &Bar, visit: &mut Visitor) -> Result<(), Failure>;
}

pub fn shown(value: &str) -> String {
    match value.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("\"{}…\"", &value[..end]),
        None => format!("\"{value}\""),
    }
}

/// The failure of one cell.
pub fn misfit(row: u64, columns: &[Column], nth: usize, why: &str) -> Failure {
    let name = Some(columns[nth].name.clone()).filter(|name| !name.is_empty()).unwrap_or_else(|| (nth + 1).to_string());
    Failure::Input(format!("Row {row}, column {name}: {why}. Nothing was imported."))
}
