//! Seeded random queries. Their rows must equal another library's, and must not depend on indexes or threads.

mod expressions;
mod schema;
mod select;

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;

use self::schema::TABLES;
use self::select::query;
use crate::case::{Answer, Case};
use crate::compare::Difference;
use crate::runner::{Runner, copy_folder};

const TABLE_TYPES: [&str; 3] = ["ADS_CDX", "ADS_VFP", "ADS_ADT"];
/// So many seeds in a row share their tables, and a process.
const PER_DATABASE: u64 = 50;
/// Takes two of the tables past one chunk of the column cache, below which neither an index nor a thread is used.
const DOUBLINGS: u32 = 9;

/// The tables of some queries.
struct Database {
    number: u64,
    seeds: Range<u64>,
}

impl Database {
    fn of(seeds: Range<u64>) -> Vec<Self> {
        let seeds_of = |number| seeds.start.max(number * PER_DATABASE)..seeds.end.min((number + 1) * PER_DATABASE);
        let numbers = seeds.start / PER_DATABASE..seeds.end.div_ceil(PER_DATABASE);
        numbers.map(|number| Self { number, seeds: seeds_of(number) }).collect()
    }

    fn table_type(&self) -> &'static str {
        TABLE_TYPES[self.number as usize % TABLE_TYPES.len()]
    }

    /// Steps for a new process.
    fn case(&self, statements: impl IntoIterator<Item = String>) -> Case {
        let table_type = self.table_type();
        let steps = [format!("AdsStmtSetTableType $stmt {table_type}")].into_iter().chain(statements);
        Case::new(&format!("queries-{}-{table_type}", self.seeds.start), steps)
    }

    fn tables(&self, doublings: u32) -> Vec<String> {
        let mut random = Rng::with_seed(self.number);
        let nullable = if self.table_type() == "ADS_VFP" { " NULL" } else { "" };
        TABLES
            .iter()
            .flat_map(|table| table.statements(doublings, nullable, &mut random))
            .map(|text| step(&text))
            .collect()
    }

    /// Small tables, as the prelude of a case for each query.
    fn small_cases(&self, is_indexed: bool) -> Vec<Case> {
        let prelude = self.case(self.tables(0).into_iter().chain(indexes().filter(|_| is_indexed))).steps;
        let case = |seed| {
            let query = query(seed);
            let step = format!("sql{} \"{}\"", if query.is_ordered { "" } else { "-any-order" }, query.text);
            Case { prelude: prelude.clone(), ..Case::new(&format!("query-{seed}"), [step]) }
        };
        self.seeds.clone().map(case).collect()
    }
}

fn step(statement: &str) -> String {
    format!("sql \"{statement}\"")
}

fn indexes() -> impl Iterator<Item = String> {
    TABLES.iter().flat_map(|table| table.index_statements()).map(|text| step(&text))
}

/// Each query with the steps that make its tables.
pub fn query_cases(seeds: Range<u64>) -> impl Iterator<Item = Case> {
    Database::of(seeds).into_iter().flat_map(|database| database.small_cases(false))
}

/// Where the library answers a query on small tables otherwise than the reference does.
/// The vendor's answer may change with an index, so either of its two will do.
pub fn diff_queries(runner: &Runner, seeds: Range<u64>, library: &Path, reference: &Path) -> Result<Vec<Difference>> {
    let answers = |library, is_indexed| -> Result<Vec<Answer>> {
        let joined = |database: &Database| {
            let cases = database.small_cases(is_indexed);
            Case { steps: cases.iter().flat_map(|case| case.steps.clone()).collect(), ..cases[0].clone() }
        };
        Ok(runner.run_all(&Database::of(seeds.clone()).iter().map(joined).collect::<Vec<_>>(), library)?.concat())
    };
    let (plain, indexed, got) = (answers(reference, false)?, answers(reference, true)?, answers(library, true)?);
    let compare = |(nth, case): (usize, Case)| {
        let difference = |from: &[Answer]| case.expecting(vec![from[nth].clone()]).first_difference(&got[nth..=nth]);
        difference(&indexed).and(difference(&plain))
    };
    Ok(query_cases(seeds).enumerate().filter_map(compare).collect())
}

#[derive(Default)]
pub struct Consistency {
    pub differences: Vec<Difference>,
    /// The queries that gave at least one row.
    pub with_rows: usize,
    /// The queries whose plan names an index.
    pub with_index: usize,
}

/// Runs each query on large tables: plainly on one thread, then on many, then with indexes. Even the order of rows
/// must be the same. Only Apace has a setting for threads.
pub fn check_queries(runner: &Runner, seeds: Range<u64>, library: &Path) -> Result<Consistency> {
    let mut found = Consistency::default();
    let on_threads = |count: &str| Runner { environment: vec![("APACE_THREADS", count.into())], ..runner.clone() };
    let (one_thread, many_threads) = (on_threads("1"), on_threads("4"));
    for database in Database::of(seeds) {
        let run = |runner: &Runner, folder: &Path, steps: Vec<String>| -> Result<Vec<Answer>> {
            Ok(runner.run_process(library, folder, database.case(steps).steps.iter())?.split_off(1))
        };
        let prepare = |folder: &Path, steps| {
            let failure = run(runner, folder, steps)?.into_iter().find(|answer| !answer[0].starts_with("0 "));
            ensure!(failure.is_none(), "cannot make the tables: {failure:?}");
            Ok(())
        };
        let (plain, indexed) = (tempfile::tempdir()?, tempfile::tempdir()?);
        prepare(plain.path(), database.tables(DOUBLINGS))?;
        copy_folder(plain.path(), indexed.path())?;
        prepare(indexed.path(), indexes().collect())?;
        let check = |seed| {
            let text = query(seed).text;
            let expected = run(&one_thread, plain.path(), vec![step(&text)])?;
            let threaded = run(&many_threads, plain.path(), vec![step(&text)])?;
            // In a new process, since a scan of cached columns beats an index on tables of this size.
            let keyed = run(&many_threads, indexed.path(), vec![step(&format!("SHOW PLAN FOR {text}")), step(&text)])?;
            let differences = [("many threads", &threaded[..]), ("indexes", &keyed[1..])].map(|(change, got)| {
                let case = Case::new(&format!("query-{seed} with {change}"), [step(&text)]);
                case.expecting(expected.clone()).first_difference(got)
            });
            Ok((differences, expected[0].len() > 2, keyed[0].iter().any(|row| row.contains("INDEX"))))
        };
        for (differences, has_rows, has_index) in
            database.seeds.clone().into_par_iter().map(check).collect::<Result<Vec<_>>>()?
        {
            found.differences.extend(differences.into_iter().flatten());
            found.with_rows += usize::from(has_rows);
            found.with_index += usize::from(has_index);
        }
    }
    Ok(found)
}
