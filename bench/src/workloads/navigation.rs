//! Workloads of xBase programs: indexes, walks, seeks and optimized filters.

use std::ffi::{CStr, CString};
use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::{Dialect, Variant, Work, Workload, same_rows};
use crate::answer::{Answer, Cell, Sample, number_cell, text_cell, whole_cell};
use crate::data::Data;
use crate::table::{Row, TAGS, Table, scramble, tag_text};
use ace_loader::client::{Connection, Cursor, Order};

const MOST_SEEKS: u32 = 20_000;
/// A copy of the table, which may have an index.
const COPY: &CStr = c"indexed.dbf";

pub const WALK: Workload = Workload {
    name: "walk",
    work: Work::Calls(|connection, _, _, _| timed(connection.open_table(c"bench.dbf")?, |cursor| walk(cursor, None))),
    expected: |table, _| table.iter().map(cells).collect(),
    agrees: same_rows,
    data: Data::Plain,
    scans: false,
};

pub const BUILD_INDEX: Workload = Workload { name: "build-index", work: Work::Calls(build_index), ..WALK };

pub const WALK_INDEX: Workload = Workload {
    name: "walk-index",
    work: Work::Calls(|connection, _, _, _| {
        timed_on_copy(connection, c"AMT", |cursor, order| walk(cursor, Some(order)))
    }),
    ..WALK
};

pub const SEEKS: Workload = Workload {
    name: "seeks",
    work: Work::Calls(seeks),
    expected: |table, variant| sought(table, variant).map(|id| cells(table.row(id))).collect(),
    ..WALK
};

pub const AOF: Workload = Workload {
    name: "aof",
    work: Work::Calls(|connection, _, _, variant| {
        let filter = equality(variant);
        timed(connection.open_table(c"bench.dbf")?, |cursor| filtered_walk(cursor, &filter, variant))
    }),
    expected: |table, variant| table.iter().filter(|row| row.tag == variant % TAGS).map(cells).collect(),
    ..WALK
};

pub const AOF_INDEXED: Workload = Workload {
    name: "aof-indexed",
    work: Work::Calls(|connection, _, _, variant| {
        timed_on_copy(connection, c"TAG", |cursor, _| filtered_walk(cursor, &equality(variant), variant))
    }),
    ..AOF
};

pub const AOF_BETWEEN: Workload = Workload {
    name: "aof-between",
    work: Work::Calls(|connection, dialect, _, variant| {
        let [low, high] = three_tags(variant).map(literal);
        let filter = match dialect {
            Dialect::Apace => format!("TAG BETWEEN {low} AND {high}"),
            _ => format!("TAG>={low} .AND. TAG<={high}"),
        };
        timed_on_copy(connection, c"TAG", |cursor, _| filtered_walk(cursor, &filter, variant))
    }),
    expected: |table, variant| {
        let [low, high] = three_tags(variant);
        table.iter().filter(|row| (low..=high).contains(&row.tag)).map(cells).collect()
    },
    ..WALK
};

pub fn cells(row: Row) -> [Cell; 3] {
    [whole_cell(row.id), text_cell(&tag_text(row.tag)), row.cents]
}

pub fn read_row(cursor: &Cursor) -> Result<[Cell; 3]> {
    Ok([number_cell(cursor.number(1)?), text_cell(cursor.text(2, &mut [0; 8])?), number_cell(cursor.number(3)?)])
}

fn literal(tag: usize) -> String {
    format!("'{}'", tag_text(tag).escape_ascii())
}

fn equality(variant: Variant) -> String {
    format!("TAG={}", literal(variant))
}

/// The first and the last.
fn three_tags(variant: Variant) -> [usize; 2] {
    [0, 2].map(|nth| variant % (TAGS - 2) + nth)
}

fn sought(table: Table, variant: Variant) -> impl Iterator<Item = u32> {
    let random = move |nth: u32| scramble((variant as u64 + 1) << 32 | u64::from(nth));
    (0..MOST_SEEKS.min(table.rows)).map(move |nth| (random(nth) % u64::from(table.rows)) as u32 + 1)
}

/// The only order that is walked is that of AMT. Rows must come sorted, and equal keys by ID.
fn walk(cursor: &Cursor, order: Option<Order>) -> Result<Answer> {
    let (mut answer, mut previous) = (Answer::default(), None);
    cursor.go_top(order)?;
    while !cursor.at_end()? {
        let row @ [id, _, amount] = read_row(cursor)?;
        let place = Some((order.map(|_| amount), id));
        ensure!(std::mem::replace(&mut previous, place) < place, "row {row:?} is out of order");
        answer.push(&row);
        cursor.skip_in(order)?;
    }
    Ok(answer)
}

fn filtered_walk(cursor: &Cursor, filter: &str, variant: Variant) -> Result<Answer> {
    cursor.set_aof(&CString::new(filter)?)?;
    if variant == 0 {
        eprintln!("  {filter}: {}", cursor.aof_level()?);
    }
    walk(cursor, None)
}

fn timed(cursor: Cursor, work: impl FnOnce(&Cursor) -> Result<Answer>) -> Result<Sample> {
    let start = Instant::now();
    let answer = work(&cursor)?;
    let seconds = start.elapsed().as_secs_f64();
    cursor.close().map(|()| Sample { seconds, answer })
}

/// Gives the seconds that building the index took. The copy is closed afterwards.
fn make_copy(connection: &Connection, key: &CStr) -> Result<f64> {
    fs::copy(connection.folder.join("bench.dbf"), connection.folder.join(COPY.to_str()?))?;
    Ok(timed(connection.open_table(COPY)?, |cursor| cursor.create_index(key).map(|_| Answer::default()))?.seconds)
}

fn timed_on_copy(
    connection: &Connection,
    key: &CStr,
    work: impl FnOnce(&Cursor, Order) -> Result<Answer>,
) -> Result<Sample> {
    make_copy(connection, key)?;
    let sample = timed_in_order(connection, COPY, key, work)?;
    remove_table(&connection.folder.join(COPY.to_str()?)).map(|()| sample)
}

fn timed_in_order(
    connection: &Connection,
    name: &CStr,
    key: &CStr,
    work: impl FnOnce(&Cursor, Order) -> Result<Answer>,
) -> Result<Sample> {
    let cursor = connection.open_table(name)?;
    let order = cursor.order(key)?;
    timed(cursor, |cursor| work(cursor, order))
}

fn rows_by_amount(connection: &Connection, name: &CStr) -> Result<Answer> {
    Ok(timed_in_order(connection, name, c"AMT", |cursor, order| walk(cursor, Some(order)))?.answer)
}

pub(super) fn check_order_by_amount(connection: &Connection, name: &CStr, rows: &Answer) -> Result<()> {
    ensure!(rows_by_amount(connection, name)?.has_same_rows(rows), "the index does not hold the table's rows");
    Ok(())
}

pub(super) fn remove_table(path: &Path) -> Result<()> {
    let index = path.with_extension("cdx");
    if index.exists() {
        fs::remove_file(index)?;
    }
    Ok(fs::remove_file(path)?)
}

fn build_index(connection: &Connection, _: Dialect, _: Table, _: Variant) -> Result<Sample> {
    let sample = Sample { seconds: make_copy(connection, c"AMT")?, answer: rows_by_amount(connection, COPY)? };
    remove_table(&connection.folder.join(COPY.to_str()?)).map(|()| sample)
}

fn seeks(connection: &Connection, _: Dialect, table: Table, variant: Variant) -> Result<Sample> {
    timed_on_copy(connection, c"ID", |cursor, order| {
        let found = |id: u32| {
            ensure!(cursor.seek(order, id.into())?, "ID {id} was not found");
            read_row(cursor)
        };
        sought(table, variant).map(found).collect()
    })
}
