//! Workloads that write.

use std::ffi::CStr;
use std::time::Instant;

use anyhow::Result;

use super::navigation::{check_order_by_amount, remove_table};
use super::{Work, Workload, same_rows};
use crate::answer::{Answer, Sample, number_cell, text_cell, whole_cell};
use crate::data::Data;
use crate::table::{Table, read_dbf, tag_text};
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

fn checked(connection: &Connection, seconds: f64, is_indexed: bool) -> Result<Sample> {
    let (path, mut answer) = (connection.folder.join(NAME.to_str()?), Answer::default());
    read_dbf(&path, |id, tag, amount| answer.push(&[number_cell(id), text_cell(tag), number_cell(amount)]))?;
    if is_indexed {
        check_order_by_amount(connection, NAME, &answer)?;
    }
    remove_table(&path)?;
    Ok(Sample { seconds, answer })
}
