//! `apace export`.

mod arrow;
pub mod destination;
mod parquet;
mod result;

use std::io::{self, BufWriter, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use apace_api::Database;
use apace_api::internal;
use apace_session::upkeep::tables_at;
use apace_storage::has_extension;

use self::destination::{DataSet, NewFile};
use self::result::Exported;
use crate::data::{Access, entries_of, quoted};
use crate::failure::Failure;
use crate::output::{self, counted};
use crate::progress::{self, Bar};

#[derive(clap::Args)]
#[command(after_help = "\
A file gets its name only once it is whole.

Examples:
  apace export samples/orders.dbf orders.parquet
  apace export samples paid.csv --query \"SELECT * FROM orders WHERE paid\"
  apace export samples all --format jsonl
  apace export samples/orders.dbf parts.parquet --rows-per-file 1000000")]
pub struct Arguments {
    /// A table, a folder of tables, or a data dictionary (.add)
    #[arg(value_name = "TABLE")]
    source: PathBuf,
    /// A .csv, .jsonl, .parquet or .arrow file, or - for standard output. For all tables, a folder
    #[arg(value_name = "OUT")]
    out: PathBuf,
    /// Export the rows of this SELECT
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    query: Option<String>,
    /// Export this table of the folder or the dictionary
    #[arg(long, value_name = "NAME", conflicts_with = "query")]
    table: Option<String>,
    /// [default: by the extension of OUT; for a folder, parquet]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<FileFormat>,
    /// Make OUT a Parquet data set: a folder of files with at most this many rows each
    #[arg(long, value_name = "ROWS")]
    rows_per_file: Option<NonZeroU64>,
    /// In CSV, put an apostrophe before text that a spreadsheet would take for a formula
    #[arg(long)]
    escape_formulas: bool,
    /// Replace what is there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    access: Access,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FileFormat {
    Csv,
    Jsonl,
    Parquet,
    Arrow,
}

impl FileFormat {
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Csv => &["csv"],
            Self::Jsonl => &["jsonl", "ndjson"],
            Self::Parquet => &["parquet"],
            Self::Arrow => &["arrow", "feather", "ipc"],
        }
    }

    pub fn of(path: &Path) -> Option<Self> {
        [Self::Csv, Self::Jsonl, Self::Parquet, Self::Arrow]
            .into_iter()
            .find(|known| has_extension(path, known.extensions()))
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { source, out, query, table, format, .. } = arguments;
    let database = arguments.access.open(source, false)?;
    progress::catch_one_interrupt()?;
    let is_table = !source.is_dir() && !has_extension(source, &["add"]);
    let own_name = || is_table.then(|| source.file_name().unwrap_or_default().display().to_string());
    let rows = match (query, table.clone().or_else(own_name)) {
        (Some(query), _) => Rows::Query(query),
        (None, Some(name)) => Rows::Table(name),
        (None, None) => return export_all(&database, arguments),
    };
    let unknown = || {
        Failure::Input(format!("{} does not end in .csv, .jsonl, .parquet or .arrow. Give --format.", out.display()))
    };
    let implied = arguments.rows_per_file.map(|_| FileFormat::Parquet);
    export(&database, &rows, out, format.or(FileFormat::of(out)).or(implied).ok_or_else(unknown)?, arguments)
}

enum Rows<'a> {
    Table(String),
    Query(&'a str),
}

/// A table that fails does not keep the others back.
fn export_all(database: &Database, arguments: &Arguments) -> Result<(), Failure> {
    let (folder, format) = (&arguments.out, arguments.format.unwrap_or(FileFormat::Parquet));
    if folder == Path::new("-") || FileFormat::of(folder).is_some() {
        return Err(Failure::Input("For one file, give --table or --query. All tables go to a folder.".into()));
    }
    let tables = database.tables()?;
    note_inner_folders(&arguments.source);
    if tables.is_empty() {
        return Err(Failure::Input(format!("{} has no table.", arguments.source.display())));
    }
    let paths: Vec<_> = destination::stems(&tables)
        .iter()
        .map(|stem| folder.join(format!("{stem}.{}", format.extensions()[0])))
        .collect();
    paths.iter().try_for_each(|path| destination::check_vacant(path, arguments.force))?;
    std::fs::create_dir_all(folder).map_err(|error| Failure::Path(folder.clone(), error))?;
    let mut failures = 0;
    for (name, path) in tables.into_iter().zip(paths) {
        if let Err(failure) = export(database, &Rows::Table(name.clone()), &path, format, arguments) {
            progress::check_interrupt()?;
            crate::report("error", &format!("{}: {failure}", output::printable(&name)));
            failures += 1;
        }
    }
    if failures == 0 {
        Ok(())
    } else {
        Err(Failure::Input(format!("{} could not be exported.", counted(failures, "table"))))
    }
}

fn note_inner_folders(source: &Path) {
    let entries = entries_of(source).into_iter().flatten();
    for folder in entries.filter(|path| path.is_dir() && tables_at(path).is_ok_and(|tables| !tables.is_empty())) {
        let name = output::printable(&folder.display().to_string()).to_string();
        crate::report("note", &format!("The tables in {name} are left out. Export that folder by itself."));
    }
}

fn export(
    database: &Database,
    rows: &Rows,
    out: &Path,
    format: FileFormat,
    arguments: &Arguments,
) -> Result<(), Failure> {
    let is_piped = out == Path::new("-");
    if arguments.rows_per_file.is_some() && (format != FileFormat::Parquet || is_piped) {
        return Err(Failure::Input("--rows-per-file makes a folder of Parquet files.".into()));
    } else if arguments.escape_formulas && format != FileFormat::Csv {
        return Err(Failure::Input("--escape-formulas is for CSV.".into()));
    }
    let (query, declarations) = match rows {
        Rows::Query(query) => (query.to_string(), Vec::new()),
        Rows::Table(name) => {
            let query = format!("SELECT * FROM {}", quoted(name));
            let cursor = internal::prepare(database, &query)?.execute();
            let cursor = cursor.map_err(|error| Failure::from(error).in_query(&query, 1))?;
            let fields = cursor.iter().filter(|cursor| !cursor.is_static()).flat_map(|cursor| &cursor.layout().fields);
            let declarations = fields.map(crate::fields::declaration).collect();
            (query, declarations)
        }
    };
    let write = |stream| {
        let bar = if is_piped { Bar::hidden() } else { Bar::new(&out.display().to_string()) };
        let result = Exported::new(stream, declarations, bar);
        if result.outputs.is_empty() && matches!(format, FileFormat::Parquet | FileFormat::Arrow) {
            return Err(Failure::Input("The table has no fields, and this format needs one.".into()));
        }
        match arguments.rows_per_file {
            _ if is_piped => write_file(&result, format, io::stdout(), arguments),
            Some(most) => {
                let set = DataSet::new(out, arguments.force)?;
                parquet::write(&result, most.get(), |nth| set.part(nth)).and_then(|()| set.finish())
            }
            None => {
                let file = NewFile::new(out, arguments.force)?;
                write_file(&result, format, file.as_file(), arguments).and_then(|()| file.finish())
            }
        }
    };
    let connection = internal::connection(database).clone();
    progress::cancellable(
        move || connection.cancel(),
        || internal::prepare(database, &query)?.stream(matches!(rows, Rows::Table(_)), write)?,
    )
    .map_err(|failure| failure.in_query(&query, 1))
}

fn write_file(
    result: &Exported,
    format: FileFormat,
    output: impl Write + Send,
    arguments: &Arguments,
) -> Result<(), Failure> {
    let mut output = BufWriter::with_capacity(256 << 10, output);
    match format {
        FileFormat::Csv => {
            let mut writer = output::csv::Writer::new(&mut output, &result.names(), arguments.escape_formulas)?;
            result.for_each_row(|row| writer.write(row))?;
            writer.finish()?;
        }
        FileFormat::Jsonl => {
            let keys = output::json::keys(&result.names());
            result.for_each_row(|row| {
                output::json::write_object(&keys, row, &mut output).and_then(|()| writeln!(output))
            })?;
        }
        FileFormat::Arrow => arrow::write(result, &mut output)?,
        FileFormat::Parquet => {
            let mut only = Some(&mut output);
            parquet::write(result, u64::MAX, |_| {
                only.take().ok_or_else(|| io::Error::other("one file was asked for"))
            })?;
        }
    }
    Ok(output.flush()?)
}
