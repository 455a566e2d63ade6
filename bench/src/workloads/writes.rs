//! Workloads that write.

use std::ffi::CStr;
use std::fs;
use std::time::Instant;

use anyhow::Result;

use super::navigation::{check_order_by_amount, remove_table};
use super::queries::totals;
use super::{Column, Dialect, Variant, Work, Workload, same_rows, time_query};
use crate::answer::{Answer, Sample, number_cell, text_cell, whole_cell};
use crate::data::Data;
use crate::table::{Row, Table, read_dbf, tag_text};
use ace_loader::client::{Connection, Cursor};

pub const CREATE: Workload = Workload {
    name: "create",
    work: Work::Calls(|connection, _, table, _| create(connection, table, false, false)),
    expected: |table, _| {
        table.iter().map(|row| [whole_cell(row.id), text_cell(&tag_text(row.tag)), row.cents]).collect()
    },
    agrees: same_rows,
    data: Data::Plain,
    scans: false,
};

pub const CREATE_INDEXED: Workload = Workload {
    name: "create-indexed",
    work: Work::Calls(|connection, _, table, _| create(connection, table, true, false)),
    ..CREATE
};

pub const APPEND_SHARED: Workload = Workload {
    name: "append-shared",
    work: Work::Calls(|connection, _, table, _| create(connection, table, false, true)),
    ..CREATE
};

pub const APPEND_SHARED_INDEXED: Workload = Workload {
    name: "append-shared-indexed",
    work: Work::Calls(|connection, _, table, _| create(connection, table, true, true)),
    ..CREATE
};

pub const UPDATE: Workload = Workload {
    name: "update",
    work: Work::Calls(|connection, _, table, _| update(connection, table, false)),
    ..CREATE
};

pub const UPDATE_INDEXED: Workload = Workload {
    name: "update-indexed",
    work: Work::Calls(|connection, _, table, _| update(connection, table, true)),
    ..CREATE
};

pub const AFTER_WRITE: Workload = Workload {
    name: "after-write",
    work: Work::Calls(query_after_write),
    expected: |table, variant| {
        let raised = |row: Row| Row { cents: row.cents + i64::from(row.id == changed_id(table, variant)), ..row };
        totals(table.iter().map(raised))
    },
    ..CREATE
};

const NAME: &CStr = c"created.dbf";

fn create_empty(connection: &Connection) -> Result<Cursor> {
    connection.create_table(NAME, c"ID,Numeric,8,0;TAG,Char,4;AMT,Numeric,8,2")
}

fn append_rows(cursor: &Cursor, table: Table, amount: impl Fn(i64) -> i64) -> Result<()> {
    table.iter().try_for_each(|row| {
        cursor.append()?;
        cursor.set_number(1, row.id.into())?;
        cursor.set_text(2, &tag_text(row.tag))?;
        cursor.set_number(3, amount(row.cents) as f64 / 100.0)
    })
}

fn create(connection: &Connection, table: Table, is_indexed: bool, is_shared: bool) -> Result<Sample> {
    let start = Instant::now();
    let mut cursor = create_empty(connection)?;
    if is_indexed {
        cursor.create_index(c"AMT")?;
    }
    if is_shared {
        cursor = cursor.close().and_then(|()| connection.open_table(NAME))?;
    }
    append_rows(&cursor, table, |cents| cents)?;
    cursor.close()?;
    checked(connection, start.elapsed().as_secs_f64(), is_indexed)
}

/// Changes AMT in every row of a shared table.
fn update(connection: &Connection, table: Table, is_indexed: bool) -> Result<Sample> {
    let cursor = create_empty(connection)?;
    append_rows(&cursor, table, |cents| 100_000 - cents)?;
    if is_indexed {
        cursor.create_index(c"AMT")?;
    }
    let cursor = cursor.close().and_then(|()| connection.open_table(NAME))?;
    let start = Instant::now();
    table.iter().try_for_each(|row| cursor.set_number(3, row.cents as f64 / 100.0).and_then(|()| cursor.skip(1)))?;
    cursor.close()?;
    checked(connection, start.elapsed().as_secs_f64(), is_indexed)
}

fn changed_id(table: Table, variant: Variant) -> u32 {
    (table.random(variant as u32, 0) % u64::from(table.rows)) as u32 + 1
}

/// Times `group-by` on a shared table whose columns were cached before one row changed.
fn query_after_write(connection: &Connection, _: Dialect, table: Table, variant: Variant) -> Result<Sample> {
    let path = connection.folder.join(NAME.to_str()?);
    fs::copy(connection.folder.join("bench.dbf"), &path)?;
    let query = || {
        let sql = "SELECT TAG, COUNT(*), SUM(AMT) FROM created GROUP BY TAG";
        time_query(connection, sql.into(), &[Column::Text, Column::Number, Column::Number])
    };
    query()?;
    let (cursor, row) = (connection.open_table(NAME)?, table.row(changed_id(table, variant)));
    cursor.go_to(row.id)?;
    cursor.set_number(3, (row.cents + 1) as f64 / 100.0)?;
    cursor.write()?;
    let sample = query()?;
    cursor.close()?;
    remove_table(&path).map(|()| sample)
}

fn checked(connection: &Connection, seconds: f64, is_indexed: bool) -> Result<Sample> {
    let (path, mut answer) = (connection.folder.join(NAME.to_str()?), Answer::default());
    read_dbf(&path, |id, tag, amount| answer.push(&[number_cell(id), text_cell(tag), number_cell(amount)]))?;
    if is_indexed {
        check_order_by_amount(connection, NAME, &answer)?;
    }
    remove_table(&path)?;
    Ok(Sample { seconds, answer })
}
