//! The apace command.

mod failure;
mod output;
mod sql;
mod values;
mod warnings;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Failure;

/// Query DBF tables.
#[derive(Parser)]
#[command(name = "apace", bin_name = "apace", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a query on the tables of a folder
    Sql(sql::Arguments),
}

fn main() -> ExitCode {
    let Command::Sql(arguments) = Arguments::parse().command;
    match sql::run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            report("error", &failure.describe(&arguments.query));
            ExitCode::FAILURE
        }
    }
}

fn report(level: &str, message: &str) {
    // If standard error is closed, nobody is left to tell.
    let _ = writeln!(io::stderr(), "{level}: {message}");
}
