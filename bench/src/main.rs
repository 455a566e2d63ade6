//! The `bench` command.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ace_loader::server::Server;
use anyhow::{Context, Result, ensure};
use bench::{CHILD_FLAG, Data, Dialect, DuckDb, Library, Report, Table, Times, WORKLOADS, Workload, install, serve};
use clap::Parser;
use clap::builder::PossibleValuesParser;

const DEFAULT_ROWS: u32 = 100_000;
const SEED: u32 = 1;
const BUDGET_MB: u32 = 128;
/// Code, stacks and the allocator's slack are resident beside what the budget covers.
const RESIDENT_LIMIT_MB: u32 = BUDGET_MB * 3 / 2;

/// Times Apace and other engines on a generated table, and verifies every answer.
#[derive(Parser)]
struct Options {
    /// Rows in the table [default: 100000, or 1 GB of them with --memory-check]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=Table::MAX_ROWS.into()))]
    rows: Option<u32>,
    /// Timed runs of each workload, and new processes for each first query
    #[arg(long, default_value = "5")]
    repeats: NonZeroUsize,
    /// The same for other ACE libraries, which may be slow [default: --repeats]
    #[arg(long, value_name = "REPEATS")]
    other_repeats: Option<NonZeroUsize>,
    /// Print CSV
    #[arg(long)]
    csv: bool,
    /// Draw the scans of bench.dbf in this SVG file too
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Time another ACE library too; ACE_VENDOR_DIR adds the vendor's
    #[arg(long, value_name = "PATH")]
    library: Vec<PathBuf>,
    /// Time DuckDB too (pip install -r bench/requirements.txt)
    #[arg(long)]
    duckdb: bool,
    /// Run only these workloads
    #[arg(long, value_name = "NAMES", value_delimiter = ',',
          value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name)))]
    only: Vec<String>,
    /// The build of Apace to time [default: the one that cargo built for this program]
    #[arg(long, value_name = "PATH")]
    apace: Option<PathBuf>,
    /// In place of timing, run the queries under a budget of 128 MB and print peak resident memory
    #[arg(long, conflicts_with_all = ["library", "duckdb", "repeats", "other_repeats", "csv"])]
    memory_check: bool,
    /// Time Apace through its server too, on the loopback address
    #[arg(long, conflicts_with = "memory_check")]
    served: bool,
    /// In place of the workloads, count a grid's round trips, and time 1, 16 and 200 clients of the server
    #[arg(long, conflicts_with_all = ["library", "duckdb", "csv", "only", "memory_check", "served"])]
    network: bool,
    /// In place of the workloads, time loading and connecting, count threads, and weigh the wide table's cached columns
    #[arg(long, conflicts_with_all = ["duckdb", "csv", "only", "memory_check", "served", "network"])]
    footprint: bool,
}

fn main() -> ExitCode {
    let is_child = std::env::args_os().nth(1).is_some_and(|argument| argument == CHILD_FLAG);
    match if is_child { serve() } else { run(&Options::parse()) } {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let mut libraries = libraries(options)?;
    let is_chosen = |workload: &&Workload| options.only.is_empty() || options.only.iter().any(|n| n == workload.name);
    let workloads: Vec<_> = WORKLOADS.iter().filter(is_chosen).collect();
    let only =
        |is_kept: fn(&Workload) -> bool| -> Vec<_> { workloads.iter().copied().filter(|one| is_kept(one)).collect() };
    let scans = only(|workload| workload.is_query() && workload.data == Data::Plain);
    let needed: Vec<_> = if options.memory_check { &scans } else { &workloads }.iter().map(|one| one.data).collect();
    let needed = match (options.network, options.footprint) {
        (true, _) => vec![Data::Keyed],
        (_, true) => vec![Data::Wide],
        _ => needed,
    };
    let default_rows = if options.memory_check { Table::ROWS_IN_A_GIGABYTE } else { DEFAULT_ROWS };
    let table = Table { rows: options.rows.unwrap_or(default_rows), seed: SEED };
    let folder = tempfile::Builder::new().prefix("apace-bench-").tempdir()?;
    let folder = folder.path();
    let duckdb = options.duckdb.then(|| DuckDb::prepare(&needed, table, folder)).transpose()?;
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build: use --release for times that mean something.");
    }
    eprintln!("Writing {} rows, then letting the files age two seconds so that their stamps are trusted.", table.rows);
    install(&needed, table, &libraries[0], folder)?;
    if options.memory_check {
        return check_memory(&libraries[0], &scans, table, folder);
    }
    if options.footprint {
        return measure_footprint(&libraries, folder);
    }
    let server = (options.served || options.network).then(|| Server::start([folder])).transpose()?;
    if let Some(server) = &server {
        if options.network {
            return measure_network(&libraries[0], server, options.repeats.get(), table, folder);
        }
        libraries.insert(
            1,
            Library { name: "served".into(), mapping: Some(server.mapping(folder)), ..libraries[0].clone() },
        );
    }

    let mut report = Report::default();
    let mut time =
        |engine: &str, workloads: &[&'static Workload], measure: &dyn Fn(&Workload) -> Result<Option<Times>>| {
            eprintln!("Timing {engine}.");
            let measured = workloads.iter().map(|&workload| Ok((workload, measure(workload)?)));
            measured.collect::<Result<_>>().map(|measured| report.add(engine, measured))
        };
    for library in &libraries {
        time(&library.name, &workloads, &|workload| library.measure(workload, table, folder))?;
    }
    if let Some(duckdb) = duckdb {
        time("duckdb", &only(DuckDb::runs), &|workload| duckdb.measure(workload, options.repeats.get()))?;
    }
    print!("{}", if options.csv { report.csv() } else { report.text() });
    if let Some(path) = &options.chart {
        let chart = report.chart(&format!("SQL on {} rows: shorter is faster, on a logarithmic axis", table.rows))?;
        std::fs::write(path, chart).with_context(|| format!("cannot write {}", path.display()))?;
    }
    eprintln!("Every answer was verified. Times are medians; a ratio is the engine's time over Apace's.");
    eprintln!(
        "The means cover the queries of bench.dbf (without the bare count's first run), the reports and the wide table."
    );
    Ok(())
}

/// Apace first.
fn libraries(options: &Options) -> Result<Vec<Library>> {
    let program = std::env::current_exe()?;
    let library = |name: String, path: PathBuf, dialect, repeats: NonZeroUsize| {
        ensure!(path.is_file(), "no library at {}", path.display());
        Ok(Library { name, path, dialect, repeats: repeats.get(), program: program.clone(), mapping: None })
    };
    let apace = options.apace.clone().map_or_else(ace_loader::built_library, Ok)?;
    let vendor = ace_loader::vendor_library()?.map(|path| ("vendor".into(), path));
    let others =
        vendor.into_iter().chain(options.library.iter().map(|path| (path.display().to_string(), path.clone())));
    let other_repeats = options.other_repeats.unwrap_or(options.repeats);
    let others = others.map(|(name, path)| library(name, path, Dialect::Vendor, other_repeats));
    [library("apace".into(), apace, Dialect::Apace, options.repeats)].into_iter().chain(others).collect()
}

/// A repeat is a second for the clients, and 6 pages for the grid.
fn measure_network(apace: &Library, server: &Server, repeats: usize, table: Table, folder: &Path) -> Result<()> {
    println!("{:<40}  most_round_trips  median_ms", "through a relay that adds 5 ms");
    for cost in apace.measure_grid(server, 6 * repeats.min(9) as u32, folder)? {
        println!("{:<40}  {:>16}  {:>9.1}", cost.action, cost.most_round_trips, cost.median_ms);
    }
    println!("\nclients  action  per_second  median_ms  p99_ms");
    for clients in [1, 16, 200] {
        apace.measure_crowd(server, clients, repeats as f64, table, folder)?.iter().for_each(|line| println!("{line}"));
    }
    Ok(())
}

fn measure_footprint(libraries: &[Library], folder: &Path) -> Result<()> {
    for library in libraries {
        let start = library.measure_start(folder)?;
        let threads = start.threads.map(|count| format!(", and starts {count} threads")).unwrap_or_default();
        println!("{} loads and connects in {:.2} ms{threads}", library.name, start.seconds * 1e3);
    }
    if cfg!(target_os = "linux") {
        let cached = libraries[0].measure_cache(folder)?;
        let [in_memory, in_file] = [cached.in_memory, cached.in_file].map(|bytes| bytes as f64 / 1e6);
        println!("apace caches all columns of a {in_file:.0} MB table in {in_memory:.0} MB");
    }
    Ok(())
}

fn check_memory(apace: &Library, queries: &[&Workload], table: Table, folder: &Path) -> Result<()> {
    ensure!(!queries.is_empty(), "--memory-check needs a query");
    let mut highest: f64 = 0.0;
    for query in queries {
        let peak = apace.peak_megabytes(query, table, folder, BUDGET_MB)?;
        println!("{:<12} verified, peak resident memory {peak:.0} MB", query.name);
        highest = highest.max(peak);
    }
    let limit = RESIDENT_LIMIT_MB;
    ensure!(
        highest <= limit.into(),
        "{highest:.0} MB were resident: over the {limit} MB that a budget of {BUDGET_MB} MB allows"
    );
    Ok(())
}
