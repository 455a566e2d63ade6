//! The apace command.

mod dictionary;
mod doctor;
mod failure;
mod output;
mod serve;
mod sql;
mod upkeep;
mod values;
mod warnings;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Failure;

/// Query, serve, check, repair and back up DBF and ADT tables.
#[derive(Parser)]
#[command(name = "apace", bin_name = "apace", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a query on the tables of a folder or a data dictionary
    Sql(sql::Arguments),
    /// Look after a data dictionary
    #[command(subcommand)]
    Dictionary(dictionary::Command),
    /// List what a program or a data folder needs that Apace does not support
    Doctor(doctor::Arguments),
    /// Check tables, their memos and their orders for damage, also while they are in use
    Verify(upkeep::verify::Arguments),
    /// Mend damaged tables, keep the originals, and report what was lost
    Repair(upkeep::repair::Arguments),
    /// Take a consistent copy of tables, also while Apace programs write
    Backup(upkeep::backup::Arguments),
    /// Serve tables to programs on the network
    Serve(serve::Arguments),
    /// Show a server's connections, open tables, locks and running queries
    Status(serve::status::Arguments),
    /// Print the hash of a password, for a user in a server's config
    Password(serve::password::Arguments),
    /// Make a certificate and its key for a server, and print the fingerprint for its clients
    Certificate(serve::certificate::Arguments),
}

fn main() -> ExitCode {
    let (outcome, query) = match Arguments::parse().command {
        Command::Doctor(arguments) => return doctor::run(&arguments),
        Command::Verify(arguments) => return upkeep::verify::run(&arguments),
        Command::Repair(arguments) => return upkeep::repair::run(&arguments),
        Command::Backup(arguments) => return upkeep::backup::run(&arguments),
        Command::Serve(arguments) => (serve::run(&arguments), String::new()),
        Command::Status(arguments) => (serve::status::run(&arguments), String::new()),
        Command::Password(_) => (serve::password::run(), String::new()),
        Command::Certificate(arguments) => (serve::certificate::run(&arguments), String::new()),
        Command::Sql(arguments) => (sql::run(&arguments), arguments.query),
        Command::Dictionary(dictionary::Command::Adopt(arguments)) => match arguments.script() {
            Ok(script) => (dictionary::adopt(&arguments, &script), script),
            Err(failure) => (Err(failure), String::new()),
        },
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            report("error", &failure.describe(&query));
            ExitCode::FAILURE
        }
    }
}

fn report(level: &str, message: &str) {
    // If standard error is closed, nobody is left to tell.
    let _ = writeln!(io::stderr(), "{level}: {message}");
}
