//! Measures DuckDB on its own in-memory copy of the table, through `time_duckdb.py`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::answer::{number_cell, text_cell};
use crate::child::ask;
use crate::data::Data;
use crate::library::{Times, median};
use crate::schema::Schema;
use crate::table::{FIELDS, Field, Table};
use crate::workloads::{Dialect, Target, Work, Workload};

const PYTHON: &str = "python3";

#[derive(Serialize)]
struct Job<'a> {
    tables: Vec<&'a Source>,
    threads: usize,
    queries: Vec<String>,
}

/// A table, as a CSV file.
#[derive(Serialize)]
struct Source {
    name: &'static str,
    csv: PathBuf,
    /// Names and types. `ENUM` is text with few values.
    columns: Vec<(&'static str, String)>,
    #[serde(skip)]
    data: Data,
}

impl Source {
    fn new(name: &'static str, fields: &[Field], data: Data, folder: &Path) -> Self {
        let column = |&(name, kind, length, decimals): &Field| match (kind, decimals) {
            (b'N', 0) => (name, "INTEGER".into()),
            (b'N', _) => (name, format!("DECIMAL({length},{decimals})")),
            (b'D', _) => (name, "DATE".into()),
            _ => (
                name,
                if ["TAG", "REGION", "STATUS", "COUNTRY", "CITY"].contains(&name) { "ENUM" } else { "VARCHAR" }.into(),
            ),
        };
        Self { name, csv: folder.join(name).with_extension("csv"), columns: fields.iter().map(column).collect(), data }
    }
}

/// One way to fetch results, with a run for each query of the job.
#[derive(Deserialize)]
struct Method {
    name: String,
    seconds: Vec<f64>,
    results: Vec<Vec<Vec<Value>>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Value {
    Number(f64),
    Text(String),
}

pub struct DuckDb {
    table: Table,
    sources: Vec<Source>,
}

impl DuckDb {
    pub fn is_installed() -> bool {
        let status =
            Command::new(PYTHON).args(["-c", "import duckdb, numpy, pandas, pyarrow"]).stderr(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    }

    pub fn prepare(needed: &[Data], table: Table, folder: &Path) -> Result<Self> {
        ensure!(Self::is_installed(), "DuckDB is missing: {PYTHON} -m pip install -r bench/requirements.txt");
        let mut sources = vec![Source::new("bench", &FIELDS, Data::Plain, folder)];
        table.write_csv(&sources[0].csv)?;
        for schema in Schema::all_of(needed) {
            let source = Source::new(schema.name, schema.fields, schema.data, folder);
            schema.write_csv(table, &source.csv)?;
            sources.push(source);
        }
        Ok(Self { table, sources })
    }

    /// Whether the workload is a query that needs no index and no file format.
    pub fn runs(workload: &Workload) -> bool {
        workload.is_query() && matches!(workload.data, Data::Plain | Data::Sales | Data::Wide)
    }

    /// The warm time by the fastest way of fetching. `None` unless the workload is a query.
    pub fn measure(&self, workload: &Workload, repeats: usize) -> Result<Option<Times>> {
        let Work::Query { sql, .. } = workload.work else { return Ok(None) };
        let target = Target { dialect: Dialect::DuckDb, data: workload.data, table: self.table };
        let queries = (0..=repeats).map(|variant| sql(target, variant)).collect();
        let tables = self.sources.iter().filter(|source| source.data == workload.data).collect();
        let job = Job { tables, threads: std::thread::available_parallelism()?.get(), queries };
        let methods: Vec<Method> = ask(Command::new(PYTHON).args(["-c", include_str!("../time_duckdb.py")]), &job)?;
        let cell = |value: &Value| match value {
            Value::Number(number) => number_cell(*number),
            Value::Text(text) => text_cell(text.as_bytes()),
        };
        for method in &methods {
            for (variant, rows) in method.results.iter().enumerate() {
                let answer = rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>()).collect();
                let place = || format!("{} on DuckDB, fetched as {}", workload.name, method.name);
                workload.verify(self.table, variant, &answer).with_context(place)?;
            }
        }
        let warm = methods.iter().map(|method| median(method.seconds[1..].to_vec())).reduce(f64::min);
        Ok(warm.map(|warm| Times { first: None, warm }))
    }
}
