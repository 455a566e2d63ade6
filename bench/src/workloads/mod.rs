//! What is timed. A new workload is one constant in a file of this folder, and its name in [`WORKLOADS`].

mod keyed;
pub(crate) mod navigation;
mod queries;
mod reports;
mod wide;
mod writes;

use std::ffi::CString;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::answer::{Answer, Cell, Sample, number_cell, text_cell};
use crate::data::Data;
use crate::table::Table;
use ace_loader::client::Connection;

pub const WORKLOADS: &[Workload] = &[
    writes::CREATE,
    queries::COUNT,
    queries::COUNT_TAG,
    queries::WHERE_TAG,
    queries::AGGREGATES,
    queries::GROUP_BY,
    queries::ORDER_LIMIT,
    queries::DISTINCT,
    queries::BETWEEN,
    queries::UNION_ALL,
    queries::HAVING,
    queries::MOST_COUNT,
    queries::MOST_SUMS,
    queries::MOST_GROUPS,
    writes::AFTER_WRITE,
    writes::CREATE_INDEXED,
    writes::APPEND_SHARED,
    writes::APPEND_SHARED_INDEXED,
    writes::UPDATE,
    writes::UPDATE_INDEXED,
    navigation::BUILD_INDEX,
    navigation::WALK,
    navigation::WALK_INDEX,
    navigation::SEEKS,
    navigation::AOF,
    navigation::AOF_INDEXED,
    navigation::AOF_BETWEEN,
    keyed::CREATE_INDEX,
    keyed::POINT,
    keyed::RANGE,
    keyed::PREPARED_POINTS,
    reports::BY_REGION,
    reports::TOP_CUSTOMERS,
    reports::BY_MONTH,
    reports::TOP_PRODUCTS,
    reports::NOTE_SEARCH,
    reports::IDLE_CUSTOMERS,
    reports::LARGE_ORDERS,
    reports::BUYERS,
    wide::CONTAINS,
    wide::STARTS,
    wide::DATES,
    wide::CITIES,
    wide::NAMES,
    wide::FIRST_NAMES,
    queries::COUNT_TAG.on_adt("adt-count-tag"),
    queries::WHERE_TAG.on_adt("adt-where-tag"),
    queries::AGGREGATES.on_adt("adt-aggregates"),
    queries::GROUP_BY.on_adt("adt-group-by"),
    queries::ORDER_LIMIT.on_adt("adt-order-limit"),
    queries::BETWEEN.on_adt("adt-between"),
];

/// The number of a run. Queries take their literals from it, so that no engine can reuse a result.
pub type Variant = usize;

pub struct Workload {
    pub name: &'static str,
    pub data: Data,
    pub(crate) work: Work,
    /// The right answer, computed from the generator of the table.
    pub(crate) expected: fn(Table, Variant) -> Answer,
    /// Whether an engine's answer, the last argument, is as good as the expected one.
    pub(crate) agrees: fn(Table, &Answer, &Answer) -> bool,
    /// Whether a first run reads the records. One that reads only the header stays out of the mean of first queries.
    pub(crate) scans: bool,
}

pub(crate) enum Work {
    Query {
        sql: fn(Target, Variant) -> String,
        columns: &'static [Column],
    },
    /// Any other calls. The function does its own timing, so that it can leave out its preparation.
    Calls(fn(&Connection, Dialect, Table, Variant) -> Result<Sample>),
}

#[derive(Clone, Copy)]
pub(crate) enum Column {
    Number,
    Text,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Dialect {
    Apace,
    /// What every ACE library takes: TOP for LIMIT, and no bare file name.
    Vendor,
    DuckDb,
}

/// What a query is written for.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub dialect: Dialect,
    pub data: Data,
    pub table: Table,
}

impl Target {
    fn table_name(self) -> &'static str {
        match (self.data, self.dialect) {
            (Data::Adt, _) => "typed",
            (_, Dialect::Apace) => "bench.dbf",
            _ => "bench",
        }
    }
}

fn same_rows(_: Table, expected: &Answer, got: &Answer) -> bool {
    expected.has_same_rows(got)
}

impl Workload {
    const fn on_adt(self, name: &'static str) -> Self {
        Self { name, data: Data::Adt, ..self }
    }

    pub fn is_query(&self) -> bool {
        matches!(self.work, Work::Query { .. })
    }

    pub(crate) fn run(
        &self,
        connection: &Connection,
        dialect: Dialect,
        table: Table,
        variant: Variant,
    ) -> Result<Sample> {
        match self.work {
            Work::Query { sql, columns } => {
                time_query(connection, sql(Target { dialect, data: self.data, table }, variant), columns)
            }
            Work::Calls(calls) => calls(connection, dialect, table, variant),
        }
    }

    pub(crate) fn verify(&self, table: Table, variant: Variant, got: &Answer) -> Result<()> {
        let expected = (self.expected)(table, variant);
        ensure!((self.agrees)(table, &expected, got), "wrong answer\n  expected {expected:?}\n  got      {got:?}");
        Ok(())
    }
}

/// Times executing, fetching every column of every row, and closing. Summing the rows up is left out, as for DuckDB.
fn time_query(connection: &Connection, sql: String, columns: &[Column]) -> Result<Sample> {
    const HELD_CELLS: usize = 8192;
    let sql = CString::new(sql)?;
    let (mut answer, mut cells, mut buffer) = (Answer::default(), Vec::with_capacity(HELD_CELLS), [0; 64]);
    let mut sum_up = |cells: &mut Vec<Cell>| {
        let start = Instant::now();
        cells.chunks(columns.len()).for_each(|row| answer.push(row));
        cells.clear();
        start.elapsed()
    };
    let mut start = Instant::now();
    let cursor = connection.query(&sql)?;
    while !cursor.at_end()? {
        for (number, column) in (1..).zip(columns) {
            cells.push(match column {
                Column::Number => number_cell(cursor.number(number)?),
                Column::Text => text_cell(cursor.text(number, &mut buffer)?.trim_ascii_end()),
            });
        }
        if cells.len() + columns.len() > HELD_CELLS {
            start += sum_up(&mut cells);
        }
        cursor.skip(1)?;
    }
    cursor.close()?;
    let seconds = start.elapsed().as_secs_f64();
    sum_up(&mut cells);
    Ok(Sample { seconds, answer })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::KEPT_ROWS;

    const TABLE: Table = Table { rows: 5000, seed: 1 };

    #[test]
    fn every_workload_refuses_a_changed_cell_and_a_wrong_row_count() {
        for workload in WORKLOADS {
            let tables = [30, 300, 3000, 10_000].map(|rows| Table { rows, ..TABLE });
            let is_kept_whole = |&table: &Table| (1..=KEPT_ROWS as u64).contains(&(workload.expected)(table, 0).rows);
            let table = tables.into_iter().find(is_kept_whole).expect(workload.name);
            let rows = (workload.expected)(table, 0).first_rows;
            let accepts = |rows: &[Vec<i64>]| workload.verify(table, 0, &rows.iter().collect()).is_ok();
            assert!(accepts(&rows), "{}", workload.name);
            assert!(!accepts(&rows[1..]), "{} without a row", workload.name);
            assert!(!accepts(&[&rows[..], &rows[..1]].concat()), "{} with a row twice", workload.name);
            for column in 0..rows[0].len() {
                let mut changed = rows.clone();
                changed[0][column] += 100;
                assert!(!accepts(&changed), "{} with column {column} changed", workload.name);
            }
        }
    }

    #[test]
    fn sorted_rows_must_be_in_order() {
        let rows = (queries::ORDER_LIMIT.expected)(TABLE, 0).first_rows;
        assert!(queries::ORDER_LIMIT.verify(TABLE, 0, &rows.iter().rev().collect()).is_err());
    }

    #[test]
    fn the_answer_of_one_repeat_does_not_serve_the_next() {
        for workload in [queries::WHERE_TAG, queries::ORDER_LIMIT, queries::BETWEEN, queries::UNION_ALL] {
            assert!(workload.verify(TABLE, 1, &(workload.expected)(TABLE, 0)).is_err(), "{}", workload.name);
        }
    }
}
