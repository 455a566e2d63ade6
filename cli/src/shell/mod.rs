//! `apace shell`.

mod commands;
mod editor;
mod session;

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Instant;

use self::session::{Outcome, Session};
use crate::data::Access;
use crate::failure::Failure;
use crate::output::{Format, counted};
use crate::progress::{cancellable, check_interrupt};

/// As long as a statement may be.
const LONGEST_PENDING: usize = 1 << 20;

#[derive(clap::Args)]
#[command(after_help = "\
A statement ends with a semicolon, and .help lists the shell's own commands. Piped in, a script stops at its first error.

Examples:
  apace shell samples
  apace shell tls://db1/sales
  apace shell shop.add --user adssys < changes.sql")]
pub struct Arguments {
    /// A folder of tables, one of the tables in it, a data dictionary (.add), or a server's path such as tcp://HOST/SHARE
    #[arg(value_name = "PATH_OR_SERVER")]
    path: PathBuf,
    /// How to write the rows
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Refuse statements that change anything. On a server, the share decides
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    access: Access,
}

struct Shell {
    session: Session,
    format: Format,
    is_timing: bool,
    is_interactive: bool,
    has_quit: bool,
    /// How many `.read` commands are under way.
    depth: usize,
}

/// Text that is no whole statement yet.
#[derive(Default)]
struct Pending {
    text: String,
    /// How many lines came before it.
    lines_before: usize,
}

impl Pending {
    fn is_blank(&self) -> bool {
        apace_sql::has_no_token(self.text.as_bytes())
    }

    /// With the number of its first line.
    fn take(&mut self, length: usize) -> (String, usize) {
        let (statement, first_line): (String, _) = (self.text.drain(..length).collect(), self.lines_before + 1);
        self.lines_before += statement.matches('\n').count();
        (statement, first_line)
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (session, is_interactive) = (Session::open(arguments)?, io::stdin().is_terminal());
    let mut shell = Shell {
        session,
        format: arguments.format,
        is_timing: is_interactive,
        is_interactive,
        has_quit: false,
        depth: 0,
    };
    let outcome = if is_interactive { editor::converse(&mut shell) } else { shell.run_script(io::stdin().lock()) };
    if shell.session.is_in_transaction() {
        crate::report("warning", "The open transaction is rolled back.");
    }
    outcome
}

/// A script goes on without a reader: its later statements may change data.
fn unless_pipe_is_closed(failure: Failure) -> Result<(), Failure> {
    match failure {
        Failure::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        failure => Err(failure),
    }
}

impl Shell {
    fn run_script(&mut self, script: impl BufRead) -> Result<(), Failure> {
        let mut pending = Pending::default();
        // A CR stays, as it may be inside a string.
        for (line, number) in script.split(b'\n').zip(1..) {
            let line =
                line.and_then(|line| String::from_utf8(line).map_err(|_| io::Error::other("it is not UTF-8")))
                    .map_err(|error| Failure::Input(format!("Line {number} of the script cannot be read: {error}.")))?;
            self.take_line(&mut pending, line.trim_start_matches('\u{feff}'))?;
            if self.has_quit {
                return Ok(());
            }
        }
        self.run_pending(&mut pending, usize::MAX)
    }

    fn take_line(&mut self, pending: &mut Pending, line: &str) -> Result<(), Failure> {
        let word = line.trim();
        if word.eq_ignore_ascii_case("GO") && !apace_sql::has_open_quote(pending.text.as_bytes()) {
            pending.text.push('\n');
            return self.run_pending(pending, usize::MAX);
        } else if word.starts_with('.') && pending.is_blank() {
            pending.text.push('\n');
            pending.take(pending.text.len());
            return commands::run(self, word).or_else(unless_pipe_is_closed);
        }
        pending.text.extend([line, "\n"]);
        while line.contains(';')
            && let Some(length) = apace_sql::first_statement_length(pending.text.as_bytes())
        {
            self.run_pending(pending, length)?;
        }
        if pending.text.len() > LONGEST_PENDING {
            return Err(Failure::Input(format!(
                "The statement at line {} has no end within 1 MB.",
                pending.lines_before + 1
            )));
        }
        Ok(())
    }

    /// Runs up to that many bytes as one statement.
    fn run_pending(&mut self, pending: &mut Pending, length: usize) -> Result<(), Failure> {
        let (statement, first_line) = pending.take(length.min(pending.text.len()));
        if apace_sql::has_no_token(statement.trim_end().trim_end_matches(';').as_bytes()) {
            return Ok(());
        }
        self.execute(&statement).or_else(unless_pipe_is_closed).map_err(|failure| {
            match failure.in_query(&statement, first_line) {
                Failure::Engine(error) if !self.is_interactive || self.depth > 0 => {
                    let skipped = statement[..statement.len() - statement.trim_start().len()].matches('\n').count();
                    Failure::Query(error, format!("\n  in the statement at line {}", first_line + skipped))
                }
                failure => failure,
            }
        })
    }

    fn execute(&mut self, statement: &str) -> Result<(), Failure> {
        check_interrupt()?;
        let start = Instant::now();
        let summary = match cancellable(self.session.canceller(), || self.session.execute(statement))? {
            Outcome::Rows(names, rows) => {
                let mut count = 0;
                self.show(&names, &mut rows.map(|row| check_interrupt().and(row).inspect(|_| count += 1)))?;
                counted(count, "row")
            }
            Outcome::Changed(Some(count)) => format!("{} changed", counted(count.into(), "row")),
            Outcome::Changed(None) => "Done".into(),
        };
        match (self.is_timing, self.is_interactive) {
            (true, _) => writeln!(io::stderr(), "{summary} ({:.1} ms)", start.elapsed().as_secs_f64() * 1e3)?,
            (false, true) => writeln!(io::stderr(), "{summary}")?,
            (false, false) => {}
        }
        Ok(())
    }

    fn show(&self, names: &[String], rows: &mut crate::output::Rows) -> Result<(), Failure> {
        let width = console::Term::stdout().size_checked().map(|(_, columns)| columns.into());
        self.format.write(names, rows, io::stdout().lock(), width)
    }
}
