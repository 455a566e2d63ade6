//! `apace dictionary`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use apace_api::internal::to_ansi;
use apace_session::dictionary::{Adoption, Holder};
use apace_value::CodePage;

use crate::failure::Failure;
use crate::output::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set passwords and rights for a dictionary whose own are in the vendor's cipher, or are lost
    Adopt(Arguments),
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  apace dictionary adopt payroll.add --list
  apace dictionary adopt payroll.add --rights rights.sql")]
pub struct Arguments {
    /// The dictionary's .add file
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Only list the users and groups, and the objects on which each has some right
    #[arg(long, conflicts_with_all = ["passwords", "rights"])]
    list: bool,
    /// Read lines of USER:PASSWORD from this file, or with - from standard input, in place of asking
    #[arg(long, value_name = "FILE")]
    passwords: Option<PathBuf>,
    /// Then run this file of SQL as ADSSYS: GRANT statements and calls of sp_AddUserToGroup
    #[arg(long, value_name = "FILE")]
    rights: Option<PathBuf>,
}

impl Arguments {
    pub fn script(&self) -> Result<String, Failure> {
        self.rights.as_deref().map_or(Ok(String::new()), read)
    }
}

/// Each user with a password.
type Passwords = Vec<(Vec<u8>, Vec<u8>)>;

fn read(path: &Path) -> Result<String, Failure> {
    let text = if path == Path::new("-") { io::read_to_string(io::stdin()) } else { fs::read_to_string(path) };
    text.map(|text| text.trim_start_matches('\u{feff}').into()).map_err(|error| Failure::Path(path.into(), error))
}

fn shown(name: &[u8]) -> String {
    printable(&CodePage::WINDOWS_1252.decode(name)).into_owned()
}

/// Without an echo.
pub fn ask(prompt: &str) -> Result<String, Failure> {
    rpassword::prompt_password(prompt)
        .map_err(|error| Failure::Input(format!("Cannot ask for a password without a terminal: {error}")))
}

pub fn adopt(arguments: &Arguments, script: &str) -> Result<(), Failure> {
    let (adoption, mut output) = (Adoption::open(&arguments.path)?, io::stdout().lock());
    let holders = adoption.holders()?;
    if arguments.list {
        return holders.iter().try_for_each(|holder| Ok(writeln!(output, "{}", described(holder))?));
    }
    let passwords = match &arguments.passwords {
        Some(path) => parse_passwords(&read(path)?)?,
        None => ask_passwords(&holders)?,
    };
    let connection = adoption.adopt(&passwords)?;
    writeln!(output, "Adopted {}.", printable(&arguments.path.to_string_lossy()))?;
    let is_given = |holder: &Holder| passwords.iter().any(|(name, _)| name.eq_ignore_ascii_case(&holder.name));
    for holder in holders.iter().filter(|holder| !holder.is_group && !holder.has_login && !is_given(holder)) {
        crate::report("warning", &format!("{} has no password yet, and cannot log in.", shown(&holder.name)));
    }
    if !script.trim().is_empty() {
        let mut statement = connection.statement();
        statement.prepare(&to_ansi(script))?;
        statement.execute()?;
    }
    Ok(())
}

fn described(Holder { name, is_group, has_login, objects }: &Holder) -> String {
    let state = match (is_group, has_login) {
        (true, _) => "group",
        (false, true) => "user",
        (false, false) => "user, needs a password",
    };
    let objects: Vec<_> = objects.iter().map(|object| shown(object)).collect();
    let rights = if objects.is_empty() { String::new() } else { format!(": had rights on {}", objects.join(", ")) };
    format!("{} ({state}){rights}", shown(name))
}

/// No message quotes a line: it may hold a password.
fn parse_passwords(text: &str) -> Result<Passwords, Failure> {
    let entry = |(line, number): (&str, usize)| match line.split_once(':') {
        Some((user, password)) => Ok((to_ansi(user.trim()), to_ansi(password))),
        None => Err(Failure::Input(format!("Line {number} of the passwords is not USER:PASSWORD."))),
    };
    text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).map(entry).collect()
}

fn ask_passwords(holders: &[Holder]) -> Result<Passwords, Failure> {
    let mut passwords = Vec::new();
    for holder in holders.iter().filter(|holder| !holder.is_group) {
        let password = ask(&format!("New password of {} (Enter to skip): ", shown(&holder.name)))?;
        if password.is_empty() {
            continue;
        } else if ask("Again: ")? != password {
            return Err(Failure::Input("The two differ. Nothing was changed.".into()));
        }
        passwords.push((holder.name.clone(), to_ansi(&password)));
    }
    Ok(passwords)
}
