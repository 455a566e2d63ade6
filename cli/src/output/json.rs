//! An array with one object a line.

use std::collections::HashSet;
use std::io::{self, Write};

use crate::failure::Failure;
use crate::values::{Kind, Rows};

pub fn write(mut rows: Rows, mut output: impl Write) -> Result<(), Failure> {
    let keys = keys(rows.names());
    let mut separator = "";
    write!(output, "[")?;
    while let Some(row) = rows.next_row()? {
        write!(output, "{separator}\n  {{")?;
        for (index, (key, value)) in keys.iter().zip(row).enumerate() {
            write!(output, "{}{key}: ", if index == 0 { "" } else { ", " })?;
            match value.kind {
                Kind::Missing => output.write_all(b"null"),
                // The digits go out as they are: a detour through a double would lose some.
                Kind::Number | Kind::Logical => output.write_all(value.text.as_bytes()),
                Kind::Text | Kind::Binary => serde_json::to_writer(&mut output, &value.text).map_err(io::Error::from),
            }?;
        }
        write!(output, "}}")?;
        separator = ",";
    }
    Ok(writeln!(output, "{}]", if separator.is_empty() { "" } else { "\n" })?)
}

/// Quoted and distinct: a reader would keep only one value of a repeated key.
fn keys(names: Vec<String>) -> Vec<String> {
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
        assert_eq!(super::keys(["a", "a", "a_1"].map(String::from).into()), ["\"a\"", "\"a_2\"", "\"a_1\""]);
    }
}
