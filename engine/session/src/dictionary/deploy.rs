//! Laying a dictionary over a folder of free tables, and giving those its fields, indexes and rules.

use std::fs;
use std::path::{Path, PathBuf};

use apace_dictionary::{ADMINISTRATOR, Id, Kind, Model, Object, security_path};
use apace_storage::{Cell, FieldDefinition, fence, find_path, path_to_bytes};
use apace_table::{Cursor, FieldEdits};
use apace_value::ace::*;
use apace_value::{Error, Result};

use super::constraints::Rules;
use super::structure::{check_rebuildable, listed_definition, rebuild_listed, record_fields};
use super::tables::{exclusively, mark_as_member, open_bare};
use super::{Database, Validation};
use crate::{ConnectOptions, Connection, files, paths};

/// As `AdsDDDeployDatabase` takes it.
pub struct Deployment<'a> {
    pub folder: &'a [u8],
    pub dictionary: &'a [u8],
    pub password: &'a [u8],
    pub validation: u32,
    pub backs_up: bool,
}

fn failed(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::new(AE_WRITE_FAILED, format!("{}: {error}", path.display()))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fence::check(from).and(fence::check(to)).and_then(|()| fs::copy(from, to)).map(drop).map_err(failed(to))
}

fn subfolder(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    fence::check(&path).and_then(|()| fs::create_dir_all(&path)).map_err(failed(&path)).map(|()| path)
}

fn files_of(dictionary: &Path) -> [PathBuf; 4] {
    [dictionary.into(), dictionary.with_extension("am"), dictionary.with_extension("ai"), security_path(dictionary)]
}

/// Each file that one dictionary has, with its name in another.
fn file_pairs(from: &Path, to: &Path) -> Vec<(PathBuf, PathBuf)> {
    files_of(from).into_iter().zip(files_of(to)).filter_map(|(from, to)| Some((find_path(&from)?, to))).collect()
}

impl Deployment<'_> {
    /// After a failure the tables are free again and the source is as it was, so the call can be repeated.
    pub fn run(&self) -> Result<()> {
        if ![ADS_NO_VALIDATE, ADS_VALIDATE_WRITE_FAIL].contains(&self.validation) {
            return Err(Error::new(AE_INVALID_OPTION, format!("Validation option {}.", self.validation)));
        }
        let existing = |name: &[u8]| {
            let path = paths::absolute(&paths::from_client(name))?;
            find_path(&path).ok_or_else(|| Error::new(AE_INVALID_PATH, format!("There is no {}.", path.display())))
        };
        let (folder, source) = (existing(self.folder)?, existing(self.dictionary)?);
        self.log_in(&source)?;
        let target = folder.join(source.file_name().unwrap_or_default());
        if let Some(taken) = files_of(&target).iter().find_map(|path| find_path(path)) {
            return Err(Error::new(AE_DICTIONARY_ALREADY_EXISTS, taken.display().to_string()));
        }
        let copies = file_pairs(&source, &target);
        let deployed = copies.iter().try_for_each(|(from, to)| copy(from, to));
        let deployed = deployed.and_then(|()| self.take_tables(&self.log_in(&target)?));
        deployed.inspect_err(|_| copies.iter().for_each(|(_, copy)| _ = crate::files::delete(copy)))?;
        let retired = file_pairs(&source, &source.with_file_name("adsbackup.add"));
        retired.iter().try_for_each(|(from, to)| crate::files::rename(from, to).map_err(failed(from)))
    }

    fn log_in(&self, dictionary: &Path) -> Result<Database> {
        let (path, user, password) = (paths::to_client(dictionary), ADMINISTRATOR.into(), self.password.to_vec());
        let server_types = ADS_LOCAL_SERVER as u16;
        Connection::open(ConnectOptions { path, user, password, server_types, ..Default::default() })?.database()
    }

    fn take_tables(&self, database: &Database) -> Result<()> {
        let model = database.model()?;
        model.all(Kind::Key).try_for_each(check_rebuildable)?;
        let is_present = |table: &&Object| find_path(&model.file_of(table)).is_some();
        let present: Vec<_> = model.all(Kind::Table).filter(is_present).collect();
        let mut old_files = Vec::new();
        for object in &present {
            let table = open_bare(&model, object, exclusively())?;
            if table.file().membership()?.is_some() {
                let detail = format!("{} belongs to a dictionary already.", table.file().path().display());
                return Err(Error::new(AE_CANNOT_OPEN_DATABASE_TABLE, detail));
            }
            old_files.extend(table.file().paths().into_iter().chain(table.file().flagged_index()?));
            old_files.extend(index_files(&model, object.id));
        }
        if self.backs_up {
            let backup = subfolder(model.folder(), "backup")?;
            for file in &old_files {
                let inside = file.strip_prefix(model.folder()).ok().filter(|path| !path.starts_with(".."));
                let to = backup.join(inside.unwrap_or(file.file_name().unwrap_or_default().as_ref()));
                subfolder(to.parent().unwrap_or(&backup), "")?;
                copy(file, &to)?;
            }
        }
        let failures = subfolder(model.folder(), "fail")?;
        let taken = present.iter().try_for_each(|object| reshape(database, &model, object));
        let taken = taken.and_then(|()| model.all(Kind::Table).try_for_each(|object| enlist(database, object.id)));
        let taken =
            taken.and_then(|()| present.iter().try_for_each(|object| self.check_rows(database, object, &failures)));
        taken.inspect_err(|_| {
            let tables = model.all(Kind::Table).filter_map(|object| open_bare(&model, object, exclusively()).ok());
            tables.for_each(|table| _ = table.file().set_membership(None));
        })
    }

    fn check_rows(&self, database: &Database, object: &Object, failures: &Path) -> Result<()> {
        let model = database.model()?;
        let table = database.open_object(&model, model.get(object.id)?, exclusively())?;
        let rules = Rules::new(&model, object.id, &table, &database.connection.settings()?)?;
        let is_sound = |record: &[u8], number| {
            Ok(rules.check_row(record, number, |field| field.cell(record) == Cell::Null).is_ok())
        };
        let mut name = table.file().path().file_stem().unwrap_or_default().to_owned();
        name.push(format!("_fail.{}", object.table_type().extension()));
        let validation = Validation { option: self.validation, fail_table: &path_to_bytes(&failures.join(name)) };
        let mut rows = Cursor::for_table(table, true)?;
        database.validate(&model, object.id, &mut rows, validation, AE_RECORD_CONSTRAINT_VIOLATION, is_sound)
    }
}

fn index_files(model: &Model, table: Id) -> impl Iterator<Item = PathBuf> {
    model.children(table, Kind::IndexFile).filter_map(|file| find_path(&model.file_of(file)))
}

/// Gives a table the dictionary's fields, and leaves it without indexes.
fn reshape(database: &Database, model: &Model, object: &Object) -> Result<()> {
    let open = || Cursor::for_table(open_bare(model, object, exclusively())?, true);
    let (layout, mut edits) = (open()?.layout().clone(), FieldEdits::default());
    for listed in model.fields(object.id) {
        let wanted = listed_definition(listed, layout.is_adt)?;
        let shape = |field: &FieldDefinition| (field.kind, field.length, field.decimals);
        match layout.field_named(&wanted.name).map(|nth| FieldDefinition::like(&layout.fields[nth])) {
            None => edits.add.push((wanted, None)),
            Some(own) if shape(&own) != shape(&wanted) => edits.change.push((own.name, (wanted, None))),
            Some(_) => {}
        }
    }
    let names = layout.fields.iter().map(|field| field.name.clone());
    edits.delete = names.filter(|name| model.find_in(object.id, Kind::Field, name).is_err()).collect();
    let mut cursor = open()?;
    cursor.layout_after(&edits)?;
    for order in cursor.orders().map(|open| open.id).collect::<Vec<_>>() {
        cursor.select_order(order).and_then(|()| cursor.delete_order())?;
    }
    drop(cursor);
    index_files(model, object.id).try_for_each(|file| files::delete(&file))?;
    if edits.is_empty() { Ok(()) } else { open()?.edit_fields(edits, &database.connection.settings()?.date_format) }
}

/// Makes the table if it is missing, builds its indexes and marks it as the dictionary's.
fn enlist(database: &Database, id: Id) -> Result<()> {
    database.change(|model| {
        rebuild_listed(model, id)?;
        let table = open_bare(model, model.get(id)?, exclusively())?;
        record_fields(model, id, table.layout())?;
        mark_as_member(model, id, table.file())
    })
}
