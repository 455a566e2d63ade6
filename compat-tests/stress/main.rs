//! The `stress` command: kills real processes that write through an ACE library, and checks what they leave.

mod child;
mod kills;
mod ledger;
mod server;
mod transfers;

use std::path::PathBuf;
use std::process::ExitCode;

use ace_loader::bindings::{ADS_ADT, ADS_CDX, ADS_NTX, ADS_VFP};
use anyhow::Result;
use clap::{Parser, Subcommand};

const TABLE_TYPES: [(u32, &str); 4] = [(ADS_CDX, "CDX"), (ADS_NTX, "NTX"), (ADS_VFP, "VFP"), (ADS_ADT, "ADT")];

/// Kills processes that write through an ACE library, and checks what they leave.
#[derive(Parser)]
#[command(name = "stress")]
struct Options {
    /// The library to load
    library: PathBuf,
    #[command(subcommand)]
    test: Test,
    #[arg(long, global = true, default_value_t = 0)]
    seed: u64,
}

#[derive(Subcommand)]
enum Test {
    /// Kill a writer, in each format in turn. With ACE_VENDOR_DIR, the vendor's library must find the same rows
    Kills {
        #[arg(long, default_value_t = 1000)]
        rounds: u32,
    },
    /// Kill writers that move amounts between rows in transactions, while a reader sums them in SQL
    Transfers {
        #[arg(long, default_value_t = 8)]
        writers: u32,
        /// For each format
        #[arg(long, default_value_t = 250)]
        kills: u32,
    },
    /// The same through the apace command's server, which is killed at the end
    Server {
        #[arg(long, default_value_t = 200)]
        clients: u32,
        #[arg(long, default_value_t = 300)]
        seconds: u64,
    },
}

fn main() -> ExitCode {
    let is_child = std::env::args_os().nth(1).is_some_and(|argument| argument == child::FLAG);
    match if is_child { child::serve() } else { run(Options::parse()) } {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("stress: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(Options { library, test, seed }: Options) -> Result<()> {
    let (library, random) = (std::path::absolute(library)?, &mut fastrand::Rng::with_seed(seed));
    match test {
        Test::Kills { rounds } => kills::run(&library, rounds, random),
        Test::Server { clients, seconds } => {
            server::run(&library, clients, std::time::Duration::from_secs(seconds), random)
        }
        Test::Transfers { writers, kills } => transfers::run(&library, writers, kills, random),
    }
}
