//! Workloads that write.

use std::time::Instant;

use anyhow::Result;

use super::navigation::{check_order_by_amount, remove_table};
use super::{Work, Workload, same_rows};
use crate::answer::{Answer, Sample, number_cell, text_cell, whole_cell};
use crate::client::Connection;
use crate::data::Data;
use crate::table::{Table, read_dbf, tag_text};

pub const CREATE: Workload = Workload {
    name: "create",
    work: Work::Calls(|connection, _, table, _| create(connection, table, false)),
    expected: |table, _| {
        table.iter().map(|row| [whole_cell(row.id), text_cell(&tag_text(row.tag)), row.cents]).collect()
    },
    agrees: same_rows,
    data: Data::Plain,
    scans: false,
};

pub const CREATE_INDEXED: Workload = Workload {
    name: "create-indexed",
    work: Work::Calls(|connection, _, table, _| create(connection, table, true)),
    ..CREATE
};

fn create(connection: &Connection, table: Table, is_indexed: bool) -> Result<Sample> {
    let start = Instant::now();
    let cursor = connection.create_table(c"created.dbf", c"ID,Numeric,8,0;TAG,Char,4;AMT,Numeric,8,2")?;
    if is_indexed {
        cursor.create_index(c"AMT")?;
    }
    for row in table.iter() {
        cursor.append()?;
        cursor.set_number(1, row.id.into())?;
        cursor.set_text(2, &tag_text(row.tag))?;
        cursor.set_number(3, row.cents as f64 / 100.0)?;
    }
    cursor.close()?;
    let seconds = start.elapsed().as_secs_f64();

    let (path, mut answer) = (connection.folder.join("created.dbf"), Answer::default());
    read_dbf(&path, |id, tag, amount| answer.push(&[number_cell(id), text_cell(tag), number_cell(amount)]))?;
    if is_indexed {
        check_order_by_amount(connection, c"created.dbf", &answer)?;
    }
    remove_table(&path)?;
    Ok(Sample { seconds, answer })
}
