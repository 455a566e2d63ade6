//! The benchmark of the server: round trips through a slow relay, and many clients at once.

mod crowd;
mod grid;
mod relay;

use std::net::SocketAddr;
use std::path::Path;

use ace_loader::Ace;
use ace_loader::client::Connection;
use ace_loader::server::{MAPPING, Server};
use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::grid::Cost;
use crate::child::{Task, ask};
use crate::library::Library;
use crate::table::Table;

#[derive(Serialize, Deserialize)]
pub enum Test {
    Grid { repeats: u32 },
    Crowd { clients: u32, seconds: f64, table: Table },
}

fn connect(ace: &'static Ace, address: SocketAddr) -> Result<Connection> {
    Connection::open(ace, Path::new(&format!("tcp://{address}/")))
}

/// In the child process.
pub fn run(ace: &'static Ace, server: SocketAddr, test: &Test) -> Result<serde_json::Value> {
    Ok(match *test {
        Test::Grid { repeats } => serde_json::to_value(grid::measure(ace, server, repeats)?),
        Test::Crowd { clients, seconds, table } => {
            serde_json::to_value(crowd::measure(ace, server, clients, seconds, table)?)
        }
    }?)
}

impl Library {
    fn ask_through<R: serde::de::DeserializeOwned>(&self, server: &Server, test: Test, folder: &Path) -> Result<R> {
        let (mut command, job) = self.child(Task::Network(server.address, test), folder)?;
        // A slow machine must not change the number of round trips.
        ask(command.env(MAPPING, "").env("APACE_CACHE_MS", "60000"), &job)
    }

    /// Makes the grid's table in the served folder.
    pub fn measure_grid(&self, server: &Server, repeats: u32, folder: &Path) -> Result<Vec<Cost>> {
        grid::write_dbf(folder)?;
        self.execute(vec!["CREATE INDEX ID ON grid (ID)".into()], folder)?;
        self.ask_through(server, Test::Grid { repeats }, folder)
    }

    /// On the keyed table. Gives a line for each kind of work.
    pub fn measure_crowd(
        &self,
        server: &Server,
        clients: u32,
        seconds: f64,
        table: Table,
        folder: &Path,
    ) -> Result<Vec<String>> {
        self.ask_through(server, Test::Crowd { clients, seconds, table }, folder)
    }
}
