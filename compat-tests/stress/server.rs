//! The transfers through a server. Clients are killed all the time, and at the end the server is.

use std::path::Path;
use std::time::{Duration, Instant};

use ace_loader::bindings::ADS_CDX;
use ace_loader::server::{MAPPING, Server};
use anyhow::Result;
use fastrand::Rng;

use crate::child::{Role, Site};
use crate::transfers::Bank;

const SAMPLES: u32 = 10;

/// Known on Linux only.
fn resident_mb(server: &Server) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id())).ok()?;
    Some(status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()? >> 10)
}

pub fn run(library: &Path, clients: u32, duration: Duration, random: &mut Rng) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let served_by = |server: &Server| Site {
        environment: vec![(MAPPING.into(), server.mapping(folder.path()))],
        ..Site::new(library, folder.path(), ADS_CDX)
    };
    let audit = |site: &Site| {
        site.start(Role::Audit { writers: clients }).and_then(|mut auditor| auditor.next().map(|()| auditor))
    };
    let server = Server::start([folder.path()])?;
    let mut bank = Bank::open(served_by(&server), clients, random)?;
    let (auditor, start, mut kills, mut memory) = (audit(&bank.site)?, Instant::now(), 0, Vec::new());
    for sample in 1..=SAMPLES {
        while start.elapsed() < duration * sample / SAMPLES {
            bank.kill_one(random)?;
            kills += 1;
        }
        memory.extend(resident_mb(&server));
    }
    let (sums, _): (u32, Vec<u32>) = auditor.finish()?;
    drop(server);
    bank.outlive_server()?;
    let next_server = Server::start([folder.path()])?;
    let (_, commits) = bank.close(audit(&served_by(&next_server))?)?;
    println!(
        "{clients} clients, {kills} killed and then the server: {commits} commits, none lost; the total was right in all {sums} sums"
    );
    println!("the server's resident MB at each tenth of the time: {memory:?}");
    Ok(())
}
