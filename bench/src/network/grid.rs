//! A screen of 25 rows by 100 columns that reads every cell, the record number, the deleted flag and the scroll position.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::time::Instant;

use ace_loader::Ace;
use ace_loader::client::{Cursor, Order};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::relay::Relay;
use crate::library::median;
use crate::table::{scramble, write_header};

const ROWS: u32 = 10_007;
const COLUMNS: usize = 100;
const PAGE: u32 = 25;
const SCOPE: [u32; 2] = [2001, 8000];

#[derive(Serialize, Deserialize)]
pub struct Cost {
    pub action: String,
    pub most_round_trips: u32,
    pub median_ms: f64,
}

/// IDs are scattered, as `ROWS` is prime.
fn id_of(record: u32) -> u32 {
    record * 7919 % ROWS + 1
}

fn cell(id: u32, column: usize) -> String {
    format!("{:08x}", scramble(u64::from(id) << 8 | column as u64) as u32)
}

pub fn write_dbf(folder: &Path) -> Result<()> {
    let mut out = BufWriter::new(File::create(folder.join("grid.dbf"))?);
    let texts = (2..=COLUMNS).map(|column| (&*format!("C{column}").leak(), b'C', 8, 0));
    write_header(&mut out, &[("ID", b'N', 8, 0)].into_iter().chain(texts).collect::<Vec<_>>(), ROWS)?;
    for id in (1..=ROWS).map(id_of) {
        write!(out, " {id:8}{}", (2..=COLUMNS).map(|column| cell(id, column)).collect::<String>())?;
    }
    Ok(out.write_all(b"\x1a").and_then(|()| out.flush())?)
}

/// Gives the ID.
fn read_row(table: &Cursor) -> Result<u32> {
    let id = table.number(1)? as u32;
    ensure!(
        !table.at_end()? && !table.is_deleted()? && id == id_of(table.record_number()?),
        "ID {id} is in the wrong record"
    );
    for column in 2..=COLUMNS {
        ensure!(table.text(column, &mut [0; 9])? == cell(id, column).as_bytes(), "ID {id} has a wrong column {column}");
    }
    Ok(id)
}

struct Grid<'a> {
    table: &'a Cursor,
    order: Option<Order>,
    /// From 1, among the visible rows.
    place: u32,
}

impl Grid<'_> {
    /// Each skip is followed by a paint of its row.
    fn paint(&mut self, skips: impl IntoIterator<Item = i32>) -> Result<()> {
        let Self { table, order, .. } = *self;
        for rows in skips {
            table.skip_by(rows, order)?;
            self.place = self.place.strict_add_signed(rows);
            let (id, count) =
                order.map_or((id_of(self.place), ROWS), |_| (SCOPE[0] + self.place - 1, SCOPE[1] - SCOPE[0] + 1));
            ensure!(
                read_row(table)? == id && table.scroll_position(order)? == (self.place, count),
                "row {} is wrong",
                self.place
            );
            ensure!(
                (0.0..=1.0).contains(&order.map_or(Ok(0.0), |order| table.key_fraction(order))?),
                "the fraction is none"
            );
        }
        Ok(())
    }
}

pub fn measure(ace: &'static Ace, server: SocketAddr, repeats: u32) -> Result<Vec<Cost>> {
    let relay = Relay::to(server)?;
    let connection = super::connect(ace, relay.address)?;
    let (table, mut costs) = (&connection.open_table(c"grid.dbf")?, Vec::new());
    let mut time = |action: String, work: &mut dyn FnMut(u32) -> Result<()>| -> Result<()> {
        let (mut most_round_trips, mut times) = (0, Vec::new());
        for nth in 0..repeats {
            // As after a pause, two times in three: what was read ahead is gone.
            if nth % 3 != 2 {
                table.refresh()?;
            }
            let (before, start) = (relay.round_trips(), Instant::now());
            work(nth)?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
            most_round_trips = most_round_trips.max(relay.round_trips() - before);
        }
        costs.push(Cost { action, most_round_trips, median_ms: median(times) });
        Ok(())
    };
    let by_id = table.order(c"ID")?;
    table.set_scope(by_id, SCOPE.map(f64::from))?;
    let steps = |rows: i32, count: u32| std::iter::repeat_n(rows, count as usize);
    for (order, name) in [(None, "natural order"), (Some(by_id), "scoped index")] {
        table.go_top(order)?;
        let mut grid = Grid { table, order, place: 1 };
        grid.paint([3000].into_iter().chain(steps(1, PAGE - 1)))?;
        time(format!("page down, {name}"), &mut |_| grid.paint(steps(1, PAGE)))?;
        time(format!("page up by single rows, {name}"), &mut |_| grid.paint(steps(-1, PAGE)))?;
        time(format!("page up by a jump, {name}"), &mut |_| {
            grid.paint([1 - 2 * PAGE as i32].into_iter().chain(steps(1, PAGE - 1)))
        })?;
    }
    time("seek, and read the row".into(), &mut |nth| {
        let id = SCOPE[0] + nth * 37;
        ensure!(table.seek(by_id, id.into())? && read_row(table)? == id, "ID {id} was not found");
        Ok(())
    })?;
    time("lock, update 99 fields, write, unlock".into(), &mut |_| {
        table.lock()?;
        let id = table.number(1)? as u32;
        (2..=COLUMNS).try_for_each(|column| table.set_text(column, cell(id, column).as_bytes()))?;
        table.write().and_then(|()| table.unlock()).and_then(|()| read_row(table).map(drop))
    })?;
    connection.close().map(|()| costs)
}
