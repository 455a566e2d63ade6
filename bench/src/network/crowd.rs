//! Clients that seek, update and run reports without a pause, each on a connection and a thread of its own.

use std::net::SocketAddr;
use std::sync::Barrier;
use std::time::Instant;

use ace_loader::Ace;
use ace_loader::bindings::AE_LOCK_FAILED;
use ace_loader::client::{Connection, Refusal};
use anyhow::{Result, ensure};

use crate::table::{Table, scramble};
use crate::workloads::navigation::{cells, read_row};

const KINDS: [&str; 3] = ["seek", "update", "report"];

/// Of 100 actions, 1 is a report and 9 are updates.
fn kind_of(random: u64) -> usize {
    match random % 100 {
        0 => 2,
        1..10 => 1,
        _ => 0,
    }
}

/// Each action's kind and milliseconds.
fn work(connection: Connection, client: u32, seconds: f64, table: Table) -> Result<Vec<(usize, f64)>> {
    let (cursor, mut times, start) = (connection.open_table(c"keyed.dbf")?, Vec::new(), Instant::now());
    let order = cursor.order(c"ID")?;
    for random in
        (0..).map(|nth| scramble(u64::from(client) << 32 | nth)).take_while(|_| start.elapsed().as_secs_f64() < seconds)
    {
        let (kind, row, began) = (kind_of(random), table.row((random >> 32) as u32 % table.rows + 1), Instant::now());
        if KINDS[kind] == "report" {
            let (result, mut rows) =
                (connection.query(c"SELECT TAG, COUNT(*), SUM(AMT) FROM keyed GROUP BY TAG")?, 0.0);
            while !result.at_end()? {
                rows += result.number(2)?;
                result.skip(1)?;
            }
            ensure!(rows == f64::from(table.rows), "a report has counted {rows} rows");
            result.close()?;
        } else {
            ensure!(cursor.seek(order, row.id.into())? && read_row(&cursor)? == cells(row), "ID {} is wrong", row.id);
        }
        // It writes the value that is there, so that every reader can check its answer.
        if KINDS[kind] == "update" {
            match cursor.lock() {
                Err(error) if Refusal::is(&error, AE_LOCK_FAILED) => continue,
                locked => locked
                    .and_then(|()| cursor.set_number(3, row.cents as f64 / 100.0))
                    .and_then(|()| cursor.unlock())?,
            }
        }
        times.push((kind, began.elapsed().as_secs_f64() * 1e3));
    }
    connection.close().map(|()| times)
}

pub fn measure(ace: &'static Ace, server: SocketAddr, clients: u32, seconds: f64, table: Table) -> Result<Vec<String>> {
    let all_connected = &Barrier::new(clients as usize);
    let times = std::thread::scope(|scope| {
        let start = |client| {
            scope.spawn(move || {
                let connection = super::connect(ace, server);
                all_connected.wait();
                work(connection?, client, seconds, table)
            })
        };
        let threads: Vec<_> = (0..clients).map(start).collect();
        threads.into_iter().map(|thread| thread.join().expect("a client does not panic")).collect::<Result<Vec<_>>>()
    })?;
    let line = |(kind, name): (usize, &str)| {
        let mut own: Vec<f64> = times.iter().flatten().filter(|time| time.0 == kind).map(|time| time.1).collect();
        own.sort_by(f64::total_cmp);
        let [median, slow] = [50, 99].map(|percent| own.get(own.len() * percent / 100).copied().unwrap_or(f64::NAN));
        format!("{clients:>7}  {name:<6}  {:>10.0}  {median:>9.3}  {slow:>9.3}", own.len() as f64 / seconds)
    };
    Ok(KINDS.into_iter().enumerate().map(line).collect())
}
