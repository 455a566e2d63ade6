//! Measures DuckDB on its own in-memory copy of the table, through `time_duckdb.py`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::answer::{number_cell, text_cell};
use crate::child::ask;
use crate::library::{Times, median};
use crate::table::Table;
use crate::workloads::{Dialect, Work, Workload};

const PYTHON: &str = "python3";

#[derive(Serialize)]
struct Job<'a> {
    csv: &'a Path,
    threads: usize,
    queries: Vec<String>,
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
    csv: PathBuf,
}

impl DuckDb {
    pub fn is_installed() -> bool {
        let status =
            Command::new(PYTHON).args(["-c", "import duckdb, numpy, pandas, pyarrow"]).stderr(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    }

    pub fn prepare(table: Table, folder: &Path) -> Result<Self> {
        ensure!(Self::is_installed(), "DuckDB is missing: {PYTHON} -m pip install -r bench/requirements.txt");
        let csv = folder.join("bench.csv");
        table.write_csv(&csv)?;
        Ok(Self { table, csv })
    }

    /// The warm time by the fastest way of fetching. `None` unless the workload is a query.
    pub fn measure(&self, workload: &Workload, repeats: usize) -> Result<Option<Times>> {
        let Work::Query { sql, .. } = workload.work else { return Ok(None) };
        let queries = (0..=repeats).map(|variant| sql(Dialect::DuckDb, variant)).collect();
        let job = Job { csv: &self.csv, threads: std::thread::available_parallelism()?.get(), queries };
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
