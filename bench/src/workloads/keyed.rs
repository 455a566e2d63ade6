//! Queries that an index on ID answers.

use std::ffi::CString;
use std::fs;
use std::ops::RangeInclusive;
use std::time::Instant;

use anyhow::Result;

use super::Column::{Number, Text};
use super::navigation::{cells, read_row, remove_table};
use super::{Column, Dialect, Variant, Work, Workload, same_rows};
use crate::answer::{Answer, Sample};
use crate::data::Data;
use crate::table::{Table, scramble};
use ace_loader::client::Connection;

const COLUMNS: &[Column] = &[Number, Text, Number];
const PREPARED_RUNS: u64 = 1000;

pub const POINT: Workload = Workload {
    name: "point",
    work: Work::Query {
        sql: |target, variant| format!("SELECT * FROM keyed WHERE ID = {}", point(target.table, variant)),
        columns: COLUMNS,
    },
    expected: |table, variant| Answer::from_iter([cells(table.row(point(table, variant)))]),
    agrees: same_rows,
    data: Data::Keyed,
    scans: false,
};

pub const RANGE: Workload = Workload {
    name: "range",
    work: Work::Query {
        sql: |target, variant| {
            let (low, high) = range(target.table, variant).into_inner();
            format!("SELECT * FROM keyed WHERE ID BETWEEN {low} AND {high}")
        },
        columns: COLUMNS,
    },
    expected: |table, variant| range(table, variant).map(|id| cells(table.row(id))).collect(),
    ..POINT
};

pub const PREPARED_POINTS: Workload = Workload {
    name: "prepared-points",
    work: Work::Calls(prepared_points),
    expected: |table, variant| points(table, variant).map(|id| cells(table.row(id))).collect(),
    ..POINT
};

pub const CREATE_INDEX: Workload =
    Workload { name: "create-index", work: Work::Calls(create_index), data: Data::Plain, ..PREPARED_POINTS };

/// 50000 at first, in a table that has it.
fn point(table: Table, variant: Variant) -> u32 {
    (49_999 + 101 * variant as u32) % table.rows + 1
}

/// 10000 to 20000 at first, in a table of 100,000 rows or more.
fn range(table: Table, variant: Variant) -> RangeInclusive<u32> {
    let length = (table.rows / 10).min(10_000);
    let low = (length + variant as u32).clamp(1, table.rows - length);
    low..=low + length
}

fn points(table: Table, variant: Variant) -> impl Iterator<Item = u32> {
    let random = move |nth| scramble((variant as u64 + 1) << 40 | nth);
    (0..PREPARED_RUNS.min(table.rows.into())).map(move |nth| (random(nth) % u64::from(table.rows)) as u32 + 1)
}

fn look_up(connection: &Connection, name: &str, ids: impl Iterator<Item = u32>) -> Result<Answer> {
    connection.prepare(&CString::new(format!("SELECT * FROM {name} WHERE ID = ?"))?)?;
    let mut answer = Answer::default();
    for id in ids {
        let cursor = connection.query_with(id as i32)?;
        while !cursor.at_end()? {
            answer.push(&read_row(&cursor)?);
            cursor.skip(1)?;
        }
        cursor.close()?;
    }
    Ok(answer)
}

fn prepared_points(connection: &Connection, _: Dialect, table: Table, variant: Variant) -> Result<Sample> {
    let start = Instant::now();
    let answer = look_up(connection, "keyed", points(table, variant))?;
    Ok(Sample { seconds: start.elapsed().as_secs_f64(), answer })
}

/// The answer is that of seeks in the new index.
fn create_index(connection: &Connection, _: Dialect, table: Table, variant: Variant) -> Result<Sample> {
    let path = connection.folder.join("fresh.dbf");
    fs::copy(connection.folder.join("bench.dbf"), &path)?;
    let start = Instant::now();
    connection.execute(c"CREATE INDEX ID ON fresh (ID)")?;
    let seconds = start.elapsed().as_secs_f64();

    let (cursor, mut answer) = (connection.open_table(c"fresh.dbf")?, Answer::default());
    let order = cursor.order(c"ID")?;
    for id in points(table, variant) {
        if cursor.seek(order, id.into())? {
            answer.push(&read_row(&cursor)?);
        }
    }
    cursor.close()?;
    remove_table(&path)?;
    Ok(Sample { seconds, answer })
}
