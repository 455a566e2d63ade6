//! The shell's own commands, which start with a dot.

use std::fs::File;
use std::io::{self, BufReader, Write};

use apace_session::upkeep::tables_at;
use apace_storage::has_extension;
use apace_table::upkeep::is_same_file;
use clap::ValueEnum;

use super::Shell;
use crate::failure::Failure;
use crate::fields::shown_type;
use crate::indexes::IndexFinder;
use crate::output::{Format, printable};

/// A script that reads itself must end.
const DEEPEST_READ: usize = 16;

pub const COMMANDS: [(&str, &str, &str); 8] = [
    (".tables", "", "list the tables"),
    (".schema", "[TABLE]", "show the fields"),
    (".indexes", "[TABLE]", "show the indexes"),
    (".read", "FILE", "run a script, up to its first error"),
    (".format", "table|lines|csv|json", "choose how rows are written"),
    (".timer", "on|off", "show how long each statement takes"),
    (".help", "", "show this"),
    (".quit", "", "leave, as Ctrl-D does"),
];

fn say(line: &str) -> Result<(), Failure> {
    Ok(writeln!(io::stdout(), "{}", printable(line))?)
}

pub fn run(shell: &mut Shell, line: &str) -> Result<(), Failure> {
    let line = line.trim_end_matches(';');
    let (command, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let argument = unquoted(argument.trim());
    let chosen = |shell: &Shell| if argument.is_empty() { shell.session.tables() } else { Ok(vec![argument.into()]) };
    match (&*command.to_ascii_lowercase(), argument) {
        (".tables", "") => names_in_sql(&shell.session.tables()?).iter().try_for_each(|name| say(name))?,
        (".schema", _) => chosen(shell)?.iter().try_for_each(|table| show_schema(shell, table))?,
        (".indexes", _) => chosen(shell)?.iter().try_for_each(|table| show_indexes(shell, table))?,
        (".read", path) if !path.is_empty() => read(shell, path)?,
        (".format", name) if let Ok(format) = Format::from_str(name, true) => shell.format = format,
        (".timer", state @ ("on" | "off")) => shell.is_timing = state == "on",
        (".help", _) => {
            COMMANDS
                .iter()
                .try_for_each(|(name, takes, does)| say(&format!("{:<30}{does}", format!("{name} {takes}"))))?;
            say("SQL runs at its semicolon. A script that starts with DECLARE runs at a line with only GO.")?;
        }
        (".quit" | ".exit", "") => shell.has_quit = true,
        (command, _) => {
            return Err(Failure::Input(match COMMANDS.iter().find(|known| known.0 == command) {
                Some((name, takes, _)) => format!("Usage: {name} {takes}"),
                None => format!("There is no command {command}. .help lists them."),
            }));
        }
    }
    Ok(())
}

fn unquoted(text: &str) -> &str {
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    [('"', '"'), ('\'', '\''), ('[', ']')].into_iter().find_map(inside).unwrap_or(text)
}

/// Without their extensions, if all tables have the same.
pub fn names_in_sql(tables: &[String]) -> Vec<&str> {
    let is_alike =
        ["dbf", "adt"].iter().any(|extension| tables.iter().all(|name| has_extension(name.as_ref(), &[extension])));
    let stem = |name| str::rsplit_once(name, '.').map(|parts| parts.0).filter(|stem| is_alike && !stem.contains('.'));
    tables.iter().map(|name| stem(name).unwrap_or(name)).collect()
}

fn show_schema(shell: &Shell, table: &str) -> Result<(), Failure> {
    let structure = shell.session.structure(table)?;
    let width = structure.names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    say(table)?;
    let mut fields = structure.names.iter().zip(&structure.layout.fields);
    fields.try_for_each(|(name, field)| say(&format!("  {name:<width$}  {}", shown_type(field))))
}

fn show_indexes(shell: &Shell, table: &str) -> Result<(), Failure> {
    if let Some(file) = shell.session.structure(table)?.file {
        let members = shell.session.dictionary().map(tables_at).transpose()?.unwrap_or_default();
        let mut tables = members.into_iter().chain(tables_at(file.path())?);
        let subject = tables.find(|table| is_same_file(&table.path, file.path()));
        let indexes = subject.map(|table| IndexFinder::default().indexes_of(&table, &file)).unwrap_or_default();
        return indexes.into_iter().try_for_each(|index| say(&index.to_string()));
    }
    let call = format!("EXECUTE PROCEDURE sp_GetIndexInfo(NULL, NULL, '{}', FALSE, FALSE)", table.replace('\'', "''"));
    let sql = format!("SELECT INDEX_NAME, COLUMN_NAME FROM ({call}) i WHERE INDEX_NAME <> ''");
    let super::Outcome::Rows(_, mut rows) = shell.session.execute(&sql)? else { return Ok(()) };
    rows.try_for_each(|row| row.and_then(|row| say(&format!("{table}, {}: {}", row[0], row[1]))))
}

fn read(shell: &mut Shell, path: &str) -> Result<(), Failure> {
    if shell.depth == DEEPEST_READ {
        return Err(Failure::Input(format!("Scripts read each other more than {DEEPEST_READ} deep.")));
    }
    let file = File::open(path).map_err(|error| Failure::Path(path.into(), error))?;
    shell.depth += 1;
    let outcome = shell.run_script(BufReader::new(file));
    shell.depth -= 1;
    outcome
}
