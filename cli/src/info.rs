//! `apace info`.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use apace_columns::{Source, TableScan, for_each_in_order};
use apace_session::upkeep::{Subject, Watcher, tables_at};
use apace_storage::{Dialect, Sharing, TableFile, has_extension};
use apace_value::{CodePage, Result};
use serde::Serialize;

use crate::failure::Failure;
use crate::fields::{shown_type, type_name};
use crate::indexes::{Index, IndexFinder};
use crate::output::{counted, printable};
use crate::progress::Bar;
use crate::warnings::{warn_of_file, warn_of_lost_index};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  apace info samples/orders.dbf
  apace info samples --json")]
pub struct Arguments {
    /// A table, a folder of tables, or a data dictionary (.add)
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Entry {
    path: String,
    /// In a dictionary.
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(flatten)]
    facts: Option<Facts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct Facts {
    format: &'static str,
    /// Without the deleted ones.
    rows: u64,
    deleted_rows: u64,
    record_length: usize,
    /// `None` if the table is not marked with one.
    code_page: Option<u16>,
    memo_file: Option<MemoFile>,
    fields: Vec<Field>,
    indexes: Vec<Index>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum MemoFile {
    Open { path: String, bytes: u64, block_size: u32 },
    Failed { error: String },
}

#[derive(Serialize)]
struct Field {
    name: String,
    r#type: &'static str,
    length: u32,
    decimals: u16,
    nullable: bool,
    #[serde(skip)]
    shown_type: String,
}

pub fn run(Arguments { path, json }: &Arguments) -> std::result::Result<(), Failure> {
    let (tables, bar) = (tables_at(path)?, Bar::new("Counting"));
    bar.plan(tables.len() as u64);
    let mut finder = IndexFinder::default();
    let entry = |table: &Subject| {
        let (facts, path) = (facts_of(table, &mut finder), table.path.display().to_string());
        bar.advance(1);
        let name = CodePage::WINDOWS_1252.decode(&table.name).into_owned();
        Entry { path, name, error: facts.as_ref().err().map(ToString::to_string), facts: facts.ok() }
    };
    let entries: Vec<_> = tables.iter().filter(|table| !has_extension(&table.path, &["add"])).map(entry).collect();
    drop(bar);
    let text = match json {
        true => serde_json::to_string_pretty(&serde_json::json!({ "tables": entries })).map_err(io::Error::from)?,
        false => entries.iter().map(described).collect::<Vec<_>>().join("\n\n"),
    };
    writeln!(io::stdout(), "{text}")?;
    match entries.iter().filter(|entry| entry.error.is_some()).count() {
        0 => Ok(()),
        failed => Err(Failure::Input(format!("{} could not be read.", counted(failed as u64, "table")))),
    }
}

fn facts_of(table: &Subject, finder: &mut IndexFinder) -> Result<Facts> {
    let file = TableFile::open(&table.path, Sharing::Shared)?;
    warn_of_file(&file);
    warn_of_lost_index(&file);
    let page = file.code_page().unwrap_or(CodePage::WINDOWS_1252);
    let field = |field: &apace_storage::Field| Field {
        name: page.decode(&field.name).into_owned(),
        r#type: type_name(field.kind),
        length: field.length,
        decimals: field.decimals,
        nullable: field.is_nullable,
        shown_type: shown_type(field),
    };
    let memo_file = || {
        let path = file.memo_path()?.display().to_string();
        Ok(MemoFile::Open { path, bytes: file.memo_file_size()?, block_size: file.memo_block_size()? })
    };
    let failed = |error: apace_value::Error| MemoFile::Failed { error: error.detail().into() };
    let (rows, deleted_rows) = count_rows(&file)?;
    Ok(Facts {
        format: match file.dialect() {
            Dialect::Dbase3 => "dBase III",
            Dialect::Dbase4 => "dBase IV",
            Dialect::Dbase7 => "dBase 7",
            Dialect::FoxPro => "FoxPro",
            Dialect::VisualFoxPro => "Visual FoxPro",
            Dialect::Adt => "ADT",
        },
        rows,
        deleted_rows,
        record_length: file.layout().record_length,
        code_page: file.code_page().map(CodePage::number),
        memo_file: file.layout().has_memos().then(|| memo_file().unwrap_or_else(failed)),
        fields: file.layout().fields.iter().map(field).collect(),
        indexes: finder.indexes_of(table, &file),
    })
}

/// Those that are not deleted, and those that are.
fn count_rows(file: &Arc<TableFile>) -> Result<(u64, u64)> {
    let scan = TableScan::new(file, file.layout(), Vec::new(), true)?;
    let (all, mut live) = (u64::from(scan.rows()), 0);
    for_each_in_order(&(Arc::new(scan) as Arc<dyn Source>), |batch| {
        live += batch.selected_count() as u64;
        Ok(ControlFlow::Continue(()))
    })?;
    Ok((live, all - live))
}

fn described(Entry { path, name, facts, error }: &Entry) -> String {
    let mut lines = vec![path.clone()];
    let mut say = |label: &str, text: String| lines.push(format!("  {label:<10} {text}"));
    if !name.is_empty() {
        say("name", name.clone());
    }
    error.iter().for_each(|error| say("error", error.clone()));
    if let Some(facts) = facts {
        say("format", facts.format.into());
        say(
            "rows",
            format!("{}, and {} deleted, of {} bytes each", facts.rows, facts.deleted_rows, facts.record_length),
        );
        say("code page", facts.code_page.map_or("not marked".into(), |page| page.to_string()));
        match &facts.memo_file {
            Some(MemoFile::Open { path, bytes, block_size }) => {
                say("memo file", format!("{path}: {bytes} bytes, in blocks of {block_size}"))
            }
            Some(MemoFile::Failed { error }) => say("memo file", error.clone()),
            None => {}
        }
        let width = facts.fields.iter().map(|field| field.name.chars().count()).max().unwrap_or(0);
        for (nth, field) in facts.fields.iter().enumerate() {
            say(if nth == 0 { "fields" } else { "" }, format!("{:<width$}  {}", field.name, field.shown_type));
        }
        for (nth, index) in facts.indexes.iter().enumerate() {
            say(if nth == 0 { "indexes" } else { "" }, index.to_string());
        }
    }
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}
