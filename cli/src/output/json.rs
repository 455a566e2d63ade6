//! An object for each row.

use std::collections::HashSet;
use std::io::{self, Write};

use apace_api::Value;

use super::Rows;
use crate::failure::Failure;

pub fn write_array(names: &[String], rows: &mut Rows, mut output: impl Write) -> Result<(), Failure> {
    let (keys, mut separator) = (keys(names), "");
    write!(output, "[")?;
    for row in rows {
        let row = row?;
        write!(output, "{separator}\n  ")?;
        write_object(&keys, &row, &mut output)?;
        separator = ",";
    }
    Ok(writeln!(output, "{}]", if separator.is_empty() { "" } else { "\n" })?)
}

pub fn write_object(keys: &[String], row: &[Value], output: &mut impl Write) -> io::Result<()> {
    write!(output, "{{")?;
    for (index, (key, value)) in keys.iter().zip(row).enumerate() {
        write!(output, "{}{key}: ", if index == 0 { "" } else { ", " })?;
        match value {
            Value::Null => output.write_all(b"null"),
            // The digits go out as they are: a detour through a double would lose some.
            Value::Decimal(_) | Value::Double(_) | Value::Logical(_) => write!(output, "{value}"),
            Value::Text(text) => serde_json::to_writer(&mut *output, text).map_err(io::Error::from),
            _ => write!(output, "\"{value}\""),
        }?;
    }
    write!(output, "}}")
}

/// Quoted and distinct: a reader would keep only one value of a repeated key.
pub fn keys(names: &[String]) -> Vec<String> {
    let given: HashSet<_> = names.iter().collect();
    let mut used = HashSet::new();
    let key = |name: &String| {
        let (mut key, mut repeat) = (name.clone(), 0);
        while repeat > 0 && given.contains(&key) || !used.insert(key.clone()) {
            repeat += 1;
            key = format!("{name}_{repeat}");
        }
        serde_json::Value::String(key).to_string()
    };
    names.iter().map(key).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_repeated_name_takes_no_other_columns_name() {
        assert_eq!(super::keys(&["a", "a", "a_1"].map(String::from)), ["\"a\"", "\"a_2\"", "\"a_1\""]);
    }
}
