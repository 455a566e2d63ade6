//! The apace command.

mod data;
mod dictionary;
mod doctor;
mod export;
mod failure;
mod fields;
mod import;
mod indexes;
mod info;
mod output;
mod progress;
mod serve;
mod shell;
mod sql;
mod upkeep;
mod warnings;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::Failure;

/// Query, export, import, serve, check, repair and back up DBF and ADT tables.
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
    /// Type SQL at a prompt, or run a script
    Shell(shell::Arguments),
    /// Describe a table, or those of a folder or a data dictionary
    Info(info::Arguments),
    /// Write tables or a query's rows as CSV, JSON Lines, Parquet or Arrow
    Export(export::Arguments),
    /// Read CSV, JSON Lines, Parquet or Arrow into a new or an existing table
    Import(import::Arguments),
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
    /// Print the completions of these commands for a shell
    #[command(after_help = "Example:\n  apace completions bash > ~/.local/share/bash-completion/completions/apace")]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Doctor(arguments) => return doctor::run(&arguments),
        Command::Verify(arguments) => return upkeep::verify::run(&arguments),
        Command::Repair(arguments) => return upkeep::repair::run(&arguments),
        Command::Backup(arguments) => return upkeep::backup::run(&arguments),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Status(arguments) => serve::status::run(&arguments),
        Command::Password(_) => serve::password::run(),
        Command::Certificate(arguments) => serve::certificate::run(&arguments),
        Command::Sql(arguments) => sql::run(&arguments),
        Command::Shell(arguments) => shell::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Import(arguments) => import::run(&arguments),
        Command::Completions { shell } => print_completions(shell),
        Command::Dictionary(dictionary::Command::Adopt(arguments)) => arguments
            .script()
            .and_then(|script| dictionary::adopt(&arguments, &script).map_err(|failure| failure.in_query(&script, 1))),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            report("error", &failure.to_string());
            ExitCode::FAILURE
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "apace", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

fn report(level: &str, message: &str) {
    // If standard error is closed, nobody is left to tell.
    let _ = writeln!(io::stderr(), "{level}: {message}");
}
