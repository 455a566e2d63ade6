//! The tables that a path stands for, each with its index files.

use std::io;
use std::path::{Path, PathBuf};

use apace_dictionary::slot::table as slot;
use apace_dictionary::{Dictionary, Kind, security_path};
use apace_storage::{COMPANION_EXTENSIONS, INDEX_EXTENSIONS, TABLE_EXTENSIONS, find_path, has_extension};
use apace_table::upkeep::{ListedFile, ORIGINALS, Subject, is_same_file};
use apace_value::ace::{ADS_DD_TABLE_ENCRYPTED, ADS_DD_TABLE_IS_OEM, AE_FILE_NOT_FOUND, AE_INVALID_OPTION};
use apace_value::{Error, Result};

use super::{Finding, Findings, Hints, Problem};
use crate::dictionary::index_files::orders_in;
use crate::{TextMode, configuration, paths};

#[derive(Default)]
pub(super) struct Inventory {
    /// A dictionary is one too.
    pub tables: Vec<Subject>,
    /// Those of dictionaries that have no file, and get none by themselves.
    pub lost_tables: Vec<Subject>,
    /// All files of a folder, and the security files of dictionaries.
    pub files: Vec<PathBuf>,
    pub findings: Findings,
}

impl Inventory {
    pub fn of(path: &Path, hints: &Hints) -> Result<Self> {
        configuration::apply()?;
        let unreadable =
            |error: io::Error| Error::new(AE_FILE_NOT_FOUND, format!("Cannot open {}: {error}", path.display()));
        let (path, mut inventory) = (find_path(path).unwrap_or(path.into()), Self::default());
        let status = path.metadata().map_err(unreadable)?;
        if (status.is_dir() || has_extension(&path, &["add"])) && !hints.index_files.is_empty() {
            return Err(Error::new(
                AE_INVALID_OPTION,
                "Index files can be named for one table, not for a folder or a dictionary",
            ));
        }
        if status.is_dir() {
            inventory.add_folder(&path).map_err(unreadable)?;
        } else if !status.is_file()
            || has_extension(&path, INDEX_EXTENSIONS)
            || has_extension(&path, COMPANION_EXTENSIONS)
        {
            return Err(Error::new(AE_INVALID_OPTION, format!("{} is no table, folder or dictionary", path.display())));
        } else {
            let mut neighbours = files_in(path.parent().unwrap_or(&path)).unwrap_or_default();
            neighbours.retain(|file| !is_same_file(file, &path));
            neighbours.push(path.clone());
            let is_table = |file: &&PathBuf| has_extension(file, TABLE_EXTENSIONS) || **file == path;
            let tables: Vec<_> = neighbours.iter().filter(is_table).collect();
            let own = neighbours.iter().filter(|file| owner_of(file, &tables) == Some(&path));
            let index_files = hints
                .index_files
                .iter()
                .map(|file| find_path(file).or_else(|| find_path(&path.with_file_name(file))).ok_or(file));
            let missing =
                |file: &PathBuf| Error::new(AE_FILE_NOT_FOUND, format!("There is no index file {}", file.display()));
            let index_files = index_files.collect::<std::result::Result<_, _>>().map_err(missing)?;
            inventory.tables.push(Subject {
                likely_index_files: own.cloned().collect(),
                index_files,
                path,
                ..Subject::default()
            });
        }
        inventory.tables.iter_mut().for_each(|table| table.text = hints.text);
        let dictionaries: Vec<_> = inventory
            .tables
            .iter()
            .map(|table| table.path.clone())
            .filter(|path| has_extension(path, &["add"]))
            .collect();
        for path in dictionaries {
            if let Err(error) = inventory.add_members(&path) {
                let what = format!("its list of tables cannot be read. {}", error.detail());
                inventory.findings.add(Finding::new(Problem::Unchecked, &path, what));
            }
        }
        inventory.settle_index_files();
        inventory.tables.iter_mut().for_each(|table| table.partial_orders.clone_from(&hints.partial_orders));
        if inventory.tables.is_empty() {
            return Err(Error::new(AE_FILE_NOT_FOUND, "The folder has no DBF or ADT table and no dictionary"));
        }
        Ok(inventory)
    }

    /// Links to folders are not followed: they may form a circle.
    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let (folders, mut files): (Vec<_>, Vec<_>) = files_in(folder)?.into_iter().partition(|path| path.is_dir());
        files.retain(|file| file.is_file());
        let tables: Vec<_> = files.iter().filter(|file| has_extension(file, TABLE_EXTENSIONS)).collect();
        let owners: Vec<_> = files.iter().filter_map(|file| Some((file, owner_of(file, &tables)?))).collect();
        for &table in &tables {
            let likely_index_files =
                owners.iter().filter(|(_, owner)| *owner == table).map(|(file, _)| (*file).clone()).collect();
            self.tables.push(Subject { path: table.clone(), likely_index_files, ..Subject::default() });
        }
        self.files.extend(files);
        for inner in folders.iter().filter(|inner| !inner.ends_with(ORIGINALS)) {
            if inner.is_symlink() {
                self.findings.add(Finding::new(Problem::Remark, inner, "a link to a folder, which is not followed"));
            } else if let Err(error) = self.add_folder(inner) {
                self.findings.add(Finding::new(
                    Problem::Unchecked,
                    inner,
                    format!("the folder cannot be read: {error}"),
                ));
            }
        }
        Ok(())
    }

    fn add_members(&mut self, path: &Path) -> Result<()> {
        let model = Dictionary::open(&paths::absolute(path)?)?.read_unguarded()?;
        self.files.extend(Some(security_path(path)).filter(|file| file.is_file() && !self.files.contains(file)));
        // As the user would spell it.
        let spelt = |file: PathBuf| {
            let file = find_path(&file).unwrap_or(file);
            file.strip_prefix(model.folder()).map_or(file.clone(), |rest| path.with_file_name(rest))
        };
        for object in model.all(Kind::Table) {
            let file = spelt(model.file_of(object));
            let is_made_at_need = !object.slots.has(slot::NO_AUTO_CREATE);
            if !file.is_file() {
                let problem = if is_made_at_need { Problem::Remark } else { Problem::Header };
                self.findings.add(Finding::new(problem, &file, format!("the file of {object} is missing")));
                let lost = Subject { path: file, name: object.name.clone(), ..Subject::default() };
                self.lost_tables.extend((!is_made_at_need).then_some(lost));
                continue;
            }
            let listed = model.children(object.id, Kind::IndexFile).map(|index| {
                let (orders, can_be_built) = orders_in(&model, index);
                ListedFile { path: spelt(model.file_of(index)), orders, can_be_built }
            });
            let is_kept = |index: &ListedFile| {
                index.path.is_file() || !is_made_at_need && !object.has_option(ADS_DD_TABLE_ENCRYPTED)
            };
            let text = Some(if object.has_option(ADS_DD_TABLE_IS_OEM) { TextMode::Oem } else { TextMode::Ansi });
            let is_known =
                |table: &Subject| table.path.file_name() == file.file_name() && is_same_file(&table.path, &file);
            let nth = self.tables.iter().position(is_known).unwrap_or_else(|| {
                self.tables.push(Subject { path: file.clone(), ..Subject::default() });
                self.tables.len() - 1
            });
            let table = &mut self.tables[nth];
            table.listed_files.extend(listed.filter(is_kept));
            table.index_files.extend(table.listed_files.iter().map(|listed| listed.path.clone()));
            (table.text, table.dictionary, table.name) = (text, Some(path.into()), object.name.clone());
        }
        Ok(())
    }

    /// A dictionary's word counts for more than a likeness of names.
    fn settle_index_files(&mut self) {
        let listed: Vec<_> = self.tables.iter().flat_map(|table| table.index_files.clone()).collect();
        self.tables.iter_mut().for_each(|table| table.likely_index_files.retain(|file| !listed.contains(file)));
        let has_table = |file: &PathBuf| {
            listed.contains(file) || self.tables.iter().any(|table| table.likely_index_files.contains(file))
        };
        for file in self.files.iter().filter(|file| has_extension(file, INDEX_EXTENSIONS) && !has_table(file)) {
            let what = "not checked: its name does not tell its table. Give that table, with --index";
            self.findings.add(Finding::new(Problem::Remark, file, what));
        }
    }
}

/// The folder's index files whose names tell no table.
pub fn unclaimed_index_files(folder: &Path) -> Vec<PathBuf> {
    let files = files_in(folder).unwrap_or_default();
    let tables: Vec<_> = files.iter().filter(|file| has_extension(file, TABLE_EXTENSIONS)).collect();
    let is_unclaimed = |file: &&PathBuf| has_extension(file, INDEX_EXTENSIONS) && owner_of(file, &tables).is_none();
    files.iter().filter(is_unclaimed).cloned().collect()
}

/// The table with the longest name that starts the index file's, or else the only one.
fn owner_of<'t>(index: &Path, tables: &[&'t PathBuf]) -> Option<&'t PathBuf> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = has_extension(index, INDEX_EXTENSIONS).then(|| stem(index))?;
    let suits = |table: &&PathBuf| {
        !has_extension(table, &["add"]) && has_extension(table, &["adt"]) == has_extension(index, &["adi"])
    };
    let tables: Vec<_> = tables.iter().copied().filter(suits).collect();
    let alike = tables.iter().copied().filter(|table| tables.len() == 1 || name.starts_with(&stem(table)));
    alike.max_by_key(|table| (stem(table).len(), table.file_stem() == index.file_stem()))
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let listing = Path::new(".").join(folder).read_dir()?;
    let mut paths = listing.map(|entry| Ok(folder.join(entry?.file_name()))).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

pub(super) fn is_journal(path: &Path) -> bool {
    has_extension(path, &["apace"]) && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
