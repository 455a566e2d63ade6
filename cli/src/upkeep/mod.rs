//! `apace verify`, `apace repair` and `apace backup`.

pub mod backup;
pub mod repair;
pub mod verify;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use apace_session::TextMode;
use apace_session::upkeep::{Findings, Hints, Problem};

use crate::failure::Failure;
use crate::output::printable;
use crate::progress::Bar;

const FAULTS: u8 = 1;
const CANNOT: u8 = 2;

#[derive(clap::Args)]
struct Target {
    /// A table, a folder of tables, or a data dictionary (.add)
    path: PathBuf,
    /// An index file of the table whose name does not start with the table's. May be repeated
    #[arg(long = "index", value_name = "FILE")]
    index_files: Vec<PathBuf>,
}

#[derive(clap::Args)]
struct Orders {
    /// The character set of the programs that keep a DBF's orders [default: for each order, the one that suits it]
    #[arg(long, value_enum, ignore_case = true, value_name = "SET")]
    char_set: Option<CharSet>,
    /// An order that was built for only some records, with WHILE or a scope. May be repeated
    #[arg(long, value_name = "ORDER")]
    partial: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CharSet {
    Ansi,
    Oem,
}

impl Orders {
    fn hints(&self, target: &Target) -> Hints {
        Hints {
            index_files: target.index_files.clone(),
            text: self.char_set.map(|set| if matches!(set, CharSet::Oem) { TextMode::Oem } else { TextMode::Ansi }),
            partial_orders: self.partial.iter().map(|name| apace_api::internal::to_ansi(name)).collect(),
        }
    }
}

fn lines_of(findings: &Findings) -> impl Iterator<Item = String> {
    findings.0.iter().map(|finding| match finding.problem {
        Problem::Unchecked => format!("unchecked: {finding}"),
        Problem::Refused => format!("not repaired: {finding}"),
        problem if problem.is_fault() => format!("fault: {finding}"),
        _ => format!("note: {finding}"),
    })
}

fn unchecked(findings: &Findings) -> u64 {
    findings.count(|problem| problem == Problem::Unchecked)
}

fn status_of(findings: &Findings) -> u8 {
    match (findings.faults(), unchecked(findings)) {
        (0, 0) => 0,
        (0, _) => CANNOT,
        _ => FAULTS,
    }
}

/// The status stands when the reader of a pipe stops early.
fn finish(outcome: apace_value::Result<(Vec<String>, u8)>) -> ExitCode {
    let printed = outcome.map_err(Failure::from).and_then(|(lines, status)| {
        let mut output = io::stdout().lock();
        match lines.iter().try_for_each(|line| writeln!(output, "{}", printable(line))) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(status),
        }
    });
    ExitCode::from(printed.unwrap_or_else(|failure| {
        crate::report("error", &failure.to_string());
        CANNOT
    }))
}
