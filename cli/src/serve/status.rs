//! `apace status`.

use std::io::{self, Write};

use apace_remote::protocol::Request;
use apace_remote::status::{Connection, OpenTable, Status};
use apace_remote::{Address, Client};
use apace_value::ace::ADS_REMOTE_SERVER;

use crate::dictionary::ask;
use crate::failure::Failure;
use crate::output::printable;

const SHOWN_LOCKS: usize = 20;

#[derive(clap::Args)]
#[command(
    after_help = "It reads FINGERPRINT, CA_FILE, USER and PASSWORD as a program does: from ads.ini, or APACE_FINGERPRINT and so on.

Examples:
  apace status                         the server on this machine
  apace status tls://db1 --user anna   asks for her password
  apace status --kill 17               rolls back connection 17, and frees its locks"
)]
pub struct Arguments {
    /// HOST, HOST:PORT, tcp://HOST or tls://HOST
    #[arg(default_value = "127.0.0.1")]
    server: String,
    /// A manager of the server. The password is APACE_PASSWORD, or is asked for
    #[arg(long)]
    user: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// End the connection with this number
    #[arg(long, value_name = "NUMBER", conflicts_with = "json")]
    kill: Option<u64>,
}

pub fn run(Arguments { server, user, json, kill }: &Arguments) -> Result<(), Failure> {
    let address = Address::parse(server.as_bytes())?;
    let password = user.as_ref().map(|_| std::env::var("APACE_PASSWORD").or_else(|_| ask("Password: "))).transpose()?;
    let [user, password] = [user, &password].map(|text| text.as_deref().unwrap_or_default().as_bytes());
    let request = kill.map_or(Request::Status { file: None }, |connection| Request::Kill { connection });
    let status = Client::manage(&address, ADS_REMOTE_SERVER as u16, user, password)?.status_after(&request)?;
    let lines = match kill {
        Some(number) => vec![format!("Connection {number} is ended.")],
        None if *json => {
            return Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&status).map_err(io::Error::from)?)?);
        }
        None => [summary(&status)].into_iter().chain(status.connections.iter().flat_map(described)).collect(),
    };
    Ok(lines.iter().try_for_each(|line| writeln!(io::stdout(), "{}", printable(line)))?)
}

fn summary(Status { version, uptime_seconds: seconds, connections, connection_limit, traffic, .. }: &Status) -> String {
    let up = format!("{} d {:02}:{:02}:{:02}", seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    format!(
        "Apace {version}, up {up}; connections: {} of {connection_limit}; requests: {}; failed logins: {}",
        connections.len(),
        traffic.requests,
        traffic.failed_logins
    )
}

fn described(connection: &Connection) -> Vec<String> {
    let Connection { id, user, address, computer, system_user, program, holdings, .. } = connection;
    let mut lines = vec![
        String::new(),
        format!(
            "{id}  {computer}\\{system_user}  {program}  {address}{}",
            if connection.uses_tls { "  TLS" } else { "" }
        ),
    ];
    let facts = [("user", user), ("path", &holdings.path), ("dictionary user", &holdings.dictionary_user)];
    lines.extend(facts.iter().filter(|fact| !fact.1.is_empty()).map(|(name, value)| format!("  {name}: {value}")));
    lines.extend(holdings.is_in_transaction.then(|| "  in a transaction".into()));
    lines.extend(connection.running.iter().map(|running| {
        let call = apace_calls::export::by_ordinal(running.ordinal).map_or("a memo's request", |export| export.name);
        format!("  running for {} ms: {}", running.milliseconds, holdings.query.as_deref().unwrap_or(call))
    }));
    lines.extend(holdings.tables.iter().map(|table| format!("  table: {}{}", table.path, locks(table))));
    lines
}

fn locks(table: &OpenTable) -> String {
    let shown: Vec<_> = table.locked_records.iter().take(SHOWN_LOCKS).map(u32::to_string).collect();
    match table.locked_records.len() {
        _ if table.is_exclusive => " (exclusive)".into(),
        _ if table.is_locked => " (locked)".into(),
        0 => String::new(),
        1..=SHOWN_LOCKS => format!(" (locked records: {})", shown.join(", ")),
        count => format!(" (locked records: {} and {} more)", shown.join(", "), count - SHOWN_LOCKS),
    }
}
