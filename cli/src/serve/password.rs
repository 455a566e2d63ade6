//! `apace password`.

use std::io::{self, IsTerminal, Write};

use apace_remote::server::hash_password;

use crate::dictionary::ask;
use crate::failure::Failure;

#[derive(clap::Args)]
#[command(after_help = "It asks on a terminal, and otherwise reads a line from standard input.

Example:
  apace password    then copy the line that it prints under [users.NAME]")]
pub struct Arguments {}

pub fn run() -> Result<(), Failure> {
    let unreadable = |error| Failure::Input(format!("Cannot read the password: {error}"));
    let password = if io::stdin().is_terminal() {
        let first = ask("Password: ")?;
        (ask("Again: ")? == first).then_some(first).ok_or_else(|| Failure::Input("The two passwords differ".into()))?
    } else {
        io::stdin().lines().next().transpose().map_err(unreadable)?.unwrap_or_default()
    };
    if password.is_empty() {
        return Err(Failure::Input("The password is empty".into()));
    }
    Ok(writeln!(io::stdout(), "password_hash = \"{}\"", hash_password(password.as_bytes()).map_err(Failure::Input)?)?)
}
