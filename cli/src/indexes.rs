//! A table's indexes, as far as the files tell.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use apace_session::upkeep::{Subject, unclaimed_index_files};
use apace_storage::index::{Definition, IndexFile};
use apace_storage::{Files, Sharing, TableFile, find_path, has_extension};
use apace_table::{Compiled, ExpressionSettings, OpenOptions, Purpose, Table, TableType, with_field_names};
use apace_value::{CodePage, Result};
use serde::Serialize;

#[derive(Serialize)]
pub struct Index {
    file: String,
    name: String,
    expression: String,
    condition: String,
    unique: bool,
    descending: bool,
    /// Only its key speaks for its being this table's.
    guessed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// Reads each folder's unclaimed index files once.
#[derive(Default)]
pub struct IndexFinder(HashMap<PathBuf, Vec<(PathBuf, Vec<Definition>)>>);

fn definitions_in(path: &Path) -> Result<Vec<Definition>> {
    Ok(IndexFile::open(&Files, path, Sharing::Shared)?.tags()?.into_iter().map(|tag| tag.definition).collect())
}

/// An ADI has the fields' numbers.
fn with_names(stored: &[u8], file: &TableFile) -> Vec<u8> {
    let named = file.layout().is_adt.then(|| with_field_names(stored, file.layout()).ok());
    named.flatten().unwrap_or_else(|| stored.into())
}

impl IndexFinder {
    /// The index files beside a free table whose names tell no table, and whose keys fit this one.
    pub fn guess(&mut self, subject: &Subject, file: &Arc<TableFile>) -> Vec<PathBuf> {
        let options = OpenOptions {
            table_type: TableType::usual_for(file.dialect()),
            allow_missing_memo: true,
            ..Default::default()
        };
        let (Ok(table), None) = (Table::over(file.clone(), options), &subject.dictionary) else { return Vec::new() };
        // A key may name the table by its alias.
        let alias = apace_storage::path_to_bytes(subject.path.file_stem().unwrap_or_default().as_ref());
        let settings = ExpressionSettings { alias, ..Default::default() };
        let fits = |order: &Definition| {
            Compiled::new(&table, &with_names(&order.expression, file), Purpose::Key, &settings).is_ok()
        };
        let folder = subject.path.parent().unwrap_or(&subject.path);
        let read = |path: PathBuf| definitions_in(&path).ok().map(|orders| (path, orders));
        let unclaimed = self.0.entry(folder.into());
        let unclaimed =
            unclaimed.or_insert_with(|| unclaimed_index_files(folder).into_iter().filter_map(read).collect());
        let fitting = unclaimed.iter().filter(|(path, orders)| {
            has_extension(path, &["adi"]) == file.layout().is_adt && !orders.is_empty() && orders.iter().all(fits)
        });
        fitting.map(|(path, _)| path.clone()).collect()
    }

    pub fn indexes_of(&mut self, subject: &Subject, file: &Arc<TableFile>) -> Vec<Index> {
        let known = subject.index_files.iter().chain(&subject.likely_index_files);
        let mut paths: Vec<_> = known.filter_map(|path| Some((false, find_path(path)?))).collect();
        paths.extend(self.guess(subject, file).into_iter().map(|path| (true, path)));
        paths.sort();
        paths.dedup();
        let text = |bytes: &[u8]| file.code_page().unwrap_or(CodePage::WINDOWS_1252).decode(bytes).into_owned();
        let orders = |(guessed, path): (bool, PathBuf)| {
            let index = |definition: &Definition, error| Index {
                file: path.file_name().unwrap_or_default().display().to_string(),
                name: text(&definition.name),
                expression: text(&with_names(&definition.expression, file)),
                condition: text(&with_names(&definition.condition, file)),
                unique: definition.is_unique,
                descending: definition.is_descending,
                guessed,
                error,
            };
            match definitions_in(&path) {
                Ok(definitions) => definitions.iter().map(|definition| index(definition, None)).collect(),
                Err(error) => vec![index(&Default::default(), Some(error.detail().into()))],
            }
        };
        paths.into_iter().flat_map(orders).collect()
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, name, expression, condition, unique, descending, guessed, error } = self;
        write!(f, "{file}{}{name}: {}", if name.is_empty() { "" } else { ", " }, error.as_ref().unwrap_or(expression))?;
        let marks = [
            (" FOR ", !condition.is_empty()),
            (condition, true),
            (" UNIQUE", *unique),
            (" DESCENDING", *descending),
            (" (guessed from its key)", *guessed),
        ];
        marks.iter().filter(|mark| mark.1).try_for_each(|mark| f.write_str(mark.0))
    }
}
