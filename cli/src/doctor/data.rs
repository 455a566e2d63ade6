//! What the tables, indexes and dictionaries of one folder use that Apace lacks.

use std::path::{Path, PathBuf};

use apace_dictionary::slot::database;
use apace_dictionary::{Dictionary, Kind, Procedure, Trigger, shown};
use apace_session::paths::absolute;
use apace_storage::{INDEX_EXTENSIONS, find_path};
use apace_table::{Cursor, IndexOrder, OpenOptions, Table, TableType};
use apace_value::Result;
use apace_value::ace::ADS_DD_TABLE_ENCRYPTED;

use super::{Report, has_extension};

const READ_AT_ONCE: usize = 1 << 20;

pub fn check(report: &mut Report, files: &[PathBuf]) {
    let with = |extensions: &'static [&str]| files.iter().filter(move |file| has_extension(file, extensions));
    for file in with(&["add"]) {
        report.dictionaries += 1;
        report.attempt(file, |report| check_dictionary(report, file, files.len() == 1));
    }
    let tables: Vec<&Path> = with(&["dbf", "adt"]).map(PathBuf::as_path).collect();
    for &file in &tables {
        report.tables += 1;
        report.attempt(file, |report| check_table(report, file, type_of(file)));
    }
    let is_structural = |index: &Path| {
        let is_its = |table: &&Path| {
            let own = table.with_extension(if type_of(table) == TableType::Adt { "adi" } else { "cdx" });
            own.as_os_str().eq_ignore_ascii_case(index)
        };
        tables.iter().any(is_its)
    };
    for file in with(INDEX_EXTENSIONS).filter(|file| !is_structural(file)) {
        report.attempt(file, |report| {
            check_loose_index(report, file, &tables);
            Ok(())
        });
    }
}

fn type_of(table: &Path) -> TableType {
    if has_extension(table, &["adt"]) { TableType::Adt } else { TableType::Cdx }
}

fn open(path: &Path, table_type: TableType) -> Result<Table> {
    Table::open(path, OpenOptions { table_type, read_only: true, allow_missing_memo: true, ..Default::default() })
}

/// Why Apace can neither search the order nor keep it up to date.
fn fault_of(order: &IndexOrder) -> Option<String> {
    order
        .key_type()
        .err()
        .filter(|_| !order.marks_deleted_rows())
        .map(|error| error.detail().trim_end_matches('.').into())
}

fn check_table(report: &mut Report, path: &Path, table_type: TableType) -> Result<()> {
    let table = open(path, table_type)?;
    let file = table.file().clone();
    if let Err(error) = file.check_memo_file() {
        report.problem(path, error.detail());
    }
    let (rows, length) = (file.snapshot()?.rows, file.layout().record_length.max(1));
    if rows < file.stated_rows() {
        report.problem(path, format!("It may be cut short: it holds {rows} of {} rows.", file.stated_rows()));
    }
    // Single records of an ADT may be encrypted.
    let step = READ_AT_ONCE.div_ceil(length);
    for first in (0..rows).step_by(step).filter(|_| table_type == TableType::Adt) {
        file.read_records(first, &mut vec![0; step.min((rows - first) as usize) * length])?;
    }
    let language_fault =
        |order: &IndexOrder| Some(order.check_language(&table).err()?.detail().trim_end_matches('.').into());
    for fault in Cursor::for_table(table.clone(), true)?
        .all_orders()?
        .iter()
        .filter_map(|order| fault_of(order).or_else(|| language_fault(order)))
    {
        report.problem(path, format!("{fault}. Apace can read the table, but cannot use that order or write rows."));
    }
    Ok(())
}

/// The file does not name its table, so any table of the folder that suits its keys will do.
fn check_loose_index(report: &mut Report, index: &Path, tables: &[&Path]) {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let likeness = |table: &Path| name(table).chars().zip(name(index).chars()).take_while(|(a, b)| a == b).count();
    let is_adi = has_extension(index, &["adi"]);
    let mut tables: Vec<&Path> =
        tables.iter().copied().filter(|table| (type_of(table) == TableType::Adt) == is_adi).collect();
    tables.sort_by_cached_key(|table| std::cmp::Reverse(likeness(table)));
    let fault_with = |table: &Path| -> Result<Option<String>> {
        let table_type = if has_extension(index, &["ntx"]) { TableType::Ntx } else { type_of(table) };
        let mut cursor = Cursor::for_table(open(table, table_type)?, true)?;
        let opened = cursor.open_index(&absolute(index)?)?.0;
        Ok(cursor.orders().filter(|open| opened.contains(&open.id)).find_map(|open| fault_of(&open.order)))
    };
    let mut faults = tables.iter().map(|table| fault_with(table).unwrap_or_else(|error| Some(error.detail().into())));
    match faults.next() {
        None => report.note(index, "not checked: its table is not in this folder"),
        Some(Some(fault)) if faults.all(|other| other.is_some()) => {
            report.problem(index, format!("It suits no table of this folder. With {}: {fault}.", name(tables[0])));
        }
        Some(_) => {}
    }
}

fn check_dictionary(report: &mut Report, path: &Path, is_alone: bool) -> Result<()> {
    let dictionary = Dictionary::open(&absolute(path)?)?;
    let model = dictionary.read_unguarded()?;
    if let Err(error) = dictionary.read() {
        report.problem(path, error.detail());
    }
    if model.database().slots.has(database::ENCRYPTS_NEW_TABLES) {
        report.problem(path, "It encrypts new tables, so Apace can add none.");
    }
    let procedures = model.all(Kind::Procedure).map(|object| (object, Procedure::of(object).body));
    for (object, body) in procedures.chain(model.all(Kind::Trigger).map(|object| (object, Trigger::of(object).body))) {
        if let Err(error) = body.script(object) {
            report.problem(path, error.detail());
        }
    }
    let mut others = Vec::new();
    for table in model.all(Kind::Table) {
        if let Some(subscription) = model.subscriber_of(table.id) {
            let outcome = "Apace does not replicate, and lets only local connections write it";
            report.problem(path, format!("The {table} is replicated for {}. {outcome}.", shown(subscription)));
        }
        if table.has_option(ADS_DD_TABLE_ENCRYPTED) {
            report.problem(path, format!("The {table} is encrypted, so Apace cannot open it."));
        }
        match find_path(&model.file_of(table)) {
            None => report.note(path, format!("the file of {table} is missing: {}", model.file_of(table).display())),
            Some(file)
                if is_alone
                    || !file.starts_with(model.folder())
                    || file.iter().any(|part| part == "..")
                    || !has_extension(&file, &["dbf", "adt"]) =>
            {
                others.push((file, table.table_type()))
            }
            Some(_) => {}
        }
    }
    // The check of the dictionary's folder does not come to these.
    for (file, table_type) in others {
        report.tables += 1;
        report.attempt(&file, |report| check_table(report, &file, table_type));
    }
    Ok(())
}
