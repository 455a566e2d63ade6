//! JSON Lines: an object on each line.

use std::fmt;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use apace_api::Value;
use indexmap::{IndexMap, IndexSet};
use serde::de::{Deserializer, Error, MapAccess};
use serde_json::value::RawValue;

use super::source::{Column, Source, Texts, Visitor, misfit, shown};
use super::spelling::{Mark, number};
use super::text::{TextEncoding, TextFile, not_utf8};
use crate::failure::Failure;
use crate::progress::{Bar, check_interrupt};

/// More than any table has.
const MOST_KEYS: usize = 65_535;

pub struct JsonLines {
    file: TextFile,
    /// Of all lines, as they first appear.
    keys: IndexSet<String>,
    columns: Vec<Column>,
}

type Object<'a> = IndexMap<String, &'a RawValue>;

/// Refuses a key that comes twice, of which a plain map would keep one value.
struct UniqueKeys;

impl<'a> serde::de::Visitor<'a> for UniqueKeys {
    type Value = Object<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> Result<Object<'a>, A::Error> {
        let mut object = Object::new();
        while let Some((key, value)) = entries.next_entry()? {
            if let (nth, Some(_)) = object.insert_full(key, value) {
                return Err(A::Error::custom(format!("the key {} comes twice", shown(&object.keys()[nth]))));
            }
        }
        Ok(object)
    }
}

fn object(text: &str) -> serde_json::Result<Object<'_>> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let object = parser.deserialize_map(UniqueKeys)?;
    parser.end().map(|()| object)
}

/// It also takes the array of `apace sql --format json`, which has an object on each line.
fn scan(file: &TextFile, bar: &Bar, mut visit: impl FnMut(u64, Object) -> Result<(), Failure>) -> Result<(), Failure> {
    for (line, row) in BufReader::new(file.reader(bar)?).lines().zip(1..) {
        check_interrupt()?;
        let line =
            line.map_err(
                |error| if error.kind() == ErrorKind::InvalidData { not_utf8(row) } else { file.unreadable(error) },
            )?;
        let text = line.trim().trim_end_matches(',');
        if text.starts_with('[') && text.contains('{') {
            let advice = "Put each object on a line of its own, as `jq -c '.[]'` does";
            return Err(Failure::Input(format!("Row {row} has a JSON array. {advice}.")));
        } else if !["", "[", "]", "[]", "\u{1a}"].contains(&text) {
            let broken = |error: serde_json::Error| {
                let cause = error.to_string().replace(" at line 1 column", ", at character");
                Failure::Input(format!("Row {row} is no JSON object on a line of its own: {cause}."))
            };
            visit(row, object(text).map_err(broken)?)?;
        }
    }
    Ok(())
}

impl JsonLines {
    pub fn open(path: &Path, encoding: Option<TextEncoding>) -> Result<Self, Failure> {
        let (file, mut keys) = (TextFile::open(path, encoding)?, IndexSet::new());
        scan(&file, &Bar::new("Reading the names"), |row, object| {
            keys.extend(object.into_keys());
            if keys.len() <= MOST_KEYS {
                Ok(())
            } else {
                Err(Failure::Input(format!("By row {row} there are over {MOST_KEYS} names.")))
            }
        })?;
        Ok(Self {
            columns: keys.iter().map(|name| Column { name: name.clone(), declared: None }).collect(),
            file,
            keys,
        })
    }
}

/// A number keeps its digits, and an array or an object its JSON.
fn value(json: &str) -> Option<Value> {
    Some(match json.as_bytes().first()? {
        b'n' => Value::Null,
        &first @ (b't' | b'f') => Value::Logical(first == b't'),
        b'"' => Value::Text(serde_json::from_str(json).ok()?),
        b'[' | b'{' => json.into(),
        _ if json.contains(['e', 'E']) => number(json, Mark::Point, false)?,
        _ => number(json, Mark::Point, false).unwrap_or_else(|| json.into()),
    })
}

impl Source for JsonLines {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn texts(&self) -> Texts {
        Texts::Moments
    }

    fn read(&self, bar: &Bar, visit: &mut Visitor) -> Result<(), Failure> {
        scan(&self.file, bar, |row, object| {
            let mut values = vec![Value::Null; self.keys.len()];
            for (key, json) in object {
                let nth = self
                    .keys
                    .get_index_of(&key)
                    .ok_or_else(|| Failure::Input("The file changed while it was read.".into()))?;
                values[nth] =
                    value(json.get()).ok_or_else(|| misfit(row, &self.columns, nth, "no field can hold the value"))?;
            }
            visit(row, &mut values)
        })
    }
}
