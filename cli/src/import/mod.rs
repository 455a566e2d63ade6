//! `apace import`. The file is read more than once: every value is checked before one is written.

mod append;
mod columnar;
mod create;
mod csv;
mod design;
mod json;
mod reading;
mod record;
mod source;
mod spelling;
mod text;

use std::io::{self, Write};
use std::path::PathBuf;

use apace_storage::{find_path, has_extension};
use apace_value::CodePage;

use self::reading::Conventions;
use self::source::Source;
use crate::data::{Login, code_page};
use crate::export::FileFormat;
use crate::failure::Failure;
use crate::output::{counted, printable};

#[derive(clap::Args)]
#[command(after_help = "\
If a value does not fit, nothing is imported. What a file leaves open is asked for, with the option that settles it.

Examples:
  apace import orders.csv orders.dbf
  apace import orders.parquet orders.adt
  apace import export.csv orders.dbf --decimal comma --date-order dmy --text zip
  apace import new.jsonl shop.add --table orders --user clerk")]
pub struct Arguments {
    /// A CSV, JSON Lines, Parquet or Arrow file, or a folder of Parquet files
    #[arg(value_name = "FILE")]
    source: PathBuf,
    /// A .dbf or .adt file, which is made or else added to; or a data dictionary (.add), with --table
    #[arg(value_name = "TABLE")]
    target: PathBuf,
    /// The dictionary's table
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// [default: by the extension of FILE, or else csv]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<FileFormat>,
    /// Round numbers and times that have more decimals than their field
    #[arg(long)]
    round: bool,
    /// The table's encoding [default: what it is marked with; for a new one cp1252, if that has all characters]
    #[arg(long, value_name = "NAME", value_parser = code_page)]
    table_encoding: Option<CodePage>,
    /// An index file of the existing table to keep up to date, besides its structural one. May be repeated
    #[arg(long = "index", value_name = "FILE")]
    index_files: Vec<PathBuf>,
    /// Add rows although index files that look like the table's are not kept up to date, or autoincrement values repeat
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    login: Login,
    #[command(flatten, next_help_heading = "Text files")]
    layout: csv::Layout,
    #[command(flatten, next_help_heading = "Text files")]
    conventions: Conventions,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { source: path, target, .. } = arguments;
    crate::progress::catch_one_interrupt()?;
    let status = path.metadata().map_err(|error| Failure::Path(path.clone(), error))?;
    if !status.is_file() && !status.is_dir() {
        return Err(Failure::Input(format!("{} is no plain file, and must be read more than once.", path.display())));
    }
    let implied = if status.is_dir() { FileFormat::Parquet } else { FileFormat::Csv };
    let json = has_extension(path, &["json"]).then_some(FileFormat::Jsonl);
    let source: Box<dyn Source> = match arguments.format.or(FileFormat::of(path)).or(json).unwrap_or(implied) {
        FileFormat::Csv => Box::new(csv::Csv::open(path, &arguments.layout)?),
        FileFormat::Jsonl => Box::new(json::JsonLines::open(path, arguments.layout.encoding)?),
        format => Box::new(columnar::Columnar::open(path, format == FileFormat::Parquet, arguments.round)?),
    };
    let spellings = [target.clone(), target.with_extension("dbf"), target.with_extension("adt")];
    let existing = spellings
        .iter()
        .take(if target.extension().is_some() { 1 } else { 3 })
        .filter_map(|path| find_path(path))
        .find(|path| path.is_file());
    let (rows, target) = match existing {
        Some(target) => (append::append(&*source, &target, arguments)?, target),
        None if has_extension(target, &["add"]) || arguments.table.is_some() => {
            return Err(Failure::Input(format!("There is no dictionary {}.", target.display())));
        }
        None => {
            let target = spellings[usize::from(target.extension().is_none())].clone();
            (create::create(&*source, &target, arguments)?, target)
        }
    };
    Ok(writeln!(io::stdout(), "Imported {} into {}.", counted(rows, "row"), printable(&target.display().to_string()))?)
}

fn note(text: &str) {
    crate::report("note", &printable(text));
}
